"""The options that name a data file and its columns, and the texts that they give."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._utils.errors import require
from .model_file import ModelFile
from .sheets.cells import is_blank
from .sheets.names import fold_name
from .sheets.reader import DataFile, Sheet, Wanted, read_sheets


def note(message: str) -> None:
    print(message, file=sys.stderr)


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
    features: Sequence[str] = ()  # With any, the rows are a frame of all these columns.

    @property
    def all_names(self) -> list[str]:
        return [*self.names, *self.joined, *self.features]


def text_columns(
    args: Namespace, model: ModelFile | None = None, pairs: bool = False
) -> TextColumns:
    """Those that the user names, else those that the model was fitted on."""
    names, joined = args.text, args.join or []
    features = model.feature_columns if model else getattr(args, "feature", None) or []
    if model and not names:
        names, joined = model.text_columns, joined or model.joined_columns
    if model and features and not model.joined_into:  # Its frame has a column for each.
        joined = joined or model.joined_columns
        if len(joined) != len(model.joined_columns):
            raise ValueError(f"The model was fitted with {len(model.joined_columns)} --join.")
    if not names:
        raise ValueError("Name the column of texts with --text.")
    if len(names) > 1 and not pairs:
        raise ValueError("This command takes one --text. --join adds other columns to it.")
    if len(names) > 2 or (len(names) == 2 and joined):
        raise ValueError("Give --text twice for pairs, or once with any number of --join.")
    if features and len(names) == 2:
        raise ValueError("--feature goes with one --text. Give a second text as a --feature too.")
    return TextColumns(list(names), list(joined), list(features))


class InputRows(NamedTuple):
    X: Any  # A list of texts or of pairs.
    sheet: Sheet


def data_file(args: Namespace, path: str | None = None) -> DataFile:
    return DataFile(path or args.file, args.encoding, args.sheet, not args.no_header)


def read_rows(
    file: DataFile,
    columns: TextColumns,
    others: Sequence[str] = (),
    keeps_all: bool = False,
    in_batches: bool = True,
) -> Iterator[InputRows]:
    names, n_empty = [*columns.names, *columns.joined], 0
    more = list(dict.fromkeys([*columns.features, *others]))
    for sheet in read_sheets(file, Wanted(names, more, keeps_all), in_batches):
        X: Any = list(zip(*map(sheet.texts, names), strict=True))
        if len(columns.names) == 1:
            X = [" ".join(filter(None, row)) for row in X]
            n_empty += sum(map(is_blank, X))
        else:
            n_empty += sum(any(map(is_blank, pair)) for pair in X)
        yield InputRows(X, sheet)
    if n_empty:
        where = " or ".join(map(repr, columns.names))
        warnings.warn(f"{n_empty} rows have no text in {where}; they are kept.", stacklevel=1)


def frame_of(sheet: Sheet, columns: Sequence[str], names: Sequence[str]) -> Any:
    """Some columns as a model reads them, under the `names` that it knows them by."""
    cells = dict(zip(names, map(sheet.texts, columns), strict=True))
    return require("pandas", "cli").DataFrame(cells, dtype=object)


def read_kept(
    args: Namespace, columns: TextColumns, in_batches: bool = True
) -> Iterator[InputRows]:
    """The texts, with the columns that --keep and --keep-all ask for."""
    of_texts = set(map(fold_name, columns.all_names))
    kept = {fold_name(name): name for name in args.keep or [] if fold_name(name) not in of_texts}
    keeps_all = args.keep_all or (args.keeps_all_by_default and not args.keep)
    return read_rows(data_file(args), columns, list(kept.values()), keeps_all, in_batches)


def read_whole(args: Namespace, columns: TextColumns) -> InputRows:
    (rows,) = read_kept(args, columns, in_batches=False)
    if not any(map(str.strip, rows.X)):
        raise ValueError(f"No row has any text in {columns.names[0]!r}.")
    return rows
