"""sentemb compare"""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ... import evaluation
from ..._base.folds import other_rows
from ..._base.task import TASKS
from ..._features.frames import Layout
from ..._methods import BASELINE, METHODS, default_names, named_embedder
from ...evaluation import ErrorAnalysis
from ...exceptions import MethodFailedWarning
from .. import options
from ..inputs import TextColumns, data_file, model_input, note, read_rows, text_columns
from ..methods import check_taken, load_vectors, model_settings
from ..model_file import ModelFile
from ..rounds import FEWEST_RANDOM, RANDOM, random_rows, with_interval
from ..sheets.cells import take
from ..sheets.names import fold_name
from ..sheets.reader import Sheet
from ..sheets.writer import SUFFIXES, write_rows
from ..targets import filled, read_label_columns, read_targets, task_of

_MANY_CLASSES, _CONFUSIONS_SHOWN = 20, 5


def add_compare(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts; give it twice for pairs", required=True)
    parser.add_argument(
        "--label",
        action="append",
        metavar="COL",
        required=True,
        help="the labels, tags or numbers; repeat it if each tag has a column",
    )
    parser.add_argument(
        "--feature",
        action="append",
        metavar="COL",
        help="a further column to learn from: text, category, number or date; may be repeated",
    )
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
    parser.add_argument("--positive", metavar="LABEL", help="the class that f1 and its like score")
    parser.add_argument("--suspects", metavar="FILE", help="write the rows whose labels look wrong")
    parser.add_argument("--plot", metavar="PNG", help="draw score against speed")
    options.add_saving(parser, "save the winner, fitted on all rows")
    options.add_portable(parser)
    options.add_training(parser)
    options.add_pretrained(parser)


def _check_widths(names: list[str], width: int) -> None:
    for name in names:
        if name == BASELINE or width in METHODS[name].widths:
            continue
        if width == 1:
            raise ValueError(f"{name} reads pairs of texts. Give --text twice.")
        raise ValueError(
            f"{name} reads one text, and two --text are a pair. Name the second column with "
            "--join or --feature, or leave out --method to try those that read pairs."
        )


def _methods(args: Namespace, task: str, has_unlabelled: bool) -> dict[str, Any]:
    names: list[str] = args.method or default_names(len(args.text), has_unlabelled, args.portable)
    if args.offline and str(args.vectors).startswith("hf://"):
        raise ValueError(f"--offline rules out {args.vectors}, which is a download.")
    is_local = args.hub_model and Path(args.hub_model).expanduser().is_dir()
    if is_offline := args.offline and not is_local:
        dropped = [name for name in names if name != BASELINE and METHODS[name].downloads]
        if args.method and dropped:
            warnings.warn(f"--offline leaves out {', '.join(dropped)}.", stacklevel=1)
        names = [name for name in names if name not in dropped]
    embedders = {name: named_embedder(name) for name in names if name != BASELINE}
    check_taken(model_settings(args), embedders)
    methods: dict[str, Any] = {name: name for name in names}
    if is_offline and "aligned" in names and not args.vectors:
        settings = {"n_jobs": args.jobs, "random_state": args.seed, "min_df": 2}
        methods["aligned"] = named_embedder("aligned", task, offline=True, **settings)
    return methods


def _random_folds(args: Namespace, sheet: Sheet, labels: list[Any]) -> list[Any] | None:
    """For a sheet of `sentemb label`: folds that test only its random rows. The others are hard."""
    if RANDOM not in sheet.wanted or args.test or args.group or args.folds < 2:
        return None
    is_random = random_rows(sheet)[[label is not None for label in labels]]
    if len(tested := np.flatnonzero(is_random)) < max(FEWEST_RANDOM, args.folds):
        warnings.warn(
            f"Only {len(tested)} random rows have a label, so all labelled rows are scored. Those "
            "that were chosen by rank are hard, and make the scores too low.",
            stacklevel=1,
        )
        return None
    note(f"Only the {len(tested):,} labelled rows of the random sample are scored.")
    tests = np.array_split(np.random.default_rng(args.seed).permutation(tested), args.folds)
    return [(other_rows(test, len(is_random)), test) for test in tests]


def _show(scores: Any) -> None:
    shown = scores.drop(columns="error").rename(columns={"score": scores.attrs["metric"]})
    formats = ["{:.4f}".format, "{:.4f}".format, "{:.2f}".format, "{:,.0f}".format]
    print(shown.rename_axis(None).to_string(formatters=formats, na_rep="failed"), flush=True)


def show_errors(errors: ErrorAnalysis, title: str) -> None:
    if errors.classes.empty:
        return
    classes = errors.classes.rename_axis(None)
    if len(classes) > _MANY_CLASSES:
        classes, title = classes.sort_values("recall"), f"{title}, the least found first"
    print(f"\n{title}:\n{classes.to_string(float_format='{:.3f}'.format)}")
    if len(confusions := errors.confusions.head(_CONFUSIONS_SHOWN)):
        print(f"\nIts commonest confusions:\n{confusions.to_string(index=False)}", flush=True)


def _write_suspects(path: str, suspects: Any, sheet: Sheet) -> None:
    rows = suspects.index.to_numpy()
    judged = {name: suspects[name].to_numpy() for name in suspects.columns.drop(["text", "label"])}
    batch = take(sheet.kept, rows), {"row": rows + 1, **judged}
    write_rows(path, [batch], results_first=True)
    note(f"Wrote {len(rows):,} rows to {path}, those with the most doubtful labels first.")


def compare(args: Namespace) -> None:
    options.check_outputs(args, plot=options.PICTURES, suspects=SUFFIXES)
    columns = text_columns(args, pairs=True)
    _check_widths(args.method or [], len(columns.names))
    taken = set(map(fold_name, [*args.label, *columns.names, *columns.joined]))
    if twice := [name for name in columns.features if fold_name(name) in taken]:
        raise ValueError(f"{twice[0]!r} cannot be a --feature, since it is a label or in the text.")
    others = [*args.label, args.group] if args.group else args.label
    files = [data_file(args, path) for path in (args.file, args.test) if path]
    reading: Any = {"keeps_all": bool(args.suspects), "in_batches": False, "optional": [RANDOM]}
    train, *held = [rows for file in files for rows in read_rows(file, columns, others, **reading)]
    sheets, task = [one.sheet for one in (train, *held)], args.task
    if task == "auto":
        task = task_of(train.sheet, args.label, len(args.text) == 2, args.scoring)
    y, *held_y = read_label_columns(sheets, args.label, task)
    # A class may be missing only in the training file, and only for single texts.
    for sheet in sheets[len(args.text) == 1 :] if task == "classification" else []:
        filled(sheet, args.label[0])
    if args.group:
        filled(train.sheet, args.group)
    groups = read_targets([train.sheet], args.group, "classification")[0] if args.group else None
    # The model names its columns as the file does, so that it takes a frame of that file.
    spelled = TextColumns(*([train.sheet.spellings[name] for name in some] for some in columns))
    frame_texts = [*spelled.names, *spelled.joined] if columns.features else []
    labels = [train.sheet.spellings[name] for name in args.label]
    model = ModelFile(None, *spelled, frame_texts=frame_texts, label_columns=labels)
    X, *held_X = (model_input(one, columns, model) for one in (train, *held))
    if columns.features:
        kinds = Layout.of(X).kinds
        note("Features: " + ", ".join(f"{name} ({kinds[name]})" for name in spelled.features) + ".")
    is_partly_labelled = task == "classification" and None in y
    random_folds = _random_folds(args, train.sheet, y) if is_partly_labelled else None
    if args.method:  # A named method that fails is an error below.
        warnings.simplefilter("ignore", MethodFailedWarning)
    scores, *best, errors = evaluation.compare(
        X,
        y,
        _methods(args, task, is_partly_labelled and not columns.features),
        task=task,
        pairs=not columns.features,
        vectors=load_vectors(args),
        method_params=model_settings(args),
        cv=random_folds or args.folds,
        groups=groups,
        test=(held_X[0], held_y[0]) if held else None,
        scoring=args.scoring or ("accuracy" if random_folds else None),
        positive=args.positive,
        return_best=bool(args.save),
        max_megabytes=options.size_for_estimator(args),
        portable=args.portable,
        return_errors=True,
        plot=args.plot or False,
        n_jobs=args.jobs,
        random_state=args.seed,
        verbose=not args.quiet,
    )
    _show(scores)
    if failed := [name for name in args.method or [] if scores.error.get(name)]:
        raise ValueError(" ".join(f"{name} failed: {scores.error[name]}" for name in failed))
    if args.quiet:  # Otherwise compare has printed it.
        note(scores.attrs["verdict"])
    best_name = scores.attrs.get("best", scores.index[0])
    if random_folds and scores.attrs["metric"] == "accuracy":
        n_tested = errors.classes.rows.sum()
        accuracy = with_interval(1 - len(errors.suspects) / n_tested, n_tested)
        note(f"On the {n_tested:,} random rows, the accuracy of {best_name} is {accuracy}.")
    show_errors(errors, f"The classes under {best_name}")
    if args.suspects:
        _write_suspects(args.suspects, errors.suspects, sheets[-1])
    if best:
        model.estimator, model.tags = best[0], scores.attrs.get("tags")
        model.save(args.save, max_megabytes=args.max_megabytes)
        if best_name != scores.index[0]:
            limits = {
                "cannot be exported": args.portable,
                "do not fit into --max-megabytes": args.max_megabytes,
            }
            note(f"The methods above {best_name} {' or '.join(filter(limits.get, limits))}.")
        score = f"{scores.attrs['metric']} {scores.score[best_name]:.4f}"
        note(f"Saved {best_name} ({score}), fitted on all rows, to {args.save}.")
