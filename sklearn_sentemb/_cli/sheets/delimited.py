"""Rows of CSV, TSV and their like. This chooses the separator, and checks the widths."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .cells import n_filled
from .header import ROWS_SEARCHED, Row, find_header, numbered_header
from .quotes import NO_SEPARATOR, Lines, row_reader

LONGEST_LINE = 2**25
_SEPARATORS = ",\t;|"


def _headerless_layout(lines: list[str], columns: list[str]) -> tuple[str, int]:
    """The separator under which most lines have one width, and that width."""
    for separator in "\t,;|":
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        rows = [row for row in csv.reader(lines, delimiter=separator, quoting=quoting) if row]
        if not rows:
            raise ValueError("it is empty.")
        width, count = Counter(map(len, rows)).most_common(1)[0]
        # Sentences have commas too, but with a space after them.
        is_prose = columns == ["1"] and all(row[1][:1] == " " for row in rows if len(row) > 1)
        if width > 1 and 2 * count > len(rows) and not is_prose:
            return separator, width
    return NO_SEPARATOR, 1


def delimited_rows(lines: Lines, columns: list[str], has_header: bool) -> Iterator[Row]:
    """The header and the rows. The separator is the one that gives a header with the columns."""
    csv.field_size_limit(LONGEST_LINE)
    early = list(islice(lines(), ROWS_SEARCHED))
    if has_header:
        readings = [
            [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in early]
            for separator in _SEPARATORS
        ]
        reading, n_above = find_header(readings, columns)
        header = readings[reading][n_above]
        separator = _SEPARATORS[reading] if len(header) > 1 else NO_SEPARATOR
    else:
        separator, width = _headerless_layout(early, columns)
        n_above, header = 0, numbered_header(width)[1]
        yield 0, header

    def from_header() -> Iterator[str]:
        return islice(lines(), n_above, None)

    rows = row_reader(from_header, separator, early[n_above] if has_header else "", n_above + 1)
    n_named = max(place for place, name in enumerate(header, 1) if name.strip())
    # A separator at the end of every line makes no column.
    has_more = n_named < len(header) and any(n_filled(cells[n_named:]) for _, cells in rows())
    width = len(header) if has_more else n_named
    for number, cells in rows():
        # A row of the wrong width would shift texts into other columns.
        if len(cells) != width and n_filled(cells if len(cells) < n_named else cells[width:]):
            fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
            raise ValueError(
                f"row {number} has {fields}, but the header has {n_named}. A text with the "
                "separator or a line break in it needs quotes; a footer must be removed."
            )
        yield number, cells[:width]
