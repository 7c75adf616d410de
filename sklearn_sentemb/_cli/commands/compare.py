"""sentemb compare, and how it reads a column of labels, tags or numbers."""

import re
import warnings
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from ... import evaluation
from ...evaluation._compare import verdict
from ...evaluation._methods import BASELINE, METHODS, PRETRAINED, default_names, named_embedder
from ...evaluation._plots import save_comparison
from ...evaluation._task import NUMBER, TASKS, infer_task, split_tags
from ...exceptions import MethodFailedWarning
from ..inputs import InputRows, add_data_file, data_file, note, read_rows, text_columns
from ..methods import add_pretrained, add_training, check_taken, load_vectors, model_settings
from ..model_file import ModelFile
from ..scores import fit_margin_line
from ..sheets.header import as_text, fold_name
from ..sheets.reader import Sheet
from ..sheets.writer import check_target

_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def _labels(sheet: Sheet, name: str) -> list[str]:
    labels = [text.strip() for text in sheet.texts(name)]
    if missing := [n for n, label in zip(sheet.numbers, labels, strict=True) if not label]:
        found = f"{len(missing)} rows have no {name!r}, first row {missing[0]}"
        raise ValueError(f"{found}. Fill or remove them.")
    return labels


def _numbers(sheet: Sheet, name: str) -> list[float]:
    values = _labels(sheet, name)
    for number, value in zip(sheet.numbers, values, strict=True):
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


def _tags(sheet: Sheet, name: str) -> list[frozenset[Any]]:
    return [frozenset(filter(None, map(as_text, split_tags(cell)))) for cell in sheet.texts(name)]


def _form(label: str) -> str:
    """Labels with one form differ only in case, spacing, Unicode form, or a trailing ".0"."""
    return label.split(".")[0] if re.fullmatch(r"-?\d+\.0+", label) else fold_name(label)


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


def read_targets(sheets: list[Sheet], name: str, task: str) -> list[list[Any]]:
    """The targets of each sheet. All of them spell a label alike."""
    if task == "regression":
        return [_numbers(sheet, name) for sheet in sheets]
    if task == "multilabel":
        tags = [_tags(sheet, name) for sheet in sheets]
        usual = _usual_spellings(
            [tag for rows in tags for row in rows for tag in sorted(row)], name
        )
        return [[frozenset(map(usual.get, row)) for row in rows] for rows in tags]
    labels = [_labels(sheet, name) for sheet in sheets]
    usual = _usual_spellings([label for rows in labels for label in rows], name)
    return [[usual[label] for label in rows] for rows in labels]


def add_compare(parser: ArgumentParser) -> None:
    add_data_file(parser, "the column of texts; give it twice for pairs", required=True)
    parser.add_argument("--label", metavar="COL", required=True, help="the labels, tags or numbers")
    parser.add_argument(
        "--task", choices=["auto", *TASKS], default="auto", help="default: told from the labels"
    )
    parser.add_argument(
        "--method",
        action="append",
        choices=[BASELINE, *METHODS],
        metavar="NAME",
        help=f"may be repeated: {BASELINE}, {', '.join(METHODS)}",
    )
    parser.add_argument("--offline", action="store_true", help="leave out methods that download")
    parser.add_argument("--folds", type=int, default=5, help="default: 5")
    splits = parser.add_mutually_exclusive_group()
    splits.add_argument("--group", metavar="COL", help="rows that agree here stay in one fold")
    splits.add_argument("--test", metavar="FILE", help="score on this file instead of on folds")
    parser.add_argument("--scoring", help="a scikit-learn metric, such as f1_macro")
    parser.add_argument("--plot", metavar="PNG", help="draw score against speed")
    parser.add_argument("--save", metavar="MODEL", help="save the winner, fitted on all rows")
    add_training(parser)
    add_pretrained(parser)


def _method_names(args: Namespace) -> list[str]:
    names: list[str] = args.method or default_names(len(args.text))
    if args.offline and str(args.vectors).startswith("hf://"):
        raise ValueError(f"--offline rules out {args.vectors}, which is a download.")
    if args.offline and not (args.hub_model and Path(args.hub_model).expanduser().is_dir()):
        if args.method and (dropped := [name for name in names if name in PRETRAINED]):
            warnings.warn(f"--offline leaves out {', '.join(dropped)}.", stacklevel=1)
        names = [name for name in names if name not in PRETRAINED]
    embedders = {name: named_embedder(name) for name in names if name != BASELINE}
    check_taken(model_settings(args), embedders)
    return names


def _task(args: Namespace, train: InputRows) -> str:
    if args.task != "auto":
        return str(args.task)
    return infer_task(train.sheet.texts(args.label), len(args.text) == 2, args.scoring)


def _show(scores: Any) -> None:
    shown = scores.drop(columns="error").rename(columns={"score": scores.attrs["metric"]})
    formats = ["{:.4f}".format, "{:.4f}".format, "{:.2f}".format, "{:,.0f}".format]
    print(shown.rename_axis(None).to_string(formatters=formats, na_rep="failed"), flush=True)


def compare(args: Namespace) -> None:
    sources = [args.file, args.test, args.vectors]
    check_target(args.plot, [*sources, args.save], (".png", ".svg", ".pdf"))
    check_target(args.save, sources)
    columns = text_columns(args, pairs=True)
    others = [args.label, args.group] if args.group else [args.label]
    files = [data_file(args, path) for path in (args.file, args.test) if path]
    train, *held = [
        batch for file in files for batch in read_rows(file, columns, others, in_batches=False)
    ]
    task = _task(args, train)
    y, *held_y = read_targets([one.sheet for one in (train, *held)], args.label, task)
    groups = read_targets([train.sheet], args.group, "classification")[0] if args.group else None
    if args.method:  # The error below names them.
        warnings.simplefilter("ignore", MethodFailedWarning)
    result = evaluation.compare(
        train.X,
        y,
        _method_names(args),
        task=task,
        vectors=load_vectors(args),
        method_params=model_settings(args),
        cv=args.folds,
        groups=groups,
        test=(held[0].X, held_y[0]) if held else None,
        scoring=args.scoring,
        return_best=bool(args.save),
        n_jobs=args.jobs,
        random_state=args.seed,
        verbose=not args.quiet,
    )
    scores, best = result if args.save else (result, None)
    _show(scores)
    if failed := [name for name in args.method or [] if scores.error.get(name)]:
        raise ValueError(" ".join(f"{name} failed: {scores.error[name]}" for name in failed))
    if args.quiet:  # Otherwise it came after the progress bar.
        note(verdict(scores))
    if args.plot:
        save_comparison(scores, args.plot)
    if best is not None:
        margin_line = fit_margin_line(best, train.X, y, task, args.seed)
        ModelFile(best, *columns, scores.attrs.get("tags"), margin_line).save(args.save)
        note(f"Saved {scores.index[0]}, fitted on all rows, to {args.save}.")
