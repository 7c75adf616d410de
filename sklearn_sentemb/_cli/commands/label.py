"""sentemb label"""

import tempfile
import warnings
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._base.task import without_lists
from ..._meta.labelling import first_to_label
from ..._meta.teaching import frozen_part
from ..._methods import made_portable, named_embedder, within_size
from ..._neighbors.copies import number_copies
from ..._text.containers import take
from ..._utils.arrays import Array
from .. import options
from ..inputs import data_file, note, read_rows, text_columns
from ..methods import training_settings
from ..model_file import ModelFile
from ..rounds import (
    CLUSTER,
    CLUSTER_NAME,
    FEWEST_RANDOM,
    LABEL,
    RANDOM,
    RESULTS,
    TYPICAL,
    check_nothing_typed_is_lost,
    drawn_random_rows,
    is_of_a_round,
    mixed_order,
    names_of_typical_rows,
    with_interval,
)
from ..sheets.cells import Columns, cells_of, is_blank
from ..sheets.names import fold_name
from ..sheets.reader import Sheet
from ..sheets.writer import SUFFIXES, Results, write_rows
from ..targets import check_no_tags, read_targets

_TEACHERS = {"hybrid": "few-shot-hybrid", "tuned": "few-shot"}
_FOR_A_MODEL = "labels of at least 2 classes, or the names of the --classes"


