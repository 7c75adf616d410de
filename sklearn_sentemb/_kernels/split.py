"""Cut code points into tokens, by a table of character kinds."""

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel

SPACE, LETTER, MARK, IDEOGRAPH, SYMBOL, FLAG_HALF, QUOTE = range(7)
# Whether ideographs stand alone, stay in runs, or nothing but white space separates tokens.
CHARACTERS, RUNS, WHITESPACE = range(3)

APOSTROPHE = ord("'")
_JOINER = 0x200D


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


@kernel
def split(
    chars: Array, bounds: Array, kinds: Array, mode: int, spans: Array, offsets: Array
) -> None:
    """Write each token's start and end to `spans`, and where each text's tokens end."""
    count = 0
    for text in range(len(bounds) - 1):
        position, stop = bounds[text], bounds[text + 1]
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
