"""What sets classes, tags and numbers apart. Everything else is the same for all three."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from .._kernels.losses import LOGISTIC, SOFTMAX, SQUARED
from .._utils.typing import Array


def _softmax(scores: Array, targets: Array) -> tuple[Array, Array]:
    logs = log_softmax(scores, axis=1)
    return -(logs * targets).sum(axis=1), np.exp(logs) - targets


def _logistic(scores: Array, targets: Array) -> tuple[Array, Array]:
    return (np.logaddexp(0, scores) - scores * targets).sum(axis=1), expit(scores) - targets


def _squared(scores: Array, targets: Array) -> tuple[Array, Array]:
    return np.square(scores - targets).sum(axis=1) / 2, scores - targets


class Task(NamedTuple):
    name: str
    loss: int  # The kernels' name for `measure`.
    measure: Callable[[Array, Array], tuple[Array, Array]]  # Each row's loss, and its gradient.
    cost: float  # The linear path's C: what errors cost, against the size of the weights.
    table_cost: float  # The table path's.
    # Each path's usual factor, which calibration starts from.
    factors: dict[str, float]
    factors_with_table: dict[str, float]

    @property
    def is_discrete(self) -> bool:
        return self.loss != SQUARED


CLASSES = Task(
    "classes",
    SOFTMAX,
    _softmax,
    cost=1,
    table_cost=8,
    factors={"deep": 0.35, "linear": 1.7},
    factors_with_table={"deep": 0.05, "linear": 0.8, "table": 0.6},
)
TAGS = Task(
    "tags",
    LOGISTIC,
    _logistic,
    cost=0.3,
    table_cost=5,
    factors={"deep": 0.45, "linear": 2.0},
    factors_with_table={"deep": 0.15, "linear": 1.3, "table": 0.5},
)
NUMBERS = Task(
    "numbers",
    SQUARED,
    _squared,
    cost=0.6,
    table_cost=0.5,
    factors={"deep": 0.2, "linear": 0.8},
    factors_with_table={"deep": 0.1, "linear": 0.55, "table": 0.45},
)
TASKS = {task.name: task for task in (CLASSES, TAGS, NUMBERS)}
