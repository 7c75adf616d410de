"""gensim's KeyedVectors, which are objects and not files."""

from typing import Any

import numpy as np

from ..._text.lookups.subwords import CharNgrams, SubwordLookup
from ..._utils.arrays import Array
from ..rows import Rows
from ..table import Table


def read_keyed_vectors(source: Any) -> tuple[list[str], Array, Array | None]:
    """The words, their vectors, and their counts if those are real."""
    # Rows that were set aside and never filled have no key.
    rows = [row for row, key in enumerate(source.index_to_key) if key is not None]
    words = [source.index_to_key[row] for row in rows]
    counts = source.expandos.get("count")
    # For a file without counts, gensim makes some up: n, n - 1, ..., 1. Added words have none.
    known = np.zeros(0) if counts is None else np.trim_zeros(counts[: len(source.vectors)], "b")
    is_real = (np.diff(known) != -1).any()
    counts = np.pad(known, (0, len(source.index_to_key)))[rows] if is_real else None
    vectors = source.vectors if len(rows) == len(source.vectors) else source.vectors[rows]
    return words, vectors, counts


def read_ngrams(source: Any) -> tuple[CharNgrams, Array] | None:
    """The n-grams of FastText's vectors, and the rows of their buckets."""
    buckets = getattr(source, "vectors_ngrams", None)
    if buckets is None or not len(buckets) or source.max_n < max(source.min_n, 1):
        return None
    if not np.isfinite(buckets).all():
        raise ValueError("The vectors of the n-grams are not all finite.")
    return CharNgrams(max(source.min_n, 1), source.max_n, len(buckets)), buckets


def write_keyed_vectors(table: Table) -> Any:
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import FastTextKeyedVectors

    lookup, rows = table.lookup, table.rows
    words = lookup.vocabulary.words()
    vectors = np.array(rows.take(slice(len(words))))
    if isinstance(lookup, SubwordLookup):
        result = FastTextKeyedVectors(rows.width, *lookup.ngrams)
        result.vectors_ngrams = np.array(rows.take(slice(len(words), None)))
        # gensim also keeps each word's own row, whose mean with its n-grams is the word's vector.
        grams = lookup.ngrams.of(lookup.vocabulary.tokens())
        sizes = grams.lengths[:, None].astype(np.float32)
        result.vectors_vocab = vectors + sizes * (
            vectors - Rows(result.vectors_ngrams).means(grams)
        )
        result.buckets_word = np.split(grams.ids.astype(np.uint32), grams.offsets[1:-1])
    else:
        result = KeyedVectors(rows.width)
    result.add_vectors(words, vectors)
    if table.counts is not None:
        result.expandos["count"] = table.counts.copy()
    return result
