"""The steps from a teacher's vectors to a table. docs/static.md gives the recipe."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._text.corpus import Corpus
from ..._utils.arrays import unit_rows
from ..._utils.typing import Array
from .ridge import ridge, shared_map
from .similarities import match_similarities

_SMOOTHING = 0.02  # A token of this frequency starts at half weight.
# The frequencies and the mean of a small sample are shrunk as if it had so much more.
_PRIOR_TOKENS, _PRIOR_TEXTS = 1000, 10


def weighted_rows(token_rows: Array, corpus: Corpus) -> Array:
    """Centred, at length 1, and then shorter the more frequent the token."""
    counts = np.bincount(corpus.ids, minlength=len(token_rows))
    weights = _SMOOTHING / (_SMOOTHING + counts / (len(corpus.ids) + _PRIOR_TOKENS))
    rows: Array = token_rows - token_rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows *= (weights / np.maximum(lengths, 1e-12)).astype(np.float32)[:, None]
    return rows


def main_directions(size: int, *samples: Array) -> Array:
    """Orthonormal columns that keep most of the rows. Each sample counts equally."""
    products = [sample.T @ sample for sample in samples]
    moments = sum(product / (product.trace() or 1) for product in products)
    return np.linalg.eigh(moments)[1][:, ::-1][:, :size].astype(np.float32)


def _scaled_counts(columns: Array, offsets: Array, rows: Array) -> Any:
    """A sparse matrix that gives each text a vector of length 1 from these rows."""
    ones, shape = np.ones(len(columns), np.float32), (len(offsets) - 1, len(rows))
    counts = sparse.csr_array((ones, columns, offsets), shape, copy=True)
    counts.sum_duplicates()
    lengths = np.maximum(np.linalg.norm(counts @ rows, axis=1), 1e-6)
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts


def distil(
    rows: Array,
    corpus: Corpus,
    vectors: Array,
    size: int,
    epochs: int,
    rng: np.random.Generator,
    verbose: bool,
) -> Array:
    """Improve `rows`, so that each text's sum points like the teacher's vector of it."""
    vectors = unit_rows(vectors)
    teacher = unit_rows(vectors - vectors.sum(axis=0) / (len(vectors) + _PRIOR_TEXTS))
    used, columns = np.unique(corpus.ids, return_inverse=True)
    counts = _scaled_counts(columns, corpus.offsets, rows[used])
    # What the texts teach about all tokens also reaches those that they lack.
    rows = rows @ shared_map(counts @ rows[used], teacher)
    rows[used] = ridge(counts, teacher, rows[used])
    targets = teacher
    if size < rows.shape[1]:
        directions = main_directions(size, teacher, rows)
        rows, targets = rows @ directions, teacher @ directions
    trained = rows[used]
    match_similarities(trained, counts, targets, teacher, epochs, rng, verbose)
    rows[used] = trained
    return rows
