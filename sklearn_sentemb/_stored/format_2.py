"""Migrations from format 2 (release 0.2) to format 3, by the name of the class.

Format 2 numbered each class's versions apart, so the classes that were new in it say version 1.
They have no migration from format 1, and pass on to these.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from .._utils.arrays import Array, State

_USUAL_ROWS = 1000.0  # For a DAN that kept no count of its training rows.


def _with_declared(state: State, **values: Any) -> State:
    """Add private values to a fitted estimator. An unfitted one has none."""
    return state | {"_declared": state["_declared"] and state["_declared"] | values}


def _tokenizer(state: State) -> State:
    """The rules were a number, 1 or 2."""
    flags = "folds_variants", "drops_stop_words_last", "compiles_subclasses"
    rules = dict.fromkeys(flags, state["_declared"]["rules"] > 1)
    return _with_declared(state, rules=rules | {"lowers_titles": False})


def _word_vectors(state: State) -> State:
    if "variant_rules" in state:
        state["folds_variants"] = state.pop("variant_rules").tolist() != [1]
    return state


def _word2vec(state: State) -> State:
    return state | {"min_df": 1}


def _ngram_hashes(ids: Array, offsets: Array) -> Array:
    """SplitMix64, chained over each n-gram's ids."""
    starts, lengths = offsets[:-1], np.diff(offsets)
    hashes = np.zeros(len(starts), np.uint64)
    for place in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > place)
        steps = ids.astype(np.uint32)[starts[rows] + place].astype(np.uint64) + np.uint64(1)
        bits = hashes[rows] + steps * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[rows] = bits ^ (bits >> np.uint64(31))
    return hashes


def _dan_input(reader: State) -> State:
    kept = "ngram_range", "char_ngram_range", "table", "is_frozen", "numbering"
    hashes = _ngram_hashes(reader["features"]["chars"], reader["features"]["offsets"])
    return {name: reader[name] for name in kept} | {"hashes": hashes}


def _dan(state: State) -> State:
    """It spelled its features out, found its inputs by position, and counted no rows."""
    if (old := state["_declared"].get("model")) is None:
        return state
    names = ["table" if reader["table"] else "words" for reader in old["readers"]]
    branches = {
        name: {
            "arrays": {key.replace("_history", "_squares"): one for key, one in arrays.items()},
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
        "inputs": dict(zip(names, map(_dan_input, old["readers"]), strict=True)),
        "branches": branches,
        "is_seen": np.ones(old["paths"]["deep"]["sizes"][-1], bool),
        "is_shrunk": False,
        "offset": old["offset"],
        "totals": [n_rows] * 3,
        "n_seen": n_rows,
        "n_fitted": n_rows,
        "n_texts": np.inf,  # Its probabilities were never shrunk.
        "words": old["readers"][-1]["words"],
    }
    return _with_declared(state, model=model)


def _network(name: str, state: State) -> State:
    """It always cut long texts, and did not name its architecture."""
    config = {"dropout": 0, "width": 1} | state["_declared"].get("architecture", {})
    has_bag = config.pop("has_bag", None)
    config["architecture"] = f"{name} without a bag" if has_bag is False else name
    config["hashes_unknown_words"] = bool(has_bag)
    return _with_declared(state | {"long_texts": "cut"}, architecture=config, reads_whole=False)


def _with_model_name(state: State) -> State:
    return state | {"model_": os.fspath(state["model"])} if "revision_" in state else state


def _sentence_bert(state: State) -> State:
    """Models that came from format 1 had no prompt of their own, and cut long texts."""
    old = {"prompt": None, "long_texts": "cut"}
    settings = old | state["_declared"].get("settings", {})
    return _with_declared(old | _with_model_name(state), settings=settings)


def _nearest_texts(state: State) -> State:
    """It knew its texts only by their vectors."""
    state = state | {"keyword_weight": 0.5, "algorithm": "exact"}
    if (rows := state.pop("vectors_", None)) is not None:
        state["n_texts_"] = rows.shape[0]
        hashes = np.arange(rows.shape[0], dtype=np.uint64)
        state["_declared"] = {"vectors": {"rows": rows}, "text_hashes": hashes}
    return state


def _from_margins(model: Any, line: list[float], has_tags: bool, X: Any) -> Array:
    (slope, intercept), margins = line, model.decision_function(X)
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    return np.asarray(
        expit(slope * margins + intercept) if has_tags else softmax(slope * margins, 1)
    )


def _model_file(state: State) -> State:
    """The command's model files had no manifest, but attributes added to the estimator.

    For an SVM, one of them was the line from its margins to log-odds.
    """
    estimator = state["estimator"]
    added: State = estimator.__dict__
    if (line := added.pop("margin_line_", None)) is not None:
        added["predict_proba"] = partial(_from_margins, estimator, line, bool(added.get("tags_")))
    return state | {
        "text_columns": added.pop("text_columns_", []),
        "joined_columns": added.pop("joined_columns_", []),
        "tags": added.pop("tags_", None),
    }


MIGRATIONS: dict[str, Callable[[State], State]] = {
    "Tokenizer": _tokenizer,
    "WordVectors": _word_vectors,
    "Word2VecVectorizer": _word2vec,
    "Doc2VecTransformer": _word2vec,
    "DANClassifier": _dan,
    "DANRegressor": _dan,
    "SelfAttentiveClassifier": partial(_network, "self-attentive"),
    "InferSentEmbedder": partial(_network, "infersent"),
    "SkipThoughtEmbedder": partial(_network, "skip-thought"),
    "QuickThoughtsEmbedder": partial(_network, "quick-thoughts"),
    "UniversalSentenceEmbedder": partial(_network, "universal"),
    "SentenceBERTEmbedder": _sentence_bert,
    "StaticEmbedder": _with_model_name,
    "NearestTexts": _nearest_texts,
    "ModelFile": _model_file,
}
