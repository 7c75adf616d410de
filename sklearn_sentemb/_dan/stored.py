"""The versions of the deep averaging network's stored state."""

import numpy as np

from .._kernels.random import hash_texts
from .._text.vocabulary import Vocabulary
from .._utils.arrays import read_only, within
from .._utils.stored import Format, State, declare
from .branch import damaged
from .deep import without_padding

_USUAL_ROWS = 1000.0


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


def _input_from_2(reader: State) -> State:
    chars, offsets = reader["features"]["chars"], np.array(reader["features"]["offsets"], np.int64)
    if offsets.ndim != 1 or (np.diff(offsets) < 0).any() or not within(offsets, 0, len(chars) + 1):
        raise damaged()
    hashes = np.empty(len(offsets) - 1, np.uint64)
    hash_texts(read_only(chars, np.uint32), offsets, hashes)
    kept = "ngram_range", "char_ngram_range", "table", "is_frozen", "numbering"
    return {name: reader[name] for name in kept} | {"hashes": hashes}


def _from_2(state: State) -> State:
    """Version 2 spelled its features out, found its readers by position, and counted no rows."""
    if (old := state["_declared"].get("model")) is None:
        return state
    names = ["table" if reader["table"] else "words" for reader in old["readers"]]
    branches = {
        name: {
            "arrays": arrays,
            "input": "words" if name == "linear" else names[-1],
            "factor": old["factors"][name],
        }
        for name, arrays in old["paths"].items()
    }
    n_rows = _USUAL_ROWS
    if linear := old["paths"].get("linear"):
        n_rows, frequencies = float(linear["n_texts"][0]), linear["frequencies"]
        # The inputs were not summed, but each was its features' IDFs at length 1.
        idf = 1 - np.log((1 + frequencies) / (1 + n_rows))
        sums = frequencies * idf * np.sqrt(n_rows / max(frequencies @ idf**2, 1e-30))
        branches["linear"]["arrays"] = linear | {"input_sums": sums}
    model = {
        "task": old["task"],
        "inputs": dict(zip(names, map(_input_from_2, old["readers"]), strict=True)),
        "branches": branches,
        "is_seen": np.ones(old["paths"]["deep"]["sizes"][-1], bool),
        "offset": old["offset"],
        "totals": [n_rows] * 3,
        "n_seen": n_rows,
        "n_fitted": n_rows,
        "n_texts": np.inf,  # Its probabilities were never shrunk.
        "words": old["readers"][-1]["words"],
    }
    return state | {"_declared": state["_declared"] | {"model": model}}


FORMAT = Format(_from_1, _from_2)
