"""Split rows so that no model is tested on a text that it has seen."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection as selection

from .._similarity.copies import number_copies
from .._text.containers import as_rows, number_distinct
from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import CopiedTextsWarning
from ._data import Data

Fold = tuple[Array, Array]  # Training rows, and test rows.


def copy_numbers(data: Data) -> Array:
    """A number for each row, shared by copies. The order within a pair does not count."""
    texts = np.sort(number_copies(data.texts).reshape(-1, data.width), axis=1)
    return number_distinct(map(str, texts.tolist()))[1]


def _split(n_folds: int, data: Data, y: Array, groups: Any, seed: int) -> list[Fold]:
    has_classes = data.task == "classification"
    if groups is None:
        kind = selection.StratifiedKFold if has_classes else selection.KFold
    else:
        kind = selection.StratifiedGroupKFold if has_classes else selection.GroupKFold
    return list(kind(n_folds, shuffle=True, random_state=seed).split(y, y, groups))


def _keeping_copies(n_folds: int, data: Data, copies: Array, seed: int) -> list[Fold]:
    """Split the distinct texts, which is far quicker than a splitter of so many groups."""
    firsts = np.unique(copies, return_index=True)[1]
    folds = _split(n_folds, data, data.y[firsts], None, seed)
    in_tests = [np.isin(copies, test) for _, test in folds]
    return [(np.flatnonzero(~in_test), np.flatnonzero(in_test)) for in_test in in_tests]


def _with_copies(groups: Any, copies: Array) -> Any:
    """The groups, joined where they share a text, unless that leaves one with most rows."""
    numbers = np.unique(groups, return_inverse=True)[1]
    firsts = np.unique(copies, return_index=True)[1]
    links = np.ones(len(numbers), bool), (numbers, numbers[firsts][copies])
    graph = sparse.coo_array(links, (len(numbers),) * 2)
    joined = connected_components(graph, directed=False)[1][numbers]
    return groups if 2 * np.bincount(joined).max() > len(joined) else joined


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
    n_folds, copies = int(cv), copy_numbers(data)
    with suppress(ValueError):  # Too few distinct texts for so many folds.
        if groups is None:
            folds = _keeping_copies(n_folds, data, copies, seed)
        else:
            folds = _split(n_folds, data, data.y, _with_copies(groups, copies), seed)
        if all(len(test) and (data.y[train] != data.y[train[0]]).any() for train, test in folds):
            return folds
    if groups is not None and (n_groups := len(np.unique(groups))) < n_folds:
        raise ValueError(f"There are {n_groups} groups, which is too few for {n_folds} folds.")
    return _split(n_folds, data, data.y, groups, seed)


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
