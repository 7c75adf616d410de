"""From tokens and cells to a DAN's scores, without a batch of features in between.

Each column of each input adds to the rows' `Totals`, and `finish` then runs the layers. A word's
character n-grams are looked up only once, and then come from a cache.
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
from .simd import LANES, add_row, clear_row, prefetch, prefetch_item, prefetch_row

_SPACE = ord(" ")
_SUMMED_AT_ONCE = 128
N_WORDS, N_TEXTS = range(2)  # The places in `WordCache.counters`.
# The columns of `Totals.counts`. A key is a sum of hashes, and a size is 0 only for an empty row.
N_POOLED, N_NGRAMS, N_KNOWN, N_UNKNOWN_WORDS, SIZE, KEY, N_COUNTS = range(7)


class Features(NamedTuple):
    """One input. A matrix has no columns if its branch does not read this input."""

    slots: Array
    keys: Array
    embeddings: Array
    weights: Array
    frequencies: Array
    n_texts: float
    ngram_range: tuple[int, int]
    char_range: tuple[int, int]


class Totals(NamedTuple):
    """Each has a row for each text."""

    sums: Array  # Of the embeddings.
    scores: Array
    counts: Array


class WordCache(NamedTuple):
    """For each word, its character n-grams that have a row. It is never more than half full."""

    slots: Array
    keys: Array
    offsets: Array  # Of each word's range in the next two.
    rows: Array
    idf: Array
    sums: Array  # Of each word's embeddings.
    hash_sums: Array  # Of all its n-grams.
    counters: Array


class Scratch(NamedTuple):
    seen: Array  # For each feature, the latest text that had it.
    rows: Array  # A text's distinct features.
    idf: Array
    scores: Array  # One row each.
    sums: Array
    hashes: Array  # Those that are being looked up, and their rows.
    found: Array
    words: Array  # A text's, by their numbers in the cache. Later, those of `found` that exist.


@inline
def _find(features: Features, scratch: Scratch, count: int) -> Any:
    """Look the hashes up, and return their sum. In three passes, so that the reads overlap."""
    slots, keys, total = features.slots, features.keys, np.uint64(0)
    mask = np.uint64(len(slots) - 1)
    for hashed in scratch.hashes[:count]:
        prefetch_item(slots, hashed & mask)
        total += hashed
    for hashed in scratch.hashes[:count]:
        prefetch_item(keys, max(slots[hashed & mask], 0))
    for at in range(np.uint64(count)):
        scratch.found[at] = row = slots[slot_of(slots, keys, scratch.hashes[at])]
        prefetch_item(features.frequencies, max(row, 0))
        if features.weights.size:
            prefetch(features.weights, max(row, 0), 0)
        if len(features.embeddings):
            prefetch_row(features.embeddings, max(np.int64(row), 0))
    return np.int64(total)


@inline
def _idf(features: Features, row: int) -> Any:
    if features.weights.shape[1] == 0:
        return np.float32(0)
    share = (np.float32(1) + features.frequencies[row]) / np.float32(1 + features.n_texts)
    return np.float32(1) - math.log(share)


@inline
def _add_rows(sums: Array, text: int, matrix: Array, rows: Array, scratch: Scratch) -> None:
    """By way of partial sums, so that a long text loses no accuracy."""
    for start in range(0, len(rows) if matrix.shape[1] else 0, _SUMMED_AT_ONCE):
        sum_rows(matrix, rows[start : start + _SUMMED_AT_ONCE], None, 1.0, scratch.sums, 0)
        add_row(sums, text, scratch.sums, 0, 1.0)


@inline
def _hash_ngrams(features: Features, token: Array, salt: Any, hashes: Array, count: int) -> Any:
    """Append the hashes of a word's character n-grams. Return their new count, and their sum."""
    (shortest, longest), total = features.char_range, np.uint64(0)
    width = len(token) + 2 if len(token) > 1 else 0
    for start in range(width):
        hashed = np.uint64(0)
        for last in range(start, min(start + longest, width)):
            char = np.int64(token[last - 1]) if 0 < last < width - 1 else _SPACE
            hashed, is_wanted = random_bits(hashed, char), last - start + 1 >= shortest
            hashes[count] = hashed ^ salt
            count, total = count + is_wanted, total + (hashed ^ salt) * np.uint64(is_wanted)
    return count, np.int64(total)


