"""Small array helpers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .typing import Array


def read_only(array: Any, dtype: Any) -> Array:
    """A contiguous, read-only view. Workers get such arrays anyway: one kind, one compilation."""
    view: Array = np.require(np.asarray(array), dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def offsets_of(lengths: Iterable[int]) -> Array:
    """Where each of some consecutive stretches starts, and where the last one ends."""
    if not isinstance(lengths, np.ndarray):
        lengths = np.fromiter(lengths, np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def places_in(starts: Array, offsets: Array) -> Array:
    """Every place of some stretches, which begin at `starts` and end up laid out by `offsets`."""
    places: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], np.diff(offsets))
    return places


def unit_rows(rows: Array) -> Array:
    """Scale rows to length 1, leaving zero rows as they are."""
    norms = np.sqrt(np.square(rows, dtype=np.float64).sum(axis=-1, keepdims=True))
    scaled: Array = (rows / np.where(norms > 0, norms, 1)).astype(np.float32)
    return scaled


def within(values: Array, low: int, high: int) -> bool:
    """Whether every value is in [low, high)."""
    return values.size == 0 or bool(low <= values.min() and values.max() < high)
