"""Linear SVMs and ridge regression, by dual coordinate descent (Hsieh et al., 2008).

Each output is a problem of its own, and a vector register solves eight at once.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel
from .simd import LANES, absolute, add, divide, fma, load, minimum, multiply, store, subtract, total


class Problem(NamedTuple):
    """Some rows of a sparse matrix, with what they should give."""

    values: Array
    columns: Array
    offsets: Array
    targets: Array  # (rows, outputs), padded with zeros.
    sides: Array  # 1 or -1 where to go past the target that way is no error, as in an SVM; else 0.
    slacks: Array  # For each row, the inverse of what its squared error costs.
    duals: Array  # (rows, outputs): how much of each row the weights hold.


@inline
def _dot(problem: Problem, row: int, matrix: Array, at: int, power: int, result: Any) -> Any:
    """Add the product of a row's values, or their squares, with eight columns of a matrix."""
    for i in range(np.uint64(problem.offsets[row]), np.uint64(problem.offsets[row + 1])):
        value = problem.values[i] if power == 1 else problem.values[i] * problem.values[i]
        result = fma(value, load(matrix, problem.columns[i], at), result)
    return result


@inline
def _on_side(value: Any, side: Any) -> Any:
    """Zero where the signs are opposite."""
    return subtract(value, multiply(side, minimum(multiply(value, side), 0.0)))


@kernel
def dual_coordinate_descent(
    problem: Problem, order: Array, rates: Array, bias_rate: float, weights: Array, biases: Array
) -> None:
    """Take the best step for each row in turn.

    A weight's rate is the inverse of its penalty: the same as scaling its feature by the root.
    """
    for row in order:
        slack = problem.slacks[row]
        for at in range(0, weights.shape[1], LANES):
            target, dual = load(problem.targets, row, at), load(problem.duals, row, at)
            miss = subtract(target, _dot(problem, row, weights, at, 1, load(biases, 0, at)))
            side = load(problem.sides, row, at)
            if total(add(absolute(dual), absolute(_on_side(miss, side)))) == 0:
                continue  # Beyond every margin, as most rows are for most classes.
            curvature = _dot(problem, row, rates, at, 2, add(slack, bias_rate))
            best = _on_side(add(dual, divide(fma(-slack, dual, miss), curvature)), side)
            step = subtract(best, dual)
            store(problem.duals, row, at, best)
            store(biases, 0, at, fma(step, bias_rate, load(biases, 0, at)))
            for i in range(np.uint64(problem.offsets[row]), np.uint64(problem.offsets[row + 1])):
                column = problem.columns[i]
                rate = multiply(problem.values[i], load(rates, column, at))
                store(weights, column, at, fma(step, rate, load(weights, column, at)))
