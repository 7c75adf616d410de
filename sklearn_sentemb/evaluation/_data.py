"""Tell from X and y which task they pose."""

import re
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.preprocessing import MultiLabelBinarizer

from .._base.embedder import check_has_texts
from .._base.targets import classes_of, read_labels, read_numbers, target_rows
from .._text.containers import Text, is_missing, read_texts_or_columns
from .._utils.params import is_number, options
from .._utils.typing import Array

TASKS = "classification", "multilabel", "regression"
_FEW_CLASSES = 20  # So many are never taken for ids.


class Data(NamedTuple):
    X: list[Any]  # Texts, or pairs of them.
    texts: list[Text]  # Row by row.
    width: int  # 1 for single texts, 2 for pairs.
    y: Array
    task: str
    tags: list[Any] | None = None  # The names of a multi-label y's columns.

    @property
    def is_similarity(self) -> bool:
        return self.task == "regression" and self.width == 2

    def rows(self, numbers: Any) -> list[Any]:
        return [self.X[i] for i in numbers]


def target_values(y: Any) -> list[Any]:
    """A value, or a tuple of them, for each row."""
    if y is None:
        raise ValueError("y must have a label for each text, or a score for each pair.")
    return [tuple(row) if isinstance(row, list | np.ndarray) else row for row in target_rows(y)]


def scores_regression(scoring: Any) -> bool:
    metric = getattr(get_scorer(scoring), "_score_func", None)
    return getattr(metric, "__module__", "") == "sklearn.metrics._regression"


def _is_indicator_matrix(values: list[Any]) -> bool:
    if not all(isinstance(row, tuple) and len(row) == len(values[0]) for row in values):
        return False
    return all(cell in (0, 1) for row in values for cell in row)


def _infer_task(values: list[Any], width: int) -> str:
    if _is_indicator_matrix(values):
        return "multilabel"
    cells = [cell for row in values for cell in (row if isinstance(row, tuple) else [row])]
    if all(map(is_number, cells)) and (width == 2 or any(cell % 1 > 0 for cell in cells)):
        return "regression"
    if any(isinstance(row, tuple | set | frozenset) for row in values):
        raise ValueError('y has several values in a row. Pass task="multilabel" or "regression".')
    return "classification"


def split_tags(value: Any) -> list[Any]:
    """From a collection of tags, or from a text such as "billing, refund" or "['billing']"."""
    if isinstance(value, tuple | list | set | frozenset):
        return list(value)
    if not isinstance(value, str):
        return [] if is_missing(value) else [value]
    text = value.strip()
    if text.startswith("[") and text.endswith("]"):
        text = re.sub(r"""['"]\s+['"]""", ",", text[1:-1])  # NumPy prints no commas.
    tags = (tag.strip().strip("'\"") for tag in re.split(r"[,;|\n]", text))
    return [tag for tag in tags if tag]


def _check_not_ids(n_distinct: int, n_rows: int, kind: str) -> None:
    if n_distinct > max(n_rows / 2, _FEW_CLASSES):
        raise ValueError(
            f"There are {n_distinct:,} distinct {kind} in {n_rows:,} rows, so they look like ids "
            'or amounts. Take another column, or pass task="regression" or task="multilabel".'
        )


def _read_tags(values: list[Any], y: Any) -> tuple[Array, list[Any]]:
    if _is_indicator_matrix(values):
        return np.array(values, np.int8), list(getattr(y, "columns", range(len(values[0]))))
    binarizer = MultiLabelBinarizer(sparse_output=True)
    matrix = binarizer.fit_transform(list(map(split_tags, values)))
    if matrix.shape[1] < 2:
        raise ValueError(f"y needs at least 2 tags, but has only {binarizer.classes_.tolist()}.")
    _check_not_ids(matrix.shape[1], len(values), "tags")
    return matrix.astype(np.int8).toarray(), binarizer.classes_.tolist()


def read_data(X: Any, y: Any, task: str = "auto", scoring: Any = None) -> Data:
    options("auto", *TASKS).check(task, "task")
    texts, width = read_texts_or_columns(X)
    check_has_texts(texts)
    if width > 2:
        raise ValueError(f"Expected single texts or pairs, but the rows have {width} texts.")
    rows = texts if width == 1 else list(zip(texts[::2], texts[1::2], strict=True))
    values = target_values(y)
    if len(values) != len(rows):
        raise ValueError(f"There are {len(rows)} rows in X, but {len(values)} values in y.")
    if task == "auto":
        task = "regression" if scores_regression(scoring) else _infer_task(values, width)
    if task == "regression":
        numbers = read_numbers(values, len(rows))
        return Data(rows, texts, width, numbers[:, 0] if numbers.shape[1] == 1 else numbers, task)
    if task == "multilabel":
        matrix, tags = _read_tags(values, y)
        return Data(rows, texts, width, matrix, task, tags)
    labels = read_labels(values)
    classes = classes_of(labels)
    _check_not_ids(len(classes), len(rows), "labels")
    return Data(rows, texts, width, np.array(labels, classes.dtype), task)
