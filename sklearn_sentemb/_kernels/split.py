"""Cut code points into tokens, by a table of character kinds."""

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel

SPACE, LETTER, MARK, IDEOGRAPH, SYMBOL, FLAG_HALF, QUOTE = range(7)
# Whether ideographs stand alone, stay in runs, or nothing but white space separates tokens.
CHARACTERS, RUNS, WHITESPACE = range(3)

APOSTROPHE = ord("'")
_JOINER = 0x200D
_NOT_PLAIN = 1 << MARK | 1 << IDEOGRAPH | 1 << FLAG_HALF | 1 << QUOTE


@inline
def _token_end(chars: Array, start: int, stop: int, kinds: Array, mode: int) -> int:
    kind = kinds[chars[start]]
    end = start + 1
    while end < stop:
        following = kinds[chars[end]]
        if following == SPACE:
            break
        if (following == LETTER and kind == LETTER) or following == MARK or mode == WHITESPACE:
            joins = True
        elif kind == LETTER:
            joins = following == QUOTE and end + 1 < stop and kinds[chars[end + 1]] == LETTER
        elif kind == IDEOGRAPH:
            joins = following == IDEOGRAPH and mode == RUNS
        elif kind == FLAG_HALF:
            joins = following == FLAG_HALF and end == start + 1
        else:
            joins = following in (SYMBOL, QUOTE) and chars[end - 1] == _JOINER
        if not joins:
            break
        end += 1
    return end


@inline
def _split_plain(
    chars: Array, start: int, stop: int, kinds: Array, spans: Array, count: int
) -> tuple[int, int]:
    """Cut words and symbols with no branch for a token's end, which the CPU could not foresee.

    It leaves off at the last token, or at one that `_token_end` must judge. Return where that
    begins, and the new count.
    """
    previous = SPACE
    for position in range(start, stop):
        kind = int(kinds[chars[np.uint64(position)]])
        if (1 << kind) & _NOT_PLAIN:
            if kind != QUOTE or position + 1 == stop:
                break
            is_inside = previous == LETTER and kinds[chars[position + 1]] == LETTER
            kind = LETTER if is_inside else SYMBOL
        is_cut = (kind != LETTER) | (previous != LETTER)
        spans[np.uint64(count), 0], spans[np.uint64(count), 1] = start, position
        count += is_cut & (previous != SPACE)
        start, previous = max(start, position * is_cut), kind
    return start, count


@kernel
def split(
    chars: Array, bounds: Array, kinds: Array, mode: int, spans: Array, offsets: Array
) -> None:
    """Write each token's start and end to `spans`, and where each text's tokens end."""
    count = 0
    for text in range(len(bounds) - 1):
        position, stop = bounds[text], bounds[text + 1]
        if mode != WHITESPACE:
            position, count = _split_plain(chars, position, stop, kinds, spans, count)
        while position < stop:
            if kinds[chars[position]] == SPACE:
                position += 1
                continue
            spans[count, 0] = position
            position = _token_end(chars, position, stop, kinds, mode)
            spans[count, 1] = position
            count += 1
        offsets[text + 1] = count


@kernel
def substitute(chars: Array, bounds: Array, forms: Array, out: Array, failed: Array) -> None:
    """Replace each character by its form. A text fails if one has the form 0, the last of all."""
    last = np.uint32(len(forms) - 1)
    for text in range(len(failed)):
        lacks_form = False
        for position in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            out[position] = form = forms[min(chars[position], last)]
            lacks_form |= form == 0
        failed[text] = lacks_form
