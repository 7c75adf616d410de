"""One column of a frame: how its cells are read, and which features they have."""

import math
import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import bdtrc

from .._text.containers import Text, is_missing, read_texts
from .._utils.arrays import Array, State
from .._utils.errors import warn
from .._utils.threads import cached_property
from ..exceptions import ColumnWarning
from .cells import (
    COLLECTIONS,
    are_empty,
    as_objects,
    distinct,
    is_empty,
    spelling,
    typed_numbers,
    values_of,
)
from .dates import DateFormat, DurationFormat, PosixDateFormat
from .hashes import string_hashes
from .kinds import (
    CATEGORY,
    DATE,
    NUMBER,
    TEXT,
    Format,
    Values,
    count_words,
    find_format,
    kind_of_numbers,
    kind_of_strings,
)
from .numbers import NumberFormat
from .scales import Scale

_LEVELS = 5
_CALENDAR = 12, 7, 24  # Months, weekdays and hours.
_NEAR_FUTURE = 1e8  # In seconds, three years. Dates move on after training.
_MOST_KNOWN = 1000
_FEW_ROWS = 5
_USUAL_NEW_SHARE = 0.05  # Any category gains some values over time.
_TRUTH = {"true": "1", "false": "0"}
_FORMATS: dict[str, type[Format]] = {
    "number": NumberFormat,
    "duration": DurationFormat,
    "date": DateFormat,
    "POSIX date": PosixDateFormat,
}
_FORMAT_OF_TYPE = {"M": "date", "m": "duration", "i": "number", "u": "number", "f": "number"}

Rows = Array | slice


class Cells(NamedTuple):
    """A negative code stands for `names[~code]`, and any other for a number or a date."""

    codes: Array
    names: list[str]


def _commonest(counts: Array, names: list[str]) -> Array:
    """The sorted hashes of the names with the highest counts."""
    counted = sorted(zip(counts.tolist(), names, strict=True), reverse=True)[:_MOST_KNOWN]
    return np.unique(string_hashes([name for count, name in counted if count]))


def _is_far_more(count: int, n_rows: int, usual_share: float) -> bool:
    """Whether a count is far above its usual share, and chance would not explain that."""
    is_many = count > n_rows * (usual_share + (1 - usual_share) / 4)
    return is_many and bool(bdtrc(count - 1, n_rows, usual_share) < 1e-6)


