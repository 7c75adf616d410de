"""Read each kind of table file as rows of cells, and find the header among them."""

import csv
import io
import json
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .._utils.extras import require

Row = tuple[int, list[Any]]  # Its number in the file, and its cells.

_DELIMITERS = ",\t;|"
_ROWS_SEARCHED = 50


class MissingColumnError(ValueError):
    pass


def fold(name: Any) -> str:
    """A column's name, without its case and stray spaces."""
    text = unicodedata.normalize("NFKC", "" if name is None else str(name))
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split()).casefold()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _width(cells: list[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def find_header(rows: list[Row], columns: list[str], depth: int = _ROWS_SEARCHED) -> int:
    """The widest early row that has the columns. What is above it is a title."""
    early, wanted = [cells for _, cells in rows[:depth]], set(map(fold, columns))
    found = [i for i, cells in enumerate(early) if wanted <= set(map(fold, cells))]
    if found:
        return max(found, key=lambda i: _width(early[i]))
    if not any(map(_width, early)):
        raise MissingColumnError("it is empty.")
    likely = max(early, key=lambda cells: (len(wanted & set(map(fold, cells))), _width(cells) > 1))
    absent = next(name for name in columns if fold(name) not in map(fold, likely))
    names = ", ".join(f"{cell!r:.30}" for cell in likely[:20] if not is_blank(cell))
    raise MissingColumnError(f"it has no column {absent!r}. Its header seems to be: {names}.")


def _split(lines: Iterable[str], first: int, **dialect: Any) -> Iterator[Row]:
    reader, number = csv.reader(lines, **dialect), first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {number} has an unbalanced quote ({error}).") from None


def _checked(rows: Iterable[Row]) -> list[Row]:
    """A row of the wrong width would shift texts into other columns."""
    (_, header), *body = listed = list(rows)
    named = max(i for i, cell in enumerate(header) if not is_blank(cell)) + 1
    for number, cells in body:
        if _width(cells) and (len(cells) < named or _width(cells[len(header) :])):
            raise ValueError(
                f"row {number} has {len(cells)} fields, but the header has {named}. A text with "
                "the separator or a line break in it needs quotes; a footer must be removed."
            )
    return listed


def _tab_separated(lines: list[str], first: int) -> list[Row]:
    """Spreadsheets quote a TSV's fields, while most data sets take quotes as text."""
    quoted = _split(lines, first, delimiter="\t", strict=True)
    try:
        plain = _checked(_split(lines, first, delimiter="\t", quoting=csv.QUOTE_NONE))
    except ValueError as error:
        with suppress(ValueError):
            rows = _checked(quoted)
            if not any("\t" in cell and "\n" in cell for _, cells in rows for cell in cells):
                return rows
        raise error
    if not any('"' in cell and cell[0] != '"' for _, cells in plain for cell in cells):
        with suppress(ValueError):
            if len(rows := _checked(quoted)) == len(plain):
                return rows
    return plain


def _one_column(lines: list[str], first: int) -> list[Row]:
    """Each line is a text, unless the whole file is quoted as CSV."""
    with suppress(ValueError):
        rows = list(_split(lines, first, delimiter="\0", strict=True))
        if not any('"' in lines[n - first] and lines[n - first][0] != '"' for n, _ in rows):
            return rows
    return [
        (n, [line.rstrip("\r\n")] if line.strip() else []) for n, line in enumerate(lines, first)
    ]


def delimited_rows(text: str, columns: list[str]) -> list[Row]:
    """From the header down. The separator is the one under which the header has the columns."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline="").readlines()
    early = [
        (n, line, mark) for n, line in enumerate(lines[:_ROWS_SEARCHED], 1) for mark in _DELIMITERS
    ]
    parsed = [
        (n, next(csv.reader([line], delimiter=mark, skipinitialspace=True)))
        for n, line, mark in early
    ]
    chosen = find_header(parsed, columns, len(parsed))
    first, header_line, delimiter = early[chosen]
    lines = lines[first - 1 :]
    if len(parsed[chosen][1]) == 1:
        return _one_column(lines, first)
    if delimiter == "\t":
        return _tab_separated(lines, first)
    spaced = f"{delimiter} " in header_line
    return _checked(_split(lines, first, delimiter=delimiter, strict=True, skipinitialspace=spaced))


def json_rows(text: str) -> list[Row] | None:
    """JSON Lines, or one array of objects. None for any other text."""
    if not text.lstrip().startswith(('{"', "{ ", "[{", "[\n", "[ ", "[\r")):
        return None
    records: list[Any] = []
    is_array = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else io.StringIO(text), 1):
        try:
            found = json.loads(line) if line.strip() else {}
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else number
            raise ValueError(f"line {place} is not valid JSON: {error.msg}.") from None
        records += found if is_array else [found]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ValueError(f"row {number} is no JSON object.")
    names = list(dict.fromkeys(name for record in records for name in record))
    body = [[record.get(name) for name in names] if record else [] for record in records]
    return list(enumerate([names, *body]))


def parquet_rows(content: bytes, columns: list[str]) -> list[Row]:
    file = require("pyarrow.parquet", "cli").ParquetFile(io.BytesIO(content))
    find_header([(0, file.schema_arrow.names)], columns)
    names = [name for name in file.schema_arrow.names if fold(name) in map(fold, columns)]
    values = (column.to_pylist() for column in file.read(names).select(names).columns)
    return list(enumerate([names, *map(list, zip(*values, strict=True))]))


def is_workbook(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()


def sheet_rows(path: str, columns: list[str], sheet: str | None) -> list[Row]:
    """From the header down, in the one sheet that has the columns."""
    with open(path, "rb") as file:
        book = require("openpyxl", "cli").load_workbook(file, read_only=True, data_only=True)
        sheets = [one for one in book.worksheets if sheet is None or fold(one.title) == fold(sheet)]
        if not sheets:
            raise ValueError(f"it has no sheet {sheet!r}, only {book.sheetnames}.")
        found, failures = {}, []
        for one in sheets:
            one.reset_dimensions()  # Some writers state too few rows.
            rows = list(enumerate(map(list, one.iter_rows(values_only=True)), 1))
            try:
                found[one.title] = rows[find_header(rows, columns) :]
            except MissingColumnError as error:
                failures.append(error)
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have the columns. Name one with --sheet.")
    if not found:
        raise failures[0]
    return next(iter(found.values()))
