"""What the supervised estimators share: labels, weights, validation rows and predictions."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from ._base import TextEmbedder
from ._text.containers import as_rows, is_missing
from ._typing import Array
from ._utils.warn import warn
from .exceptions import SmallSampleWarning

PATIENCE = 3  # Early stopping ends after so many epochs without a better validation loss.


def read_labels(y: Any, n_rows: int | None = None) -> list[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = as_rows(y)
    labels = [row[0] if isinstance(row, tuple | list) and len(row) == 1 else row for row in labels]
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X, but {len(labels)} labels in y.")
    for row, label in enumerate(labels):
        if is_missing(label):
            raise ValueError(f"The label of row {row} is missing. Drop such rows first.")
        if isinstance(label, tuple | list | set | np.ndarray):
            raise ValueError("y has several labels in a row. Use OneVsRestClassifier for that.")
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise ValueError(
                f"y must be class labels, but has continuous scores such as {label}. Round them "
                "into classes, or fit on labelled data first and pass FrozenEstimator(fitted)."
            )
    return labels


def read_scores(y: Any) -> Array:
    try:
        scores = np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "y must be similarity scores. For class labels, put PairFeatures before a classifier."
        ) from error
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    if scores.ndim != 1 or not np.isfinite(scores).all():
        raise ValueError("y must have one finite score for each pair, and no NaN.")
    return scores


def classes_of(labels: list[Any]) -> Array:
    distinct = list(dict.fromkeys(labels))
    if len(distinct) < 2:
        raise ValueError(f"y needs at least 2 classes, but has only {distinct}.")
    try:
        return np.array(sorted(distinct))
    except TypeError:  # Types that have no order, or none among each other.
        return np.array(sorted(distinct, key=repr), dtype=object)


def class_numbers(labels: list[Any], classes: Array) -> Array:
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    if strays := [label for label in labels if label not in numbers]:
        raise ValueError(f"y has the label {strays[0]!r}, which is not among {classes}.")
    return np.array([numbers[label] for label in labels], np.int64)


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {n_rows} finite numbers, none negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights


def apply_class_weight(class_weight: Any, classes: Array, targets: Array, weights: Array) -> Array:
    """Shift the weights between classes, keeping their sum."""
    if class_weight is None:
        return weights
    if class_weight == "balanced":
        weighted: Array = weights / np.bincount(targets, weights)[targets]
    else:
        if strays := [label for label in class_weight if label not in classes.tolist()]:
            raise ValueError(f"class_weight names {strays}, which are not among {classes}.")
        factors = np.array([class_weight.get(label, 1) for label in classes.tolist()], np.float64)
        weighted = weights * factors[targets]
        if not (np.isfinite(factors) & (factors >= 0)).all() or not weighted.any():
            raise ValueError("class_weight must be finite numbers, none negative, not all zero.")
    return weighted * float(weights.sum() / weighted.sum())


def hold_out(groups: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Mark a share of each group's rows for validation, always leaving one to train on."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    sizes = np.bincount(groups)
    quotas = np.minimum(np.round(sizes * fraction), sizes - 1)
    held = np.zeros(len(groups), bool)
    held[order] = np.arange(len(groups)) < (sizes.cumsum() - sizes + quotas)[groups[order]]
    if not held.any():
        warn(
            f"validation_fraction={fraction} of {len(groups)} rows leaves none to validate on, "
            "so there is no early stopping.",
            SmallSampleWarning,
        )
    return held


def should_stop(validation_losses: list[float]) -> bool:
    return len(validation_losses) - int(np.argmin(validation_losses)) > PATIENCE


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
