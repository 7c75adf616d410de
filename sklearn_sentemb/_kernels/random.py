"""Counter-based random numbers (SplitMix64): a draw depends on its seed and index alone."""

from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31)


@inline
def random_bits(seed: Any, index: Any) -> Any:
    bits = np.uint64(seed) + np.uint64(index + 1) * GOLDEN
    bits = (bits ^ (bits >> SHIFTS[0])) * MULTIPLIERS[0]
    bits = (bits ^ (bits >> SHIFTS[1])) * MULTIPLIERS[1]
    return bits ^ (bits >> SHIFTS[2])


@inline
def low_below(bits: Any, bound: int) -> Any:
    """An integer in [0, bound), from the low half of the bits."""
    return np.int64(((bits & np.uint64(0xFFFFFFFF)) * np.uint64(bound)) >> np.uint64(32))


@inline
def high_fraction(bits: Any) -> Any:
    """A float in [0, 1), from the high half of the bits."""
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def fill_uniform(seeds: Array, bound: float, out: Array) -> None:
    """Fill each row from its own seed, uniformly within the bound. Stored models rely on it."""
    for row in range(len(out)):
        seed = random_bits(seeds[row], 0)
        for column in range(out.shape[1]):
            out[row, column] = (2 * high_fraction(random_bits(seed, column)) - 1) * bound
