"""The migrations of the transformers and the poolings."""

from typing import Any

from ..._utils.arrays import State


def pooling(state: State) -> State:
    return state | {"spelling": 0}


def transformer(state: State, **added: Any) -> State:
    """All windows but a text's last were full, also after tuning. Int8 had one scale a text."""
    state, declared = state | added, state["_declared"]
    if "settings" not in declared:
        return state
    settings = declared["settings"] | {"even_windows": False, "layers": None}
    if settings["backend"] == "onnx-int8":
        settings["backend"] = "onnx-int8-by-text"
    return state | {"_declared": declared | {"settings": settings}}
