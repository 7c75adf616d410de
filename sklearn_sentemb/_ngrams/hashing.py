"""Dense vectors that depend on no training texts."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy import sparse

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._features.counts import count_terms
from .._features.featurizer import as_range
from .._features.hashing import NGRAM_RULES, Range
from .._text.containers import Texts, batches
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.params import AUTO, BOOLEAN
from .._utils.stored import Format
from .._utils.typing import Array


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
    _format = Format()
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
            counts = count_terms(group, self.tokenizer_, self._ngram_range_, self._char_range_)
            present = (counts.words + counts.characters).sign()
            out[start : start + len(group)] = (present @ self._projection(counts.hashes)).toarray()
            start += len(group)

    def _projection(self, hashes: Array) -> sparse.csr_array:
        """For each hash, a row with 1 or -1 in one column."""
        signs = np.where(hashes >> 63, np.float32(-1), np.float32(1))
        columns, offsets = (hashes % self._width_).astype(np.int64), np.arange(len(hashes) + 1)
        return sparse.csr_array((signs, columns, offsets), (len(hashes), self._width_))
