"""Find tokens in a flat hash table, whose hash function is part of the stored format.

A memo remembers the numbers of short ASCII tokens, each in one 64-bit entry. A hit costs one read,
where the table needs three. An entry and its place together hold the whole token, so a hit is
never wrong, and threads can share a memo.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import helper, inline, kernel
from .random import GOLDEN
from .tokens import APOSTROPHE, IDEOGRAPH, has_loose_form, write_key

MISS = -2
_LONGEST = 9  # Of seven bits each.
_MOST_LETTERS = 12  # Of five bits each.
_BITS = 17  # Of a place, and of a number.

EMPTY = -1
FNV_BASIS, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
TOKEN_HASH_SHIFT = 33
_LONGEST_CONTRACTION = 64
_N, _T, _CAPITAL_A, _SMALL_A = map(ord, "ntAa")


def new_memo(is_worthwhile: bool = True) -> Array:
    """To clear one costs more than a few texts, so `intern` also takes one that holds nothing."""
    return np.zeros(2**_BITS if is_worthwhile else 1, np.uint64)


@inline
def _key_of_letters(chars: Array, start: int, end: int) -> Any:
    """For a longer word in lower case, or with a capital first. Only these have the top bit."""
    first = np.uint64(chars[start]) - np.uint64(_CAPITAL_A - 1)
    fits = end - start <= _MOST_LETTERS and bool(np.uint64(0) < first < np.uint64(64))
    packed = first
    for position in range(np.uint64(start + 1), np.uint64(end if fits else 0)):
        letter = np.uint64(chars[position]) - np.uint64(_SMALL_A - 1)
        packed = packed << np.uint64(5) | letter
        fits &= bool(np.uint64(0) < letter < np.uint64(32))
    length = np.uint64(end - start - _LONGEST) << np.uint64(61)
    return (packed | length | np.uint64(2**63)) * GOLDEN * np.uint64(fits)


@inline
def memo_key(chars: Array, start: int, end: int) -> Any:
    """Distinct for distinct tokens, since an odd factor loses no bit. 0 if the token has none."""
    if end - start > _LONGEST:
        return _key_of_letters(chars, start, end)
    packed, fits = np.uint64(0), True
    for position in range(np.uint64(start), np.uint64(end)):
        packed = packed << np.uint64(7) | np.uint64(chars[position])
        fits &= bool(np.uint32(chars[position] - 1) < 127)
    return packed * GOLDEN * np.uint64(fits)


@inline
def recall(memo: Array, key: Any) -> Any:
    code = memo[key >> np.uint64(64 - _BITS)] ^ (key << np.uint64(_BITS))
    return np.int64(code) + MISS if key and code < np.uint64(2**_BITS) else MISS


@inline
def remember(memo: Array, key: Any, number: int) -> None:
    """Numbers from -1 on fit."""
    if key and number - MISS < 2**_BITS:
        memo[key >> np.uint64(64 - _BITS)] = key << np.uint64(_BITS) | np.uint64(number - MISS)


class Index(NamedTuple):
    """Word i is `chars[offsets[i] : offsets[i + 1]]`."""

    chars: Array
    offsets: Array
    slots: Array  # Word numbers, linearly probed; a power of two long and never full.


class Lexicon(NamedTuple):
    """A table's words, and the other spellings that lead to them."""

    words: Index
    variants: Index
    variant_rows: Array
    longest_run: int  # The longest word that starts with an ideograph.
    splits_negation: bool  # Whether "n't" is a word.
    memo: Array
    loose: Array  # Each character's loose form.
    joints: Array  # The filter for words that span tokens.


@inline
def wide_hash(chars: Array, start: int, end: int) -> Any:
    """FNV-1a over code points, with its high bits swapped down."""
    state = FNV_BASIS
    for position in range(np.uint64(start), np.uint64(end)):
        state = (state ^ np.uint64(chars[position])) * FNV_PRIME
    state *= GOLDEN
    return state >> np.uint64(TOKEN_HASH_SHIFT) | state << np.uint64(64 - TOKEN_HASH_SHIFT)


@inline
def token_hash(wide: Any) -> Any:
    return np.int64(wide & np.uint64(2**31 - 1))


@inline
def _hash(chars: Array, start: int, end: int) -> Any:
    return token_hash(wide_hash(chars, start, end))


@inline
def _slot(index: Index, chars: Array, start: int, end: int) -> Any:
    """The slot that holds the token, or the empty one where it belongs."""
    return _probe(index, chars, start, end, _hash(chars, start, end))


@inline
def _probe(index: Index, chars: Array, start: int, end: int, hashed: int) -> Any:
    mask = len(index.slots) - 1
    slot = hashed & mask
    while index.slots[slot] != EMPTY:
        word = index.slots[slot]
        first = index.offsets[word]
        if index.offsets[word + 1] - first == end - start:
            same = 0
            while same < end - start and index.chars[first + same] == chars[start + same]:
                same += 1
            if same == end - start:
                break
        slot = (slot + 1) & mask
    return slot


@kernel
def intern(index: Index, memo: Array, n_words: int, chars: Array, spans: Array, ids: Array) -> int:
    """Number the tokens, adding new ones to an index with room for them; return its size."""
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        key = memo_key(chars, start, end) if len(memo) > 1 else np.uint64(0)
        ids[token] = recall(memo, key)
        if ids[token] != MISS:
            continue
        slot = _slot(index, chars, start, end)
        if index.slots[slot] == EMPTY:
            first = index.offsets[n_words]
            for step in range(end - start):
                index.chars[first + step] = chars[start + step]
            index.offsets[n_words + 1] = first + end - start
            index.slots[slot] = n_words
            n_words += 1
        ids[token] = index.slots[slot]
        remember(memo, key, ids[token])
    return n_words


