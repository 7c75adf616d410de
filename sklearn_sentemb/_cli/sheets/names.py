"""What a user's name for a column means: a column of the file, or a field that is nested in one."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ..._features.cells import folded
from .cells import is_blank


def fold_name(name: Any) -> str:
    """A column's name, without its case and stray spaces."""
    return "" if name is None else folded(str(name).replace("\ufeff", "").replace("\u200b", ""))


def find_name(keys: Collection[Any], name: str) -> tuple[list[int], str]:
    """The positions of the keys that match a name's longest dotted prefix, and the name's rest.

    Keys that match exactly are preferred to those that differ in case or spacing.
    """
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        start = ".".join(parts[:length])
        exact = [place for place, key in enumerate(keys) if key == start]
        form = fold_name(start)
        if places := exact or [i for i, key in enumerate(keys) if fold_name(key) == form != ""]:
            return places, ".".join(parts[length:])
    return [], name


def has_name(keys: Collection[Any], name: str) -> bool:
    return bool(find_name(keys, name)[0])


def nested_values(cell: Any, path: str) -> list[Any]:
    """The values at a dotted path. In a list, a number picks an item, and a name maps over all."""
    if not path:
        return [cell]
    if isinstance(cell, str):  # A CSV file or a sheet holds an object as JSON.
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        (places, rest), values = find_name(cell, path), list(cell.values())
        return [found for place in places for found in nested_values(values[place], rest)]
    if isinstance(cell, list):
        first, _, rest = path.partition(".")
        items, path = (cell[int(first) :][:1], rest) if first.isdecimal() else (cell, path)
        return [found for item in items for found in nested_values(item, path)]
    if not is_blank(cell):
        raise ValueError(f"{cell!r:.30} has no field {path!r}")
    return []
