"""One SGD step of a few hidden rows against a few blocks of output rows.

Every word2vec and doc2vec model is this step with another choice of rows.
"""

import math
from typing import Any

import numpy as np

from .._typing import Array
from .jit import inline
from .plan import BLOCK, Plan
from .rows import prefetch_row
from .simd import (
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
    splat,
    store,
    subtract,
    total,
    totals,
)


@inline
def _block_rows(targets: Array, block: int) -> Any:
    return (
        targets[block, 0],
        targets[block, 1],
        targets[block, 2],
        targets[block, 3],
        targets[block, 4],
        targets[block, 5],
    )


@inline
def _dot_products(hidden: Array, row: int, outputs: Array, targets: Any) -> Vector:
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
    for column in range(0, outputs.shape[1], LANES):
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
def _logistic_steps(steps: Array, n_rows: int, signs: Array, first: int, last: int, rate: float) -> Any:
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
def _add_to(matrix: Array, row: int, column: int, change: Vector) -> None:
    store(matrix, row, column, add(load(matrix, row, column), change))


@inline
def _update(
    hidden: Array,
    errors: Array,
    rows: Array,
    n_rows: int,
    outputs: Array,
    targets: Any,
    steps: Array,
    at: int,
    frozen: bool,
) -> None:
    """errors += steps @ outputs and outputs += steps.T @ hidden, in one pass over a block."""
    for column in range(0, outputs.shape[1], LANES):
        u0, u1 = load(outputs, targets[0], column), load(outputs, targets[1], column)
        u2, u3 = load(outputs, targets[2], column), load(outputs, targets[3], column)
        u4, u5 = load(outputs, targets[4], column), load(outputs, targets[5], column)
        d0 = d1 = d2 = d3 = d4 = d5 = splat(0.0)
        for i in range(n_rows):
            h, e = load(hidden, rows[i], column), load(errors, rows[i], column)
            e, d0 = fma(steps[i, at + 0], u0, e), fma(steps[i, at + 0], h, d0)
            e, d1 = fma(steps[i, at + 1], u1, e), fma(steps[i, at + 1], h, d1)
            e, d2 = fma(steps[i, at + 2], u2, e), fma(steps[i, at + 2], h, d2)
            e, d3 = fma(steps[i, at + 3], u3, e), fma(steps[i, at + 3], h, d3)
            e, d4 = fma(steps[i, at + 4], u4, e), fma(steps[i, at + 4], h, d4)
            e, d5 = fma(steps[i, at + 5], u5, e), fma(steps[i, at + 5], h, d5)
            store(errors, rows[i], column, e)
        if not frozen:
            _add_to(outputs, targets[0], column, d0)
            _add_to(outputs, targets[1], column, d1)
            _add_to(outputs, targets[2], column, d2)
            _add_to(outputs, targets[3], column, d3)
            _add_to(outputs, targets[4], column, d4)
            _add_to(outputs, targets[5], column, d5)


@inline
def prefetch_targets(plan: Plan, example: int, outputs: Array) -> None:
    for block in range(plan.blocks[example, 0], plan.blocks[example, 1]):
        for lane in range(BLOCK):
            prefetch_row(outputs, plan.targets[block, lane])


@inline
def descend(
    plan: Plan,
    example: int,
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

    The hidden rows' steps are added to `errors[rows]`, which may be those rows themselves.
    """
    first, last, rate = plan.blocks[example, 0], plan.blocks[example, 1], plan.rates[example]
    for block in range(first, last):
        targets = _block_rows(plan.targets, block)
        for i in range(n_rows):
            scores = _dot_products(hidden, rows[i], outputs, targets)
            store(steps, i, (block - first) * LANES, scores)
    if softmax:
        loss = _softmax_steps(steps, n_rows, plan.signs, plan.words[example], rate)
    else:
        loss = _logistic_steps(steps, n_rows, plan.signs, first, last, rate)
    for block in range(first, last):
        targets, at = _block_rows(plan.targets, block), (block - first) * LANES
        _update(hidden, errors, rows, n_rows, outputs, targets, steps, at, frozen)
    return loss
