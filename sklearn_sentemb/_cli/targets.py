"""Read a column of labels, tags or numbers."""

import re
import warnings
from typing import Any

from ..evaluation._data import split_tags
from .header import fold
from .tables import Table, as_text

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_FRACTIONAL = re.compile(r"[.,]\d*[1-9]")
_MOST_FRACTIONAL_LABELS = 10  # Ratings in half stars are still classes.


def _labels(table: Table, name: str) -> list[str]:
    labels = [text.strip() for text in table.texts(name)]
    if missing := [n for n, label in zip(table.numbers, labels, strict=True) if not label]:
        found = f"{len(missing)} rows have no {name!r}, first row {missing[0]}"
        raise ValueError(f"{found}. Fill or remove them.")
    return labels


def _numbers(table: Table, name: str) -> list[float]:
    values = _labels(table, name)
    for number, value in zip(table.numbers, values, strict=True):
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"Row {number} has {value!r} in {name!r}, which is no number.")
    commas = [value for value in values if "," in value]
    others = [value for value in values if "," not in value]
    has_points = any("." in value for value in others)
    has_hundreds = any(float(value) >= 100 for value in others)
    if commas and (has_points or (has_hundreds and all(map(_THOUSANDS.fullmatch, commas)))):
        raise ValueError(
            f"In {name!r}, the comma of {commas[0]} may or may not be a decimal mark. Use points."
        )
    return [float(value.replace(",", ".")) for value in values]


def _tags(table: Table, name: str) -> list[frozenset[Any]]:
    cells = [cell if isinstance(cell, list) else as_text(cell) for cell in table.cells[name]]
    return [frozenset(filter(None, map(as_text, split_tags(cell)))) for cell in cells]


def _warn_of_look_alikes(labels: set[str], name: str) -> None:
    first_by_form: dict[str, str] = {}
    for label in sorted(labels):
        if (first := first_by_form.setdefault(fold(label), label)) != label:
            message = f"In {name!r}, {first!a} and {label!a} look alike, but count as two values."
            warnings.warn(message, stacklevel=1)
            return


def read_targets(table: Table, name: str, task: str) -> list[Any]:
    if task == "regression":
        return _numbers(table, name)
    has_tags = task == "multilabel"
    targets: list[Any] = _tags(table, name) if has_tags else _labels(table, name)
    _warn_of_look_alikes(set().union(*targets) if has_tags else set(targets), name)
    return targets


def infer_task(table: Table, name: str, has_pairs: bool) -> str:
    """Regression for numbers beside pairs, and for many fractional ones. Tags are never guessed."""
    if any(isinstance(cell, list) for cell in table.cells[name]):
        raise ValueError(f"{name!r} holds lists. If they are tags, pass --task multilabel.")
    labels = _labels(table, name)
    numbers = list(filter(_NUMBER.fullmatch, labels))
    is_continuous = len(set(filter(_FRACTIONAL.search, numbers))) > _MOST_FRACTIONAL_LABELS
    is_numeric = 2 * len(numbers) >= len(labels)
    return "regression" if is_numeric and (has_pairs or is_continuous) else "classification"


def other_task_hint(labels: list[str]) -> str | None:
    """Advice for classes that could be read another way."""
    distinct = set(labels)
    if all(map(_NUMBER.fullmatch, distinct)):
        return (
            "--task regression would take these labels as amounts." if len(distinct) > 2 else None
        )
    if any(len(split_tags(label)) > 1 for label in distinct):
        return "Some labels look like lists of tags: --task multilabel would split them."
    return None
