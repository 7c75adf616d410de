"""The character n-grams of words, as fastText cuts and hashes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.char_ngrams import bracket, hash_ngrams
from .._utils.arrays import offsets_of, read_only
from .._utils.typing import Array
from .corpus import Corpus
from .tokens import Tokens

LONGEST_NGRAM = 64


class CharNgrams(NamedTuple):
    shortest: int
    longest: int
    n_buckets: int

    def of(self, words: Tokens) -> Corpus:
        """The buckets of each word."""
        data = np.empty(4 * int(words.lengths.sum()) + 2 * len(words.spans), np.uint8)
        bounds = np.zeros(len(words.spans) + 1, np.int64)
        bracket(words.folded, words.spans, data, bounds)
        return self._hash(data[: bounds[-1]], bounds)

    def of_bytes(self, words: Sequence[bytes]) -> Corpus:
        """The same for words as a file has them, which need not be valid UTF-8."""
        data = np.frombuffer(b"".join(b"<%s>" % word for word in words), np.uint8)
        return self._hash(data, offsets_of(len(word) + 2 for word in words))

    def _hash(self, data: Array, bounds: Array) -> Corpus:
        buckets = np.empty(len(data) * (self.longest - self.shortest + 1), np.int32)
        offsets = np.zeros(len(bounds), np.int64)
        hash_ngrams(read_only(data, np.uint8), bounds, *self, buckets, offsets)
        return Corpus(buckets[: offsets[-1]], offsets)

    def checked(self) -> "CharNgrams":
        if not (1 <= self.shortest <= self.longest <= LONGEST_NGRAM and 0 < self.n_buckets < 2**31):
            raise ValueError(
                f"n-grams of {self.shortest} to {self.longest} characters in {self.n_buckets:,} "
                f"buckets are impossible, or past the limit of {LONGEST_NGRAM} characters."
            )
        return CharNgrams(*map(int, self))
