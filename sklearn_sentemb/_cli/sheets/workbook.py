"""Rows of the one sheet of an xlsx file that has the user's columns."""

import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import chain
from typing import Any

from ..._utils.errors import require
from .cells import n_filled
from .header import ROWS_SEARCHED, Row, find_header, numbered_header
from .names import fold_name

EXACT_DIGITS = 15  # Of a number in a sheet.


def _sheet_names(book: Any, name: str | None) -> list[str]:
    """The named sheet, or else those that a spreadsheet shows."""
    calamine = require("python_calamine", "cli")
    sheets = [one for one in book.sheets_metadata if one.typ == calamine.SheetTypeEnum.WorkSheet]
    if name is None:
        wanted = [one for one in sheets if one.visible == calamine.SheetVisibleEnum.Visible]
    else:
        wanted = [one for one in sheets if fold_name(one.name) == fold_name(name)]
    if not wanted:
        what = "visible sheet" if name is None else f"sheet {name!r}"
        raise ValueError(f"it has no {what}, only {[one.name for one in sheets]}.")
    return [one.name for one in wanted]


def _fill_merged(rows: list[list[Any]], ranges: Any, first_row: int) -> None:
    """A cell that is merged over several rows counts for each of them that holds anything else."""
    for (top, column), (bottom, _) in ranges:
        if first_row <= top < len(rows) and column < len(rows[top]):
            for cells in filter(n_filled, rows[top + 1 : bottom + 1]):
                cells[column] = rows[top][column]


def _restore_types(rows: list[list[Any]]) -> None:
    """calamine gives every number as a float, and a moment at midnight as a date."""
    timed = {place for cells in rows for place, one in enumerate(cells) if type(one) is datetime}
    for cells in rows:
        for place, cell in enumerate(cells):
            if type(cell) is float and cell.is_integer() and abs(cell) < 10**EXACT_DIGITS:
                cells[place] = int(cell)
            elif type(cell) is date and place in timed:
                cells[place] = datetime.combine(cell, time())


def _from_header(sheet: Any, columns: list[str], has_header: bool) -> Iterator[Row]:
    # A cell with an error, such as #N/A, is empty too.
    rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    _restore_types(rows)
    numbered = [] if has_header else [numbered_header(len(rows[0]) if rows else 0)]
    n_above = find_header([rows[:ROWS_SEARCHED] if has_header else [numbered[0][1]]], columns)[1]
    _fill_merged(rows, sheet.merged_cell_ranges, n_above + has_header)
    return chain(numbered, enumerate(rows[n_above:], n_above + 1))


def _only_sheet(book: Any, name: str | None, columns: list[str], has_header: bool) -> Iterator[Row]:
    found, damaged, lacking = {}, [], []
    for one in _sheet_names(book, name):
        try:
            sheet = book.get_sheet_by_name(one, load_merged_cells=True)
            found[one] = _from_header(sheet, columns, has_header)
        except (require("python_calamine", "cli").CalamineError, OverflowError) as error:
            damaged.append(f"the sheet {one!r} is damaged or too large: {error}.")
        except ValueError as error:
            lacking.append(str(error))
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have the columns. Name one with --sheet.")
    if not found:
        raise ValueError([*damaged, *lacking][0])
    for reason in damaged:
        warnings.warn(f"Only {next(iter(found))!r} was read, and {reason}", stacklevel=1)
    return found.popitem()[1]


def workbook_rows(
    path: str, name: str | None, columns: list[str], has_header: bool
) -> Iterator[Row]:
    calamine = require("python_calamine", "cli")
    try:
        with open(path, "rb") as file, calamine.load_workbook(file) as book:
            return _only_sheet(book, name, columns, has_header)
    except calamine.CalamineError as error:
        raise ValueError(f"the workbook is damaged or too large: {error}.") from error
