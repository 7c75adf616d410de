"""What the four pooling embedders share."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import numpy as np

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.one_text import OneText
from .._base.pooling_loop import fill_rows
from .._text.containers import Texts
from .._text.lookups.base import Match
from .._text.tokenizer import AnyTokenizer, Segmenter
from .._utils.params import options
from .._utils.threads import cached_property
from .._utils.typing import Array, Seed
from .._vectors.sources import resolve_vectors
from .._vectors.token_vectors import TokenVectors
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import NestedWord2VecMixin, Word2VecVectorizer
from .counts import IdCounts
from .stored import FORMAT

Result = TypeVar("Result")


@parameters
class PoolingEmbedder(NestedWord2VecMixin, TextEmbedder):
    """Subclasses give `_pool`, and `_learn` if they take statistics from the texts."""

    _rules = {"unknown": options("skip", "hash")}
    _format = FORMAT
    _stored = {"hashes_unknown_tokens": "_hashed_"}

    vectors: Any = None
    _: KW_ONLY
    unknown: str = "skip"
    tokenizer: AnyTokenizer = None
    normalize: bool | str = False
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

    def _learn(self, texts: Texts) -> None:
        pass

    def _pool(self, tokens: TokenVectors, out: Array) -> None:
        raise NotImplementedError

    def _map(self, function: Callable[[Match], Result], texts: Texts) -> Iterator[Result]:
        return self.word_vectors_._lookup.map(function, texts, self.tokenizer_, self.n_jobs)

    def _token_vectors(self, match: Match) -> TokenVectors:
        return TokenVectors(match, self.word_vectors_._rows, self._hashed_)

    def _new_counts(self) -> IdCounts:
        table = self.word_vectors_
        return IdCounts(len(table), with_unknown=self._hashed_ or table._lookup.has_parts)

    def _embed(self, texts: Texts, out: Array) -> None:
        def embed(match: Match, rows: Array) -> None:
            self._pool(self._token_vectors(match), rows)

        fill_rows(embed, self.word_vectors_._lookup, texts, self.tokenizer_, out, self.n_jobs)

    @cached_property
    def _one_text_(self) -> OneText:
        return OneText(self.word_vectors_._lookup, self.word_vectors_._rows, self.tokenizer_)

    def _embed_one(self, text: str) -> Array | None:
        if (match := self._one_text_.match(text)) is None:
            return None
        row = np.empty((1, self._n_features), np.float32)
        self._pool(self._token_vectors(match), row)
        return row

    @property
    def _n_features(self) -> int:
        return self.word_vectors_._rows.width
