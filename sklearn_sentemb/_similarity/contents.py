"""All that a search index knows of its texts."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._features.hashes import string_hashes
from .._neighbors.copies import Duplicates
from .._neighbors.cosines import VectorIndex, appended, best_first, cosines_of, highest
from .._neighbors.keywords import KeywordIndex
from .._text.containers import Text, joined
from .._utils.arrays import Array, Growing, State
from .differences import row_cosines

_MATCHES_AT_ONCE = 2**14


def exact_hashes(strings: list[str]) -> Array:
    """Equal texts share one, and so do all blank ones."""
    return string_hashes([text if text.strip() else "" for text in strings])


def are_blank(hashes: Array) -> Array:
    return np.asarray(hashes == exact_hashes([""]))


def _standardised(scores: Array) -> Array:
    spreads = np.maximum(scores.std(axis=1, keepdims=True), 1e-6)
    return np.asarray((scores - scores.mean(axis=1, keepdims=True)) / spreads)


class Contents(NamedTuple):
    """Adding texts makes new contents, so a search that has begun never sees half an addition.

    An index knows its texts by their vectors, by their words (keywords and duplicates), or both.
    """

    text_hashes: Growing
    vectors: VectorIndex | None
    keywords: KeywordIndex | None
    duplicates: Duplicates | None

    @classmethod
    def empty(cls) -> Self:
        return cls(Growing(np.empty(0, np.uint64)), None, KeywordIndex(), Duplicates())

    @property
    def n_texts(self) -> int:
        return len(self.text_hashes.values)

    def vector_index(self) -> VectorIndex:
        if self.vectors is None:
            raise ValueError(
                "Cosines need an embedder, as in NearestTexts(StaticEmbedder()). Without one, use "
                "search, and duplicates without a threshold."
            )
        return self.vectors

    def with_texts(self, texts: list[Text], rows: Any) -> Self:
        """`rows` are their vectors, or None."""
        strings, vectors = list(map(joined, texts)), self.vectors
        if rows is not None:
            vectors = vectors.with_rows(rows) if vectors else VectorIndex(rows)
        keywords = self.keywords and self.keywords.with_texts(texts)
        if self.duplicates:
            self.duplicates.add(strings, first_row=self.n_texts)
        hashes = appended(self.text_hashes, exact_hashes(strings))
        return self._replace(text_hashes=hashes, vectors=vectors, keywords=keywords)

    def keyword_share(self, wanted: float) -> float:
        """BM25's share of a score. There is a choice only if the index has words and vectors."""
        return wanted if self.keywords and self.vectors else float(self.vectors is None)

    def best(
        self, texts: list[Text], vectors: Any, share: float, count: int, mask: Array | None
    ) -> tuple[Array, Array]:
        """Each query's highest scores, and their rows or -1. `share` is from `keyword_share`."""
        if self.keywords and share == 1:
            return best_first(*self.keywords.best(texts, count, mask), count)
        scores = cosines_of(vectors, self.vector_index().rows)
        is_match = scores > 0
        if self.keywords and share:
            of_keywords = self.keywords.scores(texts)
            is_match |= of_keywords > 0
            scores = (1 - share) * _standardised(scores) + share * _standardised(of_keywords)
        scores[~is_match if mask is None else ~(is_match & mask)] = -np.inf
        scores = np.take_along_axis(scores, rows := highest(scores, count), axis=1)
        return best_first(scores, np.where(scores > -np.inf, rows, -1), count)

    def cosines(self, vectors: Any, rows: Array) -> Array:
        """Each query's cosines with the rows that were found for it, and NaN for the row -1."""
        known, cosines = self.vector_index().rows, np.full(rows.shape, np.nan)
        matches = np.argwhere(rows >= 0)
        for start in range(0, len(matches), _MATCHES_AT_ONCE):
            queries, ranks = matches[start : start + _MATCHES_AT_ONCE].T
            cosines[queries, ranks] = row_cosines(vectors[queries], known[rows[queries, ranks]])
        return cosines

    def to_state(self) -> State:
        return {
            "text_hashes": self.text_hashes.share(),
            "vectors": self.vectors and self.vectors.to_state(),
            "keywords": self.keywords and self.keywords.to_state(),
            "duplicates": self.duplicates and self.duplicates.to_state(self.n_texts),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Growing(state["text_hashes"]),
            state["vectors"] and VectorIndex.from_state(state["vectors"]),
            state["keywords"] and KeywordIndex.from_state(state["keywords"]),
            state["duplicates"] and Duplicates.from_state(state["duplicates"]),
        )
