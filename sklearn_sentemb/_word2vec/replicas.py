"""A model's two matrices, with a copy of their rows for each thread.

Threads that write the same rows spend their time passing cache lines to each other. Here each
writes its own copy, and the copies merge between rounds. Two threads copy every row, which also
makes their result repeatable.
"""

import numpy as np

from .._kernels.merge import merge, redirect
from .._kernels.rows import aligned_zeros
from .._utils.typing import Array

MOST_BYTES = 2**30  # For all copies. The rarer rows beyond it are shared, without locks.
# Rows are in order of frequency. So many merge after every round, twice as many after every
# second round, and so on: by Zipf's law, each then merges after a similar number of updates.
_BUSIEST_ROWS = 512
# With more than two copies of every row, the changes neither add up stably nor average without
# a loss of quality. More threads copy only the rows that they would otherwise fight over.
_CONTESTED_ROWS = 64


class Copies:
    """A matrix with the merged rows first, and below them one copy for each thread."""

    def __init__(self, matrix: Array, n_threads: int, n_copied: int, n_busiest: int) -> None:
        self.matrix, self.n_copied = matrix, min(n_copied, len(matrix))
        self.starts = len(matrix) + self.n_copied * np.arange(n_threads)
        self._n_busiest = n_busiest
        if self.n_copied:
            stacked = aligned_zeros(self.starts[-1] + self.n_copied, matrix.shape[1])
            self.matrix = np.concatenate([matrix, *[matrix[:n_copied]] * n_threads], out=stacked)

    def redirect(self, rows: Array, thread: int) -> None:
        if self.n_copied:
            redirect(rows, self.n_copied, self.starts[thread])

    def merge(self, n_rounds: int, thread: int) -> None:
        """Do one thread's part of what is due after so many rounds; 0 stands for the end."""
        n_rows = min(self._n_busiest * (n_rounds & -n_rounds) or self.n_copied, self.n_copied)
        first, last = (n_rows * part // len(self.starts) for part in (thread, thread + 1))
        merge(self.matrix, self.starts, first, last)

    def merged(self) -> Array:
        return self.matrix[: self.starts[0]]


class Replicas:
    """A token moves `rows_per_token` of the inputs, which makes as many more of them busy."""

    def __init__(
        self,
        inputs: Array,
        outputs: Array,
        n_threads: int,
        all_or_none: bool = False,
        rows_per_token: int = 1,
    ) -> None:
        def n_copied(matrix: Array, busyness: int) -> int:
            share = MOST_BYTES / (2 * (inputs.nbytes + outputs.nbytes))
            return {1: 0, 2: int(share * len(matrix))}.get(n_threads, _CONTESTED_ROWS * busyness)

        n_inputs, n_outputs = n_copied(inputs, rows_per_token), n_copied(outputs, 1)
        if all_or_none and n_outputs < len(outputs):
            n_outputs = 0
        self.inputs = Copies(inputs, n_threads, n_inputs, _BUSIEST_ROWS * rows_per_token)
        self.outputs = Copies(outputs, n_threads, n_outputs, _BUSIEST_ROWS)

    def merge(self, n_rounds: int, thread: int) -> None:
        self.inputs.merge(n_rounds, thread)
        self.outputs.merge(n_rounds, thread)
