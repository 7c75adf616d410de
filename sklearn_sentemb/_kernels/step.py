"""One SGD step of a few hidden rows against a few blocks of output rows.

Every word2vec and doc2vec model is this step with another choice of rows.
"""

import math
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import inline
from .plan import BLOCK, Plan
from .simd import (
    CACHE_LINE,
    LANES,
    Vector,
    absolute,
    add,
    copysign,
    divide,
    fma,
    load,
    maximum,
    minimum,
    multiply,
    prefetch,
    splat,
    store,
    subtract,
    total,
    totals,
)


@inline
def six(matrix: Array, row: int, at: int) -> Any:
    """A block's values as a tuple, which stays in registers."""
    a, b, c = matrix[row, at], matrix[row, at + 1], matrix[row, at + 2]
    return a, b, c, matrix[row, at + 3], matrix[row, at + 4], matrix[row, at + 5]


@inline
def dot_products(hidden: Array, row: int, outputs: Array, targets: Any, width: int) -> Vector:
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
    for column in range(0, width, LANES):
        h = load(hidden, row, column)
        s0 = fma(h, load(outputs, targets[0], column), s0)
        s1 = fma(h, load(outputs, targets[1], column), s1)
        s2 = fma(h, load(outputs, targets[2], column), s2)
        s3 = fma(h, load(outputs, targets[3], column), s3)
        s4 = fma(h, load(outputs, targets[4], column), s4)
        s5 = fma(h, load(outputs, targets[5], column), s5)
    return totals(s0, s1, s2, s3, s4, s5)


@inline
def _logistic(margin: Vector) -> tuple[Vector, Vector]:
    """Return sigmoid(-margin) and -log(sigmoid(margin)), both within 3e-4."""
    x = multiply(minimum(absolute(margin), 16.0), 1 / 8)
    exp = fma(fma(fma(fma(x, 1 / 24, 1 / 6), x, 1 / 2), x, 1.0), x, 1.0)
    for _ in range(3):
        exp = multiply(exp, exp)
    tail = divide(1.0, add(exp, 1.0))
    miss = subtract(0.5, copysign(subtract(0.5, tail), margin))
    # A least-squares fit of -log(1 - t) / t on (0, 1/2].
    log = fma(fma(fma(tail, 0.83644, 0.02171), tail, 0.55878), tail, 0.9966)
    return miss, fma(log, tail, maximum(subtract(0.0, margin), 0.0))


@inline
def _logistic_steps(
    steps: Array, n_rows: int, signs: Array, first: int, last: int, rate: float
) -> Any:
    """Replace the scores by their descent steps; return the loss."""
    losses = splat(0.0)
    for block in range(first, last):
        sign, column = load(signs, block, 0), (block - first) * LANES
        for i in range(n_rows):
            miss, loss = _logistic(multiply(sign, load(steps, i, column)))
            store(steps, i, column, multiply(miss, multiply(sign, rate)))
            losses = fma(loss, absolute(sign), losses)
    return total(losses)


