"""A table's numbers, apart from its look-up: float32, or float16 and int8 with scales."""

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from .._kernels.means import new_scratch, weighted_means
from .._kernels.reduce import WORK_ROWS, power_mean, reduce
from .._kernels.simd import LANES
from .._text.tokens import Corpus
from .._utils.arrays import CACHE_LINE_BYTES, Array, State, read_only, zeros_at_cache_line
from .._utils.files import WatchedFile
from .._utils.params import Rule
from .._utils.threads import cached_property

NO_WEIGHTS = read_only(np.zeros(0), np.float32)
_CHECKED_AT_ONCE = 2**16  # Bytes.
_MOST_MOVED = 2**27  # Bytes. A larger table would need its memory twice, and gain little.

_NAMES = "float32", "float16", "int8"
DTYPE = Rule(
    " or ".join(map(repr, _NAMES)),
    lambda dtype: any(dtype in (name, np.dtype(name).type) for name in _NAMES),
)
_ROWS_AT_ONCE = 2**12
_LARGEST = 127


def _block_size(matrix: Array) -> int:
    return max(_CHECKED_AT_ONCE // max(matrix[:1].nbytes, 1), 1)


def block_sums(matrix: Array) -> Array:
    """A CRC-32 for each block of a matrix's rows, so that a look at a few rows stays cheap."""
    blocks = np.split(matrix, range(size := _block_size(matrix), len(matrix), size))
    return np.array([zlib.crc32(one.data) for one in blocks], "<u4")


class RowChecks:
    """Compares a matrix with its stored `block_sums`."""

    def __init__(self, matrix: Array, read_sums: Callable[[int], Array]) -> None:
        self._matrix, self._size = matrix, _block_size(matrix)
        self._sums = read_sums(-(-len(matrix) // self._size))
        self._is_unchecked = np.ones(len(self._sums), bool)

    def check(self, rows: Any = slice(None)) -> None:
        """Check the blocks of some rows, unless that has been done. Negative rows are ignored."""
        if not self._is_unchecked.any():
            return
        rows = np.arange(*rows.indices(len(self._matrix))) if isinstance(rows, slice) else rows
        blocks = np.maximum(rows, 0).ravel() // self._size
        for block in np.unique(blocks[self._is_unchecked[blocks]]).tolist():
            first = block * self._size
            if zlib.crc32(self._matrix[first : first + self._size].data) != self._sums[block]:
                raise ValueError(f"it is damaged near row {first:,}.")
            self._is_unchecked[block] = False

    def are_all_right(self) -> bool:
        return np.array_equal(block_sums(self._matrix), self._sums)


class Rows:
    """An immutable matrix of float32, maybe memory-mapped.

    A subclass that keeps another type gives `take`, `select` and its state, and perhaps
    `summable`, which is faster.
    """

    kinds: ClassVar[dict[str, type["Rows"]]] = {}
    kind: ClassVar[str] = "float32"  # Its name in stored state.
    file: WatchedFile | None = None  # If they are mapped from one.
    checks: RowChecks | None = None  # Of that file.

    def __init_subclass__(cls) -> None:
        Rows.kinds[cls.kind] = cls

    def __init__(self, values: Array) -> None:
        self.values = read_only(values, self.kind)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def align(self) -> None:
        """Move new rows to the start of a cache line, where they are a fifth quicker to sum."""
        values = self.values
        if values.ctypes.data % CACHE_LINE_BYTES and values.nbytes <= _MOST_MOVED and not self.file:
            moved = zeros_at_cache_line(values.shape, values.dtype)
            moved[...] = values
            self.values = read_only(moved, values.dtype)

    def check(self, index: Any = slice(None)) -> None:
        """Whoever reads some rows of `values` calls this first."""
        if self.file:
            self.file.check(self.checks.are_all_right if self.checks else bool)
            try:
                if self.checks:
                    self.checks.check(index)
            except ValueError as error:
                raise ValueError(f"Cannot read {self.file.path}: {error}") from None

    def take(self, index: Any) -> Array:
        """Some rows as float32. They never depend on a file."""
        self.check(index)
        taken: Array = self.values[index]
        return np.require(taken, requirements="O") if self.file else taken

    def select(self, index: Any) -> "Rows":
        return Rows(self.take(index))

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
        self._check_arguments(corpus, out, first + len(powers) * self.width)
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

    def _check_arguments(self, corpus: Corpus, out: Array, n_columns: int) -> None:
        self.check(corpus.ids)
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
        self._check_arguments(corpus, out, self.width)
        weights = NO_WEIGHTS if weights is None else read_only(weights, np.float32)
        weighted_means(*self.summable, *corpus, weights, *new_scratch(self.width), out)
        return out

    def to_state(self) -> State:
        self.check()
        # joblib sends a mapped array as the name of its file, which may now be another.
        is_moved = self.file and not self.file.is_still_at_path
        return {"vectors": self.values.copy() if is_moved else self.values}

    @classmethod
    def from_state(cls, state: State) -> "Rows":
        return cls(state["vectors"])


Rows.kinds[Rows.kind] = Rows


class ScaledRows(Rows):
    """Row i is `scales[i] * values[i]`."""

    kind = "scaled"

    def __init__(self, values: Array, scales: Array) -> None:
        if values.dtype not in (np.float16, np.int8) or scales.shape != values.shape[:1]:
            raise ValueError("The stored rows are damaged.")
        self.values, self.scales = read_only(values, values.dtype), read_only(scales, np.float32)

    def take(self, index: Any) -> Array:
        self.check(index)
        return np.asarray(self.values[index] * self.scales[index][..., None], np.float32)

    def select(self, index: Any) -> Rows:
        self.check(index)
        return ScaledRows(self.values[index].copy(), self.scales[index])

    @property
    def summable(self) -> tuple[Array, Array]:
        # Numba has no float16, so the kernel takes its bits.
        is_half = self.values.dtype == np.float16
        return self.values.view(np.int16) if is_half else self.values, self.scales

    def to_state(self) -> State:
        return super().to_state() | {"scales": self.scales}

    @classmethod
    def from_state(cls, state: State) -> Rows:
        return cls(state["vectors"], state["scales"])


def convert(rows: Rows, dtype: str) -> Rows:
    """Each row's largest value becomes 127, so short rows lose no more than long ones."""
    if rows.values.dtype == dtype:
        return rows
    if dtype == "float32":
        return Rows(rows.take(slice(None)))
    values, scales = np.empty(rows.values.shape, dtype), np.empty(len(rows.values), np.float32)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        block = rows.take(part)
        scales[part] = abs(block).max(axis=1) / _LARGEST
        scaled = block / np.where(scales[part] > 0, scales[part], 1)[:, None]
        values[part] = scaled.round().clip(-_LARGEST, _LARGEST) if dtype == "int8" else scaled
    return ScaledRows(values, scales)
