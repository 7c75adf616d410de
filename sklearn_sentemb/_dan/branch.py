"""What a branch from features to scores is, and the targets that it learns."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._base.held_out import Loss, logistic_loss, softmax_loss, squared_loss
from .._features.terms import FeatureBatch
from .._kernels.dan import LOGISTIC, SOFTMAX, SQUARED
from .._kernels.ngrams import ABSENT
from .._utils.arrays import Array, State, Undo, with_room, zeros_at_cache_line
from .._vectors.rows import Rows, ScaledRows, convert

_MOST_VALUES = 2**24
_MOST_REPEATS = 20  # Of the average row. A single batch may average up to the next number.
_MOST_REPEATS_IN_A_BATCH = 1000
_NEGLIGIBLE = 1e-3  # Such a row would teach nothing, but still add its features to the model.

Curves = tuple[list[float], list[float]]  # Each epoch's training loss, and its validation loss.

_FREE_ROWS = 50  # For each output. A model of fewer rows has little to protect.
_LACKING_POWER = 0.75  # They shrink with the share of the classes that a batch has, by this power.


class Task(NamedTuple):
    name: str
    loss: int  # The kernels' name for `measure`.
    measure: Loss
    cost: float  # The linear branch's C: what errors cost, against the size of the weights.
    table_cost: float  # The table branch's.
    # Each branch's usual factor, which calibration starts from.
    factors: dict[str, float]
    factors_with_table: dict[str, float]

    @property
    def is_discrete(self) -> bool:
        return self.loss != SQUARED


CLASSES = Task(
    "classes",
    SOFTMAX,
    softmax_loss,
    cost=1,
    table_cost=8,
    factors={"deep": 0.35, "linear": 1.7},
    factors_with_table={"deep": 0.05, "linear": 0.8, "table": 0.6},
)
TAGS = Task(
    "tags",
    LOGISTIC,
    logistic_loss,
    cost=0.3,
    table_cost=5,
    factors={"deep": 0.45, "linear": 2.0},
    factors_with_table={"deep": 0.15, "linear": 1.3, "table": 0.5},
)
NUMBERS = Task(
    "numbers",
    SQUARED,
    squared_loss,
    cost=0.6,
    table_cost=0.5,
    factors={"deep": 0.2, "linear": 0.8},
    factors_with_table={"deep": 0.1, "linear": 0.55, "table": 0.45},
)
TASKS = {task.name: task for task in (CLASSES, TAGS, NUMBERS)}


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

    def times_classes(self, factors: Array) -> "Targets":
        """Multiply each text's weight by its class's factor. Tags add up, to the largest factor."""
        of_texts = np.minimum(1 + self.matrix @ (factors - 1), factors.max())
        return self._replace(weights=self.weights * of_texts)

    def merge_copies(self, copies: Array) -> "Targets":
        """Give the texts of one number their summed weight and their mean target.

        So no text is held out while its copy is trained on, and a weight of 2 is just two copies.
        """
        totals = np.bincount(copies, self.weights)
        means = sparse.csr_array((self.weights / totals[copies], (copies, np.arange(len(copies)))))
        return Targets(self.task, (means @ self.matrix).astype(np.float32), totals)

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


class TokenParts(NamedTuple):
    """The tokens of a batch's texts."""

    counts: sparse.csr_array  # (tokens, features): each one's part in a feature's occurrences.
    texts: Array  # Each one's text.


class Schedule(NamedTuple):
    epochs: int
    learning_rate: float
    dropout: float
    validation: Array  # Marks the texts that only tell the deep branch when to stop.
    n_seen: float  # How many rows the model learnt from before these.
    n_fitted: float  # How many of those it got in `fit`.
    bar: Any  # It counts epochs.
    # The share of the classes that these rows lack, as far as `fit` has settled the model. Nothing
    # in such a batch says which texts are not of its own classes.
    lacking: float = 0
    is_cancelled: Event | None = None

    def check(self) -> None:
        """Ctrl-C reaches only the main thread, so the others call this between their steps."""
        if self.is_cancelled and self.is_cancelled.is_set():
            raise CancelledError

    def share(self, targets: Targets, n_settled: float) -> float:
        """The share of all rows, these included, that are not among the `n_settled`."""
        n_free = _FREE_ROWS * targets.matrix.shape[1] * (1 - self.lacking) ** _LACKING_POWER
        return float(1 - n_settled / (self.n_seen + targets.weights.sum() + n_free))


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
    only_for_training: ClassVar[tuple[str, ...]] = ()  # Among those.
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

    def effects(self, batch: FeatureBatch, tokens: TokenParts) -> Array:
        """What each token adds to each output."""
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
                arrays[name] = zeros_at_cache_line((len(rows), *array.shape[1:]), array.dtype)
                arrays[name][:] = self.per_feature[name]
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
                array = with_room(array[:n_known], n_rows, value)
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

    def packed_arrays(self, order: Array) -> State:
        """What prediction needs of them. A feature's row is bytes, with a scale."""
        arrays = self.stored_arrays(order)
        for name in self.per_feature:
            if name in self.only_for_training:
                del arrays[name]
            elif arrays[name].ndim == 2:
                rows = convert(Rows(arrays[name]), "int8").to_state()
                arrays |= {name: rows["vectors"], f"{name}_scales": rows["scales"]}
        return arrays

    @classmethod
    def unpacked(cls, packed: State, n_rows: int) -> State:
        arrays = packed | zeros(dict.fromkeys(cls.only_for_training, (n_rows,)))
        for name in cls.per_feature:
            if (scales := arrays.pop(f"{name}_scales", None)) is not None:
                arrays[name] = ScaledRows(arrays[name], scales).take(slice(None))
        return arrays

    @classmethod
    def loaded_arrays(cls, state: State, n_rows: int) -> dict[str, Array]:
        raise NotImplementedError