@dataclass(frozen=True)
class Column:
    """All that `fit` learnt of a column. Nothing else decides how a cell is read."""

    name: str
    kind: str = CATEGORY
    empty_share: float = 1  # With 1, no cell was filled, so a later batch may decide its kind.
    n_words: float = 0  # Of the average text.
    turn: int = 0  # It orders the text columns by the `partial_fit` that first filled them.
    written: Format = field(default_factory=NumberFormat)
    scale: Scale = field(default_factory=Scale)
    # Hashes of the values that need no warning later: a category's commonest ones, or the cells
    # such as "unknown" that stood among numbers or dates.
    known_values: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    new_share: float = 1  # Of a category's later cells, about how many will be none of those.
    code_width: int = 0  # Of codes with leading zeros, which a reader of files may have dropped.

    @classmethod
    def of(cls, name: str, series: Any, rows: Rows) -> Self:
        """Tell the kind by the type, or else by the content."""
        values = values_of(series)[rows]
        if (numbers := typed_numbers(values)) is None:
            is_filled = ~are_empty(values.tolist())
        else:
            is_filled = ~np.isnan(numbers)
        if not is_filled.any():
            return cls(name)
        column: Self = cls(name, empty_share=float(1 - is_filled.mean()))
        found, type_name = column, str(series.dtype)
        if written := _FORMAT_OF_TYPE.get(values.dtype.kind):
            found = column._of_numbers(values[is_filled], _FORMATS[written]())
        elif not re.match("(?i)bool", type_name):
            found = column._of_objects(values[is_filled])
        if found.kind == NUMBER and re.match("(?i)categor|enum", type_name):
            found = column
        return found.with_categories(values) if found.kind == CATEGORY else found

    def with_categories(self, cells: Array) -> Self:
        codes, names = self._categories(cells)
        numerals = list(filter(str.isdecimal, names))
        widths, counts = set(map(len, numerals)), np.bincount(~codes)
        is_padded = len(widths) == 1 and any(name[0] == "0" for name in numerals)
        known_values = _commonest(counts, names)
        # Rare values stand for those that no row had. Where rows repeat, none has just one row.
        is_new = (counts < _FEW_ROWS) | ~np.isin(string_hashes(names), known_values)
        new_share = float(counts @ is_new / len(cells))
        return replace(
            self,
            known_values=known_values,
            new_share=new_share,
            code_width=is_padded * max(widths, default=0),
        )

    def _of_objects(self, cells: Array) -> Self:
        if any(issubclass(kind, COLLECTIONS) for kind in set(map(type, cells))):
            lengths = list(map(len, read_texts(cells)))
            return replace(self, kind=TEXT, n_words=float(np.mean(lengths)))
        found, codes = distinct(cells)
        values = Values(as_objects(found), np.bincount(codes))
        if written := find_format(values, sample := values.sample()):
            return self._of_numbers(cells, written)
        n_words = sample.share(count_words(str(cell)) for cell in sample.cells)
        return replace(self, kind=kind_of_strings(self.name, values, sample), n_words=n_words)

    def _of_numbers(self, cells: Array, written: Format) -> Self:
        kind = DATE if isinstance(written, DateFormat) else NUMBER
        column: Self = replace(self, kind=kind, written=written)
        numbers, (codes, names) = column._read(cells)
        if not len(numbers := numbers[np.isfinite(numbers)]):
            return self
        is_bare = isinstance(written, NumberFormat) and not written.units
        if is_bare and (kind := kind_of_numbers(self.name, numbers)) != NUMBER:
            return replace(self, kind=kind)
        if isinstance(written, NumberFormat) and len(written.currencies) > 1:
            warn(
                f"The column {self.name!r} mixes {' and '.join(written.currencies)}, which count "
                "alike. Convert its amounts to one currency.",
                ColumnWarning,
            )
        counts = np.bincount(~codes) * np.array(list(map(bool, names)))
        return replace(column, scale=Scale.of(numbers), known_values=_commonest(counts, names))

    def with_more_categories(self, series: Any, rows: Rows) -> Self:
        """A category that also knows the values of a later batch."""
        if len(self.known_values) > 2 * _MOST_KNOWN:
            return self
        codes, names = self._categories(values_of(series)[rows])
        more = _commonest(np.bincount(~codes, minlength=len(names)), names)
        return replace(self, known_values=np.union1d(self.known_values, more))

    def to_state(self) -> State:
        name = next(name for name, kind in _FORMATS.items() if type(self.written) is kind)
        return asdict(self) | {"format": name}

    @classmethod
    def from_state(cls, state: State) -> Self:
        state = dict(state)
        written = _FORMATS[state.pop("format")](**state.pop("written"))
        scale = Scale(**state.pop("scale"))
        return cls(written=written, scale=scale, **state)

    @cached_property
    def salt(self) -> np.uint64:
        """It makes the hashes of this column's features its own."""
        return np.uint64(string_hashes([self.name])[0])

    @property
    def is_settled(self) -> bool:
        return self.empty_share < 1

    def texts(self, series: Any, watched: Rows) -> list[Text]:
        """The cells as texts, also those that a reader of files has taken for numbers."""
        cells = values_of(series).tolist()
        if not set(map(type, cells)) <= {str}:
            cells = ["" if is_missing(cell) else cell for cell in cells]
            cells = [cell if isinstance(cell, COLLECTIONS) else str(cell) for cell in cells]
        self._check_empty(are_empty(cells)[watched])
        return list(read_texts(cells))

    def cells(self, series: Any, watched: Rows) -> Cells:
        """Warn if the `watched` rows are unlike those of training."""
        if self.kind == CATEGORY:
            codes, names = self._categories(values_of(series))
            self._check_categories(~codes[watched], names)
            return Cells(codes, names)
        numbers, (codes, names) = self._read(values_of(series))
        self._check_numbers(numbers[watched], codes[watched], names)
        numbers = numbers[is_number := np.isfinite(numbers)]
        bins = self.scale.bins(numbers)
        if self.kind == DATE:
            months = numbers.astype("datetime64[s]").astype("datetime64[M]").astype(int)
            times = np.array([months, numbers // 86_400, numbers // 3600], int)
            calendar = np.ravel_multi_index(tuple(times), _CALENDAR, "wrap")
            bins += len(self.scale.bin_centres) * calendar
        codes[is_number] = bins
        return Cells(codes, names)

    def _categories(self, values: Array) -> Cells:
        found, codes = distinct(values)
        names = (_TRUTH.get(name, name) for name in map(spelling, found))
        return Cells(~codes, [one.zfill(self.code_width * one.isdecimal()) for one in names])

    def _read(self, values: Array) -> tuple[Array, Cells]:
        """Each cell's number or NaN, and the spellings of those that do not fit the format."""
        if (numbers := typed_numbers(values)) is not None:
            if (values.dtype.kind == "M") == (self.kind == DATE) or np.isnan(numbers).all():
                return numbers, Cells(np.full(len(values), ~0, np.int32), [""])
            example = values[~np.isnan(numbers)][0]
            if self.kind == DATE:
                raise ValueError(f"{example} is a number, among dates. Write dates as 2026-12-31.")
            raise ValueError(f"{example} is a date, among numbers.")
        found, codes = distinct(values)
        read = [math.nan if is_empty(cell) else self.written.read(cell) for cell in found]
        names = [""] * len(found)
        for place in np.flatnonzero(np.isnan(read)):
            if not is_empty(cell := found[place]):
                read[place], names[place] = self.written.read_loosely(cell), spelling(cell)
        return np.array(read, float)[codes], Cells(~codes, names)

    def _warn(self, count: int, n_rows: int, finding: str) -> None:
        message = f"In the column {self.name!r}, {count:,} of {n_rows:,} cells {finding}."
        warn(message, ColumnWarning)

    def _check_empty(self, is_blank: Array) -> bool:
        """Warn of far more empty cells than in training, and return whether it did."""
        n_empty, n_rows, usual = int(np.count_nonzero(is_blank)), len(is_blank), self.empty_share
        if not self.is_settled and n_empty < 0.9 * n_rows:
            finding = "are filled. It was empty in training, so the model makes no use of them"
            self._warn(n_rows - n_empty, n_rows, finding)
        if is_many := _is_far_more(n_empty, n_rows, usual):
            self._warn(n_empty, n_rows, f"are empty, against {usual:.0%} in training")
        return is_many

    def _check_categories(self, places: Array, names: list[str]) -> None:
        if self._check_empty(are_empty(names)[places]):
            return
        usual = max(self.new_share, _USUAL_NEW_SHARE)
        if not _is_far_more(len(places), len(places), usual):  # The rows are too few to tell.
            return
        new = places[~np.isin(string_hashes(names), self.known_values)[places]]
        if _is_far_more(len(new), len(places), usual):
            finding = f"have values that training did not have, such as {names[new[0]]!r:.50}"
            self._warn(len(new), len(places), finding)

    def _check_numbers(self, numbers: Array, codes: Array, names: list[str]) -> None:
        is_missed = np.isnan(numbers)
        if any(names):
            is_misfit = np.array(list(map(bool, names)))
            is_missed &= ~is_misfit[~codes]
            is_misfit[is_misfit] = ~np.isin(
                string_hashes(list(filter(None, names))), self.known_values
            )
            if len(new := codes[is_misfit[~codes]]):
                finding = (
                    f"are not written as its {self.kind}s were in training, such as "
                    f"{names[~new[0]]!r:.50}. Those with no sure reading count as unknown"
                )
                self._warn(len(new), len(codes), finding)
        self._check_empty(is_missed)
        least_span = _NEAR_FUTURE if self.kind == DATE else 0
        if n_far := self.scale.count_far(numbers[~np.isnan(numbers)], least_span):
            finding = "are far out of the training range, and count as its nearest end"
            self._warn(n_far, len(numbers), finding)

    def features(self, code: int, names: list[str]) -> tuple[list[str], float]:
        """The names of a cell's features, and any amount, which is the value of the first.

        A number is in one of two bins, one of four, and so on, so that near numbers share most of
        their features.
        """
        if code < 0:
            words = (name := names[~code]).split()
            return [f"={name}", *(f"word {word}" for word in words if len(words) > 1)], math.nan
        time, place = divmod(code, len(self.scale.bin_centres))
        rank = float(self.scale.ranks[place])
        bins = [f"{int(rank * 2**n)} of {2**n}" for n in range(1, _LEVELS + 1)]
        features = ["amount", f"mark {place}", *bins]  # Stored models hold these names' hashes.
        if self.kind == DATE:
            month, weekday, hour = np.unravel_index(time, _CALENDAR)
            features += [f"month {month}", f"weekday {weekday}", f"hour {hour}"]
        return features, float(self.scale.amounts[place])
