"""All that a search index knows of its texts."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._features.hashes import string_hashes
from .._neighbors.copies import Duplicates
from .._neighbors.cosines import VectorIndex, appended
from .._neighbors.keywords import KeywordIndex
from .._text.containers import Text, joined
from .._utils.arrays import Array, Growing, State


def exact_hashes(strings: list[str]) -> Array:
    """Equal texts share one, and so do all blank ones."""
    return string_hashes([text if text.strip() else "" for text in strings])


def are_blank(hashes: Array) -> Array:
    return np.asarray(hashes == exact_hashes([""]))


class Contents(NamedTuple):
    """More texts make new contents, so a search that has begun never sees half an addition.

    An index has no vectors without an embedder, and it may have nothing else.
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
