"""Learn which neighbouring words make a phrase, and join them, as word2vec's word2phrase does."""

import numpy as np

from .._kernels.compounds import GAP
from .._kernels.tokens import IDEOGRAPH, LETTER
from .._utils.arrays import Array, offsets_of, places_in, read_only
from .characters import kinds
from .tokens import Corpus, Tokens, kept_offsets

_THRESHOLD = 100
_DISCOUNT = 5


def spaced(tokens: Tokens) -> Tokens:
    """The same tokens, with one underscore after each."""
    bounds = offsets_of(tokens.lengths + 1)
    chars = np.append(tokens.folded, np.uint32(0))[places_in(tokens.spans[:, 0], bounds)]
    chars[bounds[1:] - 1] = GAP
    chars = read_only(chars, np.uint32)
    return Tokens(chars, chars, np.column_stack([bounds[:-1], bounds[1:] - 1]), tokens.offsets)


def pairs_of(tokens: Tokens) -> Tokens:
    """For `spaced` tokens: each one together with the next."""
    return tokens._replace(spans=np.column_stack([tokens.spans[:-1, 0], tokens.spans[1:, 1]]))


def _is_last(offsets: Array) -> Array:
    """Whether each token ends its text."""
    is_start = np.zeros(offsets[-1] + 1, bool)
    is_start[offsets] = True
    return is_start[1:]


def join_pairs(tokens: Tokens, is_phrase: Array) -> Tokens:
    """Join the marked `pairs_of` some tokens, from the left and within each text."""
    if not len(tokens.spans):
        return tokens
    marked = np.flatnonzero(is_phrase & ~_is_last(tokens.offsets)[:-1])
    run_starts = np.maximum.accumulate(marked * (np.diff(marked, prepend=-2) > 1))
    firsts = marked[(marked - run_starts) % 2 == 0]
    spans, keep = tokens.spans.copy(), np.ones(len(tokens.spans), bool)
    spans[firsts, 1], keep[firsts + 1] = spans[firsts + 1, 1], False
    return tokens._replace(spans=spans[keep], offsets=kept_offsets(tokens.offsets, keep))


def may_join(words: Tokens, counts: Array) -> Array:
    """Whether each word is frequent enough for a phrase, and is no punctuation."""
    firsts = np.append(words.folded, np.uint32(0))[words.spans[:, 0]]
    is_word = np.isin(kinds()[firsts], [LETTER, IDEOGRAPH]) & (words.lengths > 0)
    allowed: Array = is_word & (counts > _DISCOUNT)
    return allowed


def neighbours(corpus: Corpus, allowed: Array) -> Tokens:
    """The neighbouring ids that are both allowed, each pair as a word of two characters."""
    fits = (corpus.ids >= 0) & allowed[np.maximum(corpus.ids, 0)]
    starts = np.flatnonzero(fits[:-1] & fits[1:] & ~_is_last(corpus.offsets)[:-1])
    ids = read_only(corpus.ids.view(np.uint32), np.uint32)
    return Tokens(ids, ids, np.column_stack([starts, starts + 2]), np.array([0, len(starts)]))


def is_phrase(together: Array, first: Array, second: Array, n_tokens: int) -> Array:
    """Judge pairs by their counts, and by those of their words."""
    surplus = (together - _DISCOUNT).astype(np.float64)
    # In a small corpus no frequent pair can reach the threshold, however inseparable it is.
    is_usual = 2 * surplus > np.maximum(first, second)
    found: Array = (surplus * n_tokens / first / second > _THRESHOLD) | is_usual
    return found
