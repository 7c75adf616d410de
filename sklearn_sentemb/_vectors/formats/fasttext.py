"""fastText's .bin files, in the old layout and the new. Errors follow "Cannot read FILE: "."""

import io
import re
import struct
from typing import IO, Any, NamedTuple

import numpy as np

from ..._text.char_ngrams import CharNgrams
from ..._text.lookups.subwords import SubwordLookup
from ..._text.lookups.words import WordLookup
from ..._text.vocabulary import Vocabulary
from ..._utils.limits import most_unpacked
from ..._utils.typing import Array
from ..rows import Rows
from .charset import WordDecoder
from .sniffing import MOST_DIMENSIONS
from .word2vec import LONGEST_WORD

_MAGIC = struct.pack("<i", 793712314)
# The old layout has no magic number: six small settings, then the loss and the model.
_OLD_START = re.compile(rb"(..\0\0){6}([\x01-\x04]\0\0\0){2}", re.DOTALL)
_ENTRY_TAIL = struct.Struct("<qb")  # After a word's NUL: its count, and whether it is a label.
_SUPERVISED = 3
_END_OF_SENTENCE = b"</s>"
_BLOCK = 2**22
_WORDS_AT_ONCE = 2**13
_QUANTISED = (
    "it is a quantised fastText model (.ftz), which keeps only codes for its vectors. Use the .bin "
    "file that it was made from, or its .vec file."
)


def is_fasttext(head: bytes) -> bool:
    return head.startswith(_MAGIC) or _OLD_START.match(head) is not None


class _Source:
    """A stream that is read only as far as it really goes."""

    def __init__(self, stream: IO[bytes], stored_bytes: int) -> None:
        self._stream, self._stored_bytes = stream, stored_bytes
        self._is_plain = isinstance(stream, io.BufferedReader)
        self._held = b""  # Read ahead of the dictionary's end.

    def expect(self, n_bytes: int, what: str) -> None:
        """Refuse at once what cannot be there, or what would take too long to unpack."""
        end = self._stream.tell() - len(self._held) + n_bytes
        fault = f"it is cut short, or its header is wrong: {what} would end at byte {end:,}"
        if self._is_plain and end > self._stored_bytes:
            raise ValueError(f"{fault} of {self._stored_bytes:,}.")
        if not self._is_plain and end > most_unpacked(self._stored_bytes):
            raise ValueError(
                f"{fault}, from {self._stored_bytes:,} compressed. If it is whole, unpack it first."
            )

    def read(self, n_bytes: int, what: str) -> bytes:
        data, self._held = self._held[:n_bytes], self._held[n_bytes:]
        data += self._stream.read(n_bytes - len(data))
        if len(data) < n_bytes:
            raise ValueError(f"it is cut short in {what}, or its header is wrong.")
        return data

    def unpack(self, layout: str, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout), what))

    def skip(self, n_bytes: int, what: str) -> None:
        self.expect(n_bytes, what)
        if self._is_plain:
            self._stream.seek(n_bytes - len(self._held), io.SEEK_CUR)
            self._held = b""
            return
        for done in range(0, n_bytes, _BLOCK):
            self.read(min(_BLOCK, n_bytes - done), what)

    def finish(self) -> None:
        self._stream.read(1)  # At its end, a compressed stream checks its sum.

    def entries(self, n_entries: int) -> tuple[list[bytes], list[int], list[int]]:
        """The dictionary's words, their counts and their types."""
        self.expect(n_entries * (1 + _ENTRY_TAIL.size), f"its {n_entries:,} words")
        words: list[bytes] = []
        counts, types = [], []
        data, start = self._held, 0
        while len(words) < n_entries:
            end = data.find(b"\0", start, start + LONGEST_WORD + 1)
            if end >= 0 and end + _ENTRY_TAIL.size < len(data):
                count, kind = _ENTRY_TAIL.unpack_from(data, end + 1)
                if count < 0 or kind not in (0, 1):
                    raise ValueError(f"word {len(words) + 1:,} is damaged, or its header is wrong.")
                words.append(data[start:end])
                counts.append(count)
                types.append(kind)
                start = end + 1 + _ENTRY_TAIL.size
            elif end < 0 and len(data) - start > LONGEST_WORD:
                raise ValueError(f"it has a word longer than {LONGEST_WORD:,} bytes.")
            elif more := self._stream.read(LONGEST_WORD):
                data, start, self._held = data[start:] + more, 0, b""
                self.expect(0, "its words")
            else:
                raise ValueError("it is cut short in its words, or its header is wrong.")
        self._held = data[start:]
        return words, counts, types

    def append_rows(self, matrix: Array, n_rows: int) -> None:
        """Growing in place needs no second copy, and no faith in the header."""
        width = matrix.shape[1]
        at_once = _BLOCK // (4 * width)
        for done in range(0, n_rows, at_once):
            data = self.read(4 * width * min(at_once, n_rows - done), "its vectors")
            rows = np.frombuffer(data, "<f4").reshape(-1, width)
            if not np.isfinite(rows).all():
                raise ValueError("its vectors have a value that is not finite.")
            matrix.resize((len(matrix) + len(rows), width), refcheck=False)
            matrix[-len(rows) :] = rows


