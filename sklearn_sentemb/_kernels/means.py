"""Weighted means of rows of any type, summed in registers, and rows scaled to length 1."""

import math
from typing import Any

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel
from .simd import LANES, fma, load, prefetch, splat, store

_STRETCH = 32  # Tokens whose rows stay in the CPU's first cache while their columns are summed.
_CACHE_LINE = 64


@inline
def _fetch(table: Array, ids: Array, start: int, stop: int) -> None:
    for token in range(start, min(stop, len(ids))):
        for column in range(0, table.shape[1], _CACHE_LINE // table.itemsize):
            prefetch(table, ids[token], column)


@inline
def _add_stretch(
    table: Array, ids: Array, weights: Array, start: Any, stop: Any, sums: Array
) -> None:
    width = table.shape[1]
    wide = width - width % (4 * LANES)
    for column in range(0, wide, 4 * LANES):
        a = b = c = d = splat(0.0)
        for token in range(start, stop):
            row, weight = ids[token], weights[token]
            a = fma(weight, load(table, row, column), a)
            b = fma(weight, load(table, row, column + LANES), b)
            c = fma(weight, load(table, row, column + 2 * LANES), c)
            d = fma(weight, load(table, row, column + 3 * LANES), d)
        store(sums, 0, column, a)
        store(sums, 0, column + LANES, b)
        store(sums, 0, column + 2 * LANES, c)
        store(sums, 0, column + 3 * LANES, d)
    for column in range(wide, width, LANES):
        a = splat(0.0)
        for token in range(start, stop):
            a = fma(weights[token], load(table, ids[token], column), a)
        store(sums, 0, column, a)


@kernel
def weighted_means(
    table: Array, ids: Array, weights: Array, offsets: Array, sums: Array, total: Array, out: Array
) -> None:
    """The table's width is a multiple of LANES. An empty text gives zeros."""
    width = np.uint64(table.shape[1])
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1]
        for column in range(width):
            total[column] = 0.0
        for start in range(first, last, _STRETCH):
            stop = min(start + _STRETCH, last)
            _fetch(table, ids, start + _STRETCH, stop + _STRETCH)
            _add_stretch(table, ids, weights, np.uint64(start), np.uint64(stop), sums)
            for column in range(width):  # In double precision, so long texts lose no accuracy.
                total[column] += sums[0, column]
        share = 1 / max(last - first, 1)
        for column in range(width):
            out[text, column] = total[column] * share


@kernel
def scale_to_unit(rows: Array) -> None:
    """Rows of zeros stay as they are."""
    width = np.uint64(rows.shape[1])
    for row in range(len(rows)):
        a = b = c = d = 0.0  # Four sums, which need not wait for each other.
        for column in range(np.uint64(0), width - width % np.uint64(4), np.uint64(4)):
            a += np.float64(rows[row, column]) ** 2
            b += np.float64(rows[row, column + np.uint64(1)]) ** 2
            c += np.float64(rows[row, column + np.uint64(2)]) ** 2
            d += np.float64(rows[row, column + np.uint64(3)]) ** 2
        for column in range(width - width % np.uint64(4), width):
            a += np.float64(rows[row, column]) ** 2
        if a + b + c + d > 0:
            factor = 1 / math.sqrt(a + b + c + d)
            for column in range(width):
                rows[row, column] *= factor
