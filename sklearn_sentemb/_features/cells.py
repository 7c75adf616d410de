"""The cells of a column, whichever library holds them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np

from .._text.containers import distinct_objects, is_missing
from .._utils.arrays import Array

COLLECTIONS = list, np.ndarray, tuple, set, dict, bytes

_NO_VALUE = {"", "-", "--", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null"}
_WHOLE = re.compile(r"(-?\d+)\.0+")


def folded(value: Any) -> str:
    """Without differences of case, spacing and width."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def spelling(value: Any) -> str:
    """One string for all the ways to write a value, such as 1, 1.0 and " 1"."""
    if is_missing(value):
        return ""
    text = folded(value.total_seconds() if isinstance(value, timedelta) else value)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def is_empty(value: Any) -> bool:
    """Whether it is missing or blank, or is what programs write for a missing value."""
    if isinstance(value, str):
        return len(text := value.strip()) <= 4 and folded(text) in _NO_VALUE
    return not len(value) if isinstance(value, COLLECTIONS) else is_missing(value)


def are_empty(cells: list[Any]) -> Array:
    """Each distinct string is judged once."""
    if len(cells) > 1 and set(map(type, cells)) == {str}:
        return np.fromiter(map(cache(is_empty), cells), bool, len(cells))
    return np.fromiter(map(is_empty, cells), bool, len(cells))


def as_objects(values: Iterable[Any]) -> Array:
    """Unlike `np.array`, it keeps each list as one cell."""
    return np.fromiter(values, object)


def values_of(series: Any) -> Array:
    """A pandas or polars column as an array of one dimension."""
    if not isinstance(dtype := series.dtype, np.dtype):
        if getattr(dtype, "tz", None):
            return np.asarray(series.to_numpy("datetime64[us]"))
        if re.match("Array|Struct|U?Int128", str(dtype)):  # NumPy has no such cells.
            return as_objects(series.to_list())
    return np.asarray(getattr(series, "array", series))  # In pandas, this is far quicker.


def distinct(values: Array) -> tuple[list[Any], Array]:
    """The distinct values, and each cell's place among them."""
    if values.dtype.kind not in "biuf" or len(values) == 1:
        return distinct_objects(values.tolist())
    found, codes = np.unique(values, return_inverse=True)
    return found.tolist(), codes.astype(np.int32)


def typed_numbers(values: Array) -> Array | None:
    """The values as floats, if their type says so. Dates and durations become seconds."""
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    return values.astype(float) if values.dtype.kind in "biuf" else None
