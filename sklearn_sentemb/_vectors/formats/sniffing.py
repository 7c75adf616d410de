"""Tell from a file's first bytes what it is."""

import codecs
import re
from collections import Counter
from typing import NamedTuple

from ..._text.files import TAR_SIGNATURE
from ..._utils.errors import NeedsSetting
from ..._utils.files import unicode_codec

MOST_DIMENSIONS = 2**16

_USE_ARRAYS = "Load it yourself, and pass WordVectors(words, vectors)"
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp\d|c(copy_reg|gensim)\S*\n")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*(\n|\Z)")
_NUMBER = re.compile(rb"(?i)[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LINES_JUDGED = 25


class FileFormat(NamedTuple):
    size: int  # Of each vector.
    binary: bool
    promised_rows: int | None
    header: bytes


def refuse_foreign(head: bytes) -> None:
    if _PICKLE.match(head):
        raise ValueError(
            "it is a pickle, which is never opened here. If you trust it and gensim wrote it, load "
            "it with gensim and pass its vectors to WordVectors.from_gensim."
        )
    if TAR_SIGNATURE.match(head):
        raise ValueError("it is a tar archive. Unpack it first.")


def wide_encoding(head: bytes, encoding: str | None) -> str | None:
    """The codec of a file whose spaces and digits are not ASCII bytes."""
    if encoding is None:
        return unicode_codec(head)
    return encoding if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")) else None


def fields(line: bytes) -> list[bytes]:
    return re.findall(rb"[^ \t\r]+", line)


def is_number(field: bytes) -> bool:
    return _NUMBER.fullmatch(field) is not None


def count_values(line: bytes) -> int:
    """How many numbers end the line, leaving a word before them."""
    candidates = fields(line.partition(b"\t")[2] if line.count(b"\t") == 1 else line)
    if line[:1] not in b" \t" and line.count(b"\t") != 1:
        candidates = candidates[1:]
    candidates = candidates[-MOST_DIMENSIONS - 1 :]
    numbers = (i for i, field in enumerate(reversed(candidates)) if not is_number(field))
    return next(numbers, len(candidates))


def _is_binary(body: bytes, lines: list[bytes]) -> bool:
    if 2 * sum(count_values(line) > 0 for line in lines) > len(lines):
        return False
    # Damaged text must not pass for floats, which are never all printable for long.
    return bool(_CONTROL.search(body)) or (len(body) < 256 and not body.isascii())


def find_format(head: bytes) -> FileFormat:
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    lines = [line.rstrip() for line in body.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED]]
    lines = [line for line in lines if line]
    if not lines:
        raise ValueError("it holds no vectors.")
    # An indented pair of integers may also be the row of the word " ".
    if header and (header[0][:1] != b" " or int(header[2]) == count_values(lines[0])):
        found = FileFormat(
            int(header[2]), _is_binary(body[:4096], lines), int(header[1]), header[0]
        )
    else:
        sizes = Counter(count for count in map(count_values, lines) if count)
        if not sizes:
            raise NeedsSetting(
                "it is in no format of word2vec, GloVe or fastText, whose lines have a word and "
                f"then numbers with decimal points, and it starts with {lines[0][:40]!r}. "
                f'{_USE_ARRAYS}. If it is UTF-16, pass encoding="utf-16-le" or "utf-16-be".',
                "encoding",
            )
        found = FileFormat(sizes.most_common(1)[0][0], False, None, b"")
        starts = [line.split(None, 1)[0] for line in lines]
        if len(starts) > 1 and all(is_number(start) and not start.isdigit() for start in starts):
            raise ValueError(f"it has numbers but no words. {_USE_ARRAYS}.")
    if not 1 <= found.size <= MOST_DIMENSIONS:
        raise ValueError(f"its vectors must have 1 to {MOST_DIMENSIONS:,} dimensions.")
    return found
