"""word2vec's text and binary files. GloVe and fastText .vec files are of the text kind."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from ..._kernels.parse import parse_rows
from ..._text.lookups.words import WordLookup
from ..._text.tokens import Tokens, pack
from ..._text.vocabulary import distinct
from ..._utils.arrays import Array, Spool, offsets_of, read_only
from ..._utils.errors import MOST_EXPANSION, NeedsSetting, most_unpacked, warn
from ...exceptions import VectorFileWarning
from ..rows import Rows
from ..table import Table
from .sniffing import (
    MOST_DIMENSIONS,
    count_values,
    fields,
    find_format,
    is_number,
    refuse_foreign,
    wide_encoding,
)
from .source import ByteSource, WordDecoder

LONGEST_LINE = 2**22
LONGEST_WORD = 2**16
MOST_BYTES = 2**36
_BLOCK = 2**18

_Block = tuple[list[bytes], Array]  # Some words, and their vectors.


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
        if head.count(b"\n") > 25 or len(head) > LONGEST_LINE:
            break
    return head


def _bad_line(line: bytes, number: int, size: int) -> ValueError:
    parts = fields(line)
    if len(parts) <= size or count_values(line) > size:
        fault = f"has {max(len(parts) - 1, 0)} values, not {size}"
    else:
        values = reversed(parts[-size:])
        with np.errstate(over="ignore"):
            bad = next(v for v in values if not (is_number(v) and np.isfinite(np.float32(v))))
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
        if len(parts) > 1 and is_number(parts[-1]) and (b"\t" in word or data[end - 1] != 9):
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
    refuse_foreign(head)
    if wide := wide_encoding(head, encoding):
        blocks = (text.encode() for text in codecs.iterdecode(chain([head], blocks), wide))
        head, encoding = _peek(blocks), "utf-8"
    head = head.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in head and b"\r" in head:
        blocks = (block.replace(b"\r", b"\n") for block in chain([head], blocks))
        head = _peek(blocks)
    size, binary, promised, header = find_format(head)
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
