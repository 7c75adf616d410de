"""gensim's KeyedVectors, which are objects and not files."""

from typing import Any

import numpy as np

from ..._utils.typing import Array


def read_keyed_vectors(keyed_vectors: Any) -> tuple[list[str], Array, Array | None]:
    """The words, their vectors, and their counts if those are real."""
    source = getattr(keyed_vectors, "wv", keyed_vectors)
    n_words = len(source.index_to_key)
    counts = source.expandos.get("count")
    # For a file without counts, gensim makes some up: n, n - 1, ..., 1.
    is_real = counts is not None and not (np.diff(counts[:n_words]) == -1).all()
    return source.index_to_key, source.vectors[:n_words], counts[:n_words] if is_real else None


def write_keyed_vectors(words: list[str], vectors: Array, counts: Array | None) -> Any:
    from gensim.models import KeyedVectors

    result = KeyedVectors(vectors.shape[1])
    result.add_vectors(words, vectors.copy())
    if counts is not None:
        result.expandos["count"] = counts.copy()
    return result
