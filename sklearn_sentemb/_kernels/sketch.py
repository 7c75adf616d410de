"""Project the character n-grams of texts onto a few columns: a count sketch."""

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .random import random_bits

N_BUCKETS, WIDTH = 2**18, 2**10  # A bucket's lowest bits name its column.
_SHORTEST, _LONGEST = 3, 4
_SPACE = ord(" ")


@inline
def _append(hashed: np.uint64, seen: Array, buckets: Array, count: int) -> int:
    """Unless the text has the bucket already. `seen` has a bit for each."""
    buckets[count] = bucket = np.int64(hashed & np.uint64(N_BUCKETS - 1))
    is_new = (seen[bucket >> 3] >> (bucket & 7)) & 1 == 0
    seen[bucket >> 3] |= 1 << (bucket & 7)
    return count + int(is_new)


@kernel
def ngram_buckets(
    chars: Array, spans: Array, offsets: Array, seen: Array, buckets: Array, bucket_offsets: Array
) -> None:
    """List the distinct buckets of each text's n-grams, with a space at either end of a token.

    `seen` is scratch, and must be zeros.
    """
    count = 0
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            start, end = spans[token, 0], spans[token, 1]
            for first in range(start - 1, end - 1):
                hashed = np.uint64(0)
                for at in range(first, min(first + _LONGEST, end + 1)):
                    hashed = random_bits(hashed, chars[at] if start <= at < end else _SPACE)
                    if at - first + 1 >= _SHORTEST:
                        count = _append(hashed, seen, buckets, count)
        for at in range(bucket_offsets[text], count):
            seen[buckets[at] >> 3] = 0
        bucket_offsets[text + 1] = count


@kernel
def add_buckets(buckets: Array, offsets: Array, weights: Array, out: Array) -> None:
    """Add the weights of each text's buckets to the last columns of its row."""
    first = out.shape[1] - WIDTH
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            out[text, first + (buckets[at] & (WIDTH - 1))] += weights[buckets[at]]
