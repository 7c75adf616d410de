"""What a model answers for a text that it knows as a whole: a frequent one, or an empty one.

The branches are calibrated for new texts, and so are too sure of one that they have learnt.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from .._features.hashes import HashIndex
from .._utils.arrays import Array, State
from .._utils.threads import cached_property
from .branch import CLASSES, Targets, Task, damaged

_PRIOR_ROWS = 0.25  # A text's mean is smoothed by so many rows of the mean of all.
_MOST_VALUES = 2**18
_LEAST = 1e-6  # No probability is 0 or 1.


@dataclass(frozen=True)
class TextRates:
    """The summed targets of each frequent text. A last row has those of all the training rows."""

    keys: Array  # From the heaviest text on.
    weights: Array
    sums: Array

    @classmethod
    def new(cls, n_outputs: int) -> Self:
        return cls(np.empty(0, np.uint64), np.zeros(1), np.zeros((1, n_outputs)))

    def with_texts(self, keys: Array, targets: Targets, is_frequent: Array) -> Self:
        """Count some distinct texts in. Those that are frequent now or were before get a row."""
        index = HashIndex(np.append(self.keys, keys[is_frequent]))
        rows = index.find(keys)
        texts = np.flatnonzero(rows >= 0)
        counted = sparse.vstack(
            [
                sparse.csr_array(
                    (targets.weights[texts], (rows[texts], texts)), (index.size, len(keys))
                ),
                sparse.csr_array(targets.weights[None]),
            ]
        )
        weights, sums = counted.sum(axis=1), (counted @ targets.matrix).toarray()
        earlier = np.append(np.arange(len(self.keys)), index.size)
        weights[earlier] += self.weights
        sums[earlier] += self.sums
        return type(self)(index.hashes, weights, sums).heaviest(_MOST_VALUES // sums.shape[1])

    def heaviest(self, n_texts: int) -> Self:
        """Ties go by key, since the texts' own order would leak."""
        rows = np.lexsort((self.keys, -self.weights[:-1]))[:n_texts]
        with_total = np.append(rows, -1)
        return type(self)(self.keys[rows], self.weights[with_total], self.sums[with_total])

    def with_new_classes(self, places: Array) -> Self:
        return replace(self, sums=np.insert(self.sums, places, 0, axis=1))

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.keys)

    def overwrite(
        self, scores: Array, task: Task, is_empty: Array, find_keys: Callable[[], Array]
    ) -> None:
        """Give frequent texts their own mean, and other empty ones the mean of all rows.

        The frequent ones are then marked in `is_empty` too.
        """
        if np.count_nonzero(is_empty):  # For one text, `any` takes several times as long.
            scores[is_empty] = self._scores(np.array([-1]), task)
        if len(self.keys):  # Most models have none, and need not hash the texts.
            rows = self._index.find(find_keys())
            if len(texts := np.flatnonzero(rows >= 0)):
                scores[texts], is_empty[texts] = self._scores(rows[texts], task), True

    def has(self, keys: Array) -> Array:
        return self._index.find(keys) >= 0

    def _scores(self, rows: Array, task: Task) -> Array:
        prior = _PRIOR_ROWS * self.sums[-1] / self.weights[-1]
        means: Array = (self.sums[rows] + prior) / (self.weights[rows, None] + _PRIOR_ROWS)
        if not task.is_discrete:
            return means
        means = means.clip(_LEAST, 1 - _LEAST)
        if task is not CLASSES:
            return np.asarray(logit(means))
        logs = np.log(means)
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))

    def to_state(self) -> State:
        return {"keys": self.keys, "weights": self.weights, "sums": self.sums}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if not len(state["keys"]) + 1 == len(state["weights"]) == len(state["sums"]):
            raise damaged()
        return cls(**state)
