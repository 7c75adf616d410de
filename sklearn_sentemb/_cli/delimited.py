"""Rows of CSV, TSV and their like. `csv` parses; this chooses its dialect and checks widths."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice, product
from typing import Any

from .header import ROWS_SEARCHED, Row, find_header, n_filled

Lines = Callable[[], Iterator[str]]  # Each call reads the file from its start.

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\0"


def _quotes_fields(lines: Lines, separator: str) -> bool:
    """Spreadsheets quote the fields of a TSV or of one column. Data sets take quotes as text."""
    try:
        for cell in chain.from_iterable(csv.reader(lines(), delimiter=separator, strict=True)):
            if "\n" in cell and separator in cell:  # Two stray quotes swallowed whole rows.
                return False
    except csv.Error:
        return False
    cells = chain.from_iterable(line.rstrip("\r\n").split(separator) for line in lines())
    return not any('"' in cell.replace('""', "")[:-1] for cell in cells if cell[:1] != '"')


def _parse(lines: Iterator[str], first: int, **dialect: Any) -> Iterator[Row]:
    reader, number = csv.reader(lines, strict=True, **dialect), first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {number} has an unbalanced quote ({error}).") from None


def delimited_rows(lines: Lines, columns: list[str]) -> Iterator[Row]:
    """From the header down. The separator is the one under which the header has the columns."""
    csv.field_size_limit(2**31 - 1)
    trials = list(product(enumerate(islice(lines(), ROWS_SEARCHED)), _SEPARATORS))
    candidates = [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        for (_, line), separator in trials
    ]
    chosen = find_header(candidates, columns)
    (n_above, header_line), separator = trials[chosen]
    header = candidates[chosen]
    if len(header) == 1:
        separator = _NO_SEPARATOR
    dialect: dict[str, Any] = {"delimiter": separator}
    if separator not in ("\t", _NO_SEPARATOR):
        dialect["skipinitialspace"] = f"{separator} " in header_line
    elif not _quotes_fields(lambda: islice(lines(), n_above, None), separator):
        dialect["quoting"] = csv.QUOTE_NONE

    # A row of the wrong width would shift texts into other columns.
    n_named = max(place for place, name in enumerate(header, 1) if name.strip())
    for number, cells in _parse(islice(lines(), n_above, None), n_above + 1, **dialect):
        if (len(cells) < n_named and n_filled(cells)) or n_filled(cells[len(header) :]):
            raise ValueError(
                f"row {number} has {len(cells)} fields, but the header has {n_named}. A text with "
                "the separator or a line break in it needs quotes; a footer must be removed."
            )
        yield number, cells
