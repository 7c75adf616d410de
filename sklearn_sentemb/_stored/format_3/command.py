"""Migrations of the command's model files."""

from collections.abc import Callable

from ..._utils.arrays import State


def _manifest(state: State) -> State:
    """A model of a frame had the texts in one column, which was named after the option."""
    return state | {"joined_into": "--text" if state.get("feature_columns") else None}


MIGRATIONS: dict[str, Callable[[State], State]] = {"ModelFile": _manifest}
