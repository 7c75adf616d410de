"""Decode the data files that are text, tell their format, and read fastText's."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, starmap

from ..._utils.errors import require
from ..._utils.files import open_decompressed
from .delimited import LONGEST_LINE, delimited_rows
from .header import ROWS_SEARCHED, Row
from .json_rows import json_document_rows, json_lines_rows
from .names import fold_name
from .quotes import Lines

_FIRST_LINES, _LATER_LINES, _BYTES_OF_A_LINE = 4, 2000, 2**14  # What chardet sees.
_BLOCK_CHARACTERS = 2**16
_ESC = b"\x1b"  # ISO-2022-JP has only seven-bit bytes, and switches to Japanese by this one.
_DOS_END_MARK = "\x1a"
_UNDECODED = re.compile("[\udc80-\udcff]")  # Where "surrogateescape" has met a bad byte.
_NOT_PLAIN = re.compile("[^\x01-\x1a\x1c-\x7f]")
_NOT_UTF_8 = re.compile("[\0\x1b\udc80-\udcff]")  # UTF-16 and ISO-2022 can pass for UTF-8.

# A label ends at white space, or at a comma before that or before the next label.
FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__(\S+?)(?:\s?,)?(?:\s+|$|(?<=,)(?=__label__))")
_FASTTEXT_COLUMNS = ["label", "text"]
_JSON_START = re.compile(r'\{\s*["}]|\[\s*[{\]]')


def detect_encoding(path: str) -> str:
    """UTF-8 if half the lines that are not plain ASCII are, so that an error names a stray one.

    Otherwise it is chardet's guess.
    """
    with open_decompressed(path) as file:
        lines = iter(partial(file.readline, _BYTES_OF_A_LINE), b"")
        # chardet reads only the start of its input, so most lines of plain ASCII are left out.
        sample = list(islice(lines, _FIRST_LINES))
        sample += islice((one for one in lines if not one.isascii() or _ESC in one), _LATER_LINES)
    texts = [line.decode(errors="surrogateescape") for line in sample]
    faults = [bool(_NOT_UTF_8.search(text)) for text in texts if _NOT_PLAIN.search(text)]
    if 2 * sum(faults) <= len(faults):
        return "utf-8"
    chardet = require("chardet", "cli")
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        b"".join(sample), encoding_era=era, prefer_superset=True, compat_names=False
    )
    encoding: str = found["encoding"] or "utf-8"
    if not encoding.startswith("utf"):
        warnings.warn(f"The file was read as {encoding}; --encoding names another.", stacklevel=1)
    return encoding


def _split(block: str, first_number: int, encoding: str) -> list[str]:
    """A block's lines, with their ends."""
    lines = io.StringIO(block, newline="").readlines()
    for place, line in enumerate(lines):
        if not line.isascii() and _UNDECODED.search(line):
            raise ValueError(
                f"line {first_number + place} is not {encoding} text. Mend it or, if the whole "
                "file has another encoding, name that with --encoding."
            )
    if "\ufeff" in block or _DOS_END_MARK in block:
        return [line.removeprefix("\ufeff").removesuffix(_DOS_END_MARK) for line in lines]
    return lines


def _read_blocks(path: str, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Many lines at a time, with the first one's number. One over LONGEST_LINE comes in parts."""
    with open_decompressed(path) as file:
        try:
            with io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as text:
                number = 1
                while block := text.read(_BLOCK_CHARACTERS) + text.readline(LONGEST_LINE + 2):
                    yield number, (lines := _split(block, number, encoding))
                    number += len(lines)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it is not {encoding} text ({error}). Check --encoding.") from None


def _read_line_parts(path: str, encoding: str) -> Iterator[str]:
    return chain.from_iterable(lines for _, lines in _read_blocks(path, encoding))


def _check_lengths(first_number: int, lines: list[str]) -> list[str]:
    if len(longest := max(lines, key=len)) > LONGEST_LINE:
        number = first_number + lines.index(longest)
        raise ValueError(f"line {number} is longer than {LONGEST_LINE:,} characters.")
    return lines


def read_lines(path: str, encoding: str) -> Iterator[str]:
    return chain.from_iterable(starmap(_check_lengths, _read_blocks(path, encoding)))


def _fasttext_rows(lines: Lines, columns: list[str]) -> Iterator[Row]:
    """Lines such as "__label__pos great film". Several labels on a line become a list of tags."""
    if not set(map(fold_name, columns)) <= set(_FASTTEXT_COLUMNS):
        raise ValueError("it is in fastText's format, whose columns are 'label' and 'text'.")
    yield 0, _FASTTEXT_COLUMNS
    has_tags = any(line.count("__label__") > 1 for line in lines())
    for number, line in enumerate(lines(), 1):
        labels = FASTTEXT_LABEL.findall(line)
        cell = labels if has_tags and labels else "".join(labels)
        yield number, [cell, FASTTEXT_LABEL.sub("", line).strip()]


def text_rows(
    path: str, encoding: str | None, columns: list[str], has_header: bool
) -> Iterator[Row]:
    """The header and the rows, in the format that the first line tells."""
    encoding = encoding or detect_encoding(path)
    lines = partial(read_lines, path, encoding)
    early = islice(_read_line_parts(path, encoding), ROWS_SEARCHED)
    filled = filter(None, map(str.strip, early))
    first, second = next(filled, ""), next(filled, "")
    if has_header and _JSON_START.match(first[:99] + second[:99]):
        if second and first.startswith("{") and first.endswith("}"):
            return json_lines_rows(lines)
        return json_document_rows("".join(_read_line_parts(path, encoding)), columns[0])
    if has_header and re.search(r"(?<!\S)__label__\S", first):
        return _fasttext_rows(lines, columns)
    return delimited_rows(lines, columns, has_header)