@inline
def _number_words(
    features: Features,
    cache: WordCache,
    scratch: Scratch,
    salt: Any,
    tokens: tuple[Array, Array],
    ids: Array,
) -> bool:
    """Fill a text's `ids` and `scratch.words`. False if the cache is full, and now useless.

    All new words' n-grams are looked up together, so that their reads overlap.
    """
    (chars, spans), first_new, count = tokens, cache.counters[N_WORDS], 0
    end = cache.offsets[first_new]
    for token in range(len(spans)):
        key = wide_hash(chars, spans[token, 0], spans[token, 1])
        slot, word = slot_of(cache.slots, cache.keys, key ^ salt), cache.counters[N_WORDS]
        if cache.slots[slot] == ABSENT:
            spelled = chars[spans[token, 0] : spans[token, 1]]
            most = end + count + (len(spelled) + 2) * features.char_range[1]
            if word == len(cache.sums) or most > len(cache.rows):
                return False
            count, total = _hash_ngrams(features, spelled, salt, scratch.hashes, count)
            cache.slots[slot], cache.keys[word], cache.hash_sums[word] = word, key ^ salt, total
            cache.offsets[word + 1] = count  # Among the hashes, until they are found.
            cache.counters[N_WORDS] += 1
        ids[token], scratch.words[token] = -1 - token_hash(key), cache.slots[slot]
    _find(features, scratch, count)
    done = 0
    for word in range(first_new, cache.counters[N_WORDS]):
        start = end
        for row in scratch.found[done : cache.offsets[word + 1]]:
            cache.rows[end] = row
            end += row != ABSENT
        done, cache.offsets[word + 1] = cache.offsets[word + 1], end
        for at in range(start, end):
            cache.idf[at] = _idf(features, cache.rows[at])
        sum_rows(features.embeddings, cache.rows[start:end], None, 1.0, cache.sums, word)
    return True


@inline
def _add_linear(weights: Array, scratch: Scratch, count: int, length: float, scores: Array) -> None:
    """Add the scores of the listed features, whose IDFs are scaled to this length."""
    rows, idf, last = scratch.rows[:count], scratch.idf[:count], weights.shape[1] - 1
    if last + 1 >= LANES:
        squares = 0.0
        for value in idf:
            squares += value * value
        sum_rows(weights, rows, idf, length / math.sqrt(max(squares, 1e-9)), scratch.scores, 0)
        for output in range(np.uint64(last + 1)):
            scores[output] += scratch.scores[0, output]
        return
    for output in range(0, last + 1, 2):  # Three sums at once, which need not wait for each other.
        other, squares, a, b = min(output + 1, last), 0.0, 0.0, 0.0
        for at in range(np.uint64(count)):
            squares += idf[at] * idf[at]
            a += idf[at] * weights[np.uint32(rows[at]), np.uint64(output)]
            b += idf[at] * weights[np.uint32(rows[at]), np.uint64(other)]
        scale = length / math.sqrt(max(squares, 1e-9))
        scores[output] += a * scale
        scores[other] += b * scale * (other > output)


@inline
def _new_stamp(cache: WordCache) -> Any:
    cache.counters[N_TEXTS] += 1
    return np.int32(cache.counters[N_TEXTS])


@inline
def _add_found(
    features: Features,
    scratch: Scratch,
    count: int,
    stamp: Any,
    length: float,
    totals: Totals,
    text: int,
) -> int:
    """Add the features that `_find` has found, as one group. Return how many those are."""
    n_found = n_distinct = 0
    for row in scratch.found[:count]:
        scratch.words[n_found] = row
        n_found += row != ABSENT
    _add_rows(totals.sums, text, features.embeddings, scratch.words[:n_found], scratch)
    for row in scratch.words[:n_found]:
        scratch.rows[n_distinct] = row
        n_distinct += scratch.seen[row] != stamp
        scratch.seen[row] = stamp
    for at in range(np.uint64(n_distinct)):
        scratch.idf[at] = _idf(features, scratch.rows[at])
    _add_linear(features.weights, scratch, n_distinct, length, totals.scores[text])
    return n_found


