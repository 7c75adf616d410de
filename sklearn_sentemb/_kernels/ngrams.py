"""Hash n-grams, and treat texts as bags of them.

The hashes are fastText's for subwords, and else our own of 64 bits. Stored models rely on both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .random import random_bits
from .reduce import add_scaled
from .simd import CACHE_LINE, prefetch_item

ABSENT = -1
LEARNT, PRETRAINED = 0, 1  # The columns of `Bags.places`.
AMOUNTS = 0  # The group of the features whose value is their word's amount.

# All that `weigh` needs of a feature, side by side, so that it costs one cache miss.
TERM = np.dtype([("row", "i4"), ("group", "i4"), ("idf", "f4"), ("latest_text", "i4")], align=True)

_OPEN, _CLOSE = ord("<"), ord(">")


class Bags(NamedTuple):
    """Character n-grams are listed once for each distinct word, so memory follows the tokens."""

    ngrams: Array  # The features that are word n-grams, text after text.
    ngram_offsets: Array
    words: Array  # Each token's distinct word, text after text.
    word_offsets: Array
    char_ngrams: Array  # The features that are character n-grams, word after word.
    char_offsets: Array
    places: Array  # (features, 2): a learnt row and a pretrained one; either may be ABSENT.


class Weighting(NamedTuple):
    """How features become the values of a sparse row."""

    groups: Array  # Of each feature, such as the word n-grams of one column.
    shares: Array  # The sum of each group's squares in a row.
    amounts: Array  # Of each word. Only a frame's numbers have one.


@inline
def _prefetch_ids(ids: Array, offsets: Array, text: int) -> None:
    for at in range(offsets[text], offsets[text + 1] + CACHE_LINE, CACHE_LINE):
        prefetch_item(ids, at)


@inline
def prefetch_bags(bags: Bags, texts: Array, turn: int) -> None:
    """For texts in random order. Each array tells the place in the next, so each takes a turn."""
    last = len(texts) - 1
    text = texts[min(turn + 3, last)]
    prefetch_item(bags.ngram_offsets, text)
    prefetch_item(bags.word_offsets, text)
    text = texts[min(turn + 2, last)]
    _prefetch_ids(bags.ngrams, bags.ngram_offsets, text)
    _prefetch_ids(bags.words, bags.word_offsets, text)
    text = texts[min(turn + 1, last)]
    for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
        prefetch_item(bags.char_offsets, word)
    text = texts[turn]
    for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
        prefetch_item(bags.char_ngrams, bags.char_offsets[word])


@inline
def _append(bags: Bags, features: Array, start: int, stop: int, chosen: Array, count: int) -> int:
    for position in range(np.uint64(start), np.uint64(stop)):
        feature = np.uint32(features[position])
        if max(bags.places[feature, LEARNT], bags.places[feature, PRETRAINED]) != ABSENT:
            chosen[np.uint64(count)] = feature
            count += 1
    return count


@inline
def list_features(bags: Bags, text: int, chosen: Array) -> int:
    """List and count a text's features that have a row."""
    start, stop = bags.ngram_offsets[text], bags.ngram_offsets[text + 1]
    count = _append(bags, bags.ngrams, start, stop, chosen, 0)
    for token in range(bags.word_offsets[text], bags.word_offsets[text + 1]):
        word = bags.words[token]
        start, stop = bags.char_offsets[word], bags.char_offsets[word + 1]
        count = _append(bags, bags.char_ngrams, start, stop, chosen, count)
    return count


@kernel
def add_counts(ids: Array, offsets: Array, weights: Array, counts: Array) -> None:
    """Add each text's weight to the count of every id in it."""
    for text, weight in enumerate(weights):
        for one in ids[offsets[text] : offsets[text + 1]]:
            counts[np.uint32(one)] += weight


@kernel
def add_counts_by_output(
    ids: Array, offsets: Array, targets: tuple[Array, Array, Array], weights: Array, counts: Array
) -> None:
    """The same with a column for each output, in which a weight is times the sparse target."""
    starts, outputs, values = targets
    for text, weight in enumerate(weights):
        for at in range(starts[text], starts[text + 1]):
            output, share = np.uint32(outputs[at]), values[at] * weight
            for one in ids[offsets[text] : offsets[text + 1]]:
                counts[np.uint32(one), output] += share


@kernel
def measure(bags: Bags, sizes: Array) -> None:
    """Write each text's number of features."""
    for text in range(len(sizes)):
        sizes[text] = bags.ngram_offsets[text + 1] - bags.ngram_offsets[text]
        for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
            sizes[text] += bags.char_offsets[word + 1] - bags.char_offsets[word]


@kernel
def renumber(ids: Array, offsets: Array, numbers: Array) -> None:
    """Replace the ids of some texts in place, closing up over those that become ABSENT."""
    start = end = 0
    for text in range(1, len(offsets)):
        for position in range(start, offsets[text]):
            ids[end] = numbers[ids[position]]
            end += ids[end] != ABSENT
        start, offsets[text] = offsets[text], end


