"""Read a column of labels, tags or numbers."""

import re
import warnings
from collections import Counter
from typing import Any

from ..evaluation._task import NUMBER, split_tags
from .header import fold
from .tables import Table, as_text

_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def _labels(table: Table, name: str) -> list[str]:
    labels = [text.strip() for text in table.texts(name)]
    if missing := [n for n, label in zip(table.numbers, labels, strict=True) if not label]:
        found = f"{len(missing)} rows have no {name!r}, first row {missing[0]}"
        raise ValueError(f"{found}. Fill or remove them.")
    return labels


def _numbers(table: Table, name: str) -> list[float]:
    values = _labels(table, name)
    for number, value in zip(table.numbers, values, strict=True):
        if not NUMBER.fullmatch(value):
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


def target_cells(table: Table, name: str) -> list[Any]:
    """Each row's list, or else its text."""
    return [cell if isinstance(cell, list) else as_text(cell) for cell in table.cells[name]]


def _tags(table: Table, name: str) -> list[frozenset[Any]]:
    cells = target_cells(table, name)
    return [frozenset(filter(None, map(as_text, split_tags(cell)))) for cell in cells]


def _form(label: str) -> str:
    """Labels with one form differ only in case, spacing, Unicode form, or a trailing ".0"."""
    return label.split(".")[0] if re.fullmatch(r"-?\d+\.0+", label) else fold(label)


def _usual_spellings(labels: list[str], name: str) -> dict[str, str]:
    """For each label, the commonest of those that look like it."""
    by_form: dict[str, str] = {}
    usual = {one: by_form.setdefault(_form(one), one) for one, _ in Counter(labels).most_common()}
    if merged := [f"{one!r} as {other!r}" for one, other in usual.items() if one != other]:
        rest = f", and {len(merged) - 3} more" if len(merged) > 3 else ""
        message = (
            f"In {name!r}, labels that look alike count as one: {', '.join(merged[:3])}{rest}."
        )
        warnings.warn(message, stacklevel=1)
    return usual


def read_targets(tables: list[Table], name: str, task: str) -> list[list[Any]]:
    """The targets of each table. All of them spell a label alike."""
    if task == "regression":
        return [_numbers(table, name) for table in tables]
    if task == "multilabel":
        tags = [_tags(table, name) for table in tables]
        usual = _usual_spellings(
            [tag for rows in tags for row in rows for tag in sorted(row)], name
        )
        return [[frozenset(map(usual.get, row)) for row in rows] for rows in tags]
    labels = [_labels(table, name) for table in tables]
    usual = _usual_spellings([label for rows in labels for label in rows], name)
    return [[usual[label] for label in rows] for rows in labels]
