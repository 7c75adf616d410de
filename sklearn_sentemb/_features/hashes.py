"""The 64-bit hashes of n-grams, texts and strings, and an index that numbers them."""

from collections.abc import Sequence

import numpy as np

from .._kernels.ngrams import ABSENT, hash_ngrams, hash_texts, number_hashes
from .._text.tokens import Corpus, Tokens, pack
from .._utils.arrays import Array, offsets_of, places_in, read_only

Range = tuple[int, int]  # The shortest and the longest n-gram.

WORDS_AT_ONCE = 2**14


def ngram_hashes(corpus: Corpus, ngram_range: Range) -> Corpus:
    """The hashes of each text's n-grams of ids, by their start and then their length."""
    shortest, longest = ngram_range
    hashes = np.empty(len(corpus.ids) * (longest - shortest + 1), np.uint64)
    offsets, ids = np.zeros(corpus.n_texts + 1, np.int64), corpus.ids.view(np.uint32)
    hash_ngrams(read_only(ids, np.uint32), corpus.offsets, shortest, longest, hashes, offsets)
    return Corpus(hashes[: offsets[-1]], offsets)


def continued_ngram_hashes(
    carried: Array, corpus: Corpus, ngram_range: Range
) -> tuple[Corpus, int, Array]:
    """The same for a stretch of one long text, after the ids that the last stretch carried over.

    Also return how many of the hashes are final, and the ids to carry on. The n-grams that start
    in those come again with the next stretch.
    """
    ids, is_open = np.append(carried, corpus.ids), corpus.n_texts == 0
    carried = ids[max(len(ids) - ngram_range[1] + 1, 0) :] if is_open else ids[:0]
    hashes, again = (
        ngram_hashes(Corpus(one, np.array([0, len(one)])), ngram_range) for one in (ids, carried)
    )
    n_final = len(hashes.ids) - len(again.ids)
    return Corpus(hashes.ids, hashes.offsets[: len(corpus.offsets)]), n_final, carried


def unigram_hashes(ids: Array) -> Array:
    return ngram_hashes(Corpus(ids, np.array([0, len(ids)])), (1, 1)).ids


def char_ngram_hashes(words: Tokens, ngram_range: Range) -> Corpus:
    """The hashes of each word's n-grams of characters, with a space at either end of the word.

    A word of one character has none: they would only repeat it.
    """
    starts, ends = words.spans.T
    widths = np.where(ends - starts > 1, ends - starts + 2, 0)
    bounds = offsets_of(widths)
    chars = words.folded.take(places_in(starts - 1, bounds), mode="clip")
    chars[bounds[:-1][widths > 0]] = chars[bounds[1:][widths > 0] - 1] = ord(" ")
    return ngram_hashes(Corpus(chars, bounds), ngram_range)


def text_hashes(ids: Array, offsets: Array) -> Array:
    """One hash for all the ids of each text."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    hash_texts(read_only(ids, np.int32), offsets, hashes)
    return hashes


def string_hashes(strings: Sequence[str]) -> Array:
    if len(strings) <= WORDS_AT_ONCE:
        chars, bounds = pack(strings)
        return text_hashes(chars.view(np.int32), bounds)
    starts = range(0, len(strings), WORDS_AT_ONCE)
    return np.concatenate([string_hashes(strings[one : one + WORDS_AT_ONCE]) for one in starts])


class HashIndex:
    """Numbers hashes in the order of their first appearance."""

    def __init__(self, hashes: Array | None = None) -> None:
        self.size = 0
        self._keys, self._slots = np.empty(0, np.uint64), np.full(1, ABSENT, np.int32)
        if hashes is not None:
            self.add(hashes)

    @property
    def hashes(self) -> Array:
        return self._keys[: self.size]

    @property
    def arrays(self) -> tuple[Array, Array]:
        """The slots and the keys, for a kernel."""
        return self._slots, self._keys

    def find(self, hashes: Array) -> Array:
        """Each hash's number, or ABSENT."""
        return self._number(hashes, admits_new=False)

    def add(self, hashes: Array) -> Array:
        """Return the hashes' numbers."""
        if self.size + len(hashes) > len(self._keys):
            self._rebuild(self.size, room=self.size + len(hashes))
        return self._number(hashes, admits_new=True)

    def truncate(self, size: int) -> None:
        """Forget all but the first hashes."""
        self._rebuild(size, room=size)

    def _number(self, hashes: Array, admits_new: bool) -> Array:
        numbers, hashes = np.empty(len(hashes), np.int32), read_only(hashes, np.uint64)
        self.size = number_hashes(self._slots, self._keys, self.size, hashes, admits_new, numbers)
        return numbers

    def _rebuild(self, size: int, room: int) -> None:
        """The arrays are replaced only once they are whole, so Ctrl-C cannot lose a key."""
        fresh, n_slots = HashIndex(), 1 << (2 * room).bit_length()
        fresh._keys = np.empty(n_slots // 2, np.uint64)
        fresh._slots = np.full(n_slots, ABSENT, np.int32)
        fresh._number(self._keys[:size], admits_new=True)
        self.__dict__ = vars(fresh)
