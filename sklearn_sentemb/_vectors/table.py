"""The table of word vectors that the library works with, and the vectors of looked-up tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._kernels.random import fill_uniform
from .._stored.state import stamp, upgrade
from .._text.lookups.base import Lookup, Match
from .._text.tokenizer import Tokenizer, without_code
from .._text.tokens import Corpus, Tokens
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import Array, State, read_only
from .._utils.files import WatchedFile
from .rows import Rows

_MANY_TOKENS = 2**16


@dataclass
class Table:
    """Nothing may change a table or its arrays, since estimators share them."""

    lookup: Lookup
    rows: Rows
    counts: Array | None = None  # How often each word occurs.
    tokenizer: Any = None  # The `Tokenizer` that cut the training text, if it is settings alone.

    def __post_init__(self) -> None:
        shape = self.rows.values.shape
        if len(shape) != 2 or shape[0] != self.lookup.n_rows or 0 in shape:
            raise ValueError(
                f"vectors must have one row for each word, and at least one value. Got shape "
                f"{shape} for {self.n_words} words."
            )
        if self.counts is not None:
            if self.counts.shape != (self.n_words,):
                raise ValueError(f"counts has shape {self.counts.shape} for {self.n_words} words.")
            self.counts = read_only(self.counts, np.int64)
        self.tokenizer = without_code(self.tokenizer)

    @property
    def n_words(self) -> int:
        return len(self.lookup.vocabulary)

    def head(self, n_words: int | None) -> Self:
        if n_words is None or n_words >= self.n_words:
            return self
        lookup, index = self.lookup.head(n_words)
        counts = None if self.counts is None else self.counts[:n_words]
        return replace(self, lookup=lookup, rows=self.rows.select(index), counts=counts)

    def to_state(self) -> State:
        state = {
            "lookup": self.lookup.kind,
            "rows": self.rows.kind,
            "counts": self.counts,
            "tokenizer": self.tokenizer and self.tokenizer.__getstate__(),
        }
        return stamp(state | self.rows.to_state() | self.lookup.to_state())

    @classmethod
    def from_state(cls, stored: State) -> Self:
        state, tokenizer = upgrade("WordVectors", stored), None
        # The kernels trust the other arrays, so only the vectors may stay in joblib's file.
        for name, value in state.items():
            if isinstance(value, np.memmap) and name != "vectors":
                state[name] = np.array(value)
        if state["tokenizer"] is not None:
            tokenizer = Tokenizer()
            tokenizer.__setstate__(state["tokenizer"])
        rows = Rows.kinds[state["rows"]].from_state(state)
        rows.file = WatchedFile.behind(state["vectors"])
        rows.align()
        return cls(
            Lookup.kinds[state["lookup"]].from_state(state), rows, state["counts"], tokenizer
        )


def _without_repeats(parts: Corpus) -> tuple[Corpus, Array]:
    """In a very long text, equal tokens share a vector. Return the parts, and each token's."""
    if parts.n_texts < _MANY_TOKENS:
        return parts, np.arange(parts.n_texts)
    distinct = VocabularyBuilder()
    choices = distinct.add(Tokens.packed(read_only(parts.ids, np.uint32), parts.offsets))
    ids, offsets, _ = distinct.build().index
    return Corpus(ids.astype(np.int32), offsets.copy()), choices


class TokenVectors:
    """A token has its own row, else the mean of its parts, else a `hashed` vector or none."""

    def __init__(self, match: Match, rows: Rows, hashed: bool = False) -> None:
        ids = match.corpus.ids
        self.width, self.has_vector = rows.width, ids >= 0
        self._rows, self._places = rows, ids  # The place -1 - i is row i of `_made`.
        self._made = np.empty((0, rows.width), np.float32)
        # Choose the kernel from the settings, not from this batch's tokens, so that a text gets
        # the same bits in any batch.
        self._makes_vectors = hashed or match.parts is not None
        if match.parts is not None:
            spelled = np.flatnonzero(match.parts.lengths)
            parts, choices = _without_repeats(match.parts)
            self._add(np.flatnonzero(ids < 0)[spelled], rows.means(parts), choices[spelled])
        if hashed:
            tokens = np.flatnonzero(~self.has_vector)
            hashes, choices = np.unique(ids[tokens], return_inverse=True)
            vectors = np.empty((len(hashes), rows.width), np.float32)
            # As long, on average, as the table's own vectors.
            fill_uniform(-hashes.astype(np.int64), 3**0.5 * rows.spread, vectors)
            self._add(tokens, vectors, choices)
        self.corpus = match.corpus.select(self.has_vector)  # The tokens that are pooled.

    def _add(self, tokens: Array, vectors: Array, choices: Array) -> None:
        """Give each of some tokens its choice among new vectors."""
        self._places = self._places.copy()
        self._places[tokens] = -1 - len(self._made) - choices
        self._made = np.concatenate([self._made, vectors])
        self.has_vector[tokens] = True

    def take(self, tokens: Array) -> Array:
        """The vectors of the match's tokens at some positions; zeros for one that has none."""
        places, has_vector = self._places[tokens], self.has_vector[tokens]
        vectors = self._rows.take(np.maximum(places, 0)) * has_vector[..., None]
        is_made = has_vector & (places < 0)
        vectors[is_made] = self._made[-1 - places[is_made]]
        return vectors

    def sums(self) -> Array:
        offsets = self.corpus.offsets
        return self.pool() * (offsets[1:] - offsets[:-1]).astype(np.float32)[:, None]

    def pool(
        self,
        out: Array | None = None,
        *,
        weights: Array | None = None,
        powers: Sequence[float] = (1,),
        first: int = 0,
    ) -> Array:
        """Write each power's mean into `out`, from column `first` on.

        Under power 1, a float32 weight for each token of `corpus` multiplies its vector.
        """
        corpus = self.corpus
        if not self._makes_vectors and list(powers) == [1] and not first:
            return self._rows.means(corpus, weights, out)
        if len(self._made):
            corpus = Corpus(self._places[self.has_vector], corpus.offsets)
        if out is None:
            out = np.empty((corpus.n_texts, len(powers) * self.width), np.float32)
        if weights is None:
            weights = np.ones(len(corpus.ids), np.float32)
        self._rows.reduce(corpus, self._made, weights, powers, out, first)
        return out
