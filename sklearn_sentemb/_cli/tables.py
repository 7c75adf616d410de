"""Take texts, labels and scores from the columns of a table file."""

import re
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from .._text.containers import is_missing
from .header import Row, find_header, fold, is_blank, n_filled
from .table_files import read_rows

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_FRACTIONAL = re.compile(r"[.,]\d*[1-9]")
_MOST_FRACTIONAL_LABELS = 10  # Ratings in half stars are still classes.


def _place(header: list[Any], name: str) -> int:
    exact = [i for i, cell in enumerate(header) if cell == name]
    places = exact or [i for i, cell in enumerate(header) if fold(cell) == fold(name)]
    if len(places) > 1:
        raise ValueError(f"{len(places)} of its columns are named {name!r}. Rename all but one.")
    return places[0]


def _as_text(cell: Any, number: int) -> str | None:
    """Every format gives what a CSV of it would."""
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"row {number} has a {type(cell).__name__} where text belongs.")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if is_missing(cell) else str(cell)


def _body(rows: Iterator[Row], header: list[Any]) -> Iterator[Row]:
    """The rows that hold something. In a table of one column, an explicit empty cell does."""
    n_kept = n_seen = 0
    for place, (number, cells) in enumerate(rows, 1):
        if len(header) > 1 and cells == header:
            raise ValueError(f"row {number} repeats the header. Remove it.")
        if n_filled(cells) or len(cells) == len(header) == 1:
            n_kept, n_seen = n_kept + 1, place
            yield number, cells + [None] * (len(header) - len(cells))
    if not n_kept:
        raise ValueError("it has no rows below its header.")
    if n_seen > n_kept:
        warnings.warn(f"{n_seen - n_kept} blank rows were skipped.", stacklevel=1)


class Table:
    """The named columns of a file, as strings. "NA" and "null" are texts like any other."""

    def __init__(
        self, path: str, columns: list[str], encoding: str | None = None, sheet: str | None = None
    ) -> None:
        if len(set(map(fold, columns))) < len(columns):
            raise ValueError(f"The columns must differ, but are {columns}.")
        with open(path, "rb") as file, NamedTemporaryFile() as copy:
            if is_pipe := not Path(path).is_file():  # A table is read more than once.
                shutil.copyfileobj(file, copy)
                copy.flush()
            try:
                rows = read_rows(copy.name if is_pipe else path, columns, encoding, sheet)
                self._select(rows, columns)
            except ValueError as error:
                raise ValueError(f"Cannot read {path}: {error}") from error

    def _select(self, rows: Iterator[Row], columns: list[str]) -> None:
        first, header = next(rows)
        find_header([header], columns)
        places = {name: _place(header, name) for name in columns}
        if first > 1:
            warnings.warn(f"The header is row {first}; what is above it was skipped.", stacklevel=1)
        body = list(_body(rows, header))
        self._numbers = [number for number, _ in body]
        self._columns = {
            name: [_as_text(cells[place], number) for number, cells in body]
            for name, place in places.items()
        }

    def texts(self, name: str) -> list[str]:
        texts = [text or "" for text in self._columns[name]]
        if n_empty := sum(map(is_blank, texts)):
            warnings.warn(f"{n_empty} rows have no text in {name!r}; they are kept.", stacklevel=1)
        return texts

    def targets(self, name: str, for_pairs: bool) -> list[Any]:
        """Scores where pairs have numbers, else labels."""
        values = [(value or "").strip() for value in self._columns[name]]
        numbered = list(zip(self._numbers, values, strict=True))
        if missing := [number for number, value in numbered if not value]:
            found = f"{len(missing)} rows have no {name!r}, first row {missing[0]}"
            raise ValueError(f"{found}. Fill or remove them.")
        strays = [(number, value) for number, value in numbered if not _NUMBER.fullmatch(value)]
        if not for_pairs or 2 * len(strays) > len(values):
            fractions = set(filter(_FRACTIONAL.search, values))
            if not strays and len(fractions) > _MOST_FRACTIONAL_LABELS:
                raise ValueError(f"{name!r} holds scores, not labels. For STS, give --text twice.")
            return values
        if strays:
            number, value = strays[0]
            raise ValueError(f"Row {number} has {value!r} in {name!r}, which is no number.")
        return _scores(values, name)


def _scores(values: list[str], name: str) -> list[float]:
    commas = [value for value in values if "," in value]
    others = [value for value in values if "," not in value]
    has_points = any("." in value for value in others)
    has_hundreds = any(float(value) >= 100 for value in others)
    if commas and (has_points or (has_hundreds and all(map(_THOUSANDS.fullmatch, commas)))):
        raise ValueError(
            f"In {name!r}, the comma of {commas[0]} may or may not be a decimal mark. Use points."
        )
    return [float(value.replace(",", ".")) for value in values]
