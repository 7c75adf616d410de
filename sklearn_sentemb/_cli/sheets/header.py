"""A file's header, which is found by the names of the user's columns."""

import re
from typing import Any

from .cells import is_blank, n_filled
from .names import has_name

Row = tuple[int, list[Any]]  # Its number in the file, and its cells.

ROWS_SEARCHED = 50
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_QUALTRICS_TITLES = ("StartDate", "Start Date"), ("ResponseId", "Response ID")


def numbered_header(width: int) -> Row:
    """For a file without a header."""
    return 0, [str(number) for number in range(1, width + 1)]


def _could_be_a_title(cells: list[Any]) -> bool:
    """One filled cell, unless it ends a wider row, as in a header after pandas' unnamed index."""
    return n_filled(cells) == 1 and (len(cells) == 1 or is_blank(cells[-1]))


def _is_a_header(rows: list[list[Any]]) -> bool:
    header, *below = filter(n_filled, rows)
    n_fitting = sum(len(cells) == len(header) for cells in below)
    return n_filled(header) > 1 and 2 * n_fitting > len(below)


def _missing_column(readings: list[list[list[Any]]], columns: list[str]) -> ValueError:
    rows = [cells for same_row in zip(*readings, strict=True) for cells in same_row]
    if not any(map(n_filled, rows)):
        return ValueError("it is empty.")
    likely = max(
        rows, key=lambda row: (sum(has_name(row, name) for name in columns), min(n_filled(row), 2))
    )
    if str(likely[0]).startswith('{"'):
        return ValueError("it seems to be JSON Lines below other lines. Remove those.")
    absent = next(name for name in columns if not has_name(likely, name))
    names = ", ".join(f"{cell!r:.30}" for cell in likely[:20] if not is_blank(cell))
    return ValueError(f"it has no column {absent!r}. Its header seems to be: {names}.")


def find_header(readings: list[list[list[Any]]], columns: list[str]) -> tuple[int, int]:
    """The first row that has the columns, as the number of a reading and the row's place in it.

    A reading is the file's first rows, split at one separator. If several readings of a row have
    the columns, the one with the most cells wins.
    """
    found = sorted(
        (place, -n_filled(cells), reading)
        for reading, rows in enumerate(readings)
        for place, cells in enumerate(rows)
        if all(has_name(cells, name) for name in columns)
    )
    if not found:
        raise _missing_column(readings, columns)
    first_place, _, first_reading = found[0]
    if _could_be_a_title(readings[first_reading][first_place]):
        for place, _, reading in found:
            if _is_a_header(readings[reading][place:]):
                return reading, place
    return first_reading, first_place


def n_header_rows_below(header: list[Any], below: list[Row]) -> int:
    """Qualtrics adds a row of questions to its header and, except in a sheet, a row of ids."""
    for count, (_, cells) in enumerate(below, 1):
        if 0 < n_filled(cells) == sum(bool(_IMPORT_ID.match(str(cell))) for cell in cells):
            return count
    first = list(zip(header, below[0][1], strict=False)) if below else []
    return int(any(pair in first for pair in _QUALTRICS_TITLES))
