"""Reduce each text's word vectors to one row.

An id that is not negative is a row of `table`; id -1 - i is row i of `extra`.
Rows have any width, since tables may be memory-mapped.
"""

import math
from typing import Any

import numpy as np

from .._typing import Array
from .jit import inline, kernel
from .rows import prefetch_row
from .simd import LANES, fma, load, maximum, minimum, splat, store, total

SUM, MINIMUM, MAXIMUM = range(3)
_LOOK_AHEAD = 4
# Sums move to double precision after this many tokens, so long texts lose no accuracy.
_FLUSH_EVERY = 256


@inline
def combine(how: int, out: Array, text: int, table: Array, row: Any, weight: Any) -> None:
    width = table.shape[1]
    tail = width - width % LANES
    for column in range(0, tail, LANES):
        value, so_far = load(table, row, column), load(out, text, column)
        if how == SUM:
            so_far = fma(weight, value, so_far)
        else:
            so_far = minimum(value, so_far) if how == MINIMUM else maximum(value, so_far)
        store(out, text, column, so_far)
    for column in range(tail, width):
        value, so_far = table[row, column], out[text, column]
        if how == SUM:
            so_far += weight * value
        else:
            so_far = min(value, so_far) if how == MINIMUM else max(value, so_far)
        out[text, column] = so_far


@kernel
def reduce(
    how: int,
    table: Array,
    extra: Array,
    ids: Array,
    weights: Array,
    offsets: Array,
    carry: Array,
    out: Array,
) -> None:
    """Take the weighted mean, the minimum or the maximum. An empty text gives zeros."""
    width = table.shape[1]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        neutral = 0.0 if how == SUM or start == stop else np.inf if how == MINIMUM else -np.inf
        for column in range(width):
            out[text, column] = neutral
            carry[column] = 0.0
        for token in range(start, stop):
            if token + _LOOK_AHEAD < len(ids) and ids[token + _LOOK_AHEAD] >= 0:
                prefetch_row(table, ids[token + _LOOK_AHEAD])
            word = ids[token]
            source, row = (table, np.int64(word)) if word >= 0 else (extra, -1 - word)
            combine(how, out, text, source, row, weights[token])
            if how == SUM and (token - start + 1) % _FLUSH_EVERY == 0:
                for column in range(width):
                    carry[column] += out[text, column]
                    out[text, column] = 0.0
        if how == SUM and stop > start:
            share = 1 / (stop - start)
            for column in range(width):
                out[text, column] = (carry[column] + out[text, column]) * share


@inline
def _power_mean(values: Array, power: float) -> float:
    smallest, largest, plain_sum = np.inf, 0.0, 0.0
    for value in values:
        smallest, largest = min(smallest, abs(value)), max(largest, abs(value))
        plain_sum += value
    # Dividing by the dominant magnitude keeps every term within 1, whatever the power.
    scale = largest if power > 0 else smallest
    if scale == 0:
        return 0.0
    even = power != 0 and power % 2 == 0
    mean = 0.0
    for value in values:
        ratio = abs(value) / scale
        term = ratio * ratio if power == 2 else math.log(ratio) if power == 0 else ratio**power
        mean += (math.copysign(term, value) if power > 0 and not even else term) / len(values)
    size = scale * (math.exp(mean) if power == 0 else abs(mean) ** (1 / power))
    return size if even else math.copysign(size, mean if power > 0 else plain_sum)


@kernel
def power_mean(
    power: float, table: Array, extra: Array, ids: Array, offsets: Array, values: Array, out: Array
) -> None:
    """Take a finite power's mean, under PowerMeanEmbedder's convention for signs."""
    for text in range(len(offsets) - 1):
        start, length = offsets[text], offsets[text + 1] - offsets[text]
        for column in range(table.shape[1]):
            for token in range(length):
                word = ids[start + token]
                values[token] = table[word, column] if word >= 0 else extra[-1 - word, column]
            out[text, column] = _power_mean(values[:length], power) if length else 0.0


@kernel
def remove_components(rows: Array, components: Array, shares: Array) -> None:
    """Subtract a share of each orthonormal component. BLAS would round by batch size."""
    width = rows.shape[1]
    tail = width - width % LANES
    for row in range(len(rows)):
        for component in range(len(components)):
            partial = splat(0.0)
            for column in range(0, tail, LANES):
                partial = fma(load(rows, row, column), load(components, component, column), partial)
            projection = total(partial)
            for column in range(tail, width):
                projection += rows[row, column] * components[component, column]
            combine(SUM, rows, row, components, component, -projection * shares[component])
