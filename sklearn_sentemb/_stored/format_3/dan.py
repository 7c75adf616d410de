"""The migration of the DAN."""

from collections.abc import Callable

import numpy as np

from ..._utils.arrays import State
from .frames import with_layout


def _with_groups(featurizer: State) -> State:
    """The features' groups were not kept, so all count as words. Only shrinking needs them."""
    return featurizer | {"groups": np.ones(len(featurizer["hashes"]), np.uint8)}


def _dan(state: State) -> State:
    """It had no rates of single texts, and once shrunk it ignored the share of known words."""
    declared = dict(state["_declared"])
    if model := declared.get("model"):
        inputs = {name: _with_groups(one) for name, one in model["inputs"].items()}
        added = {"inputs": inputs, "rates": None, "empty_offsets": {}, "kept_share": 1.0}
        declared["model"] = model | added
        if model["is_shrunk"] and (familiarity := declared.get("familiarity")):
            declared["familiarity"] = familiarity | {"weights": familiarity["weights"] * [1, 0, 1]}
    return with_layout(state | {"_declared": declared})


MIGRATIONS: dict[str, Callable[[State], State]] = {"DANClassifier": _dan, "DANRegressor": _dan}
