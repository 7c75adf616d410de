"""Migrations of the command's model files."""

from ..._utils.arrays import State


def model_file(state: State) -> State:
    """A model of a frame had the texts in one column, which was named after the option."""
    return state | {"frame_texts": ["--text"] if state.get("feature_columns") else []}
