"""Migrations of search indexes and pair models."""

import numpy as np
from scipy import sparse

from ..._utils.arrays import Array, State

# Snowball's English stemmer used to cut these words as Porter's does.
_STEMMED_ANEW = (
    r"(?:emergen[ct]|evening|inter(?:cit|f|ment|na|n?e?ment|state|val)|lateral|organi|past[ei]"
    r"|universa|universit|[aeo]([a-z])\1(?:ed|ing)).*|.*ogists?"
)


def _vectors(state: State) -> State:
    if not sparse.issparse(rows := state["rows"]):
        return state
    return {"arrays": [rows.data, rows.indices, rows.indptr], "shape": list(map(int, rows.shape))}


def _keywords(state: State) -> State:
    """Its terms were whole words, and it kept no spellings."""
    segments = [
        one | {"ngrams": np.empty(0, np.uint32), "ngram_offsets": np.zeros_like(one["offsets"])}
        for one in state["segments"]
    ]
    return state | {"kind": "whole words", "segments": segments, "porter_words": _STEMMED_ANEW}


def _duplicates(state: State, text_hashes: Array) -> State:
    """Its keys were the hashes of outlines, and its groups those of corrected outlines."""
    _, firsts, places = np.unique(state["groups"], return_index=True, return_inverse=True)
    firsts = firsts[places].astype(np.int64)
    keys = np.concatenate([text_hashes, ~state["keys"], ~state["groups"]])
    keys, places = np.unique(keys, return_index=True)
    return {
        "firsts": firsts,
        "rows": np.column_stack([keys, firsts[places % len(firsts)].astype(np.uint64)]),
        "corrected": np.empty((0, 2), np.uint64),
        "kind": "outlines",
    }


def nearest_texts(state: State) -> State:
    """Its parts were stored one by one, and it admitted any release of the stemmer."""
    if state.pop("n_texts_", None) is None:
        return state
    parts = state["_declared"]
    vectors, keywords, duplicates = map(parts.get, ("vectors", "keywords", "duplicates"))
    numbers = np.arange(len(parts["text_hashes"]))
    contents = {
        "n_rows": len(numbers),
        "numbers": numbers,
        "labels": numbers.astype(np.uint64),
        "text_hashes": parts["text_hashes"],
        "vectors": vectors and _vectors(vectors),
        "keywords": keywords and _keywords(keywords),
        "duplicates": duplicates and _duplicates(duplicates, parts["text_hashes"]),
    }
    return state | {"_declared": {"contents": contents}}
