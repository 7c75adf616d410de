"""Tell a fit that has blown up."""

from .typing import Array

LARGEST_WEIGHT = 1e4


def diverged(learning_rate: float) -> ValueError:
    return ValueError(f"Training diverged. Lower learning_rate, now {learning_rate:g}.")


def check_converged(learning_rate: float, *matrices: Array) -> None:
    for matrix in matrices:
        if not -LARGEST_WEIGHT < matrix.min(initial=0) <= matrix.max(initial=0) < LARGEST_WEIGHT:
            raise diverged(learning_rate)
