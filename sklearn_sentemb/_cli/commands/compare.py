"""sentemb compare"""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ... import evaluation
from ...evaluation._compare import verdict
from ...evaluation._methods import METHODS, PRETRAINED, default_names, named_embedder
from ...evaluation._models import BASELINE
from ...evaluation._plots import save_comparison
from ...evaluation._task import TASKS, infer_task
from ...exceptions import MethodFailedWarning
from ..inputs import Batch, add_table, read_batches, table_file, text_columns
from ..methods import add_pretrained, add_training, check_taken, load_vectors, model_settings
from ..models import save_model
from ..output import check_target, note
from ..probabilities import calibrate
from ..targets import read_targets, target_cells


def add_compare(parser: ArgumentParser) -> None:
    add_table(parser, "the column of texts; give it twice for pairs", required=True)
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


def _task(args: Namespace, train: Batch) -> str:
    if args.task != "auto":
        return str(args.task)
    return infer_task(target_cells(train.table, args.label), len(args.text) == 2, args.scoring)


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
    files = [table_file(args, path) for path in (args.file, args.test) if path]
    train, *held = [
        batch for file in files for batch in read_batches(file, columns, others, in_batches=False)
    ]
    task = _task(args, train)
    y, *held_y = read_targets([one.table for one in (train, *held)], args.label, task)
    groups = read_targets([train.table], args.group, "classification")[0] if args.group else None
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
        if task == "multilabel":
            best.tags_ = scores.attrs["tags"]
        calibrate(best, train.X, y, task, args.seed)
        save_model(best, columns.names, columns.joined, args.save)
        note(f"Saved {scores.index[0]}, fitted on all rows, to {args.save}.")
