"""The migration of the cascade."""

import numpy as np

from ..._utils.arrays import State


def estimator(state: State) -> State:
    """Its blend was fixed."""
    if "fast_" not in state:
        return state
    weight = 0.5 if state["_declared"]["has_tags"] else 0.7
    return state | {"factors_": np.full(2, weight), "offset_": 0.0}
