"""Take the user's columns from a table file, all at once or in batches of rows."""

import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import BadZipFile

from .._text.containers import is_missing
from .header import Row, find_header, fold, is_blank, n_filled
from .table_files import Sheet, TableFile, open_sheet

_BATCH_ROWS, _BATCH_CHARACTERS = 20_000, 2**23


def as_text(cell: Any) -> str | None:
    """Every format gives what a CSV of it would. "NA" and "null" are texts like any other."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if is_missing(cell) else str(cell)


class Table(NamedTuple):
    """Some rows of some columns."""

    numbers: list[int]  # Each row's number in the file.
    cells: dict[str, list[Any]]  # By column, in the file's order.
    arrow_types: dict[str, Any]  # Those of a Parquet file's columns.

    def texts(self, name: str) -> list[str]:
        cells = self.cells[name]
        if set(map(type, cells)) == {str}:
            return cells
        for number, cell in zip(self.numbers, cells, strict=True):
            if isinstance(cell, list | dict | bytes):
                raise ValueError(f"In {name!r}, row {number} has a {type(cell).__name__}, no text.")
        return [as_text(cell) or "" for cell in cells]


def _place(header: list[Any], name: str) -> int:
    exact = [i for i, cell in enumerate(header) if cell == name]
    places = exact or [i for i, cell in enumerate(header) if fold(cell) == fold(name)]
    if len(places) > 1:
        raise ValueError(f"{len(places)} of its columns are named {name!r}. Rename all but one.")
    return places[0]


def _names_by_place(header: list[Any], columns: list[str], all_columns: bool) -> dict[int, str]:
    """Named columns go by the user's spelling. Others get a name if theirs is blank or taken."""
    find_header([[header]], columns)
    names = {_place(header, name): name for name in columns}
    for place, cell in enumerate(header if all_columns else []):
        if place not in names:
            name = "column" if is_blank(cell) else str(cell)
            is_usable = not is_blank(cell) and name not in names.values()
            names[place] = name if is_usable else f"{name}_{place + 1}"
    return dict(sorted(names.items()))


def _body(rows: Iterator[Row], header: list[Any], is_named: bool) -> Iterator[Row]:
    """The rows that hold something. In a table of one column, an explicit empty cell does."""
    n_kept = n_seen = 0
    for place, (number, cells) in enumerate(rows, 1):
        if is_named and len(header) > 1 and cells == header:
            raise ValueError(f"row {number} repeats the header. Remove it.")
        if n_filled(cells) or len(cells) == len(header) == 1:
            n_kept, n_seen = n_kept + 1, place
            yield number, cells + [None] * (len(header) - len(cells))
    if not n_kept:
        raise ValueError("it has no rows below its header.")
    if n_seen > n_kept:
        warnings.warn(f"{n_seen - n_kept} blank rows were skipped.", stacklevel=1)


def _tables(
    sheet: Sheet, columns: list[str], all_columns: bool, in_batches: bool
) -> Iterator[Table]:
    first, header = next(sheet.rows)
    names = _names_by_place(header, columns, all_columns)
    if first > 1:
        warnings.warn(f"The header is row {first}; what is above it was skipped.", stacklevel=1)
    types = {name: sheet.arrow_types[place] for place, name in names.items() if sheet.arrow_types}
    body = _body(sheet.rows, header, is_named=first > 0)
    while True:
        table, size = Table([], {name: [] for name in names.values()}, types), 0
        for number, cells in body:
            table.numbers.append(number)
            for place, name in names.items():
                table.cells[name].append(cell := cells[place])
                size += len(cell) if isinstance(cell, str) else 8
            if in_batches and (len(table.numbers) == _BATCH_ROWS or size > _BATCH_CHARACTERS):
                break
        if not table.numbers:
            return
        yield table


@contextmanager
def _rereadable(file: TableFile) -> Iterator[TableFile]:
    """A table is read more than once, so a pipe is copied first."""
    if Path(file.path).is_file():
        yield file
        return
    with open(file.path, "rb") as pipe, TemporaryDirectory() as folder:
        with open(path := Path(folder, "table"), "wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield file._replace(path=str(path))


def read_tables(
    file: TableFile, columns: list[str], all_columns: bool = False, in_batches: bool = False
) -> Iterator[Table]:
    """One table of all the rows, or a stream of small ones."""
    if len(set(map(fold, columns))) < len(columns):
        raise ValueError(f"The columns must differ, but are {columns}.")
    with _rereadable(file) as source:
        try:
            sheet = open_sheet(source, columns, all_columns)
            yield from _tables(sheet, columns, all_columns, in_batches)
        except (ValueError, BadZipFile, NotImplementedError) as error:
            raise ValueError(f"Cannot read {file.path}: {error}") from error
