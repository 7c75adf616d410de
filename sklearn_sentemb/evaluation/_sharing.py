"""Do each training and encoding once for all named methods, and charge its time to each."""

import time
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._pooling.base import PoolingEmbedder
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._word2vec.word2vec import Word2VecVectorizer
from ._data import Data


class Prepared(NamedTuple):
    """An embedder whose shared work is done, and what that work would have cost it alone."""

    embedder: Any
    fit_seconds: float = 0
    seconds_per_row: float = 0


def _table_maker(embedder: Any) -> Any:
    """The estimator that would learn the embedder's table of vectors, if there is one."""
    if isinstance(embedder, Word2VecVectorizer | StaticEmbedder):
        return embedder
    source = getattr(embedder, "vectors", None)
    if source is None and isinstance(embedder, PoolingEmbedder):
        source = Word2VecVectorizer()
    if not isinstance(source, BaseEstimator) or isinstance(source, FrozenEstimator):
        return None
    unset = [name for name in ("n_jobs", "random_state") if getattr(source, name, 0) is None]
    return clone(source).set_params(**{name: getattr(embedder, name) for name in unset})


def set_memory(estimator: Any, folder: str | None) -> None:
    """Point every transformer inside an estimator, fitted or not, at a cache of encodings."""
    if isinstance(estimator, SentenceBERTEmbedder | StaticEmbedder):
        estimator.memory = folder
    elif isinstance(estimator, BaseEstimator) and not isinstance(estimator, FrozenEstimator):
        steps = [step for _, step in getattr(estimator, "steps", [])]
        for part in [*steps, *vars(estimator).values()]:
            set_memory(part, folder)


class SharedWork:
    """Tables are kept for one fold, and transformers' encodings in `cache` for all folds."""

    def __init__(self, data: Data, cache: str) -> None:
        self._data, self._cache = data, cache
        self._seconds_per_row: float | None = None

    def start_fold(self, train: Any) -> None:
        self._train = train
        self._tables: dict[str, tuple[Any, float]] = {}

    def prepare(self, embedder: Any) -> Prepared:
        if isinstance(embedder, SentenceBERTEmbedder):
            return self._encoded(embedder)
        if (maker := _table_maker(embedder)) is None:
            return Prepared(embedder)
        frozen, seconds = self._trained(maker)
        if maker is embedder:
            return Prepared(frozen, seconds)
        return Prepared(clone(embedder).set_params(vectors=frozen), seconds)

    def _encoded(self, embedder: Any) -> Prepared:
        embedder = clone(embedder).set_params(memory=embedder.memory or self._cache)
        if self._seconds_per_row is None:
            start = time.perf_counter()
            embedder.fit_transform(self._data.texts)
            self._seconds_per_row = (time.perf_counter() - start) / len(self._data.X)
        return Prepared(embedder, 0, self._seconds_per_row)

    def _trained(self, maker: Any) -> tuple[Any, float]:
        key = repr(maker)
        if key not in self._tables:
            rows, y = self._data.rows(self._train), self._data.y[self._train]
            if self._data.width == 2:
                rows, y = [text for pair in rows for text in pair], None
            maker = clone(maker)
            if getattr(maker, "memory", None) is None:
                set_memory(maker, self._cache)
            start = time.perf_counter()
            maker.fit(rows, y)
            self._tables[key] = FrozenEstimator(maker), time.perf_counter() - start
        return self._tables[key]
