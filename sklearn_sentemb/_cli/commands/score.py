"""sentemb score"""

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn import metrics

from ..._base.task import indicator_matrix
from ..._text.containers import take
from ..._utils.arrays import Array
from ...evaluation import drift_report
from ...evaluation._errors import errors_of
from .. import options
from ..inputs import InputRows, data_file, model_input, note, read_rows, text_columns
from ..model_file import ModelFile, open_model
from ..rounds import RANDOM, with_interval
from ..sheets import cells
from ..sheets.reader import Sheet
from ..sheets.writer import SUFFIXES, write_rows
from ..targets import as_known, read_label_columns
from .compare import show_errors


def add_score(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a file from compare --save or label --save")
    options.add_data_file(parser, "default: the columns that the model was fitted on")
    parser.add_argument(
        "--label", action="append", metavar="COL", help="default: the model's, if the file has it"
    )
    parser.add_argument("--errors", metavar="FILE", help="write the rows that it gets wrong")
    parser.add_argument("--unfamiliar", metavar="FILE", help="write the unfamiliar rows, by group")
    parser.add_argument(
        "--reference", metavar="FILE", help="compare with these rows, not with the training rows"
    )
    options.add_trust(parser)
    options.add_jobs(parser)


def _tags(y: Any, predicted: Array, known: list[Any]) -> tuple[Array, Array, list[Any]]:
    """Both matrices, with further columns for the tags that the model lacks."""
    if hasattr(y, "columns"):
        y = [[name for name in y.columns if row[name]] for row in y.to_dict("records")]
    elif (matrix := indicator_matrix(y)) is not None and matrix.shape == predicted.shape:
        return matrix, predicted, known
    found = iter(spelled := as_known([tag for row in y for tag in row], known))
    rows, names = [{next(found) for _ in row} for row in y], list(dict.fromkeys(known + spelled))
    truth = np.array([[name in row for name in names] for row in rows], int)
    return truth, np.pad(predicted, [(0, 0), (0, len(names) - len(known))]), names


def _figures(y: Array, predicted: Array, task: str) -> dict[str, str]:
    if task == "regression":
        figures = {
            "R²": metrics.r2_score(y, predicted),
            "mean absolute error": metrics.mean_absolute_error(y, predicted),
            **({"Spearman": spearmanr(y, predicted).statistic} if y.ndim == 1 else {}),
        }
        return {name: f"{value:.4g}" for name, value in figures.items()}

    def f1(average: str) -> str:
        # A class that is only predicted would count as 0, though the table lacks it.
        labels = np.unique(y) if task == "classification" else None
        found = metrics.f1_score(y, predicted, labels=labels, average=average, zero_division=np.nan)
        return f"{found:.1%}"

    if task == "multilabel":
        return {"micro-F1": f1("micro"), "macro-F1": f1("macro")}
    return {"accuracy": with_interval(np.mean(y == predicted), len(y)), "macro-F1": f1("macro")}


def _score(args: Namespace, model: ModelFile, X: Any, sheet: Sheet, names: list[str]) -> Array:
    """Print the figures of the rows that have a label, and return whether each has one."""
    estimator, has_label = model.estimator, np.zeros(len(X), bool)
    for name in names:
        has_label |= [bool(cell.strip()) for cell in sheet.texts(name)]
    if not has_label.any():
        return has_label
    predicted, tags = np.asarray(estimator.predict(X)), None
    task = "regression"
    if hasattr(estimator, "classes_"):
        task = "classification" if predicted.ndim == 1 else "multilabel"
    if task == "multilabel" and 2 * has_label.sum() > len(has_label) and not has_label.all():
        note(f"The {np.sum(~has_label):,} rows whose labels are empty count as having no tag.")
        has_label[:] = True
    if RANDOM in sheet.wanted:
        warnings.warn(
            "This is a sheet of sentemb label. A model that was trained on it scores far too high.",
            stacklevel=1,
        )
    sheet, predicted = sheet.select(rows := np.flatnonzero(has_label)), predicted[rows]
    (y,) = read_label_columns([sheet], names, task)
    if task == "multilabel":
        y, predicted, tags = _tags(y, predicted, model.tags or estimator.classes_.tolist())
    elif task == "classification":
        known = list(map(str, estimator.classes_))
        y, predicted = np.array(as_known([one or "" for one in y], known)), predicted.astype(str)
        if new := sorted(set(y.tolist()) - set(known)):
            note(f"The model lacks these labels, so their rows count as wrong: {new!r:.300}.")
    elif (y := np.asarray(y)).shape != predicted.shape:
        raise ValueError(f"The model predicts {predicted[0].size} numbers. Give as many --label.")
    print(f"On the {len(rows):,} rows that have a {' or '.join(map(repr, names))}:")
    print(*(f"{name}: {one}" for name, one in _figures(y, predicted, task).items()), sep="\n")
    show_errors(errors := errors_of(y, predicted, task, tags), "The classes")
    if args.errors:
        wrong = errors.suspects.index.to_numpy()
        results = {"row": rows[wrong] + 1, "prediction": errors.suspects.prediction.to_numpy()}
        write_rows(args.errors, [(cells.take(sheet.kept, wrong), results)], results_first=True)
        note(f"Wrote {len(wrong):,} rows to {args.errors}.")
    return has_label


def _write_unfamiliar(path: str, clusters: Any, sheet: Sheet) -> None:
    rows = np.concatenate([np.empty(0, int), *clusters.rows])
    groups = np.repeat(np.arange(len(clusters)), clusters["size"].tolist())
    results = {"row": rows + 1, "group": groups, "keywords": take(list(clusters.keywords), groups)}
    write_rows(path, [(cells.take(sheet.kept, rows), results)], results_first=True)
    note(f"Wrote {len(rows):,} unfamiliar rows to {path}.")


def score(args: Namespace) -> None:
    options.check_outputs(args, errors=SUFFIXES, unfamiliar=SUFFIXES)
    model = open_model(args.model, args)
    if not hasattr(model.estimator, "predict"):
        raise ValueError(f"{args.model} holds no model that predicts.")
    columns = text_columns(args, model, pairs=True)

    def read(path: str, **wanted: Any) -> InputRows:
        (rows,) = read_rows(data_file(args, path), columns, in_batches=False, **wanted)
        return rows._replace(X=model_input(rows, columns, model))

    wanted = {"others": args.label or [], "optional": [*model.label_columns, RANDOM]}
    X, sheet = read(args.file, keeps_all=bool(args.errors or args.unfamiliar), **wanted)
    names = args.label or list(model.label_columns)
    has_label = _score(args, model, X, sheet, names if set(names) <= sheet.wanted.keys() else [])
    if args.errors and not has_label.any():
        raise ValueError("--errors needs labels, and no row has one. --label names their column.")
    if has_label.any() and not (args.unfamiliar or args.reference):
        return
    reference = read(args.reference).X if args.reference else None
    report = drift_report(model.estimator, X, reference=reference)
    if not hasattr(model.estimator, "classes_"):
        named = report.predictions.rename(index=dict(enumerate(model.label_columns)))
        report = report._replace(predictions=named)
    print("\n" * bool(has_label.any()) + str(report), flush=True)
    if args.unfamiliar:
        _write_unfamiliar(args.unfamiliar, report.clusters, sheet)
