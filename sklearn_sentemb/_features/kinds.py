"""Tell a column's kind from its values and their counts, so that their order cannot matter."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._text.tokens import HAN_RUN
from .._utils.arrays import Array
from .cells import folded
from .dates import DateFormat, DurationFormat
from .numbers import NumberFormat

TEXT, CATEGORY, NUMBER, DATE, ID = "text", "category", "number", "date", "id"
Format = NumberFormat | DurationFormat | DateFormat

_SAMPLE = 2000  # So many distinct values tell a column's kind.
_MOST, _NEARLY_ALL = 0.75, 0.9
_FEWEST_IDS = 20  # Fewer values may all differ by chance.
_LONGEST_NAME = 4  # In words.
_NAMED_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|no|nr)\.?$|^(index|unnamed: 0)$)|[a-z]I[dD]$|号$"
    # After other words, "number" and "index" mostly name an amount.
    r"|(?i:(account|case|invoice|order|phone|serial|ticket|tracking)[\W_]?number$)"
)
_NAMED_RANK = re.compile(r"(?i)rank|position|place|priority|排名|名次")
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)\{?[\da-f]{8}(-?[\da-f]{4}){2,}\}?")
_SERIAL = re.compile(r"([a-z]*[-_#]|[a-z]+)(\d{1,15})")
_DIGIT = re.compile(r"\d")
_PADDED = re.compile(r"0\d+")
_WORD = re.compile(r"[^\s/@*_]+")


class Values(NamedTuple):
    """The distinct values of a column's filled cells, and how many rows have each."""

    cells: Array
    counts: Array

    def sample(self) -> "Values":
        """Some of them, without placeholders such as "unknown" if there is much else."""
        spellings = list(map(str, self.cells))
        by_spelling = np.array(sorted(range(len(spellings)), key=spellings.__getitem__), int)
        order = by_spelling[np.argsort(-self.counts[by_spelling], kind="stable")]
        n_placeholders = np.count_nonzero(self.counts[order[:3]] > self.counts.sum() / 10)
        if len(order) - n_placeholders >= 10:
            order = order[n_placeholders:]
        order = order[:: math.ceil(len(order) / _SAMPLE)]
        return Values(self.cells[order], self.counts[order])

    def share(self, matches: Any) -> float:
        return float(np.average(list(matches), weights=self.counts))

    @property
    def are_distinct(self) -> bool:
        return len(self.cells) >= max(_FEWEST_IDS, _NEARLY_ALL * self.counts.sum())

    @property
    def are_varied(self) -> bool:
        return bool(2 * len(self.cells) > self.counts.sum())


def count_words(text: str) -> float:
    """The parts of an address are words, and a Chinese word has about two characters."""
    return len(_WORD.findall(HAN_RUN.sub(" ", text))) + sum(map(len, HAN_RUN.findall(text))) / 2


def _readable_share(sample: Values, written: Format) -> float:
    """The higher share, of rows or of distinct values: a frequent word still gets a feature."""
    if isinstance(written, DateFormat) and written.day_first is None:
        written = replace(written, day_first=True)
    n_values, n_rows = len(sample.cells), sample.counts.sum()
    values_left, rows_left, share = n_values, n_rows, 1.0
    for cell, count in zip(*sample, strict=True):
        if math.isnan(written.read(cell)) and (
            isinstance(written, DurationFormat) or math.isnan(written.read_loosely(cell))
        ):
            values_left, rows_left = values_left - 1, rows_left - count
            if (share := max(values_left / n_values, rows_left / n_rows)) < _MOST:
                break  # Reading is slow, and a column of texts can no longer pass.
    return float(share)


def find_format(values: Values, sample: Values) -> Format | None:
    """How the values are written, if most of them are numbers, durations or dates."""
    n_padded = sum(isinstance(one, str) and bool(_PADDED.fullmatch(one)) for one in sample.cells)
    if n_padded > max(1, len(sample.cells) / 20) and not sample.are_varied:
        return None  # They are codes, such as postcodes.
    may_be_read = [
        not isinstance(one, str) or bool(_DIGIT.search(folded(one))) for one in sample.cells
    ]
    if max(float(np.mean(may_be_read)), sample.share(may_be_read)) < _MOST:
        return None  # Every format needs a digit, and to try them is slow.
    best, most = None, _MOST
    for kind in (DateFormat, DurationFormat, NumberFormat):
        if (share := _readable_share(sample, kind.of(sample.cells))) >= most:
            best, most = kind, share
    written = best and best.of(values.cells)
    if isinstance(written, DateFormat) and written.day_first is None:
        _check_order(sample, written)
    return written


def _check_order(sample: Values, written: DateFormat) -> None:
    guess = replace(written, day_first=True)
    unread = [cell for cell in sample.cells if math.isnan(written.read(cell))]
    ambiguous = [cell for cell in unread if not math.isnan(guess.read(cell))]
    if len(ambiguous) > (1 - _MOST) * len(sample.cells):
        raise ValueError(
            f"The date {ambiguous[0]!r} may start with its day or with its month. Write dates as "
            "2026-12-31, or convert the column to a type of dates."
        )


def kind_of_numbers(name: str, values: Array) -> str:
    """Whole numbers are ids if the column is named so, or if they number the rows."""
    if len(values) < _FEWEST_IDS or (values % 1).any():
        return NUMBER
    numbers = Values(*np.unique(values, return_counts=True))
    if _NAMED_ID.search(name):
        return ID if numbers.are_distinct else CATEGORY
    if _NAMED_RANK.search(name):  # Ranks look like row numbers, but they carry information.
        return NUMBER
    # A split into training and test rows leaves gaps in the count.
    is_counter = 0 <= values.min() <= 5 and values.max() < 2 * len(values)
    return ID if is_counter and len(numbers.cells) == len(values) else NUMBER


def _is_code(text: str) -> bool:
    return count_words(text) <= 2 and any(map(str.isdigit, text))


def _are_serial_codes(texts: list[str], n_values: int) -> bool:
    """Such as "T-17". Bare letters, as in "R17", may be a currency unless the numbers are dense."""
    codes = list(filter(None, map(_SERIAL.fullmatch, texts)))
    if len(codes) < _NEARLY_ALL * len(texts) or len({code[1] for code in codes}) > 1:
        return False
    return not codes[0][1].isalpha() or np.ptp([int(code[2]) for code in codes]) < 2 * n_values


def kind_of_strings(name: str, values: Values, sample: Values) -> str:
    texts = list(map(folded, sample.cells))
    is_hash = sample.share(bool(_HASH.fullmatch(text)) for text in texts) >= _NEARLY_ALL
    is_named = _NAMED_ID.search(name) and sample.share(map(_is_code, texts)) >= _MOST
    if is_hash or is_named:
        return ID if sample.are_distinct else CATEGORY
    if sample.are_distinct and _are_serial_codes(texts, len(values.cells)):
        return ID
    # One very long cell must not make texts of the others.
    n_words = sample.share(min(count_words(text), 5 * _LONGEST_NAME) for text in texts)
    if sample.are_varied and sample.counts.sum() >= _FEWEST_IDS:
        return TEXT
    is_varied = sample.are_varied or len(values.cells) > _SAMPLE
    return TEXT if n_words > (1.5 if is_varied else _LONGEST_NAME) else CATEGORY
