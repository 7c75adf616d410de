"""What a network is to learn of some texts, and how much each of them counts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils.typing import Array
from .tasks import CLASSES, Task

_MOST_VALUES = 2**24
_MOST_REPEATS = 20  # Of the average row. A single batch may average up to the next number.
_MOST_REPEATS_IN_A_BATCH = 1000
_NEGLIGIBLE = 1e-3  # Such a row would teach nothing, but still add its features to the model.


class Targets(NamedTuple):
    task: Task
    matrix: sparse.csr_array  # (texts, outputs)
    weights: Array  # How many times each text counts.

    def groups(self) -> Array:
        """What held-out texts should be spread over: one of each text's classes, if it has any."""
        if self.task is not CLASSES:
            return np.zeros(len(self.weights), int)
        classes: Array = self.matrix.indices[self.matrix.indptr[:-1]]
        return classes

    def blocks(self, sizes: Array | int, rng: np.random.Generator) -> list[Array]:
        """The texts that count, in small random blocks if all their inputs would be too many."""
        texts = rng.permutation(np.flatnonzero(self.weights))
        n_values = ((sizes + self.matrix.shape[1]) * (self.weights > 0)).sum()
        n_blocks = 1 if n_values <= _MOST_VALUES else 8 * n_values // _MOST_VALUES
        return np.array_split(texts, min(n_blocks, len(texts)))

    def select(self, rows: Array) -> "Targets":
        return Targets(self.task, self.matrix[rows], self.weights[rows])

    def merge_copies(self, keys: Array) -> tuple["Targets", Array]:
        """Give texts of one key their summed weight and mean target, and mark the first of each.

        So no text is held out while its copy is trained on, and a weight of 2 is just two copies.
        """
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        is_first = np.zeros(len(keys), bool)
        is_first[firsts] = True
        places = (is_first.cumsum() - 1)[firsts][places]
        totals = np.bincount(places, self.weights)
        means = sparse.csr_array((self.weights / totals[places], (places, np.arange(len(keys)))))
        return Targets(self.task, (means @ self.matrix).astype(np.float32), totals), is_first

    def evidence(self) -> Array:
        """Copies of a text say no more than one of how new texts fare, unless they disagree."""
        disagree = (np.diff(self.matrix.indptr) > 1) & (self.task is CLASSES)
        return np.where(disagree, self.weights, np.minimum(self.weights, 1))


class WeightTotals(NamedTuple):
    """Sums over all rows so far, so that a weight means the same in every batch."""

    n_rows: float = 0
    sample_weight: float = 0
    weight: float = 0  # Sample weights times class weights.

    def plus(self, sample_weight: Array, weights: Array) -> "WeightTotals":
        more = np.count_nonzero(weights), sample_weight.sum(), weights.sum()
        return WeightTotals(*np.add(self, more).tolist())

    def repeats(self, weights: Array) -> Array:
        """How many times each row counts. The average row so far counts from once to 20 times."""
        mean_repeats = np.clip(self.sample_weight / self.n_rows, 1, _MOST_REPEATS)
        most = _MOST_REPEATS_IN_A_BATCH / weights[weights > 0].mean()
        repeats = weights * min(mean_repeats * self.n_rows / self.weight, most)
        return np.where(repeats < _NEGLIGIBLE, 0, repeats)
