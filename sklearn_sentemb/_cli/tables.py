"""Take texts, labels and scores from the columns of a table file."""

import re
import warnings
from typing import Any

from .._text.containers import is_missing
from .._utils.files import open_decompressed
from . import grids
from .decoding import decode
from .grids import Row, fold, is_blank

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_FRACTIONAL = re.compile(r"[.,]\d*[1-9]")
_MOST_FRACTIONAL_LABELS = 10  # Ratings in half stars are still classes.


def _read_rows(path: str, columns: list[str], encoding: str | None, sheet: str | None) -> list[Row]:
    if grids.is_workbook(path):
        return grids.sheet_rows(path, columns, sheet)
    if sheet is not None:
        raise ValueError("--sheet was given, but it is no xlsx file.")
    with open_decompressed(path) as file:
        content = file.read()
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return grids.parquet_rows(content, columns)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
    text = decode(content, encoding).removesuffix("\x1a")
    return grids.json_rows(text) or grids.delimited_rows(text, columns)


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


class Table:
    """The named columns of a file, as strings. "NA" and "null" are texts like any other."""

    def __init__(
        self, path: str, columns: list[str], encoding: str | None = None, sheet: str | None = None
    ) -> None:
        if len(set(map(fold, columns))) < len(columns):
            raise ValueError(f"The columns must differ, but are {columns}.")
        try:
            self._select(_read_rows(path, columns, encoding, sheet), columns)
        except ValueError as error:
            raise ValueError(f"Cannot read {path}: {error}") from error

    def _select(self, rows: list[Row], columns: list[str]) -> None:
        grids.find_header(rows[:1], columns)
        (header_number, header), *body = rows
        places = {name: _place(header, name) for name in columns}
        # In a table of one column, an explicit empty cell is an empty text.
        kept = [
            row for row in body if not all(map(is_blank, row[1])) or len(row[1]) == len(header) == 1
        ]
        if not kept:
            raise ValueError("it has no rows below its header.")
        for number, cells in kept:
            if len(header) > 1 and cells == header:
                raise ValueError(f"row {number} repeats the header. Remove it.")
        if header_number > 1:
            warnings.warn(
                f"The header is row {header_number}; what is above it was skipped.", stacklevel=1
            )
        if blank := sum(number < kept[-1][0] for number, _ in body) - len(kept) + 1:
            warnings.warn(f"{blank} blank rows were skipped.", stacklevel=1)
        self._numbers = [number for number, _ in kept]
        self._columns = {
            name: [_as_text(cells[i] if i < len(cells) else None, number) for number, cells in kept]
            for name, i in places.items()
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
            raise ValueError(
                f"{len(missing)} rows have no {name!r}, first row {missing[0]}. "
                "Fill or remove them."
            )
        strays = [(number, value) for number, value in numbered if not _NUMBER.fullmatch(value)]
        if not for_pairs or 2 * len(strays) > len(values):
            if (
                not strays
                and len(set(filter(_FRACTIONAL.search, values))) > _MOST_FRACTIONAL_LABELS
            ):
                raise ValueError(f"{name!r} holds scores, not labels. For STS, give --text twice.")
            return values
        if strays:
            raise ValueError(
                f"Row {strays[0][0]} has {strays[0][1]!r} in {name!r}, which is no number."
            )
        return _scores(values, name)


def _scores(values: list[str], name: str) -> list[float]:
    commas = [value for value in values if "," in value]
    others = [value for value in values if "," not in value]
    if commas and (
        any("." in value for value in others)
        or (all(map(_THOUSANDS.fullmatch, commas)) and any(float(value) >= 100 for value in others))
    ):
        raise ValueError(
            f"In {name!r}, the comma of {commas[0]} may or may not be a decimal mark. Use points."
        )
    return [float(value.replace(",", ".")) for value in values]
