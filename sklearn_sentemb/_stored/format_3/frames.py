"""The migration of a frame's columns."""

import numpy as np

from ..._utils.arrays import State

# Format 3 took the century of a two-digit year from the clock, which stood at 2027 on its release.
_FIRST_YEAR = 1977


def _column(old: State) -> State:
    name, written = "number", {"decimal_comma": old["decimal_comma"], "units": {}}
    if old["kind"] == "date":
        name, written = "POSIX date", {"day_first": old["day_first"], "first_year": _FIRST_YEAR}
    # Only a column with no filled cell had no ranks. How empty the others were is not known, so
    # that only a large batch that is mostly empty gets a warning.
    was_empty = old["kind"] in ("number", "date") and not old["ranks"].any()
    return {
        "name": old["name"],
        "kind": old["kind"],
        "empty_share": 1.0 if was_empty else 0.5,
        "n_words": old["n_words"],
        "turn": 0,
        "format": name,
        "written": written,
        "scale": {"bin_centres": old["marks"], "ranks": old["ranks"], "amounts": old["amounts"]},
        "known_values": np.zeros(0, np.uint64),
        "new_share": 1.0,
        "code_width": 0,
    }


def with_layout(state: State) -> State:
    """For any estimator that stores a `layout`."""
    if "layout" not in (declared := state["_declared"]):
        return state
    return state | {"_declared": declared | {"layout": list(map(_column, declared["layout"]))}}


def with_stand_ins(state: State) -> State:
    """A `FrameVectorizer` had no row that stands in for an empty text."""
    state = with_layout(state)
    if "embedders_" not in state:
        return state
    none = [[np.zeros(0), np.zeros(0)] for _ in state["embedders_"]]
    return state | {"_declared": state["_declared"] | {"stand_ins": none}}
