"""Write results: whole or not at all, and with no text that a spreadsheet would run."""

import csv
import json
import os
import pickle
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from math import isfinite
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from tqdm.auto import tqdm

from ..._utils.errors import require
from ..._utils.files import replacing
from .cells import Column, Columns, as_arrow, as_text, by_name, cells_of, common_type, type_of
from .workbook import EXACT_DIGITS

Results = dict[str, Any]  # By name: an array of numbers, or else cells of any kind.

SUFFIXES = ".csv", ".jsonl", ".parquet", ".xlsx"
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
# Without a letter, a cell can name no function, program or other cell.
_HARMLESS = re.compile(r"[-+][\W\d_]*|[-+]\d+(\.\d+)?[eE][-+]?\d+")
_GROUP_BYTES = 2**24
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS, _LONGEST_CELL = 2**20, 2**14, 2**15 - 1
_FIRST_SHEET_YEAR = 1900
_NOT_IN_XML = "\0-\x08\x0b-\x1f\ufffe\uffff"
# A sheet stores these as escapes such as _x000D_: what XML would change, the start of a text that
# looks like an escape, and a text of white space alone, which readers would strip.
_ESCAPED = re.compile(rf"\A\s+\Z|[{_NOT_IN_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_IN_XML}])")


def check_target(path: str | None, sources: list[Any], suffixes: tuple[str, ...] = ()) -> None:
    """Fail before any work is done if the file could not be written, or is one of the inputs."""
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
    try:  # Windows replaces no file that a spreadsheet has open.
        with open(target, "r+b") if target.is_file() else TemporaryFile(dir=target.parent):
            pass
    except PermissionError:
        raise ValueError(
            f"Cannot write {path}: another program has it open, or you lack the permission."
        ) from None


def _write_csv(file: IO[Any], batches: Iterable[Columns]) -> None:
    pandas, n_guarded = require("pandas", "cli"), 0

    def inert(cell: Any) -> Any:
        nonlocal n_guarded
        if type(cell) in (int, float):
            return cell
        text = as_text(cell)
        if not text or not _FORMULA.match(text) or _HARMLESS.fullmatch(text):
            return text
        n_guarded += 1
        return f"'{text}"

    for number, columns in enumerate(batches):
        cells = [
            column.to_numpy()
            if _is_numeric(column)
            else pandas.Series(map(inert, cells_of(column)), dtype=object)
            for _, column in columns
        ]
        header = number == 0 and [inert(name) for name, _ in columns]
        # Quoted, since a spreadsheet that splits at semicolons would start cells inside a text.
        style = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
        pandas.DataFrame(dict(enumerate(cells))).to_csv(file, header=header, index=False, **style)
    if n_guarded:
        warnings.warn(
            f"{n_guarded:,} cells got a leading apostrophe, so that no spreadsheet runs them as "
            "formulas. To keep them exactly, write .xlsx, .jsonl or .parquet.",
            stacklevel=1,
        )


def _is_numeric(column: Column) -> bool:
    if isinstance(column, list) or column.null_count:
        return False
    types = require("pyarrow", "cli").types
    return bool(types.is_integer(column.type) or types.is_floating(column.type))


def _rows(columns: Iterable[Column]) -> Iterator[tuple[Any, ...]]:
    return zip(*map(cells_of, columns), strict=True)


def _write_json_lines(file: IO[Any], batches: Iterable[Columns]) -> None:
    for named in map(by_name, batches):
        for row in _rows(named.values()):
            # JSON has no NaN and no infinity.
            cells = (None if isinstance(one, float) and not isfinite(one) else one for one in row)
            record = dict(zip(named, cells, strict=True))
            file.write(f"{json.dumps(record, ensure_ascii=False, default=str)}\n".encode())


