"""The migration of the transformers."""

from ..._utils.arrays import State


def transformer(state: State) -> State:
    """All windows but a text's last were full, also after tuning."""
    declared = state["_declared"]
    if "settings" not in declared:
        return state
    settings = declared["settings"] | {"even_windows": False}
    return state | {"_declared": declared | {"settings": settings}}
