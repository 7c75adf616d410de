"""Hash n-grams to 64 bits, and number the hashes. Stored models rely on the hash function."""

import numpy as np

from .._utils.typing import Array
from .bags import ABSENT
from .jit import kernel
from .random import random_bits


@kernel
def hash_ngrams(
    ids: Array, offsets: Array, shortest: int, longest: int, hashes: Array, hash_offsets: Array
) -> None:
    """Hash each text's n-grams, by their start and then their length, as `hash_texts` would."""
    count = 0
    for text in range(len(offsets) - 1):
        stop = offsets[text + 1]
        for start in range(offsets[text], stop):
            hashed = np.uint64(0)
            for last in range(start, min(start + longest, stop)):
                hashed = random_bits(hashed, ids[last])
                if last - start + 1 >= shortest:
                    hashes[count] = hashed
                    count += 1
        hash_offsets[text + 1] = count


@kernel
def number_hashes(
    slots: Array, keys: Array, size: int, hashes: Array, admits_new: bool, numbers: Array
) -> int:
    """Look hashes up among the first `size` keys, and return the number of keys afterwards.

    `slots` is linearly probed; it is a power of two long and never full.
    """
    mask = np.uint64(len(slots) - 1)
    for place, hashed in enumerate(hashes):
        slot = hashed & mask
        while slots[slot] != ABSENT and keys[slots[slot]] != hashed:
            slot = (slot + np.uint64(1)) & mask
        if admits_new and slots[slot] == ABSENT:
            keys[size], slots[slot] = hashed, size
            size += 1
        numbers[place] = slots[slot]
    return size
