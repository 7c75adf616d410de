"""What a frame's cell says, as users really write it: a name, a number or a date."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from dateutil import parser

from .._text.containers import is_missing
from .._utils.arrays import Array

# Among numbers and dates, these stand for a missing one.
NO_VALUE = {"", "-", "--", "?", "#n/a", "n/a", "na", "nan", "nat", "none", "null"}

_WHOLE = re.compile(r"(-?\d+)\.0+")
_UNITS = re.compile(r"[$€£¥%' ]")
_POINTED = re.compile(r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d+)?(e[-+]?\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)日?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
_MONTH_NAMED = re.compile(rf"(\w+, )?(\d\d?\w*\W+)?{_MONTH}\W+(\d\d?\w*\W+)?\d{{4}}\b")
_LONGEST_DATE = 40
_EPOCH = datetime(1970, 1, 1)


def folded(value: Any) -> str:
    """Without differences of case, spacing and width."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def spelling(value: Any) -> str:
    """One string for all the ways to write a value, such as 1, 1.0 and " 1"."""
    if is_missing(value):
        return ""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    text = folded(value)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def spell_distinct(values: Array) -> tuple[list[str], Array]:
    """The spellings of the distinct values, and each value's place among them."""
    places: dict[Any, int] = {}
    codes = np.fromiter((places.setdefault(one, len(places)) for one in values.tolist()), np.int32)
    return list(map(spelling, places)), codes


def _readings(text: str) -> list[float]:
    """As a number with a decimal point, and as one with a decimal comma. NaN where it is none."""
    bare = _UNITS.sub("", text)
    forms = bare, bare.translate(_SWAP_MARKS)
    return [float(one.replace(",", "")) if _POINTED.fullmatch(one) else math.nan for one in forms]


def has_decimal_comma(texts: Iterable[str]) -> bool | None:
    """Whether more of them need a decimal comma than need a point. None if they do not tell."""
    lead = sum(math.isnan(point) - math.isnan(comma) for point, comma in map(_readings, texts))
    return lead > 0 if lead else None


def read_number(text: str, decimal_comma: bool | None) -> float:
    """NaN if it is none. `decimal_comma` settles only what can be read both ways, as "1,250"."""
    usual, other = _readings(text)[:: -1 if decimal_comma else 1]
    return other if math.isnan(usual) else usual


def looks_like_date(text: str) -> bool:
    patterns = _YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED
    return len(text) <= _LONGEST_DATE and any(pattern.match(text) for pattern in patterns)


def has_day_first(texts: Iterable[str]) -> bool | None:
    """Whether dates such as 03/04/2026 start with their day. None if none of them tells."""
    for date in filter(None, map(_YEAR_LAST.match, texts)):
        first, second = int(date[1]), int(date[3])
        if max(first, second) > 12 or date[2] == ".":
            return second <= 12
    return None


def read_date(text: str, day_first: bool | None) -> float:
    """Seconds since 1970, or NaN if it is no date."""
    if not looks_like_date(text):
        if not math.isnan(read_number(text, None)):
            raise ValueError(f"{text} is a number, among dates. Write dates as 2026-12-31.")
        return math.nan
    if date := _YEAR_FIRST.match(text):
        text, day_first = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{text[date.end() :]}", False
        with suppress(ValueError):  # It is fifty times as fast as dateutil.
            return _seconds(datetime.fromisoformat(text.upper()))
    elif day_first is None and (date := _YEAR_LAST.match(text)):
        day_first = has_day_first([text])
        if day_first is None and int(date[1]) != int(date[3]):
            raise ValueError(
                f"The date {text!r} may start with its day or with its month. Write dates as "
                "2026-12-31, or convert the column to a type of dates."
            )
    with suppress(ValueError, OverflowError):
        return _seconds(parser.parse(text.upper(), default=_EPOCH, dayfirst=bool(day_first)))
    return math.nan


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def typed_numbers(values: Array) -> Array | None:
    """The values as floats, if their type says so. Dates and durations become seconds."""
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    return values.astype(float) if values.dtype.kind in "biuf" else None
