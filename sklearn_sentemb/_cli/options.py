"""The options that several commands share, and the checks of their values."""

import math
from argparse import ArgumentParser, Namespace

from .._utils.params import Rule
from .sheets.writer import check_target

PICTURES = ".png", ".svg", ".pdf"
_METADATA_MEGABYTES = 0.02


def add_data_file(
    parser: ArgumentParser, text_help: str, required: bool = False, nargs: str | None = None
) -> None:
    parser.add_argument(
        "file", nargs=nargs, help="a CSV, TSV, JSON Lines, Parquet, xlsx or fastText file"
    )
    parser.add_argument("--text", action="append", metavar="COL", required=required, help=text_help)
    parser.add_argument(
        "--join", action="append", metavar="COL", help="add a column to the text; may be repeated"
    )
    parser.add_argument("--no-header", action="store_true", help="the columns are named 1, 2, ...")
    parser.add_argument("--encoding", help="the file's encoding, if it is not recognised")
    parser.add_argument("--sheet", help="the sheet of an xlsx file")


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", help=".csv, .jsonl, .parquet or .xlsx (default: print)")


def add_keeping(parser: ArgumentParser, keeps_all: bool = False) -> None:
    """`keeps_all` is for commands that copy every column unless --keep names some."""
    what = "only this column" if keeps_all else "this column"
    parser.add_argument(
        "--keep",
        action="append",
        metavar="COL",
        help=f"copy {what} beside the text; may be repeated",
    )
    if not keeps_all:
        parser.add_argument("--keep-all", action="store_true", help="copy every column")


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, default=2, help="the most threads (default: 2); -1 is one for each core"
    )


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    add_jobs(parser)
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def add_pretrained(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("pretrained vectors and models")
    group.add_argument("--vectors", help="a file of word vectors")
    group.add_argument("--vectors-encoding", metavar="NAME", help="its encoding (default: UTF-8)")
    group.add_argument("--vectors-member", metavar="NAME", help="the file to read, if it is a zip")
    group.add_argument(
        "--hub-model", metavar="NAME", help="a transformer or static model; or a folder"
    )
    group.add_argument(
        "--backend", choices=["torch", "onnx", "onnx-int8"], help="for a transformer"
    )
    group.add_argument("--prompt", help="what a transformer reads before each text")
    group.add_argument("--cache", metavar="FOLDER", help="keep a transformer's work for later runs")


def add_embedder(parser: ArgumentParser, methods: list[str], default: str | None) -> None:
    parser.add_argument(
        "--method",
        choices=methods,
        metavar="NAME",
        help=f"default: {default or 'none'}, or with --vectors mean. One of {', '.join(methods)}",
    )
    parser.add_argument("--model", help="use a saved model instead of fitting one")
    parser.set_defaults(default_method=default)
    add_trust(parser)
    add_training(parser)
    add_pretrained(parser)


def add_scores(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--min-score", type=float, metavar="SCORE", help="leave out matches that score less"
    )
    parser.add_argument(
        "--keyword-weight",
        type=float,
        metavar="SHARE",
        help="the words' share of a score, beside a method's cosine (default: 0.5)",
    )


def add_trust(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust-pickle", action="store_true", help="open a model that could run any code"
    )


def add_saving(parser: ArgumentParser, save_help: str) -> None:
    parser.add_argument("--save", metavar="MODEL", help=save_help)
    parser.add_argument(
        "--max-megabytes", type=float, metavar="MB", help="the most that it may take; a DAN shrinks"
    )


def add_portable(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--portable", action="store_true", help="fit a model that sentemb export can write"
    )


def size_for_estimator(args: Namespace) -> float | None:
    """What --max-megabytes leaves for the estimator, after skops's own metadata."""
    if args.max_megabytes is None:
        return None
    if not (args.save and _METADATA_MEGABYTES < args.max_megabytes < math.inf):
        raise ValueError(f"--max-megabytes needs --save, and a size over {_METADATA_MEGABYTES}.")
    return float(args.max_megabytes - _METADATA_MEGABYTES)


def check_values(args: Namespace, **rules: Rule) -> None:
    for name, rule in rules.items():
        if (value := getattr(args, name)) is not None:
            rule.check(value, "-n" if name == "n" else f"--{name.replace('_', '-')}")


def check_outputs(args: Namespace, **suffixes: tuple[str, ...]) -> None:
    """Check --save, and the other options that name a file to write, given with their suffixes."""
    given = vars(args)
    names = "file", "other", "test", "against", "queries", "reference", "model", "vectors"
    inputs = list(map(given.get, names))
    taken = [*inputs, given.get("index"), given.get("save")]
    for option, allowed in suffixes.items():
        check_target(given[option], taken, allowed)
        taken.append(given[option])
    check_target(given.get("save"), inputs)  # It may replace the index that it extends.
