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
    cost: float  # A linear path's C: what errors cost, against the size of the weights.
    shares: dict[str, float]  # Each path's usual factor, which calibration starts from.

    @property
    def is_discrete(self) -> bool:
        return self.loss != SQUARED

    def usual_factors(self, paths: list[str]) -> dict[str, float]:
        """More paths share the same total."""
        scale = (self.shares["deep"] + self.shares["linear"]) / sum(self.shares[p] for p in paths)
        return {name: self.shares[name] * scale for name in paths}


CLASSES = Task("classes", SOFTMAX, _softmax, 1.0, {"deep": 0.35, "linear": 1.7, "table": 1.0})
TAGS = Task("tags", LOGISTIC, _logistic, 0.3, {"deep": 0.5, "linear": 1.7, "table": 0.7})
NUMBERS = Task("numbers", SQUARED, _squared, 0.6, {"deep": 0.2, "linear": 0.7, "table": 0.4})
TASKS = {task.name: task for task in (CLASSES, TAGS, NUMBERS)}
