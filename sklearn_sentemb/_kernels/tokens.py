"""Cut code points into tokens, and give the ways to write a word one form."""

import numpy as np

from .._utils.arrays import Array
from .jit import helper, inline, kernel

SPACE, LETTER, MARK, IDEOGRAPH, SYMBOL, FLAG_HALF, QUOTE = range(7)
# Whether ideographs stand alone, stay in runs, or nothing but white space separates tokens.
CHARACTERS, RUNS, WHITESPACE = range(3)

APOSTROPHE = ord("'")
_ZERO_WIDTH_JOINER = 0x200D
_NOT_PLAIN = 1 << MARK | 1 << IDEOGRAPH | 1 << FLAG_HALF | 1 << QUOTE

# Forms from here on are no code points, but roles: the token around them decides.
SIGMA, QUOTE_LIKE, DOT_ABOVE, JOINER, IGNORABLE = range(2**21, 2**21 + 5)
DROPPED = 0xAD  # Keeps the place of a character that does not count. Normal text has none.
LONGEST_FORM = 3
_SIGMA, _FINAL_SIGMA, _I = ord("σ"), ord("ς"), ord("i")

_LONG_WORD = 4  # Headlines leave only shorter words in lower case.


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
            joins = following in (SYMBOL, QUOTE) and chars[end - 1] == _ZERO_WIDTH_JOINER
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


@kernel
def spell(
    spellings: tuple[Array, Array], ids: Array, offsets: Array, out: Array, bounds: Array
) -> None:
    """Join the spellings of each text's ids."""
    (chars, starts), length = spellings, 0
    for text in range(len(offsets) - 1):
        for piece in ids[offsets[text] : offsets[text + 1]]:
            for char in chars[starts[piece] : starts[piece + 1]]:
                out[length] = char
                length += 1
        bounds[text + 1] = length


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


@inline
def _is_capital(chars: Array, folded: Array, kinds: Array, place: int) -> bool:
    return bool((chars[place] != folded[place]) & (kinds[chars[place]] == LETTER))


@helper
def lower_title(chars: Array, folded: Array, spans: Array, kinds: Array, out: Array) -> bool:
    """If most of a text's words are capitalised, write them into `out` in lower case.

    Acronyms stay as they are, unless the whole text is in capitals.
    """
    n_capitalised = n_acronyms = n_lower = n_long_lower = 0
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        is_capitalised = _is_capital(chars, folded, kinds, start)
        is_lower = (kinds[chars[start]] == LETTER) & (chars[start] > ord("9")) & ~is_capitalised
        n_capitalised += is_capitalised
        n_acronyms += is_capitalised & _is_capital(chars, folded, kinds, min(start + 1, end - 1))
        n_lower += is_lower
        n_long_lower += is_lower & (end - start >= _LONG_WORD)
        if n_capitalised + len(spans) - token <= 3 * n_long_lower:  # The rest cannot make up.
            return False
    if n_capitalised <= max(1, n_lower, 3 * n_long_lower):
        return False
    has_acronyms = n_acronyms < n_capitalised + n_lower
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        stays = not _is_capital(chars, folded, kinds, start) or (
            has_acronyms and end - start > 1 and _is_capital(chars, folded, kinds, start + 1)
        )
        for place in range(start, end):
            is_lowered = not stays and kinds[chars[place]] == LETTER
            out[place] = folded[place] if is_lowered else chars[place]
    return True


@kernel
def lower_titles(
    chars: Array, folded: Array, spans: Array, offsets: Array, kinds: Array, out: Array
) -> None:
    """`out` starts as a copy of `chars`."""
    for text in range(len(offsets) - 1):
        lower_title(chars, folded, spans[offsets[text] : offsets[text + 1]], kinds, out)
