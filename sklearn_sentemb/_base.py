"""What every text estimator shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._text.containers import Texts, count_texts, read_texts
from ._text.tokenizer import TOKENIZER
from ._typing import Array
from ._utils.arrays import unit_rows
from ._utils.params import COMMON_RULES, Rule, check_params
from ._utils.stored import StoredEstimator
from ._vectors.sources import SOURCE

T = TypeVar("T")

_SHARED_RULES = {**COMMON_RULES, "tokenizer": TOKENIZER, "vectors": SOURCE}
_ROWS_AT_ONCE = 2**10


@dataclass_transform(eq_default=False)
def parameters(estimator: type[T]) -> type[T]:
    """Make the class's fields, and its ancestors', a constructor that only stores them."""
    return dataclass(eq=False, repr=False)(estimator)


class Estimator(StoredEstimator):
    """Checks parameters at `fit`, and is either wholly fitted or not at all.

    Everything that `fit` learns has a name that ends in an underscore, private or not.
    """

    _rules: ClassVar[dict[str, Rule]] = {}

    def _check_params(self) -> None:
        rules = dict(_SHARED_RULES)
        for ancestor in reversed(type(self).__mro__):
            rules.update(vars(ancestor).get("_rules", {}))
        check_params(self, rules)

    def _take_fitted_state(self) -> dict[str, Any]:
        return {name: self.__dict__.pop(name) for name in list(vars(self)) if name.endswith("_")}

    @contextmanager
    def _fitting(self, resume: bool = False) -> Iterator[None]:
        """Undo a failed fit. One that resumes must replace what it updates, not change it."""
        before = self._take_fitted_state()
        before = before if resume else {}
        self.__dict__.update(before)
        try:
            self._check_params()
            yield
        except BaseException:
            self._take_fitted_state()
            self.__dict__.update(before)
            raise

    def _check_fitted(self) -> None:
        # scikit-learn's check costs more than embedding a short text.
        if not any(name.endswith("_") for name in vars(self)):
            check_is_fitted(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = []
        return tags


class TextEmbedder(TransformerMixin, Estimator):
    """Turns each text into a float32 row. Subclasses give `_fit`, `_embed` and `_n_features`."""

    normalize: bool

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
        with self._fitting():
            self._fit(read_training_texts(X), y)
        return self

    def transform(self, X: Any) -> Array:
        """Return a float32 array with one row for each text."""
        self._check_fitted()
        return self._transform(read_texts(X))

    def _transform(self, texts: Texts) -> Array:
        rows = np.empty((count_texts(texts), self._n_features), np.float32)
        self._embed(texts, rows)
        if self.normalize:
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                rows[start : start + _ROWS_AT_ONCE] = unit_rows(rows[start : start + _ROWS_AT_ONCE])
        return rows

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Equal to ``fit(X, y).transform(X)``, but reads ``X`` only once."""
        with self._fitting():
            texts = read_texts(X)
        return self.fit(texts, y, **fit_params)._transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the class, in lower case, and their number."""
        self._check_fitted()
        return numbered(type(self).__name__.lower(), self._n_features)


def numbered(prefix: str, count: int) -> Array:
    return np.array([f"{prefix}{i}" for i in range(count)], dtype=object)


def check_has_texts(texts: Texts) -> None:
    if next(iter(texts), None) is None:
        raise ValueError("There are no texts to fit on. If X is an iterator, it may be used up.")


def read_training_texts(X: Any) -> Texts:
    check_has_texts(texts := read_texts(X))
    return texts
