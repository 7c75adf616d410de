"""What each character is to the tokenizer. Stored models rely on it."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from .._kernels import tokens as fold
from .._kernels.tokens import FLAG_HALF, IDEOGRAPH, LETTER, MARK, QUOTE, SPACE, SYMBOL
from .._utils.arrays import Array, read_only

_LISTED = 0x20000  # The planes above hold only ideographs, tags and private use.
_BY_CATEGORY = {"L": LETTER, "N": LETTER, "M": MARK, "Z": SPACE, "Cc": SPACE, "Cf": SPACE}
HAN = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
_KANA = [(0x3005, 0x3007), (0x3041, 0x3096), (0x309D, 0x309F), (0x30A1, 0x30FA), (0x30FC, 0x30FF)]
_EXCEPTIONS = {
    IDEOGRAPH: [*HAN, *_KANA, (0x31F0, 0x31FF)],
    LETTER: [(ord("_"), ord("_"))],
    QUOTE: [(ord("'"), ord("'"))],
    # Joiners, skin tones, tags and variation selectors stay with what they modify.
    MARK: [(0x200C, 0x200D), (0x1F3FB, 0x1F3FF), (0xE0020, 0xE007F), (0xE0100, 0xE01EF)],
    FLAG_HALF: [(0x1F1E6, 0x1F1FF)],
}

END_OF_LATIN = "\u0370"
_SURROGATE = re.compile("[\ud800-\udfff]")


def _span(*ranges: tuple[int, int]) -> str:
    return "".join(chr(code) for first, last in ranges for code in range(first, last + 1))


# Written without spaces: Thai, Lao, Myanmar, Khmer, the Tai scripts, Balinese, Javanese and Yi.
_UNSPACED = _span(
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x1950, 0x19DF), (0x1A20, 0x1AAF),
    (0x1B00, 0x1B7F), (0xA000, 0xA48F), (0xA980, 0xA9FF), (0xAA60, 0xAADF),
)  # fmt: skip
_TRAILING_VOWELS = "ะาๅະາ"  # Letters to Unicode, but no word begins with one.
_QUOTES = "`´‘‛′"  # Typed for an apostrophe.
_JOINERS = "\u200c\u200d"
# Tatweel and its likes, the grapheme joiner, and variation selectors.
_IGNORABLE = "\u0640\u07fa\u180a\u034f\u180f" + _span(
    (0x180B, 0x180D), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF)
)
# Marks that writers may leave out: stress, and the vowels of Hebrew, Arabic and Syriac.
_OPTIONAL_MARKS = _span((0x0300, 0x0301), (0x0591, 0x05C7), (0x0610, 0x074A), (0x08CA, 0x08FF))
# NFKC would make these letters or digits, which run into their neighbours: "Kindletm", "102".
_SIGNS = "™℠№℡℻℀℁℅℆₨🅪🅫🅬"
_RAISED, _LOWERED = "²³¹⁰" + _span((0x2074, 0x2079)), _span((0x2080, 0x2089))
_NUMERALS = _RAISED + _LOWERED + _span(
    (0xBC, 0xBE), (0x2150, 0x215F), (0x2189, 0x2189), (0x2460, 0x249B), (0x24EA, 0x24EA),
    (0x3251, 0x325F), (0x32B1, 0x32BF), (0x1F100, 0x1F10A),
)  # fmt: skip
_KEPT = re.compile(f"([´{_SIGNS}{_NUMERALS}])")
# In "CO₂" and "km²" the digit belongs to the word. After a longer word, it marks a footnote.
_A_LETTER = rf"[^\W\d_{_NUMERALS}]"
_INDEX = re.compile(
    rf"((?<={_A_LETTER})[{_LOWERED}]+|(?<!{_A_LETTER}){_A_LETTER}{{1,2}}[{_RAISED}]+)"
    rf"(?![\d{_NUMERALS}])"
)
# It ends before a space or a Chinese full stop, across which no character changes another.
_PASSAGE = re.compile(r".{1,200}[^\s。]*", re.DOTALL)


def _codes(characters: Iterable[str]) -> list[int]:
    return list(map(ord, characters))


@cache
def plain_kinds() -> Array:
    """By Unicode's categories. Only Chinese and Japanese count as written without spaces."""
    categories = list(
        map(unicodedata.category, from_code_points(np.arange(_LISTED, dtype=np.uint32)))
    )
    kind = {
        name: _BY_CATEGORY.get(name, _BY_CATEGORY.get(name[0], SYMBOL)) for name in {*categories}
    }
    table = np.full(sys.maxunicode + 1, SYMBOL, np.uint8)
    table[:_LISTED] = np.frombuffer(bytes(map(kind.__getitem__, categories)), np.uint8)
    for exception, ranges in _EXCEPTIONS.items():
        for first, last in ranges:
            table[first : last + 1] = exception
    return read_only(table, np.uint8)


