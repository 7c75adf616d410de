"""Numbers as users write them, for features and targets alike.

Babel knows the currencies, and how digits may be grouped. It reads neither signs nor units.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, Self

from babel.numbers import get_currency_symbol, is_currency, parse_decimal

from .cells import folded

_NUMBER = re.compile(
    r"'?"  # A spreadsheet marks a cell as text in this way.
    r"(?P<before>\D{0,12}?)"
    r"(?P<digits>\d{1,40}(?:[.,' ]\d{1,40}){0,9}|(?<![a-z])[.,]\d{1,40})"
    r"(?:[.,]-+|\.(?!\w))?"  # Whole amounts may be written as "12.-".
    r"(?P<exponent>e[-+]?\d{1,3})?"
    r"(?![@._]\w)"  # An address or a file's name has no unit.
    r"(?P<after>\D{0,20}|\D{0,20}m[23])"
)
_PLAIN_MARKS = str.maketrans("−‐‒–’", "----'", "\u200b\u200e\u200f\ufeff")
_UNIT = re.compile(r"[千万亿]|[^\s千万亿]+")
_SHARED = 0.75  # A unit is on this share of the numbers. A rarer word, such as "CR", is no unit.
_SHAPE = re.compile(r"(?!^0)\d")  # A leading zero shows that "0,125" has no thousands.

# What amounts are written with, besides the currencies' codes and signs.
_SYMBOLS = {"%": "%", "元": "¥", "块": "¥", "人民币": "¥", "rmb": "¥", "円": "¥", "美元": "$"}
_SYMBOLS |= {"rs": "₹"} | {name: name for name in ("fr", "kr", "rm", "rp", "zł")}
_WITH_DECIMAL_POINT = set("%$£¥₹")
_SCALES = {"k": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "million": 1e6, "亿": 1e8}
_SCALES |= {"bn": 1e9, "billion": 1e9}
_SCALES_OR_UNITS = {"m": 1e6, "b": 1e9}  # On their own, they are metres and bytes.
_METRIC = [
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
    {"mg": 1e-3, "g": 1, "kg": 1e3},
    {"ml": 1e-3, "cl": 1e-2, "l": 1},
    {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
]


class _Written(NamedTuple):
    """A number under each decimal mark, which is NaN where that mark does not suit it."""

    with_point: float
    with_comma: float
    units: tuple[str, ...]

    @property
    def is_ambiguous(self) -> bool:
        return abs(self.with_point - self.with_comma) > 0


@lru_cache(1024)
def _symbol(word: str) -> str | None:
    """One name for "$", "US$" and "USD". None if it is neither a currency nor a percent sign."""
    if is_code := is_currency(code := word.upper()):
        word = get_currency_symbol(code, "en").lower()
    signs = [one for one in word if unicodedata.category(one) == "Sc"]
    if signs and len(word) <= 4:
        return signs[0]
    return word if is_code else _SYMBOLS.get(word.rstrip("."))


@lru_cache(1024)
def _sign_and_units(before: str, after: str) -> tuple[int, tuple[str, ...]] | None:
    """None if a word that is no currency comes first, as in "room 101"."""
    is_negative = "-" in before
    if "(" in before and ")" in after:
        is_negative, before, after = True, before.replace("(", " "), after.replace(")", " ")
    elif not is_negative:
        after, is_negative = (bare := re.sub(r"^-(?!\w)|-$", "", after)), bare != after
    first = re.sub("[-+]", " ", before, count=1).split()
    if not all(map(_symbol, first)):
        return None
    units = (
        _symbol(one) or re.sub(r"(?<=\w{3})s$", "", one) for one in first + _UNIT.findall(after)
    )
    return -1 if is_negative else 1, tuple(units)


@lru_cache(1024)
def _is_grouped_well(shape: str) -> bool:
    """Whether the commas group thousands, or lakhs as in India."""
    for locale in ("en", "en_IN"):
        with suppress(ValueError, ArithmeticError):
            parse_decimal(shape, locale, strict=True)
            return True
    return False


def _value(digits: str, decimal_mark: str, group_mark: str) -> float:
    whole, _, fraction = digits.partition(decimal_mark)
    if fraction and not fraction.isdecimal():
        return math.nan
    if whole and not whole.isdecimal():
        mark = next((one for one in " '" if one in whole), group_mark)
        groups = whole.split(mark)
        is_grouped = _is_grouped_well(_SHAPE.sub("1", ",".join(groups)))
        if not (is_grouped and (whole := "".join(groups)).isdecimal()):
            return math.nan
    return float(f"{whole}.{fraction}")


def _written(text: str) -> _Written | None:
    if not (found := _NUMBER.fullmatch(folded(text).translate(_PLAIN_MARKS))):
        return None
    before, digits, exponent, after = found.groups("")
    is_code = before[-2:-1].isalpha() and before[-1] == "-" and digits.isdecimal()  # As "CAD-12".
    if is_code or not (around := _sign_and_units(before, after)):
        return None
    sign, units = around
    factor = sign * float(f"1{exponent}")
    return _Written(factor * _value(digits, ".", ","), factor * _value(digits, ",", "."), units)


def _has_decimal_comma(numbers: list[_Written], symbols: set[str]) -> bool | None:
    """Each number that suits only one mark is a vote for it."""
    votes = [math.isnan(one.with_point) - math.isnan(one.with_comma) for one in numbers]
    lead, ambiguous = sum(votes), [one for one in numbers if one.is_ambiguous]
    if len(ambiguous) > 10 * sum(map(abs, votes)):
        # A column of three decimals would have "900.000", so "900" shows that "4.250" is whole.
        n_whole = sum(one.with_point == one.with_comma and one.with_point >= 10 for one in numbers)
        n_votes = n_whole if n_whole >= min(3, len(ambiguous) / 10) else 0
        n_points = sum(abs(one.with_point) < abs(one.with_comma) for one in ambiguous)
        if 2 * n_points > len(ambiguous):
            lead += n_votes or (not lead and bool(symbols - _WITH_DECIMAL_POINT))
        else:
            lead -= n_votes
    return lead > 0 if lead else None


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers. The default takes either mark, and any currency."""

    decimal_comma: bool | None = None  # With None, "1,250" and "1.250" are read as in English.
    units: dict[str, float] = field(default_factory=dict)  # Each with its factor.

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        """The format that most of the distinct strings have, whatever their order."""
        texts = {cell for cell in cells if isinstance(cell, str)}
        numbers = list(filter(None, map(_written, texts)))
        counts = Counter(unit for number in numbers for unit in set(number.units))
        symbols = set(filter(_symbol, counts))
        shared = {unit for unit, count in counts.items() if count >= _SHARED * len(numbers)}
        units = dict.fromkeys(sorted(symbols | shared), 1.0)
        if symbols - {"%"} or any(0 < counts[word] < len(numbers) for word in _SCALES):
            units |= _SCALES | _SCALES_OR_UNITS
        for family in _METRIC if not symbols else ():
            if 2 * sum(counts[unit] for unit in family) > len(numbers):
                usual = family[max(family, key=counts.__getitem__)]
                units |= {unit: factor / usual for unit, factor in family.items()}
        return cls(_has_decimal_comma(numbers, symbols), units)

    @property
    def currencies(self) -> list[str]:
        return [unit for unit in self.units if unit != "%" and _symbol(unit)]

    def read(self, cell: Any) -> float:
        """NaN if the cell is no number, or has another decimal mark or unit than the column."""
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if not isinstance(cell, str):
            is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
            return float(str(cell)) if is_number else math.nan
        if not (number := _written(cell)):
            return math.nan
        needs_comma = self.decimal_comma is None and math.isnan(number.with_point)
        value = number.with_comma if self.decimal_comma or needs_comma else number.with_point
        for unit in number.units:
            value *= self.units.get(unit, 1 if not self.units and _symbol(unit) else math.nan)
        return value

    def read_loosely(self, cell: Any) -> float:
        """With the only decimal mark that suits it, and in any currency."""
        readings = (way.read(cell) for way in (NumberFormat(self.decimal_comma), NumberFormat()))
        return next((one for one in readings if not math.isnan(one)), math.nan)

    def is_guess(self, cell: str) -> bool:
        """Whether it is such as "1,250", in a column that does not show its decimal mark."""
        number = _written(cell) if self.decimal_comma is None else None
        return number is not None and number.is_ambiguous
