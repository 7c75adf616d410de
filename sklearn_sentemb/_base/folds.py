"""The one way to hold rows out, so that a model is judged as it will be on new rows.

Rare copies of a text share a fold, or a model would be tested on what it has learnt by heart. A
frequent text is a category, which new rows will have too, so its rows are spread over the folds.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from .._text.containers import Text, joined
from .._utils.arrays import Array

Result = TypeVar("Result")

FREQUENT = 5  # A text needs at least so many rows to be a category.
# It must also be as short as a name, or fill this share of the rows. Other sentences that repeat
# were more likely copied, as by oversampling.
_LONGEST_NAME_BYTES, _CATEGORY_SHARE = 32, 0.02
_ENOUGH_ROWS = 500  # To calibrate on.
_MOST_SCORES = 2**18  # Of each model. A few factors need no more.


def cross_fit(
    fit_and_score: Callable[[Array, Array], Result], folds: list[Array], n_rows: int
) -> list[Result]:
    """Call the function for each fold, with the rows to train on and the rows to score."""
    return [fit_and_score(other_rows(fold, n_rows), fold) for fold in folds]


def other_rows(fold: Array, n_rows: int) -> Array:
    return np.delete(np.arange(n_rows), fold)


def draw_folds(
    strata: Array,
    copies: Array,
    rng: np.random.Generator,
    n_folds: int,
    *,
    texts: Sequence[Text] | None = None,
    groups: Array | None = None,
) -> list[Array]:
    """The test rows of each fold, such that every row is tested once.

    `strata` numbers each row's class, and `copies` has an equal value for the rows of one text.
    Rows of one value in `groups` always share a fold.
    """
    if len(strata) < n_folds:
        raise ValueError(f"There are {len(strata)} rows, which is too few for {n_folds} folds.")
    turns = _turns(strata, copies, rng, n_folds, texts)
    if groups is None:
        return [np.flatnonzero(turns % n_folds == fold) for fold in range(n_folds)]
    distinct, numbers = np.unique(groups, return_inverse=True)
    if len(distinct) < n_folds:
        raise ValueError(f"There are {len(distinct)} groups, which is too few for {n_folds} folds.")
    # The splitter's own shuffling does not stratify in every release of scikit-learn.
    numbers = rng.permutation(len(distinct))[_joined_groups(numbers, turns, n_folds)]
    return [test for _, test in StratifiedGroupKFold(n_folds).split(strata, strata, numbers)]


def calibration_folds(
    strata: Array,
    copies: Array,
    rng: np.random.Generator,
    n_outputs: int,
    *,
    n_folds: int = 5,
    texts: Sequence[Text] | None = None,
) -> list[Array]:
    """Only as many folds as calibration needs, which are smaller where there are many rows.

    The only row of a class is in none, so every model knows every class. There may be no fold.
    """
    rows = np.flatnonzero(np.bincount(strata)[strata] > 1)
    texts = None if texts is None else [texts[row] for row in rows.tolist()]
    turns = _turns(strata[rows], copies[rows], rng, 1, texts)
    step = max(n_folds, len(rows) // max(_MOST_SCORES // n_outputs, _ENOUGH_ROWS))
    folds = [fold for start in range(n_folds) if len(fold := rows[turns % step == start])]
    return folds[: np.searchsorted(np.cumsum(list(map(len, folds))), _ENOUGH_ROWS) + 1]


def _turns(
    strata: Array,
    copies: Array,
    rng: np.random.Generator,
    fewest: int,
    texts: Sequence[Text] | None,
) -> Array:
    """Number the rows class by class, in random order, to deal them out to the folds in turn.

    Copies that stay together share a number, unless that would leave under `fewest` numbers.
    """
    _, firsts, copies, counts = np.unique(
        copies, return_index=True, return_inverse=True, return_counts=True
    )
    is_spread = counts >= max(FREQUENT, _CATEGORY_SHARE * len(copies))
    if texts is not None:
        for text in np.flatnonzero(counts >= FREQUENT):
            size = len(joined(texts[int(firsts[text])]).encode(errors="replace"))
            is_spread[text] |= size <= _LONGEST_NAME_BYTES
    # A class that has one text would be missing from the training rows of that text's fold.
    is_spread |= np.bincount(strata[firsts])[strata[firsts]] == 1
    is_spread |= np.where(is_spread, counts, 1).sum() < fewest
    leaders = np.where(is_spread[copies], np.arange(len(copies)), firsts[copies])
    distinct = np.unique(leaders)
    ranks = rng.permutation(len(firsts)).argsort()[copies[distinct]]
    order = np.lexsort((rng.random(len(distinct)), ranks, strata[distinct]))
    return np.asarray(order.argsort()[distinct.searchsorted(leaders)])


def _joined_groups(groups: Array, copies: Array, n_folds: int) -> Array:
    """Join the groups that share a text, unless that leaves too few, or one with most rows."""
    firsts = np.unique(copies, return_index=True)[1]
    links = np.ones(len(groups), bool), (groups, groups[firsts][copies])
    graph = sparse.coo_array(links, (groups.max() + 1,) * 2)
    n_joined, joined_groups = connected_components(graph, directed=False)
    is_too_coarse = n_joined < n_folds or 2 * np.bincount(joined_groups[groups]).max() > len(groups)
    return groups if is_too_coarse else np.asarray(joined_groups[groups])
