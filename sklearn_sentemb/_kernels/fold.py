"""Give the ways to write a word one form."""

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel
from .split import APOSTROPHE, LETTER, MARK

# Forms from here on are no code points, but roles: the token around them decides.
SIGMA, QUOTE_LIKE, DOT_ABOVE, JOINER, IGNORABLE = range(2**21, 2**21 + 5)
DROPPED = 0xAD  # Keeps the place of a character that does not count. Normal text has none.
LONGEST_FORM = 3
_SIGMA, _FINAL_SIGMA, _I = ord("σ"), ord("ς"), ord("i")


@inline
def _in_context(
    chars: Array, forms: Array, kinds: Array, out: Array, at: int, start: int, end: int
) -> int:
    role, is_first, is_last = forms[chars[at]], at == start, at == end - 1
    if role == SIGMA:
        return _FINAL_SIGMA if is_last and not is_first else _SIGMA
    if role == QUOTE_LIKE:
        after_letter = not is_first and kinds[chars[at - 1]] in (LETTER, MARK)
        if after_letter and not is_last and kinds[chars[at + 1]] == LETTER:
            return APOSTROPHE
    elif role == DOT_ABOVE:
        if not is_first and out[at - 1] == _I:
            return DROPPED
    elif role == IGNORABLE or is_first or is_last or forms[chars[at + 1]] >= JOINER:
        return DROPPED
    return int(np.int64(chars[at]))


@kernel
def fold(chars: Array, spans: Array, forms: Array, kinds: Array, out: Array) -> None:
    """Replace each character by its form. The spans are in order, and cover all but spaces."""
    token = start = 0
    for at in range(len(chars)):
        out[at] = form = forms[chars[at]]
        if form >= SIGMA:
            while spans[token, 1] <= at:
                token += 1
            start = max(start, spans[token, 0])
            out[at] = _in_context(chars, forms, kinds, out, at, start, spans[token, 1])
            start += at == start and out[at] == DROPPED


@inline
def has_loose_form(folded: Array, start: int, end: int, loose: Array) -> bool:
    found = False
    for at in range(start, end):
        found |= folded[at] < len(loose) and loose[folded[at], 0] != folded[at]
    return found


@inline
def write_key(folded: Array, start: int, end: int, loose: Array, out: Array, length: int) -> int:
    """Append a token's loose form, less its dropped characters; return the new length.

    Row c of `loose` is the form of character c, padded with zeros. Later characters stay.
    """
    for at in range(start, end):
        char = folded[at]
        if 0 < char < len(loose):
            for place in range(LONGEST_FORM):
                out[length] = loose[char, place]
                length += loose[char, place] != 0
        else:
            out[length] = char
            length += char != DROPPED
    return length


@kernel
def write_keys(folded: Array, spans: Array, loose: Array, out: Array, bounds: Array) -> None:
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        bounds[token + 1] = write_key(folded, start, end, loose, out, bounds[token])


@kernel
def squeeze(chars: Array, folded: Array, spans: Array) -> None:
    """Take the dropped characters out, in place. Each token still ends where it did."""
    for token in range(len(spans)):
        start = spans[token, 1]
        for at in range(start - 1, spans[token, 0] - 1, -1):
            if folded[at] != DROPPED:
                start -= 1
                chars[start], folded[start] = chars[at], folded[at]
        spans[token, 0] = start
