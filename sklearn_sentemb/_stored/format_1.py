"""Migrations from format 1 (release 0.1) to format 2, by the name of the class.

They work on plain arrays and use no live code, which could change how old files open.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._utils.arrays import Array, State

_PADDING = 8  # Rows were stored with zeros up to a multiple of this width.


def _declare(state: State, **old_names: str) -> State:
    """Private attributes were stored under their own names."""
    declared = {name: state.pop(old) for name, old in old_names.items() if old in state}
    return {**state, "_declared": declared}


def _words_of(word_vectors: Any) -> State:
    state = word_vectors.__getstate__()
    return {"chars": state["chars"], "offsets": state["offsets"]}


def _tokenizer(state: State) -> State:
    return _declare({**state, "simplify_chinese": False, "rules": 1}, rules="rules")


def _word_vectors(state: State) -> State:
    # Without settings of its own, a table was read by that release's default tokenizer.
    settings = state["tokenizer"] or {"lowercase": True, "stop_words": None, "segmenter": None}
    return state | {
        "lookup": "words",
        "rows": "float32",
        "phrases": "given",
        "variant_rules": np.ones(1, np.int32),
        "joints": np.zeros(0, np.uint8),
        "tokenizer": {**settings, "_format_version": 1},
    }


def _word2vec(state: State) -> State:
    state |= {"char_ngram_range": None, "phrases": False, "vectors": None, "freeze_known": False}
    if "output_vectors_" in state:
        state["_weights_"] = {
            "table": state.pop("word_vectors_"),
            "outputs": state.pop("output_vectors_"),
            "tree": state.pop("_tree_"),
            "origin": None,
        }
    return _declare(state, loss="_loss_", weights="_weights_", tokens_read="_n_tokens_")


def _unpadded(matrix: Array, size: int) -> Array:
    blocks = matrix.reshape(len(matrix), -1, -(-size // _PADDING) * _PADDING)
    return blocks[:, :, :size].reshape(len(matrix), -1).copy()


def _doc2vec(state: State) -> State:
    for model in state.get("_models_", []):
        size = state["word_vectors_"].vectors.shape[1]
        model["inputs"] = _unpadded(model["inputs"], size) if model["window"] else None
        model["outputs"] = _unpadded(model["outputs"], size)
    return _declare(state, objective="_objective_", models="_models_")


_pooling = partial(
    _declare,
    hashes_unknown_tokens="_hashed_",
    unknown_hashes="_hashes_",
    unknown_idf="_unknown_idf_",
    is_usif="_usif_",
    word_weights="_weights_",
    unknown_weights="_unknown_weights_",
    component_shares="_shares_",
    tokenizers="_tokenizers_",
    powers="_powers_",
)


def _dan(state: State) -> State:
    """It had only the deep branch, on word n-grams, with no calibration."""
    state |= {"char_ngram_range": None, "linear_path": False}
    if "_state_" in state:
        table, is_pretrained = state.pop("_table_"), state.pop("_is_pretrained_")
        # Without vectors, a column of zeros stood in for a table.
        words = None if is_pretrained else _words_of(table)
        reader = {
            "ngram_range": state.pop("_ngram_range_"),
            "char_ngram_range": None,
            "table": table if is_pretrained else None,
            "is_frozen": state.pop("_frozen_"),
            "numbering": words,
            "features": state.pop("_grams_"),
            "words": words or {"chars": np.zeros(0, np.uint32), "offsets": np.zeros(1, np.int64)},
        }
        deep = state.pop("_state_")
        deep["embeddings"] = deep["embeddings"][:, : deep["sizes"][0]]
        deep["weights"] = deep["weights"][:, : deep["sizes"][:-1].max()]
        state["_model_"] = {
            "task": "classes",
            "readers": [reader],
            "paths": {"deep": deep},
            "factors": {"deep": 1.0},
            "offset": 0.0,
        }
    return _declare(state, model="_model_")


def _network(state: State) -> State:
    if "_weights_" in state:
        if not state.pop("_is_pretrained_"):  # A column of zeros stood in for a table.
            state["_words_"], state["_table_"] = _words_of(state["_table_"]), None
        weights = state["_weights_"].items()
        state["_weights_"] = {name: a for name, a in weights if not name.startswith("decoders.")}
    return _declare(
        state,
        table="_table_",
        words="_words_",
        learnt_ids="_learnt_",
        max_length="_max_length_",
        architecture="_config_",
        weights="_weights_",
        n_features="_width_",
    )


def _context_network(state: State) -> State:
    """These had no bag of words, and Quick-Thoughts had no other encoder than the GRU."""
    if "_config_" in state:
        state["_config_"] = {"encoder": "gru", "has_bag": False} | state["_config_"]
    return _network({"encoder": "gru"} | state)


_pairs = partial(_declare, angular="_angular_", features="_features_", width="_width_")

MIGRATIONS: dict[str, Callable[[State], State]] = {
    "Tokenizer": _tokenizer,
    "WordVectors": _word_vectors,
    "Word2VecVectorizer": _word2vec,
    "Doc2VecTransformer": _doc2vec,
    "MeanEmbedder": _pooling,
    "TfidfEmbedder": _pooling,
    "SIFSentenceEmbedder": _pooling,
    "PowerMeanEmbedder": _pooling,
    "DANClassifier": _dan,
    "SelfAttentiveClassifier": _network,
    "InferSentEmbedder": _network,
    "SkipThoughtEmbedder": _context_network,
    "QuickThoughtsEmbedder": _context_network,
    "UniversalSentenceEmbedder": _context_network,
    "SentenceBERTEmbedder": partial(_declare, checkpoint="_source_", settings="_settings_"),
    "PairFeatures": _pairs,
    "PairSimilarity": _pairs,
}
