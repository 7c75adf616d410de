"""The mean of word vectors, weighted by TF-IDF."""

import numpy as np

from .._base.pooling_loop import Pooler
from .._text.containers import Texts
from .._text.corpus import Batch
from .._utils.typing import Array
from .base import IdCounts, PoolingEmbedder, token_weights


class TfidfEmbedder(PoolingEmbedder):
    """Embed a text as the mean of its words' vectors, weighted by TF-IDF.

    The row is ``sum(tf * idf * vector) / sum(tf * idf)``.

    Parameters
    ----------
    vectors, unknown, tokenizer, normalize, memory, n_jobs, random_state, verbose
        As for :class:`MeanEmbedder`.

    Attributes
    ----------
    idf_ : ndarray of shape (n_words,)
        ``ln((1 + n_texts) / (1 + df)) + 1`` as in scikit-learn, for each of the table's words.
    word_vectors_ : WordVectors
    tokenizer_ : callable

    Examples
    --------
    >>> model = TfidfEmbedder({"the": [1, 0], "cat": [0, 1]}).fit(["the cat", "the"])
    >>> model.idf_.round(2)
    array([1.  , 1.41])
    """

    def _learn(self, texts: Texts) -> None:
        def once_per_text(batch: Batch) -> tuple[Array, int]:
            corpus = batch.encode(self.word_vectors_._vocabulary)
            owners = np.repeat(np.arange(corpus.n_texts) << 32, corpus.lengths)
            pairs = np.sort(owners | corpus.ids.view(np.uint32))
            return pairs[np.diff(pairs, prepend=-1) != 0].astype(np.int32), corpus.n_texts

        frequencies, n_texts = IdCounts(len(self.word_vectors_), self._hashed_), 0
        for ids, more_texts in self._map(once_per_text, texts):
            frequencies.add(ids)
            n_texts += more_texts
        self._hashes_ = frequencies.hashes
        self.idf_, self._unknown_idf_ = (
            np.log((1 + n_texts) / (1 + counts)) + 1
            for counts in (frequencies.known, np.append(frequencies.unknown, 0))
        )

    def _pool(self, pooler: Pooler, out: Array) -> None:
        corpus = pooler.corpus
        weights = token_weights(corpus.ids, self.idf_, self._hashes_, self._unknown_idf_)
        lengths = corpus.lengths[corpus.lengths > 0]
        if len(lengths):
            sums = np.add.reduceat(weights, lengths.cumsum() - lengths, dtype=np.float64)
            weights *= np.repeat((lengths / sums).astype(np.float32), lengths)
        pooler.pool(out, weights=weights)
