"""The buckets of character n-grams: how many there are, where they start, and their typos."""

import numpy as np

from .._kernels.compose import approach
from .._text.lookups.subwords import CharNgrams
from .._text.tokens import Tokens
from .._utils.arrays import Array, Growing, offsets_of, places_in, read_only
from .._utils.errors import check_memory
from .._vectors.rows import Rows
from .trainer import random_rows
from .weights import Weights

MOST_BUCKETS = 2_000_000  # fastText's fixed number.
_FEWEST_BUCKETS = 256
_BUCKETS_PER_NGRAM = 2
_WORDS_AT_ONCE = 2**16
_FITTING_RATES = (0.5, 0.25, 0.1)

_MOST_WORDS = 10_000
_LENGTHS = range(4, 16)
_RATE = 0.3
_LOW_LEARNING_RATE = 1e-3  # Below it, this step shrinks with the learning rate.


def _blocks(words: Tokens) -> list[tuple[slice, Tokens]]:
    places = (slice(i, i + _WORDS_AT_ONCE) for i in range(0, len(words.spans), _WORDS_AT_ONCE))
    return [(place, words.take(place)) for place in places]


def buckets_needed(words: Tokens, shortest: int, longest: int, width: int) -> int:
    roomy = CharNgrams(shortest, longest, 2**23)  # So many that hardly any n-grams collide.
    is_used = np.zeros(roomy.n_buckets, bool)
    for _, block in _blocks(words):
        is_used[roomy.of(block).ids] = True
    wanted = _BUCKETS_PER_NGRAM * int(np.count_nonzero(is_used))
    needed = min(max(wanted, _FEWEST_BUCKETS), MOST_BUCKETS)
    settings = {"vector_size": width, "char_ngram_range": (shortest, longest)}
    check_memory(2 * needed * width, f"training {needed:,} buckets of n-grams", **settings)
    return needed


def add_ngrams(weights: Weights, shortest: int, longest: int, rng: np.random.Generator) -> None:
    """Give starting weights these n-grams. A table's are fitted to the vectors of its words."""
    if weights.ngrams and weights.ngrams[:2] == (shortest, longest):
        return
    if not len(weights.counts):  # The first texts will tell how many buckets to make.
        weights.ngrams = CharNgrams(shortest, longest, 0)
        return
    words, vectors = weights.words.words(), weights.vectors.values
    ngrams = CharNgrams(shortest, longest, buckets_needed(words, shortest, longest, weights.width))
    buckets = random_rows(ngrams.n_buckets, weights.width, rng) * Rows(vectors).spread
    gap = np.empty((1, weights.width), np.float32)
    for rate in _FITTING_RATES:
        for place, block in reversed(_blocks(words)):  # Frequent words come last, and so fit best.
            owners = np.arange(len(vectors))[place]
            approach(vectors, owners, *ngrams.of(block), rate, buckets, gap)
    weights.ngrams, weights.buckets = ngrams, Growing(buckets, is_shared=False)
    weights.forget_views(has_new_lookup=True)


def _without_letter(words: Tokens, places: Array) -> Tokens:
    """Each word, less the letter at its place."""
    bounds = offsets_of(words.lengths)
    letters = np.delete(places_in(words.spans[:, 0], bounds), bounds[:-1] + places)
    return Tokens.packed(read_only(words.folded[letters], np.uint32), offsets_of(words.lengths - 1))


class Typos:
    """The frequent words less any one letter, whose n-grams learn those words' vectors."""

    def __init__(self, words: Tokens, ngrams: CharNgrams) -> None:
        lengths = words.lengths[:_MOST_WORDS]  # They are in order of frequency.
        has_letter = (np.arange(_LENGTHS.stop)[:, None] < lengths) & np.isin(lengths, _LENGTHS)
        # For each place, the most frequent words come last, and so fit best.
        places, self._owners = (np.ascontiguousarray(a[::-1]) for a in np.nonzero(has_letter))
        typos = _without_letter(words.take(self._owners), places)
        self.buckets, self._offsets = ngrams.of(typos)

    def teach(self, vectors: Array, matrix: Array, rows: Array, learning_rate: float) -> None:
        """Move the matrix, whose `rows` stand for `buckets`, towards the words' `vectors`."""
        gap = np.empty((1, matrix.shape[1]), np.float32)
        rate = _RATE * min(learning_rate / _LOW_LEARNING_RATE, 1)
        approach(vectors, self._owners, rows, self._offsets, rate, matrix, gap)
