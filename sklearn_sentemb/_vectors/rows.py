"""A table's numbers, apart from its look-up."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np

from .._kernels.means import new_scratch, weighted_means
from .._kernels.reduce import WORK_ROWS, power_mean, reduce
from .._kernels.simd import LANES
from .._text.corpus import Corpus
from .._utils.arrays import read_only
from .._utils.mapping import WatchedFile
from .._utils.stored import State
from .._utils.threads import cached_property
from .._utils.typing import Array

NO_WEIGHTS = read_only(np.zeros(0), np.float32)


class Rows:
    """An immutable matrix of float32, maybe memory-mapped.

    A subclass that keeps another type gives `take`, `select` and its state, and perhaps
    `summable`, which is faster.
    """

    kinds: ClassVar[dict[str, type["Rows"]]] = {}
    kind: ClassVar[str] = "float32"  # Its name in stored state.
    file: WatchedFile | None = None  # That they are mapped from.

    def __init_subclass__(cls) -> None:
        Rows.kinds[cls.kind] = cls

    def __init__(self, values: Array) -> None:
        self.values = read_only(values, self.kind)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def reading(self, index: Any = slice(None)) -> AbstractContextManager[None]:
        """For a block that reads `values` itself, or some rows of it."""
        return nullcontext()

    def take(self, index: Any) -> Array:
        """Some rows as float32."""
        taken: Array = self.values[index]
        return taken

    def select(self, index: Any) -> "Rows":
        return Rows(self.values[index])

    @cached_property
    def spread(self) -> float:
        """The root mean square of the values, from a sample of the rows."""
        sample = self.take(slice(None, None, len(self.values) // 1000 + 1))
        return float(np.sqrt(np.square(sample, dtype=np.float64).mean()))

    def reduce(
        self,
        corpus: Corpus,
        extra: Array,
        weights: Array,
        powers: Sequence[float],
        out: Array,
        first: int = 0,
    ) -> None:
        """Write each text's power means into `out`, from column `first` on.

        The id -1 - i stands for row i of `extra`. The tokens' weights count under power 1.
        """
        self._check_room(corpus, out, first + len(powers) * self.width)
        matrix, ids = self.values, corpus.ids
        if matrix.dtype != np.float32:  # The kernels get a copy of the rows in use.
            used, places = np.unique(np.maximum(ids, 0), return_inverse=True)
            matrix = read_only(self.take(used), np.float32)
            ids = np.where(ids < 0, ids, places).astype(np.int32)
        rows = matrix, read_only(extra, np.float32), ids
        scratch = np.empty((1, self.width), np.float32), np.empty(self.width)
        reduce(np.array(powers, float), *rows, weights, corpus.offsets, *scratch, out, first)
        for place, power in enumerate(powers):
            if power != 1 and math.isfinite(power):
                work, column = np.empty((WORK_ROWS, self.width)), first + place * self.width
                power_mean(float(power), *rows, corpus.offsets, work, out, column)

    @staticmethod
    def _check_room(corpus: Corpus, out: Array, n_columns: int) -> None:
        if len(out) != corpus.n_texts or out.shape[1] < n_columns:
            raise ValueError(f"{corpus.n_texts} rows of {n_columns} do not fit into {out.shape}.")

    @property
    def summable(self) -> tuple[Array, Array] | None:
        """The table and the scales for `weighted_means`, if it can read these rows."""
        return (self.values, NO_WEIGHTS) if self.values.dtype == np.float32 else None

    def means(
        self, corpus: Corpus, weights: Array | None = None, out: Array | None = None
    ) -> Array:
        """The mean of each text's rows, each times its token's weight."""
        out = np.empty((corpus.n_texts, self.width), np.float32) if out is None else out
        if self.summable is None or self.width < LANES:
            weights = np.ones(len(corpus.ids), np.float32) if weights is None else weights
            self.reduce(corpus, out[:0, : self.width], weights, [1], out)
            return out
        self._check_room(corpus, out, self.width)
        weights = NO_WEIGHTS if weights is None else read_only(weights, np.float32)
        weighted_means(*self.summable, *corpus, weights, *new_scratch(self.width), out)
        return out

    def to_state(self) -> State:
        return {"vectors": self.values}

    @classmethod
    def from_state(cls, state: State) -> "Rows":
        return cls(state["vectors"])


Rows.kinds[Rows.kind] = Rows
