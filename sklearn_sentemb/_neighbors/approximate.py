"""Approximate neighbours through faiss: an inverted file of compressed vectors.

It only proposes candidates. Their cosines are computed exactly, from the vectors themselves.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import require

FEWEST_ROWS = 20_000  # Below this, the exact search is as fast.
_ROWS_IN_A_LIST, _SAMPLED_FOR_A_LIST = 250, 30
_GRAPH_BREADTH = 32
_ROWS_AT_ONCE = 2**14
_VALUES_AT_ONCE = 2**22
_FIRST_PROCESS = os.getpid()


@contextmanager
def _running() -> Iterator[None]:
    """Run faiss on one thread wherever OpenMP's are unsafe.

    They do not survive a fork, and waiting for them never ends. On macOS, faiss and PyTorch each
    bring their own OpenMP, and the process crashes if both start threads.
    """
    faiss = require("faiss", "approximate")
    before = faiss.omp_get_max_threads()
    if os.getpid() != _FIRST_PROCESS or sys.platform == "darwin":
        faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class ApproximateIndex:
    """It starts empty, with inverted lists that are trained on a sample of `rows`.

    Rows of zeros are left out. By faiss's Euclidean distance they would be nearer than most.
    """

    @_running()
    def __init__(self, rows: Array) -> None:
        faiss, self.n_sampled_from = require("faiss", "approximate"), len(rows)
        numbers, self.n_rows = np.flatnonzero(rows.any(axis=1)), 0
        self.n_lists = len(numbers) // _ROWS_IN_A_LIST
        self._width = rows.shape[1] + rows.shape[1] % 2
        # A graph finds the lists, so that adding a row takes about the same time at any size.
        self._lists = faiss.IndexHNSWFlat(self._width, 32)
        self._index = faiss.IndexIVFPQFastScan(
            self._lists, self._width, self.n_lists, self._width // 2, 4
        )
        self._lists.hnsw.efSearch = _GRAPH_BREADTH
        self._index.cp.spherical = True
        self._index.cp.min_points_per_centroid, self._index.cp.niter = 1, 6
        self._index.pq.cp.max_points_per_centroid, self._index.quantizer_trains_alone = 64, 2
        sample = np.random.default_rng(0).permutation(numbers)[: _SAMPLED_FOR_A_LIST * self.n_lists]
        self._index.train(self._padded(rows[np.sort(sample)]))

    def _padded(self, rows: Array) -> Array:
        """Each two values are compressed together."""
        return np.pad(rows, [(0, 0), (0, self._width - rows.shape[1])])

    @_running()
    def add(self, rows: Array, numbers: Array) -> None:
        """Add the rows of these numbers."""
        self._index.quantizer = self._lists
        for some in np.array_split(numbers, len(numbers) // _ROWS_AT_ONCE + 1):
            has_vector = (block := rows[some]).any(axis=1)
            self._index.add_with_ids(self._padded(block[has_vector]), some[has_vector])
            self.n_rows += len(some)

    @_running()
    def candidates(
        self, queries: Array, rows: Array, count: int, n_lists: int
    ) -> tuple[Array, Array]:
        """Cosines and numbers of rows, from the nearest lists. What is lacking is -inf and -1."""
        # To find many lists, comparing all is faster than the graph.
        self._index.quantizer = self._lists.storage if n_lists > _GRAPH_BREADTH else self._lists
        self._index.nprobe = n_lists
        found = self._index.search(self._padded(queries), count)[1]
        found[found >= len(rows)] = -1  # Another thread has added them meanwhile.
        cosines = np.empty(found.shape, np.float32)
        step = _VALUES_AT_ONCE // (count * self._width) + 1
        for start in range(0, len(found), step):
            some = slice(start, start + step)
            cosines[some] = (rows[found[some]] @ queries[some, :, None])[..., 0]
        return np.where(found < 0, -np.inf, cosines), found
