"""A model's two matrices, with a copy of their rows for each thread.

Threads that write the same rows spend their time passing cache lines to each other. Here each
writes its own copy, and the copies merge between rounds. Two threads copy every row, which also
makes their result repeatable.
"""

import numpy as np

from .._kernels.merge import merge, redirect
from .._kernels.plan import Plan
from .._kernels.rows import aligned_zeros
from .._utils.typing import Array

MOST_BYTES = 2**30  # For all copies. The rarer rows beyond it are shared, without locks.
# Rows are in order of frequency. So many merge after every round, twice as many after every
# second round, and so on: by Zipf's law, each then merges after a similar number of updates.
_BUSIEST_ROWS = 512
# With more than two copies of every row, the changes neither add up stably nor average without
# a loss of quality. More threads copy only the rows that they would otherwise fight over.
_CONTESTED_ROWS = 64


class Replicas:
    """Each matrix has the merged rows first, and below them one copy for each thread."""

    def __init__(
        self, inputs: Array, outputs: Array, n_threads: int, all_or_none: bool = False
    ) -> None:
        self.n_threads, self._n_rows = n_threads, len(inputs)
        row_bytes = inputs[0].nbytes + outputs[0].nbytes
        most = {1: 0, 2: MOST_BYTES // (2 * row_bytes)}.get(n_threads, _CONTESTED_ROWS)
        self._n_copied = self._n_rows if self._n_rows <= most else 0 if all_or_none else most
        self._starts = self._n_rows + self._n_copied * np.arange(n_threads)
        self.inputs, self.outputs = self._replicate(inputs), self._replicate(outputs)

    def _replicate(self, matrix: Array) -> Array:
        if not self._n_copied:
            return matrix
        stacked = aligned_zeros(self._starts[-1] + self._n_copied, matrix.shape[1])
        return np.concatenate([matrix, *[matrix[: self._n_copied]] * self.n_threads], out=stacked)

    def redirect(self, plan: Plan, count: int, thread: int) -> None:
        if self._n_copied and count:
            for rows in (plan.words[:count], plan.targets[: plan.blocks[count - 1, 1]].ravel()):
                redirect(rows, self._n_copied, self._starts[thread])

    def rows_due(self, n_rounds: int) -> int:
        """How many rows to merge after so many rounds; 0 rounds stands for the end."""
        return min(_BUSIEST_ROWS * (n_rounds & -n_rounds) or self._n_copied, self._n_copied)

    def merge(self, n_rows: int, thread: int) -> None:
        """Do one thread's part of merging the first rows."""
        first, last = (n_rows * part // self.n_threads for part in (thread, thread + 1))
        for matrix in (self.inputs, self.outputs):
            merge(matrix, self._starts, first, last)

    def merged(self) -> tuple[Array, Array]:
        return self.inputs[: self._n_rows], self.outputs[: self._n_rows]
