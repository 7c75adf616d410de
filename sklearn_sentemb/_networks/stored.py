"""The versions of the networks' stored state."""

from .._utils.stored import Format, State, declare


def _from_1(state: State) -> State:
    if "context" in state:
        state.setdefault("encoder", "gru")  # Quick-Thoughts had no other.
    if "_weights_" in state:
        if not state.pop("_is_pretrained_"):  # A column of zeros stood in for a table.
            state["_words_"] = state["_table_"]._lookup.vocabulary.to_plain()
            state["_table_"] = None
        if "context" in state:  # It is Skip-Thought, Quick-Thoughts or USE.
            state["_config_"] = {"encoder": "gru", "has_bag": False} | state["_config_"]
        weights = state["_weights_"].items()
        state["_weights_"] = {name: a for name, a in weights if not name.startswith("decoders.")}
    return declare(
        state,
        table="_table_",
        words="_words_",
        learnt_ids="_learnt_",
        max_length="_max_length_",
        architecture="_config_",
        weights="_weights_",
        n_features="_width_",
    )


def _from_2(state: State) -> State:
    """Version 2 always cut long texts."""
    declared = state["_declared"] and state["_declared"] | {"reads_whole": False}
    return state | {"long_texts": "cut", "_declared": declared}


FORMAT = Format(_from_1, _from_2)
