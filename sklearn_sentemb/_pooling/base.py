"""What the four pooling embedders share."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.pooling_loop import Pooler, embed_batches
from .._text.containers import Texts
from .._text.corpus import Batch, map_batches
from .._text.tokenizer import AnyTokenizer, Segmenter
from .._utils.params import Rule, options
from .._utils.typing import Array, Seed
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import Word2VecVectorizer

Result = TypeVar("Result")


@parameters
class PoolingEmbedder(TextEmbedder):
    """Subclasses give `_pool`, and `_learn` if they take statistics from the texts."""

    _rules: ClassVar[dict[str, Rule]] = {"unknown": options("skip", "hash")}

    vectors: Any = None
    _: KW_ONLY
    unknown: str = "skip"
    tokenizer: AnyTokenizer = None
    normalize: bool = False
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def set_params(self, **params: Any) -> Self:
        """Set parameters. With ``vectors=None``, ``vectors__*`` reach the default word2vec."""
        nested = any(name.startswith("vectors__") for name in params)
        if nested and params.get("vectors", self.vectors) is None:
            params["vectors"] = Word2VecVectorizer()
        super().set_params(**params)
        return self

    def _resolve(self, source: Any, texts: Texts, y: Any) -> tuple[WordVectors, Segmenter]:
        return resolve_vectors(Word2VecVectorizer() if source is None else source, self, texts, y)

    def _fit(self, texts: Texts, y: Any) -> None:
        self._hashed_ = self.unknown == "hash"
        self.word_vectors_, self.tokenizer_ = self._resolve(self.vectors, texts, y)
        self._learn(texts)

    def _learn(self, texts: Texts) -> None:
        pass

    def _pool(self, pooler: Pooler, out: Array) -> None:
        raise NotImplementedError

    def _map(self, function: Callable[[Batch], Result], texts: Texts) -> Iterator[Result]:
        return map_batches(function, texts, self.tokenizer_, self.n_jobs)

    def _pooler(self, batch: Batch) -> Pooler:
        return Pooler(batch, self.word_vectors_, self._hashed_)

    def _embed_batch(self, batch: Batch, out: Array) -> tuple[int, int]:
        pooler = self._pooler(batch)
        self._pool(pooler, out)
        return pooler.tally

    def _embed(self, texts: Texts, out: Array) -> None:
        embed_batches(self._embed_batch, texts, self.tokenizer_, out, self.n_jobs)

    @property
    def _n_features(self) -> int:
        return int(self.word_vectors_.vectors.shape[1])


class IdCounts:
    """Counts of a table's rows and, if they are to get hashed vectors, of unknown tokens."""

    def __init__(self, n_words: int, hashed: bool) -> None:
        self.known = np.zeros(n_words)
        self.hashes: Array = np.empty(0, np.int32)
        self.unknown: Array = np.empty(0)
        self._hashed = hashed

    def add(self, ids: Array, amounts: Array | None = None) -> None:
        amounts = np.ones(len(ids)) if amounts is None else amounts
        is_known = ids >= 0
        np.add.at(self.known, ids[is_known], amounts[is_known])
        if self._hashed:
            hashes = np.append(self.hashes, ids[~is_known])
            self.hashes, places = np.unique(hashes, return_inverse=True)
            self.unknown = np.bincount(places, np.append(self.unknown, amounts[~is_known]))


def token_weights(ids: Array, known: Array, hashes: Array, unknown: Array) -> Array:
    """Weigh each token. `unknown` has a weight for each sorted hash, then one for all others."""
    weights = known.take(ids, mode="clip").astype(np.float32, copy=False)
    if len(ids) and ids.min() < 0:
        is_unknown = ids < 0
        places = np.searchsorted(hashes, ids[is_unknown])
        was_seen = np.append(hashes, 0)[places] == ids[is_unknown]
        weights[is_unknown] = unknown[np.where(was_seen, places, -1)]
    return weights
