"""In what share of some texts each word stands, to tell later which words have become frequent."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._text.containers import joined, take
from .._text.tokenizer import Tokenizer
from .._utils.arrays import Array, places_among
from .hashes import string_hashes
from .terms import are_words, number_words

MOST_TEXTS = 5000
_FIRST_CHARACTERS = 300  # They show a text's topic, and keep a fit on long texts quick.
_MOST_WORDS = 2500


class Presence(NamedTuple):
    """Which words each of a sample of texts has."""

    matrix: sparse.csc_array
    words: list[str]

    @classmethod
    def of(cls, rows: Any) -> Self:
        """From a list of texts, or a `Frame`."""
        sample = np.linspace(0, len(rows) - 1, min(len(rows), MOST_TEXTS), dtype=int)
        starts = [joined(text)[:_FIRST_CHARACTERS] for text in take(rows, sample)]
        corpus, tokens = number_words(starts, Tokenizer())
        words, ones = tokens.strings(), np.ones(len(corpus.ids), bool)
        found = sparse.csr_array((ones, corpus.ids, corpus.offsets), (len(sample), len(words)))
        matrix, kept = found.tocsc(), np.flatnonzero(are_words(words))
        matrix.sum_duplicates()
        return cls(matrix[:, kept], [words[number] for number in kept])

    @property
    def counts(self) -> Array:
        return np.asarray(np.diff(self.matrix.indptr))

    @property
    def keys(self) -> Array:
        return string_hashes(self.words).astype(np.uint32)


class WordShares(NamedTuple):
    keys: Array  # Short hashes, in order.
    shares: Array
    rest: float  # No other word has a higher share.

    @classmethod
    def of(cls, presence: Presence) -> Self:
        keys, places = np.unique(presence.keys, return_inverse=True)
        shares = np.bincount(places, presence.counts) / presence.matrix.shape[0]
        return cls(keys, shares, 0.0).commonest(_MOST_WORDS)

    def commonest(self, count: int) -> Self:
        order = np.argsort(-self.shares, kind="stable")
        kept, rest = np.sort(order[:count]), self.shares[order[count:]].max(initial=self.rest)
        return type(self)(self.keys[kept], self.shares[kept].astype(np.float32), float(rest))

    def find(self, keys: Array) -> Array:
        return np.asarray(np.append(self.shares, self.rest)[places_among(self.keys, keys)])

    def mixed(self, other: Self, share: float) -> Self:
        """With other texts, which are this share of all."""
        keys = np.union1d(self.keys, other.keys)
        shares = (1 - share) * self.find(keys) + share * other.find(keys)
        rest = (1 - share) * self.rest + share * other.rest
        return type(self)(keys, shares, rest).commonest(_MOST_WORDS)
