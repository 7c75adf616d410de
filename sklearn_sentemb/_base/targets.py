"""Read `y`: class labels, tags, numbers or the scores of pairs."""

from typing import Any

import numpy as np
from scipy import sparse

from .._text.containers import as_rows, is_missing
from .._utils.typing import Array


def _plain(value: Any) -> Any:
    """A tensor as Python's numbers. Its own items are tensors, equal to no label."""
    return value.tolist() if hasattr(value, "detach") else value


def target_rows(y: Any) -> list[Any]:
    """List the rows of `y` by position. A row of one column is its value."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    rows = map(_plain, as_rows(y.toarray() if sparse.issparse(y) else _plain(y)))
    return [row[0] if isinstance(row, tuple | list) and len(row) == 1 else row for row in rows]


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


def read_numbers(y: Any, n_rows: int) -> Array:
    """One column of regression targets, or several."""
    rows = target_rows(y)
    _check_length(len(rows), n_rows)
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
        return np.array(sorted(distinct))
    except TypeError:  # Types that have no order, or none among each other.
        return np.array(sorted(distinct, key=repr), dtype=object)


def classes_of(labels: list[Any]) -> Array:
    distinct = list(dict.fromkeys(labels))
    if len(distinct) < 2:
        raise ValueError(f"y needs at least 2 classes, but has only {distinct}.")
    return sorted_classes(distinct)


def class_numbers(labels: list[Any], classes: Array) -> Array:
    numbers = {label: number for number, label in enumerate(label_list(classes))}
    return np.array([numbers[label] for label in labels], np.int64)
