"""Texts as vectors of their hashed n-grams, with no word vectors."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from .._base.embedder import TextEmbedder, numbered
from .._base.estimator import Estimator, parameters
from .._features.hashes import Range
from .._features.terms import NGRAM_RULES, TermCounts, as_range, count_terms
from .._text.containers import Texts, batches, read_texts, read_training_texts
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._text.tokens import kept_offsets
from .._utils.arrays import Array, places_among
from .._utils.params import AUTO, BOOLEAN, NONE, integer


@parameters
class NgramVectorizer(TransformerMixin, Estimator):
    """Sparse TF-IDF of words, word n-grams and character n-grams, for a linear model or a search.

    It keeps only the hashes of the n-grams, so a stored model spells out no training text. Counts
    are dampened by a logarithm. The word features of a row have length 1, and so have its
    character features.

    Parameters
    ----------
    ngram_range : (int, int) or None, default=(1, 2)
        The shortest and the longest run of words that is a feature. None suits similarity: it
        keeps only the character n-grams, and the words of one character, as in Chinese.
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
    ngram_range: Range | None = (1, 2)
    char_ngram_range: Range | None = (3, 5)
    char_min_df: int = 1
    max_features: int | None = None
    tokenizer: AnyTokenizer = None

    _rules = {
        **NGRAM_RULES,
        "ngram_range": NONE | NGRAM_RULES["ngram_range"],
        "char_min_df": integer(1),
        "max_features": NONE | integer(1),
    }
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
        """Name the columns by the input's column, the class in lower case, and their number."""
        self._check_fitted()
        return numbered(
            self._output_prefix(input_features) + type(self).__name__.lower(), len(self.hashes_)
        )

    def _count(self, texts: Texts) -> TermCounts:
        return count_terms(texts, self.tokenizer_, self._ngram_range_, self._char_range_)

    def _fit(self, X: Any) -> TermCounts:
        with self._fitting(X):
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            self._ngram_range_ = self.ngram_range and as_range(self.ngram_range)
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
        columns = places_among(self.hashes_, counts.hashes)
        return self._tfidf(counts.words, columns) + self._tfidf(counts.characters, columns)

    def _tfidf(self, counts: sparse.csr_array, columns: Array) -> sparse.csr_array:
        """Rows of length 1. `columns` has the model's column for each of `counts`, or -1."""
        indices = columns.astype(counts.indices.dtype)[counts.indices]
        is_known = indices >= 0
        indices, offsets = indices[is_known], kept_offsets(counts.indptr, is_known)
        values = (1 + np.log(counts.data[is_known])) * self.idf_[indices]
        sizes = np.diff(offsets)
        lengths = np.sqrt(np.add.reduceat(values**2, offsets[:-1][sizes > 0]))
        values /= np.repeat(lengths, sizes[sizes > 0])
        shape = len(sizes), len(self.idf_)
        return sparse.csr_array((values, indices, offsets.astype(indices.dtype)), shape)


@parameters
class HashingEmbedder(TextEmbedder):
    """Hash a text's words and character n-grams into a dense vector.

    It learns nothing, so vectors of different runs and files lie in one space. It knows spelling
    and no meaning: each distinct n-gram of a text adds 1 or -1 to the column that its hash names.

    Parameters
    ----------
    vector_size : int, default=1024
        The number of columns. The more there are, the fewer n-grams share one.
    ngram_range : (int, int), default=(1, 1)
        The shortest and the longest run of words that is a feature.
    char_ngram_range : (int, int) or None, default=(3, 5)
        The same for runs of characters within a word. None leaves them out.
    tokenizer : Tokenizer, "whitespace", "jieba" or callable, default=None
        Cuts a text into words. None is ``Tokenizer()``.
    normalize : bool or "auto", default="auto"
        True scales each row to length 1. "auto" scales it to length 4, which suits the default
        penalty of scikit-learn's linear models.

    Attributes
    ----------
    tokenizer_ : callable

    Examples
    --------
    >>> one, other = HashingEmbedder().fit(["cats"]), HashingEmbedder().fit(["taxes"])
    >>> bool((one.transform(["a dog"]) == other.transform(["a dog"])).all())
    True
    """

    vector_size: int = 1024
    _: KW_ONLY
    ngram_range: Range = (1, 1)
    char_ngram_range: Range | None = (3, 5)
    tokenizer: AnyTokenizer = None
    normalize: bool | str = "auto"

    _rules = {**NGRAM_RULES, "normalize": BOOLEAN | AUTO}
    _stored = {
        "ngram_range": "_ngram_range_",
        "char_ngram_range": "_char_range_",
        "width": "_width_",
    }

    def _fit(self, texts: Texts, y: Any) -> None:
        self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        self._ngram_range_ = as_range(self.ngram_range)
        self._char_range_ = self.char_ngram_range and as_range(self.char_ngram_range)
        self._width_ = int(self.vector_size)

    @property
    def _n_features(self) -> int:
        return self._width_

    def _embed(self, texts: Texts, out: Array) -> None:
        start = 0
        for group in batches(texts):
            ranges, rows = (self._ngram_range_, self._char_range_), out[start : start + len(group)]
            words, characters, hashes = count_terms(group, self.tokenizer_, *ranges)
            present = words + characters
            signs = np.where(hashes >> 63, np.float32(-1), np.float32(1))[present.indices]
            columns = (hashes % self._width_).astype(present.indices.dtype)[present.indices]
            # This adds up the signs that share a column.
            sparse.csr_array((signs, columns, present.indptr), rows.shape).toarray(out=rows)
            start += len(group)
