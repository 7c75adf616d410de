"""Dates and durations as users write them, in seconds.

dateutil reads the dates. It is kept from asking the machine for the year or the time zone.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any, Self

from babel import Locale
from dateutil import parser

from .cells import folded
from .numbers import NumberFormat

_LONGEST = 80
_NO_YEAR = datetime(4, 1, 1)
_CENTURIES = 1950, 1930, 1970  # The first years for which two digits may stand.

_CHINESE_DATE = re.compile(r"(\d{4}|\d\d) ?年 ?(\d\d?) ?月(?: ?(\d\d?) ?[日号])?")
_CHINESE_TIME = re.compile(r"(\d\d?)[时点](?:(\d\d?)分?)?(?:(\d\d?)秒)?")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\(?(星期|周)[一二三四五六日天]\)?|\((mon|tue|wed|thu|fri|sat|sun)[a-z]*\)| uhr$": " ",
        r"(?:上午|早上|凌晨) ?([\d:]+)": r" \1 am",
        r"(?:下午|中午|晚上) ?([\d:]+)": r" \1 pm",
        r"(?<=[\d ])([ap])\. ?m\.": r"\1m",
        r"(?<=\d{4} )(\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
        r"(?<=\d{4} )(\d\d?)[.h](\d\d)\b(?![-/.])": r"\1:\2",  # 31.12.2026 10.30
        r"(?<=/\d{4}):": " ",  # Web servers write 31/Dec/2026:10:30:00.
        r"([-+]\d\d:?\d\d) ?[(\[].*": r"\1",  # The zone's name adds nothing to its offset.
        r"^([a-z]{3})(?:-| ?')(\d\d)$": r"1-\1-\2",  # Excel writes a month as Dec-26.
        r"^((?:19|20)\d\d)[-/](\d\d?)$": r"\1-\2-1",
        r"^(\d\d?)[-/]((?:19|20)\d\d)$": r"\2-\1-1",
    }.items()
]
_IN_DIGITS = re.compile(r"(?<![\d:])(\d{4}|\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d?)(?![\d:])")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:[-+:.\dZ]+)?")
_OTHER_ISO = re.compile(r"\d{4}-?w\d\d|\d{8}t\d")
_WORD = re.compile(r"[^\W\d]+")
_ZONE_BEFORE_OFFSET = re.compile(r"(gmt|utc) ?(?=[-+]\d)")
_BEFORE_WORD = re.compile(r"(.*\d:\d\d(?: ?[ap]m)?) \S+")
_BEFORE_TIME = re.compile(r"(.*?\d)[ t]\d\d?[:.][^a-z]*")
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONES |= {"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}

_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds 秒",
        60: "m min mins minute minutes 分 分钟",
        3600: "h hr hrs hour hours 小时",
        86_400: "d day days 天",
        604_800: "w week weeks 周",
        2_629_800: "month months 个月",
        31_557_600: "y yr yrs year years 年",
    }.items()
    for name in names.split()
}
_PART = re.compile(r"(-\d+(?= ?d)|\d+(?:\.\d+)?) ?([^\W\d]+?)(?:t(?=\d)|(?![^\W\d])),? ?")
_DURATION = re.compile(
    rf"(?:pt?)?(?P<parts>(?:{_PART.pattern})*)"
    r"(?:(?P<sign>[-+])?(?P<clock>\d+(?::[0-5]\d){1,2}(?:\.\d+)?) ?(?P<half>[ap]m)?)?"
)


class _Vocabulary(parser.parserinfo):
    """Also the months and weekdays of some other languages, and a fixed century."""

    JUMP = [*parser.parserinfo.JUMP, "de", "um", "à"]

    def __init__(self, first_year: int) -> None:
        languages = list(map(Locale, ("de", "fr", "es", "it", "nl", "pt")))
        months = [one.months["format"]["wide"] for one in languages]
        # The others abbreviate months as English words, such as "out" and "ago".
        months += [one.months["format"]["abbreviated"] for one in languages[:2]]
        self.MONTHS = [
            (*names, *(one[number].rstrip(".") for one in months))
            for number, names in enumerate(parser.parserinfo.MONTHS, 1)
        ]
        self.WEEKDAYS = [
            (*names, *(one.days["format"]["wide"][number] for one in languages))
            for number, names in enumerate(parser.parserinfo.WEEKDAYS)
        ]
        self.first_year = first_year
        super().__init__()

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified else _with_century(year, self.first_year)


_vocabulary = cache(_Vocabulary)


def _with_century(year: int, first_year: int) -> int:
    return year if year >= 100 else first_year + (year - first_year) % 100


def _as_iso(day: re.Match[str]) -> str:
    return f"{_with_century(int(day[1]), _CENTURIES[0])}-{day[2]}-{day[3] or 1} "


def _rewritten(cell: Any) -> str:
    """In a spelling that dateutil knows. It is empty for what is too long to be a date."""
    if len(text := folded(cell)) > _LONGEST:
        return ""
    if not text.isascii():
        text = _CHINESE_DATE.sub(_as_iso, text)
        text = _CHINESE_TIME.sub(lambda at: ":".join(f"{n:0>2}" for n in at.groups("0")), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _seconds(moment: date) -> float:
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@dataclass(frozen=True)
class DateFormat:
    """How a column writes its dates. Times with a zone count in UTC."""

    day_first: bool | None = None  # With None, 03/04/2026 is not read.
    year_first: bool = False  # Of dates such as 26-12-31.
    first_year: int = _CENTURIES[0]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        """The format that most of the distinct strings have, whatever their order."""
        texts = {cell for cell in cells if isinstance(cell, str)}
        found = {one.groups() for text in texts if (one := _IN_DIGITS.search(text[:_LONGEST]))}
        dates = [(int(a), mark, int(b), int(c)) for a, mark, b, c in found if len(a) <= 2]
        firsts, lasts = {one[0] for one in dates}, {one[3] for one in dates}
        # As years, the last numbers would fill 2001 to 2031, on only a few days of the month.
        if len(lasts) > max(10, 2 * len(firsts)) and min(lasts) > 0 and max(lasts) in (30, 31):
            return cls(year_first=True)
        lead = sum((first > 12) - (second > 12) for first, _, second, _ in dates)
        lead = lead or sum(mark == "." for _, mark, _, _ in dates)
        named = (re.search(r"[a-zA-Z]{3}[-/](\d\d)(?![-/\d])", text) for text in texts)
        years = lasts | {int(one[1]) for one in named if one}

        def span(first_year: int) -> int:
            whole = [_with_century(year, first_year) for year in years] or [0]
            return max(whole) - min(whole)

        return cls(lead > 0 if lead else None, first_year=min(_CENTURIES, key=span))

    def read(self, cell: Any) -> float:
        """Seconds since 1970. NaN if it is no date, or has another order than the column."""
        if isinstance(cell, date):
            return _seconds(cell)
        if isinstance(cell, str) and _ISO.fullmatch(cell):  # The usual spelling needs no rewriting.
            with suppress(ValueError):
                return _seconds(datetime.fromisoformat(cell))
        with suppress(ValueError, ArithmeticError):
            return _seconds(self._parse(_rewritten(cell)))
        return math.nan

    def read_loosely(self, cell: Any) -> float:
        """In the only order that it can have, and without a zone or a time that is not known."""
        alone, text = replace(self, day_first=None), _rewritten(cell)
        starts = [one[1] for cut in (_BEFORE_WORD, _BEFORE_TIME) if (one := cut.fullmatch(text))]
        readings = (way.read(one) for one in (text, *starts) for way in (self, alone))
        return next((one for one in readings if not math.isnan(one)), math.nan)

    def _parse(self, text: str) -> datetime:
        if digits := _IN_DIGITS.search(text):
            rest = f"{text[: digits.start()]} {text[digits.end() :].removeprefix('t')}"
            text = f"{self._day(*digits.groups())} {rest.strip()}".rstrip()
        if digits or _OTHER_ISO.match(text):
            with suppress(ValueError):  # It is fifty times as fast as dateutil.
                return datetime.fromisoformat(text.upper())
        elif not any(map(str.isdigit, text)) or not self._names_month(text):
            raise ValueError("It has no month.")
        text, vocabulary = self._with_bare_offset(text).upper(), _vocabulary(self.first_year)
        moment: datetime = parser.parse(text, vocabulary, default=_NO_YEAR, tzinfos=self._offset)
        if moment.year < 1000:
            raise ValueError("It has no year.")
        return moment

    def _names_month(self, text: str) -> bool:
        return any(map(_vocabulary(self.first_year).month, _WORD.findall(text)))

    def _day(self, first: str, mark: str, second: str, last: str) -> date:
        a, b, c = int(first), int(second), int(last)
        if len(first) == 4 or (self.year_first and len(last) < 4):
            return date(_with_century(a, self.first_year), b, c)
        if len(last) == 1:
            raise ValueError("It is a version, such as 1.2.3.")
        if (day_first := self.day_first) is None:
            if max(a, b) <= 12 and a != b and mark != ".":
                raise ValueError("It may start with its day or with its month.")
            day_first = b <= 12
        return date(_with_century(c, self.first_year), *((b, a) if day_first else (a, b)))

    def _with_bare_offset(self, text: str) -> str:
        """dateutil would reverse the sign of an offset that follows a name."""
        return _ZONE_BEFORE_OFFSET.sub("", text)

    def _offset(self, zone: str | None, seconds: int | None) -> int:
        if seconds is not None or zone is None:
            return seconds or 0
        if zone not in _ZONES:
            raise ValueError("Its zone is not known.")
        return 3600 * _ZONES[zone]


class PosixDateFormat(DateFormat):
    """GMT+8 is west of Greenwich, as in POSIX, and a zone's name alone means UTC."""

    def _with_bare_offset(self, text: str) -> str:
        return text

    def _offset(self, zone: str | None, seconds: int | None) -> int:
        return seconds or 0


