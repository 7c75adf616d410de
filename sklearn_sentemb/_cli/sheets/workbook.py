"""Rows of the one sheet of an xlsx file that has the user's columns."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ..._utils.errors import require
from .header import ROWS_SEARCHED, Row, find_header, fold_name, numbered_header

_MOST_CELLS = 2**26  # One cell in a far corner implies all the empty ones before it.


def _cells(sheet: Any) -> list[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some writers state too few rows.
    rows, n_cells = [], 0
    for cells in sheet.values:
        rows.append(cells)
        if (n_cells := n_cells + max(len(cells), 16)) > _MOST_CELLS:
            raise ValueError(f"the sheet {sheet.title!r} spans over {_MOST_CELLS:,} cells")
    return rows


def _read_sheets(path: str, name: str | None) -> dict[str, list[tuple[Any, ...]]]:
    openpyxl = require("openpyxl", "cli")
    with open(path, "rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            wanted = [
                one for one in book if name is None or fold_name(one.title) == fold_name(name)
            ]
            sheets = {sheet.title: _cells(sheet) for sheet in wanted}
        except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
            raise ValueError(f"the workbook is damaged or too large: {error}.") from error
    if not sheets:
        raise ValueError(f"it has no sheet {name!r}, only {book.sheetnames}.")
    return sheets


def _from_header(ragged: list[tuple[Any, ...]], columns: list[str], has_header: bool) -> Any:
    width = max(map(len, ragged), default=0)
    early = [[*cells, *[None] * (width - len(cells))] for cells in ragged[:ROWS_SEARCHED]]
    later = (list(cells) or [None] for cells in ragged[ROWS_SEARCHED:])
    if not has_header:
        find_header([[numbered_header(width)[1]]], columns)
        return chain([numbered_header(width)], enumerate(chain(early, later), 1))
    n_above = find_header([early], columns)[1]
    return enumerate(chain(early[n_above:], later), n_above + 1)


def workbook_rows(
    path: str, sheet: str | None, columns: list[str], has_header: bool
) -> Iterator[Row]:
    found: dict[str, Iterator[Row]] = {}
    failures = []
    for title, ragged in _read_sheets(path, sheet).items():
        try:
            found[title] = _from_header(ragged, columns, has_header)
        except ValueError as error:
            failures.append(error)
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have the columns. Name one with --sheet.")
    if not found:
        raise failures[0]
    return found.popitem()[1]
