"""sentemb label"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._utils.errors import require
from ...evaluation._methods import named_embedder, within_size
from ..inputs import add_data_file, add_output, data_file, note, read_rows, text_columns
from ..methods import add_training, training_settings
from ..model_file import ModelFile, add_saving, size_for_estimator
from ..sheets.header import fold_name
from ..sheets.writer import SUFFIXES, check_target, sheet_writer
from ..targets import read_targets

_RESULTS = "suggestion", "confidence", "rank"
_NEW_COLUMN = "label"


def add_label(parser: ArgumentParser) -> None:
    add_data_file(parser, "the column of texts", required=True)
    parser.add_argument("--label", metavar="COL", help="a column in which some rows have a label")
    parser.add_argument(
        "--classes",
        nargs="+",
        action="extend",
        metavar="NAME",
        help='the classes\' names, each perhaps with a description: "card=a lost bank card"',
    )
    add_output(parser)
    add_saving(parser, "save the model, for sentemb predict")
    parser.add_argument(
        "--hub-model", metavar="NAME", help="the teacher's transformer; or a folder"
    )
    parser.add_argument("--cache", metavar="FOLDER", help="keep its work for the next round")
    add_training(parser)


def _descriptions(classes: list[str] | None, labels: list[Any]) -> dict[str, str] | None:
    """A class that the file has too goes by the file's spelling."""
    if not classes:
        return None
    if len(classes) == 1 and "=" not in classes[0]:
        classes = classes[0].split(",")
    spellings = {fold_name(label): label for label in labels if label is not None}
    parts = (map(str.strip, one.partition("=")) for one in classes)
    return {spellings.get(fold_name(name), name): phrase or name for name, _, phrase in parts}


def label(args: Namespace) -> None:
    check_target(args.output, [args.file, args.save], SUFFIXES)
    check_target(args.save, [args.file])
    megabytes = size_for_estimator(args)
    if not (args.label or args.classes):
        raise ValueError("Give --label, a column with a few labels, or name the --classes.")
    columns, others = text_columns(args), [args.label] if args.label else []
    (rows,) = read_rows(data_file(args), columns, others, keeps_all=True, in_batches=False)
    labels = [None] * len(rows.X)
    if args.label:
        labels = read_targets([rows.sheet], args.label, "classification")[0]
    settings = {"model": args.hub_model or "auto", "memory": args.cache, **training_settings(args)}
    model = named_embedder("few-shot", descriptions=_descriptions(args.classes, labels), **settings)
    model.fit(rows.X, labels)

    ranks = np.zeros(len(labels), int)
    ranks[model.label_next_] = np.arange(1, len(model.label_next_) + 1)
    found = model.transduction_, model.confidences_.round(4), np.ma.masked_equal(ranks, 0)
    results, kept = dict(zip(_RESULTS, found, strict=True)), rows.sheet.columns
    if set(_RESULTS) <= set(kept.column_names):  # They are an earlier round's.
        kept = kept.drop_columns(list(_RESULTS))
    if not args.label and _NEW_COLUMN not in map(fold_name, kept.column_names):
        kept = kept.append_column(_NEW_COLUMN, require("pyarrow", "cli").nulls(len(kept), "string"))
    with sheet_writer(args.output) as write:
        write(kept, results)
        if args.save:
            model = within_size(model.set_params(memory=None), megabytes)
            ModelFile(model, *columns).save(args.save, max_megabytes=args.max_megabytes)
    note(
        f"Suggested labels for {len(model.label_next_):,} of {len(labels):,} rows. To improve "
        "them, label the rows of the lowest ranks, and run this again with --label."
    )