@cache
def kinds() -> Array:
    table = plain_kinds().copy()
    table[_codes(filter(str.isalpha, _UNSPACED))] = IDEOGRAPH
    table[_codes(_TRAILING_VOWELS)] = MARK
    table[_codes(_QUOTES)] = QUOTE
    table[_codes(_SIGNS + _NUMERALS)] = SYMBOL
    return read_only(table, np.uint8)


@cache
def lower_cases() -> Array:
    """One character for one, so İ becomes i and positions stay valid."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    listed = from_code_points(table[:_LISTED]).replace("İ", "I").replace("Σ", "σ")
    table[:_LISTED] = to_code_points(listed.lower())
    return read_only(table, np.uint32)


@cache
def case_forms(lowercase: bool) -> Array:
    """Each character as it is, or in lower case. A capital sigma's form depends on its place."""
    if not lowercase:
        return read_only(np.arange(sys.maxunicode + 1, dtype=np.uint32), np.uint32)
    table = lower_cases().copy()
    table[ord("Σ")] = fold.SIGMA
    return read_only(table, np.uint32)


@cache
def folded_forms(lowercase: bool) -> Array:
    """Each character as it counts in a token, or its role where that depends on the token."""
    table = case_forms(lowercase).copy()
    table[_codes(_QUOTES + "ʼ")] = fold.QUOTE_LIKE
    table[0x0307] = fold.DOT_ABOVE  # Python lower-cases İ to i and this.
    table[_codes(_JOINERS)] = fold.JOINER
    table[_codes(_IGNORABLE)] = fold.IGNORABLE
    return read_only(table, np.uint32)


NO_LOOSE_FORMS = read_only(np.zeros((0, fold.LONGEST_FORM)), np.uint16)


@cache
def loose_forms(lowercase: bool) -> Array:
    """What is left of each character when a table has a word in no closer spelling."""
    forms = {mark: "" for mark in _OPTIONAL_MARKS if unicodedata.category(mark) == "Mn"}
    forms |= dict.fromkeys(_JOINERS + chr(fold.DROPPED), "") | {" ": "_"}
    if lowercase:  # Capitals hide these differences: STRASSE, KIRMIZI, and Greek accents.
        letters = filter(str.islower, map(chr, range(2**16)))
        forms |= {one: one.casefold() for one in letters if one.casefold() != one} | {"ı": "i"}
        for letter in filter(str.islower, _span((0x390, 0x3CE), (0x1F00, 0x1FFF))):
            parts = unicodedata.normalize("NFD", letter).casefold()
            forms[letter] = "".join(filter(str.isalpha, parts))
    table = np.zeros((2**16, fold.LONGEST_FORM), np.uint16)
    table[:, 0] = np.arange(2**16)
    for character, form in forms.items():
        table[ord(character)] = _codes(form.ljust(fold.LONGEST_FORM, "\0"))
    return read_only(table, np.uint16)


def plain_nfkc(text: str) -> str:
    """With straight apostrophes and without soft hyphens."""
    return unicodedata.normalize("NFKC", text.replace("’", "'").replace("\xad", ""))


def careful_nfkc(text: str) -> str:
    """The same, but it keeps the signs and numerals that NFKC would garble."""
    # The soft hyphen, the word joiner, and a Greek twin of the acute accent.
    text = text.replace("\xad", "").replace("\u2060", "").replace("\u1ffd", "´")
    if not _KEPT.search(text):
        return plain_nfkc(text)
    # Composed first, so that accents cannot change what counts as a letter.
    text = _INDEX.sub(lambda index: plain_nfkc(index[0]), unicodedata.normalize("NFC", text))
    parts = _KEPT.split(text)
    parts[::2] = map(plain_nfkc, parts[::2])
    return "".join(parts)


def normalise(text: str, nfkc: Callable[[str], str] = careful_nfkc) -> str:
    """It works in passages, so that one rare character does not slow all of a long text down."""
    if text.isascii():
        return text
    return "".join([one if one.isascii() else nfkc(one) for one in _PASSAGE.findall(text)])


@cache
def simple_forms() -> Array:
    """What `normalise` makes of each character, or 0 where that depends on its neighbours."""
    characters = list(map(chr, range(_LISTED)))
    parts = {one: unicodedata.normalize("NFD", one) for one in characters}
    joiners = {part for whole in parts.values() for part in whole[1:]}
    joiners.update(filter(unicodedata.combining, characters))
    forms = [
        ord(form) if form in parts and parts[form][0] not in joiners else 0
        for form in map(plain_nfkc, characters)
    ]
    table = np.array([*forms, 0], np.uint32)
    table[_codes("´\u1ffd\u2060" + _SIGNS + _NUMERALS)] = 0
    return read_only(table, np.uint32)


def to_code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(chars: Array) -> str:
    return chars.tobytes().decode("utf-32-le", "surrogatepass")


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
