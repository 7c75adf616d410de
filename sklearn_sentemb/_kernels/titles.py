"""In a title, a capital says nothing about a word, and would lead to a table's rarer row."""

from .._utils.typing import Array
from .jit import helper, inline, kernel
from .split import LETTER

_LONG_WORD = 4  # Headlines leave only shorter words in lower case.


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
        if _is_capital(chars, folded, kinds, start):
            n_capitalised += 1
            n_acronyms += _is_capital(chars, folded, kinds, min(start + 1, end - 1))
        elif kinds[chars[start]] == LETTER and chars[start] > ord("9"):
            n_lower += 1
            n_long_lower += end - start >= _LONG_WORD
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
