"""The migration of the DAN."""

import numpy as np

from ..._utils.arrays import State
from .frames import with_layout

_USUAL_FAMILIARITY = {
    "means": np.array([2.0, 0.75, 0]),
    "weights": np.array([0.5, 1.5, 0]),
    "prototypes": np.empty((0, 0), np.float16),
}


def _featurizer(old: State) -> State:
    """The features' groups were not kept, so all count as words. Only shrinking needs them."""
    words = old["numbering"]  # Format 1 numbered its words, where later ones hash them.
    return old | {
        "lookup": {"kind": "word list", **words} if words else {"kind": "hashes"},
        "groups": np.ones(len(old["hashes"]), np.uint8),
    }


def estimator(state: State) -> State:
    """The parts of its model were stored one by one, and it had no rates of single texts."""
    declared = dict(with_layout(state)["_declared"])
    if not (old := declared.get("model")):
        return state
    inputs = {name: _featurizer(one) for name, one in old["inputs"].items()}
    familiarity = declared.pop("familiarity", _USUAL_FAMILIARITY)
    if old["is_shrunk"]:  # It ignored the share of known words.
        familiarity = familiarity | {"weights": familiarity["weights"] * [1, 0, 1]}
    # The classes' sizes were not kept. As equal ones, they change no score.
    is_counted = old["task"] != "numbers" and state["class_weight"] is None
    sizes = is_counted * old["is_seen"] * old["n_seen"] / len(old["is_seen"])
    added = {"rates": None, "empty_offsets": {}, "kept_share": 1.0, "class_sizes": sizes}
    declared["model"] = {
        "ensemble": old | added | {"inputs": inputs},
        "tokenizer": state["tokenizer_"],
        "layout": declared.pop("layout", None),
        "familiarity": familiarity | {"least_known": 0.0},
        "centres": declared.pop("centres", np.zeros(1)),
        "scales": declared.pop("scales", np.ones(1)),
    }
    return state | {"_declared": declared | {"has_tags": old["task"] == "tags"}}