def add_label(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts", required=True)
    parser.add_argument(
        "--label", metavar="COL", help='a column in which some rows have a label (default: "label")'
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the classes' names, with spaces or commas between them; each may have a "
        'description: "card=a lost bank card"',
    )
    parser.add_argument(
        "--teacher",
        choices=_TEACHERS,
        default="hybrid",
        help="default: hybrid. tuned is better with a handful of labels; it needs PyTorch",
    )
    options.add_output(parser)
    options.add_saving(parser, "save the model, for sentemb predict")
    options.add_portable(parser)
    parser.add_argument(
        "--hub-model", metavar="NAME", help="the teacher's transformer; or a folder"
    )
    parser.add_argument("--cache", metavar="FOLDER", help="keep its work for the next round")
    options.add_training(parser)


def _descriptions(classes: list[str] | None, labels: list[Any]) -> dict[str, str] | None:
    """Each class's description. A class that the file also has keeps the file's spelling."""
    if not classes:
        return None
    if len(classes) == 1 and "=" not in classes[0]:
        classes = classes[0].split(",")
    spellings = {fold_name(label): label for label in labels if label is not None}
    parts = (map(str.strip, one.partition("=")) for one in classes)
    return {spellings.get(fold_name(name), name): phrase or name for name, _, phrase in parts}


def _label_column(args: Namespace, sheet: Sheet) -> str | None:
    """--label, or else "label". None if the file has a column of that name for something else."""
    if args.label or LABEL not in sheet.wanted:
        return str(args.label or LABEL)
    cells, name = without_lists(sheet.texts(LABEL)), sheet.spellings[LABEL]
    if not (forms := {fold_name(cell) for cell in cells if not is_blank(cell)}):
        return LABEL
    classes = set(map(fold_name, _descriptions(args.classes, []) or forms))
    if RANDOM in sheet.wanted or (any(map(is_blank, cells)) and forms & classes):
        note(f"The labels in {name!r} are taken as given. --label names another column.")
        return LABEL
    warnings.warn(
        f"The column {name!r} is not used, since it is full or has none of the --classes. To learn "
        f"from it, pass --label {name}.",
        stacklevel=1,
    )
    return None


def _with_column(sheet: Sheet, name: str, cells: list[Any]) -> Sheet:
    """The cells replace those of that column, or are a new last one."""
    spelling = sheet.spellings.get(name, name)
    kept = [(one, cells if one == spelling else column) for one, column in sheet.kept]
    kept += [] if spelling in dict(kept) else [(spelling, cells)]
    spellings = sheet.spellings | {name: spelling}
    return Sheet(sheet.numbers, sheet.wanted | {name: cells}, spellings, kept)


def _with_cluster_names(sheet: Sheet, column: str | None) -> Sheet:
    """Move the clusters' names to their typical rows, where later rounds can correct them."""
    if not (names := names_of_typical_rows(sheet)):
        return sheet
    if column is None:
        raise ValueError(
            "The clusters' names need a column to go to. Name an empty one with --label."
        )
    cells = list(cells_of(sheet.wanted[column]))
    n_typical, names = len(names), {row: one for row, one in names.items() if is_blank(cells[row])}
    note(f"{len(names):,} typical rows get the name of their cluster as their label.")
    if n_kept := n_typical - len(names):
        note(f"Another {n_kept:,} keep the label that they have.")
    sheet = _with_column(sheet, column, [names.get(row, cell) for row, cell in enumerate(cells)])
    return _with_column(sheet, CLUSTER_NAME, [None] * len(cells))


def _suggestions(model: Any, texts: list[str], labels: list[Any]) -> Results:
    """They stay empty for a row that has neither a text nor a label."""
    is_empty = [is_blank(text) and one is None for text, one in zip(texts, labels, strict=True)]
    return {
        "suggestion": np.where(is_empty, None, model.transduction_),
        "confidence": np.ma.masked_where(is_empty, model.confidences_.round(4)),
    }


def _accuracy(model: Any, texts: list[str], labels: list[Any], is_random: Array) -> str:
    """Fit it again without the labelled random rows, or a third of them if they are most labels."""
    has_label = np.array([label is not None for label in labels])
    if len(tested := np.flatnonzero(is_random & has_label)) < FEWEST_RANDOM:
        return f"Its accuracy is known once {FEWEST_RANDOM} rows of the {RANDOM} have a label."
    copies, n_right = number_copies(texts), 0.0
    for test in np.array_split(tested, 1 if 3 * len(tested) <= has_label.sum() else 3):
        rows = np.flatnonzero(~np.isin(copies, copies[test]))
        if not model.descriptions and len(set(take(labels, rows)) - {None}) < 2:
            return "Its accuracy is known once more rows have a label."
        fitted = clone(model).fit(take(texts, rows), take(labels, rows))
        n_right += len(test) * fitted.score(take(texts, test), take(labels, test))
    accuracy = with_interval(n_right / len(tested), len(tested))
    return f"On {len(tested):,} random rows that it has not seen, its accuracy is {accuracy}."


def _without_last_round(sheet: Sheet) -> Columns:
    replaced = [*RESULTS, RANDOM] if is_of_a_round(sheet) else [RANDOM]
    return [(name, column) for name, column in sheet.kept if fold_name(name) not in replaced]


def _read_labels(args: Namespace, sheet: Sheet) -> tuple[Sheet, str | None, list[Any]]:
    """The sheet as it is passed on, the name of its column of labels, and the labels."""
    if (column := _label_column(args, sheet)) and column not in sheet.wanted:
        if is_of_a_round(sheet):
            raise ValueError("This sheet is from an earlier round. Name its labels with --label.")
        sheet = _with_column(sheet, column, [None] * len(sheet.numbers))
    if is_of_a_round(sheet) and RANDOM not in sheet.wanted:
        warnings.warn(f"The column {RANDOM} is missing, so a new sample is drawn.", stacklevel=1)
    sheet = _with_cluster_names(sheet, column)
    if column is None:
        return sheet, column, [None] * len(sheet.numbers)
    (labels,) = read_targets([sheet], column, "classification")
    check_no_tags(sheet, column, labels, list(_descriptions(args.classes, labels) or {}))
    if single := [name for name, count in Counter(filter(None, labels)).items() if count == 1]:
        note(f"These classes have only one row, so check their spelling: {single!r:.300}")
    return sheet, column, labels


def _run_round(args: Namespace, cache: str) -> None:
    megabytes = options.size_for_estimator(args)
    columns, others = text_columns(args), [args.label] if args.label else []
    optional = LABEL, RANDOM, *RESULTS, CLUSTER, TYPICAL, CLUSTER_NAME
    reading: Any = {"keeps_all": True, "in_batches": False, "optional": optional}
    ((texts, sheet),) = read_rows(data_file(args), columns, others, **reading)
    sheet, column, labels = _read_labels(args, sheet)
    check_nothing_typed_is_lost(args.output, columns, sheet, column or LABEL)
    settings = {"model": args.hub_model or "auto", "memory": cache, **training_settings(args)}
    descriptions, rng = _descriptions(args.classes, labels), np.random.default_rng(args.seed)
    model = named_embedder(_TEACHERS[args.teacher], descriptions=descriptions, **settings)
    model = made_portable(model) if args.portable else model

    if has_classes := bool(descriptions) or len(set(labels) - {None}) > 1:
        order, results = model.fit(texts, labels).label_next_, _suggestions(model, texts, labels)
    elif args.save:
        raise ValueError(f"--save needs {_FOR_A_MODEL}.")
    else:
        embedder = frozen_part(model.teacher).set_params(memory=cache)
        order = first_to_label(embedder, texts, labels, rng)
        results = {"suggestion": labels, "confidence": [None] * len(texts)}
    is_random, ranks = drawn_random_rows(sheet, order, rng), np.zeros(len(texts), int)
    ranks[mixed_order(order, is_random, rng)] = np.arange(1, len(order) + 1)
    results |= {"rank": np.ma.masked_equal(ranks, 0), RANDOM: np.where(is_random, "yes", "no")}
    summary = f"The most typical rows come first. Suggestions need {_FOR_A_MODEL}."
    if has_classes:
        summary = f"A model has suggested labels. {_accuracy(model, texts, labels, is_random)}"

    if args.save:
        model = within_size(model.set_params(memory=None), megabytes)
        names = [sheet.spellings[column]] if column else []
        ModelFile(model, *columns, label_columns=names).save(args.save, None, args.max_megabytes)
    write_rows(args.output, [(_without_last_round(sheet), results)])
    note(f"{summary}\nLabel the rows in the order of their rank, and run this again on that file.")


def label(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    with tempfile.TemporaryDirectory() as scratch:
        _run_round(args, args.cache or scratch)