@kernel
def add_texts(
    features: Features,
    cache: WordCache,
    scratch: Scratch,
    salt: Any,
    length: float,
    tokens: tuple[Array, Array],
    ids: Array,
    has_vector: Array,
    offsets: Array,
    first: int,
    totals: Totals,
) -> int:
    """Add the texts from `first` on, until there is no more room. Return the next one's number.

    Their tokens are characters and spans, and `ids` is scratch. Or else there are no spans, and a
    table has given `ids` and `has_vector`.
    """
    (shortest, longest), (chars, spans), seen = features.ngram_range, tokens, scratch.seen
    for text in range(first, len(offsets) - 1):
        begin, stop, counts = offsets[text], offsets[text + 1], totals.counts[text]
        if (stop - begin) * longest >= len(scratch.hashes):
            return text
        own = chars, spans[begin:stop]
        if not _number_words(features, cache, scratch, salt, own, ids[begin:stop]):
            return text

        stamp, n_distinct = _new_stamp(cache), 0
        words = scratch.words[: stop - begin if len(spans) else 0]
        _add_rows(totals.sums, text, cache.sums, words, scratch)
        for word in words:
            counts[N_POOLED] += cache.offsets[word + 1] - cache.offsets[word]
            counts[SIZE] += cache.hash_sums[word] != 0
            counts[KEY] += cache.hash_sums[word] if salt else 0
            for at in range(np.uint64(cache.offsets[word]), np.uint64(cache.offsets[word + 1])):
                feature, place = np.uint32(cache.rows[at]), np.uint64(n_distinct)
                scratch.rows[place], scratch.idf[place] = feature, cache.idf[at]
                n_distinct += seen[feature] != stamp
                seen[feature] = stamp
        _add_linear(features.weights, scratch, n_distinct, length, totals.scores[text])

        count = 0
        for start in range(begin, stop):
            hashed = np.uint64(0)
            for last in range(start, min(start + longest, stop)):
                hashed = random_bits(hashed, np.uint32(ids[last]))
                scratch.hashes[count] = hashed ^ salt
                count += last - start + 1 >= shortest
        counts[KEY] += _find(features, scratch, count)
        n_known, at = _add_found(features, scratch, count, stamp, length, totals, text), 0
        for token in range(begin, stop if shortest == 1 else begin):
            is_new = scratch.found[at] == ABSENT
            n_known += is_new and len(has_vector) > 0 and has_vector[token]
            counts[N_UNKNOWN_WORDS] += is_new
            at += min(longest, stop - token)
        counts[N_POOLED] += n_known
        counts[N_KNOWN] += n_known
        counts[N_NGRAMS] += count
        counts[SIZE] += count
    return len(offsets) - 1


@kernel
def add_cells(
    features: Features,
    cache: WordCache,
    scratch: Scratch,
    length: float,
    cells: tuple[Array, Array, Array],
    choices: Array,
    totals: Totals,
) -> None:
    """Add each row's choice among some cells: their hashes, their offsets, and their amounts.

    Unless a cell's amount is NaN, it is the value of its first feature.
    """
    hashes, offsets, amounts = cells
    for text, cell in enumerate(choices):
        count, counts = offsets[cell + 1] - offsets[cell], totals.counts[text]
        for at in range(count):
            scratch.hashes[at] = hashes[offsets[cell] + at]
        counts[KEY] += _find(features, scratch, count)
        stamp, row = _new_stamp(cache), scratch.found[0]
        if row != ABSENT and not math.isnan(amounts[cell]):
            scratch.seen[row] = stamp  # So it is no part of the group.
            for output in range(features.weights.shape[1]):
                totals.scores[text, output] += amounts[cell] * features.weights[row, output]
        counts[N_POOLED] += _add_found(features, scratch, count, stamp, length, totals, text)
        counts[SIZE] += count


@kernel
def finish(
    net: Network,
    factor: float,
    of_directions: Array,
    pretrained: Array,
    values: Array,
    totals: Totals,
) -> None:
    """Add the scores of the deep branch, and those of the table branch.

    `pretrained` has each text's sum of a table's vectors, and `of_directions` that branch's
    weights. Either may be empty.
    """
    for text in range(len(totals.scores)):
        scale, squares = np.float32(1 / math.sqrt(max(totals.counts[text, N_POOLED], 1))), 0.0
        clear_row(values, 0)
        for column in range(np.uint64(pretrained.shape[1])):
            values[0, column] = pretrained[text, column]
            squares += pretrained[text, column] ** 2
        for column in range(len(of_directions) if squares else 0):
            value = pretrained[text, column] / math.sqrt(squares)
            for output in range(np.uint64(of_directions.shape[1])):
                totals.scores[text, output] += value * of_directions[column, output]
        for column in range(np.uint64(totals.sums.shape[1])):
            values[0, column] = (values[0, column] + totals.sums[text, column]) * scale
        forward(net, values, len(net.sizes) - 1)
        for output in range(np.uint64(totals.scores.shape[1])):
            totals.scores[text, output] += factor * values[-1, output]
