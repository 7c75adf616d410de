"""Remember the numbers of short ASCII tokens, each in one 64-bit entry.

A hit costs one read, where the hash table needs three that wait for each other. An entry and its
place together hold the whole token, so a hit is never wrong, and threads can share a memo.
"""

from typing import Any

import numpy as np

from .._typing import Array
from .jit import inline

MISS = -1
_LONGEST = 9  # Of seven bits each.
_BITS = 16  # Of a place, and of a number.
_NUMBERS = 2**_BITS - 1


def new_memo() -> Array:
    return np.zeros(2**_BITS, np.uint64)


@inline
def memo_key(chars: Array, start: int, end: int) -> Any:
    """Distinct for distinct tokens, since an odd factor loses no bit. 0 if the token has none."""
    packed, fits = np.uint64(0), end - start <= _LONGEST
    for position in range(np.uint64(start), np.uint64(end)):
        packed = packed << np.uint64(7) | np.uint64(chars[position])
        fits &= bool(np.uint32(chars[position] - 1) < 127)
    return packed * np.uint64(0x9E3779B97F4A7C15) * np.uint64(fits)


@inline
def recall(memo: Array, key: Any) -> Any:
    number = memo[key >> np.uint64(64 - _BITS)] ^ (key << np.uint64(_BITS))
    return np.int64(number) - 1 if key and number <= np.uint64(_NUMBERS) else MISS


@inline
def remember(memo: Array, key: Any, number: int) -> None:
    if key and 0 <= number < _NUMBERS:
        memo[key >> np.uint64(64 - _BITS)] = key << np.uint64(_BITS) | np.uint64(number + 1)
