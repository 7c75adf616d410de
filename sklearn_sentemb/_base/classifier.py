"""What classifiers of labels or tags share, once they have scores."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin

from .._utils.arrays import Array
from .estimator import Estimator
from .held_out import USUAL_THRESHOLD, calibrate, f1_threshold, logistic_loss, softmax_loss
from .targets import (
    as_decisions,
    class_numbers,
    class_weighted,
    classes_of,
    is_tag_matrix,
    label_list,
    read_labels,
    read_named_tags,
    read_weights,
)


class Classes(NamedTuple):
    """The labels or tags of some rows."""

    names: Array
    matrix: sparse.csr_array  # (rows, classes), of 0 and 1.
    weights: Array  # Each row's own, times its class's.
    has_tags: bool

    def select(self, rows: Array) -> "Classes":
        return self._replace(matrix=self.matrix[rows], weights=self.weights[rows])

    def groups(self) -> Array:
        """What held-out rows should be spread over: each row's class, or one group for tags."""
        return (
            np.zeros(len(self.weights), int) if self.has_tags else self.matrix.indices.astype(int)
        )

    def y(self) -> Array:
        """As another classifier takes them."""
        return (
            np.asarray(self.matrix.toarray(), int) if self.has_tags else self.names[self.groups()]
        )


def read_classes(
    y: Any, n_rows: int, sample_weight: Any = None, class_weight: Any = None
) -> tuple[Classes, Array]:
    """Return the classes of the rows that have a weight, and the numbers of those rows."""
    weights = read_weights(sample_weight, n_rows)
    rows = np.flatnonzero(weights)
    if is_tag_matrix(y):
        tags, names = read_named_tags(y, n_rows, class_weight)
        return Classes(names, tags[rows], weights[rows], has_tags=True), rows
    labels = read_labels(y, n_rows)
    names = classes_of(labels := [labels[row] for row in rows])
    numbers = class_numbers(labels, names)
    matrix = sparse.eye_array(len(names), dtype=np.float32, format="csr")[numbers]
    weights = class_weighted(class_weight, names, numbers, weights[rows])
    return Classes(names, matrix, weights, has_tags=False), rows


class ScoringClassifier(ClassifierMixin, Estimator):
    """Subclasses call `_set_classes` in `fit`, and give `_log_odds`."""

    _stored = {"has_tags": "_has_tags_"}

    def _log_odds(self, X: Any) -> Array:
        """A calibrated score for each row and each class or tag."""
        raise NotImplementedError

    def _set_classes(self, classes: Classes) -> None:
        self.classes_, self._has_tags_ = classes.names, classes.has_tags
        if classes.has_tags:
            self.threshold_ = USUAL_THRESHOLD

    def _calibrate(self, scores: Array, held_out: Classes, usual: float) -> tuple[float, float]:
        """Return the factor and the offset from scores to log-odds, and set `threshold_`."""
        if not len(scores):
            return usual, 0.0
        truth, loss = held_out.matrix.toarray(), logistic_loss if self._has_tags_ else softmax_loss
        weights = held_out.weights / (held_out.weights.mean() or 1)
        factors, offset = calibrate(loss, scores[None], truth, weights, {"only": usual})
        if self._has_tags_:
            self.threshold_ = f1_threshold(expit(factors["only"] * scores + offset), truth, weights)
        return factors["only"], offset

    def decision_function(self, X: Any) -> Array:
        """Return the scores from which the probabilities come: log-odds for each class or tag.

        As in scikit-learn, two classes have one score, which is positive for the second.
        """
        self._check_fitted()
        return as_decisions(self._log_odds(X), self._has_tags_)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability for each of ``classes_``. Tags' need not sum to 1."""
        self._check_fitted()
        return probabilities_of(self._log_odds(X), self._has_tags_)

    def predict(self, X: Any) -> Array:
        """Return each row's most probable label, or a matrix of 0 and 1 for tags."""
        found = self.predict_proba(X)
        if self._has_tags_:
            return np.asarray(found >= self.threshold_, int)
        return np.asarray(self.classes_[found.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def probabilities_of(log_odds: Array, has_tags: bool) -> Array:
    return np.asarray(expit(log_odds) if has_tags else softmax(log_odds, axis=1))


def confidence_of(probabilities: Array, chosen: Array, has_tags: bool) -> Array:
    """The probability of each row's label or, for tags, of its least sure yes or no."""
    if has_tags:
        return np.asarray(np.where(chosen, probabilities, 1 - probabilities).min(axis=1))
    return np.asarray((probabilities * chosen).max(axis=1))


def probabilities_by(model: Any, X: Any, classes: Array, has_tags: bool) -> Array:
    """Any classifier's, with a column for each of these classes or tags."""
    if not len(X):
        return np.empty((0, len(classes)))
    found = model.predict_proba(X)
    if isinstance(found, list):  # Forests and neighbours give a matrix for each tag.
        return np.column_stack([one[:, 1:].sum(axis=1) for one in found])
    if has_tags:
        return np.asarray(found, float)
    ordered = np.zeros((len(X), len(classes)))
    ordered[:, class_numbers(label_list(model.classes_), classes)] = found
    return ordered
