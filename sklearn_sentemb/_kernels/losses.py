"""The losses of a network's outputs. Each returns its value, and writes its descent to `errors`.

The outputs and their errors are the last rows of `values` and `errors`.
"""

import math
from typing import Any

import numpy as np

from .._utils.typing import Array
from .jit import inline

SOFTMAX, LOGISTIC, SQUARED = range(3)
LABEL_SMOOTHING = 0.1  # Of the softmax's descent, not of its value.


@inline
def _softmax(values: Array, errors: Array, targets: Array, row: int) -> Any:
    size, peak, normaliser, hit = targets.shape[1], values[-1, 0], 0.0, 0.0
    for unit in range(size):
        peak = max(peak, values[-1, unit])
    for unit in range(size):
        errors[-1, unit] = math.exp(values[-1, unit] - peak)
        normaliser += errors[-1, unit]
        hit += targets[row, unit] * values[-1, unit]
    for unit in range(size):
        smoothed = (1 - LABEL_SMOOTHING) * targets[row, unit] + LABEL_SMOOTHING / size
        errors[-1, unit] = smoothed - errors[-1, unit] / normaliser
    return math.log(normaliser) + peak - hit


@inline
def _logistic(values: Array, errors: Array, targets: Array, row: int) -> Any:
    loss = 0.0
    for unit in range(targets.shape[1]):
        value, target = values[-1, unit], targets[row, unit]
        larger = np.float32(1) / (np.float32(1) + math.exp(-abs(value)))  # Of the two chances.
        errors[-1, unit] = target - (larger if value > 0 else 1 - larger)
        loss += max(value, 0) - target * value - math.log(larger)
    return loss


@inline
def _squared(values: Array, errors: Array, targets: Array, row: int) -> Any:
    loss = 0.0
    for unit in range(targets.shape[1]):
        errors[-1, unit] = targets[row, unit] - values[-1, unit]
        loss += errors[-1, unit] ** 2 / 2
    return loss


@inline
def descend(loss: int, values: Array, errors: Array, targets: Array, row: int) -> Any:
    if loss == SOFTMAX:
        return _softmax(values, errors, targets, row)
    if loss == LOGISTIC:
        return _logistic(values, errors, targets, row)
    return _squared(values, errors, targets, row)
