"""The migration of a frame's columns."""

from ..._utils.arrays import State


def with_layout(state: State) -> State:
    """For any estimator that stores a `layout`."""
    return state
