"""Rows of the one sheet of an xlsx file that has the user's columns."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ..._utils.errors import require
from .header import ROWS_SEARCHED, Row, find_header, fold_name, n_filled, numbered_header


def _read_sheets(path: str, name: str | None) -> list[Any]:
    calamine = require("python_calamine", "cli")
    try:
        with open(path, "rb") as file, calamine.load_workbook(file) as book:
            names = [
                one.name
                for one in book.sheets_metadata
                if one.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            wanted = [one for one in names if name is None or fold_name(one) == fold_name(name)]
            if not wanted:
                raise ValueError(f"it has no sheet {name!r}, only {names}.")
            return [book.get_sheet_by_name(one, load_merged_cells=True) for one in wanted]
    except calamine.CalamineError as error:
        raise ValueError(f"the workbook is damaged or too large: {error}.") from error


def _fill_merged(rows: list[list[Any]], ranges: Any, first_row: int) -> None:
    """A cell that is merged over several rows counts for each of them that holds anything else."""
    for (top, column), (bottom, _) in ranges or []:
        if first_row <= top < len(rows) and column < len(rows[top]):
            for cells in filter(n_filled, rows[top + 1 : bottom + 1]):
                cells[column] = rows[top][column]


def _from_header(sheet: Any, columns: list[str], has_header: bool) -> Iterator[Row]:
    rows = sheet.to_python(skip_empty_area=False)  # A cell with an error, such as #N/A, is empty.
    numbered = [] if has_header else [numbered_header(len(rows[0]) if rows else 0)]
    n_above = find_header([rows[:ROWS_SEARCHED] if has_header else [numbered[0][1]]], columns)[1]
    _fill_merged(rows, sheet.merged_cell_ranges, n_above + has_header)
    return chain(numbered, enumerate(rows[n_above:], n_above + 1))


def workbook_rows(
    path: str, name: str | None, columns: list[str], has_header: bool
) -> Iterator[Row]:
    found: dict[str, Iterator[Row]] = {}
    failures = []
    for sheet in _read_sheets(path, name):
        try:
            found[sheet.name] = _from_header(sheet, columns, has_header)
        except ValueError as error:
            failures.append(error)
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have the columns. Name one with --sheet.")
    if not found:
        raise failures[0]
    return found.popitem()[1]
