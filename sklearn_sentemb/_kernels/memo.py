"""Remember the numbers of short ASCII tokens, each in one 64-bit entry.

A hit costs one read, where the hash table needs three that wait for each other. An entry and its
place together hold the whole token, so a hit is never wrong, and threads can share a memo.
"""

from typing import Any

import numpy as np

from .._utils.typing import Array
from .jit import inline

MISS = -2
_LONGEST = 9  # Of seven bits each.
_BITS = 16  # Of a place, and of a number.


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
    code = memo[key >> np.uint64(64 - _BITS)] ^ (key << np.uint64(_BITS))
    return np.int64(code) + MISS if key and code < np.uint64(2**_BITS) else MISS


@inline
def remember(memo: Array, key: Any, number: int) -> None:
    """Numbers from -1 on fit."""
    if key and number - MISS < 2**_BITS:
        memo[key >> np.uint64(64 - _BITS)] = key << np.uint64(_BITS) | np.uint64(number - MISS)
