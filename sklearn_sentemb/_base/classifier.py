"""The base class of the embedders that also classify."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from .._utils.typing import Array
from .embedder import TextEmbedder


class TextClassifier(ClassifierMixin, TextEmbedder):
    """A classifier whose `transform` gives its inner representation. Subclasses give `_logits`."""

    classes_: Array

    def _logits(self, X: Any) -> Array:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Array:
        """Return each text's probability for each of ``classes_``."""
        self._check_fitted()
        probabilities: Array = softmax(self._logits(X).astype(np.float64), axis=1)
        return probabilities

    def predict(self, X: Any) -> Array:
        """Return each text's most probable label."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels
