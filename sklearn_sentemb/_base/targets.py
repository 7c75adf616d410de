"""Read `y` and its weights: class labels, tags, numbers or the scores of pairs."""

from datetime import date, timedelta
from numbers import Number
from operator import eq
from typing import Any

import numpy as np
from scipy import sparse

from .._text.containers import as_rows, is_missing
from .._utils.arrays import Array
from .._utils.errors import NothingToLearn
from .task import read_spelled_numbers


def _plain(value: Any) -> Any:
    """A tensor as Python's numbers. Its own items are tensors, equal to no label.

    What can only be turned into an array becomes one.
    """
    if hasattr(value, "__array__") and not hasattr(value, "shape"):
        return np.asarray(value)
    return value.tolist() if hasattr(value, "detach") else value


def _are_simple(labels: list[Any]) -> bool:
    """Whether all are strings or whole numbers, which need no look at each one."""
    return set(map(type, labels)) <= {str, int, bool, np.str_, np.int64, np.bool_}


def target_rows(y: Any) -> list[Any]:
    """List the rows of `y` by position. A row of one column is its value."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    rows = list(as_rows(y.toarray() if sparse.issparse(y) else _plain(y)))
    if _are_simple(rows):
        return rows
    plain = map(_plain, rows)
    return [row[0] if isinstance(row, tuple | list) and len(row) == 1 else row for row in plain]


def _check_length(n_targets: int, n_rows: int | None) -> None:
    if n_rows is not None and n_targets != n_rows:
        raise ValueError(f"There are {n_rows} rows in X, but {n_targets} labels in y.")


def has_times(y: Any) -> bool:
    """Whether `y` is a column of NumPy's dates or durations, which `tolist` would spoil."""
    dtype = getattr(y, "dtype", None)
    if len(getattr(y, "columns", ())) == 1:
        dtype = np.asarray(y).dtype
    return isinstance(dtype, np.dtype) and dtype.kind in "Mm" and np.size(y) == len(y)


def label_list(labels: Array) -> list[Any]:
    return list(np.ravel(labels) if has_times(labels) else labels.tolist())


def read_labels(y: Any, n_rows: int | None = None) -> list[Any]:
    labels = label_list(np.asarray(y)) if has_times(y) else target_rows(y)
    _check_length(len(labels), n_rows)
    if _are_simple(labels):
        return labels
    for row, label in enumerate(labels):
        if is_missing(label):
            raise ValueError(f"The label of row {row} is missing. Drop such rows first.")
        if isinstance(label, tuple | list | set | np.ndarray):
            raise ValueError(
                "y has several labels in a row. Make them a matrix with MultiLabelBinarizer, and "
                "use DANClassifier or OneVsRestClassifier."
            )
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise ValueError(
                f"y must be class labels, but has continuous scores such as {label}. Use a "
                "regressor such as DANRegressor, round them into classes, or fit on labelled data "
                "first and pass FrozenEstimator(fitted)."
            )
    return labels


def read_partial_labels(y: Any, n_rows: int | None = None) -> list[Any]:
    """The same, with None for each label that is missing or blank."""
    values = label_list(np.asarray(y)) if has_times(y) else target_rows(y)
    _check_length(len(values), n_rows)
    labels = [None if is_missing(one) or str(one).strip() == "" else one for one in values]
    given = read_labels([label for label in labels if label is not None])
    if 2 * given.count(-1) > len(labels) and len(set(given)) > 2:
        raise ValueError("Most labels are -1. To mark a text without a label, use None or NaN.")
    return labels


def is_tag_matrix(y: Any) -> bool:
    """Whether `y` has several columns. An iterator has none."""
    shape: Any = getattr(y, "shape", ())
    if len(shape) == 2:
        return bool(shape[1] > 1)
    first: Any = next(iter(y), None) if hasattr(y, "__len__") else None
    return isinstance(_plain(first), tuple | list | np.ndarray) and len(first) > 1


def read_tags(y: Any, n_rows: int) -> sparse.csr_array:
    """An indicator matrix, dense or sparse."""
    advice = (
        "y has several labels in a row, so it must be a matrix of 0 and 1 with a column for each "
        "tag, as MultiLabelBinarizer makes"
    )
    try:
        matrix = y if sparse.issparse(y) else np.asarray(_plain(y))
        if matrix.dtype.kind not in "biuf":
            matrix = np.array(target_rows(y), np.float64)
        tags = sparse.csr_array(matrix, dtype=np.float32, copy=True)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{advice}, with no missing values.") from error
    _check_length(tags.shape[0], n_rows)
    tags.sum_duplicates()
    tags.eliminate_zeros()
    if len(strays := np.flatnonzero(tags.data != 1)):
        row = np.searchsorted(tags.indptr, strays[0], side="right") - 1
        raise ValueError(f"{advice}. Row {row} has {tags.data[strays[0]]:g}.")
    return tags


def read_named_tags(
    y: Any, n_rows: int, class_weight: Any, is_partial: bool = False
) -> tuple[sparse.csr_array, Array]:
    """The matrix to train on, and its columns' names or else their numbers."""
    if class_weight is not None:
        raise ValueError("class_weight is not for tags. Use sample_weight, or set threshold_.")
    tags = read_tags(y, n_rows)
    if not (is_partial or tags.nnz):
        raise ValueError("y is all zeros: no row has a tag to learn.")
    return tags, np.array(list(getattr(y, "columns", range(tags.shape[1]))))


def read_numbers(y: Any, n_rows: int) -> Array:
    """One column of regression targets, or several."""
    rows = target_rows(y)
    _check_length(len(rows), n_rows)
    if any(isinstance(row, str) for row in rows):
        rows = read_spelled_numbers(rows)
    try:
        numbers = np.array(rows, np.float64).reshape(n_rows, -1)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must be numbers, as many in each row, with none missing ({error}). For labels, "
            "use a classifier."
        ) from error
    if not (is_finite := np.isfinite(numbers).all(axis=1)).all():
        raise ValueError(
            f"The target of row {is_finite.argmin()} is missing (NaN) or infinite. Drop such rows "
            "first."
        )
    return numbers


def read_scores(y: Any) -> Array:
    try:
        scores = np.asarray(_plain(y), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "y must be similarity scores. For class labels, use PairClassifier."
        ) from error
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    if scores.ndim != 1 or not np.isfinite(scores).all():
        raise ValueError("y must have one finite score for each pair, and no NaN.")
    return scores


def sorted_classes(distinct: list[Any]) -> Array:
    try:
        ordered = sorted(distinct)
    except TypeError:  # Types that have no order, or none among each other.
        return np.array(sorted(distinct, key=repr), dtype=object)
    typed = np.array(ordered)  # It drops a string's trailing NUL, and may round a large number.
    return typed if label_list(typed) == ordered else np.array(ordered, dtype=object)


def classes_of(labels: list[Any]) -> Array:
    distinct = list(dict.fromkeys(labels))
    if len(distinct) < 2:
        raise ValueError(f"y needs at least 2 classes, but has at most one class: {distinct}.")
    return sorted_classes(distinct)


def class_numbers(labels: list[Any], classes: Array) -> Array:
    numbers = {label: number for number, label in enumerate(label_list(classes))}
    return np.array([numbers[label] for label in labels], np.int64)


def _kind(label: Any) -> type:
    return next((one for one in (str, Number) if isinstance(label, one)), type(label))


def _comparable(label: Any) -> Any:
    """NumPy's times are equal across units, but not to Python's. They have no time zones."""
    if isinstance(label, date) and not getattr(label, "tzinfo", None):
        return np.datetime64(label)
    return np.timedelta64(label) if isinstance(label, timedelta) else label


def accuracy(labels: list[Any], predicted: Array, classes: Array, weights: Array) -> float:
    """scikit-learn's refuses labels that are objects, such as dates."""
    if not labels:
        raise ValueError("There are no rows to score.")
    known, chosen = label_list(classes), label_list(predicted)
    if not _are_simple(known):
        known, chosen, labels = (list(map(_comparable, one)) for one in (known, chosen, labels))
    kinds, strays = set(map(_kind, known)), set(labels).difference(known)
    if misfits := sorted(repr(label) for label in strays if _kind(label) not in kinds):
        raise ValueError(
            f"y has labels such as {misfits[0]}, but the classes are of another type, such as "
            f"{known[0]!r}."
        )
    return float(np.average(list(map(eq, labels, chosen)), weights=weights))


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {n_rows} finite numbers, none negative.")
    if not weights.any():
        raise NothingToLearn("sample_weight is zero for every row.")
    return weights


def class_weighted(
    class_weight: Any, classes: Array, targets: Array, weights: Array, is_partial: bool = False
) -> Array:
    """Each row's weight, times its class's. In a stream, more classes may be still to come."""
    if class_weight is None:
        return weights
    if class_weight == "balanced":
        balanced: Array = weights / np.bincount(targets, weights)[targets]
        return balanced * float(weights.sum() / balanced.sum())
    labels = label_list(classes)
    strays = [label for label in class_weight if label not in labels]
    # A fold may lack a class. As in scikit-learn, that is a typo only if another goes unnamed.
    if strays and len(class_weight) - len(strays) < len(classes) and not is_partial:
        raise ValueError(f"class_weight names {strays}, which are not among {classes}.")
    factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("class_weight must be finite numbers, none negative.")
    if not (weighted := weights * factors[targets]).any():
        raise NothingToLearn("class_weight is zero for every row.")
    return np.asarray(weighted)


def as_decisions(scores: Array, has_tags: bool) -> Array:
    """In the shape of scikit-learn's `decision_function`, where two classes have one score."""
    return scores if has_tags or scores.shape[1] != 2 else scores[:, 1] - scores[:, 0]
