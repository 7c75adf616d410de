"""The one rule for what `y` means, in Python and on the command line."""

import ast
import json
import math
import re
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from .._features.numbers import NumberFormat
from .._text.containers import is_missing
from .._utils.arrays import Array
from .._utils.errors import NeedsSetting
from .._utils.params import is_number

TASKS = "classification", "multilabel", "regression"

_CODE = re.compile(r"0\d+")  # Such as a postcode.
_MOST_NUMBERED_CLASSES = 10
_MOST_CONSECUTIVE_CLASSES = 20
_BITS = {f"{bit}{fraction}": bit for bit in (0, 1) for fraction in ("", ".", ".0")}
_COLLECTIONS = tuple, list, set, frozenset, dict

_PRINTED_STRINGS = re.compile(r"""\s*(\[\s*(null,\s*)*)?[\[{]\s*(null,\s*)*["']""")
_PRINTED_OBJECT = re.compile(r"""\s*\[?\s*\{\s*["']""")
_PRINTED_NUMBERS = re.compile(r"\s*\[[-\d.,\s]*\]\s*")
_SEPARATORS = ",;|\n，；｜、"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TAG = re.compile(rf"""\s*({_QUOTED})(?=\s*(?:[{_SEPARATORS}"']|$))|([^{_SEPARATORS}]+)""")
_HASH = re.compile(r"(?<=\S)#(?=\w)")  # doccano's separator.


