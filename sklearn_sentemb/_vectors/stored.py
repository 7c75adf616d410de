"""The versions of a stored table, in a pickle and in the native file alike."""

from .._utils.stored import Format, State


def _from_1(state: State) -> State:
    # Without settings of its own, a table was read by that release's default tokenizer.
    settings = state["tokenizer"] or {"lowercase": True, "stop_words": None, "segmenter": None}
    tokenizer = {**settings, "_format_version": 1}
    return {**state, "lookup": "words", "rows": "float32", "tokenizer": tokenizer}


FORMAT = Format(_from_1)
