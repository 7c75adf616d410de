"""Sparse TF-IDF of hashed n-grams."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from .._base.embedder import numbered, read_training_texts
from .._base.estimator import Estimator, parameters
from .._features.counts import TermCounts, count_terms
from .._features.featurizer import as_range
from .._features.hashing import NGRAM_RULES, Range
from .._text.containers import Texts, read_texts
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.params import NONE, integer
from .._utils.stored import Format
from .._utils.typing import Array


@parameters
class NgramVectorizer(TransformerMixin, Estimator):
    """Sparse TF-IDF of words, word n-grams and character n-grams, for a linear model or a search.

    It keeps only the hashes of the n-grams, so a stored model spells out no training text. Counts
    are dampened by a logarithm. The word features of a row have length 1, and so have its
    character features.

    Parameters
    ----------
    ngram_range : (int, int), default=(1, 2)
        The shortest and the longest run of words that is a feature.
    char_ngram_range : (int, int) or None, default=(3, 5)
        The same for runs of characters within a word. None leaves them out.
    char_min_df : int, default=1
        Keep only the character n-grams that occur in so many texts.
    max_features : int, default=None
        Keep only so many n-grams, those that occur in the most texts.
    tokenizer : Tokenizer, "whitespace", "jieba" or callable, default=None
        Cuts a text into words. None is ``Tokenizer()``.

    Attributes
    ----------
    hashes_, idf_ : array of shape (n_features,)
        Each column's hash, and its inverse document frequency.
    tokenizer_ : callable

    Examples
    --------
    >>> vectorizer = NgramVectorizer(char_ngram_range=None)
    >>> vectorizer.fit_transform(["good film", "dull film"]).shape
    (2, 5)
    """

    _: KW_ONLY
    ngram_range: Range = (1, 2)
    char_ngram_range: Range | None = (3, 5)
    char_min_df: int = 1
    max_features: int | None = None
    tokenizer: AnyTokenizer = None

    _rules = {**NGRAM_RULES, "char_min_df": integer(1), "max_features": NONE | integer(1)}
    _format = Format()
    _stored = {"ngram_range": "_ngram_range_", "char_ngram_range": "_char_range_"}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which n-grams occur, and in how many texts."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_array:
        """Equal to ``fit(X).transform(X)``, but reads ``X`` only once."""
        return self._weighted(self._fit(X))

    def transform(self, X: Any) -> sparse.csr_array:
        """Return a sparse float32 array with one row for each text."""
        self._check_fitted()
        return self._weighted(self._count(read_texts(X)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the class, in lower case, and their number."""
        self._check_fitted()
        return numbered(type(self).__name__.lower(), len(self.hashes_))

    def _count(self, texts: Texts) -> TermCounts:
        return count_terms(texts, self.tokenizer_, self._ngram_range_, self._char_range_)

    def _fit(self, X: Any) -> TermCounts:
        with self._fitting():
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            self._ngram_range_ = as_range(self.ngram_range)
            self._char_range_ = self.char_ngram_range and as_range(self.char_ngram_range)
            words, characters, hashes = counts = self._count(read_training_texts(X))
            char_df = np.bincount(characters.indices, minlength=len(hashes))
            char_df[char_df < self.char_min_df] = 0
            df = np.bincount(words.indices, minlength=len(hashes)) + char_df
            commonest = np.argsort(-df, kind="stable")[: np.count_nonzero(df)]
            kept = np.sort(commonest[: self.max_features])
            if not len(kept):
                raise ValueError("The texts have no words, so there is nothing to fit on.")
            self.hashes_ = hashes[kept]
            self.idf_ = (np.log((1 + words.shape[0]) / (1 + df[kept])) + 1).astype(np.float32)
        return counts

    def _weighted(self, counts: TermCounts) -> sparse.csr_array:
        _, found, columns = np.intersect1d(
            counts.hashes, self.hashes_, assume_unique=True, return_indices=True
        )
        words, characters = (self._tfidf(part[:, found], columns) for part in counts[:2])
        return words + characters

    def _tfidf(self, counts: sparse.csr_array, columns: Array) -> sparse.csr_array:
        """Rows of length 1. `columns` has the model's column for each of those of `counts`."""
        indices = columns.astype(counts.indices.dtype)[counts.indices]
        values = (1 + np.log(counts.data)) * self.idf_[indices]
        rows = sparse.csr_array((values, indices, counts.indptr), (counts.shape[0], len(self.idf_)))
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
        return rows
