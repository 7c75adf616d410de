"""Rows of JSON Lines, and of a JSON document in any of the layouts that pandas writes."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any

from .header import Row
from .names import fold_name, has_name

Records = Iterable[tuple[int, Any]]  # Each row's number, and its object.

_SURROGATE, _ESCAPED_SURROGATE = re.compile("[\ud800-\udfff]"), re.compile(r"\\u[dD][89a-fA-F]")


def _parse(text: str, first_line: int) -> Any:
    try:
        found = json.loads(text.rstrip() or "{}")
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ValueError(f"line {line} is not valid JSON: {cause}.") from None
    except RecursionError:
        raise ValueError(f"line {first_line} nests its values too deeply.") from None
    if _ESCAPED_SURROGATE.search(text):  # JSON can hold half of an emoji, which UTF-8 cannot.
        mended, n_halves = _SURROGATE.subn("\ufffd", json.dumps(found, ensure_ascii=False))
        if n_halves:
            warnings.warn("Halves of characters, such as \\ud83d, became U+FFFD.", stacklevel=1)
            return json.loads(mended)
    return found


def _all_are(kind: type, values: Any) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _lists_of_rows(value: Any, column: str, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The outermost lists of objects that have the column, each with its dotted path."""
    if isinstance(value, list):
        if any(isinstance(row, dict) and has_name(row, column) for row in value):
            yield path[1:], value
            return
        value = dict(enumerate(value))
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from _lists_of_rows(inner, column, f"{path}.{key}")


def _records_in(document: Any, column: str) -> list[Any]:
    """The objects of a whole document, which has this column somewhere."""
    if isinstance(document, list):
        return document
    values = list(document.values())
    if fold_name(column) in map(fold_name, document):
        if _all_are(dict, values):  # {"text": {"0": "hi"}}
            keys = dict.fromkeys(key for cells in values for key in cells)
            return [{name: cells.get(key) for name, cells in document.items()} for key in keys]
        if _all_are(list, values):  # {"text": ["hi"]}
            return [dict(zip(document, row, strict=True)) for row in zip_longest(*values)]
        if not isinstance(document.get(column), list):  # JSON Lines of one row.
            return [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if "columns" in lists and _all_are(list, lists.get("data")):
        return [dict(zip(lists["columns"], row, strict=False)) for row in lists["data"]]
    if _all_are(dict, values) and all(has_name(row, column) for row in values):
        return values  # {"0": {"text": "hi"}}
    if tables := dict(_lists_of_rows(document, column)):  # {"data": [{"text": "hi"}]}
        if len(tables) > 1:
            raise ValueError(
                f"{len(tables)} of its lists have the column {column!r}, such as "
                f"{' and '.join(list(tables)[:2])}. Save the one that you mean as a file."
            )
        return tables.popitem()[1]
    if has_name(document, column):  # One row, with a nested field.
        return [document]
    # The error for the missing column names those of the likeliest rows.
    others = [rows for rows in (*lists.values(), values) if _all_are(dict, rows)]
    return others[0] if others else [document]


def _rows(records: Callable[[], Records]) -> Iterator[Row]:
    """Keys that differ only in case are one column, unless a row has both."""
    layouts: dict[tuple[str, ...], None] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise ValueError(
                f"row {number} is no JSON object. JSON must have an object for each row, or a "
                "list or an object for each column."
            )
        layouts[tuple(record)] = None
    counts = (Counter(map(fold_name, keys)) for keys in layouts)
    ambiguous = {name for count in counts for name in count if count[name] > 1}
    by_form: dict[str, str] = {}
    columns = {
        key: key if fold_name(key) in ambiguous else by_form.setdefault(fold_name(key), key)
        for keys in layouts
        for key in keys
    }
    yield 0, (header := list(dict.fromkeys(columns.values())))
    for number, record in records():
        cells = {columns[key]: cell for key, cell in record.items()}
        yield number, list(map(cells.get, header)) if record else []


def json_lines_rows(lines: Callable[[], Iterator[str]]) -> Iterator[Row]:
    return _rows(lambda: ((number, _parse(line, number)) for number, line in enumerate(lines(), 1)))


def json_document_rows(text: str, column: str) -> Iterator[Row]:
    records = _records_in(_parse(text, 1), column)
    return _rows(lambda: enumerate(records, 1))
