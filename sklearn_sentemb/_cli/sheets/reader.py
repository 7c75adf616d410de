"""Read the user's columns from a data file of any format, all at once or in batches of rows."""

import io
import os
import shutil
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..._text.files import TAR_SIGNATURE
from ..._utils.errors import check_inflation, most_unpacked
from ..._utils.files import open_decompressed
from .cells import (
    Column,
    Columns,
    as_lists,
    as_text,
    cells_of,
    compact,
    concatenate,
    holds_text,
    is_blank,
    take,
)
from .header import Row, find_header, n_header_rows_below
from .names import find_name, fold_name, nested_values
from .parquet import ParquetSource
from .text_formats import text_rows
from .workbook import workbook_rows

_BATCH_ROWS, _BATCH_CHARACTERS = 20_000, 2**23


class DataFile(NamedTuple):
    path: str
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True


class Wanted(NamedTuple):
    """The columns to read, in the user's spelling."""

    texts: list[str]
    others: list[str]
    keeps_all: bool = False
    optional: Sequence[str] = ()  # These join the others if the header has them.

    @property
    def names(self) -> list[str]:
        return [*self.texts, *self.others]


class Sheet(NamedTuple):
    """Some rows of a file. Their cells have the types that the file gives them."""

    numbers: list[int]  # Each row's number in the file.
    wanted: dict[str, Column]  # By the user's spelling.
    spellings: dict[str, str]  # From the user's spelling of a name to the file's.
    kept: Columns  # What a command passes on, as the file names and orders it.

    def texts(self, name: str) -> list[str]:
        return [as_text(cell) or "" for cell in cells_of(self.wanted[name])]

    def select(self, rows: Iterable[int]) -> "Sheet":
        numbers, wanted = [self.numbers[row] for row in rows], take([*self.wanted.items()], rows)
        return Sheet(numbers, dict(wanted), self.spellings, take(self.kept, rows))


class _Selection:
    """Finds the wanted columns in a header, and makes sheets of the cells at its `places`."""

    def __init__(self, header: list[Any], wanted: Wanted) -> None:
        find_header([[header]], wanted.names)
        present = {fold_name(str(cell)) for cell in header}
        more = [name for name in wanted.optional if fold_name(name) in present]
        wanted = wanted._replace(others=[*wanted.others, *more])
        self._wanted, self._found = wanted, {name: find_name(header, name) for name in wanted.names}
        self._names = [
            f"column_{number}" if is_blank(cell) else str(cell)
            for number, cell in enumerate(header, 1)
        ]
        for name in wanted.texts:
            if (n_same := len(self._found[name][0])) > 1:
                raise ValueError(f"{n_same} of its columns are named {name!r}. Rename all but one.")
        self._spellings = {
            name: ".".join(filter(None, [self._names[places[0]], path]))
            for name, (places, path) in self._found.items()
        }
        self._unseen = [name for name, (_, path) in self._found.items() if path]
        named = {place for places, _ in self._found.values() for place in places}
        self.places = list(range(len(header))) if wanted.keeps_all else sorted(named)

    def sheets(self, batches: Iterator[tuple[list[int], list[Column]]]) -> Iterator[Sheet]:
        numbers: list[int] = []
        for numbers, columns in batches:
            yield self._sheet(numbers, dict(zip(self.places, columns, strict=True)))
        if numbers and self._unseen:
            raise ValueError(f"it has no column {self._unseen[0]!r}, and no row has such a field.")

    def _sheet(self, numbers: list[int], columns: dict[int, Column]) -> Sheet:
        wanted, kept = {}, []
        for name, (places, path) in self._found.items():
            wanted[name] = as_lists([columns[place] for place in places])
            if path:
                wanted[name] = self._field(name, numbers, wanted[name])
                kept.append((places[0], self._spellings[name], wanted[name]))
            else:
                kept += [(place, self._names[place], columns[place]) for place in places]
            if name in self._wanted.texts:
                _check_texts(name, numbers, wanted[name])
        if self._wanted.keeps_all:
            kept = [(place, self._names[place], column) for place, column in columns.items()]
        in_order = [(name, column) for _, name, column in sorted(kept, key=itemgetter(0))]
        return Sheet(numbers, wanted, self._spellings, in_order)

    def _field(self, name: str, numbers: list[int], column: Column) -> Column:
        """Where a row has the field several times, its cell is a list."""
        cells = []
        for number, cell in zip(numbers, cells_of(column), strict=True):
            try:
                found = nested_values(cell, self._found[name][1])
            except ValueError as error:
                raise ValueError(f"it has no column {name!r}. In row {number}, {error}.") from None
            if found and name in self._unseen:
                self._unseen.remove(name)
            cells.append(found[0] if len(found) == 1 else found or None)
        return cells


def _check_texts(name: str, numbers: list[int], column: Column) -> None:
    for number, cell in () if holds_text(column) else zip(numbers, cells_of(column), strict=True):
        if isinstance(cell, list | dict | bytes):
            fields = [f"{name}.{key}" for key in cell] if isinstance(cell, dict) else []
            advice = f" Name one of its fields: {', '.join(fields[:20])}." if fields else ""
            found = f"In {name!r}, row {number} has a {type(cell).__name__}, no text."
            raise ValueError(found + advice)


