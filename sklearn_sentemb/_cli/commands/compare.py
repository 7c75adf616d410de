"""sentemb compare"""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from ... import evaluation
from ...evaluation._compare import verdict
from ...evaluation._data import TASKS, scores_regression
from ...evaluation._methods import METHODS, PRETRAINED, default_names, named_embedder
from ...evaluation._plots import save_comparison
from ...exceptions import MethodFailedWarning
from ..inputs import Batch, add_table, read_batches, table_file, text_columns
from ..methods import add_pretrained, add_training, check_taken, load_vectors, model_settings
from ..models import save_model
from ..output import check_target, note
from ..probabilities import calibrate
from ..targets import infer_task, other_task_hint, read_targets


def add_compare(parser: ArgumentParser) -> None:
    add_table(parser, "the column of texts; give it twice for pairs", required=True)
    parser.add_argument("--label", metavar="COL", required=True, help="the labels, tags or numbers")
    parser.add_argument(
        "--task", choices=["auto", *TASKS], default="auto", help="tags need multilabel"
    )
    parser.add_argument(
        "--method",
        action="append",
        choices=list(METHODS),
        metavar="NAME",
        help=f"may be repeated: {', '.join(METHODS)}",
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


def _method_names(args: Namespace, texts: list[Any]) -> list[str]:
    names: list[str] = args.method or default_names(len(args.text))
    if args.offline and str(args.vectors).startswith("hf://"):
        raise ValueError(f"--offline rules out {args.vectors}, which is a download.")
    if args.offline and not (args.hub_model and Path(args.hub_model).expanduser().is_dir()):
        if args.method and (dropped := [name for name in names if name in PRETRAINED]):
            warnings.warn(f"--offline leaves out {', '.join(dropped)}.", stacklevel=1)
        names = [name for name in names if name not in PRETRAINED]
    check_taken(model_settings(args), {name: named_embedder(name, texts[:1]) for name in names})
    return names


def _task(args: Namespace, train: Batch) -> str:
    if args.task != "auto":
        return str(args.task)
    if scores_regression(args.scoring):
        return "regression"
    if args.scoring and len(args.text) == 1:
        return "classification"
    return infer_task(train.table, args.label, has_pairs=len(args.text) == 2)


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
    (train,) = read_batches(table_file(args), columns, others, in_batches=False)
    task = _task(args, train)
    y, test = read_targets(train.table, args.label, task), None
    if args.test:
        (held,) = read_batches(table_file(args, args.test), columns, others, in_batches=False)
        test = held.X, read_targets(held.table, args.label, task)
    if args.method:  # The error below names them.
        warnings.simplefilter("ignore", MethodFailedWarning)
    result = evaluation.compare(
        train.X,
        y,
        _method_names(args, train.X),
        task=task,
        vectors=load_vectors(args),
        method_params=model_settings(args),
        cv=args.folds,
        groups=read_targets(train.table, args.group, "classification") if args.group else None,
        test=test,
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
    if args.task == "auto" and task == "classification" and (hint := other_task_hint(y)):
        note(hint)
    if args.plot:
        save_comparison(scores, args.plot)
    if best is not None:
        if task == "multilabel":
            best.tags_ = scores.attrs["tags"]
        calibrate(best, train.X, y, task, args.seed)
        save_model(best, columns.names, columns.joined, args.save)
        note(f"Saved {scores.index[0]}, fitted on all rows, to {args.save}.")
