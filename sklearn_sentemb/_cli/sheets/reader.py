"""Read the user's columns from a data file of any format, all at once or in batches of rows."""

import io
import os
import shutil
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..._text.files import TAR_SIGNATURE
from ..._utils.errors import check_inflation, most_unpacked, require
from ..._utils.files import open_decompressed
from .header import Row, as_text, cells_of, find_header, fold_name, is_blank, n_filled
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

    @property
    def names(self) -> list[str]:
        return [*self.texts, *self.others]


class Sheet(NamedTuple):
    """Some rows of a file. Only Parquet's columns have types: all others hold strings."""

    numbers: list[int]  # Each row's number in the file.
    columns: Any  # An Arrow table.

    def texts(self, name: str) -> list[str]:
        return [as_text(cell) or "" for cell in cells_of(self.columns[name])]


def _place(header: list[Any], name: str) -> int:
    exact = [i for i, cell in enumerate(header) if cell == name]
    places = exact or [i for i, cell in enumerate(header) if fold_name(cell) == fold_name(name)]
    if len(places) > 1:
        raise ValueError(f"{len(places)} of its columns are named {name!r}. Rename all but one.")
    return places[0]


def _names_by_place(header: list[Any], wanted: Wanted) -> dict[int, str]:
    """Named columns go by the user's spelling. Others get a name if theirs is blank or taken."""
    find_header([[header]], wanted.names)
    names = {_place(header, name): name for name in wanted.names}
    for place, cell in enumerate(header if wanted.keeps_all else []):
        if place not in names:
            name = "column" if is_blank(cell) else str(cell)
            is_usable = not is_blank(cell) and name not in names.values()
            names[place] = name if is_usable else f"{name}_{place + 1}"
    return dict(sorted(names.items()))


def _check_texts(number: int, name: str, cell: Any) -> None:
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"In {name!r}, row {number} has a {type(cell).__name__}, no text.")


def _body(rows: Iterator[Row], header: list[Any], is_named: bool) -> Iterator[Row]:
    """The rows that hold something. In a file of one column, an explicit empty cell does."""
    n_kept = n_seen = 0
    for place, (number, cells) in enumerate(rows, 1):
        if is_named and len(header) > 1 and cells == header:
            raise ValueError(f"row {number} repeats the header. Remove it.")
        if n_filled(cells) or len(cells) == len(header) == 1:
            n_kept, n_seen = n_kept + 1, place
            yield number, cells + [None] * (len(header) - len(cells))
    if n_seen > n_kept:
        warnings.warn(f"{n_seen - n_kept} blank rows were skipped.", stacklevel=1)


def _from_rows(rows: Iterator[Row], wanted: Wanted) -> Iterator[Sheet]:
    """The first row is the header. Its number is 0 if the file has no such line."""
    first, header = next(rows)
    names = _names_by_place(header, wanted)
    if first > 1:
        warnings.warn(f"The header is row {first}; what is above it was skipped.", stacklevel=1)
    arrow, body = require("pyarrow", "cli"), _body(rows, header, is_named=first > 0)
    schema = arrow.schema([(name, arrow.large_string()) for name in names.values()])
    while True:
        numbers, size = [], 0
        columns: dict[str, list[str | None]] = {name: [] for name in names.values()}
        for number, cells in islice(body, _BATCH_ROWS):
            numbers.append(number)
            for place, name in names.items():
                if not isinstance(cell := cells[place], str):
                    if name in wanted.texts:
                        _check_texts(number, name, cell)
                    cell = as_text(cell)
                columns[name].append(cell)
                size += len(cell or "")
            if size > _BATCH_CHARACTERS:
                break
        if not numbers:
            return
        yield Sheet(numbers, arrow.table(columns, schema))


def _from_parquet(path: str, wanted: Wanted) -> Iterator[Sheet]:
    arrow, compute = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
    source, start = ParquetSource(path), 1
    names = _names_by_place(source.schema.names, wanted)
    for arrays in source.batches([source.schema.names[place] for place in names]):
        columns = arrow.table(arrays, list(names.values()))
        for name in wanted.texts:
            if (row := compute.index(columns[name].is_valid(), True).as_py()) >= 0:
                _check_texts(start + row, name, columns[name][row].as_py())
        yield Sheet(list(range(start, start + len(columns))), columns)
        start += len(columns)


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
            if in_batches:
                yield from chain([first], sheets)
            else:
                numbers, columns = zip(first, *sheets, strict=True)
                yield Sheet([*chain(*numbers)], require("pyarrow", "cli").concat_tables(columns))
        except (ValueError, TypeError, zipfile.BadZipFile, NotImplementedError) as error:
            raise ValueError(f"Cannot read {file.path}: {error}") from error
