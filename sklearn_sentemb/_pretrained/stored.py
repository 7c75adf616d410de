"""The versions of the pretrained estimators' stored state."""

import os
from functools import partial

from .._utils.stored import Format, State, declare


def _with_model_name(state: State) -> State:
    return state | {"model_": os.fspath(state["model"])} if "revision_" in state else state


def _sentence_bert_from_2(state: State) -> State:
    """Models of version 1 had no prompt of their own, and cut long texts."""
    old = {"prompt": None, "long_texts": "cut"}
    declared = dict(state["_declared"])
    if "settings" in declared:
        declared["settings"] = old | declared["settings"]
    return old | _with_model_name(state) | {"_declared": declared}


SENTENCE_BERT_FORMAT = Format(
    partial(declare, checkpoint="_source_", settings="_settings_"), _sentence_bert_from_2
)
STATIC_FORMAT = Format(_with_model_name)
