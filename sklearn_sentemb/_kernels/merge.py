"""Bring the threads' copies of a matrix back together."""

from .._utils.typing import Array
from .jit import kernel
from .simd import LANES, add, fma, load, splat, store, subtract, total

# Equal changes merge to this many times their mean. Below 2, an overshoot dies down.
_TOLERANCE = 1.5


@kernel
def merge(matrix: Array, starts: Array, first: int, last: int) -> None:
    """Merge rows `first` to `last` with their copies, which begin at the rows `starts`.

    The copies' changes add up, unless they agree: where each thread has learnt the same thing,
    their sum would overshoot.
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
        share = min(_TOLERANCE * total(apart) / total(together), 1)
        for column in range(0, matrix.shape[1], LANES):
            base = merged = load(matrix, row, column)
            for start in starts:
                merged = fma(share, subtract(load(matrix, start + row, column), base), merged)
            store(matrix, row, column, merged)
            for start in starts:
                store(matrix, start + row, column, merged)


@kernel
def redirect(rows: Array, n_copied: int, start: int) -> None:
    """Point the rows that a thread has copies of at those copies."""
    for i in range(len(rows)):
        rows[i] += start * (rows[i] < n_copied)
