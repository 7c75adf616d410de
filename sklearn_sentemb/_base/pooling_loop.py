"""Reduce batches of token ids over a table of word vectors."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._kernels.random import fill_uniform
from .._kernels.reduce import power_mean, reduce
from .._text.containers import Texts
from .._text.corpus import Batch, Corpus, count_unknown, map_batches, warn_if_mostly_unknown
from .._text.tokenizer import Segmenter
from .._utils.arrays import read_only
from .._utils.typing import Array
from .._vectors.word_vectors import WordVectors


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

    def pool(
        self,
        out: Array | None = None,
        *,
        weights: Array | None = None,
        powers: Sequence[float] = (1,),
        first: int = 0,
    ) -> Array:
        """Write each power's mean into `out`, from column `first` on.

        Under power 1, a float32 weight for each token multiplies its vector.
        """
        width, offsets = self._table.shape[1], self.corpus.offsets
        if out is None:
            out = np.empty((self.corpus.n_texts, len(powers) * width), np.float32)
        if weights is None:
            weights = np.ones(len(self._ids), np.float32)
        rows = self._table, self._extra, self._ids
        scratch = np.empty((1, width), np.float32), np.empty(width)
        reduce(np.array(powers, float), *rows, weights, offsets, *scratch, out, first)
        for place, power in enumerate(powers):
            if power != 1 and math.isfinite(power):
                values = np.empty(self.corpus.lengths.max())
                power_mean(float(power), *rows, offsets, values, out, first + place * width)
        return out


def embed_batches(
    embed: Callable[[Batch, Array], tuple[int, int]],
    texts: Texts,
    tokenizer: Segmenter,
    out: Array,
    n_jobs: int | None,
) -> None:
    """Let `embed` fill each batch's rows, and warn by its tally of unknown and of all tokens."""
    unknown = total = 0
    for tally in map_batches(lambda batch: embed(batch, out[batch.rows]), texts, tokenizer, n_jobs):
        unknown, total = unknown + tally[0], total + tally[1]
    warn_if_mostly_unknown(unknown, total)
