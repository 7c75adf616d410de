"""Reduce each text's word vectors to one row.

An id that is not negative is a row of `table`; id -1 - i is row i of `extra`.
Rows have any width, since tables may be memory-mapped.
"""

import math
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .plan import BLOCK
from .simd import LANES, Vector, fma, load, maximum, minimum, prefetch_row, store
from .step import add_block, dot_products, six

_GROUP = 4  # Rows for each pass over the result.
_LOOK_AHEAD = 8
_CACHED_ROWS = 1024  # Tables start with their frequent words, which need no prefetch.
# Sums move to double precision after this many tokens, so long texts lose no accuracy.
_FLUSH_EVERY = 256
_MOST_FACTORS = 16  # Whole powers up to this are products, which run on vector instructions.
WORK_ROWS = 5  # Of `power_mean`, with a value for each column.
_SCALES, _SUMS, _PLAIN_SUMS, _RATIOS, _TERMS = range(WORK_ROWS)


@inline
def _term(table: Array, extra: Array, ids: Array, weights: Array, token: int, stop: int) -> Any:
    """A token's matrix, row and weight. Past the end, the last token repeats without weight."""
    if token + _LOOK_AHEAD < len(ids) and ids[token + _LOOK_AHEAD] >= _CACHED_ROWS:
        prefetch_row(table, ids[token + _LOOK_AHEAD])
    word = np.int64(ids[min(token, stop - 1)])
    weight = weights[token] if token < stop else np.float32(0)
    return (table, word, weight) if word >= 0 else (extra, -1 - word, weight)


@inline
def _fold(power: float, so_far: Vector, term: Any, column: int) -> Vector:
    value = load(term[0], term[1], column)
    if power == 1:
        return fma(term[2], value, so_far)
    return minimum(value, so_far) if power < 0 else maximum(value, so_far)


@inline
def _fold_one(power: float, so_far: Any, term: Any, column: int) -> Any:
    value = term[0][term[1], column]
    if power == 1:
        return so_far + term[2] * value
    return min(value, so_far) if power < 0 else max(value, so_far)


@inline
def _combine(power: float, result: Array, a: Any, b: Any, c: Any, d: Any) -> None:
    width = a[0].shape[1]
    tail = width - width % LANES
    for column in range(0, tail, LANES):
        so_far = _fold(power, _fold(power, load(result, 0, column), a, column), b, column)
        store(result, 0, column, _fold(power, _fold(power, so_far, c, column), d, column))
    for column in range(tail, width):
        so_far = _fold_one(power, _fold_one(power, result[0, column], a, column), b, column)
        result[0, column] = _fold_one(power, _fold_one(power, so_far, c, column), d, column)


@kernel
def reduce(
    powers: Array,
    table: Array,
    extra: Array,
    ids: Array,
    weights: Array,
    offsets: Array,
    result: Array,
    carry: Array,
    out: Array,
    first: int,
) -> None:
    """Take the weighted mean, minimum or maximum for a power of 1, -inf or inf; skip others.

    Each power has its own columns of `out`, from `first` on. An empty text gives zeros.
    """
    width = table.shape[1]
    for text in range(len(offsets) - 1):
        start, stop = offsets[text], offsets[text + 1]
        for place, power in enumerate(powers):  # Later powers find the text's rows in the cache.
            if power != 1 and not math.isinf(power):
                continue
            for column in range(width):
                result[0, column] = 0.0 if power == 1 or start == stop else -power
                carry[column] = 0.0
            for token in range(start, stop, _GROUP):
                a = _term(table, extra, ids, weights, token, stop)
                b = _term(table, extra, ids, weights, token + 1, stop)
                c = _term(table, extra, ids, weights, token + 2, stop)
                d = _term(table, extra, ids, weights, token + 3, stop)
                if power == 1:  # A constant takes the choice out of the innermost loop.
                    _combine(1.0, result, a, b, c, d)
                elif power < 0:
                    _combine(-np.inf, result, a, b, c, d)
                else:
                    _combine(np.inf, result, a, b, c, d)
                if power == 1 and (token + _GROUP - start) % _FLUSH_EVERY == 0:
                    for column in range(width):
                        carry[column] += result[0, column]
                        result[0, column] = 0.0
            share = 1 / max(stop - start, 1) if power == 1 else 1.0
            at = np.uint64(first + place * width)
            for column in range(np.uint64(width)):
                out[text, at + column] = (carry[column] + result[0, column]) * share


