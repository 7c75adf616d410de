"""Write results: whole or not at all, and with no text that a spreadsheet would run."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import IO, Any

import numpy as np
from tqdm.auto import tqdm

from ..._utils.errors import require
from ..._utils.files import replacing
from .header import as_text, cells_of

Results = dict[str, Any]  # By name: an array of numbers, or else cells of any kind.

SUFFIXES = ".csv", ".jsonl", ".parquet", ".xlsx"
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
# Without a letter, a cell can name no function, program or other cell.
_HARMLESS = re.compile(r"[-+][\W\d_]*|[-+]\d+(\.\d+)?[eE][-+]?\d+")
_GROUP_BYTES = 2**24
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS, _LONGEST_CELL = 2**20, 2**14, 2**15 - 1
# What a sheet stores as an escape such as _x000D_, and the start of a text that looks like one.
_ESCAPED_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_target(path: str | None, sources: list[Any], suffixes: tuple[str, ...] = ()) -> None:
    """Refuse before the work, not after it."""
    if path is None:
        return
    target = Path(path).expanduser().resolve()
    if suffixes and target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if not target.parent.is_dir() or target.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder, or its folder does not exist.")
    if any(target.is_relative_to(Path(one).expanduser().resolve()) for one in sources if one):
        raise ValueError(
            f"Cannot write {path}: the command uses that file, or its folder, for something else."
        )


def _inert(cell: Any) -> str | None:
    text = as_text(cell)
    return f"'{text}" if text and _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


class _Csv:
    def __init__(self, file: IO[Any]) -> None:
        self._file, self._has_header = file, False

    def write(self, table: Any) -> None:
        cells = {
            name: column.to_numpy() if _is_numeric(column) else [*map(_inert, cells_of(column))]
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        frame = require("pandas", "cli").DataFrame(cells).rename(columns=_inert)
        # Quoted, since a spreadsheet that splits at semicolons would start cells inside a text.
        style = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
        frame.to_csv(self._file, header=not self._has_header, index=False, **style)
        self._has_header = True

    def close(self) -> None:
        pass


def _is_numeric(column: Any) -> bool:
    types = require("pyarrow", "cli").types
    return (
        types.is_integer(column.type) or types.is_floating(column.type)
    ) and not column.null_count


def _rows(table: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*map(cells_of, table.columns), strict=True)


class _JsonLines:
    def __init__(self, file: IO[Any]) -> None:
        self._file = file

    def write(self, table: Any) -> None:
        for row in _rows(table):
            # JSON has no NaN and no infinity.
            cells = (None if isinstance(one, float) and not isfinite(one) else one for one in row)
            record = dict(zip(table.column_names, cells, strict=True))
            self._file.write(f"{json.dumps(record, ensure_ascii=False, default=str)}\n".encode())

    def close(self) -> None:
        pass


class _Parquet:
    """It writes large groups of rows, since a description of each stays in memory."""

    def __init__(self, file: IO[Any]) -> None:
        self._file, self._waiting = file, list[Any]()
        self._writer: Any = None

    def write(self, table: Any) -> None:
        if self._writer is None:
            self._writer = require("pyarrow.parquet", "cli").ParquetWriter(self._file, table.schema)
        self._waiting.append(table)
        if len(self._waiting) * table.nbytes > _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self._writer.write_table(require("pyarrow", "cli").concat_tables(waiting))

    def close(self) -> None:
        self._flush()
        if self._writer is not None:
            self._writer.close()


class _Workbook:
    """Texts are text cells, so they stay exact and are never run as formulas."""

    def __init__(self, file: IO[Any]) -> None:
        self._file, self._n_rows = file, 0
        self._book = require("openpyxl", "cli").Workbook(write_only=True)
        self._sheet = self._book.create_sheet()
        self._new_cell = require("openpyxl.cell", "cli").WriteOnlyCell

    def write(self, table: Any) -> None:
        header = [] if self._n_rows else [table.column_names]
        for row in chain(header, _rows(table)):
            self._n_rows += 1
            if self._n_rows > _MOST_SHEET_ROWS or len(row) > _MOST_SHEET_COLUMNS:
                raise ValueError("The output is too large for a sheet. Write .csv or .parquet.")
            self._sheet.append(list(map(self._cell, row)))

    def _cell(self, value: Any) -> Any:
        is_exact_number = isinstance(value, int | float) and abs(value) < 10**15
        if is_exact_number or (isinstance(value, date) and not getattr(value, "tzinfo", None)):
            return value
        if (text := as_text(value)) is None:
            return None
        text = _ESCAPED_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text) > _LONGEST_CELL:
            raise ValueError(
                f"Row {self._n_rows} of the output has a text of over {_LONGEST_CELL:,} "
                "characters, which no sheet holds. Write .csv or .parquet."
            )
        cell = self._new_cell(self._sheet, text)
        cell.data_type = "s"
        return cell

    def close(self) -> None:
        self._book.save(self._file)


class _Npy:
    """NumPy's header leaves room for the number of rows to grow, so it is rewritten at the end."""

    def __init__(self, file: IO[Any]) -> None:
        self._file = file
        self._header: dict[str, Any] = {}

    def write(self, table: Any) -> None:
        rows = np.column_stack([column.to_numpy() for column in table.columns])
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


_WRITERS: dict[str, Any] = {
    ".csv": _Csv,
    ".jsonl": _JsonLines,
    ".parquet": _Parquet,
    ".xlsx": _Workbook,
    ".npy": _Npy,
}


def _joined(inputs: Any, results: Results, results_first: bool) -> Any:
    """One Arrow table. An input column that has the name of a result gets a prefix."""
    arrow, copied, made = require("pyarrow", "cli"), {}, {}
    for name, column in zip(inputs.column_names, inputs.columns, strict=True):
        if name in results:
            while name in inputs.column_names or name in results:
                name = f"input_{name}"
        copied[name] = column
    for name, values in results.items():
        is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        made[name] = values if is_numeric else arrow.array(map(as_text, values), arrow.string())
    return arrow.table(made | copied if results_first else copied | made)


@contextmanager
def sheet_writer(
    path: str | None, progress: bool = False, results_first: bool = False
) -> Iterator[Callable[[Any, Results], None]]:
    """Yield a function that adds rows: an Arrow table of input columns, and their results.

    None is standard output. A file appears only once it is whole.
    """
    with ExitStack() as stack:
        writer = _Csv(sys.stdout)
        if path is not None:
            file = stack.enter_context(open(stack.enter_context(replacing(path)), "wb"))
            writer = stack.enter_context(closing(_WRITERS[Path(path).suffix.lower()](file)))
        is_shown = progress and path is not None and sys.stderr.isatty()
        bar = stack.enter_context(tqdm(unit=" rows", disable=not is_shown))

        def write(inputs: Any, results: Results) -> None:
            writer.write(table := _joined(inputs, results, results_first))
            bar.update(len(table))

        yield write
