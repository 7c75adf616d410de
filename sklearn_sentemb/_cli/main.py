"""The arguments of `sentemb`, and its one-line warnings and errors."""

import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..evaluation._methods import METHODS
from . import commands

_UNSUPERVISED = [name for name in METHODS if name not in ("dan", "self-attentive", "infersent")]


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # A later option could break one.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _add_table(parser: ArgumentParser, text_help: str, required: bool = False) -> None:
    parser.add_argument("file", help="a CSV, TSV, JSON Lines, Parquet or xlsx file with a header")
    parser.add_argument("--text", action="append", metavar="COL", required=required, help=text_help)
    parser.add_argument("--encoding", help="the file's encoding, if it is not recognised")
    parser.add_argument("--sheet", help="the sheet of an xlsx file")


def _add_training(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--jobs", type=int, default=2, help="threads (default: 2); with more, reruns differ"
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def _add_trust(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust-pickle", action="store_true", help="open a model that could run any code"
    )


def _add_compare(parser: ArgumentParser) -> None:
    _add_table(parser, "the column of texts; give it twice for pairs", required=True)
    parser.add_argument("--label", metavar="COL", required=True, help="the labels or scores")
    parser.add_argument(
        "--method",
        action="append",
        choices=list(METHODS),
        metavar="NAME",
        help=f"may be repeated: {', '.join(METHODS)}",
    )
    parser.add_argument(
        "--offline", action="store_true", help="leave sbert out of the default methods"
    )
    parser.add_argument("--vectors", help="a file of pretrained word vectors")
    parser.add_argument("--folds", type=int, default=5, help="default: 5")
    parser.add_argument("--scoring", help="a scikit-learn metric, such as f1_macro")
    parser.add_argument("--plot", metavar="PNG", help="draw score against speed")
    parser.add_argument("--save", metavar="MODEL", help="save the winner, fitted on all rows")
    _add_training(parser)


def _add_predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a file from compare --save")
    _add_table(parser, "default: the columns that the model was fitted on")
    parser.add_argument("-o", "--output", help=".csv or .parquet (default: CSV on standard output)")
    _add_trust(parser)


def _add_embed(parser: ArgumentParser) -> None:
    _add_table(parser, "the column of texts")
    parser.add_argument("-o", "--output", required=True, help=".npy, .parquet or .csv")
    parser.add_argument(
        "--method",
        choices=_UNSUPERVISED,
        metavar="NAME",
        help=f"fitted on the file (default: sif): {', '.join(_UNSUPERVISED)}",
    )
    parser.add_argument("--vectors", help="a file of pretrained word vectors")
    parser.add_argument("--model", help="use a saved model instead of fitting one")
    parser.add_argument("--save", metavar="MODEL", help="save the embedder, for other files")
    _add_trust(parser)
    _add_training(parser)


def _add_train(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", help="files or folders, with one text a line")
    parser.add_argument("-o", "--output", required=True, help=".txt, .vec, .bin or .sentemb")
    parser.add_argument("--encoding", help="default: UTF-8")
    group = parser.add_argument_group("settings of Word2VecVectorizer, with its defaults")
    group.add_argument("--architecture", choices=["skipgram", "cbow"])
    group.add_argument("--loss", choices=["negative", "hierarchical", "softmax"])
    group.add_argument("--tokenizer", choices=["whitespace", "jieba"])
    for name in ("vector-size", "window", "negative", "min-count", "epochs"):
        group.add_argument(f"--{name}", type=int, metavar="N")
    for name in ("subsample", "learning-rate"):
        group.add_argument(f"--{name}", type=float, metavar="X")
    _add_training(parser)


def _add_neighbors(parser: ArgumentParser) -> None:
    parser.add_argument("vectors", help="a file of word vectors")
    parser.add_argument("word")
    parser.add_argument("-n", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--limit", type=int, help="read only so many words")
    parser.add_argument("--encoding", help="default: UTF-8")
    parser.add_argument("--member", help="the file to read from a zip")


def _parser() -> ArgumentParser:
    parser = _Parser(prog="sentemb", description="Compare, train and apply text embeddings.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, add_arguments, summary in (
        (commands.compare, _add_compare, "cross-validate methods on a table, beside TF-IDF"),
        (commands.predict, _add_predict, "apply a saved model to a table"),
        (commands.embed, _add_embed, "turn a table's texts into vectors"),
        (commands.train, _add_train, "train word2vec on text files"),
        (commands.neighbors, _add_neighbors, "list the words nearest to a word"),
    ):
        subparser = subparsers.add_parser(command.__name__, help=summary, description=summary)
        subparser.set_defaults(command=command)
        add_arguments(subparser)
    return parser


def _report(kind: str, message: object) -> None:
    line = " ".join(str(message).split())
    for name in ("encoding", "member", "limit"):  # Advice from the Python API, as options.
        line = line.replace(f"{name}=", f"--{name}=")
    print(f"sentemb: {kind}: {line}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            args.command(args)
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _report("error", "Interrupted.")
        return 130
    except Exception as error:
        is_explained = isinstance(error, ValueError | OSError | ImportError)
        _report("error", error if is_explained else repr(error))
        return 1
    return 0
