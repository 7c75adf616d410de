"""Find rows of length 1 by their cosines: exactly, one tile at a time, or approximately."""

from copy import copy
from functools import partial
from operator import eq, gt
from typing import Any, Self

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from .._utils.arrays import Array, Growing, State
from .._utils.threads import ForkSafeLock
from .approximate import FEWEST_ROWS, ApproximateIndex

_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 512, 16_384
_TILE = 2048
NEARLY_ONE = 1 - 1e-5  # Rounding can leave equal rows' cosine just below 1.
_ROWS_SAMPLED, _TYPICAL_NEIGHBOUR, _SHARE_OF_DISTANCE = 500, 10, 0.15
# How many of the approximate index's lists are read, and how many of their rows are checked.
_LISTS_FOR_NEIGHBOURS, _SPARE_CANDIDATES = 230, 50
_LISTS_FOR_DUPLICATES, _LEADERS_CHECKED = 12, 4
_lock = ForkSafeLock()  # A search changes the approximate index's settings.


def cosines_of(left: Any, right: Any) -> Array:
    product = left @ right.T
    return np.asarray(product.toarray() if sparse.issparse(product) else product)


def highest(values: Array, count: int) -> Array:
    """The places of each row's highest values, in no order. Of equal ones, the first are taken."""
    count = min(count, values.shape[1])
    places = np.argpartition(values, -count, axis=1)[:, -count:]
    lowest = np.take_along_axis(values, places[:, :1], axis=1)
    for row in np.flatnonzero(np.count_nonzero(values >= lowest, axis=1) > count):
        above, equal = (np.flatnonzero(one(values[row], lowest[row])) for one in (gt, eq))
        places[row] = np.append(above, equal)[:count]
    return places


def best_first(scores: Array, places: Array, count: int) -> tuple[Array, Array]:
    """Each row's highest scores and their places. Of equal ones, the lower place comes first."""
    order = np.lexsort((places, -scores))[:, :count]
    rows = np.arange(len(order))[:, None]
    return scores[rows, order], places[rows, order]


def _nearest_in_block(queries: Any, rows: Any, count: int) -> tuple[Array, Array]:
    found_cosines, found_places = [], []
    for start in range(0, rows.shape[0], _ROWS_AT_ONCE):
        tile = cosines_of(queries, rows[start : start + _ROWS_AT_ONCE])
        best = highest(tile, count)
        found_cosines.append(np.take_along_axis(tile, best, axis=1))
        found_places.append(best + start)
    return best_first(np.hstack(found_cosines), np.hstack(found_places), count)


