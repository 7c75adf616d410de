"""Read a table file of any format as a stream of rows, of which the first is the header."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from .._utils.extras import require
from .._utils.files import open_decompressed
from .delimited import Lines, delimited_rows
from .header import ROWS_SEARCHED, Row, find_header, fold

_FIRST_LINES, _LATER_LINES = 4, 2000  # What chardet sees.


def _detect_encoding(path: str) -> str:
    chardet = require("chardet", "cli")
    with open_decompressed(path) as file:
        # Plain ASCII hints at the language, but much of it drowns the bytes that tell.
        sample = b"".join(islice(file, _FIRST_LINES))
        sample += b"".join(islice((line for line in file if not line.isascii()), _LATER_LINES))
    found = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "cp1258"],  # Rare, and short French passes for them.
        prefer_superset=True,
        compat_names=False,
    )
    encoding: str = found["encoding"] or "utf-8"
    if not sample.isascii() and not encoding.startswith("utf"):
        warnings.warn(f"The file was read as {encoding}; --encoding names another.", stacklevel=1)
    return encoding


def _lines(path: str, encoding: str) -> Iterator[str]:
    with open_decompressed(path) as file:
        try:
            with io.TextIOWrapper(file, encoding, newline="") as lines:
                for line in lines:
                    yield line.removeprefix("\ufeff").removesuffix("\x1a")  # DOS's end mark.
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it is not {encoding} text ({error}). Check --encoding.") from None


def _json_records(lines: Lines, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(["".join(lines())] if is_array else lines(), 1):
        try:
            found = json.loads(text) if text.strip() else {}
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else line
            raise ValueError(f"line {place} is not valid JSON: {error.msg}.") from None
        for number, record in enumerate(found if is_array else [found], line):
            if not isinstance(record, dict):
                raise ValueError(f"row {number} is no JSON object.")
            yield number, record


def _json_rows(lines: Lines, is_array: bool) -> Iterator[Row]:
    names = {name: None for _, record in _json_records(lines, is_array) for name in record}
    yield 0, list(names)
    for number, record in _json_records(lines, is_array):
        yield number, [record.get(name) for name in names] if record else []


def _parquet_rows(path: str, columns: list[str]) -> Iterator[Row]:
    with open_decompressed(path) as stream:
        file = require("pyarrow.parquet", "cli").ParquetFile(stream)
        find_header([file.schema_arrow.names], columns)
        names = [name for name in file.schema_arrow.names if fold(name) in map(fold, columns)]
        yield 0, names
        records = (one for batch in file.iter_batches(columns=names) for one in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield number, [record[name] for name in names]


def _sheet_rows(path: str, columns: list[str], title: str | None) -> Iterator[Row]:
    with open(path, "rb") as file:
        book = require("openpyxl", "cli").load_workbook(file, read_only=True, data_only=True)
        found, failure = {}, None
        for sheet in book.worksheets:
            if title is None or fold(sheet.title) == fold(title):
                sheet.reset_dimensions()  # Some writers state too few rows.
                rows = [list(cells) for cells in sheet.values]
                try:
                    n_above = find_header(rows[:ROWS_SEARCHED], columns)
                    found[sheet.title] = enumerate(rows[n_above:], n_above + 1)
                except ValueError as error:
                    failure = failure or error
    if len(found) > 1:
        raise ValueError(f"the sheets {list(found)} all have the columns. Name one with --sheet.")
    if not found:
        raise failure or ValueError(f"it has no sheet {title!r}, only {book.sheetnames}.")
    return found.popitem()[1]


def read_rows(
    path: str, columns: list[str], encoding: str | None, sheet: str | None
) -> Iterator[Row]:
    """The format is told by the file's content."""
    if zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists():
        return _sheet_rows(path, columns, sheet)
    if sheet is not None:
        raise ValueError("--sheet was given, but it is no xlsx file.")
    with open_decompressed(path) as file:
        signature = file.read(5)
    if signature == b"PAR1\x15":
        return _parquet_rows(path, columns)
    if signature.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
    lines = partial(_lines, path, encoding or _detect_encoding(path))
    start = "".join(islice(lines(), ROWS_SEARCHED)).lstrip()
    if start.startswith(('{"', "{ ", "[{", "[\n", "[ ", "[\r")):
        return _json_rows(lines, is_array=start[0] == "[")
    return delimited_rows(lines, columns)
