"""What classifiers of labels or tags share, once they have scores."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from .._text.containers import take
from .._utils.arrays import Array
from .estimator import Estimator
from .held_out import USUAL_THRESHOLD, calibrate, f1_threshold, logistic_loss, softmax_loss
from .targets import (
    accuracy,
    as_decisions,
    class_numbers,
    class_weighted,
    classes_of,
    is_tag_matrix,
    label_list,
    read_labels,
    read_named_tags,
    read_tags,
    read_weights,
    sorted_classes,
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
    labels = take(read_labels(y, n_rows), rows)
    return _of_labels(labels, classes_of(labels), weights[rows], class_weight), rows


def _of_labels(
    labels: list[Any], names: Array, weights: Array, class_weight: Any, is_partial: bool = False
) -> Classes:
    numbers = class_numbers(labels, names)
    matrix = sparse.eye_array(len(names), dtype=np.float32, format="csr")[numbers]
    weights = class_weighted(class_weight, names, numbers, weights, is_partial)
    return Classes(names, matrix, weights, has_tags=False)


def _with_labels(known: Array, labels: list[Any]) -> tuple[Array, Array]:
    """The sorted classes with any new labels, and the places in `known` before which those go."""
    if not (new := set(labels) - set(label_list(known))):
        return known, np.empty(0, int)
    names = sorted_classes([*label_list(known), *new])
    is_new = np.array([label in new for label in label_list(names)])
    is_same_type = names.dtype.kind != "O" or known.dtype.kind == "O"
    if len(known) and not (is_same_type and names[~is_new].tolist() == known.tolist()):
        raise ValueError(f"y has the label {new.pop()!r}, which is not of the type of {known}.")
    return names, (~is_new).cumsum()[is_new]


def _with_tags(known: Array, named: Any, n_columns: int) -> tuple[Array, list[int]]:
    """The known tags and then any new ones, and the column of `y` that has each."""
    old = known.tolist()
    names = old if named is None else list(named)
    if not len(set(names)) == len(names) == n_columns or set(old) - set(names):
        given = "" if named is None else f", but names {names}"
        raise ValueError(
            f"y must have one column for each of the tags {known}{given}. To add tags, name all "
            "columns in partial_fit, as a frame's or in classes=."
        )
    new = [name for name in names if name not in old]
    is_same_type = {type(name) for name in new} <= {type(old[0])}
    tags = np.array(old + new, None if is_same_type else object) if new else known
    return tags, list(map(names.index, old + new))


def _known_tags(known: Array, y: Any, n_rows: int) -> sparse.csr_array:
    """The matrix of `y`, with its columns in the order of the known tags."""
    if not is_tag_matrix(y) or (tags := read_tags(y, n_rows)).shape[1] != len(known):
        raise ValueError(f"y must be a matrix with one column for each of the tags {known}.")
    names, old = list(getattr(y, "columns", ())), known.tolist()
    is_numbered = list(range(len(old))) in (names, old)
    if not names or (is_numbered and set(names) != set(old)):
        return tags
    return tags[:, _with_tags(known, names, len(names))[1]]


class ScoringClassifier(ClassifierMixin, Estimator):
    """Subclasses call `_set_classes` in `fit`, and give `_log_odds` or `_decide`."""

    _stored: ClassVar[Any] = {"has_tags": "_has_tags_"}
    _takes_tags: ClassVar[bool] = True
    _has_tags_ = False
    class_weight: Any
    classes_: Array
    threshold_: Any

    def _log_odds(self, X: Any) -> Array:
        """A calibrated score for each row and each class or tag."""
        raise NotImplementedError

    def _decide(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        """What `decide` makes of the log-odds. A subclass may spare the memory for all of them."""
        return decide(self._log_odds(X))

    def _admit_classes(
        self, y: Any, n_rows: int, weights: Array, named: Any
    ) -> tuple[Classes, Array, Array]:
        """Like `read_classes`, for a batch of `partial_fit`. Also give the new classes' places."""
        rows, is_first = np.flatnonzero(weights), not hasattr(self, "classes_")
        places = np.empty(0, int)
        if not is_first and is_tag_matrix(y) != self._has_tags_:
            kind = "a matrix of tags" if self._has_tags_ else "one label for each row"
            raise ValueError(f"y must stay {kind} between calls of partial_fit.")
        if is_tag_matrix(y):
            tags, names = read_named_tags(y, n_rows, self.class_weight, is_partial=True)
            named = getattr(y, "columns", named)
            if is_first:
                names = names if named is None else np.array(list(named))
                self._set_classes(Classes(names, tags, weights, has_tags=True))
            known = self.classes_
            self.classes_, columns = _with_tags(known, named, tags.shape[1])
            places = np.full(len(self.classes_) - len(known), len(known))
            if np.ndim(self.threshold_):  # The user has set one for each tag.
                self.threshold_ = np.insert(self.threshold_, places, USUAL_THRESHOLD)
            tags = tags[rows][:, columns].sorted_indices()
            return Classes(self.classes_, tags, weights[rows], has_tags=True), rows, places
        labels = take(read_labels(y, n_rows), rows)
        more = [] if named is None else read_labels(named)
        known = np.empty(0) if is_first else self.classes_
        self.classes_, found = _with_labels(known, labels + more)
        classes = _of_labels(labels, self.classes_, weights[rows], self.class_weight, True)
        return classes, rows, places if is_first else found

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
        (factor,), offset = calibrate(loss, scores[None], truth, weights, np.array([usual]))
        if self._has_tags_:
            self.threshold_ = f1_threshold(expit(factor * scores + offset), truth, weights)
        return float(factor), offset

    def _chosen(self, scores: Array) -> Array:
        """A matrix with a 1 for each predicted class or tag."""
        if self._has_tags_:
            return np.asarray(expit(scores) >= self.threshold_, int)
        return np.asarray(scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]), int)

    def decision_function(self, X: Any) -> Array:
        """Return the scores from which the probabilities come: log-odds for each class or tag.

        As in scikit-learn, two classes have one score, which is positive for the second.
        """
        self._check_fitted()
        return as_decisions(self._decide(X, np.asarray), self._has_tags_)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability for each of ``classes_``. Tags' need not sum to 1."""
        self._check_fitted()
        return self._decide(X, partial(probabilities_of, has_tags=self._has_tags_))

    def predict(self, X: Any) -> Array:
        """Return each row's most probable label, or a matrix of 0 and 1 for tags."""
        self._check_fitted()
        if self._has_tags_:
            return self._decide(X, self._chosen)
        return self._decide(X, lambda scores: self.classes_.take(scores.argmax(axis=1)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With tags, a row is right if all its tags are.

        A frame's tags are matched by name, unless they or ``classes_`` are only numbered from 0.
        """
        predicted = self.predict(X)
        weights = read_weights(sample_weight, len(predicted))
        if self._has_tags_:
            tags = _known_tags(self.classes_, y, len(predicted))
            return float(accuracy_score(tags, predicted, sample_weight=weights))
        return accuracy(read_labels(y, len(predicted)), predicted, self.classes_, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_tags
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
