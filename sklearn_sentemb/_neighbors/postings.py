"""Lists of the texts that have each term, and the best texts by BM25."""

import numpy as np
from scipy import sparse

from .._kernels.bm25 import Postings, Queries, best_scores
from .._utils.arrays import Array, read_only

POSTING_TYPES = np.uint64, np.int64, np.int32, np.float32, np.float32
_NO_MASK = read_only(np.zeros(0), bool)


def postings_of(counts: sparse.sparray, terms: Array) -> Postings:
    """`counts` has a row for each text, and a column for each of the sorted hashes in `terms`."""
    by_term = counts.tocsc()
    arrays = terms, by_term.indptr, by_term.indices, by_term.data, by_term.sum(axis=1)
    return Postings(*map(read_only, arrays, POSTING_TYPES))


def best_by_bm25(
    segments: list[tuple[Postings, Queries]], mean_length: float, count: int, mask: Array | None
) -> tuple[Array, Array]:
    """Each query's highest scores and their rows, in no order. The row -1 is no match."""
    shape, first = (len(segments[0][1].offsets) - 1, count), 0
    best = np.zeros(shape, np.float32), np.full(shape, -1)
    mask = _NO_MASK if mask is None else read_only(mask, bool)
    for postings, queries in segments:
        scratch = np.zeros(len(postings.lengths), np.float32)
        best_scores(postings, queries, mean_length, first, mask, scratch, best)
        first += len(postings.lengths)
    return best
