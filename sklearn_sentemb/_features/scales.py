"""The distribution of a column's numbers, as bins that reveal no single value."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from .._utils.arrays import Array

_QUANTILES, _EVEN_STEPS = 64, 128
_POOLED = 5  # A bin's centre is a value or a mean of at least so many rows, or a grid point.
_LARGEST = 1e150  # Its square is still a float.


def _nearest(bin_centres: Array, numbers: Array) -> Array:
    return np.searchsorted((bin_centres[1:] + bin_centres[:-1]) / 2, numbers)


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
    """A number falls into the bin with the nearest centre. The bins span the training values."""

    bin_centres: Array = field(default_factory=lambda: np.zeros(1))
    ranks: Array = field(default_factory=lambda: np.zeros(1))  # The share of the values below each.
    amounts: Array = field(default_factory=lambda: np.zeros(1))  # The centres, standardised.

    @classmethod
    def of(cls, numbers: Array) -> Self:
        numbers = np.sort(numbers).clip(-_LARGEST, _LARGEST)
        values, counts = np.unique(numbers, return_counts=True)
        frequent = values[counts >= max(_POOLED, len(numbers) / 1000)]
        n_pools = min(_QUANTILES, len(numbers) // _POOLED)
        means = [pool.mean() for pool in np.array_split(numbers, n_pools)] if n_pools else []
        bin_centres = np.union1d(frequent, np.setdiff1d(np.r_[means, _grid(values)], values))
        if not len(bin_centres):  # The values differ only in a float's last digits.
            bin_centres = np.nextafter(values[-1:], np.inf)
        used, sizes = np.unique(_nearest(bin_centres, numbers), return_counts=True)
        ranks = (2 * sizes.cumsum() - sizes) / (2 * len(numbers) + 1)
        bin_centres = bin_centres[used]
        # The mean of the numbers themselves would give away a value that is alone.
        amounts = bin_centres - bin_centres @ (sizes / len(numbers))
        return cls(bin_centres, ranks, amounts / (amounts.repeat(sizes).std() or 1))

    def bins(self, numbers: Array) -> Array:
        return _nearest(self.bin_centres, numbers)

    @cached_property
    def _usual_range(self) -> tuple[float, float]:
        """That of all but the lowest and the highest hundredth."""
        low, high = self.bin_centres.take(self.ranks.searchsorted([0.01, 0.99]), mode="clip")
        return low, high

    def count_far(self, numbers: Array, least_span: float = 0) -> int:
        """How many are far from the usual range. It is 0 if a long tail would explain them."""
        low, high = self._usual_range
        if len(numbers) == 1 and low <= numbers[0] <= high:
            return 0
        first, last = self.bin_centres[0], self.bin_centres[-1]
        span = max(high - low, least_span) or abs(high) or 1
        # Amounts in too large a unit, such as km for m, are close to zero but not far by the span.
        is_tiny = (numbers > 0) & (numbers < low / 4)
        is_far = (numbers < low - span) | (numbers > high + span) | is_tiny
        # The same holds for a 0 or a -1 that a program has put in place of missing amounts.
        is_filler = ((numbers == 0) | (numbers == -1)) & (numbers < first - span / 100)
        n_far = np.count_nonzero(is_far | is_filler)
        if n_far <= len(numbers) / 10:
            return 0
        reach = 10 * max(last - first, span)
        is_extreme = numbers.min() < first - reach or numbers.max() > last + reach
        return int(n_far) if n_far >= 5 or is_extreme else 0
