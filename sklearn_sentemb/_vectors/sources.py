"""Turn whatever `vectors=` holds into a table."""

import os
from collections.abc import Mapping
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._text.containers import Texts
from .._text.tokenizer import Segmenter, resolve_tokenizer
from .._utils.cache import cache_folder
from .._utils.nested import unfitted_copy
from .._utils.params import NONE, PATH, instance, offering
from .sharing import load_shared
from .table_cache import cached_table
from .word_vectors import WordVectors

SOURCE = (
    NONE
    | PATH
    | instance("a WordVectors", WordVectors)
    | offering("gensim's KeyedVectors", "index_to_key")
    | instance("a mapping of words to vectors", Mapping)
    | offering("an estimator that yields word_vectors_", "fit")
)


def _table_of(estimator: Any) -> WordVectors:
    table = getattr(estimator, "word_vectors_", None)
    if not isinstance(table, WordVectors):
        raise ValueError(f"vectors={estimator!r} has no table in word_vectors_ once fitted.")
    return table


def _from_estimator(source: Any, outer: Any, texts: Texts, y: Any) -> tuple[WordVectors, Any]:
    if isinstance(source, FrozenEstimator):
        return _table_of(source), getattr(source, "tokenizer_", None)
    estimator = unfitted_copy(source, "vectors")
    own = estimator.get_params(deep=False)
    for name in ("random_state", "n_jobs", "tokenizer", "verbose", "memory"):
        if name in own and (own[name] is None or own[name] is False):
            estimator.set_params(**{name: getattr(outer, name, None)})

    def train() -> WordVectors:
        return _table_of(estimator.fit(texts, y))

    if (folder := cache_folder(getattr(outer, "memory", None))) is None:
        table = train()
    else:
        # A user's own estimator may read y without saying so.
        is_ours = type(estimator).__module__ == "sklearn_sentemb"
        reads_y = not is_ours or estimator.__sklearn_tags__().target_tags.required
        table = cached_table(folder, train, estimator, texts, y if reads_y else None)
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
