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
from .simd import LANES, add, add_row, clear_row, load, prefetch_row, store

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
def _add(values: Array, matrix: Array, row: Any) -> None:
    for column in range(0, matrix.shape[1], LANES):
        store(values, 0, column, add(load(values, 0, column), load(matrix, row, column)))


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
        prefetch_row(net.embeddings, np.int64(cache.rows[at]))
    for at in range(cache.offsets[word], end):
        cache.idf[at] = _idf(features, cache.rows[at])
        add_row(cache.sums, word, net.embeddings, cache.rows[at], 1.0)
    cache.slots[slot], cache.keys[word], cache.offsets[word + 1] = word, key, end
    cache.counters[N_WORDS] += 1
    return word


@inline
def _linear(weights: Array, scratch: Scratch, count: int, kind: int) -> None:
    """The scores of the listed features, whose IDFs have half of a row's squared length."""
    rows, idf, last = scratch.rows[:count], scratch.idf[:count], weights.shape[1] - 1
    if last + 1 >= LANES:
        squares = 0.0
        for value in idf:
            squares += value * value
        sum_rows(weights, rows, idf, math.sqrt(0.5 / max(squares, 1e-9)), scratch.scores, kind)
        return
    for output in range(0, last + 1, 2):  # Three sums at once, which need not wait for each other.
        other, squares, a, b = min(output + 1, last), 0.0, 0.0, 0.0
        for at in range(np.uint64(count)):
            squares += idf[at] * idf[at]
            a += idf[at] * weights[np.uint32(rows[at]), np.uint64(output)]
            b += idf[at] * weights[np.uint32(rows[at]), np.uint64(other)]
        scale = math.sqrt(0.5 / max(squares, 1e-9))
        scratch.scores[kind, output], scratch.scores[kind, other] = a * scale, b * scale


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
    found: Array,
    out: Array,
) -> int:
    """Add each text's scores to its row of `out`, until the cache is full. Return how many did.

    `ids` and `found` are scratch, with a place for each token and for each of its n-grams.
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
            _add(values, cache.sums, word)
            n_features += cache.offsets[word + 1] - cache.offsets[word]
            for at in range(np.uint64(cache.offsets[word]), np.uint64(cache.offsets[word + 1])):
                feature, place = np.uint32(cache.rows[at]), np.uint64(n_distinct)
                scratch.rows[place], scratch.idf[place] = feature, cache.idf[at]
                n_distinct += seen[feature] != stamp
                seen[feature] = stamp
        _linear(features.weights, scratch, n_distinct, 0)

        # All n-grams are found before any row is read, so that the reads overlap.
        n_found = n_distinct = 0
        for start in range(offsets[text], offsets[text + 1]):
            hashed = np.uint64(0)
            for last in range(start, min(start + longest, offsets[text + 1])):
                hashed = random_bits(hashed, np.int64(ids[last]))
                if last - start + 1 >= shortest:
                    found[n_found] = _row(features, hashed)
                    prefetch_row(net.embeddings, max(np.int64(found[n_found]), 0))
                    cache.counters[N_UNKNOWN] += (found[n_found] == ABSENT) & (last == start)
                    n_found += found[n_found] != ABSENT
        for row in found[:n_found]:
            _add(values, net.embeddings, row)
            scratch.rows[n_distinct] = row
            n_distinct += seen[row] != stamp
            seen[row] = stamp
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