@inline
def _softmax_steps(steps: Array, n_rows: int, signs: Array, word: int, rate: float) -> Any:
    """The same for the full softmax, whose blocks list the whole vocabulary in order."""
    loss, answer = 0.0, word // BLOCK * LANES + word % BLOCK
    for i in range(n_rows):
        peak, normaliser = steps[i, answer], 0.0
        for column in range(signs.size):
            if signs[column // LANES, column % LANES]:
                peak = max(peak, steps[i, column])
        loss += peak - steps[i, answer]
        for column in range(signs.size):
            is_word = signs[column // LANES, column % LANES]
            steps[i, column] = math.exp(steps[i, column] - peak) if is_word else 0
            normaliser += steps[i, column]
        loss += math.log(normaliser)
        for column in range(signs.size):
            steps[i, column] *= -rate / normaliser
        steps[i, answer] += rate
    return np.float32(loss)


@inline
def exchange(
    outputs: Array, row: int, column: int, step: float, h: Vector, error: float, e: Vector
) -> Vector:
    """Move an output row by `step * h`, and return `e` plus `error` times the row as it was."""
    u = load(outputs, row, column)
    store(outputs, row, column, fma(step, h, u))
    return fma(error, u, e)


@inline
def _update(hidden: Array, errors: Array, row: int, outputs: Array, targets: Any, g: Any) -> None:
    for column in range(0, outputs.shape[1], LANES):
        h, e = load(hidden, row, column), load(errors, row, column)
        e = exchange(outputs, targets[0], column, g[0], h, g[0], e)
        e = exchange(outputs, targets[1], column, g[1], h, g[1], e)
        e = exchange(outputs, targets[2], column, g[2], h, g[2], e)
        e = exchange(outputs, targets[3], column, g[3], h, g[3], e)
        e = exchange(outputs, targets[4], column, g[4], h, g[4], e)
        e = exchange(outputs, targets[5], column, g[5], h, g[5], e)
        store(errors, row, column, e)


@inline
def _exchange_two(
    outputs: Array, row: int, column: int, step: Any, other_step: Any, hs: Any, es: Any
) -> tuple[Vector, Vector]:
    u = load(outputs, row, column)
    es = fma(step, u, es[0]), fma(other_step, u, es[1])
    store(outputs, row, column, fma(other_step, hs[1], fma(step, hs[0], u)))
    return es[0], es[1]


@inline
def _update_two(
    hidden: Array, errors: Array, rows: Any, outputs: Array, targets: Any, g: Any, k: Any
) -> None:
    """`_update` for two hidden rows, with half as many writes. They may be the same row."""
    for column in range(0, outputs.shape[1], LANES):
        hs = load(hidden, rows[0], column), load(hidden, rows[1], column)
        es = splat(0.0), splat(0.0)
        es = _exchange_two(outputs, targets[0], column, g[0], k[0], hs, es)
        es = _exchange_two(outputs, targets[1], column, g[1], k[1], hs, es)
        es = _exchange_two(outputs, targets[2], column, g[2], k[2], hs, es)
        es = _exchange_two(outputs, targets[3], column, g[3], k[3], hs, es)
        es = _exchange_two(outputs, targets[4], column, g[4], k[4], hs, es)
        es = _exchange_two(outputs, targets[5], column, g[5], k[5], hs, es)
        store(errors, rows[0], column, add(es[0], load(errors, rows[0], column)))
        store(errors, rows[1], column, add(es[1], load(errors, rows[1], column)))


@inline
def add_block(errors: Array, row: int, outputs: Array, targets: Any, g: Any) -> None:
    """Add six output rows, each times its step."""
    for column in range(0, outputs.shape[1], LANES):
        e = load(errors, row, column)
        e = fma(g[0], load(outputs, targets[0], column), e)
        e = fma(g[1], load(outputs, targets[1], column), e)
        e = fma(g[2], load(outputs, targets[2], column), e)
        e = fma(g[3], load(outputs, targets[3], column), e)
        e = fma(g[4], load(outputs, targets[4], column), e)
        e = fma(g[5], load(outputs, targets[5], column), e)
        store(errors, row, column, e)


@inline
def _prefetch_targets(plan: Plan, example: int, outputs: Array) -> None:
    """Only the first block: further up a Huffman tree, the nodes are in the cache anyway."""
    if plan.blocks[example, 0] < plan.blocks[example, 1]:
        targets = six(plan.targets, plan.blocks[example, 0], 0)
        for column in range(0, outputs.shape[1], CACHE_LINE):
            prefetch(outputs, targets[0], column)
            prefetch(outputs, targets[1], column)
            prefetch(outputs, targets[2], column)
            prefetch(outputs, targets[3], column)
            prefetch(outputs, targets[4], column)
            prefetch(outputs, targets[5], column)


@inline
def descend(
    plan: Plan,
    example: int,
    n_examples: int,
    hidden: Array,
    errors: Array,
    rows: Array,
    n_rows: int,
    outputs: Array,
    steps: Array,
    softmax: bool,
    frozen: bool,
) -> Any:
    """Let each of `hidden[rows]` predict the example's word; return their summed loss.

    The hidden rows' steps are added to `errors[rows]`, which may be those rows themselves. It
    prefetches the next example's outputs, if that is below `n_examples`.
    """
    first, last, rate = plan.blocks[example, 0], plan.blocks[example, 1], plan.rates[example]
    for block in range(first, last):
        targets = six(plan.targets, block, 0)
        for i in range(n_rows):
            scores = dot_products(hidden, rows[i], outputs, targets, outputs.shape[1])
            store(steps, i, (block - first) * LANES, scores)
    if softmax:
        loss = _softmax_steps(steps, n_rows, plan.signs, plan.words[example], rate)
    else:
        loss = _logistic_steps(steps, n_rows, plan.signs, first, last, rate)
    _prefetch_targets(plan, min(example + 1, n_examples - 1), outputs)  # As the steps finish.
    for block in range(first, last):
        targets, at = six(plan.targets, block, 0), (block - first) * LANES
        n_paired = 0 if frozen else n_rows - n_rows % 2
        for i in range(0, n_paired, 2):
            of_both = six(steps, i, at), six(steps, i + 1, at)
            _update_two(hidden, errors, (rows[i], rows[i + 1]), outputs, targets, *of_both)
        for i in range(n_paired, n_rows):
            if frozen:
                add_block(errors, rows[i], outputs, targets, six(steps, i, at))
            else:
                _update(hidden, errors, rows[i], outputs, targets, six(steps, i, at))
    return loss
