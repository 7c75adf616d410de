"""Find a table's words that span several tokens: `e-mail`, `c++`, `New_York`.

Most neighbouring tokens begin no such word. A filter of bits says so without a look-up: it has
a bit for each joint, a place where the tokenizer may cut one of the table's words.
"""

from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import helper, inline, kernel
from .lookup import EMPTY, Lexicon, find_any_spelling
from .tokens import APOSTROPHE, IDEOGRAPH, LETTER, MARK

LONGEST_COMPOUND = 128
GAP = ord("_")  # Stands for white space.


@inline
def _joint(left: Array, start: int, end: int, following: Any, n_bytes: int) -> Any:
    """A joint's byte and bit, from a few characters around it. Stored tables rely on it."""
    ends = np.uint64(left[start]) << np.uint64(42) | np.uint64(left[end - 1]) << np.uint64(21)
    before = ends | np.uint64(left[(start + end) >> 1])
    after = following << np.uint64(21) | np.uint64(end - start)
    mixed = before * np.uint64(0x9E3779B97F4A7C15) ^ after * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x94D049BB133111EB) >> np.uint64(29)
    return mixed >> np.uint64(3) & np.uint64(n_bytes - 1), 1 << np.int64(mixed & np.uint64(7))


@inline
def _opening(chars: Array, start: int, end: int, kinds: Array) -> Any:
    """The first character, and the second if no tokenizer would cut between them."""
    first, second = chars[start], chars[min(start + 1, end - 1)]
    is_whole = (end - start > 1) & (kinds[first] == LETTER) & (kinds[second] == LETTER)
    return np.uint64(first) << np.uint64(21) | np.uint64(second * (is_whole & (second != GAP)))


@kernel
def mark_joints(chars: Array, spans: Array, kinds: Array, joints: Array) -> int:
    """Set the bits of these words' joints, and return the number of joints."""
    count = 0
    for word in range(len(spans)):
        start, end = spans[word, 0], spans[word, 1]
        for cut in range(start + 1, end if end - start <= LONGEST_COMPOUND else 0):
            is_gap = chars[cut] == GAP and cut + 1 < end
            is_negation = cut + 2 < end and chars[cut + 1] == APOSTROPHE
            in_word = kinds[chars[cut]] == kinds[chars[cut - 1]] == LETTER
            if is_gap or is_negation or not (in_word or kinds[chars[cut]] == MARK):
                following = _opening(chars, cut + is_gap, end, kinds)
                byte, bit = _joint(chars, start, cut, following, len(joints))
                joints[byte] |= bit
                count += 1
    return count


@inline
def _may_go_on(joints: Array, left: Array, start: int, end: int, following: Any) -> bool:
    byte, bit = _joint(left, start, end, following, len(joints))
    return bool(joints[byte] & bit)


@helper
def _longest_compound(
    lexicon: Lexicon,
    chars: Array,
    folded: Array,
    spans: Array,
    kinds: Array,
    first: int,
    stop: int,
    across_gaps: bool,
    scratch: Array,
) -> tuple[int, int]:
    """The longest word that starts with token `first` and goes on, or EMPTY; its last token."""
    written, lowered, key = scratch[0], scratch[1], scratch[2]
    best, last, length = EMPTY, first, 0
    for token in range(first, stop):
        start, end = spans[token, 0], spans[token, 1]
        has_gap = token > first and start > spans[token - 1, 1]
        if length + has_gap + end - start > LONGEST_COMPOUND or (has_gap and not across_gaps):
            break
        following = _opening(folded, start, end, kinds)
        if token > first and not _may_go_on(lexicon.joints, lowered, 0, length, following):
            break
        written[length] = lowered[length] = GAP
        length += has_gap
        for at in range(start, end):
            written[length], lowered[length] = chars[at], folded[at]
            length += 1
        if token > first:
            word = find_any_spelling(lexicon, written, lowered, 0, length, key)
            if word != EMPTY:
                best, last = word, token
    return best, last


@kernel
def join(
    lexicon: Lexicon,
    chars: Array,
    folded: Array,
    spans: Array,
    offsets: Array,
    kinds: Array,
    across_gaps: bool,
    ids: Array,
    scratch: Array,
) -> None:
    """Make one token of those that spell a word together, from the left and in place."""
    token = count = 0
    has_long_runs = lexicon.longest_run > 1  # Otherwise no compound starts with an ideograph.
    for text in range(len(offsets) - 1):
        stop = offsets[text + 1]
        while token < stop:
            word, start, end = ids[token], spans[token, 0], spans[token, 1]
            is_followed = token + 1 < stop and (across_gaps or spans[token + 1, 0] == end)
            if is_followed and (has_long_runs or kinds[folded[start]] != IDEOGRAPH):
                following = _opening(folded, spans[token + 1, 0], spans[token + 1, 1], kinds)
                if _may_go_on(lexicon.joints, folded, start, end, following):
                    compound, token = _longest_compound(
                        lexicon, chars, folded, spans, kinds, token, stop, across_gaps, scratch
                    )
                    word, end = word if compound == EMPTY else compound, spans[token, 1]
            ids[count], spans[count, 0], spans[count, 1] = word, start, end
            token, count = token + 1, count + 1
        offsets[text + 1] = count


@kernel
def join_at_marks(
    chars: Array, spans: Array, offsets: Array, kinds: Array, marks: tuple[Array, Array]
) -> None:
    """Without any table, make one token of those that touch, in place.

    Words are joined by the first `marks` between them, and to the second ones after them.
    """
    (joints, signs), count, first = marks, 0, 0
    for text in range(1, len(offsets)):
        last, was_word, was_joint, was_sign = offsets[text] - 1, False, False, False
        for token in range(first, last + 1):
            start, end, char = spans[token, 0], spans[token, 1], chars[spans[token, 0]]
            touches = token > first and spans[count - 1, 1] == start
            has_word_after = (
                token < last and spans[token + 1, 0] == end and kinds[chars[end]] == LETTER
            )
            is_joint = touches and was_word and has_word_after and char in joints
            is_sign = char in signs
            if not (is_joint or was_joint or (touches and is_sign and (was_word or was_sign))):
                spans[count, 0] = start
                count += 1
            spans[count - 1, 1] = end
            was_word, was_joint, was_sign = kinds[char] == LETTER, is_joint, is_sign
        first, offsets[text] = last + 1, count
