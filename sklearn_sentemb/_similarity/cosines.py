"""Exact searches among rows of length 1, dense or sparse, one tile of cosines at a time."""

from typing import Any

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from .._utils.typing import Array

_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 512, 16_384
_TILE = 2048
_NEARLY_ONE = 1 - 1e-5  # Rounding can leave equal rows' cosine just below 1.
_ROWS_SAMPLED, _TYPICAL_NEIGHBOUR, _SHARE_OF_DISTANCE = 500, 10, 0.15


def _cosines(left: Any, right: Any) -> Array:
    product = left @ right.T
    return np.asarray(product.toarray() if sparse.issparse(product) else product)


def _highest(values: Array, count: int) -> Array:
    """The places of each row's highest values, in no order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def _nearest_in_block(queries: Any, rows: Any, count: int) -> tuple[Array, Array]:
    found_cosines, found_places = [], []
    for start in range(0, rows.shape[0], _ROWS_AT_ONCE):
        tile = _cosines(queries, rows[start : start + _ROWS_AT_ONCE])
        best = _highest(tile, count)
        found_cosines.append(np.take_along_axis(tile, best, axis=1))
        found_places.append(best + start)
    cosines, places = np.hstack(found_cosines), np.hstack(found_places)
    order = np.lexsort((places, -cosines))[:, :count]
    return np.take_along_axis(cosines, order, axis=1), np.take_along_axis(places, order, axis=1)


def nearest(queries: Any, rows: Any, count: int, verbose: bool) -> tuple[Array, Array]:
    """For each query, the cosines and places of the nearest rows, the nearest first."""
    n_queries = queries.shape[0]
    cosines = np.empty((n_queries, count), np.float32)
    places = np.empty((n_queries, count), np.intp)
    with tqdm(total=n_queries, desc="searching", unit="text", disable=not verbose) as bar:
        for start in range(0, n_queries, _QUERIES_AT_ONCE):
            block = slice(start, start + _QUERIES_AT_ONCE)
            cosines[block], places[block] = _nearest_in_block(queries[block], rows, count)
            bar.update(len(places[block]))
    return cosines, places


def _nearest_leaders(block: Any, rows: Any, leaders: Array, threshold: float) -> Array:
    """For each row of the block, the nearest leader that reaches the threshold, or -1."""
    found, best = np.full(block.shape[0], -1), np.full(block.shape[0], -np.inf)
    for start in range(0, len(leaders), _TILE):
        some = leaders[start : start + _TILE]
        tile = _cosines(block, rows[some])
        cosines = tile.max(axis=1)
        is_nearer = (cosines >= threshold) & (cosines > best)
        found[is_nearer], best[is_nearer] = some[tile[is_nearer].argmax(axis=1)], cosines[is_nearer]
    return found


def leader_groups(rows: Any, threshold: float, verbose: bool) -> Array:
    """Each row's leader: an earlier leader whose cosine reaches the threshold, or else itself."""
    n_rows, threshold = rows.shape[0], min(threshold, _NEARLY_ONE)
    groups = np.arange(n_rows)
    for top in tqdm(range(0, n_rows, _TILE), desc="comparing", unit="block", disable=not verbose):
        block, leaders = rows[top : top + _TILE], np.flatnonzero(groups[:top] == np.arange(top))
        found = _nearest_leaders(block, rows, leaders, threshold)
        is_leader = found < 0
        is_near = np.tril(_cosines(block, block) >= threshold, k=-1)
        for row in np.flatnonzero(is_leader & is_near.any(axis=1)):
            if len(earlier := np.flatnonzero(is_near[row] & is_leader)):
                found[row], is_leader[row] = top + earlier[0], False
        groups[top : top + _TILE][~is_leader] = found[~is_leader]
    return groups


def automatic_threshold(rows: Any) -> float:
    """A cosine that is far higher than those of a typical row's neighbours, and at least 0.9.

    Some embedders give all texts of a topic, or all texts, cosines close to 1.
    """
    n_rows = rows.shape[0]
    sample = rows[np.arange(0, n_rows, n_rows // _ROWS_SAMPLED + 1)]
    cosines, _ = nearest(sample, rows, min(_TYPICAL_NEIGHBOUR + 1, n_rows), verbose=False)
    return max(0.9, 1 - _SHARE_OF_DISTANCE * (1 - float(np.median(cosines[:, -1]))))
