"""The one rule for what `y` means, in Python and on the command line."""

import ast
import json
import re
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from .._text.containers import is_missing
from .._utils.arrays import Array
from .._utils.errors import NeedsSetting
from .._utils.params import is_number

TASKS = "classification", "multilabel", "regression"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

_CODE = re.compile(r"0\d+")  # Such as a postcode.
_MOST_NUMBERED_CLASSES = 10
_MOST_CONSECUTIVE_CLASSES = 20
_COLLECTIONS = tuple, list, set, frozenset

_PRINTED_STRINGS = re.compile(r"""\s*\[\s*["']""")
_PRINTED_NUMBERS = re.compile(r"\s*\[[-\d.,\s]*\]\s*")
_SEPARATORS = ",;|\n，；｜、"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TAG = re.compile(rf"""\s*({_QUOTED})(?=\s*(?:[{_SEPARATORS}"']|$))|([^{_SEPARATORS}]+)""")


def _unquoted(tag: str) -> str:
    """As JSON or as Python writes a string."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return str(parse(tag))
    return tag[1:-1]


def _is_list(value: Any) -> bool:
    """Whether it is a collection, or a printed list of strings or of numbers."""
    if not isinstance(value, str):
        return isinstance(value, _COLLECTIONS)
    return (
        _PRINTED_STRINGS.match(value) is not None or _PRINTED_NUMBERS.fullmatch(value) is not None
    )


def split_tags(value: Any) -> list[Any]:
    """From a collection of tags, or from a text such as "billing, refund" or "['Food, Drink']"."""
    if isinstance(value, _COLLECTIONS):
        return list(value)
    if not isinstance(value, str):
        return [] if is_missing(value) else [value]
    if _PRINTED_NUMBERS.fullmatch(text := value.strip()):
        return re.findall(r"[^][,\s]+", text)  # NumPy prints no commas.
    text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    tags = (_unquoted(quoted) if quoted else plain for quoted, plain in _TAG.findall(text))
    return list(filter(None, map(str.strip, tags)))


def indicator_matrix(values: list[Any]) -> Array | None:
    """The rows as a matrix, if each is a list of 0 and 1 with a place for each tag."""
    rows = []
    for value in values:
        cells = split_tags(value) if isinstance(value, tuple | str) else []
        rows.append([as_number(cell) if isinstance(cell, str) else cell for cell in cells])
        if not 1 < len(cells) == len(rows[0]) or any(cell not in (0, 1) for cell in rows[-1]):
            return None
    return np.array(rows, np.int8)


def as_number(value: Any) -> float | None:
    """The number that a value is or spells, if any."""
    if isinstance(value, str) and NUMBER.fullmatch(text := value.strip()):
        return None if _CODE.fullmatch(text) else float(text.replace(",", "."))
    return float(value) if is_number(value) else None


def _ambiguous(finding: str, *tasks: str) -> ValueError:
    choices = " or ".join(f'task="{task}"' for task in tasks)
    return NeedsSetting(f"{finding}. Say which they are, with {choices}.", "task")


def _task_of_numbers(numbers: set[float], has_pairs: bool) -> str:
    if any(number % 1 for number in numbers):
        return "regression"
    if len(numbers) <= 2:
        return "classification"
    if has_pairs and len(numbers) > 3:  # Three may be entailment, neutral and contradiction.
        return "regression"
    is_consecutive = min(numbers) in (0, 1) and max(numbers) - min(numbers) == len(numbers) - 1
    most = _MOST_CONSECUTIVE_CLASSES if is_consecutive else _MOST_NUMBERED_CLASSES
    if len(numbers) <= most and not has_pairs:
        return "classification"
    finding = f"The {len(numbers):,} whole numbers to predict may be classes or amounts"
    raise _ambiguous(finding, "classification", "regression")


def _task_of_collections(values: list[Any]) -> str:
    rows = list(map(split_tags, values))
    cells = [cell for row in rows for cell in row]
    is_table = len(set(map(len, rows))) == 1 and all(isinstance(row, tuple) for row in values)
    if indicator_matrix(values) is not None or not (is_table and all(map(is_number, cells))):
        return "multilabel"
    if any(cell % 1 for cell in cells):
        return "regression"
    raise _ambiguous("The rows of whole numbers may be tags or amounts", "multilabel", "regression")


def _task_of_labels(labels: set[str]) -> str:
    """Labels with separators are tags if their parts also occur alone."""
    tags = {label: set(split_tags(label)) for label in labels}
    alone = {tag for some in tags.values() if len(some) == 1 for tag in some}
    parts = Counter(tag for some in tags.values() if len(some) > 1 for tag in some)
    n_alone = len(alone & parts.keys())
    if not n_alone and max(parts.values(), default=1) == 1:
        return "classification"
    if 2 * n_alone > len(parts):
        return "multilabel"
    example = min(label for label in labels if len(tags[label]) > 1)
    finding = f"Labels such as {example!r:.60} may be classes or lists of tags"
    raise _ambiguous(finding, "classification", "multilabel")


def _check_commas(spellings: set[str]) -> None:
    lists = sorted(text for text in spellings if "," in text)
    if lists and all(set(text.split(",")) <= spellings for text in lists):
        finding = f"Values such as {lists[0]!r} may be decimals or lists of tags"
        raise _ambiguous(finding, "regression", "multilabel")


def _metric_module(scoring: Any) -> str:
    return str(getattr(getattr(get_scorer(scoring), "_score_func", None), "__module__", ""))


def infer_task(values: list[Any], has_pairs: bool, scoring: Any = None) -> str:
    """Raise a ValueError that names `task` where the values can be read in two ways."""
    if (metric := _metric_module(scoring)) == "sklearn.metrics._regression":
        return "regression"
    if any(map(_is_list, values)):
        return _task_of_collections(values)
    counts = Counter(value for value in values if not is_missing(value) and value != "")
    numbers = {value: number for value in counts if (number := as_number(value)) is not None}
    spellings = {value.strip() for value in counts if isinstance(value, str)}
    # A few other values among numbers are faults, which reading them as numbers will name.
    if 2 * sum(counts[value] for value in numbers) <= counts.total():
        return _task_of_labels(spellings)
    _check_commas(spellings)
    if metric in ("sklearn.metrics._classification", "sklearn.metrics._ranking"):
        return "classification"
    return _task_of_numbers(set(numbers.values()), has_pairs)