def _write_parquet(file: IO[Any], batches: Iterable[Columns]) -> None:
    """A column's type depends on all its cells, so the rows are buffered in a temporary file."""
    arrow, group = require("pyarrow", "cli"), []
    types: dict[str, dict[Any, None]] = defaultdict(dict)  # Each column's distinct ones, in order.
    with TemporaryFile(dir=Path(file.name).parent) as waiting:
        for named in map(by_name, batches):
            pickle.dump(named, waiting)
            for name, column in named.items():
                types[name][type_of(column)] = None
        schema = arrow.schema({name: common_type(some) for name, some in types.items()})
        end = waiting.tell()
        waiting.seek(0)
        with require("pyarrow.parquet", "cli").ParquetWriter(file, schema) as writer:
            while waiting.tell() < end:
                arrays = map(as_arrow, pickle.load(waiting).values(), schema.types)
                group.append(arrow.table(list(arrays), schema=schema))
                # Row groups are large, since the metadata of each one stays in memory.
                if len(group) * group[-1].nbytes > _GROUP_BYTES or waiting.tell() == end:
                    writer.write_table(arrow.concat_tables(group))
                    group = []


def _fits_a_sheet(value: Any) -> bool:
    """Whether a sheet holds it as it is. Other values become texts."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= EXACT_DIGITS
    if isinstance(value, date | time):
        is_early = isinstance(value, date) and value.year < _FIRST_SHEET_YEAR
        return not (is_early or getattr(value, "tzinfo", None))
    return isinstance(value, timedelta) or (isinstance(value, float) and isfinite(value))


def _write_workbook(file: IO[Any], batches: Iterable[Columns]) -> None:
    """Texts are text cells, so they stay exact and are never run as formulas."""
    book, n_rows = require("openpyxl", "cli").Workbook(write_only=True), 0
    sheet, new_cell = book.create_sheet(), require("openpyxl.cell", "cli").WriteOnlyCell

    def as_cell(value: Any) -> Any:
        if _fits_a_sheet(value):
            return value
        if (text := as_text(value)) is None:
            return None
        text = _ESCAPED.sub(lambda found: "".join(f"_x{ord(one):04X}_" for one in found[0]), text)
        if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:  # An emoji counts twice.
            raise ValueError(
                f"Row {n_rows} of the output has a text of over {_LONGEST_CELL:,} characters, "
                "which no sheet holds. Write .csv or .parquet."
            )
        cell = new_cell(sheet, text)
        cell.data_type = "s"
        return cell

    try:
        for columns in batches:
            names, arrays = zip(*columns, strict=True)
            for row in chain([] if n_rows else [names], _rows(arrays)):
                n_rows += 1
                if n_rows > _MOST_SHEET_ROWS or len(row) > _MOST_SHEET_COLUMNS:
                    raise ValueError("The output is too large for a sheet. Write .csv or .parquet.")
                sheet.append(list(map(as_cell, row)))
    finally:
        book.save(file)  # After an error too: it removes its scratch files.


def _write_npy(file: IO[Any], batches: Iterable[Columns]) -> None:
    """NumPy's header leaves room for the number of rows to grow, so it is rewritten in place."""
    n_rows = 0
    for columns in batches:
        rows = np.column_stack([column.to_numpy() for _, column in columns])
        n_rows += len(rows)
        header = np.lib.format.header_data_from_array_1_0(rows)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (n_rows, len(columns))})
        file.seek(0, os.SEEK_END)
        file.write(rows.data)


_WRITERS = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".npy": _write_npy,
}


def _joined(inputs: Columns, results: Results, results_first: bool) -> Columns:
    """An input column that has the name of a result gets a prefix."""
    arrow, taken = require("pyarrow", "cli"), dict(inputs) | results
    copied, made = [], []
    for name, column in inputs:
        if name in results:
            while name in taken:
                name = f"input_{name}"
        copied.append((name, column))
    for name, values in results.items():
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            made.append((name, arrow.array(values)))
        else:
            made.append((name, arrow.array(map(as_text, values), arrow.string())))
    return made + copied if results_first else copied + made


def write_rows(
    path: str | None,
    batches: Iterable[tuple[Columns, Results]],
    progress: bool = False,
    results_first: bool = False,
) -> None:
    """Write batches of rows, each as some columns of the input and their results.

    None is standard output. A file appears only once it is whole.
    """

    def joined() -> Iterator[Columns]:
        for inputs, results in batches:
            yield (columns := _joined(inputs, results, results_first))
            bar.update(len(columns[0][1]))

    is_shown = progress and path is not None and sys.stderr.isatty()
    with tqdm(desc="writing", unit=" rows", disable=not is_shown) as bar:
        if path is None:
            _write_csv(sys.stdout, joined())
        else:
            with replacing(path) as draft, open(draft, "wb") as file:
                _WRITERS[Path(path).suffix.lower()](file, joined())
