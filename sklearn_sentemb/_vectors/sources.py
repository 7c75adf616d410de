"""Turn whatever `vectors=` holds into a table."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_memory

from .._text.containers import Texts, batches
from .._text.tokenizer import Segmenter, resolve_tokenizer
from .._utils.files import locked
from .._utils.params import NONE, PATH, instance, offering
from .sharing import load_shared
from .word_vectors import WordVectors

SOURCE = (
    NONE
    | PATH
    | instance("a WordVectors", WordVectors)
    | offering("gensim's KeyedVectors", "index_to_key")
    | instance("a mapping of words to vectors", Mapping)
    | offering("an estimator that yields word_vectors_", "fit")
)


def _fingerprint(texts: Texts) -> str:
    digest = hashlib.sha256()
    for batch in batches(texts):
        digest.update(ascii(batch).encode())
    return digest.hexdigest()


def _train(estimator: Any, texts: Texts, y: Any, key: Any = None) -> WordVectors:
    return _table_of(estimator.fit(texts, y))


def _table_of(estimator: Any) -> WordVectors:
    table = getattr(estimator, "word_vectors_", None)
    if not isinstance(table, WordVectors):
        raise ValueError(f"vectors={estimator!r} has no table in word_vectors_ once fitted.")
    return table


def _from_estimator(source: Any, outer: Any, texts: Texts, y: Any) -> tuple[WordVectors, Any]:
    if isinstance(source, FrozenEstimator):
        return _table_of(source), getattr(source, "tokenizer_", None)
    estimator = clone(source)
    own = estimator.get_params(deep=False)
    for name in ("random_state", "n_jobs", "tokenizer", "verbose", "memory"):
        if name in own and (own[name] is None or own[name] is False):
            estimator.set_params(**{name: getattr(outer, name, None)})
    if (memory := getattr(outer, "memory", None)) is None:
        return _train(estimator, texts, y), getattr(estimator, "tokenizer", None)
    quiet = clone(estimator).set_params(**dict.fromkeys({"verbose", "memory"} & own.keys()))
    labels = y if estimator.__sklearn_tags__().target_tags.required else None
    memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)
    train = memory.cache(_train, ignore=["estimator", "texts", "y"])
    key = quiet, _fingerprint(texts), labels
    with ExitStack() as turn:
        if folder := getattr(memory, "location", None):
            # Workers that reach one fold together would each train it.
            turn.enter_context(locked(Path(folder, f".{joblib.hash(key)}.lock").expanduser()))
            # joblib's first look misses if the writer had used another folder before this one.
            train.check_call_in_cache(estimator, texts, y, key=key)
        table = train(estimator, texts, y, key=key)
    return table, getattr(estimator, "tokenizer", None)


def resolve_vectors(source: Any, outer: Any, texts: Texts, y: Any) -> tuple[WordVectors, Segmenter]:
    """Return the table, and the tokenizer to use with it: the outer estimator's, else its own."""
    tokenizer = None
    if isinstance(source, WordVectors):
        table = source
    elif isinstance(source, str | os.PathLike):
        table = load_shared(source)
    elif hasattr(source, "index_to_key"):
        table = WordVectors.from_gensim(source)
    elif isinstance(source, Mapping):
        table = WordVectors(source.keys(), list(source.values()))
    else:
        table, tokenizer = _from_estimator(source, outer, texts, y)
    return table, resolve_tokenizer(outer.tokenizer or tokenizer or table._tokenizer)
