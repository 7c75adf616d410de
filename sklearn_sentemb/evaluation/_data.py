"""Read X and y for a comparison."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from .._base.targets import (
    classes_of,
    has_times,
    label_list,
    read_labels,
    read_numbers,
    read_partial_labels,
    target_rows,
)
from .._base.task import (
    TASKS,
    indicator_matrix,
    infer_task,
    read_spelled_numbers,
    tags_by_row,
    without_lists,
)
from .._features.frames import Layout, is_frame
from .._features.kinds import CATEGORY, TEXT
from .._meta.few_shot import FewShotClassifier
from .._text.containers import Text, check_has_texts, read_texts_or_columns, take
from .._utils.arrays import Array
from .._utils.errors import NeedsSetting
from .._utils.params import AUTO, BOOLEAN, options

_FEW_CLASSES = 20  # So many are never taken for ids.


class Data(NamedTuple):
    X: list[Any]  # Texts, or pairs of them.
    texts: list[Text]  # Row by row.
    width: int  # 1 for single texts, 2 for pairs.
    y: Array
    task: str
    tags: list[Any] | None = None  # The names of a multi-label y's columns.
    is_skewed: bool = False
    class_weight: str | None = None  # What the models that we build are given.
    unlabelled: Sequence[Text] = ()  # They are in none of the fields above.
    positions: Array | None = None  # If there are any, where the other rows stood.
    frame: Any = None  # If the rows have further columns. `X` then has their joined texts.

    @property
    def is_similarity(self) -> bool:
        return self.task == "regression" and self.width == 2

    def rows(self, numbers: Any) -> Any:
        """As the models read them."""
        return take(self.X if self.frame is None else self.frame, np.asarray(numbers))

    def to_fit(self, model: Any, numbers: Any) -> tuple[Any, Any]:
        """Some rows and their targets, with the unlabelled texts if the model learns from such."""
        if isinstance(model, FewShotClassifier):
            labels = [*label_list(self.y[numbers]), *[None] * len(self.unlabelled)]
            return [*self.rows(numbers), *self.unlabelled], labels
        return self.rows(numbers), self.y[numbers]


def is_skewed(labels: Array) -> bool:
    """Whether a quarter of the classes have under a third of the commonest one's rows."""
    counts = np.array(list(Counter(labels.tolist()).values()))
    return bool(np.mean(3 * counts < counts.max()) >= 0.25)


def target_values(y: Any) -> list[Any]:
    """A value, or a tuple of them, for each row."""
    if y is None:
        raise ValueError("y must have a label for each text, or a score for each pair.")
    if has_times(y):
        return label_list(np.asarray(y))
    return [tuple(row) if isinstance(row, list | np.ndarray) else row for row in target_rows(y)]


def _check_not_ids(n_distinct: int, n_rows: int, kind: str) -> None:
    if n_distinct > max(n_rows / 2, _FEW_CLASSES):
        raise NeedsSetting(
            f"There are {n_distinct:,} distinct {kind} in {n_rows:,} rows, so they look like ids "
            'or amounts. Take another column, or pass task="regression" or task="multilabel".',
            "task",
        )


def _read_tags(values: list[Any], y: Any) -> tuple[Array, list[Any]]:
    if (matrix := indicator_matrix(values)) is not None:
        names = list(getattr(y, "columns", ()))
        return matrix, names if len(names) > 1 else list(range(matrix.shape[1]))
    binarizer = MultiLabelBinarizer(sparse_output=True)
    found = binarizer.fit_transform(tags_by_row(values))
    if found.shape[1] < 2:
        raise ValueError(f"y needs at least 2 tags, but has only {binarizer.classes_.tolist()}.")
    _check_not_ids(found.shape[1], len(values), "tags")
    return found.astype(np.int8).toarray(), binarizer.classes_.tolist()


def has_features(X: Any, pairs: bool | str) -> bool:
    """Whether X is a frame of features. Unless `pairs` says otherwise, two texts are a pair."""
    (AUTO | BOOLEAN).check(pairs, "pairs")
    if not is_frame(X) or pairs != "auto":
        return is_frame(X) and not pairs
    return len(X.columns) > 2 or set(Layout.of(X).kinds.values()) not in ({TEXT}, {CATEGORY})


def read_data(
    X: Any, y: Any, task: str = "auto", scoring: Any = None, pairs: bool | str = "auto"
) -> Data:
    if not has_features(X, pairs):
        return _read_texts(X, y, task, scoring)
    data = _read_texts(list(Layout.of(X).read(X)), y, task, scoring)
    return data._replace(frame=X if data.positions is None else take(X, data.positions))


def _read_texts(X: Any, y: Any, task: str, scoring: Any) -> Data:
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
        task = infer_task(values, width == 2, scoring)
    if task == "regression":
        numbers = read_numbers(read_spelled_numbers(without_lists(values)), len(rows))
        return Data(rows, texts, width, numbers[:, 0] if numbers.shape[1] == 1 else numbers, task)
    if task == "multilabel":
        matrix, tags = _read_tags(values, y)
        return Data(rows, texts, width, matrix, task, tags)
    values = without_lists(values)
    labels = read_partial_labels(values) if width == 1 else read_labels(values)
    positions = np.flatnonzero([label is not None for label in labels])
    unlabelled = [text for text, label in zip(texts, labels, strict=False) if label is None]
    if unlabelled:
        rows = texts = [texts[row] for row in positions]
    classes = classes_of(labels := [labels[row] for row in positions])
    _check_not_ids(len(classes), len(rows), "labels")
    data = Data(rows, texts, width, np.array(labels, classes.dtype), task)
    return data._replace(unlabelled=unlabelled, positions=positions) if unlabelled else data