def _nearest_approximately(
    index: ApproximateIndex, queries: Array, rows: Array, count: int
) -> tuple[Array, Array]:
    n_lists = min(_LISTS_FOR_NEIGHBOURS, index.n_lists // 4)
    candidates = index.candidates(queries, rows, 2 * count + _SPARE_CANDIDATES, n_lists)
    cosines, places = best_first(*candidates, count)
    # Search exactly if it found too few, or negative cosines: rows of zeros would beat those.
    if (is_short := cosines[:, -1] < 0).any():
        cosines[is_short], places[is_short] = _nearest_in_block(queries[is_short], rows, count)
    return cosines, places


def nearest(
    queries: Any, rows: Any, count: int, verbose: bool, index: ApproximateIndex | None = None
) -> tuple[Array, Array]:
    """For each query, the cosines and places of the nearest rows, the nearest first."""
    n_queries = queries.shape[0]
    cosines = np.empty((n_queries, count), np.float32)
    places = np.empty((n_queries, count), np.intp)
    find = partial(_nearest_approximately, index) if index else _nearest_in_block
    with tqdm(total=n_queries, desc="searching", unit="text", disable=not verbose) as bar:
        for start in range(0, n_queries, _QUERIES_AT_ONCE):
            block = slice(start, start + _QUERIES_AT_ONCE)
            cosines[block], places[block] = find(queries[block], rows, count)
            bar.update(len(places[block]))
    return cosines, places


def _nearest_leaders(block: Any, rows: Any, leaders: Array, threshold: float) -> Array:
    """For each row of the block, the nearest leader that reaches the threshold, or -1."""
    found, best = np.full(block.shape[0], -1), np.full(block.shape[0], -np.inf)
    for start in range(0, len(leaders), _TILE):
        some = leaders[start : start + _TILE]
        tile = cosines_of(block, rows[some])
        cosines = tile.max(axis=1)
        is_nearer = (cosines >= threshold) & (cosines > best)
        found[is_nearer], best[is_nearer] = some[tile[is_nearer].argmax(axis=1)], cosines[is_nearer]
    return found


def _nearest_indexed(block: Array, rows: Array, index: ApproximateIndex, threshold: float) -> Array:
    """The same, for the leaders in an approximate index."""
    candidates = index.candidates(block, rows, _LEADERS_CHECKED, _LISTS_FOR_DUPLICATES)
    cosines, found = best_first(*candidates, 1)
    return np.where(cosines >= threshold, found, -1)[:, 0]


def automatic_threshold(rows: Any) -> float:
    """A cosine that is far higher than those of a typical row's neighbours, and at least 0.9.

    Some embedders give all texts of a topic, or all texts, cosines close to 1.
    """
    n_rows = rows.shape[0]
    sample = rows[np.arange(0, n_rows, n_rows // _ROWS_SAMPLED + 1)]
    cosines, _ = nearest(sample, rows, min(_TYPICAL_NEIGHBOUR + 1, n_rows), verbose=False)
    return max(0.9, 1 - _SHARE_OF_DISTANCE * (1 - float(np.median(cosines[:, -1]))))


def appended(array: Growing, values: Array) -> Growing:
    """A longer array, which may share its memory. Whoever reads the shorter one sees no change."""
    longer, n_rows = copy(array), len(array.values) + len(values)
    longer.put(n_rows, np.arange(len(array.values), n_rows), values, undo=[])
    return longer


class VectorIndex:
    """Dense or sparse rows. An approximate index of them is built when it is needed."""

    def __init__(self, rows: Any) -> None:
        self._blocks = [rows] if sparse.issparse(rows) else []
        self._dense = None if self._blocks else Growing(rows)
        self._index: ApproximateIndex | None = None

    @property
    def rows(self) -> Any:
        if len(self._blocks) > 1:
            self._blocks = [sparse.vstack(self._blocks, "csr")]
        return self._dense.values if self._dense else self._blocks[0]

    def with_rows(self, rows: Any) -> Self:
        longer: Self = copy(self)
        if self._dense:
            longer._dense = appended(self._dense, rows)
        else:
            longer._blocks = [*self._blocks, rows]
        return longer

    def _is_worth_indexing(self, is_approximate: bool) -> bool:
        is_possible = is_approximate and self._dense is not None
        return is_possible and int(self.rows.any(axis=1).sum()) >= FEWEST_ROWS

    def nearest(
        self, queries: Any, count: int, is_approximate: bool, verbose: bool
    ) -> tuple[Array, Array]:
        rows = self.rows
        if not ((is_approximate and self._index) or self._is_worth_indexing(is_approximate)):
            return nearest(queries, rows, count, verbose)
        with _lock:
            if self._index is None or len(rows) > 2 * self._index.n_sampled_from:
                self._index = ApproximateIndex(rows)
            self._index.add(rows, np.arange(self._index.n_rows, len(rows)))
            return nearest(queries, rows, count, verbose, self._index)

    def leaders(
        self, chosen: Array, threshold: float, is_approximate: bool, verbose: bool
    ) -> Array:
        """Leader clustering: each chosen row's leader, which may be the row itself.

        Rows are taken in order. A row joins an earlier leader if their cosine is at least the
        threshold, and otherwise it becomes a leader.
        """
        rows, groups = self.rows, chosen.copy()
        index = ApproximateIndex(rows) if self._is_worth_indexing(is_approximate) else None
        starts = range(0, len(chosen), _TILE)
        for top in tqdm(starts, "comparing", unit="block", disable=not verbose):
            block = rows[numbers := chosen[top : top + _TILE]]
            if index:
                found = _nearest_indexed(block, rows, index, threshold)
            else:
                leaders = chosen[:top][groups[:top] == chosen[:top]]
                found = _nearest_leaders(block, rows, leaders, threshold)
            is_leader = found < 0
            is_near = np.tril(cosines_of(block, block) >= threshold, k=-1)
            for row in np.flatnonzero(is_leader & is_near.any(axis=1)):
                if len(earlier := np.flatnonzero(is_near[row] & is_leader)):
                    found[row], is_leader[row] = numbers[earlier[0]], False
            groups[top : top + _TILE][~is_leader] = found[~is_leader]
            if index:
                index.add(rows, numbers[is_leader])
        return groups

    def to_state(self) -> State:
        """Sparse rows become plain arrays, which skops opens without being told to trust them."""
        if not sparse.issparse(rows := self.rows):
            return {"rows": rows}
        return {
            "arrays": [rows.data, rows.indices, rows.indptr],
            "shape": list(map(int, rows.shape)),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "rows" in state:
            return cls(state["rows"])
        try:
            rows = sparse.csr_array(tuple(state["arrays"]), tuple(state["shape"]), copy=True)
            rows.check_format()  # SciPy's products check no bounds.
        except ValueError as error:
            raise ValueError("The stored index is damaged.") from error
        return cls(rows)