def _unquoted(tag: str) -> str:
    """As JSON or as Python writes a string."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return str(parse(tag))
    return tag[1:-1]


def is_list(value: Any) -> bool:
    """Whether it is a collection, or a printed one of strings or of numbers."""
    if not isinstance(value, str):
        return isinstance(value, _COLLECTIONS)
    return (
        _PRINTED_STRINGS.match(value) is not None or _PRINTED_NUMBERS.fullmatch(value) is not None
    )


def _items(value: Any) -> list[Any]:
    """The values at any depth. An object of one field, like {"choices": []}, is that field."""
    if isinstance(value, dict) and len(value) > 1:
        raise ValueError(
            f"A label has the fields {list(value)!r:.200}. Take the one that you mean; on the "
            "command line, add its name to the column's, after a dot."
        )
    if not isinstance(value, _COLLECTIONS):
        return [] if is_missing(value) else [value]
    members = value.values() if isinstance(value, dict) else value
    return [item for member in members for item in _items(member)]


def _parsed(text: str) -> Any:
    """The collection that a text spells in JSON, or the object in Python's way, or else itself."""
    if _PRINTED_STRINGS.match(text):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str, parse_float=str)
    if _PRINTED_OBJECT.match(text):
        with suppress(ValueError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    return text


def split_tags(value: Any) -> list[Any]:
    """From a collection of tags, or from a text such as "billing, refund" or "['Food, Drink']"."""
    if isinstance(value := _parsed(value) if isinstance(value, str) else value, _COLLECTIONS):
        tags = (tag.strip() if isinstance(tag, str) else tag for tag in _items(value))
        return [tag for tag in tags if tag != ""]
    if not isinstance(value, str):
        return [] if is_missing(value) else [value]
    if _PRINTED_NUMBERS.fullmatch(text := value.strip()):
        return re.findall(r"[^][,\s]+", text)  # NumPy prints no commas.
    text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    tags = (_unquoted(quoted) if quoted else plain for quoted, plain in _TAG.findall(text))
    return list(filter(None, map(str.strip, tags)))


def _split_at_hashes(tag: Any, alone: set[Any]) -> list[Any]:
    """As doccano joins tags. "C#" and "issue#7" are one tag, and so is any of unknown parts."""
    parts = _HASH.split(tag) if isinstance(tag, str) else [tag]
    if len(parts) > 1 and alone.intersection(parts):
        return parts if all(part in alone or not part.isdecimal() for part in parts) else [tag]
    return [tag]


def tags_by_row(values: list[Any]) -> list[list[Any]]:
    """The tags of a whole column, whose other cells tell how a plain text is to be read."""
    rows = list(map(split_tags, values))
    if any(isinstance(one, _COLLECTIONS) or _PRINTED_OBJECT.match(str(one)) for one in values):
        # Label Studio writes a row's only tag without an object around it.
        is_whole = [isinstance(one, str) and not is_list(one) for one in values]
        return [
            [value.strip()] if whole and tags else tags
            for value, whole, tags in zip(values, is_whole, rows, strict=True)
        ]
    alone = {tags[0] for tags in rows if len(tags) == 1}
    return [
        tags if is_list(value) else [part for tag in tags for part in _split_at_hashes(tag, alone)]
        for value, tags in zip(values, rows, strict=True)
    ]


def _is_single(tags: list[Any]) -> bool:
    """Several annotators may give a row the same label."""
    return len(tags) < 2 or (all(tag == tags[0] for tag in tags) and as_number(tags[0]) is None)


def without_lists(values: list[Any]) -> list[Any]:
    """A list of one label stands for that label, and an empty list for a missing one."""
    lists = {row: split_tags(value) for row, value in enumerate(values) if is_list(value)}
    singles = {row: next(iter(tags), None) for row, tags in lists.items() if _is_single(tags)}
    return [singles.get(row, value) for row, value in enumerate(values)]


def indicator_matrix(values: list[Any]) -> Array | None:
    """The rows as a matrix, if each is a list of 0 and 1 with a place for each tag."""
    rows = []
    for value in values:
        cells = split_tags(value) if isinstance(value, tuple | str) else []
        rows.append([_BITS.get(cell) if isinstance(cell, str) else cell for cell in cells])
        if not 1 < len(cells) == len(rows[0]) or any(cell not in (0, 1) for cell in rows[-1]):
            return None
    return np.array(rows, np.int8)


def as_number(value: Any, written: NumberFormat | None = None) -> float | None:
    """The number that a value is, or spells in its column's format, if any."""
    if not isinstance(value, str):
        return float(value) if is_number(value) else None
    number = (written or NumberFormat()).read(value)
    return None if math.isnan(number) or _CODE.fullmatch(value.strip()) else number


def read_spelled_numbers(values: list[Any]) -> list[Any]:
    """A column of targets with numbers in place of the texts that spell one."""
    written = NumberFormat.of(values)
    numbers = {text: written.read(text) for text in {one for one in values if isinstance(one, str)}}
    known = {text: number for text, number in numbers.items() if not math.isnan(number)}
    commas = sorted(text for text in known if "," in text)
    if commas and all(map(NumberFormat().is_guess, commas)) and not written.decimal_comma:
        finding = f"The comma of {commas[0]} may or may not be a decimal mark"
        others = [abs(number) for text, number in known.items() if "," not in text]
        if not others:  # Only the scale is in doubt.
            warnings.warn(f"{finding}. It is read as {known[commas[0]]:g}.", stacklevel=1)
        elif max(others) < 100 and not written.units:  # Thousands would dwarf them.
            raise ValueError(f"{finding}. Write decimals with a point, and no other marks.")
    return [known.get(value, value) if isinstance(value, str) else value for value in values]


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


def _task_of_labels(labels: Counter[str], n_rows: int) -> str:
    """Labels with separators are tags if their parts also occur alone."""
    tags = dict(zip(labels, map(set, tags_by_row(list(labels))), strict=True))
    alone = {tag for some in tags.values() if len(some) == 1 for tag in some}
    parts = Counter(tag for some in tags.values() if len(some) > 1 for tag in some)
    n_alone = len(alone & parts.keys())
    if not n_alone and max(parts.values(), default=1) == 1:
        return "classification"
    # In a partly labelled column, a slip of the labeller would make every empty cell "no tag".
    n_lists = sum(count for label, count in labels.items() if len(tags[label]) > 1)
    may_be_slips = 10 * n_lists < labels.total() < n_rows / 2
    if 2 * n_alone > len(parts) and not may_be_slips:
        return "multilabel"
    example = min(label for label in labels if len(tags[label]) > 1)
    finding = f"Labels such as {example!r:.60} may be classes or lists of tags"
    raise _ambiguous(finding, "classification", "multilabel")


def _check_commas(spellings: set[str]) -> None:
    lists = sorted(text for text in spellings if "," in text)
    if lists and all(set(text.split(",")) <= spellings for text in lists):
        finding = f"Values such as {lists[0]!r} may be decimals or lists of tags"
        raise _ambiguous(finding, "regression", "multilabel")


def _check_versions(spellings: set[str]) -> None:
    for text in sorted(spellings):
        if re.fullmatch(r"\d+\.[1-9]", text) and f"{text}0" in spellings:
            finding = f"Values such as {text!r} and '{text}0' may be versions or one amount"
            raise _ambiguous(finding, "classification", "regression")


def _metric_module(scoring: Any) -> str:
    return str(getattr(getattr(get_scorer(scoring), "_score_func", None), "__module__", ""))


def infer_task(values: list[Any], has_pairs: bool, scoring: Any = None) -> str:
    """Raise a ValueError that names `task` where the values can be read in two ways."""
    if (metric := _metric_module(scoring)) == "sklearn.metrics._regression":
        return "regression"
    if any(map(is_list, singles := without_lists(values))):
        return _task_of_collections(values)
    is_listed, values = any(map(is_list, values)), singles
    counts = Counter(value for value in values if not is_missing(value) and value != "")
    written = NumberFormat.of(counts)
    numbers = {one: number for one in counts if (number := as_number(one, written)) is not None}
    spellings = Counter(value.strip() for value in counts.elements() if isinstance(value, str))
    # A few other values among numbers are faults, which reading them as numbers will name.
    if 2 * sum(counts[value] for value in numbers) <= counts.total():
        return "classification" if is_listed else _task_of_labels(spellings, len(values))
    _check_commas(set(spellings))
    if not metric and len(counts) <= _MOST_CONSECUTIVE_CLASSES:
        _check_versions(set(spellings))
    # A few amounts that repeat are names, as "$9.99" is of a plan.
    is_named = written.units and len(counts) <= min(_MOST_NUMBERED_CLASSES, counts.total() / 2)
    if is_named or metric in ("sklearn.metrics._classification", "sklearn.metrics._ranking"):
        return "classification"
    return _task_of_numbers(set(numbers.values()), has_pairs)
