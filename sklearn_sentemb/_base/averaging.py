"""The base class of the estimators that pool a table's rows, such as by their mean."""

import threading
from collections.abc import Mapping
from itertools import compress
from typing import ClassVar

import numpy as np

from .._kernels.jit import unchecked
from .._kernels.means import centre_rows, mean_of_known, new_scratch, scale_rows
from .._kernels.simd import LANES
from .._stored.state import Field
from .._text.containers import Texts, count_texts
from .._text.lookups.base import FEWEST_UNKNOWN, Match
from .._text.tokenizer import Segmenter
from .._text.tokens import Corpus
from .._utils.arrays import Array, read_only
from .._utils.threads import cached_property
from .._vectors.rows import NO_WEIGHTS
from .._vectors.table import Table, TokenVectors
from .._vectors.word_vectors import WordVectors, table_of
from .embedder import TextEmbedder

LONGEST_SHORT_TEXT = 2000
FEWEST_TEXTS = 100  # For "auto" to centre or standardise by.
# The centre is shrunk as if so many more rows were zero, so that texts all alike keep a direction.
_PRIOR_TEXTS = 10
_TEXTS_FOR_CENTRE = 10_000  # Reading all would cost an eighth of a short training.


def _sampled(texts: Texts) -> Texts:
    """At random, since the rows may be sorted, but alike in every fit."""
    n_texts = count_texts(texts)
    draws = np.random.default_rng(0).random(n_texts, np.float32)
    return compress(texts, draws * n_texts <= _TEXTS_FOR_CENTRE)


class OneText:
    """Reads one short text without batches, threads or allocations. `weights` has one for each row.

    Its methods return None if the text must go the usual way, which also warns of unknown tokens.
    """

    def __init__(self, table: Table, tokenizer: Segmenter, weights: Array = NO_WEIGHTS) -> None:
        rows, self._lock = table.rows, threading.Lock()
        self._found = Corpus(np.zeros(LONGEST_SHORT_TEXT, np.int32), np.zeros(2, np.int64))
        self._read = table.lookup.short_reader(tokenizer, self._found)
        self._shape, self._mean = (1, rows.width), None
        is_summable = rows.width >= LANES and len(weights) in (0, table.lookup.n_rows)
        if rows.summable is not None and is_summable and rows.file is None:
            scratch = np.empty(LONGEST_SHORT_TEXT, np.float32), *new_scratch(rows.width)
            weights = read_only(weights, np.float32)
            self._mean = unchecked(mean_of_known, *rows.summable, *self._found, weights, *scratch)

    def match(self, text: str) -> Match | None:
        if self._read is None or len(text) > LONGEST_SHORT_TEXT or not self._lock.acquire(False):
            return None
        try:
            if not self._read(text):
                return None
            ids, offsets = self._found
            corpus = Corpus(ids[: offsets[1]].copy(), offsets.copy())
        finally:
            self._lock.release()
        return Match(corpus) if np.count_nonzero(corpus.ids < 0) < FEWEST_UNKNOWN else None

    def mean(self, text: str) -> Array | None:
        """The mean of the known tokens' rows, which is quicker than pooling a `match`."""
        if self._read is None or self._mean is None:
            return None
        if len(text) > LONGEST_SHORT_TEXT or not self._lock.acquire(False):
            return None
        try:
            row = np.empty(self._shape, np.float32)
            return row if self._read(text) and self._mean(row) < FEWEST_UNKNOWN else None
        finally:
            self._lock.release()


class AveragingEmbedder(TextEmbedder):
    """It takes the plain mean of `word_vectors_`, unless a subclass has a `_pool` of its own."""

    _stored: ClassVar[Mapping[str, str | Field]] = {"centre": "_centre_"}

    word_vectors_: WordVectors
    tokenizer_: Segmenter
    _centre_: Array | None = None
    _hashed_ = False  # Whether unknown tokens get vectors from their hashes.

    @property
    def _table(self) -> Table:
        return table_of(self.word_vectors_)

    @property
    def _n_features(self) -> int:
        return self._table.rows.width

    def _pool(self, match: Match, out: Array) -> None:
        TokenVectors(match, self._table.rows, self._hashed_).pool(out)

    def _learn_centre(self, texts: Texts) -> None:
        """Plain means share one long direction, which keeps a linear model from converging."""

        def add_up(match: Match) -> tuple[Array, int]:
            self._pool(match, rows := np.empty((match.corpus.n_texts, len(total)), np.float32))
            return rows.sum(axis=0, dtype=np.float64), int(rows.any(axis=1).sum())

        if self.normalize != "auto":
            return
        total, n_texts, sample = np.zeros(self._n_features), 0, _sampled(texts)
        for more, n_more in self._table.lookup.map(add_up, sample, self.tokenizer_, self.n_jobs):
            total, n_texts = total + more, n_texts + n_more
        if n_texts >= FEWEST_TEXTS:
            self._centre_ = (total / (n_texts + _PRIOR_TEXTS)).astype(np.float32)

    def _centred(self, rows: Array) -> Array:
        """In place. A text without any vector keeps its zeros."""
        if self._centre_ is not None and self.normalize == "auto":
            if self._centre_.shape != rows.shape[1:]:
                raise ValueError("The stored centre does not fit the word vectors.")
            centre_rows(rows, read_only(self._centre_, np.float32))
        return rows

    def _transform(self, texts: Texts) -> Array:
        def embed(match: Match, rows: Array) -> None:
            self._pool(match, rows)
            self._centred(rows)
            if length := self._row_length:  # Here, while the rows are in the CPU's cache.
                scale_rows(rows, length)

        out = self._new_rows(texts)
        self._table.lookup.fill(out, embed, texts, self.tokenizer_, self.n_jobs)
        return out

    @cached_property
    def _one_text_(self) -> OneText:
        return OneText(self._table, self.tokenizer_)

    def _embed_one(self, text: str) -> Array | None:
        if not self._hashed_ and (row := self._quick_mean(text)) is not None:
            return self._centred(row)
        if (match := self._one_text_.match(text)) is None:
            return None
        self._pool(match, row := np.empty((1, self._n_features), np.float32))
        return self._centred(row)

    def _quick_mean(self, text: str) -> Array | None:
        """What `_pool` would give, if one kernel can do that."""
        return self._one_text_.mean(text)
