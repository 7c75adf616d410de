"""Help a class that has only a few rows, such as a new one, against the larger classes.

Few rows show only a part of the ways to say something. So a model that merely fits them finds
the class far less often than even its rarity would justify.
"""

import numpy as np

from .._utils.arrays import Array

_ENOUGH_ROWS, _LARGEST_FACTOR = 50, 4
_BONUS = 0.5


def rarity_factors(sizes: Array) -> Array:
    """What would make each class as large as the median one, within limits. A size may be 0."""
    if not sizes.any():
        return np.ones(len(sizes))
    enough = min(np.median(sizes[sizes > 0]), _ENOUGH_ROWS)
    return np.clip(enough / np.where(sizes > 0, sizes, enough), 1, _LARGEST_FACTOR)


def rarity_bonuses(sizes: Array) -> Array:
    """For each class's log-odds. Weights alone change little once every row is fitted."""
    return _BONUS * np.log(rarity_factors(sizes))
