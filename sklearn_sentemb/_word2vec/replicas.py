"""A model's two matrices, with rows of its own for each worker.

Threads that write the same rows pass cache lines to each other, and their result depends on their
timing. Here each worker keeps copies of the frequent rows, and borrows a rare one for the round
that needs it. Between rounds the changes merge, in a fixed order.
"""

from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from .._kernels.merge import Share, give_back, keep_changes, merge, redirect
from .._kernels.simd import aligned_zeros
from .._utils.arrays import Array
from .._utils.threads import thread_map

MOST_BYTES = 2**30  # For all copies.
# Rows are in order of frequency. So many merge after every round, twice as many after every
# second round, and so on: by Zipf's law, each then merges after a similar number of updates.
BUSIEST_ROWS = 512


class Demand(NamedTuple):
    """How training uses a matrix."""

    n_busiest: int  # The rows that are always copied, and merge after every round.
    n_touched: int  # The most rows in one job.


class Copies:
    """A matrix with the merged rows first, and below them each worker's share."""

    def __init__(self, matrix: Array, n_workers: int, fraction: float, demand: Demand) -> None:
        self.matrix, self._n_rows, self._n_busiest = matrix, len(matrix), demand.n_busiest
        n_copied, self._starts = len(matrix), np.zeros(1, np.int64)
        room = 0
        if n_workers > 1:
            n_copied = min(max(int(fraction * len(matrix)), demand.n_busiest), len(matrix))
            room = min(demand.n_touched, len(matrix) - n_copied)
            self._starts = len(matrix) + (n_copied + room) * np.arange(n_workers)
            self.matrix = aligned_zeros(self._starts[-1] + n_copied + room, matrix.shape[1])
            self.matrix[: len(matrix)] = matrix
            for start in self._starts:
                self.matrix[start : start + n_copied] = matrix[:n_copied]
        sizes = len(matrix) - n_copied, room, 1
        self.shares = [
            Share(start, n_copied, *(np.zeros(size, np.int32) for size in sizes))
            for start in self._starts.tolist()
        ]
        self._n_copied, self._lends = n_copied, room > 0

    def redirect(self, rows: Array, worker: int) -> None:
        """Point some row numbers at the worker's own rows."""
        share = self.shares[worker]
        if self._lends:
            redirect(self.matrix, share, rows)
        elif share.start:
            rows += share.start

    def begin(self, worker: int) -> None:
        self.shares[worker].n_borrowed[0] = 0

    def finish(self, worker: int) -> None:
        if self._lends:
            keep_changes(self.matrix, self.shares[worker])

    def merge(self, n_rounds: int, part: int, n_parts: int) -> None:
        """Do one part of what is due after so many rounds."""
        for share in self.shares if self._lends else []:
            give_back(self.matrix, share, part, n_parts)
        self._merge(min(self._n_busiest * (n_rounds & -n_rounds), self._n_copied), part, n_parts)

    def _merge(self, n_rows: int, part: int, n_parts: int) -> None:
        merge(self.matrix, self._starts, n_rows * part // n_parts, n_rows * (part + 1) // n_parts)

    def merged(self) -> Array:
        """The whole matrix, at the end of training."""
        if len(self.shares) > 1:
            self._merge(self._n_copied, 0, 1)
        return self.matrix[: self._n_rows]


class Replicas(NamedTuple):
    inputs: Copies
    outputs: Copies

    @classmethod
    def of(
        cls,
        inputs: Array,
        outputs: Array,
        n_workers: int = 1,
        demands: tuple[Demand, Demand] = (Demand(0, 0), Demand(0, 0)),
    ) -> "Replicas":
        fraction = MOST_BYTES / (n_workers * (inputs.nbytes + outputs.nbytes))
        jobs = [
            partial(Copies, matrix, n_workers, fraction, demand)
            for matrix, demand in zip((inputs, outputs), demands, strict=True)
        ]
        return cls(*thread_map(call, jobs, n_workers))
