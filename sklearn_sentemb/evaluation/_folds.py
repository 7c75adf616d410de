"""The folds of a comparison."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as selection

from .._similarity.copies import number_copies
from .._similarity.folds import Fold, split_keeping_copies
from .._text.containers import as_rows, number_distinct
from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import CopiedTextsWarning
from ._data import Data


def copy_numbers(data: Data) -> Array:
    """A number for each row, shared by copies. The order within a pair does not count."""
    if data.frame is not None and not any(data.texts):
        return np.arange(len(data.y))
    texts = np.sort(number_copies(data.texts).reshape(-1, data.width), axis=1)
    return number_distinct(map(str, texts.tolist()))[1]


def make_folds(cv: Any, data: Data, groups: Any, seed: int) -> list[Fold]:
    """A splitter is obeyed. A number of folds keeps copies together, if there are enough texts."""
    if groups is not None:
        if len(groups := np.asarray(as_rows(groups))) != (
            n_rows := len(data.y) + len(data.unlabelled)
        ):
            raise ValueError(f"There are {n_rows} rows in X, but {len(groups)} in groups.")
        groups = groups if data.positions is None else groups[data.positions]
    if not isinstance(cv, Integral):
        return list(selection.check_cv(cv).split(data.y, data.y, groups))
    has_classes = data.task == "classification"
    return split_keeping_copies(int(cv), data.y, has_classes, copy_numbers(data), groups, seed)


def warn_of_copies(data: Data, folds: list[Fold]) -> None:
    copies = copy_numbers(data)
    n_seen = sum(np.isin(copies[test], copies[train]).sum() for train, test in folds)
    if n_seen:
        n_tested = sum(len(test) for _, test in folds)
        warn(
            f"{n_seen:,} of {n_tested:,} test rows are duplicates of training texts, which "
            "flatters methods that learn by heart.",
            CopiedTextsWarning,
        )
