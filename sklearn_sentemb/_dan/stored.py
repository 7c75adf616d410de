"""The versions of the deep averaging network's stored state."""

from .._text.vocabulary import Vocabulary
from .._utils.stored import Format, State, declare
from .deep import without_padding


def _from_1(state: State) -> State:
    """Version 1 had only the deep path, on word n-grams, with no calibration."""
    state |= {"char_ngram_range": None, "linear_path": False}
    if "_state_" in state:
        table, is_pretrained = state.pop("_table_"), state.pop("_is_pretrained_")
        # Without vectors, a column of zeros stood in for a table.
        words = None if is_pretrained else table._lookup.vocabulary.to_plain()
        grams = state.pop("_grams_")
        reader = {
            "ngram_range": state.pop("_ngram_range_"),
            "char_ngram_range": None,
            "table": table if is_pretrained else None,
            "is_frozen": state.pop("_frozen_"),
            "numbering": words,
            "features": {"chars": grams["chars"], "offsets": grams["offsets"]},
            "words": words or Vocabulary.of([]).to_plain(),
        }
        state["_model_"] = {
            "task": "classes",
            "readers": [reader],
            "paths": {"deep": without_padding(state.pop("_state_"))},
            "factors": {"deep": 1.0},
            "offset": 0.0,
        }
    return declare(state, model="_model_")


FORMAT = Format(_from_1)
