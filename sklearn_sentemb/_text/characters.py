"""What each character is to the tokenizer. These rules belong to the stored format."""

import sys
import unicodedata
from functools import cache

import numpy as np

from .._kernels.split import FLAG_HALF, IDEOGRAPH, LETTER, MARK, SPACE, SYMBOL
from .._utils.arrays import read_only
from .._utils.typing import Array

_LISTED = 0x20000  # The planes above hold only ideographs, tags and private use.
_BY_CATEGORY = {"L": LETTER, "N": LETTER, "M": MARK, "Z": SPACE, "Cc": SPACE, "Cf": SPACE}
HAN = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
_KANA = [(0x3005, 0x3007), (0x3041, 0x3096), (0x309D, 0x309F), (0x30A1, 0x30FA), (0x30FC, 0x30FF)]
_EXCEPTIONS = {
    IDEOGRAPH: [*HAN, *_KANA, (0x31F0, 0x31FF)],
    LETTER: [(ord("_"), ord("_"))],
    # Joiners, skin tones, tags and variation selectors stay with what they modify.
    MARK: [(0x200C, 0x200D), (0x1F3FB, 0x1F3FF), (0xE0020, 0xE007F), (0xE0100, 0xE01EF)],
    FLAG_HALF: [(0x1F1E6, 0x1F1FF)],
}


@cache
def kinds() -> Array:
    categories = list(map(unicodedata.category, map(chr, range(_LISTED))))
    kind = {
        name: _BY_CATEGORY.get(name, _BY_CATEGORY.get(name[0], SYMBOL)) for name in {*categories}
    }
    table = np.full(sys.maxunicode + 1, SYMBOL, np.uint8)
    table[:_LISTED] = list(map(kind.__getitem__, categories))
    for exception, ranges in _EXCEPTIONS.items():
        for first, last in ranges:
            table[first : last + 1] = exception
    return read_only(table, np.uint8)


@cache
def lower_cases() -> Array:
    """One character for one, so İ becomes i and positions stay valid."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    table[:_LISTED] = [ord(chr(code).lower()[0]) for code in range(_LISTED)]
    return read_only(table, np.uint32)


def normalise(text: str) -> str:
    """NFKC, with straight apostrophes and without soft hyphens."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text.replace("’", "'").replace("\xad", ""))


@cache
def simple_forms() -> Array:
    """What `normalise` makes of each character, or 0 where that depends on its neighbours."""
    characters = list(map(chr, range(_LISTED)))
    parts = {one: unicodedata.normalize("NFD", one) for one in characters}
    joiners = {part for whole in parts.values() for part in whole[1:]}
    joiners.update(filter(unicodedata.combining, characters))
    forms = [
        ord(form) if form in parts and parts[form][0] not in joiners else 0
        for form in map(normalise, characters)
    ]
    return read_only([*forms, 0], np.uint32)


def to_code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(chars: Array) -> str:
    return chars.tobytes().decode("utf-32-le", "surrogatepass")
