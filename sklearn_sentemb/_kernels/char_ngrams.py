"""fastText's character n-grams, with its hash."""

from typing import Any

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel

_OPEN, _CLOSE = ord("<"), ord(">")


@kernel
def bracket(chars: Array, spans: Array, data: Array, bounds: Array) -> None:
    """Write each token in UTF-8, between < and >."""
    length = 0
    for token in range(len(spans)):
        data[length] = _OPEN
        length += 1
        for at in range(spans[token, 0], spans[token, 1]):
            char = np.int64(chars[at])
            n_more = int(char >= 0x80) + int(char >= 0x800) + int(char >= 0x10000)
            lead = (0xFF80 >> n_more) & 0xFF if n_more else 0
            data[length] = lead | char >> 6 * n_more
            for place in range(1, n_more + 1):
                data[length + place] = 0x80 | char >> 6 * (n_more - place) & 0x3F
            length += 1 + n_more
        data[length] = _CLOSE
        bounds[token + 1] = length = length + 1


@inline
def _starts_character(byte: Any) -> bool:
    return bool(byte & 0xC0 != 0x80)


@kernel
def hash_ngrams(
    data: Array,
    bounds: Array,
    shortest: int,
    longest: int,
    n_buckets: int,
    buckets: Array,
    offsets: Array,
) -> None:
    """Write the buckets of each bracketed word: FNV-1a, over bytes that count as signed."""
    count = 0
    for word in range(len(bounds) - 1):
        first, stop = bounds[word], bounds[word + 1]
        for start in range(first, stop):
            if not _starts_character(data[start]):
                continue
            state, n_chars = np.uint32(2166136261), 0
            for at in range(start, stop):
                state = np.uint32(np.uint32(state ^ np.uint32(np.int8(data[at]))) * 16777619)
                if at + 1 < stop and not _starts_character(data[at + 1]):
                    continue
                n_chars += 1
                if n_chars > longest:
                    break
                is_bracket = n_chars == 1 and (start == first or at + 1 == stop)
                if n_chars >= shortest and not is_bracket:
                    buckets[count] = state % np.uint32(n_buckets)
                    count += 1
        offsets[word + 1] = count
