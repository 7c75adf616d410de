"""Reduce batches of token ids over a table of word vectors."""

from collections.abc import Callable

import numpy as np

from ._kernels import pool
from ._kernels.random import fill_uniform
from ._text.containers import Texts
from ._text.encoding import Batch, Corpus, count_unknown, map_batches, warn_if_mostly_unknown
from ._text.tokenizer import Segmenter
from ._typing import Array
from ._utils.arrays import read_only
from ._vectors.word_vectors import WordVectors


class Pooler:
    """One batch, looked up in one table. Unknown tokens are skipped, or get hashed vectors."""

    def __init__(self, batch: Batch, table: WordVectors, hashed: bool = False) -> None:
        corpus = batch.encode(table._vocabulary)
        self.tally = count_unknown(corpus)
        self.corpus: Corpus = corpus if hashed or not self.tally[0] else corpus.known()
        self._table, self._ids = table.vectors, self.corpus.ids
        extra = np.empty((0, self._table.shape[1]), np.float32)
        if hashed and self.tally[0]:
            is_unknown = corpus.ids < 0
            hashes, rows = np.unique(corpus.ids[is_unknown], return_inverse=True)
            self._ids = corpus.ids.copy()
            self._ids[is_unknown] = -1 - rows
            extra = np.empty((len(hashes), self._table.shape[1]), np.float32)
            # As long, on average, as the table's own vectors.
            fill_uniform(-hashes.astype(np.int64), 3**0.5 * table._spread, extra)
        self._extra = read_only(extra, np.float32)

    def _empty(self) -> Array:
        return np.empty((self.corpus.n_texts, self._table.shape[1]), np.float32)

    def _reduce(self, how: int, weights: Array | None = None) -> Array:
        if weights is None:
            weights = np.ones(len(self._ids), np.float32)
        out, carry = self._empty(), np.empty(self._table.shape[1])
        offsets = self.corpus.offsets
        pool.reduce(how, self._table, self._extra, self._ids, weights, offsets, carry, out)
        return out

    def mean(self, weights: Array | None = None) -> Array:
        """Sum the vectors, times a float32 weight for each token, and divide by their number."""
        return self._reduce(pool.SUM, weights)

    def power_mean(self, power: float) -> Array:
        if power == 1:
            return self.mean()
        if np.isinf(power):
            return self._reduce(pool.MAXIMUM if power > 0 else pool.MINIMUM)
        out, values = self._empty(), np.empty(self.corpus.lengths.max())
        pool.power_mean(
            power, self._table, self._extra, self._ids, self.corpus.offsets, values, out
        )
        return out


def embed_batches(
    embed: Callable[[Batch], tuple[Array, tuple[int, int]]],
    texts: Texts,
    tokenizer: Segmenter,
    out: Array,
    n_jobs: int | None,
) -> None:
    """Collect each batch's rows, and warn by its tally of unknown and of all tokens."""

    def fill(batch: Batch) -> tuple[int, int]:
        out[batch.rows], tally = embed(batch)
        return tally

    tallies = list(map_batches(fill, texts, tokenizer, n_jobs))
    warn_if_mostly_unknown(sum(t[0] for t in tallies), sum(t[1] for t in tallies))
