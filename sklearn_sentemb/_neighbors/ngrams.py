"""Find the texts that are spelled most alike: the cosine of their terms and character n-grams."""

import numpy as np
from scipy import sparse

from .._features.hashes import string_hashes
from .._kernels.bm25 import Queries, idf_of, sparse_products
from .._text.tokens import Corpus
from .._utils.arrays import Array, offsets_of, read_only, sparse_rows
from .postings import best_by_bm25, postings_of
from .terms import ACRONYMS, Terms, stems

_MOST_VISITS = 2**13  # To the postings, for one query. So its time does not grow with the index.


def _ngram_counts(terms: Terms) -> tuple[sparse.csr_array, Array]:
    """A row for each text, and a column for each sorted hash of a term or of an n-gram."""
    n_terms, (ngrams, _) = len(terms.hashes), terms.spellings
    hashes, columns = np.unique(np.append(terms.hashes, ngrams), return_inverse=True)
    rows = np.append(np.arange(n_terms), np.arange(n_terms).repeat(terms.spellings.lengths))
    is_kept = ~np.isin(terms.hashes, string_hashes(stems(ACRONYMS)))[rows]  # Case does not count.
    places = rows[is_kept].astype(np.int32), columns[is_kept].astype(np.int32)
    ones = np.ones(len(places[0]), np.float32)
    return terms.counts.tocsr() @ sparse.csr_array((ones, places), (n_terms, len(hashes))), hashes


def _tfidf(counts: sparse.csr_array, idf: Array) -> sparse.csr_array:
    """Rows of length 1, in place of the counts."""
    counts.data = (1 + np.log(counts.data)) * idf.astype(np.float32)[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts


class NgramIndex:
    """BM25 on a query's rarest n-grams proposes candidates, whose cosines are then exact."""

    def __init__(self, terms: Terms) -> None:
        counts, hashes = _ngram_counts(terms)
        self._postings = postings_of(counts, hashes)
        self._n_having = np.diff(self._postings.offsets)
        self._idf = idf_of(self._n_having, counts.shape[0])
        self._rows = _tfidf(counts, self._idf)

    def vectors(self, terms: Terms) -> sparse.csr_array:
        """An n-gram that the index lacks has no column, but counts in a row's length."""
        (counts, hashes), known = _ngram_counts(terms), self._postings.terms
        starts, stops = (known.searchsorted(hashes, side) for side in ("left", "right"))
        n_having = self._postings.offsets[stops] - self._postings.offsets[starts]
        rows = _tfidf(counts, idf_of(n_having, self._rows.shape[0]))[:, n_having > 0]
        columns = starts[n_having > 0][rows.indices]
        return sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(known)))

    def candidates(self, vectors: sparse.csr_array, count: int, mask: Array | None) -> Array:
        """Some rows for each query. The row -1 is none."""
        offsets, sizes = vectors.indptr.astype(np.int64), np.diff(vectors.indptr)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        columns = vectors.indices[np.lexsort((self._n_having[vectors.indices], owners))]
        visits = offsets_of(self._n_having[columns])
        is_read = visits[:-1] - visits[offsets[owners]] < _MOST_VISITS
        columns, offsets = Corpus(columns, offsets).select(is_read)
        ranges, weights = self._postings.offsets, self._idf[columns].astype(np.float32)
        queries = Queries(offsets, ranges[columns], ranges[columns + 1], weights)
        mean_length = float(self._postings.lengths.mean())
        return best_by_bm25([(self._postings, queries)], mean_length, count, mask)[1]

    def cosines(self, vectors: sparse.csr_array, rows: Array) -> Array:
        """Each query's with its own rows, and 0 for the row -1."""
        out, scratch = np.zeros(rows.shape, np.float32), np.zeros(vectors.shape[1], np.float32)
        rows = read_only(rows, np.int64)
        sparse_products(sparse_rows(vectors), sparse_rows(self._rows), rows, scratch, out)
        return out
