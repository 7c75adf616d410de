"""The buckets of character n-grams: how many there are, and where they start."""

import numpy as np

from .._kernels.compose import approach
from .._text.char_ngrams import CharNgrams
from .._text.tokens import Tokens
from .._utils.limits import check_memory
from .._vectors.rows import Rows
from .model import random_rows
from .weights import Growing, Weights

MOST_BUCKETS = 2_000_000  # fastText's fixed number.
_FEWEST_BUCKETS = 256
_BUCKETS_PER_NGRAM = 2
_WORDS_AT_ONCE = 2**16
_FITTING_RATES = (0.5, 0.25, 0.1)


def _blocks(words: Tokens) -> list[tuple[slice, Tokens]]:
    places = (slice(i, i + _WORDS_AT_ONCE) for i in range(0, len(words.spans), _WORDS_AT_ONCE))
    return [(place, words._replace(spans=words.spans[place])) for place in places]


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
        for place, block in reversed(_blocks(words)):  # Frequent words have the last say.
            owners = np.arange(len(vectors))[place]
            approach(vectors, owners, *ngrams.of(block), rate, buckets, gap)
    weights.ngrams, weights.buckets = ngrams, Growing(buckets, is_shared=False)
    weights.forget_views(has_new_lookup=True)
