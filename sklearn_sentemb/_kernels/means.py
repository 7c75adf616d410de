"""Weighted means of rows of any type, summed in registers, and rows scaled to one length."""

import math
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import helper, inline, kernel
from .simd import LANES, add, fma, load, multiply, splat, store, total

_TOKENS_AT_ONCE = 32  # Their rows stay in the first cache while their columns are summed.
_LEAST_SQUARES = 1e-25  # In a smaller sum, some squares may be too small for float32.


def new_scratch(width: int) -> tuple[Array, Array]:
    """For the factors of that many tokens, and for a long text's total."""
    return np.empty(_TOKENS_AT_ONCE, np.float32), np.empty(width)


@inline
def _factor(factors: Array | None, place: Any) -> Any:
    return np.float32(1) if factors is None else factors[place]


@inline
def _add_four(table: Array, row: Any, column: int, factor: float, sums: Any) -> Any:
    return (
        fma(factor, load(table, row, column), sums[0]),
        fma(factor, load(table, row, column + LANES), sums[1]),
        fma(factor, load(table, row, column + 2 * LANES), sums[2]),
        fma(factor, load(table, row, column + 3 * LANES), sums[3]),
    )


@inline
def _store_four(out: Array, row: int, column: int, share: float, sums: Any) -> None:
    store(out, row, column, multiply(sums[0], share))
    store(out, row, column + LANES, multiply(sums[1], share))
    store(out, row, column + 2 * LANES, multiply(sums[2], share))
    store(out, row, column + 3 * LANES, multiply(sums[3], share))


@inline
def sum_rows(
    table: Array, rows: Array, factors: Array | None, share: float, out: Array, text: int
) -> None:
    """out[text] = share * the sum of the rows, each times its factor if there are any

    It sums eight vectors of columns at a time, then four, then one. Its loads do not wait for each
    other, so a prefetch would only add work.
    """
    width, n_rows = table.shape[1], np.uint64(len(rows))
    widest, wide = width - width % (8 * LANES), width - width % (4 * LANES)
    zeros = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for column in range(0, widest, 8 * LANES):
        left = right = zeros
        for i in range(n_rows):
            row, factor = rows[i], _factor(factors, i)
            left = _add_four(table, row, column, factor, left)
            right = _add_four(table, row, column + 4 * LANES, factor, right)
        _store_four(out, text, column, share, left)
        _store_four(out, text, column + 4 * LANES, share, right)
    if widest < wide:
        left = zeros
        for i in range(n_rows):
            left = _add_four(table, rows[i], widest, _factor(factors, i), left)
        _store_four(out, text, widest, share, left)
    for start in range(wide, width, LANES):
        column, a = min(start, width - LANES), splat(0.0)  # The last vector may overlap.
        for i in range(n_rows):
            a = fma(_factor(factors, i), load(table, rows[i], column), a)
        store(out, text, column, multiply(a, share))


@kernel
def weighted_means(
    table: Array,
    scales: Array,
    ids: Array,
    offsets: Array,
    weights: Array,
    factors: Array,
    carry: Array,
    out: Array,
) -> None:
    """The table is at least LANES wide. An empty text gives zeros.

    `scales` has a factor for each row and `weights` one for each token, unless they are empty.
    """
    for text in range(len(offsets) - 1):
        first, last = offsets[text], offsets[text + 1]
        is_long, share = last - first > _TOKENS_AT_ONCE, 1 / max(last - first, 1)
        for start in range(first, max(last, first + 1), _TOKENS_AT_ONCE):
            rows = ids[start : min(start + _TOKENS_AT_ONCE, last)]
            for i, row in enumerate(rows):
                factor = weights[start + i] if len(weights) else np.float32(1)
                factors[i] = factor * scales[row] if len(scales) else factor
            sum_rows(table, rows, factors, share, out, text)
            if is_long:  # In double precision, so that long texts lose no accuracy.
                for column in range(np.uint64(table.shape[1])):
                    carry[column] = out[text, column] + (carry[column] if start > first else 0.0)
                    out[text, column] = carry[column]


_weighted_means = helper(weighted_means)  # Called as a kernel, it would be compiled twice.


@kernel
def mean_of_known(
    table: Array,
    scales: Array,
    ids: Array,
    offsets: Array,
    row_weights: Array,
    weights: Array,
    factors: Array,
    carry: Array,
    out: Array,
) -> int:
    """The same for one text, whose negative ids it drops. Return how many those were."""
    n_tokens, count = offsets[1], 0
    for row in ids[:n_tokens]:
        if row >= 0:
            ids[count], weights[count] = row, row_weights[row] if len(row_weights) else 1
            count += 1
    offsets[1] = count
    _weighted_means(table, scales, ids[:count], offsets, weights, factors, carry, out)
    return int(n_tokens - count)


@kernel
def centre_rows(rows: Array, centre: Array) -> None:
    """Rows of zeros stay as they are."""
    width = np.uint64(rows.shape[1])
    for row in range(len(rows)):
        first = np.uint64(0)
        while first < width and rows[row, first] == 0:
            first += np.uint64(1)
        if first < width:
            for column in range(width):
                rows[row, column] -= centre[column]


@inline
def _sum_of_squares(rows: Array, row: int) -> float:
    """In float32, on vector instructions, unless that overflows or loses digits."""
    tail, sums = rows.shape[1] - rows.shape[1] % (2 * LANES), (splat(0.0), splat(0.0))
    for column in range(0, tail, 2 * LANES):
        left, right = load(rows, row, column), load(rows, row, column + LANES)
        sums = fma(left, left, sums[0]), fma(right, right, sums[1])
    squares = np.float64(total(add(sums[0], sums[1])))
    if not _LEAST_SQUARES < squares < np.inf:
        tail, squares = 0, np.float64(0)
    for column in range(tail, rows.shape[1]):
        squares += np.float64(rows[row, column]) ** 2
    return float(squares)


@kernel
def scale_rows(rows: Array, length: float) -> None:
    """Rows of zeros stay as they are."""
    for row in range(len(rows)):
        squares = _sum_of_squares(rows, row)
        if squares > 0:
            factor = length / math.sqrt(squares)
            for column in range(np.uint64(rows.shape[1])):
                rows[row, column] *= factor
