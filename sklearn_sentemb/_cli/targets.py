"""Read the columns of labels, tags or numbers."""

import math
import re
import warnings
from collections import Counter
from itertools import islice
from typing import Any

from .._base.task import (
    as_number,
    indicator_matrix,
    infer_task,
    is_list,
    read_spelled_numbers,
    tags_by_row,
    without_lists,
)
from .._utils.errors import require
from .sheets.names import fold_name
from .sheets.reader import Sheet

_IS_SET = {"1": 1, "true": 1, "yes": 1, "x": 1, "0": 0, "false": 0, "no": 0, "": 0}
_TAGS_ADVICE = "Several label columns must each be a tag, with 0 and 1, or else all be numbers."


def _labels(sheet: Sheet, name: str) -> list[str]:
    """Each row's one label or number, which is empty if it has none."""
    labels = [str(one or "").strip() for one in without_lists(sheet.texts(name))]
    for number, label in zip(sheet.numbers, labels, strict=True):
        if is_list(label):
            raise ValueError(
                f"Row {number} has several labels in {name!r}: {label:.60}. Keep one, or learn "
                "them as tags with compare --task multilabel."
            )
    return labels


def filled(sheet: Sheet, name: str) -> list[str]:
    labels = _labels(sheet, name)
    if missing := [n for n, label in zip(sheet.numbers, labels, strict=True) if not label]:
        found = f"{len(missing)} rows have no {name!r}, first row {missing[0]}"
        raise ValueError(f"{found}. Fill or remove them.")
    return labels


def _numbers(sheet: Sheet, name: str) -> list[float]:
    values = read_spelled_numbers(filled(sheet, name))
    for number, value in zip(sheet.numbers, values, strict=True):
        if isinstance(value, str):
            raise ValueError(
                f"Row {number} has {value!r} in {name!r}, which is no number, or is written unlike "
                "the others."
            )
    *others, last = values
    is_largest = len(others) > 3 and abs(last) > max(map(abs, others))
    if is_largest and math.isclose(last, sum(others)):  # It would outweigh every other row.
        raise ValueError(f"Row {sheet.numbers[-1]} is the total of {name!r}. Remove it.")
    return values


def _tags(sheets: list[Sheet], name: str) -> list[list[frozenset[Any]]]:
    rows = tags_by_row([cell for sheet in sheets for cell in sheet.texts(name)])
    usual = _usual_spellings([str(tag) for row in rows for tag in row], name)
    tags = (frozenset(usual[str(tag)] for tag in row) for row in rows)
    return [list(islice(tags, len(sheet.numbers))) for sheet in sheets]


def label_form(label: str) -> str:
    """Labels of one form differ only in case, spacing, Unicode form, or a trailing ".0" or "."."""
    if re.fullmatch(r"-?\d+\.0+", label):
        return label.split(".")[0]
    return re.sub(r"(?<=\w)[.。]$", "", fold_name(label))


def _usual_spellings(labels: list[str], name: str) -> dict[str, str]:
    """For each label, the commonest of those that look like it."""
    by_form: dict[str, str] = {}
    usual = {
        one: by_form.setdefault(label_form(one), one) for one, _ in Counter(labels).most_common()
    }
    if merged := [f"{one!r} as {other!r}" for one, other in usual.items() if one != other]:
        rest = f", and {len(merged) - 3} more" if len(merged) > 3 else ""
        listed = ", ".join(merged[:3]) + rest
        warnings.warn(f"In {name!r}, labels that look alike count as one: {listed}.", stacklevel=1)
    return usual


def as_known(labels: list[Any], known: list[Any]) -> list[Any]:
    """The labels, spelled as a model has those that look like one of its own."""
    spellings = {label_form(str(one)): one for one in known}
    exact = {str(one): one for one in known}
    return [exact.get(one, spellings.get(label_form(str(one)), one)) for one in labels]


def read_targets(sheets: list[Sheet], name: str, task: str) -> list[list[Any]]:
    """The targets of each sheet. All of them spell a label alike, and a missing one is None."""
    if task == "regression":
        return [_numbers(sheet, name) for sheet in sheets]
    if task == "multilabel":
        if all(indicator_matrix(sheet.texts(name)) is not None for sheet in sheets):
            return [sheet.texts(name) for sheet in sheets]
        return _tags(sheets, name)
    labels = [_labels(sheet, name) for sheet in sheets]
    usual = _usual_spellings([label for rows in labels for label in rows if label], name)
    return [[usual.get(label) for label in rows] for rows in labels]


def check_no_tags(sheet: Sheet, name: str, labels: list[Any], named: list[str]) -> None:
    """Refuse a label that lists two others, unless the user has `named` it as a class."""
    distinct = list(dict.fromkeys([*filter(None, labels), *named]))
    forms = set(map(label_form, distinct))
    for label, tags in zip(distinct, tags_by_row(distinct), strict=True):
        if label not in named and len(forms.intersection(map(label_form, tags))) > 1:
            raise ValueError(
                f"Row {sheet.numbers[labels.index(label)]} has several labels in {name!r}: "
                f"{label:.60}. Keep one, or name it in --classes if it is one class."
            )


def flags(sheet: Sheet, name: str, advice: str = _TAGS_ADVICE) -> list[int]:
    """A column of yes and no, such as one that says whether each row has a tag."""
    forms = [label_form(text.strip()) for text in sheet.texts(name)]
    for number, form in zip(sheet.numbers, forms, strict=True):
        if form not in _IS_SET:
            raise ValueError(
                f"Row {number} has {form!r} in {name!r}, where yes or no belongs. {advice}"
            )
    return list(map(_IS_SET.__getitem__, forms))


def read_label_columns(sheets: list[Sheet], names: list[str], task: str) -> list[Any]:
    """The `y` of each sheet. Of several columns, each is one tag or one regression target."""
    if len(names) == 1:
        return read_targets(sheets, names[0], task)
    if task == "classification":
        raise ValueError("Classes need one --label. Several are tags, or numbers.")
    read, frame = _numbers if task == "regression" else flags, require("pandas", "cli").DataFrame
    return [frame({name: read(sheet, name) for name in names}) for sheet in sheets]


def task_of(sheet: Sheet, names: list[str], has_pairs: bool, scoring: str | None) -> str:
    if len(names) == 1:
        return infer_task(sheet.texts(names[0]), has_pairs, scoring)
    forms = {label_form(text.strip()) for name in names for text in sheet.texts(name)}
    others = forms - _IS_SET.keys()
    return "regression" if others and None not in map(as_number, others) else "multilabel"
