"""Give each worker its own rows of a matrix, and bring their changes back together."""

import math
from typing import Any, NamedTuple

from .._utils.arrays import Array
from .jit import inline, kernel
from .simd import LANES, add, add_row, clear_row, fma, load, splat, store, subtract, total

# Equal changes merge to this many times their mean. Below 2, an overshoot dies down.
_TOLERANCE = 1.5
# A sum up to this length is kept whole: damping every agreement would slow many workers down.
_SAFE_STEP = 1.0


class Share(NamedTuple):
    """A worker's range of rows: copies of the first rows, then room to borrow others."""

    start: int
    n_copied: int
    places: Array  # For each of the other rows, where it is borrowed to, or 0.
    borrowed: Array  # The rows that are borrowed now.
    n_borrowed: Array  # (1,)


@inline
def own_row(matrix: Array, share: Share, row: Any) -> Any:
    """Where the worker has this row."""
    if row < share.n_copied:
        return share.start + row
    if not share.places[row - share.n_copied]:
        place = share.start + share.n_copied + share.n_borrowed[0]
        share.places[row - share.n_copied], share.borrowed[share.n_borrowed[0]] = place, row
        share.n_borrowed[0] += 1
        clear_row(matrix, place)
        add_row(matrix, place, matrix, row, 1.0)
    return share.places[row - share.n_copied]


@kernel
def redirect(matrix: Array, share: Share, rows: Array) -> None:
    for i in range(len(rows)):
        rows[i] = own_row(matrix, share, rows[i])


@kernel
def keep_changes(matrix: Array, share: Share) -> None:
    """Turn the borrowed rows into their changes, before any worker gives one back."""
    for row in share.borrowed[: share.n_borrowed[0]]:
        add_row(matrix, share.places[row - share.n_copied], matrix, row, -1.0)


@kernel
def give_back(matrix: Array, share: Share, part: int, n_parts: int) -> None:
    """Add the changes of one part of the borrowed rows."""
    for row in share.borrowed[: share.n_borrowed[0]]:
        if row % n_parts == part:
            add_row(matrix, row, matrix, share.places[row - share.n_copied], 1.0)
            share.places[row - share.n_copied] = 0


@kernel
def merge(matrix: Array, starts: Array, first: int, last: int) -> None:
    """Merge rows `first` to `last` with their copies, which begin at the rows `starts`.

    The copies' changes add up, unless they are large and agree: where each worker has learnt the
    same thing, their sum would overshoot.
    """
    for row in range(first, last):
        apart = together = splat(0.0)
        for column in range(0, matrix.shape[1], LANES):
            base, summed = load(matrix, row, column), splat(0.0)
            for start in starts:
                change = subtract(load(matrix, start + row, column), base)
                summed, apart = add(summed, change), fma(change, change, apart)
            together = fma(summed, summed, together)
        if total(apart) == 0:
            continue
        unshared, safe = total(apart) / total(together), _SAFE_STEP / math.sqrt(total(together))
        share = min(max(_TOLERANCE * unshared, safe), 1)
        for column in range(0, matrix.shape[1], LANES):
            base = merged = load(matrix, row, column)
            for start in starts:
                merged = fma(share, subtract(load(matrix, start + row, column), base), merged)
            store(matrix, row, column, merged)
            for start in starts:
                store(matrix, start + row, column, merged)
