"""The options that name a table and its columns, and the texts that they give."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .header import fold, is_blank
from .table_files import TableFile
from .tables import Table, read_tables


def add_table(parser: ArgumentParser, text_help: str, required: bool = False) -> None:
    parser.add_argument("file", help="a CSV, TSV, JSON Lines, Parquet, xlsx or fastText file")
    parser.add_argument("--text", action="append", metavar="COL", required=required, help=text_help)
    parser.add_argument(
        "--join",
        action="append",
        metavar="COL",
        help="add this column to the text; may be repeated",
    )
    parser.add_argument("--no-header", action="store_true", help="the columns are named 1, 2, ...")
    parser.add_argument("--encoding", help="the file's encoding, if it is not recognised")
    parser.add_argument("--sheet", help="the sheet of an xlsx file")


def add_keeping(parser: ArgumentParser, keeps_all: bool = False) -> None:
    """`keeps_all` is for commands whose output stands in for their input."""
    parser.add_argument(
        "--keep",
        action="append",
        metavar="COL",
        help=f"copy {'only ' * keeps_all}this column beside the text; may be repeated",
    )
    parser.add_argument(
        "--keep-all", action="store_true", help="copy every column" + " (default)" * keeps_all
    )
    parser.set_defaults(keeps_all_by_default=keeps_all)


class TextColumns(NamedTuple):
    names: list[str]  # One, or two for pairs.
    joined: list[str]  # These follow the one in its text.


def text_columns(args: Namespace, model: Any = None, pairs: bool = False) -> TextColumns:
    """Those that the user names, else those that the model was fitted on."""
    names, joined = args.text, args.join or []
    if not names:
        names = getattr(model, "text_columns_", None)
        joined = joined or getattr(model, "joined_columns_", [])
    if not names:
        raise ValueError("Name the column of texts with --text.")
    if len(names) > 1 and not pairs:
        raise ValueError("This command takes one --text. --join adds other columns to it.")
    if len(names) > 2 or (len(names) == 2 and joined):
        raise ValueError("Give --text twice for pairs, or once with any number of --join.")
    return TextColumns(list(names), list(joined))


class Batch(NamedTuple):
    X: list[Any]  # Texts, or pairs of them.
    table: Table
    shown: dict[str, list[Any]]  # The columns that go to the output.
    arrow_types: dict[str, Any]  # Of those that are copied from a Parquet file.


def table_file(args: Namespace, path: str | None = None) -> TableFile:
    return TableFile(path or args.file, args.encoding, args.sheet, not args.no_header)


def read_batches(
    file: TableFile,
    columns: TextColumns,
    others: Sequence[str] = (),
    all_columns: bool = False,
    in_batches: bool = True,
) -> Iterator[Batch]:
    names = [*columns.names, *columns.joined]
    n_empty = 0
    for table in read_tables(file, [*names, *others], all_columns, in_batches):
        texts = {name: table.texts(name) for name in names}
        rows = list(zip(*texts.values(), strict=True))
        X: list[Any] = rows
        if len(columns.names) == 1:
            X = [" ".join(filter(None, row)) for row in rows]
            n_empty += sum(map(is_blank, X))
        else:
            n_empty += sum(any(map(is_blank, pair)) for pair in rows)
        shown = table.cells | texts if others or all_columns else texts
        types = {name: kind for name, kind in table.arrow_types.items() if name not in texts}
        yield Batch(X, table, shown, types)
    if n_empty:
        where = " or ".join(map(repr, columns.names))
        warnings.warn(f"{n_empty} rows have no text in {where}; they are kept.", stacklevel=1)


def read_kept(args: Namespace, columns: TextColumns, in_batches: bool = True) -> Iterator[Batch]:
    """The texts, with the columns that --keep and --keep-all ask for."""
    of_texts = set(map(fold, [*columns.names, *columns.joined]))
    kept = {fold(name): name for name in args.keep or [] if fold(name) not in of_texts}
    keeps_all = args.keep_all or (args.keeps_all_by_default and not args.keep)
    return read_batches(table_file(args), columns, list(kept.values()), keeps_all, in_batches)
