"""sentemb label"""

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._base.task import without_lists
from ..._methods import named_embedder, within_size
from ..._utils.errors import require
from .. import options
from ..inputs import data_file, note, read_rows, text_columns
from ..methods import training_settings
from ..model_file import ModelFile
from ..sheets.cells import by_name, is_blank
from ..sheets.names import fold_name
from ..sheets.reader import Sheet
from ..sheets.writer import SUFFIXES, Results, write_rows
from ..targets import read_targets

_NEW_COLUMN = "label"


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
        help='the classes\' names, each perhaps with a description: "card=a lost bank card"',
    )
    options.add_output(parser)
    options.add_saving(parser, "save the model, for sentemb predict")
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


def _given_labels(args: Namespace, sheet: Sheet) -> list[Any]:
    """The labels in --label or, without it, in a partly filled column named "label"."""
    if args.label:
        return read_targets([sheet], args.label, "classification")[0]
    columns, nothing = by_name(sheet.kept), [None] * len(sheet.numbers)
    if not (name := next((one for one in columns if fold_name(one) == _NEW_COLUMN), "")):
        return nothing
    sheet = sheet._replace(wanted=columns)
    cells = without_lists(sheet.texts(name))
    if not (forms := {fold_name(cell) for cell in cells if not is_blank(cell)}):
        return nothing
    classes = set(map(fold_name, _descriptions(args.classes, []) or forms))
    if any(map(is_blank, cells)) and forms & classes:
        note(f"The labels in {name!r} are taken as given. --label names another column.")
        return read_targets([sheet], name, "classification")[0]
    warnings.warn(
        f"The column {name!r} is not used, since it is full or has none of the --classes. To learn "
        f"from it, pass --label {name}.",
        stacklevel=1,
    )
    return nothing


def _suggestions(model: Any, texts: list[str], labels: list[Any]) -> Results:
    """The new columns. They stay empty for a row that has neither a text nor a label."""
    is_empty = np.array(
        [is_blank(text) and one is None for text, one in zip(texts, labels, strict=True)]
    )
    order, ranks = model.label_next_[~is_empty[model.label_next_]], np.zeros(len(texts), int)
    ranks[order] = np.arange(1, len(order) + 1)
    return {
        "suggestion": np.where(is_empty, None, model.transduction_),
        "confidence": np.ma.masked_where(is_empty, model.confidences_.round(4)),
        "rank": np.ma.masked_equal(ranks, 0),
    }


def label(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    megabytes = options.size_for_estimator(args)
    columns, others = text_columns(args), [args.label] if args.label else []
    (rows,) = read_rows(data_file(args), columns, others, keeps_all=True, in_batches=False)
    labels = _given_labels(args, rows.sheet)
    if not (args.label or args.classes or any(labels)):
        raise ValueError("Give --label, a column with a few labels, or name the --classes.")
    settings = {"model": args.hub_model or "auto", "memory": args.cache, **training_settings(args)}
    model = named_embedder("few-shot", descriptions=_descriptions(args.classes, labels), **settings)
    model.fit(rows.X, labels)

    results, kept = _suggestions(model, rows.X, labels), rows.sheet.kept
    if results.keys() <= dict(kept).keys():  # They are an earlier round's.
        kept = [(name, column) for name, column in kept if name not in results]
    if not args.label and _NEW_COLUMN not in map(fold_name, dict(kept)):
        kept.append((_NEW_COLUMN, require("pyarrow", "cli").nulls(len(labels), "string")))
    if args.save:
        model = within_size(model.set_params(memory=None), megabytes)
        ModelFile(model, *columns).save(args.save, max_megabytes=args.max_megabytes)
    write_rows(args.output, [(kept, results)])
    note(
        f"Suggested labels for {results['rank'].count():,} of {len(labels):,} rows. To improve "
        "them, label the rows of the lowest ranks, and run this again on that file."
    )
