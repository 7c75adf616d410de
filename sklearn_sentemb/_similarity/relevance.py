"""Which of an index's texts are the right answers to a query, and how early a search finds one."""

from numbers import Real
from typing import Any

import numpy as np

from .._base.targets import is_tag_matrix, target_rows
from .._features.hashes import string_hashes
from .._text.containers import is_missing
from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import SentembWarning

N_JUDGED = 10
_MOST_HOPELESS = 0.25  # Of the queries.


def _keys(labels: list[Any]) -> Array:
    """Labels may be texts, so the index keeps their hashes. A whole number stands for itself."""
    keys = string_hashes(list(map(str, labels)))
    for place, label in enumerate(labels):
        if isinstance(label, Real) and float(label).is_integer():
            keys[place] = int(float(label)) % 2**64 if abs(float(label)) < 2**53 else keys[place]
    return keys


def _rows_of(y: Any, n_rows: int, what: str) -> list[Any]:
    if len(rows := target_rows(y)) != n_rows:
        raise ValueError(f"There are {n_rows:,} {what}, but y has {len(rows):,} values.")
    return rows


def label_keys(y: Any, numbers: Array) -> Array:
    """Without one label for each text, its row number is its label."""
    if y is None or is_tag_matrix(y):
        return numbers.astype(np.uint64)
    return _keys(_rows_of(y, len(numbers), "texts"))


def mean_reciprocal_rank(found: list[Array], y: Any, known: Array) -> float:
    """`found` has the keys of each query's results. A query without a label does not count."""
    ranks, n_hopeless, in_index = [], 0, set(known.tolist())
    for keys, wanted in zip(found, _rows_of(y, len(found), "queries"), strict=True):
        labels = list(wanted) if isinstance(wanted, list | tuple | set | np.ndarray) else [wanted]
        if len(right := _keys([label for label in labels if not is_missing(label)])):
            places = np.flatnonzero(np.isin(keys, right))
            ranks.append(1 / (places[0] + 1) if len(places) else 0)
            n_hopeless += in_index.isdisjoint(right.tolist())
    if not ranks:
        raise ValueError("No query has a label in y, so there is nothing to score.")
    if n_hopeless > _MOST_HOPELESS * len(ranks):
        warn(
            "Many queries have a label that no text of the index has, so they score 0. In a grid "
            "search, pass cv=StratifiedKFold(), which needs several texts for each label.",
            SentembWarning,
        )
    return float(np.mean(ranks))
