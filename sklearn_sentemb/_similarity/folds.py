"""Split rows so that no model is tested on a text that it has seen."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection as selection

from .._utils.arrays import Array

Fold = tuple[Array, Array]  # Training rows, and test rows.


def _split(n_folds: int, y: Array, has_classes: bool, groups: Any, seed: int) -> list[Fold]:
    if groups is None:
        kind = selection.StratifiedKFold if has_classes else selection.KFold
    else:
        kind = selection.StratifiedGroupKFold if has_classes else selection.GroupKFold
    return list(kind(n_folds, shuffle=True, random_state=seed).split(y, y, groups))


def _keeping_copies(
    n_folds: int, y: Array, has_classes: bool, copies: Array, seed: int
) -> list[Fold]:
    """Split the distinct texts, which is far quicker than a splitter of so many groups."""
    firsts = np.unique(copies, return_index=True)[1]
    folds = _split(n_folds, y[firsts], has_classes, None, seed)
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


def split_keeping_copies(
    n_folds: int, y: Array, has_classes: bool, copies: Array, groups: Any, seed: int
) -> list[Fold]:
    """Rows of one group, and rows of one number in `copies` if there are enough, share a fold."""
    with suppress(ValueError):  # Too few distinct texts for so many folds.
        if groups is None:
            folds = _keeping_copies(n_folds, y, has_classes, copies, seed)
        else:
            folds = _split(n_folds, y, has_classes, _with_copies(groups, copies), seed)
        if all(len(test) and (y[train] != y[train[0]]).any() for train, test in folds):
            return folds
    if groups is not None and (n_groups := len(np.unique(groups))) < n_folds:
        raise ValueError(f"There are {n_groups} groups, which is too few for {n_folds} folds.")
    return _split(n_folds, y, has_classes, groups, seed)
