"""word2vec's text and binary files. GloVe and fastText .vec files are of the text kind."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

import numpy as np

from ..._kernels.parse import parse_rows
from ..._text.files import TAR_SIGNATURE
from ..._text.lookups.words import WordLookup
from ..._text.tokens import Tokens, pack
from ..._text.vocabulary import distinct
from ..._utils.arrays import Array, Spool, offsets_of, read_only
from ..._utils.errors import MOST_EXPANSION, NeedsSetting, most_unpacked, warn
from ..._utils.files import unicode_codec
from ...exceptions import VectorFileWarning
from ..rows import Rows
from ..table import Table
from .source import ByteSource, WordDecoder

LONGEST_LINE = 2**22
LONGEST_WORD = 2**16
MOST_BYTES = 2**36
MOST_DIMENSIONS = 2**16
_BLOCK = 2**18

_USE_ARRAYS = "Load it yourself, and pass WordVectors(words, vectors)"
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp\d|c(copy_reg|gensim)\S*\n")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*(\n|\Z)")
_NUMBER = re.compile(rb"(?i)[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LINES_JUDGED = 25

_Block = tuple[list[bytes], Array]  # Some words, and their vectors.


class _FileFormat(NamedTuple):
    size: int  # Of each vector.
    binary: bool
    promised_rows: int | None
    header: bytes


def _refuse_foreign(head: bytes) -> None:
    if _PICKLE.match(head):
        raise ValueError(
            "it is a pickle, which is never opened here. If you trust it and gensim wrote it, load "
            "it with gensim and pass its vectors to WordVectors.from_gensim."
        )
    if TAR_SIGNATURE.match(head):
        raise ValueError("it is a tar archive. Unpack it first.")


def _wide_encoding(head: bytes, encoding: str | None) -> str | None:
    """The codec of a file whose spaces and digits are not ASCII bytes."""
    if encoding is None:
        return unicode_codec(head)
    return encoding if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")) else None


def _fields(line: bytes) -> list[bytes]:
    return re.findall(rb"[^ \t\r]+", line)


def _is_number(field: bytes) -> bool:
    return _NUMBER.fullmatch(field) is not None


def _count_values(line: bytes) -> int:
    """How many numbers end the line, leaving a word before them."""
    candidates = _fields(line.partition(b"\t")[2] if line.count(b"\t") == 1 else line)
    if line[:1] not in b" \t" and line.count(b"\t") != 1:
        candidates = candidates[1:]
    candidates = candidates[-MOST_DIMENSIONS - 1 :]
    numbers = (i for i, field in enumerate(reversed(candidates)) if not _is_number(field))
    return next(numbers, len(candidates))


def _is_binary(body: bytes, lines: list[bytes]) -> bool:
    if 2 * sum(_count_values(line) > 0 for line in lines) > len(lines):
        return False
    # Damaged text must not pass for floats, which are never all printable for long.
    return bool(_CONTROL.search(body)) or (len(body) < 256 and not body.isascii())


def _find_format(head: bytes) -> _FileFormat:
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    lines = [line.rstrip() for line in body.split(b"\n", _LINES_JUDGED)[:_LINES_JUDGED]]
    lines = [line for line in lines if line]
    if not lines:
        raise ValueError("it holds no vectors.")
    # An indented pair of integers may also be the row of the word " ".
    if header and (header[0][:1] != b" " or int(header[2]) == _count_values(lines[0])):
        found = _FileFormat(
            int(header[2]), _is_binary(body[:4096], lines), int(header[1]), header[0]
        )
    else:
        sizes = Counter(count for count in map(_count_values, lines) if count)
        if not sizes:
            raise NeedsSetting(
                "it is in no format of word2vec, GloVe or fastText, whose lines have a word and "
                f"then numbers with decimal points, and it starts with {lines[0][:40]!r}. "
                f'{_USE_ARRAYS}. If it is UTF-16, pass encoding="utf-16-le" or "utf-16-be".',
                "encoding",
            )
        found = _FileFormat(sizes.most_common(1)[0][0], False, None, b"")
        starts = [line.split(None, 1)[0] for line in lines]
        if len(starts) > 1 and all(_is_number(start) and not start.isdigit() for start in starts):
            raise ValueError(f"it has numbers but no words. {_USE_ARRAYS}.")
    if not 1 <= found.size <= MOST_DIMENSIONS:
        raise ValueError(f"its vectors must have 1 to {MOST_DIMENSIONS:,} dimensions.")
    return found


def _bounded(blocks: Iterable[bytes], stored_bytes: int) -> Iterator[bytes]:
    seen, most = 0, min(most_unpacked(stored_bytes), MOST_BYTES)
    for block in blocks:
        seen += len(block)
        if seen > most:
            raise NeedsSetting(
                f"it expands to more than {most:,} bytes (the limits are {MOST_EXPANSION} times "
                f"its size, and {MOST_BYTES >> 30} GiB). Unpack it first, or pass limit=.",
                "limit",
            )
        yield block


def _peek(blocks: Iterator[bytes]) -> bytes:
    """Enough to judge the format by: some whole lines, if there are lines."""
    head = b""
    for block in blocks:
        head += block
        if head.count(b"\n") > _LINES_JUDGED or len(head) > LONGEST_LINE:
            break
    return head


def _bad_line(line: bytes, number: int, size: int) -> ValueError:
    parts = _fields(line)
    if len(parts) <= size or _count_values(line) > size:
        fault = f"has {max(len(parts) - 1, 0)} values, not {size}"
    else:
        values = reversed(parts[-size:])
        with np.errstate(over="ignore"):
            bad = next(v for v in values if not (_is_number(v) and np.isfinite(np.float32(v))))
        fault = f"has {bad[:40].decode(errors='replace')!r} where a finite number belongs"
    if b"," in line[-40:] or b";" in line[-40:]:
        fault += " (values need decimal points, and spaces or tabs between them)"
    return ValueError(f"line {number} {fault}: {line[:60].decode(errors='replace')!r}")


def _parse_lines(data: bytes, first_line: int, size: int, limit: int | None) -> _Block:
    buffer = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(buffer == ord("\n"))
    lines = np.column_stack([np.append(0, ends[:-1] + 1), ends])
    filled = [i for i, (start, end) in enumerate(lines.tolist()) if data[start:end].strip()]
    # A line too short to parse ends the block, so short lines cannot claim long rows of memory.
    lines = lines[filled[:limit][: len(data) // (2 * size) + 1]]
    vectors, word_ends = np.empty((len(lines), size), np.float32), np.empty(len(lines), np.int64)
    n_read = parse_rows(buffer, lines, vectors, word_ends)
    words = []
    for start, end in zip(lines[:n_read, 0].tolist(), word_ends[:n_read].tolist(), strict=True):
        word = data[start:end].strip(b" \t") or data[start : end - 1]
        parts = word.replace(b"\t", b" ").split(b" ")
        # A number at the end of a word is a value too many, unless a tab sets the word apart.
        if len(parts) > 1 and _is_number(parts[-1]) and (b"\t" in word or data[end - 1] != 9):
            break
        words.append(word)
    if len(words) < len(lines):
        start, end = lines[len(words)]
        raise _bad_line(data[start:end], first_line + filled[len(words)], size)
    return words, vectors


def _text_rows(
    blocks: Iterable[bytes], line: int, size: int, limit: int | None
) -> Iterator[_Block]:
    rest = b""
    for block in chain(blocks, [b"\n"]):  # The last line may lack its break.
        data = rest + block
        whole = data.rfind(b"\n") + 1
        data, rest = data[:whole], data[whole:]
        if data and not data.isspace():
            rows = _parse_lines(data, line, size, limit)
            yield rows
            if limit is not None and not (limit := limit - len(rows[0])):
                return
        line += data.count(b"\n")
        if len(rest) > LONGEST_LINE:
            raise ValueError(f"line {line} is longer than {LONGEST_LINE:,} bytes.")


def _binary_rows(blocks: Iterable[bytes], size: int, limit: int | None) -> Iterator[_Block]:
    data, n_rows = b"", 0
    for block in blocks:
        data += block
        words: list[bytes] = []
        values, start = [], 0
        while n_rows + len(words) != limit:
            space = data.find(b" ", start)
            if space < 0 or (end := space + 1 + 4 * size) > len(data):
                break
            words.append(data[start:space].lstrip(b"\n"))
            values.append(data[space + 1 : end])
            start = end
        data = data[start:]
        vectors = np.frombuffer(b"".join(values), "<f4").reshape(-1, size)
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise ValueError(f"row {n_rows + finite.argmin() + 1} has a value that is not finite.")
        yield words, vectors
        n_rows += len(words)
        if n_rows == limit:
            return
        if len(data) > LONGEST_WORD + 4 * MOST_DIMENSIONS:
            break
    if data.strip():
        raise ValueError(f"row {n_rows + 1} is cut short, or is not {size} binary float32 values.")


def _first_of_each(chars: Array, lengths: Array, vectors: Array) -> Table:
    words = Tokens.packed(read_only(chars, np.uint32), offsets_of(lengths))
    vocabulary, first = distinct(words)
    if len(first) < len(vectors):
        repeats = np.setdiff1d(np.arange(len(vectors)), first)
        example = words.take(repeats[:1]).strings()[0]
        warn(
            f"{len(repeats)} rows repeat an earlier word, such as {example!r}; the first wins.",
            VectorFileWarning,
        )
        for start in range(repeats[0], len(first), 1024):  # In place: the table may be large.
            rows = first[start : start + 1024]
            vectors[start : start + len(rows)] = vectors[rows]
    return Table(WordLookup(vocabulary), Rows(vectors[: len(first)]))


def read_word2vec(source: ByteSource, limit: int | None, encoding: str | None) -> Table:
    """Errors are worded to follow "Cannot read FILE: "."""
    blocks = _bounded(iter(partial(source.stream.read, _BLOCK), b""), source.stored_bytes)
    head = _peek(blocks)
    _refuse_foreign(head)
    if wide := _wide_encoding(head, encoding):
        blocks = (text.encode() for text in codecs.iterdecode(chain([head], blocks), wide))
        head, encoding = _peek(blocks), "utf-8"
    head = head.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in head and b"\r" in head:
        blocks = (block.replace(b"\r", b"\n") for block in chain([head], blocks))
        head = _peek(blocks)
    size, binary, promised, header = _find_format(head)
    blocks = chain([head[len(header) :]], blocks)
    rows = (
        _binary_rows(blocks, size, limit)
        if binary
        else _text_rows(blocks, header.count(b"\n") + 1, size, limit)
    )
    decoder = WordDecoder(encoding)
    chars, lengths, numbers = Spool(np.uint32), Spool(np.int64), Spool(np.float32)
    for words, values in rows:
        if max(map(len, words), default=0) > LONGEST_WORD:
            raise ValueError(f"it has a word longer than {LONGEST_WORD:,} bytes.")
        more_chars, bounds = pack(decoder.decode(words))
        chars.append(more_chars)
        lengths.append(np.diff(bounds))
        numbers.append(values)
    decoder.finish()
    vectors = numbers.finish().reshape(-1, size)
    if promised is not None and promised != len(vectors) and len(vectors) != limit:
        warn(
            f"The header promises {promised} rows, but the file has {len(vectors)}; all were read.",
            VectorFileWarning,
        )
    return _first_of_each(chars.finish(), lengths.finish(), vectors)


def _encoded(word: str) -> bytes:
    try:
        data = word.encode()
    except UnicodeEncodeError:  # A lone surrogate.
        data = b""
    if not 0 < len(data) <= LONGEST_WORD or len(data.translate(None, b" \t\r\n")) < len(data):
        raise ValueError(
            f"word2vec's formats cannot hold the word {word!r:.60}: it is empty, too long, not "
            "valid Unicode or has white space. Save to a .sentemb file, which holds any word."
        )
    return data


def write_word2vec(file: IO[bytes], words: Sequence[str], vectors: Array, binary: bool) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    values_format = b" ".join([b"%.9g"] * vectors.shape[1])  # Nine digits restore any float32.
    for word, row in zip(words, vectors, strict=True):
        values = row.astype("<f4").tobytes() if binary else values_format % tuple(row.tolist())
        file.write(b"%s %s\n" % (_encoded(word), values))
