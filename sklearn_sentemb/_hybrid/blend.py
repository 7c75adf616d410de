"""Add the DAN's scores and the head's, with the factors that suit held-out rows."""

import math
from typing import NamedTuple, Self

import numpy as np

from .._base.held_out import HeldOut, calibrate
from .._dan.branch import CLASSES, TAGS, Task
from .._dan.familiarity import Familiarity
from .._utils.arrays import Array, State


class Blend(NamedTuple):
    factors: Array  # The DAN's and the head's.
    offset: float = 0.0
    familiarity: Familiarity | None = None  # If any rows were held out.

    @classmethod
    def usual(cls, task: Task, n_outputs: int) -> Self:
        """The head's scores are shares of 1, so the more classes, the larger its factor."""
        if task is CLASSES:
            return cls(np.array([0.5, 2 + 1.7 * math.log(n_outputs)]))
        return cls(np.array([0.7, 2.5]), -1.0) if task is TAGS else cls(np.array([0.25, 0.8]))

    @classmethod
    def of(cls, task: Task, held: HeldOut, of_head: Array) -> Self:
        """`held` has the DAN's scores."""
        both, usual = np.stack([held.scores, of_head]), cls.usual(task, of_head.shape[1])
        return cls(*calibrate(task.measure, both, held.truth, held.weights, usual.factors))

    def scores(self, of_dan: Array, of_head: Array) -> Array:
        return np.asarray(self.factors[0] * of_dan + self.factors[1] * of_head + self.offset)

    def to_state(self) -> State:
        return self._asdict() | {"familiarity": self.familiarity and self.familiarity._asdict()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        familiarity = state["familiarity"] and Familiarity(**state["familiarity"])
        return cls(state["factors"], state["offset"], familiarity)
