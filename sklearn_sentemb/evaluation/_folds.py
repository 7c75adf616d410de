"""The folds of a comparison."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as selection

from .._base.folds import draw_folds, other_rows
from .._neighbors.copies import number_copies
from .._text.containers import as_rows, number_distinct
from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import CopiedTextsWarning
from ._data import Data

Fold = tuple[Array, Array]  # Training rows, and test rows.


def copy_numbers(data: Data) -> Array:
    """A number for each row, shared by copies. The order within a pair does not count."""
    if data.frame is not None and not any(data.texts):
        return np.arange(len(data.y))
    texts = np.sort(number_copies(data.texts).reshape(-1, data.width), axis=1)
    return number_distinct(map(str, texts.tolist()))[1]


def read_groups(groups: Any, data: Data) -> Array | None:
    """Those of the labelled rows."""
    if groups is None:
        return None
    groups, n_rows = np.asarray(as_rows(groups)), len(data.y) + len(data.unlabelled)
    if len(groups) != n_rows:
        raise ValueError(f"There are {n_rows} rows in X, but {len(groups)} in groups.")
    return np.asarray(groups if data.positions is None else groups[data.positions])


def make_folds(cv: Any, data: Data, groups: Array | None, seed: int) -> list[Fold]:
    """A splitter is obeyed. A number of folds keeps rare copies together."""
    if not isinstance(cv, Integral):
        return list(selection.check_cv(cv).split(data.y, data.y, groups))
    if (n_folds := int(cv)) < 2:
        raise ValueError(f"There must be 2 folds or more, not {cv}.")
    strata = np.zeros(len(data.y), int)
    if data.task == "classification":
        strata = number_distinct(map(repr, data.y))[1]
    texts, rng = data.texts if data.width == 1 else None, np.random.default_rng(seed)
    tests = draw_folds(strata, copy_numbers(data), rng, n_folds, texts=texts, groups=groups)
    return [(other_rows(test, len(strata)), test) for test in tests]


def warn_of_copies(data: Data, folds: list[Fold], is_own_split: bool) -> None:
    """Our folds spread a frequent text on purpose. That matters only if most rows have one."""
    copies = copy_numbers(data)
    n_seen = sum(np.isin(copies[test], copies[train]).sum() for train, test in folds)
    n_tested = sum(len(test) for _, test in folds)
    if n_seen > (n_tested / 2 if is_own_split else 0):
        warn(
            f"{n_seen:,} of {n_tested:,} test rows are duplicates of training texts, which "
            "flatters methods that learn by heart.",
            CopiedTextsWarning,
        )
