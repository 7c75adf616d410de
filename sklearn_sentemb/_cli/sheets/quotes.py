"""Decide what the quotes of a CSV or TSV file mean, and let `csv` parse it accordingly."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any

from .header import Row

Lines = Callable[[], Iterator[str]]  # Each call reads the file from its start.

NO_SEPARATOR = "\0"  # For a file of one column.
_INSIDE = '(?:[^"]|"")*+'  # The content of a quoted field.
_BACKSLASH = re.compile(r'\\([\\"]?)')


def row_reader(
    lines: Lines, separator: str, header: str, first: int
) -> Callable[[], Iterator[Row]]:
    """A function that reads the rows. The first of the lines has the number `first`."""
    dialect: dict[str, Any] = {"delimiter": separator}
    always_quotes = separator not in ("\t", NO_SEPARATOR)
    dialect["skipinitialspace"] = always_quotes and f"{separator} " in header
    if not any('"' in line for line in lines()):
        return partial(_parse, lines, first, dialect)
    if _escapes_quotes(lines, separator):
        _warn_of_stray_quotes(partial(_without_escapes, lines), separator, first, encloses=True)
        return partial(_parse, partial(_escaped, lines), first, dialect | {"escapechar": "\\"})
    # Under a quoted header all texts are quoted, and a broken quote is an error.
    encloses = (
        always_quotes or _has_quoted_field([header], separator) or _quotes_fields(lines, separator)
    )
    _warn_of_stray_quotes(lines, separator, first, encloses)
    dialect["quoting"] = csv.QUOTE_MINIMAL if encloses else csv.QUOTE_NONE
    return partial(_parse, lines, first, dialect)


def _parse(lines: Lines, first: int, dialect: dict[str, Any]) -> Iterator[Row]:
    reader, number = csv.reader(lines(), strict=True, **dialect), first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {number} has an unbalanced quote ({error}).") from None


def _escaped(lines: Lines) -> Iterator[str]:
    """Double the backslashes that escape nothing, since `csv` would drop them."""
    return (_BACKSLASH.sub(lambda found: "\\" + (found[1] or "\\"), line) for line in lines())


def _without_escapes(lines: Lines) -> Iterator[str]:
    return (_BACKSLASH.sub("_", line) for line in lines())


def _escapes_quotes(lines: Lines, separator: str) -> bool:
    """Whether a quote inside a field follows a backslash, as Spark and MySQL write it."""
    if not any('\\"' in line for line in lines()):
        return False
    for escape, read in ((None, lines()), ("\\", _escaped(lines))):
        with suppress(csv.Error):
            deque(csv.reader(read, delimiter=separator, escapechar=escape, strict=True), 0)
            return escape is not None
    return False


def _edges(separator: str) -> tuple[str, str]:
    """Patterns for the start of a field, and for its end."""
    return f"(^|{re.escape(separator)})", rf"({re.escape(separator)}|[\r\n]*$)"


def _has_quoted_field(lines: Iterable[str], separator: str, inside: str = _INSIDE) -> bool:
    start, end = _edges(separator)
    search = re.compile(f'{start} *"{inside}" *{end}').search
    return any(search(line) for line in lines if '"' in line)


def _lines_may_be_rows(lines: Lines, separator: str) -> bool:
    """Whether each line has enough separators to be a row of its own."""
    counts = (line.count(separator) for line in lines() if line.strip())
    n_in_header = next(counts)
    return all(count >= n_in_header for count in counts)


def _quotes_fields(lines: Lines, separator: str) -> bool:
    """Whether quotes enclose fields, as spreadsheets write a TSV, or are part of the text."""
    try:
        quoted = chain.from_iterable(csv.reader(lines(), delimiter=separator, strict=True))
        n_with_rows = sum("\n" in cell and separator in cell for cell in quoted)
    except csv.Error:
        return False
    if not _lines_may_be_rows(lines, separator):
        return True
    if n_with_rows:  # Rows between two stray quotes, unless a program has doubled some quotes.
        return _has_quoted_field(lines(), separator, f'[^"]*+""{_INSIDE}')
    with_quotes = (line.rstrip("\r\n") for line in lines() if '"' in line)
    cells = chain.from_iterable(line.split(separator) for line in with_quotes)
    return not any('"' in cell.replace('""', "")[:-1] for cell in cells if cell[:1] != '"')


def _joining_quote(lines: Lines, separator: str, first: int) -> int | None:
    """The number of the first line that opens a quoted field which a later line closes."""
    start, end = _edges(separator)
    opens, closes = re.compile(f'{start}"{_INSIDE}$').search, re.compile(f'{_INSIDE}"{end}').match
    with_quotes = (one for one in enumerate(lines(), first) if '"' in one[1].replace('""', ""))
    for (number, line), (_, later) in pairwise(with_quotes):
        if opens(line) and closes(later):
            return number
    return None


def _warn_of_stray_quotes(lines: Lines, separator: str, first: int, encloses: bool) -> None:
    """Rows between two stray quotes look just like one text of several lines."""
    # With one column every line may be a row, so the sign is that no other text is quoted.
    if encloses and separator == NO_SEPARATOR and _has_quoted_field(lines(), separator):
        return
    number = _joining_quote(lines, separator, first)
    if number is None or not _lines_may_be_rows(lines, separator):
        return
    reading = (
        "joins several lines into one text. If they are rows of their own, remove it"
        if encloses
        else "is read as part of the text. If it joins several lines into one text, save the file "
        "with all fields quoted"
    )
    warnings.warn(f"The quote that opens a text in line {number} {reading}.", stacklevel=1)
