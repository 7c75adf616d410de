"""The base class of the estimators that give one row for each text, and how two rows combine."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from .._kernels.means import scale_rows
from .._text.containers import Texts, count_texts, is_one_text, read_texts, read_training_texts
from .._utils.arrays import Array
from .._utils.errors import check_memory
from .._utils.params import Rule, options, sequence
from .estimator import Estimator

# Rows of this length suit the default penalty of scikit-learn's linear models.
AUTO_LENGTH = 4.0

# Written to work on NumPy arrays, SciPy's sparse arrays and PyTorch's tensors.
PAIR_FEATURES: dict[str, Callable[[Any, Any], Any]] = {
    "u": lambda u, v: u,
    "v": lambda u, v: v,
    "abs_difference": lambda u, v: abs(u - v),
    "product": lambda u, v: u * v,
}
FEATURE_NAMES = Rule(
    f"a list of distinct names from {list(PAIR_FEATURES)}",
    lambda names: sequence(options(*PAIR_FEATURES)).accepts(names) and len({*names}) == len(names),
)


class TextEmbedder(TransformerMixin, Estimator):
    """Turns each text into a float32 row. Subclasses give `_fit` and `_n_features`.

    They also give `_embed`, or else `_transform` if they scale the rows themselves.
    """

    normalize: Any
    _auto_length = AUTO_LENGTH

    def _fit(self, texts: Texts, y: Any) -> None:
        raise NotImplementedError

    def _embed(self, texts: Texts, out: Array) -> None:
        raise NotImplementedError

    @property
    def _n_features(self) -> int:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from texts.

        Parameters
        ----------
        X : iterable of str, or of lists of tokens
        y : array-like, default=None
            Unsupervised methods ignore it.
        """
        with self._fitting(X):
            self._fit(read_training_texts(X), y)
        return self

    def transform(self, X: Any) -> Array:
        """Return a float32 array with one row for each text."""
        self._check_fitted()
        if not is_one_text(X) or (row := self._embed_one(X[0])) is None:
            return self._completed(self._transform(texts := self._read_rows(X)), texts)
        if length := self._row_length:
            scale_rows(row, length)
        return self._completed(row, X)

    def _completed(self, rows: Array, texts: Texts) -> Array:
        """A subclass may add columns here, which `_n_outputs` then counts."""
        return rows

    @property
    def _n_outputs(self) -> int:
        return self._n_features

    def _read_rows(self, X: Any) -> Texts:
        return read_texts(X)

    def _embed_one(self, text: str) -> Array | None:
        """The row that `_embed` would give, if there is a quicker way to it."""
        return None

    @property
    def _row_length(self) -> float:
        """The length that rows are scaled to, or 0 if they stay as they are."""
        return self._auto_length if self.normalize == "auto" else float(bool(self.normalize))

    def _new_rows(self, texts: Texts) -> Array:
        n_texts, width = count_texts(texts), self._n_features
        check_memory(n_texts * width, f"an output of {n_texts:,} rows and {width:,} columns")
        return np.empty((n_texts, width), np.float32)

    def _transform(self, texts: Texts) -> Array:
        rows = self._new_rows(texts)
        self._embed(texts, rows)
        if length := self._row_length:
            scale_rows(rows, length)
        return rows

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Equal to ``fit(X, y).transform(X)``, but reads ``X`` only once."""
        with self._fitting():
            texts = read_texts(X)
        self.fit(texts, y, **fit_params)
        self._keep_column_names(X)
        return self._completed(self._transform(texts), texts)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the input's column, the class in lower case, and their number."""
        self._check_fitted()
        return numbered(
            self._output_prefix(input_features) + type(self).__name__.lower(), self._n_outputs
        )


def numbered(prefix: str, count: int) -> Array:
    return np.array([f"{prefix}{i}" for i in range(count)], dtype=object)
