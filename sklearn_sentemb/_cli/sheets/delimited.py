"""Rows of CSV, TSV and their like. `csv` parses; this chooses its dialect and checks widths."""

import csv
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from .cells import n_filled
from .header import ROWS_SEARCHED, Row, find_header, numbered_header

Lines = Callable[[], Iterator[str]]  # Each call reads the file from its start.

LONGEST_LINE = 2**25
_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\0"


def _quotes_fields(lines: Lines, separator: str) -> bool:
    """Whether quotes enclose fields, as spreadsheets write a TSV, or are part of the text."""
    if not any('"' in line for line in lines()):
        return False
    try:
        quoted = chain.from_iterable(csv.reader(lines(), delimiter=separator, strict=True))
        n_with_rows = sum("\n" in cell and separator in cell for cell in quoted)
    except csv.Error:
        return False
    # A field with separators and line breaks may be rows between two stray quotes. It is a real
    # field only if some line has too few separators to be a row of its own.
    if n_with_rows:
        counts = (line.count(separator) for line in lines() if line.strip())
        return next(counts) > min(counts, default=0)
    with_quotes = (line.rstrip("\r\n") for line in lines() if '"' in line)
    cells = chain.from_iterable(line.split(separator) for line in with_quotes)
    return not any('"' in cell.replace('""', "")[:-1] for cell in cells if cell[:1] != '"')


def _is_quoted(field: str) -> bool:
    return len(field := field.strip()) > 1 and field[0] == field[-1] == '"'


def _warn_of_stray_quotes(lines: Lines, first: int) -> None:
    """In one column, rows between two stray quotes look just like one text of several lines."""
    if any(map(_is_quoted, lines())):  # A program has written the quotes.
        return
    if number := next((n for n, line in enumerate(lines(), first) if line[:1] == '"'), None):
        warnings.warn(
            f"The quote that opens line {number} joins several lines into one text. If they are "
            "rows of their own, remove it.",
            stacklevel=1,
        )


def _escapes_quotes(lines: Lines, separator: str) -> bool:
    """Whether a quote inside a field follows a backslash, as Spark and MySQL write it."""
    if not any('\\"' in line for line in lines()):
        return False
    for escape in (None, "\\"):
        with suppress(csv.Error):
            deque(csv.reader(lines(), delimiter=separator, escapechar=escape, strict=True), 0)
            return escape is not None
    return False


def _quoting(lines: Lines, separator: str, header: str, first: int) -> dict[str, Any]:
    """The options of `csv.reader` that say what a quote means in this file."""
    if _escapes_quotes(lines, separator):
        return {"escapechar": "\\"}
    if separator not in ("\t", _NO_SEPARATOR):
        return {"skipinitialspace": f"{separator} " in header}
    if _is_quoted(header.partition(separator)[0]):
        return {}  # Then all texts are quoted, and a broken quote is an error.
    if not _quotes_fields(lines, separator):
        return {"quoting": csv.QUOTE_NONE}
    if separator == _NO_SEPARATOR:
        _warn_of_stray_quotes(lines, first)
    return {}


def _parse(lines: Iterator[str], first: int, **dialect: Any) -> Iterator[Row]:
    reader, number = csv.reader(lines, strict=True, **dialect), first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {number} has an unbalanced quote ({error}).") from None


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
    return _NO_SEPARATOR, 1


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
        separator = _SEPARATORS[reading] if len(header) > 1 else _NO_SEPARATOR
    else:
        separator, width = _headerless_layout(early, columns)
        n_above, header = 0, numbered_header(width)[1]
        yield 0, header

    def from_header() -> Iterator[str]:
        return islice(lines(), n_above, None)

    quoting = _quoting(from_header, separator, early[n_above] if has_header else "", n_above + 1)

    def rows() -> Iterator[Row]:
        return _parse(from_header(), n_above + 1, delimiter=separator, **quoting)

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
