"""Exact searches among rows of length 1, dense or sparse, one tile of cosines at a time."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from tqdm.auto import tqdm

from .._utils.typing import Array

_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 512, 16_384
_TILE = 2048
_NEARLY_ONE = 1 - 1e-5  # Rounding can leave equal rows' cosine just below 1.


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


def join_groups(groups: Array, links: Array) -> Array:
    """Merge the groups that each column of `links` names. They keep their order."""
    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), (len(groups),) * 2)
    joined: Array = connected_components(graph, directed=False)[1][groups]
    return joined


def linked_groups(rows: Any, threshold: float, verbose: bool) -> Array:
    """A number for each row, which rows share if a chain of high enough cosines links them."""
    n_rows, threshold = rows.shape[0], min(threshold, _NEARLY_ONE)
    starts = range(0, n_rows, _TILE)
    tiles = [(top, left) for top in starts for left in starts if top <= left]
    groups = np.arange(n_rows)
    links, n_links = [np.empty((2, 0), np.intp)], 0
    for top, left in tqdm(tiles, desc="comparing", unit="block", disable=not verbose):
        tile = _cosines(rows[top : top + _TILE], rows[left : left + _TILE])
        first, second = np.divmod(np.flatnonzero(tile >= threshold), tile.shape[1])
        found = np.array([groups[top + first], groups[left + second]])
        links.append(found[:, found[0] != found[1]])
        n_links += links[-1].shape[1]
        if n_links > n_rows:  # Many copies of a text have far more links than memory would hold.
            groups = join_groups(groups, np.hstack(links))
            links, n_links = [np.empty((2, 0), np.intp)], 0
    return join_groups(groups, np.hstack(links))