@inline
def _add_powers(table: Array, row: int, power: float, work: Array) -> None:
    """Add a row's signed powers, or for power 0 its logarithms, to the sums in `work`."""
    scales, sums, ratios, terms = work[_SCALES], work[_SUMS], work[_RATIOS], work[_TERMS]
    width = np.uint64(table.shape[1])
    for column in range(width):
        # Against the dominant magnitude every term is within 1, whatever the power.
        size, scale = abs(np.float64(table[row, column])), scales[column]
        terms[column] = ratios[column] = size / scale if power >= 0 else scale / size
    if power % 1 == 0 and 0 < abs(power) <= _MOST_FACTORS:
        for _ in range(int(abs(power)) - 1):
            for column in range(width):
                terms[column] *= ratios[column]
    else:
        for column in range(width):
            terms[column] = ratios[column] ** abs(power) if power else math.log(ratios[column])
    is_signed = power > 0 and power % 2 != 0
    for column in range(width):
        term = terms[column]
        sums[column] += math.copysign(term, np.float64(table[row, column])) if is_signed else term


@inline
def _row(table: Array, extra: Array, words: Array, token: int) -> tuple[Array, float]:
    """A token's row and weight. Past the end, the last token repeats without weight."""
    word = words[min(token, len(words) - 1)]
    return table[word] if word >= 0 else extra[-1 - word], 1.0 if token < len(words) else 0.0


@inline
def _root_mean_square(table: Array, extra: Array, words: Array, sums: Array, out: Array) -> None:
    """In double precision no square overflows, so one pass will do."""
    width = np.uint64(table.shape[1])
    for column in range(width):
        sums[column] = 0.0
    for token in range(0, len(words), _GROUP):
        a, b = _row(table, extra, words, token), _row(table, extra, words, token + 1)
        c, d = _row(table, extra, words, token + 2), _row(table, extra, words, token + 3)
        for column in range(width):
            squares = np.float64(a[0][column]) ** 2 + b[1] * np.float64(b[0][column]) ** 2
            others = c[1] * np.float64(c[0][column]) ** 2 + d[1] * np.float64(d[0][column]) ** 2
            sums[column] += squares + others
    share = 1 / max(len(words), 1)
    for column in range(width):
        out[column] = math.sqrt(sums[column] * share)


@kernel
def power_mean(
    power: float,
    table: Array,
    extra: Array,
    ids: Array,
    offsets: Array,
    work: Array,
    out: Array,
    first: int,
) -> None:
    """Take a finite power's mean, under PowerMeanEmbedder's convention for signs."""
    scales, sums, plain_sums = work[_SCALES], work[_SUMS], work[_PLAIN_SUMS]
    width, is_even = np.uint64(table.shape[1]), power != 0 and power % 2 == 0
    for text in range(len(offsets) - 1):
        words = ids[offsets[text] : offsets[text + 1]]
        if power == 2:
            _root_mean_square(table, extra, words, sums, out[text, first:])
            continue
        for column in range(width):
            scales[column] = 0.0 if power > 0 or len(words) == 0 else np.inf
            sums[column] = plain_sums[column] = 0.0
        for word in words:
            matrix, row = (table, word + 0) if word >= 0 else (extra, -1 - word)
            for column in range(width):
                value, scale = np.float64(matrix[row, column]), scales[column]
                scales[column] = abs(value) if (abs(value) > scale) == (power > 0) else scale
                plain_sums[column] += value
        for word in words:
            _add_powers(table if word >= 0 else extra, max(word, -1 - word), power, work)
        for column in range(table.shape[1]):
            mean = sums[column] / len(words)
            sign = sums[column] if power > 0 else plain_sums[column]
            root = abs(mean) ** (1 / power)
            size = scales[column] * (root if power else math.exp(mean)) if scales[column] else 0.0
            out[text, first + column] = size if is_even or not size else math.copysign(size, sign)


@inline
def add_scaled(target: Array, row: int, source: Array, source_row: Any, scale: Any) -> None:
    """target[row] += scale * source[source_row]"""
    for column in range(np.uint64(source.shape[1])):
        target[row, column] += np.float32(scale) * source[source_row, column]


@inline
def _block(number: int) -> Any:
    first = number * BLOCK
    return first, first + 1, first + 2, first + 3, first + 4, first + 5


@kernel
def remove_components(
    rows: Array, components: Array, shares: Array, padded: Array, found: Array
) -> None:
    """Subtract a share of each orthonormal component. BLAS would round by batch size.

    The components are padded to whole vectors and blocks. The scratch has one row of zeros as wide
    as they are, and one row for each of their blocks.
    """
    width = np.uint64(rows.shape[1])
    for row in range(len(rows)):
        for column in range(width):
            padded[0, column] = rows[row, column]
        for block in range(len(found)):
            products = dot_products(padded, 0, components, _block(block), components.shape[1])
            store(found, block, 0, products)
        for block in range(len(found)):
            for lane in range(BLOCK):
                found[block, lane] *= -shares[block * BLOCK + lane]
            add_block(padded, 0, components, _block(block), six(found, block, 0))
        for column in range(width):
            rows[row, column] = padded[0, column]