def _duration(cell: Any) -> re.Match[str] | None:
    return _DURATION.fullmatch(text) if (text := _rewritten(cell)) else None


@dataclass(frozen=True)
class DurationFormat:
    """Such as "1h 30m", "2 days 04:00:00" and "PT90M". A time of day counts from midnight."""

    has_seconds: bool = False  # Then "59:30" lacks its hours, and else its seconds.

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        found = map(_duration, {cell for cell in cells if isinstance(cell, str)})
        return cls(any(one and (one["clock"] or "").count(":") == 2 for one in found))

    def read(self, cell: Any) -> float:
        """Seconds, or NaN if it is no duration."""
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if not (found := _duration(cell)) or not (found["parts"] or found["clock"]):
            return math.nan
        parts = _PART.findall(found["parts"])
        seconds = sum(float(number) * _SECONDS.get(unit, math.nan) for number, unit in parts)
        fields = list(map(float, (found["clock"] or "0:0").split(":")))
        if len(fields) == 2 and self.has_seconds and not found["half"]:
            fields.insert(0, 0)
        if found["half"]:
            fields[0] = fields[0] % 12 + 12 * (found["half"] == "pm")
        clock = sum(field * unit for field, unit in zip(fields, (3600, 60, 1), strict=False))
        return float(seconds + (-clock if found["sign"] == "-" else clock))

    def read_loosely(self, cell: Any) -> float:
        """A bare number counts as seconds."""
        return NumberFormat().read(cell)
