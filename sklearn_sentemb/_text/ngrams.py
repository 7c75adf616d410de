"""N-grams of token ids or of characters. Each is kept as a "word", so one hash table serves."""

import numpy as np

from .._utils.arrays import offsets_of, places_in, read_only
from .._utils.typing import Array
from .corpus import Corpus
from .tokens import Tokens


def ngrams(corpus: Corpus, ngram_range: tuple[int, int]) -> Tokens:
    """Each text's n-grams, by their start and then their length."""
    shortest, longest = ngram_range
    room = np.repeat(corpus.offsets[1:], corpus.lengths) - np.arange(len(corpus.ids))
    per_token = np.maximum(np.minimum(room, longest) - shortest + 1, 0)
    bounds = offsets_of(per_token)
    starts = np.repeat(np.arange(len(room)), per_token)
    ends = starts + shortest + np.arange(len(starts)) - bounds[starts]
    ids = read_only(corpus.ids.view(np.uint32), np.uint32)
    return Tokens(ids, ids, np.column_stack([starts, ends]), bounds[corpus.offsets])


def single_words(grams: Tokens) -> Array:
    """The id of each n-gram that is one known word, else -1."""
    ids = grams.chars.view(np.int32)[grams.spans[:, 0]]
    return np.where(grams.spans[:, 1] - grams.spans[:, 0] == 1, np.maximum(ids, -1), -1)


def char_ngrams(words: Tokens, ngram_range: tuple[int, int]) -> Tokens:
    """Each word's n-grams of characters, with a space at either end of the word.

    A word of one character has none: they would only repeat it.
    """
    starts, ends = words.spans.T
    widths = np.where(ends - starts > 1, ends - starts + 2, 0)
    bounds = offsets_of(widths)
    chars = words.folded.take(places_in(starts - 1, bounds), mode="clip")
    chars[bounds[:-1][widths > 0]] = chars[bounds[1:][widths > 0] - 1] = ord(" ")
    return ngrams(Corpus(chars, bounds), ngram_range)
