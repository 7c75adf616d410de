"""The mean of word vectors: plain, or weighted by TF-IDF."""

import numpy as np

from .._text.containers import Texts
from .._text.lookups.base import Match
from .._utils.arrays import Array
from .base import PoolingEmbedder, token_weights


class MeanEmbedder(PoolingEmbedder):
    """Embed a text as the mean of its words' vectors.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors. An estimator that yields ``word_vectors_`` is cloned and fitted on the
        same texts, unless it is frozen. None stands for a default ``Word2VecVectorizer``.
    spelling : float or "auto", default="auto"
        The share of a cosine that goes to 1,024 further columns, of character n-grams. They know
        unseen words too. With them, rows have length 2.5, or 1 under ``normalize=True``. "auto" is
        0.75, but 0 given ``vectors`` or ``normalize=False``.
    unknown : {"skip", "hash"}, default="skip"
        Leave unknown tokens out, or give each a stable random vector. A text with no vector
        at all becomes a row of zeros.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        None takes the settings that the vectors were trained with, else the default ones.
    normalize : bool or "auto", default="auto"
        True scales each output row to length 1, and False leaves it as it is. "auto" suits the
        defaults of scikit-learn's linear models: it subtracts the mean row of the texts in ``fit``,
        given 100 or more, and scales to length 4.
    memory : path or joblib.Memory, default=None
        Keep trained word vectors here, for other fits on the same texts.
    n_jobs : int, default=None
        Threads; -1 uses every core.
    random_state : int, generator or None, default=None
        Seeds an estimator in ``vectors`` that has no seed of its own.
    verbose : bool, default=False
        Show that estimator's progress.

    Attributes
    ----------
    word_vectors_ : WordVectors
    tokenizer_ : callable

    Examples
    --------
    >>> model = MeanEmbedder({"good": [1, 0], "film": [0, 3]}, normalize=False)
    >>> model.fit_transform(["Good film!"])
    array([[0.5, 1.5]], dtype=float32)
    """


class TfidfEmbedder(PoolingEmbedder):
    """Embed a text as the mean of its words' vectors, weighted by TF-IDF.

    Before it is scaled, the row is ``sum(tf * idf * vector) / sum(tf * idf)``.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors. An estimator that yields ``word_vectors_`` is cloned and fitted on the
        same texts, unless it is frozen. None stands for a default ``Word2VecVectorizer``.
    spelling : float or "auto", default="auto"
        The share of a cosine that goes to 1,024 further columns, of character n-grams. They know
        unseen words too. With them, rows have length 2.5, or 1 under ``normalize=True``. "auto" is
        0.75, but 0 given ``vectors`` or ``normalize=False``.
    unknown : {"skip", "hash"}, default="skip"
        Leave unknown tokens out, or give each a stable random vector. A text with no vector at all
        becomes a row of zeros.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool or "auto", default="auto"
        True scales each output row to length 1, and False leaves it as it is. "auto" suits the
        defaults of scikit-learn's linear models: it subtracts the mean row of the texts in ``fit``,
        given 100 or more, and scales to length 4.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads; -1 uses every core.
    random_state : int, generator or None, default=None
        Seeds an estimator in ``vectors`` that has no seed of its own.
    verbose : bool, default=False
        Show the progress of an estimator in ``vectors``.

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

    _stored = {"unknown_hashes": "_hashes_", "unknown_idf": "_unknown_idf_"}

    def _learn(self, texts: Texts) -> None:
        frequencies, n_texts = self._new_counts(), 0
        found = self._map(lambda match: (match.corpus.once_per_text(), match.corpus.n_texts), texts)
        for ids, more_texts in found:
            frequencies.add(ids)
            n_texts += more_texts

        def idf(counts: Array) -> Array:
            return np.asarray(np.log((1 + n_texts) / (1 + counts)) + 1)

        self._hashes_, unknown = frequencies.unknown()
        self.idf_, self._unknown_idf_ = idf(frequencies.known), idf(np.append(unknown, 0))
        self._learn_centre(texts)

    def _quick_mean(self, text: str) -> None:
        return None

    def _pool(self, match: Match, out: Array) -> None:
        tokens = self._token_vectors(match)
        corpus = tokens.corpus
        weights = token_weights(corpus.ids, self.idf_, self._hashes_, self._unknown_idf_)
        lengths = corpus.lengths[corpus.lengths > 0]
        if len(lengths):
            sums = np.add.reduceat(weights, lengths.cumsum() - lengths, dtype=np.float64)
            weights *= np.repeat((lengths / sums).astype(np.float32), lengths)
        tokens.pool(out, weights=weights)
