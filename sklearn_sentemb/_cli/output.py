"""Write results: whole or not at all, and with no text that a spreadsheet would run."""

import csv
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from tqdm.auto import tqdm

from .._utils.extras import require
from .._utils.files import replacing
from .tables import as_text

Columns = dict[str, Any]  # By name: an array of numbers, or else cells of any kind.

TABLE_SUFFIXES = ".csv", ".parquet", ".xlsx"
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
# Without a letter, a cell can name no function, program or other cell.
_HARMLESS = re.compile(r"[-+][\W\d_]*|[-+]\d+(\.\d+)?[eE][-+]?\d+")
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS, _LONGEST_CELL = 2**20, 2**14, 2**15 - 1
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def note(message: str) -> None:
    print(message, file=sys.stderr)


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", help=".csv, .parquet or .xlsx (default: CSV on standard output)"
    )


def check_target(path: str | None, sources: list[Any], suffixes: tuple[str, ...] = ()) -> None:
    """Refuse before the work, not after it."""
    if path is None:
        return
    target = Path(path).expanduser().resolve()
    if suffixes and target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if not target.parent.is_dir() or target.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder, or its folder does not exist.")
    if target in [Path(source).expanduser().resolve() for source in sources if source]:
        raise ValueError(f"Cannot write {path}: the command uses that file for something else.")


def _inert(value: Any) -> Any:
    if isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value


def _is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf"


class _Csv:
    def __init__(self, file: IO[Any]) -> None:
        self._file, self._has_header = file, False

    def write(self, columns: Columns, arrow_types: dict[str, Any]) -> None:
        cells = {
            name: values if _is_numeric(values) else [_inert(as_text(one)) for one in values]
            for name, values in columns.items()
        }
        frame = require("pandas", "cli").DataFrame(cells).rename(columns=_inert)
        # Quoted, since a spreadsheet that splits at semicolons would start cells inside a text.
        style = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
        frame.to_csv(self._file, header=not self._has_header, index=False, **style)
        self._has_header = True

    def close(self) -> None:
        pass


class _Parquet:
    """Columns from a Parquet file keep their type. Others are texts, so that batches agree."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        self._writer: Any = None

    def write(self, columns: Columns, arrow_types: dict[str, Any]) -> None:
        arrow, arrays = require("pyarrow", "cli"), {}
        for name, values in columns.items():
            if name in arrow_types or _is_numeric(values):
                arrays[name] = arrow.array(values, arrow_types.get(name))
            else:
                arrays[name] = arrow.array(list(map(as_text, values)), arrow.string())
        table = arrow.table(arrays)
        if self._writer is None:
            self._writer = require("pyarrow.parquet", "cli").ParquetWriter(self._file, table.schema)
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


class _Workbook:
    """Texts are text cells, so they stay exact and are never run as formulas."""

    def __init__(self, file: IO[Any]) -> None:
        self._file, self._n_rows = file, 0
        self._book = require("openpyxl", "cli").Workbook(write_only=True)
        self._sheet = self._book.create_sheet()
        self._new_cell = require("openpyxl.cell", "cli").WriteOnlyCell

    def write(self, columns: Columns, arrow_types: dict[str, Any]) -> None:
        cells = [values.tolist() if _is_numeric(values) else values for values in columns.values()]
        header = [] if self._n_rows else [tuple(columns)]
        for row in chain(header, zip(*cells, strict=True)):
            self._n_rows += 1
            if self._n_rows > _MOST_SHEET_ROWS or len(row) > _MOST_SHEET_COLUMNS:
                raise ValueError("The table is too large for a sheet. Write .csv or .parquet.")
            self._sheet.append(list(map(self._cell, row)))

    def _cell(self, value: Any) -> Any:
        is_exact_number = isinstance(value, int | float) and abs(value) < 10**15
        if is_exact_number or (isinstance(value, date) and not getattr(value, "tzinfo", None)):
            return value
        if (text := as_text(value)) is None:
            return None
        if len(text) > _LONGEST_CELL or _NOT_IN_XML.search(text):
            raise ValueError(
                f"Row {self._n_rows} of the output has a control character or a text of over "
                f"{_LONGEST_CELL:,} characters, which no sheet holds. Write .csv or .parquet."
            )
        cell = self._new_cell(self._sheet, text)
        cell.data_type = "s"
        return cell

    def close(self) -> None:
        self._book.save(self._file)


class _Npy:
    """It takes the numbers alone. NumPy's header leaves room for the count of rows to grow."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        self._header: dict[str, Any] = {}

    def write(self, columns: Columns, arrow_types: dict[str, Any]) -> None:
        rows = np.ascontiguousarray(np.transpose(list(filter(_is_numeric, columns.values()))))
        if self._header:
            self._file.write(rows.data)
            self._header["shape"] = self._header["shape"][0] + len(rows), rows.shape[1]
        else:
            np.save(self._file, rows)
            self._header = np.lib.format.header_data_from_array_1_0(rows)

    def close(self) -> None:
        if self._header:
            self._file.seek(0)
            np.lib.format.write_array_header_1_0(self._file, self._header)


_WRITERS: dict[str, Any] = {".csv": _Csv, ".parquet": _Parquet, ".xlsx": _Workbook, ".npy": _Npy}


def _output_names(inputs: Columns, results: Columns) -> dict[str, str]:
    """An input column that has the name of a result gets a prefix."""
    names = {name: name for name in inputs}
    for name in inputs.keys() & results.keys():
        while names[name] in inputs or names[name] in results:
            names[name] = f"input_{names[name]}"
    return names


@contextmanager
def table_writer(
    path: str | None, progress: bool = False, results_first: bool = False
) -> Iterator[Callable[[Columns, Columns, dict[str, Any]], None]]:
    """Yield a function that adds rows: input columns, results, and the inputs' Arrow types.

    None is standard output. A file appears only once it is whole.
    """
    with ExitStack() as stack:
        writer = _Csv(sys.stdout)
        if path is not None:
            file = stack.enter_context(open(stack.enter_context(replacing(path)), "wb"))
            writer = stack.enter_context(closing(_WRITERS[Path(path).suffix.lower()](file)))
        is_shown = progress and path is not None and sys.stderr.isatty()
        bar = stack.enter_context(tqdm(unit=" rows", disable=not is_shown))

        def write(inputs: Columns, results: Columns, arrow_types: dict[str, Any]) -> None:
            names = _output_names(inputs, results)
            inputs = {names[name]: cells for name, cells in inputs.items()}
            columns = results | inputs if results_first else inputs | results
            writer.write(columns, {names[name]: kind for name, kind in arrow_types.items()})
            bar.update(len(next(iter(inputs.values()))))

        yield write
