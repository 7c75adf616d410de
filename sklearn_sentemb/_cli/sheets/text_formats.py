"""Rows of the data files that are text: CSV and its like, JSON, and fastText's format."""

import io
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from ..._utils.errors import require
from ..._utils.files import open_decompressed
from .delimited import LONGEST_LINE, delimited_rows
from .header import ROWS_SEARCHED, Row, fold_name

_FIRST_LINES, _LATER_LINES, _BYTES_OF_A_LINE = 4, 2000, 2**14  # What chardet sees.
_DOS_END_MARK = "\x1a"
_UNDECODED = re.compile("[\udc80-\udcff]")  # Where "surrogateescape" has met a bad byte.

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?:\s?,)?\s*")
_FASTTEXT_COLUMNS = ["label", "text"]
_SURROGATE, _ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


def detect_encoding(path: str) -> str:
    chardet = require("chardet", "cli")
    with open_decompressed(path) as file:
        lines = iter(partial(file.readline, _BYTES_OF_A_LINE), b"")
        # Plain ASCII hints at the language, but much of it drowns the bytes that tell.
        sample = list(islice(lines, _FIRST_LINES))
        sample += islice((line for line in lines if not line.isascii()), _LATER_LINES)
    texts = [line.decode(errors="surrogateescape") for line in sample if not line.isascii()]
    if 2 * sum(not _UNDECODED.search(text) for text in texts) > len(texts):
        return "utf-8"  # The other lines are faults, which reading them will name.
    found = chardet.detect(
        b"".join(sample),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "cp1258"],  # Rare, and short French passes for them.
        prefer_superset=True,
        compat_names=False,
    )
    encoding: str = found["encoding"] or "utf-8"
    if texts and not encoding.startswith("utf"):
        warnings.warn(f"The file was read as {encoding}; --encoding names another.", stacklevel=1)
    return encoding


def _read_line_parts(path: str, encoding: str) -> Iterator[str]:
    """Lines with their ends. One longer than LONGEST_LINE comes in parts."""
    with open_decompressed(path) as file:
        try:
            with io.TextIOWrapper(file, encoding, "surrogateescape", newline="") as text:
                for number, part in enumerate(
                    iter(partial(text.readline, LONGEST_LINE + 2), ""), 1
                ):
                    if not part.isascii() and _UNDECODED.search(part):
                        raise ValueError(
                            f"line {number} is not {encoding} text. Mend it or, if the whole file "
                            "has another encoding, name that with --encoding."
                        )
                    yield part.removeprefix("\ufeff").removesuffix(_DOS_END_MARK)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it is not {encoding} text ({error}). Check --encoding.") from None


def read_lines(path: str, encoding: str) -> Iterator[str]:
    for number, line in enumerate(_read_line_parts(path, encoding), 1):
        if len(line) > LONGEST_LINE:
            raise ValueError(f"line {number} is longer than {LONGEST_LINE:,} characters.")
        yield line


def _parse_json(text: str) -> Any:
    """JSON can hold half of an emoji, which no file in UTF-8 can."""
    found = json.loads(text) if text.strip() else {}
    if _ESCAPED_SURROGATE.search(text):
        mended, n_halves = _SURROGATE.subn("\ufffd", json.dumps(found, ensure_ascii=False))
        if n_halves:
            warnings.warn("Halves of characters, such as \\ud83d, became U+FFFD.", stacklevel=1)
            return json.loads(mended)
    return found


def _json_records(texts: Iterable[str], is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(texts, 1):
        try:
            found = _parse_json(text)
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else line
            raise ValueError(f"line {place} is not valid JSON: {error.msg}.") from None
        except RecursionError:
            raise ValueError(f"line {line} nests its values too deeply.") from None
        for number, record in enumerate(found if is_array else [found], line):
            if not isinstance(record, dict):
                raise ValueError(f"row {number} is no JSON object.")
            yield number, record


def _json_rows(texts: Callable[[], Iterable[str]], is_array: bool) -> Iterator[Row]:
    names = {name: None for _, record in _json_records(texts(), is_array) for name in record}
    yield 0, list(names)
    for number, record in _json_records(texts(), is_array):
        yield number, [record.get(name) for name in names] if record else []


def _fasttext_rows(lines: Iterator[str], columns: list[str]) -> Iterator[Row]:
    """Lines such as "__label__pos great film". Several labels on a line become a list of tags."""
    if not set(map(fold_name, columns)) <= set(_FASTTEXT_COLUMNS):
        raise ValueError("it is in fastText's format, whose columns are 'label' and 'text'.")
    yield 0, _FASTTEXT_COLUMNS
    for number, line in enumerate(lines, 1):
        yield (
            number,
            [", ".join(FASTTEXT_LABEL.findall(line)), FASTTEXT_LABEL.sub("", line).strip()],
        )


def text_rows(
    path: str, encoding: str | None, columns: list[str], has_header: bool
) -> Iterator[Row]:
    """The header and the rows, in the format that the first line tells."""
    encoding = encoding or detect_encoding(path)
    lines = partial(read_lines, path, encoding)
    start = next(
        filter(str.strip, islice(_read_line_parts(path, encoding), ROWS_SEARCHED)), ""
    ).lstrip()
    if has_header and start.startswith(('{"', "{ ")):
        return _json_rows(lines, is_array=False)
    if has_header and start.startswith(("[{", "[\n", "[ ", "[\r")):
        whole = "".join(_read_line_parts(path, encoding))
        return _json_rows(lambda: [whole], is_array=True)
    if has_header and FASTTEXT_LABEL.match(start):
        return _fasttext_rows(lines(), columns)
    return delimited_rows(lines, columns, has_header)
