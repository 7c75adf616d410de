"""Columns of cells that keep their types, and those cells as texts.

A column is an Arrow array or, since each cell of JSON or of a sheet has its own type, a list.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from types import NoneType
from typing import Any

from ..._text.containers import is_missing
from ..._utils.errors import require

Column = Any
Columns = list[tuple[str, Column]]  # With their names, which may repeat.


def as_text(cell: Any) -> str | None:
    """A cell as a CSV file would hold it. "NA" and "null" are texts like any other."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if is_missing(cell) else str(cell)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def n_filled(cells: list[Any]) -> int:
    return len(cells) - sum(map(is_blank, cells))


def cells_of(column: Column) -> list[Any]:
    """A column as Python's values, or as texts where those would lose something."""
    if isinstance(column, list):
        return column
    types = require("pyarrow", "cli").types
    if getattr(column.type, "extension_name", "") in ("pandas.period", "pandas.interval"):
        return list(map(as_text, column.to_pandas()))
    if not (types.is_time64(column.type) and column.type.unit == "ns"):
        with suppress(OverflowError):  # Python has no date past the year 9999.
            return list(column.to_pylist())
    return list(column.cast("string").to_pylist())


def compact(cells: list[Any]) -> Column:
    """Texts take far less memory in Arrow."""
    is_text = set(map(type, cells)) - {NoneType} == {str}
    return require("pyarrow", "cli").array(cells, "large_string") if is_text else cells


def holds_text(column: Column) -> bool:
    return getattr(column, "type", None) in ("string", "large_string")


def take(columns: Columns, rows: Iterable[int | None]) -> Columns:
    """These rows of each column. None gives an empty row."""
    arrow, rows = require("pyarrow", "cli"), list(rows)
    indices = arrow.array(rows, "int64")

    def of(column: Column) -> Column:
        if isinstance(column, list):
            return [None if row is None else column[row] for row in rows]
        try:
            return column.take(indices)
        except NotImplementedError:  # For string_view, and the types that hold it.
            return arrow.array(of(column.to_pylist()), column.type)

    return [(name, of(column)) for name, column in columns]


def concatenate(parts: Sequence[Column]) -> Column:
    kinds = {getattr(part, "type", None) for part in parts}
    if len(kinds) == 1 and None not in kinds:
        chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
        return require("pyarrow", "cli").chunked_array(chunks, kinds.pop())
    return [*chain.from_iterable(map(cells_of, parts))]


def as_lists(columns: list[Column]) -> Column:
    """Merge columns of one name into a list in each row, without its trailing blank cells."""
    if len(columns) == 1:
        return columns[0]
    rows = []
    for row in zip(*map(cells_of, columns), strict=True):
        rows.append(cells := [None if is_blank(cell) else cell for cell in row])
        while cells and cells[-1] is None:
            cells.pop()
    return rows


def by_name(columns: Columns) -> dict[str, Column]:
    """For the formats in which no name may repeat."""
    named = defaultdict(list)
    for name, column in columns:
        named[name].append(column)
    return {name: as_lists(some) for name, some in named.items()}


def type_of(column: Column) -> Any:
    """The Arrow type that holds every cell, which for cells of several kinds is text."""
    arrow = require("pyarrow", "cli")
    if not isinstance(column, list):
        return column.type
    kinds = set(map(type, column)) - {NoneType}
    if len(kinds) < 2 or kinds == {int, float}:  # Arrow would take True for 1, and 5 for a date.
        with suppress(arrow.ArrowException, OverflowError):
            return arrow.array(column).type
    return arrow.large_string()


def common_type(kinds: Iterable[Any]) -> Any:
    """The Arrow type that holds all of these and that Parquet can store, or else text."""
    arrow, kinds = require("pyarrow", "cli"), list(dict.fromkeys(kinds))
    if len(kinds) > 1:
        kinds = [kind.value_type if arrow.types.is_dictionary(kind) else kind for kind in kinds]
    with suppress(arrow.ArrowException):
        schemas = [arrow.schema({"cell": kind}) for kind in kinds]
        common = arrow.unify_schemas(schemas, promote_options="permissive").types[0]
        if "struct<>" not in str(common):  # Parquet has no object without fields.
            return common
    return arrow.large_string()


def as_arrow(column: Column, kind: Any) -> Any:
    """The column in a type from `common_type`."""
    arrow = require("pyarrow", "cli")
    if getattr(column, "type", None) == kind:
        return column
    if kind == arrow.large_string():
        return arrow.array(map(as_text, cells_of(column)), kind)
    return arrow.array(column, kind) if isinstance(column, list) else column.cast(kind)


def arrow_table(columns: Columns) -> Any:
    named = by_name(columns)
    arrays = [as_arrow(column, common_type([type_of(column)])) for column in named.values()]
    return require("pyarrow", "cli").table(arrays, list(named))
