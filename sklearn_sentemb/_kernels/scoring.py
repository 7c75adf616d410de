"""From tokens to a DAN's scores in one call, for its deep and its linear branch together.

It gives what the branches give on a batch of features, without making one. A word's character
n-grams are looked up only once, and then come from a cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .dan import Network, forward
from .jit import inline, kernel
from .lookup import token_hash, wide_hash
from .means import sum_rows
from .ngrams import ABSENT, slot_of
from .random import random_bits
from .simd import LANES, add_row, clear_row

_SPACE = ord(" ")
# The places in `WordCache.counters`.
N_WORDS, N_TEXTS, N_UNKNOWN = range(3)


class Features(NamedTuple):
    slots: Array
    keys: Array
    weights: Array  # The linear branch's.
    frequencies: Array
    n_texts: float
    ngram_range: tuple[int, int]
    char_range: tuple[int, int]


class WordCache(NamedTuple):
    """For each word, its character n-grams that have a row. It is never more than half full."""

    slots: Array
    keys: Array
    offsets: Array  # Of each word's range in the next two.
    rows: Array
    idf: Array
    sums: Array  # Of each word's embeddings.
    counters: Array


class Scratch(NamedTuple):
    seen: Array  # For each feature, the latest text that had it.
    rows: Array  # A text's distinct features.
    idf: Array
    scores: Array  # The linear branch's, for character n-grams and for word n-grams.
    values: Array  # The deep branch's layers.


@inline
def _row(features: Features, hashed: Any) -> Any:
    return features.slots[slot_of(features.slots, features.keys, hashed)]


@inline
def _idf(features: Features, row: int) -> Any:
    share = (np.float32(1) + features.frequencies[row]) / np.float32(1 + features.n_texts)
    return np.float32(1) - math.log(share)


@inline
def _word(features: Features, net: Network, cache: WordCache, token: Array, key: Any) -> Any:
    """The token's number in the cache, or ABSENT if it is new and there is no room."""
    slot, (shortest, longest) = slot_of(cache.slots, cache.keys, key), features.char_range
    if cache.slots[slot] != ABSENT:
        return np.int64(cache.slots[slot])
    word, width = cache.counters[N_WORDS], len(token) + 2 if len(token) > 1 else 0
    end = cache.offsets[word]
    if word == len(cache.sums) or end + width * longest > len(cache.rows):
        return ABSENT
    for start in range(width):
        hashed = np.uint64(0)
        for last in range(start, min(start + longest, width)):
            char = np.int64(token[last - 1]) if 0 < last < width - 1 else _SPACE
            hashed = random_bits(hashed, char)
            if last - start + 1 >= shortest:
                cache.rows[end] = _row(features, hashed)
                end += cache.rows[end] != ABSENT
    for at in range(cache.offsets[word], end):
        cache.idf[at] = _idf(features, cache.rows[at])
        add_row(cache.sums, word, net.embeddings, cache.rows[at], 1.0)
    cache.slots[slot], cache.keys[word], cache.offsets[word + 1] = word, key, end
    cache.counters[N_WORDS] += 1
    return word


@inline
def _linear(weights: Array, scratch: Scratch, count: int, kind: int) -> None:
    """The scores of the listed features, whose IDFs have half of a row's squared length."""
    rows, idf, squares = scratch.rows[:count], scratch.idf[:count], 0.0
    for value in idf:
        squares += value * value
    scale = math.sqrt(0.5 / squares) if count else 0.0
    if weights.shape[1] >= LANES:
        sum_rows(weights, rows, idf, scale, scratch.scores, kind)
        return
    for output in range(weights.shape[1]):
        score = 0.0
        for at in range(np.uint64(count)):
            score += idf[at] * weights[np.uint32(rows[at]), output]
        scratch.scores[kind, output] = score * scale


@kernel
def score_tokens(
    features: Features,
    net: Network,
    cache: WordCache,
    scratch: Scratch,
    factors: tuple[float, float],
    chars: Array,
    spans: Array,
    offsets: Array,
    ids: Array,
    out: Array,
) -> int:
    """Add each text's scores to its row of `out`, until the cache is full. Return how many did.

    `ids` is scratch, with a place for each token.
    """
    (shortest, longest), values, seen = features.ngram_range, scratch.values, scratch.seen
    for text in range(len(out)):
        cache.counters[N_TEXTS] += 1
        stamp, n_features, n_distinct = np.int32(cache.counters[N_TEXTS]), 0, 0
        clear_row(values, 0)
        for token in range(offsets[text], offsets[text + 1]):
            key = wide_hash(chars, spans[token, 0], spans[token, 1])
            ids[token] = -1 - token_hash(key)
            word = _word(features, net, cache, chars[spans[token, 0] : spans[token, 1]], key)
            if word == ABSENT:
                return text
            for column in range(np.uint64(cache.sums.shape[1])):
                values[0, column] += cache.sums[word, column]
            n_features += cache.offsets[word + 1] - cache.offsets[word]
            for at in range(np.uint64(cache.offsets[word]), np.uint64(cache.offsets[word + 1])):
                row, place = np.uint32(cache.rows[at]), np.uint64(n_distinct)
                scratch.rows[place], scratch.idf[place] = row, cache.idf[at]
                n_distinct += seen[row] != stamp
                seen[row] = stamp
        _linear(features.weights, scratch, n_distinct, 0)

        n_found = n_distinct = 0
        for start in range(offsets[text], offsets[text + 1]):
            hashed = np.uint64(0)
            for last in range(start, min(start + longest, offsets[text + 1])):
                hashed = random_bits(hashed, np.int64(ids[last]))
                if last - start + 1 >= shortest:
                    found = _row(features, hashed)
                    cache.counters[N_UNKNOWN] += found == ABSENT and last == start
                    if found != ABSENT:
                        n_found += 1
                        for column in range(np.uint64(net.embeddings.shape[1])):
                            values[0, column] += net.embeddings[found, column]
                        scratch.rows[n_distinct] = found
                        n_distinct += seen[found] != stamp
                        seen[found] = stamp
        for at in range(np.uint64(n_distinct)):
            scratch.idf[at] = _idf(features, scratch.rows[at])
        _linear(features.weights, scratch, n_distinct, 1)

        for column in range(np.uint64(net.embeddings.shape[1])):
            values[0, column] *= np.float32(1 / math.sqrt(max(n_features + n_found, 1)))
        forward(net, values, len(net.sizes) - 1)
        for output in range(out.shape[1]):
            linear = scratch.scores[0, output] + scratch.scores[1, output]
            out[text, output] += factors[0] * values[-1, output] + factors[1] * linear
    return len(out)
