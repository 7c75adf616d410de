"""The base class of the embedders that also classify."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from .._utils.typing import Array
from .embedder import TextEmbedder

_ROWS_AT_ONCE = 2**10


class TextClassifier(ClassifierMixin, TextEmbedder):
    """A classifier whose `transform` gives its inner representation. Subclasses give `_logits`."""

    classes_: Array

    def _logits(self, X: Any) -> Array:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Array:
        """Return each text's probability for each of ``classes_``."""
        self._check_fitted()
        logits = self._logits(X)
        probabilities = np.empty(logits.shape)
        for start in range(0, len(logits), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            probabilities[rows] = softmax(logits[rows].astype(np.float64), axis=1)
        return probabilities

    def predict(self, X: Any) -> Array:
        """Return each text's most probable label."""
        self._check_fitted()
        labels: Array = self.classes_[self._logits(X).argmax(axis=1)]
        return labels