@kernel
def add_pretrained(bags: Bags, texts: Array, vectors: Array, out: Array) -> None:
    """Add each text's pretrained vectors to its row of `out`."""
    for row, text in enumerate(texts):
        for position in range(bags.ngram_offsets[text], bags.ngram_offsets[text + 1]):
            place = bags.places[bags.ngrams[position], PRETRAINED]
            if place != ABSENT:
                add_scaled(out, row, vectors, place, 1)


@kernel
def interleave(ids: Array, offsets: Array, first: int, out: Array, ends: Array) -> None:
    """Append each text's ids, counted from `first`, where that text `ends` in `out`."""
    for text in range(len(ends)):
        for position in range(offsets[text], offsets[text + 1]):
            out[ends[text]] = first + ids[position]
            ends[text] += 1


@inline
def _add_unseen(features: Array, terms: Array, text: int, columns: Array, end: Any) -> Any:
    """List the features that a text's sparse row lacks so far."""
    for place in range(np.uint64(len(features))):
        feature = np.uint32(features[place])
        term = terms[feature]
        if (term["latest_text"] != text) & (term["row"] != ABSENT):
            term["latest_text"], columns[end] = text, feature
            end += np.uint64(1)
    return end


@kernel
def weigh(
    bags: Bags,
    weighting: Weighting,
    texts: Array,
    terms: Array,
    scales: Array,
    matrix: tuple[Array, Array, Array],
) -> None:
    """Write a sparse row for each text: the IDF of each distinct feature, in its learnt row.

    The matrix needs room for one more value. `scales` is scratch, with a place for each group.
    """
    values, columns, offsets = matrix
    for turn, text in enumerate(texts):
        prefetch_bags(bags, texts, turn)
        ngrams = bags.ngrams[bags.ngram_offsets[text] : bags.ngram_offsets[text + 1]]
        for feature in ngrams:
            prefetch_item(terms, feature)
        first = np.uint64(offsets[turn])
        end = _add_unseen(ngrams, terms, turn, columns, first)
        for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
            values[end] = weighting.amounts[word]  # Only a word's first feature can be its amount.
            features = bags.char_ngrams[bags.char_offsets[word] : bags.char_offsets[word + 1]]
            end = _add_unseen(features, terms, turn, columns, end)
        offsets[turn + 1], group, squares = end, AMOUNTS, 0.0
        scales[:] = 0
        for at in range(first, end):
            term = terms[np.uint32(columns[at])]
            if term["group"] != group:  # This is rare, so the sum stays in a register.
                scales[group] += squares
                group, squares = term["group"], 0.0
            squares += term["idf"] ** 2
        scales[group] += squares
        for group in range(len(scales)):
            scales[group] = math.sqrt(weighting.shares[group] / scales[group])
        for at in range(first, end):
            term = terms[np.uint32(columns[at])]
            if term["group"] != AMOUNTS:
                values[at] = term["idf"] * np.float32(scales[np.uint32(term["group"])])
            columns[at] = term["row"]


@kernel
def share_out(
    of_texts: tuple[Array, Array, Array],
    of_tokens: tuple[Array, Array, Array],
    texts: Array,
    scratch: Array,
    out: Array,
) -> None:
    """Split each value in a text's sparse row among its tokens, by their parts in that column.

    `out` gets a value for each part. `scratch` has two rows of zeros.
    """
    (offsets, columns, values), (starts, features, parts), first = of_texts, of_tokens, 0
    for token, text in enumerate(texts):
        if token + 1 < len(texts) and texts[token + 1] == text:
            continue
        for at in range(offsets[text], offsets[text + 1]):
            scratch[0, columns[at]] = values[at]
        for at in range(starts[first], starts[token + 1]):
            scratch[1, features[at]] += parts[at]
        for at in range(starts[first], starts[token + 1]):
            out[at] = parts[at] * scratch[0, features[at]] / scratch[1, features[at]]
        for at in range(starts[first], starts[token + 1]):
            scratch[1, features[at]] = 0
        for at in range(offsets[text], offsets[text + 1]):
            scratch[0, columns[at]] = 0
        first = token + 1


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
def hash_subwords(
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


@inline
def slot_of(slots: Array, keys: Array, hashed: Any) -> Any:
    """The slot that holds a hash's number among the keys, or the empty one where it belongs.

    `slots` is linearly probed; it is a power of two long and never full.
    """
    mask = np.uint64(len(slots) - 1)
    slot = hashed & mask
    while slots[slot] != ABSENT and keys[slots[slot]] != hashed:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def number_hashes(
    slots: Array, keys: Array, size: int, hashes: Array, admits_new: bool, numbers: Array
) -> int:
    """Look hashes up among the first `size` keys, and return the number of keys afterwards."""
    for place, hashed in enumerate(hashes):
        slot = slot_of(slots, keys, hashed)
        if admits_new and slots[slot] == ABSENT:
            keys[size], slots[slot] = hashed, size
            size += 1
        numbers[place] = slots[slot]
    return size


@kernel
def hash_texts(ids: Array, offsets: Array, seeds: Array) -> None:
    """Give each text a seed that depends on its tokens alone. Stored models rely on it."""
    for text in range(len(seeds)):
        seed = np.uint64(0)
        for token in range(offsets[text], offsets[text + 1]):
            seed = random_bits(seed, ids[token])
        seeds[text] = seed
