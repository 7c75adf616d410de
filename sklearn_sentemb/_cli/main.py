"""The `sentemb` command, and its one-line warnings and errors."""

import gc
import importlib
import io
import os
import re
import signal
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .. import __version__
from .._utils.errors import TooLarge, needed_setting
from ..exceptions import SentembWarning

# Each one's module, which has the functions NAME and add_NAME, and its summary.
_COMMANDS = {
    "compare": ("compare", "cross-validate methods on a data file, beside TF-IDF"),
    "cluster": ("cluster", "find the topics among a file's texts"),
    "label": ("label", "choose rows to label, and suggest labels for the others"),
    "predict": ("predict", "apply a saved model to a data file"),
    "score": ("score", "score a saved model on labels, or check a file for drift"),
    "export": ("export", "write a saved model as ONNX, to run without this library"),
    "embed": ("embed", "turn a file's texts into vectors"),
    "search": ("search", "find the texts that best match a query"),
    "match": ("match", "find each row's partner in another file"),
    "dedupe": ("dedupe", "find the duplicates among a file's texts"),
    "train": ("words", "train word2vec on text files"),
    "neighbors": ("words", "list the words nearest to a word"),
    "warm": ("warm", "compile the library's code ahead, as for an image"),
}


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # A later option could break one.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _parser(argv: Sequence[str]) -> ArgumentParser:
    """Only the command that is asked for is imported, since that takes seconds."""
    parser = _Parser(prog="sentemb", description="Compare, train and apply text embeddings.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            module = importlib.import_module(f".commands.{module_name}", __package__)
            subparser.set_defaults(command=getattr(module, name))
            getattr(module, f"add_{name}")(subparser)
    return parser


def _own_arguments() -> Namespace:
    """The collector would spend a fifth of the imports' time on objects that all stay."""
    gc.disable()
    args = _parser(sys.argv[1:]).parse_args()
    gc.freeze()
    gc.set_threshold(100_000)  # Otherwise it would keep going through the rows of a large file.
    gc.enable()
    return args


def _report(kind: str, message: object) -> None:
    print(f"sentemb: {kind}: {' '.join(str(message).split())}", file=sys.stderr)


def _warning_reporter() -> Callable[..., None]:
    seen = set()

    def report(message: object, category: type[Warning], *_: Any, **__: Any) -> None:
        key = str(message)
        # Each batch repeats these, with its own counts and examples.
        if issubclass(category, SentembWarning):
            key = re.sub(r"(column '[^']*')|'[^']*'|[\d,.]+", r"\1", key)
        if key not in seen:
            seen.add(key)
            _report("warning", message)

    return report


def _exit(number: int, _: Any) -> NoReturn:
    """As an exception, so that unfinished files are removed on the way out."""
    sys.exit(128 + number)


def main(argv: Sequence[str] | None = None) -> int:
    args = _own_arguments() if argv is None else _parser(argv).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its own encoding may lack the texts' script.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    on_termination = signal.signal(signal.SIGTERM, _exit)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warning_reporter()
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
        message = str(error) if is_explained else repr(error)
        if isinstance(error, TooLarge) and getattr(args, "max_megabytes", None):
            message = f"--max-megabytes {args.max_megabytes:g} is too little. {message}"
        if (name := needed_setting(error)) in args:
            message += f" On the command line, that is --{name.replace('_', '-')}."
        _report("error", message)
        return 1
    finally:
        signal.signal(signal.SIGTERM, on_termination)
    return 0
