"""Tell from X and y which task they pose."""

from typing import Any, NamedTuple

import numpy as np

from .._base.embedder import check_has_texts
from .._base.targets import classes_of, read_labels, read_scores
from .._text.containers import Text, as_rows, read_texts_or_columns
from .._utils.params import is_number
from .._utils.typing import Array


class Data(NamedTuple):
    X: list[Any]  # Texts, or pairs of them.
    texts: list[Text]  # Row by row.
    width: int  # 1 for single texts, 2 for pairs.
    y: Array
    is_scored: bool

    def rows(self, numbers: Any) -> list[Any]:
        return [self.X[i] for i in numbers]


def read_data(X: Any, y: Any, is_scored: bool | None = None) -> Data:
    """Unless told otherwise, numbers beside pairs are scores, and all else is labels."""
    texts, width = read_texts_or_columns(X)
    check_has_texts(texts)
    if width > 2:
        raise ValueError(f"Expected single texts or pairs, but the rows have {width} texts.")
    if y is None:
        raise ValueError("y must have a label for each text, or a score for each pair.")
    values, n_rows = as_rows(y), len(texts) // width
    if len(values) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X, but {len(values)} values in y.")
    values = [row[0] if isinstance(row, tuple) and len(row) == 1 else row for row in values]
    if is_scored is None:
        is_scored = width == 2 and all(map(is_number, values))
    rows = texts if width == 1 else list(zip(texts[::2], texts[1::2], strict=True))
    if is_scored:
        return Data(rows, texts, width, read_scores(values), True)
    labels = read_labels(values)
    return Data(rows, texts, width, np.array(labels, classes_of(labels).dtype), False)
