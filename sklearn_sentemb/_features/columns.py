"""One column of a frame: what kind it is, and which features its cells have."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from .._text.containers import Text, is_missing, read_texts
from .._text.tokens import HAN_RUN
from .._utils.arrays import Array
from .cells import (
    NO_VALUE,
    has_day_first,
    has_decimal_comma,
    looks_like_date,
    read_date,
    read_number,
    spell_distinct,
    typed_numbers,
)

TEXT, CATEGORY, NUMBER, DATE, ID = "text", "category", "number", "date", "id"
AMOUNT = "amount"  # The feature whose value is a number itself.

_SAMPLE = 5000  # So many rows tell a column's kind.
_MOST = 0.9  # A column is of numbers or dates if this share of its filled cells are.
_FEWEST_IDS = 20  # Fewer values may all differ by chance.
_LONGEST_NAME = 4  # In words.
_NAMED_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|number)$|^unnamed)|[a-z]I[dD]$|号$")
_QUANTILES, _EVEN_STEPS, _LEVELS = 64, 128, 5
_CALENDAR = 12, 7, 24  # Months, weekdays and hours.
_TRUTH = {"true": "1", "false": "0"}


class Cells(NamedTuple):
    """A negative code stands for `names[~code]`, and any other for a number or a date."""

    codes: Array
    names: list[str]


def _n_words(text: str) -> float:
    """A Chinese word has about two characters."""
    return len(HAN_RUN.sub(" ", text).split()) + sum(map(len, HAN_RUN.findall(text))) / 2


def _kind_of_strings(name: str, texts: list[str]) -> str:
    def share(matches: Any) -> float:
        return float(np.mean(list(matches)))

    if share(not math.isnan(read_number(text, False)) for text in texts) >= _MOST:
        return NUMBER
    if share(map(looks_like_date, texts)) >= _MOST:
        return DATE
    n_words, is_varied = share(map(_n_words, texts)), 2 * len(set(texts)) > len(texts)
    if is_varied and len(texts) >= _FEWEST_IDS and n_words <= 2:
        has_digits = share(any(map(str.isdigit, text)) for text in texts) > 0.5
        return ID if _NAMED_ID.search(name) or (has_digits and n_words < 1.5) else TEXT
    return TEXT if n_words > (1.5 if is_varied else _LONGEST_NAME) else CATEGORY


def _kind_of_numbers(name: str, numbers: Array) -> str:
    """Whole numbers are ids if they are named so, or are more distinct than amounts would be."""
    if len(numbers) < _FEWEST_IDS or (numbers % 1).any():
        return NUMBER
    n_distinct = len(np.unique(numbers))
    if _NAMED_ID.search(name):
        return ID if 2 * n_distinct > len(numbers) else CATEGORY
    steps = np.diff(numbers)
    expected_repeats = len(numbers) ** 2 / (2 * np.ptp(numbers) + 2)
    is_counter = (steps > 0).all() or (steps < 0).all() or expected_repeats > 10
    return ID if n_distinct == len(numbers) and is_counter else NUMBER


@dataclass(frozen=True)
class Column:
    """A number or a date counts as the nearest of `marks`, which span the training values."""

    name: str
    kind: str
    n_words: float = 0  # Of the average text.
    decimal_comma: bool | None = None
    day_first: bool | None = None
    marks: Array = field(default_factory=lambda: np.zeros(1))
    ranks: Array = field(default_factory=lambda: np.zeros(1))  # The share of the values below each.
    amounts: Array = field(default_factory=lambda: np.zeros(1))  # The marks, standardised.

    @classmethod
    def of(cls, name: str, series: Any) -> Self:
        """Tell the kind by the type, or else by the content."""
        values = np.asarray(series)
        if re.match("(?i)bool", type_name := str(series.dtype)):
            return cls(name, CATEGORY)
        if values.dtype.kind in "Mmiuf":
            column = cls(name, DATE if values.dtype.kind == "M" else NUMBER)
        else:
            column = cls._of_objects(name, values)
        if column.kind == NUMBER and re.match("(?i)categor|enum", type_name):
            return cls(name, CATEGORY)
        return column._with_marks(values) if column.kind in (NUMBER, DATE) else column

    @classmethod
    def _of_objects(cls, name: str, values: Array) -> Self:
        rows = np.random.default_rng(0).permutation(len(values))
        filled = (one for one in values[rows] if not is_missing(one) and str(one).strip())
        sample = list(islice(filled, _SAMPLE))
        if any(isinstance(one, list | np.ndarray | tuple | set | dict | bytes) for one in sample):
            return cls(name, TEXT, float(np.mean(list(map(len, read_texts(sample))))))
        names, codes = spell_distinct(np.array(sample, object))
        if not (texts := [names[code] for code in codes if names[code] not in NO_VALUE]):
            return cls(name, CATEGORY)
        if (kind := _kind_of_strings(name, texts)) in (NUMBER, DATE):
            names = spell_distinct(values)[0]
            return cls(name, kind, 0, has_decimal_comma(texts), has_day_first(names))
        return cls(name, kind, float(np.mean(list(map(_n_words, texts)))))

    def _with_marks(self, values: Array) -> Self:
        numbers = self._numbers(values)[0]
        if not len(numbers := numbers[np.isfinite(numbers)]):
            return self
        is_plain = self.kind == NUMBER and values.dtype.kind != "m"
        if is_plain and (kind := _kind_of_numbers(self.name, numbers)) != NUMBER:
            return replace(self, kind=kind)
        marks = np.unique(numbers := np.sort(numbers))
        if len(marks) > _QUANTILES + _EVEN_STEPS:
            quantiles = np.quantile(numbers, np.linspace(0, 1, _QUANTILES))
            marks = np.union1d(quantiles, np.linspace(marks[0], marks[-1], _EVEN_STEPS))
        below = numbers.searchsorted(marks) + numbers.searchsorted(marks, "right")
        ranks = below / (2 * len(numbers) + 1)
        amounts = (marks - numbers.mean()) / (numbers.std() or 1)
        return replace(self, marks=marks, ranks=ranks, amounts=amounts)

    def _numbers(self, values: Array) -> tuple[Array, Cells]:
        """Each cell as a number, and as a name for where it is none.

        Where the cells show how they are written, that counts before the training rows' way.
        """
        numbers = typed_numbers(values)
        is_typed = (values.dtype.kind == "M") == (self.kind == DATE)
        if numbers is not None and is_typed:
            return numbers, Cells(np.full(len(values), ~0, np.int32), [""])
        names, codes = spell_distinct(values)
        if self.kind == DATE:
            day_first = self.day_first if (shown := has_day_first(names)) is None else shown
            found = [read_date(name, day_first) for name in names]
        else:
            comma = self.decimal_comma if (shown := has_decimal_comma(names)) is None else shown
            found = [read_number(name, comma) for name in names]
        names = [
            name if math.isnan(number) and name not in NO_VALUE else ""
            for name, number in zip(names, found, strict=True)
        ]
        return np.array(found, float)[codes], Cells(~codes, names)

    def texts(self, series: Any) -> list[Text]:
        """A reader of files may have taken some of them for numbers."""
        cells = ["" if is_missing(cell) else cell for cell in np.asarray(series).tolist()]
        return list(
            read_texts([str(one) if isinstance(one, int | float) else one for one in cells])
        )

    def cells(self, series: Any) -> Cells:
        if self.kind == CATEGORY:
            names, codes = spell_distinct(np.asarray(series))
            return Cells(~codes, [_TRUTH.get(name, name) for name in names])
        numbers, named = self._numbers(np.asarray(series))
        is_number, codes = np.isfinite(numbers), named.codes
        numbers = numbers[is_number]
        marks = ((self.marks[1:] + self.marks[:-1]) / 2).searchsorted(numbers)
        if self.kind == DATE:
            months = numbers.astype("datetime64[s]").astype("datetime64[M]").astype(int)
            times = np.array([months, numbers // 86_400, numbers // 3600], int)
            marks += len(self.marks) * np.ravel_multi_index(tuple(times), _CALENDAR, "wrap")
        codes[is_number] = marks
        return Cells(codes, named.names)

    def features(self, code: int, names: list[str]) -> tuple[list[str], float]:
        """The names of a cell's features, and its amount.

        A number is in one of two bins, one of four, and so on, so that near numbers share most of
        their features.
        """
        if code < 0:
            words = (name := names[~code]).split()
            return [f"={name}", *(f"word {word}" for word in words if len(words) > 1)], 0
        time, mark = divmod(code, len(self.marks))
        bins = [f"{int(self.ranks[mark] * 2**n)} of {2**n}" for n in range(1, _LEVELS + 1)]
        features = [AMOUNT, f"mark {mark}", *bins]
        if self.kind == DATE:
            month, weekday, hour = np.unravel_index(time, _CALENDAR)
            features += [f"month {month}", f"weekday {weekday}", f"hour {hour}"]
        return features, float(self.amounts[mark])
