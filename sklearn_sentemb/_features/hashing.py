"""N-grams are known only by their hashes, so that a stored model spells out no text."""

import numpy as np

from .._kernels.bags import ABSENT
from .._kernels.hashes import hash_ngrams, number_hashes
from .._kernels.random import hash_texts
from .._text.corpus import Corpus
from .._text.tokens import Tokens
from .._utils.arrays import offsets_of, places_in, read_only
from .._utils.params import NONE, Rule, integer, sequence
from .._utils.typing import Array

Range = tuple[int, int]  # The shortest and the longest n-gram.

_RANGE = Rule(
    "a pair (shortest, longest) with 1 <= shortest <= longest <= 10",
    lambda pair: sequence(integer(1, 10)).accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
)
NGRAM_RULES = {"ngram_range": _RANGE, "char_ngram_range": NONE | _RANGE}


def ngram_hashes(corpus: Corpus, ngram_range: Range) -> Corpus:
    """The hashes of each text's n-grams of ids, by their start and then their length."""
    shortest, longest = ngram_range
    hashes = np.empty(len(corpus.ids) * (longest - shortest + 1), np.uint64)
    offsets, ids = np.zeros(corpus.n_texts + 1, np.int64), corpus.ids.view(np.uint32)
    hash_ngrams(read_only(ids, np.uint32), corpus.offsets, shortest, longest, hashes, offsets)
    return Corpus(hashes[: offsets[-1]], offsets)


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
