"""Read a table file of any format as a stream of rows, of which the first is the header."""

import io
import json
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from .._text.files import TAR_SIGNATURE
from .._utils.extras import require
from .._utils.files import open_decompressed
from .._utils.limits import MOST_EXPANSION, most_unpacked
from . import fasttext
from .delimited import delimited_rows
from .header import ROWS_SEARCHED, Row, find_header, fold
from .table_text import detect_encoding, read_lines, read_pieces
from .workbook import workbook_rows

_SURROGATE, _ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


class TableFile(NamedTuple):
    path: str
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True


class Sheet(NamedTuple):
    rows: Iterator[Row]
    arrow_types: list[Any] | None = None


def _check_inflation(path: str, n_bytes: int) -> None:
    if n_bytes >= most_unpacked(os.path.getsize(path)):
        raise ValueError(f"it inflates over {MOST_EXPANSION} times. If it should, unpack it.")


def _parse_json(text: str) -> Any:
    """JSON can hold half of an emoji, which no file in UTF-8 can."""
    found = json.loads(text) if text.strip() else {}
    if _ESCAPED_SURROGATE.search(text):
        mended, n_halves = _SURROGATE.subn("\ufffd", json.dumps(found, ensure_ascii=False))
        if n_halves:
            warnings.warn("Halves of characters, such as \\ud83d, became U+FFFD.", stacklevel=1)
            return json.loads(mended)
    return found


def _json_records(texts: Iterable[str], is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(texts, 1):
        try:
            found = _parse_json(text)
        except json.JSONDecodeError as error:
            place = error.lineno if is_array else line
            raise ValueError(f"line {place} is not valid JSON: {error.msg}.") from None
        except RecursionError:
            raise ValueError(f"line {line} nests its values too deeply.") from None
        for number, record in enumerate(found if is_array else [found], line):
            if not isinstance(record, dict):
                raise ValueError(f"row {number} is no JSON object.")
            yield number, record


def _json_rows(texts: Callable[[], Iterable[str]], is_array: bool) -> Iterator[Row]:
    names = {name: None for _, record in _json_records(texts(), is_array) for name in record}
    yield 0, list(names)
    for number, record in _json_records(texts(), is_array):
        yield number, [record.get(name) for name in names] if record else []


def _parquet_rows(path: str, names: list[str]) -> Iterator[Row]:
    yield 0, names
    with open_decompressed(path) as stream:
        # With a buffer, a large group of rows is not read whole.
        reading = {"buffer_size": 2**20, "pre_buffer": False}
        file = require("pyarrow.parquet", "cli").ParquetFile(stream, **reading)
        batches = file.iter_batches(2048, columns=names, use_threads=False)
        for number, record in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
            yield number, [record[name] for name in names]


def _open_parquet(path: str, columns: list[str], all_columns: bool) -> Sheet:
    with open_decompressed(path) as stream:
        file = require("pyarrow.parquet", "cli").ParquetFile(stream)
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        _check_inflation(path, sum(group.total_byte_size for group in groups))
    find_header([[schema.names]], columns)
    fields = [one for one in schema if all_columns or fold(one.name) in map(fold, columns)]
    return Sheet(_parquet_rows(path, [one.name for one in fields]), [one.type for one in fields])


def _open_text(file: TableFile, columns: list[str]) -> Sheet:
    encoding = file.encoding or detect_encoding(file.path)
    lines = partial(read_lines, file.path, encoding)
    pieces = islice(read_pieces(file.path, encoding), ROWS_SEARCHED)
    start = next(filter(str.strip, pieces), "").lstrip()
    if file.has_header and start.startswith(('{"', "{ ")):
        return Sheet(_json_rows(lines, is_array=False))
    if file.has_header and start.startswith(("[{", "[\n", "[ ", "[\r")):
        whole = "".join(read_pieces(file.path, encoding))
        return Sheet(_json_rows(lambda: [whole], is_array=True))
    if file.has_header and start.startswith(fasttext.PREFIX):
        if not set(map(fold, columns)) <= set(fasttext.COLUMNS):
            raise ValueError("it is in fastText's format, whose columns are 'label' and 'text'.")
        return Sheet(fasttext.fasttext_rows(lines()))
    return Sheet(delimited_rows(lines, columns, file.has_header))


def open_sheet(file: TableFile, columns: list[str], all_columns: bool) -> Sheet:
    """The format is told by the file's content."""
    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        _check_inflation(file.path, sum(sizes.values()))
        if "xl/workbook.xml" in sizes:
            return Sheet(workbook_rows(file.path, file.sheet, columns, file.has_header))
    if file.sheet is not None:
        raise ValueError("--sheet was given, but it is no xlsx file.")
    with open_decompressed(file.path) as stream:
        head = stream.read(512)
        if not isinstance(stream, io.BufferedReader):  # It is compressed.
            _check_inflation(file.path, stream.seek(most_unpacked(os.path.getsize(file.path))))
    if head.startswith(b"PAR1\x15"):
        return _open_parquet(file.path, columns, all_columns)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if TAR_SIGNATURE.match(head):
        raise ValueError("it is a tar archive. Unpack it first.")
    return _open_text(file, columns)
