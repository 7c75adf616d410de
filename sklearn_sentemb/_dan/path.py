"""What the paths from features to scores have in common."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._kernels.bags import ABSENT
from .._utils.stored import State
from .._utils.typing import Array
from .sample import Sample
from .tasks import CLASSES, Task

_MOST_VALUES = 2**24


class Lesson(NamedTuple):
    """What to learn of a sample's texts."""

    task: Task
    targets: sparse.csr_array  # (texts, outputs)
    weights: Array  # How many times each text counts.

    def groups(self) -> Array:
        """What held-out texts should be spread over: one of each text's classes, if it has any."""
        if self.task is not CLASSES:
            return np.zeros(len(self.weights), int)
        classes: Array = self.targets.indices[self.targets.indptr[:-1]]
        return classes

    def blocks(self, sizes: Array | int, rng: np.random.Generator) -> list[Array]:
        """The texts that count, in small random blocks if all their inputs would be too many."""
        texts = rng.permutation(np.flatnonzero(self.weights))
        n_values = ((sizes + self.targets.shape[1]) * (self.weights > 0)).sum()
        n_blocks = 1 if n_values <= _MOST_VALUES else 8 * n_values // _MOST_VALUES
        return np.array_split(texts, min(n_blocks, len(texts)))


def damaged() -> ValueError:
    return ValueError("The stored network is damaged.")


def zeros(shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def checked(state: State, shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    """Copy stored arrays, which may be read-only, and check them, since the kernels do not."""
    if any(state[name].shape != shape for name, shape in shapes.items()):
        raise damaged()
    return {name: np.array(state[name], np.float32, order="C") for name in shapes}


class Path:
    """Named arrays. Those in `fresh` have a row for each feature, and perhaps rows to spare.

    Training works on a `part` with only the rows that it needs. So its cost follows the texts,
    not the vocabulary, and a failure leaves the whole as it was.
    """

    fresh: ClassVar[dict[str, float]] = {}  # What a new feature's rows are filled with.

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    @property
    def floats_per_feature(self) -> int:
        return sum(int(np.prod(self.arrays[name].shape[1:])) for name in self.fresh)

    def scores(self, sample: Sample, texts: Array) -> Array:
        """The outputs for some of a sample's texts."""
        raise NotImplementedError

    def effects(self, sample: Sample) -> Array:
        """What each feature adds to each output, for a sample of one text."""
        raise NotImplementedError

    def part(self, rows: Array) -> Self:
        """A copy with some features' rows, which are fresh where ABSENT."""
        is_known, arrays = rows != ABSENT, {}
        for name, array in self.arrays.items():
            if name in self.fresh:
                arrays[name] = _filled(len(rows), array, self.fresh[name])
                arrays[name][is_known] = array[rows[is_known]]
            else:
                arrays[name] = array.copy()
        return type(self)(arrays)

    def reserve(self, n_rows: int) -> None:
        """Make room. Growing by half keeps the cost of a stream linear."""
        for name, value in self.fresh.items():
            if len(old := self.arrays[name]) < n_rows:
                grown = _filled(max(n_rows, len(old) * 3 // 2), old, value)
                grown[: len(old)] = old
                self.arrays[name] = grown

    def absorb(self, part: Self, rows: Array) -> None:
        for name, array in part.arrays.items():
            if name in self.fresh:
                self.arrays[name][rows] = array
            else:
                self.arrays[name] = array

    def to_state(self, n_rows: int) -> State:
        return {
            name: array[:n_rows] if name in self.fresh else array
            for name, array in self.arrays.items()
        }

    @classmethod
    def from_state(cls, state: State, n_rows: int) -> Self:
        raise NotImplementedError


class LinearPath(Path):
    def train(self, sample: Sample, lesson: Lesson, rng: np.random.Generator) -> None:
        """Fit the texts, at a penalty for moving the weights from where they are."""
        raise NotImplementedError


def _filled(n_rows: int, like: Array, value: float) -> Array:
    return np.full((n_rows, *like.shape[1:]), value, like.dtype)
