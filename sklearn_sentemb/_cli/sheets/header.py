"""Cells as texts, and a file's header, which is found by the names of the user's columns."""

import json
import unicodedata
from contextlib import suppress
from typing import Any

from ..._text.containers import is_missing
from ..._utils.errors import require

Row = tuple[int, list[Any]]  # Its number in the file, and its cells.

ROWS_SEARCHED = 50


def fold_name(name: Any) -> str:
    """A column's name, without its case and stray spaces."""
    text = unicodedata.normalize("NFKC", "" if name is None else str(name))
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split()).casefold()


def as_text(cell: Any) -> str | None:
    """Every format gives what a CSV of it would. "NA" and "null" are texts like any other."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if is_missing(cell) else str(cell)


def cells_of(column: Any) -> list[Any]:
    """An Arrow column as Python's values, or as texts where those would lose something."""
    types = require("pyarrow", "cli").types
    if getattr(column.type, "extension_name", "") in ("pandas.period", "pandas.interval"):
        return list(map(as_text, column.to_pandas()))
    if not (types.is_time64(column.type) and column.type.unit == "ns"):
        with suppress(OverflowError):  # Python has no date past the year 9999.
            return list(column.to_pylist())
    return list(column.cast("string").to_pylist())


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def n_filled(cells: list[Any]) -> int:
    return len(cells) - sum(map(is_blank, cells))


def numbered_header(width: int) -> Row:
    """For a file without a header."""
    return 0, [str(number) for number in range(1, width + 1)]


def _could_be_a_title(cells: list[Any]) -> bool:
    """A lone name after an unnamed column is no title: pandas writes its index so."""
    return n_filled(cells) == 1 and (len(cells) == 1 or is_blank(cells[-1]))


def _is_a_header(rows: list[list[Any]]) -> bool:
    header, *below = filter(n_filled, rows)
    n_fitting = sum(len(cells) == len(header) for cells in below)
    return n_filled(header) > 1 and 2 * n_fitting > len(below)


def _missing_column(readings: list[list[list[Any]]], columns: list[str]) -> ValueError:
    rows = [cells for same_row in zip(*readings, strict=True) for cells in same_row]
    if not any(map(n_filled, rows)):
        return ValueError("it is empty.")
    wanted = set(map(fold_name, columns))
    likely = max(
        rows, key=lambda row: (len(wanted & set(map(fold_name, row))), min(n_filled(row), 2))
    )
    if str(likely[0]).startswith('{"'):
        return ValueError("it seems to be JSON Lines below other lines. Remove those.")
    absent = next(name for name in columns if fold_name(name) not in map(fold_name, likely))
    names = ", ".join(f"{cell!r:.30}" for cell in likely[:20] if not is_blank(cell))
    return ValueError(f"it has no column {absent!r}. Its header seems to be: {names}.")


def find_header(readings: list[list[list[Any]]], columns: list[str]) -> tuple[int, int]:
    """The first row that has the columns, as the number of a reading and the row's place in it.

    Each reading is the file's first rows under one separator. Of one row's, the widest wins.
    """
    wanted = set(map(fold_name, columns))
    found = sorted(
        (place, -n_filled(cells), reading)
        for reading, rows in enumerate(readings)
        for place, cells in enumerate(rows)
        if wanted <= set(map(fold_name, cells))
    )
    if not found:
        raise _missing_column(readings, columns)
    first_place, _, first_reading = found[0]
    if _could_be_a_title(readings[first_reading][first_place]):
        for place, _, reading in found:
            if _is_a_header(readings[reading][place:]):
                return reading, place
    return first_reading, first_place
