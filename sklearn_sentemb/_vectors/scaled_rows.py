"""Rows of float16 or int8, each with a scale of its own."""

from typing import Any

import numpy as np

from .._utils.arrays import read_only
from .._utils.params import Rule
from .._utils.stored import State
from .._utils.typing import Array
from .rows import Rows

_NAMES = "float32", "float16", "int8"
DTYPE = Rule(
    " or ".join(map(repr, _NAMES)),
    lambda dtype: any(dtype in (name, np.dtype(name).type) for name in _NAMES),
)
_ROWS_AT_ONCE = 2**12
_LARGEST = 127


class ScaledRows(Rows):
    """Row i is `scales[i] * values[i]`."""

    kind = "scaled"

    def __init__(self, values: Array, scales: Array) -> None:
        if values.dtype not in (np.float16, np.int8) or scales.shape != values.shape[:1]:
            raise ValueError("The stored rows are damaged.")
        self.values, self.scales = read_only(values, values.dtype), read_only(scales, np.float32)

    def take(self, index: Any) -> Array:
        return np.asarray(self.values[index] * self.scales[index][..., None], np.float32)

    def select(self, index: Any) -> Rows:
        return ScaledRows(self.values[index], self.scales[index])

    @property
    def summable(self) -> tuple[Array, Array]:
        # Numba has no float16, so the kernel takes its bits.
        is_half = self.values.dtype == np.float16
        return self.values.view(np.int16) if is_half else self.values, self.scales

    def to_state(self) -> State:
        return {"vectors": self.values, "scales": self.scales}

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
