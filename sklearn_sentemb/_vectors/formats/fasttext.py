"""fastText's .bin files, in the old format and the new. Errors follow "Cannot read FILE: "."""

import io
import re
import struct
from typing import NamedTuple

import numpy as np

from ..._text.lookups.subwords import CharNgrams, SubwordLookup
from ..._text.lookups.words import WordLookup
from ..._text.vocabulary import Vocabulary
from ..._utils.arrays import Array
from ..rows import Rows
from ..table import Table
from .source import ByteSource, WordDecoder
from .word2vec import LONGEST_WORD, MOST_DIMENSIONS

_MAGIC = struct.pack("<i", 793712314)
# The old format has no magic number: six small settings, then the loss and the model.
_OLD_START = re.compile(rb"(..\0\0){6}([\x01-\x04]\0\0\0){2}", re.DOTALL)
_ENTRY_TAIL = struct.Struct("<qb")  # After a word's NUL: its count, and whether it is a label.
_SUPERVISED = 3
_END_OF_SENTENCE = b"</s>"
_WORDS_AT_ONCE = 2**13
_QUANTISED = (
    "it is a quantised fastText model (.ftz), which keeps only codes for its vectors. Use the .bin "
    "file that it was made from, or its .vec file."
)


def is_fasttext(head: bytes) -> bool:
    return head.startswith(_MAGIC) or _OLD_START.match(head) is not None


def _read_entries(source: ByteSource, n_entries: int) -> tuple[list[bytes], list[int], list[int]]:
    """The dictionary's words, their counts and their types."""
    source.expect(n_entries * (1 + _ENTRY_TAIL.size), f"its {n_entries:,} words")
    words: list[bytes] = []
    counts, types, data, start = [], [], b"", 0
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
        else:
            data = data[start:] + source.read(1, "its words") + source.stream.read(LONGEST_WORD)
            start = 0
            source.expect(0, "its words")
    source.stream.seek(start - len(data), io.SEEK_CUR)  # Back to the dictionary's end.
    return words, counts, types


class _Header(NamedTuple):
    is_old: bool
    width: int
    n_buckets: int
    ngrams: CharNgrams | None  # The buckets may hold only word n-grams, or be missing.
    n_words: int
    n_labels: int


def _read_header(source: ByteSource) -> _Header:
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


def _read_shape(source: ByteSource, header: _Header, what: str) -> int:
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


def read_fasttext(source: ByteSource, limit: int | None, encoding: str | None) -> Table:
    header = _read_header(source)
    words, counts, types = _read_entries(source, header.n_words + header.n_labels)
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

    n_buckets, row_bytes = header.n_buckets if header.ngrams else 0, 4 * header.width
    matrix = np.empty((len(words) + n_buckets, header.width), np.float32)
    source.fill(matrix[: len(words)], "its vectors")
    source.skip((header.n_words - len(words)) * row_bytes, "its vectors")
    source.fill(matrix[len(words) :], "its vectors")
    source.skip((header.n_buckets - n_buckets) * row_bytes, "its vectors")
    source.skip(_read_shape(source, header, "its output rows") * row_bytes, "its output rows")
    source.stream.read(1)  # At its end, a compressed stream checks its sum.
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        raise ValueError("its vectors have a value that is not finite.")
    decoder.finish()
    lookup = WordLookup(vocabulary)
    if header.ngrams:
        _add_ngrams(matrix, words, header.ngrams, header.is_old)
        lookup = SubwordLookup(vocabulary, header.ngrams)
    return Table(lookup, Rows(matrix), np.array(counts[: len(words)], np.int64))
