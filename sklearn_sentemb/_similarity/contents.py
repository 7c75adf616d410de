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
from .relevance import label_keys

_MATCHES_AT_ONCE = 2**14


def exact_hashes(strings: list[str]) -> Array:
    """Equal texts share one, and so do all blank ones."""
    return string_hashes([text if text.strip() else "" for text in strings])


def are_blank(hashes: Array) -> Array:
    return np.asarray(hashes == exact_hashes([""]))


def has_text(texts: list[Text]) -> Array:
    """A transformer gives a blank text a vector too, but that must match nothing."""
    return np.array([bool(joined(text).strip()) for text in texts], bool)


class Contents(NamedTuple):
    """Each change makes new contents, so a search that has begun never sees half of one.

    An index knows its texts by their vectors, by their words (keywords and duplicates), or both.
    """

    n_rows: int  # Of all texts that were ever added. The others know only those that are left.
    numbers: Growing  # Each text's row, as users know it.
    labels: Growing  # As `label_keys` gives them.
    text_hashes: Growing
    vectors: VectorIndex | None
    keywords: KeywordIndex | None
    duplicates: Duplicates | None

    @classmethod
    def empty(cls) -> Self:
        arrays = (Growing(np.empty(0, dtype)) for dtype in (np.int64, np.uint64, np.uint64))
        numbers, labels, text_hashes = arrays
        return cls(0, numbers, labels, text_hashes, None, KeywordIndex(), Duplicates())

    @property
    def n_texts(self) -> int:
        return len(self.text_hashes.values)

    def are_blank(self) -> Array:
        return are_blank(self.text_hashes.values)

    def numbered(self, places: Array) -> Array:
        """The rows of the texts at these places. -1 stays."""
        if self.n_texts == self.n_rows:
            return places
        rows = np.full(places.shape, -1)
        rows[places >= 0] = self.numbers.values[places[places >= 0]]
        return rows

    def by_row(self, values: Array, missing: float) -> Array:
        """Spread a value for each text over the rows."""
        if self.n_texts == self.n_rows:
            return values
        spread = np.full((self.n_rows, *values.shape[1:]), missing, values.dtype)
        spread[self.numbers.values] = values
        return spread

    def vector_index(self) -> VectorIndex:
        if self.vectors is None:
            raise ValueError(
                "Cosines need an embedder, as in NearestTexts(StaticEmbedder()). Without one, use "
                "search, and duplicates without a threshold."
            )
        return self.vectors

    def with_texts(self, texts: list[Text], rows: Any, y: Any) -> Self:
        """`rows` are their vectors, or None."""
        numbers = self.n_rows + np.arange(len(texts))
        labels = appended(self.labels, label_keys(y, numbers))
        strings, vectors = list(map(joined, texts)), self.vectors
        if rows is not None:
            vectors = vectors.with_rows(rows) if vectors else VectorIndex(rows)
        keywords = self.keywords and self.keywords.with_texts(texts)
        if self.duplicates:
            self.duplicates.add(strings, first_row=self.n_texts)
        hashes = appended(self.text_hashes, exact_hashes(strings))
        rest = appended(self.numbers, numbers), labels, hashes, vectors, keywords, self.duplicates
        return type(self)(self.n_rows + len(texts), *rest)

    def without(self, rows: Array) -> Self:
        is_kept = ~np.isin(self.numbers.values, rows)
        return self._replace(
            numbers=Growing(self.numbers.values[is_kept]),
            labels=Growing(self.labels.values[is_kept]),
            text_hashes=Growing(self.text_hashes.values[is_kept]),
            vectors=self.vectors and VectorIndex(self.vectors.rows[is_kept]),
            keywords=self.keywords and self.keywords.select(is_kept),
            duplicates=self.duplicates and self.duplicates.select(is_kept),
        )

    def keyword_share(self, wanted: float) -> float:
        """BM25's share of a score. There is a choice only if the index has words and vectors."""
        return wanted if self.keywords and self.vectors else float(self.vectors is None)

    def best(
        self, texts: list[Text], vectors: Any, share: float, count: int, mask: Array | None
    ) -> tuple[Array, Array]:
        """Each query's highest scores, and their rows or -1. `share` is from `keyword_share`."""
        if self.keywords and share == 1:
            return self.keywords.best(texts, count, mask)
        scores = cosines_of(vectors, self.vector_index().rows)
        is_match = scores > 0
        if self.keywords and share:
            of_keywords = self.keywords.scores(texts)
            is_match |= of_keywords > 0
            scores = self.keywords.mixed(scores, of_keywords, share)
        is_match &= ~self.are_blank() & has_text(texts)[:, None]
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
            "n_rows": self.n_rows,
            "numbers": self.numbers.share(),
            "labels": self.labels.share(),
            "text_hashes": self.text_hashes.share(),
            "vectors": self.vectors and self.vectors.to_state(),
            "keywords": self.keywords and self.keywords.to_state(),
            "duplicates": self.duplicates and self.duplicates.to_state(self.n_texts),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            state["n_rows"],
            Growing(state["numbers"]),
            Growing(state["labels"]),
            Growing(state["text_hashes"]),
            state["vectors"] and VectorIndex.from_state(state["vectors"]),
            state["keywords"] and KeywordIndex.from_state(state["keywords"]),
            state["duplicates"] and Duplicates.from_state(state["duplicates"]),
        )