@kernel
def find(index: Index, chars: Array, spans: Array, ids: Array) -> None:
    """Number the tokens exactly as written. An unknown one gets -1 minus its hash."""
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        word = index.slots[_slot(index, chars, start, end)]
        ids[token] = word if word != EMPTY else -1 - _hash(chars, start, end)


@inline
def _find_folded(lexicon: Lexicon, folded: Array, start: int, end: int) -> Any:
    hashed = _hash(folded, start, end)
    word = lexicon.words.slots[_probe(lexicon.words, folded, start, end, hashed)]
    if word == EMPTY:
        variant = lexicon.variants.slots[_probe(lexicon.variants, folded, start, end, hashed)]
        if variant != EMPTY:
            word = lexicon.variant_rows[variant]
    return word


@helper
def _find_loosely(lexicon: Lexicon, folded: Array, start: int, end: int, key: Array) -> Any:
    """First without the dropped characters, then in the loose form."""
    for n_forms in (0, len(lexicon.loose)):
        length = write_key(folded, start, end, lexicon.loose[:n_forms], key, 0)
        word = _find_folded(lexicon, key, 0, length) if length else EMPTY
        if word != EMPTY:
            break
    return word


@inline
def find_any_spelling(
    lexicon: Lexicon, chars: Array, folded: Array, start: int, end: int, key: Array
) -> Any:
    """The closest spelling wins. `key` is scratch for the loose form, if the token has one."""
    word = lexicon.words.slots[_slot(lexicon.words, chars, start, end)]
    if word == EMPTY:
        word = _find_folded(lexicon, folded, start, end)
    if word == EMPTY and has_loose_form(folded, start, end, lexicon.loose):
        word = _find_loosely(lexicon, folded, start, end, key)
    return word


@inline
def _cut_before(folded: Array, kinds: Array, start: int, end: int, stop: int, nt: bool) -> int:
    """The last place before `end` where a token that stops at `stop` may be cut, else `start`."""
    if nt and stop - start > 3 and folded[stop - 2] == APOSTROPHE:  # noqa: SIM102
        if folded[stop - 3] == _N and folded[stop - 1] == _T:
            end = min(end, stop - 2)
            if end == stop - 2:
                return stop - 3
    for cut in range(end - 1, start, -1):
        if kinds[folded[cut]] == IDEOGRAPH or APOSTROPHE in (folded[cut], folded[cut - 1]):
            return cut
    return start


@inline
def _furthest_end(folded: Array, kinds: Array, start: int, stop: int, longest_run: int) -> int:
    """A cut beyond which no word that begins at `start` reaches; it keeps long tokens linear."""
    reach = longest_run if kinds[folded[start]] == IDEOGRAPH else _LONGEST_CONTRACTION
    end = min(start + reach, stop)
    while end < stop and kinds[folded[end]] != IDEOGRAPH and folded[end] != APOSTROPHE:
        end += 1
    return end


@inline
def _longest_word(
    lexicon: Lexicon,
    chars: Array,
    folded: Array,
    kinds: Array,
    start: int,
    stop: int,
    divisible: bool,
    key: Array,
) -> tuple[int, int]:
    """The word that a token begins with, or EMPTY, and where that part of it ends."""
    end = _furthest_end(folded, kinds, start, stop, lexicon.longest_run) if divisible else stop
    while True:
        word = find_any_spelling(lexicon, chars, folded, start, end, key)
        if word != EMPTY or not divisible:
            return word, end
        cut = _cut_before(folded, kinds, start, end, stop, lexicon.splits_negation)
        if cut == start:
            return word, end
        end = cut


@kernel
def match(
    lexicon: Lexicon,
    chars: Array,
    folded: Array,
    spans: Array,
    offsets: Array,
    kinds: Array,
    divisible: bool,
    key: Array,
    ids: Array,
    out_spans: Array,
    out_offsets: Array,
) -> None:
    """Number the tokens in any spelling that the table has, unknown ones as `find` does.

    If `divisible`, contractions and runs of ideographs are cut into the table's longest words.
    """
    count = 0
    for text in range(len(offsets) - 1):
        for token in range(offsets[text], offsets[text + 1]):
            start, stop = spans[token, 0], spans[token, 1]
            short = memo_key(chars, start, stop)
            word = recall(lexicon.memo, short)
            if word != MISS:
                ids[count] = word if word != EMPTY else -1 - _hash(folded, start, stop)
                out_spans[count, 0], out_spans[count, 1] = start, stop
                count += 1
                continue
            while start < stop:
                word, end = _longest_word(
                    lexicon, chars, folded, kinds, start, stop, divisible, key
                )
                if end == stop and (divisible or word != EMPTY):  # True for any tokenizer.
                    remember(lexicon.memo, short, word)
                short = np.uint64(0)  # It does not stand for the token's later parts.
                length = end - start
                if word == EMPTY:
                    length = write_key(folded, start, end, lexicon.loose[:0], key, 0)
                    word = -1 - _hash(key, 0, length)
                ids[count], out_spans[count, 0], out_spans[count, 1] = word, start, end
                count += length > 0  # A stray joiner is no token.
                start = end
        out_offsets[text + 1] = count
