"""Teach the n-grams of frequent words, less any one letter, to give those words' vectors.

Training leaves most of a word's meaning in its longest n-grams, which a typo destroys.
"""

import numpy as np

from .._kernels.compose import approach
from .._text.char_ngrams import CharNgrams
from .._text.tokens import Tokens
from .._utils.arrays import offsets_of, read_only
from .._utils.typing import Array

_MOST_WORDS = 10_000
_LENGTHS = range(4, 16)
_RATE = 0.3
_LOW_LEARNING_RATE = 1e-3  # Below it, this step shrinks with the learning rate.


def _without_letter(words: Tokens, places: Array) -> Tokens:
    """Each word, less the letter at its place."""
    lengths = words.lengths - 1
    bounds = offsets_of(lengths)
    letters = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)
    letters += letters >= np.repeat(places, lengths)
    chars = words.folded[np.repeat(words.spans[:, 0], lengths) + letters]
    return Tokens.packed(read_only(chars, np.uint32), bounds)


class Typos:
    """`words` are in order of frequency. `buckets` has the bucket of each of the typos' n-grams."""

    def __init__(self, words: Tokens, ngrams: CharNgrams) -> None:
        lengths = words.lengths[:_MOST_WORDS]
        has_letter = (np.arange(_LENGTHS.stop)[:, None] < lengths) & np.isin(lengths, _LENGTHS)
        # For each place, the most frequent words come last, and so have the last say.
        places, self._owners = (np.ascontiguousarray(a[::-1]) for a in np.nonzero(has_letter))
        typos = _without_letter(words._replace(spans=words.spans[self._owners]), places)
        self.buckets, self._offsets = ngrams.of(typos)

    def teach(self, vectors: Array, matrix: Array, rows: Array, learning_rate: float) -> None:
        """Move the matrix, whose `rows` stand for `buckets`, towards the words' `vectors`."""
        gap = np.empty((1, matrix.shape[1]), np.float32)
        rate = _RATE * min(learning_rate / _LOW_LEARNING_RATE, 1)
        approach(vectors, self._owners, rows, self._offsets, rate, matrix, gap)
