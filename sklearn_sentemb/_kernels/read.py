"""From code points to a table's rows in one call, a text at a time, within the CPU's cache."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .compounds import LONGEST_COMPOUND, join
from .jit import helper, kernel
from .lookup import Lexicon, match
from .tokens import LONGEST_FORM, fold, lower_title, split

# Called as kernels, these large ones would each be compiled twice.
_match, _join = helper(match), helper(join)


class ReadSettings(NamedTuple):
    """The arguments of `split`, `fold`, `match` and `join` that a tokenizer decides."""

    kinds: Array
    forms: Array
    mode: int
    divisible: bool
    across_gaps: bool
    lowers_titles: bool


def new_reading_scratch(longest_text: int) -> tuple[Array, Array, Array]:
    letters = np.empty((3, LONGEST_FORM * (longest_text + 1)), np.uint32)
    compound = np.empty((3, LONGEST_FORM * (LONGEST_COMPOUND + 1)), np.uint32)
    return letters, compound, np.empty((3, max(longest_text, 3), 2), np.int64)


@kernel
def read_ids(
    lexicon: Lexicon,
    settings: ReadSettings,
    chars: Array,
    bounds: Array,
    letters: Array,
    compound: Array,
    numbers: Array,
    ids: Array,
    offsets: Array,
) -> None:
    """`new_reading_scratch` gives the scratch arrays. `ids` has room for one id a character."""
    kinds, folded, key, lowered = settings.kinds, letters[0], letters[1], letters[2]
    cut_spans, spans = numbers[0], numbers[1]
    ends, n_cut, n_found = numbers[2, 0], numbers[2, 1], numbers[2, 2]  # As offsets of one text.
    ends[0] = n_cut[0] = n_found[0] = 0
    for text in range(len(bounds) - 1):
        written, found = chars[bounds[text] : bounds[text + 1]], ids[offsets[text] :]
        ends[1] = len(written)
        split(written, ends, kinds, settings.mode, cut_spans, n_cut)
        fold(written, cut_spans, settings.forms, kinds, folded)
        words = cut_spans[: n_cut[1]]
        if settings.lowers_titles and lower_title(written, folded, words, kinds, lowered):
            written = lowered[: len(written)]
        tokens = written, folded, cut_spans, n_cut
        _match(lexicon, *tokens, kinds, settings.divisible, key, found, spans, n_found)
        if len(lexicon.joints):
            _join(
                lexicon,
                written,
                folded,
                spans,
                n_found,
                kinds,
                settings.across_gaps,
                found,
                compound,
            )
        offsets[text + 1] = offsets[text] + n_found[1]
