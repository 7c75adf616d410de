"""What the four pooling embedders share."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import clone

from .._base.averaging import AveragingEmbedder
from .._base.estimator import parameters
from .._kernels.sketch import WIDTH
from .._stored.state import Field
from .._text.containers import Texts
from .._text.lookups.base import Match
from .._text.tokenizer import AnyTokenizer, Segmenter
from .._utils.arrays import Array, Seed, places_among
from .._utils.params import AUTO, BOOLEAN, SHARE, auto, options
from .._vectors.sources import resolve_vectors
from .._vectors.table import TokenVectors
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import Word2VecVectorizer
from .spelling import SpellingPart

Result = TypeVar("Result")

_SPELLING_SHARE = 0.75
_LENGTH_WITH_SPELLING = 2.5  # With more columns, a linear model needs more of its penalty.


class IdCounts:
    """Counts of a table's rows and, if they are to get vectors, of unknown tokens' hashes."""

    def __init__(self, n_words: int, with_unknown: bool) -> None:
        self.known = np.zeros(n_words)
        self._with_unknown = with_unknown
        self._hashes, self._amounts = [np.empty(0, np.int32)], [np.empty(0)]

    def add(self, ids: Array, amounts: Array | None = None) -> None:
        amounts = np.ones(len(ids)) if amounts is None else amounts
        is_known = ids >= 0
        np.add.at(self.known, ids[is_known], amounts[is_known])
        if self._with_unknown:
            self._hashes.append(ids[~is_known])
            self._amounts.append(amounts[~is_known])
            # Merging only once the backlog is as large as the merged part keeps this linear.
            if sum(map(len, self._hashes)) >= 2 * len(self._hashes[0]):
                self.unknown()

    def unknown(self) -> tuple[Array, Array]:
        """The sorted hashes, and their counts."""
        hashes, places = np.unique(np.concatenate(self._hashes), return_inverse=True)
        counts = np.bincount(places, np.concatenate(self._amounts)).astype(np.float64)
        self._hashes, self._amounts = [hashes], [counts]
        return hashes, counts


def token_weights(ids: Array, known: Array, hashes: Array, unknown: Array) -> Array:
    """Weigh each token. `unknown` has a weight for each sorted hash, then one for all others."""
    weights = known.take(ids, mode="clip").astype(np.float32, copy=False)
    if len(ids) and ids.min() < 0:
        is_unknown = ids < 0
        weights[is_unknown] = unknown[places_among(hashes, ids[is_unknown])]
    return weights


@parameters
class PoolingEmbedder(AveragingEmbedder):
    """Subclasses may give `_pool`, and `_learn` if they take other statistics from the texts."""

    _rules = {
        "unknown": options("skip", "hash"),
        "normalize": AUTO | BOOLEAN,
        "spelling": AUTO | SHARE,
    }
    _default_parts = {"vectors": Word2VecVectorizer}
    _stored = {
        "hashes_unknown_tokens": "_hashed_",
        "spelling": Field("_spelling_", SpellingPart.to_state, SpellingPart.from_state),
    }
    _spelling_ = cast(SpellingPart | None, None)  # An annotation would make it a parameter.

    vectors: Any = None
    _: KW_ONLY
    spelling: float | str = "auto"
    unknown: str = "skip"
    tokenizer: AnyTokenizer = None
    normalize: bool | str = "auto"
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def _resolve(self, source: Any, texts: Texts, y: Any) -> tuple[WordVectors, Segmenter]:
        return resolve_vectors(Word2VecVectorizer() if source is None else source, self, texts, y)

    def _fit(self, texts: Texts, y: Any) -> None:
        self._hashed_ = self.unknown == "hash"
        self.word_vectors_, self.tokenizer_ = self._resolve(self.vectors, texts, y)
        self._learn(texts)
        self._learn_spelling(texts, self.tokenizer_)

    @property
    def _is_explicit(self) -> bool:
        """Whether the settings ask for the method as it was published."""
        return not self.normalize

    @property
    def spelling_share(self) -> float:
        """What ``spelling`` stands for."""
        usual = _SPELLING_SHARE if self.vectors is None and not self._is_explicit else 0.0
        return float(auto(self.spelling, usual))

    def with_own_table(self, vectors: Any) -> Self:
        """Return a clone that takes these ``vectors`` for those that it would train itself."""
        cloned: Self = clone(self)
        return cloned.set_params(vectors=vectors, spelling=self.spelling_share)

    def _learn_spelling(self, texts: Texts, tokenizer: Segmenter) -> None:
        if share := self.spelling_share:
            self._spelling_ = SpellingPart.fit(texts, share, tokenizer, self.n_jobs)

    def _completed(self, rows: Array, texts: Texts) -> Array:
        if self._spelling_ is None:
            return rows
        length = 1.0 if self._row_length == 1 else _LENGTH_WITH_SPELLING
        return self._spelling_.appended_to(rows, texts, length, self.n_jobs)

    @property
    def _n_outputs(self) -> int:
        return self._n_features + (WIDTH if self._spelling_ else 0)

    def _learn(self, texts: Texts) -> None:
        self._learn_centre(texts)

    def _map(self, function: Callable[[Match], Result], texts: Texts) -> Iterator[Result]:
        return self._table.lookup.map(function, texts, self.tokenizer_, self.n_jobs)

    def _token_vectors(self, match: Match) -> TokenVectors:
        return TokenVectors(match, self._table.rows, self._hashed_)

    def _new_counts(self) -> IdCounts:
        return IdCounts(self._table.n_words, self._hashed_ or self._table.lookup.has_parts)
