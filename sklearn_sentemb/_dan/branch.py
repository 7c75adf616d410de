"""What the branches from features to scores have in common."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._features.batch import FeatureBatch
from .._kernels.bags import ABSENT
from .._utils.stored import State
from .._utils.typing import Array, Undo
from .targets import Targets

Curves = tuple[list[float], list[float]]  # Each epoch's training loss, and its validation loss.

_FREE_ROWS = 50  # For each output. A model of fewer rows has little to protect.


class Schedule(NamedTuple):
    epochs: int
    learning_rate: float
    dropout: float
    validation: Array  # Marks the texts that only tell the deep branch when to stop.
    n_seen: float  # How many rows the model learnt from before these.
    n_fitted: float  # How many of those it got in `fit`.
    bar: Any  # It counts epochs.

    def share(self, targets: Targets, n_settled: float) -> float:
        """The share of all rows, these included, that are not among the `n_settled`."""
        n_rows = self.n_seen + targets.weights.sum() + _FREE_ROWS * targets.matrix.shape[1]
        return float(1 - n_settled / n_rows)


def damaged() -> ValueError:
    return ValueError("The stored network is damaged.")


def zeros(shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def checked(state: State, shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    """Copy stored arrays, which may be read-only, and check them, since the kernels do not."""
    if any(state[name].shape != shape for name, shape in shapes.items()):
        raise damaged()
    return {name: np.array(state[name], np.float32, order="C") for name in shapes}


@dataclass
class Branch:
    """Scores the features of one of a model's inputs.

    Training works on a copy of only the rows that its texts need. So its cost does not grow with
    the vocabulary, and a failure leaves the model as it was.
    """

    # The arrays that have a row for each feature, and perhaps rows to spare; a new row's value.
    per_feature: ClassVar[dict[str, float]] = {}
    # Training holds so many copies of those rows at its peak.
    working_copies: ClassVar[int] = 1

    arrays: dict[str, Array]
    input: str = "words"
    factor: float = 1.0  # Of its scores, in the model's sum.

    @property
    def floats_per_feature(self) -> int:
        return sum(int(np.prod(self.arrays[name].shape[1:])) for name in self.per_feature)

    def scores(self, batch: FeatureBatch, texts: Array) -> Array:
        """The outputs for some of a batch's texts."""
        raise NotImplementedError

    def effects(self, batch: FeatureBatch) -> Array:
        """What each feature adds to each output, for a batch of one text."""
        raise NotImplementedError

    def train(
        self, batch: FeatureBatch, targets: Targets, schedule: Schedule, rng: np.random.Generator
    ) -> Curves | None:
        """Fit the texts. The more rows came before, the less these may move what is learnt."""
        raise NotImplementedError

    def with_new_classes(self, places: Array) -> Self:
        """A copy with an output before each of these places, for a class that no row had yet."""
        raise NotImplementedError

    def copy_rows(self, rows: Array) -> Self:
        """A copy with only some features' rows, which are new where ABSENT."""
        is_known, arrays = rows != ABSENT, {}
        for name, array in self.arrays.items():
            if name in self.per_feature:
                arrays[name] = _filled(len(rows), array, self.per_feature[name])
                arrays[name][is_known] = array[rows[is_known]]
            else:
                arrays[name] = array.copy()
        return replace(self, arrays=arrays)

    def write_rows(self, trained: Self, rows: Array, n_known: int, undo: Undo) -> None:
        """Take over a trained copy of some rows. Those from `n_known` on are new."""
        arrays, known = dict(trained.arrays), rows[rows < n_known]
        for name, value in self.per_feature.items():
            array = self.arrays[name]
            if len(array) < (n_rows := n_known + len(rows) - len(known)):
                # Growing by half keeps the cost of a stream linear.
                array = _filled(max(n_rows, len(array) * 3 // 2), array, value)
                array[:n_known] = self.arrays[name][:n_known]
            undo.append(partial(array.__setitem__, known, array[known]))
            array[rows] = arrays[name]
            arrays[name] = array
        self.arrays = arrays

    def stored_arrays(self, order: Array) -> State:
        """`order` lists the features' rows as they are to be stored."""
        return {
            name: array[order] if name in self.per_feature else array
            for name, array in self.arrays.items()
        }

    @classmethod
    def loaded_arrays(cls, state: State, n_rows: int) -> dict[str, Array]:
        raise NotImplementedError


def _filled(n_rows: int, like: Array, value: float) -> Array:
    return np.full((n_rows, *like.shape[1:]), value, like.dtype)