def _body(rows: Iterator[Row], header: list[Any], is_named: bool) -> Iterator[Row]:
    """The rows that are not blank. In a file of one column, an explicit empty cell is a row."""
    n_kept = n_seen = 0
    for place, (number, cells) in enumerate(rows, 1):
        if is_named and len(header) > 1 and cells == header:
            raise ValueError(f"row {number} repeats the header. Remove it.")
        if len(cells) == len(header) == 1 or not all(map(is_blank, cells)):
            n_kept, n_seen = n_kept + 1, place
            yield number, cells + [None] * (len(header) - len(cells))
    if n_seen > n_kept:
        warnings.warn(f"The file's blank rows ({n_seen - n_kept:,}) were skipped.", stacklevel=1)


def _batches(body: Iterator[Row], places: list[int]) -> Iterator[tuple[list[int], list[Column]]]:
    while True:
        numbers, rows, size = [], [], 0
        for number, cells in islice(body, _BATCH_ROWS):
            numbers.append(number)
            rows.append(chosen := [cells[place] for place in places])
            if (size := size + sum(map(len, map(str, chosen)))) > _BATCH_CHARACTERS:
                break
        if not numbers:
            return
        yield numbers, [compact(list(cells)) for cells in zip(*rows, strict=True)]


def _from_rows(rows: Iterator[Row], wanted: Wanted) -> Iterator[Sheet]:
    """The first row is the header. Its number is 0 if the file has no such line."""
    first, header = next(rows)
    selection, below = _Selection(header, wanted), list(islice(rows, 2))
    if first > 1:
        warnings.warn(f"The header is row {first}; what is above it was skipped.", stacklevel=1)
    if n_more := n_header_rows_below(header, below):
        last = below[n_more - 1][0]
        warnings.warn(f"Qualtrics' header goes on to row {last}, and was skipped.", stacklevel=1)
    body = _body(chain(below[n_more:], rows), header, is_named=first > 0)
    return selection.sheets(_batches(body, selection.places))


def _from_parquet(path: str, wanted: Wanted) -> Iterator[Sheet]:
    source, numbers = ParquetSource(path), count(1)
    selection = _Selection(header := list(source.types), wanted)
    batches = source.batches([header[place] for place in selection.places])
    return selection.sheets((list(islice(numbers, len(one[0]))), one) for one in batches)


def sheet_of(columns: Columns, wanted: Wanted) -> Sheet:
    """The same for columns that are in memory."""
    header, cells = zip(*columns, strict=True)
    selection, numbers = _Selection(list(header), wanted), list(range(len(cells[0])))
    (sheet,) = selection.sheets(iter([(numbers, [cells[place] for place in selection.places])]))
    return sheet


def _whole(sheets: list[Sheet]) -> Sheet:
    first = sheets[0]
    numbers = [number for sheet in sheets for number in sheet.numbers]
    wanted = {name: concatenate([one.wanted[name] for one in sheets]) for name in first.wanted}
    kept = [
        (name, concatenate([one.kept[place][1] for one in sheets]))
        for place, (name, _) in enumerate(first.kept)
    ]
    return Sheet(numbers, wanted, first.spellings, kept)


def _sheets(file: DataFile, wanted: Wanted) -> Iterator[Sheet]:
    """The format is told by the file's content."""
    if Path(file.path).is_dir():
        return _from_parquet(file.path, wanted)
    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        check_inflation(file.path, sum(sizes.values()))
        if "[Content_Types].xml" in sizes:
            rows = workbook_rows(file.path, file.sheet, wanted.names, file.has_header)
            return _from_rows(rows, wanted)
    if file.sheet is not None:
        raise ValueError("--sheet was given, but it is no xlsx file.")
    with open_decompressed(file.path) as stream:
        head = stream.read(512)
        if not isinstance(stream, io.BufferedReader):  # It is compressed.
            check_inflation(file.path, stream.seek(most_unpacked(os.path.getsize(file.path))))
    if head.startswith(b"PAR1\x15"):
        return _from_parquet(file.path, wanted)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if TAR_SIGNATURE.match(head):
        raise ValueError("it is a tar archive. Unpack it first.")
    return _from_rows(text_rows(file.path, file.encoding, wanted.names, file.has_header), wanted)


@contextmanager
def _rereadable(file: DataFile) -> Iterator[DataFile]:
    """A file is read more than once, so a pipe is copied first."""
    if Path(file.path).is_file() or Path(file.path).is_dir():
        yield file
        return
    with open(file.path, "rb") as pipe, TemporaryDirectory() as folder:
        with open(path := Path(folder, "data"), "wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield file._replace(path=str(path))


def read_sheets(file: DataFile, wanted: Wanted, in_batches: bool = False) -> Iterator[Sheet]:
    """One sheet of all the rows, or a stream of small ones."""
    if len(set(map(fold_name, wanted.names))) < len(wanted.names):
        raise ValueError(f"The columns must differ, but are {wanted.names}.")
    with _rereadable(file) as source:
        try:
            sheets = _sheets(source, wanted)
            if (first := next(sheets, None)) is None:
                raise ValueError("it has no rows below its header.")
            yield from chain([first], sheets) if in_batches else [_whole([first, *sheets])]
        except (ValueError, TypeError, zipfile.BadZipFile, NotImplementedError) as error:
            raise ValueError(f"Cannot read {file.path}: {error}") from error
