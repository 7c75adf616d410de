"""Texts as bags of features: n-grams of their words, and n-grams of their words' characters."""

import math
from typing import NamedTuple

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel
from .reduce import add_scaled

ABSENT = -1
LEARNT, PRETRAINED = 0, 1  # The columns of `Bags.places`.


class Bags(NamedTuple):
    """Character n-grams are listed once for each distinct word, so memory follows the tokens."""

    ngrams: Array  # The features that are word n-grams, text after text.
    ngram_offsets: Array
    words: Array  # Each token's distinct word, text after text.
    word_offsets: Array
    spellings: Array  # The features that are character n-grams, word after word.
    spelling_offsets: Array
    places: Array  # (features, 2): a learnt row and a pretrained one; either may be ABSENT.


@inline
def _append(bags: Bags, features: Array, start: int, stop: int, chosen: Array, count: int) -> int:
    for position in range(np.uint64(start), np.uint64(stop)):
        feature = np.uint32(features[position])
        chosen[np.uint64(count)] = feature
        count += max(bags.places[feature, LEARNT], bags.places[feature, PRETRAINED]) != ABSENT
    return count


@inline
def list_features(bags: Bags, text: int, chosen: Array) -> tuple[int, int]:
    """List a text's features that have a row, word n-grams first. Count those, and all."""
    start, stop = bags.ngram_offsets[text], bags.ngram_offsets[text + 1]
    count = n_word_ngrams = _append(bags, bags.ngrams, start, stop, chosen, 0)
    for token in range(bags.word_offsets[text], bags.word_offsets[text + 1]):
        word = bags.words[token]
        start, stop = bags.spelling_offsets[word], bags.spelling_offsets[word + 1]
        count = _append(bags, bags.spellings, start, stop, chosen, count)
    return n_word_ngrams, count


@kernel
def add_counts(ids: Array, offsets: Array, weights: Array, counts: Array) -> None:
    """Add each stretch's weight to the count of every id in it."""
    for stretch in range(len(weights)):
        for position in range(offsets[stretch], offsets[stretch + 1]):
            counts[ids[position]] += weights[stretch]


@kernel
def measure(bags: Bags, sizes: Array) -> None:
    """Write each text's number of features."""
    for text in range(len(sizes)):
        sizes[text] = bags.ngram_offsets[text + 1] - bags.ngram_offsets[text]
        for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
            sizes[text] += bags.spelling_offsets[word + 1] - bags.spelling_offsets[word]


@kernel
def renumber(ids: Array, offsets: Array, numbers: Array) -> None:
    """Replace the ids of some stretches in place, closing up over those that become ABSENT."""
    start = end = 0
    for stretch in range(1, len(offsets)):
        for position in range(start, offsets[stretch]):
            ids[end] = numbers[ids[position]]
            end += ids[end] != ABSENT
        start, offsets[stretch] = offsets[stretch], end


@kernel
def add_pretrained(bags: Bags, texts: Array, vectors: Array, out: Array) -> None:
    """Add each text's pretrained vectors to its row of `out`."""
    for row, text in enumerate(texts):
        for position in range(bags.ngram_offsets[text], bags.ngram_offsets[text + 1]):
            place = bags.places[bags.ngrams[position], PRETRAINED]
            if place != ABSENT:
                add_scaled(out, row, vectors, place, 1)


@kernel
def weigh(
    bags: Bags,
    texts: Array,
    idf: Array,
    shares: tuple[float, float],
    scratch: tuple[Array, Array],
    matrix: tuple[Array, Array, Array],
) -> None:
    """Write a sparse row for each text: the IDF of each distinct feature, in its learnt row.

    The word n-grams' squares sum to their share, and the character n-grams' to theirs.
    """
    chosen, last_seen = scratch
    values, columns, offsets = matrix
    end = 0
    for row in range(len(texts)):
        n_word_ngrams, count = list_features(bags, texts[row], chosen)
        bounds = 0, n_word_ngrams, count
        for group in range(2):
            start, squares = end, 0.0
            for i in range(np.uint64(bounds[group]), np.uint64(bounds[group + 1])):
                feature = np.uint32(chosen[i])
                if last_seen[feature] != row:
                    last_seen[feature] = row
                    columns[end], values[end] = bags.places[feature, LEARNT], idf[feature]
                    squares += idf[feature] ** 2
                    end += 1
            scale = np.float32(math.sqrt(shares[group] / squares))
            for i in range(np.uint64(start), np.uint64(end)):
                values[i] *= scale
        offsets[row + 1] = end
