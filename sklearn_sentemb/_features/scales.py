"""The distribution of a column's numbers, without any single one of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from .._utils.arrays import Array

_QUANTILES, _EVEN_STEPS = 64, 128
_POOLED = 5  # A mark is a value of so many rows, a mean of so many, or a point of a grid.
_LARGEST = 1e150  # Its square is still a float.


def _nearest(marks: Array, numbers: Array) -> Array:
    return np.searchsorted((marks[1:] + marks[:-1]) / 2, numbers)


def _grid(values: Array) -> Array:
    """The middles of the even steps that hold one of the distinct values."""
    step = (np.ptp(values) or abs(values[0]) or 1) / _EVEN_STEPS
    if 1 < len(values) <= _EVEN_STEPS:  # One outlier must not merge all the others.
        step = min(step, np.median(np.diff(values)))
    # An exact step would give away the lowest and the highest value.
    step = np.exp(np.floor(10 * np.log(step)) / 10 - 0.01)
    return np.asarray((np.unique(values // step) + 0.5) * step)


@dataclass(frozen=True)
class Scale:
    """A number counts as the nearest of `marks`, which span the training values."""

    marks: Array = field(default_factory=lambda: np.zeros(1))
    ranks: Array = field(default_factory=lambda: np.zeros(1))  # The share of the values below each.
    amounts: Array = field(default_factory=lambda: np.zeros(1))  # The marks, standardised.

    @classmethod
    def of(cls, numbers: Array) -> Self:
        numbers = np.sort(numbers).clip(-_LARGEST, _LARGEST)
        values, counts = np.unique(numbers, return_counts=True)
        frequent = values[counts >= max(_POOLED, len(numbers) / 1000)]
        n_pools = min(_QUANTILES, len(numbers) // _POOLED)
        means = [pool.mean() for pool in np.array_split(numbers, n_pools)] if n_pools else []
        marks = np.union1d(frequent, np.setdiff1d(np.r_[means, _grid(values)], values))
        if not len(marks):  # The values differ only in a float's last digits.
            marks = np.nextafter(values[-1:], np.inf)
        used, sizes = np.unique(_nearest(marks, numbers), return_counts=True)
        ranks = (2 * sizes.cumsum() - sizes) / (2 * len(numbers) + 1)
        marks = marks[used]
        # The mean of the numbers themselves would give away a value that is alone.
        amounts = marks - marks @ (sizes / len(numbers))
        return cls(marks, ranks, amounts / (amounts.repeat(sizes).std() or 1))

    def places(self, numbers: Array) -> Array:
        return _nearest(self.marks, numbers)

    @cached_property
    def _usual_range(self) -> tuple[float, float]:
        """That of all but the lowest and the highest hundredth."""
        low, high = self.marks.take(self.ranks.searchsorted([0.01, 0.99]), mode="clip")
        return low, high

    def count_far(self, numbers: Array, least_span: float = 0) -> int:
        """How many are far from the usual range. It is 0 if a long tail would explain them."""
        low, high = self._usual_range
        span = max(high - low, least_span) or abs(high) or 1
        # Amounts in too large a unit stay within a span of the range, but come close to zero.
        is_tiny = (numbers > 0) & (numbers < low / 4)
        is_far = (numbers < low - span) | (numbers > high + span) | is_tiny
        # So does a 0 or a -1 that a program has put in place of missing amounts.
        is_filler = ((numbers == 0) | (numbers == -1)) & (numbers < self.marks[0] - span / 100)
        n_far = np.count_nonzero(is_far | is_filler)
        if n_far <= len(numbers) / 10:
            return 0
        first, last = self.marks[0], self.marks[-1]
        reach = 10 * max(last - first, span)
        is_extreme = numbers.min() < first - reach or numbers.max() > last + reach
        return int(n_far) if n_far >= 5 or is_extreme else 0