class _Header(NamedTuple):
    is_old: bool
    width: int
    n_buckets: int
    ngrams: CharNgrams | None  # The buckets may hold only word n-grams, or be missing.
    n_words: int
    n_labels: int


def _read_header(source: _Source) -> _Header:
    start = source.read(8, "its header")
    is_old = not start.startswith(_MAGIC)
    version = 0 if is_old else struct.unpack("<4xi", start)[0]
    if not is_old and version not in (11, 12):
        raise ValueError(f"it is a fastText model of version {version}; 11 and 12 are known.")
    settings = start * is_old + source.read(56 - 8 * is_old, "its header")
    width, model, n_buckets, shortest, longest = struct.unpack("<i24x4i12x", settings)
    n_entries, n_words, n_labels = source.unpack("<3i8x", "its header")
    if not is_old and source.unpack("<q", "its header")[0] >= 0:  # Only quantising prunes.
        raise ValueError(_QUANTISED)
    if not 1 <= width <= MOST_DIMENSIONS:
        raise ValueError(f"its vectors must have 1 to {MOST_DIMENSIONS:,} dimensions, not {width}.")
    if min(n_words - 1, n_labels, n_buckets) < 0 or n_entries != n_words + n_labels:
        raise ValueError(
            f"its header is wrong: {n_entries:,} entries for {n_words:,} words and {n_labels:,} "
            f"labels, with {n_buckets:,} buckets."
        )
    if n_words + n_buckets >= 2**31:
        raise ValueError(f"its header is wrong: {n_words + n_buckets:,} rows are too many.")
    has_ngrams = n_buckets and longest >= max(shortest, 1)
    if model == _SUPERVISED and version < 12:
        has_ngrams = False
    ngrams = CharNgrams(max(shortest, 1), longest, n_buckets).checked() if has_ngrams else None
    return _Header(is_old, width, n_buckets, ngrams, n_words, n_labels)


def _read_shape(source: _Source, header: _Header, what: str) -> int:
    """A matrix's number of rows."""
    if not header.is_old and source.read(1, what) != b"\0" and what == "its vectors":
        raise ValueError(_QUANTISED)
    n_rows, width = source.unpack("<2q", what)
    if width != header.width or n_rows < 0:
        raise ValueError(
            f"{what} have the shape ({n_rows:,}, {width:,}), but its header says "
            f"{header.width} dimensions."
        )
    source.expect(4 * n_rows * width, what)
    return int(n_rows)


def _add_ngrams(matrix: Array, words: list[bytes], ngrams: CharNgrams, is_old: bool) -> None:
    """Replace each word's own row by its mean with its n-grams' rows."""
    buckets = Rows(matrix[len(words) :])
    for start in range(0, len(words), _WORDS_AT_ONCE):
        block = words[start : start + _WORDS_AT_ONCE]
        grams, rows = ngrams.of_bytes(block), matrix[start : start + len(block)]
        sizes = grams.lengths[:, None].astype(np.float32)
        if _END_OF_SENTENCE in block and not is_old:
            sizes[block.index(_END_OF_SENTENCE)] = 0
        rows[:] = (rows + buckets.means(grams) * sizes) / (sizes + 1)


def read_fasttext(
    stream: IO[bytes], stored_bytes: int, limit: int | None, encoding: str | None
) -> tuple[WordLookup, Rows, Array]:
    """The look-up, the rows and the words' counts."""
    source = _Source(stream, stored_bytes)
    header = _read_header(source)
    words, counts, types = source.entries(header.n_words + header.n_labels)
    if types != [0] * header.n_words + [1] * header.n_labels:
        raise ValueError(f"its header is wrong: it has {sum(types):,} labels among its words.")
    n_rows = _read_shape(source, header, "its vectors")
    if n_rows != header.n_words + header.n_buckets:
        raise ValueError(
            f"it has {n_rows:,} vectors, but its header says {header.n_words:,} words and "
            f"{header.n_buckets:,} buckets."
        )
    words = words[: header.n_words][:limit]
    # fastText takes any bytes for a word, so some that are no text are to be expected.
    decoder = WordDecoder(encoding or "utf-8")
    vocabulary = Vocabulary.of(decoder.decode(words))
    if len(vocabulary) < len(words):
        raise ValueError("it is damaged: a word occurs twice.")

    matrix, row_bytes = np.empty((0, header.width), np.float32), 4 * header.width
    source.append_rows(matrix, len(words))
    source.skip((header.n_words - len(words)) * row_bytes, "its vectors")
    if header.ngrams:
        source.append_rows(matrix, header.n_buckets)
    else:
        source.skip(header.n_buckets * row_bytes, "its vectors")
    source.skip(_read_shape(source, header, "its output rows") * row_bytes, "its output rows")
    source.finish()
    decoder.finish()
    lookup = WordLookup(vocabulary)
    if header.ngrams:
        _add_ngrams(matrix, words, header.ngrams, header.is_old)
        lookup = SubwordLookup(vocabulary, header.ngrams)
    return lookup, Rows(matrix), np.array(counts[: len(words)], np.int64)
