"""Read `y`: class labels, or scores."""

from typing import Any

import numpy as np

from .._text.containers import as_rows, is_missing
from .._utils.typing import Array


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
