"""The texts and the other columns that a command's options name in a data file."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .._utils.errors import require
from .model_file import ModelFile
from .sheets.cells import Columns, is_blank
from .sheets.names import fold_name
from .sheets.reader import DataFile, Sheet, Wanted, read_sheets


def note(message: str) -> None:
    print(message, file=sys.stderr)


class TextColumns(NamedTuple):
    names: list[str]  # One, or two for pairs.
    joined: list[str]  # These are appended to the text.
    features: Sequence[str] = ()  # If there are any, a model reads a frame instead of texts.

    @property
    def all_names(self) -> list[str]:
        return [*self.names, *self.joined, *self.features]


def text_columns(
    args: Namespace, model: ModelFile | None = None, pairs: bool = False
) -> TextColumns:
    """The columns that the user names, or else those that the model was fitted on."""
    names, joined = args.text, args.join or []
    features = model.feature_columns if model else getattr(args, "feature", None) or []
    if model and not names:
        names, joined = model.text_columns, joined or model.joined_columns
    if model and len(model.frame_texts) > 1:  # Its frame has a column for each --join.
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


def input_rows(sheet: Sheet, columns: TextColumns) -> InputRows:
    rows = list(zip(*map(sheet.texts, [*columns.names, *columns.joined]), strict=True))
    is_single = len(columns.names) == 1
    return InputRows([" ".join(filter(None, row)) for row in rows] if is_single else rows, sheet)


def read_rows(
    file: DataFile,
    columns: TextColumns,
    others: Sequence[str] = (),
    keeps_all: bool = False,
    in_batches: bool = True,
    optional: Sequence[str] = (),
) -> Iterator[InputRows]:
    names, n_empty = [*columns.names, *columns.joined], 0
    more = list(dict.fromkeys([*columns.features, *others]))
    for sheet in read_sheets(file, Wanted(names, more, keeps_all, optional), in_batches):
        rows = input_rows(sheet, columns)
        if len(columns.names) == 1:
            n_empty += sum(map(is_blank, rows.X))
        else:
            n_empty += sum(any(map(is_blank, pair)) for pair in rows.X)
        yield rows
    if n_empty:
        where = " or ".join(map(repr, columns.names))
        rows_have = "1 row has" if n_empty == 1 else f"{n_empty} rows have"
        warnings.warn(f"{rows_have} no text in {where}. Such rows are kept.", stacklevel=1)


def read_other_texts(args: Namespace, path: str, columns: TextColumns) -> list[str]:
    """The texts of a second file, to which --sheet does not apply."""
    file = data_file(args, path)._replace(sheet=None)
    return [text for batch in read_rows(file, columns) for text in batch.X]


def prefixed(prefix: str, columns: Columns, taken: Collection[str]) -> Columns:
    """Name a second file's columns apart from the first's, by a longer prefix if need be."""
    while any(prefix + name in taken for name, _ in columns):
        prefix = f"other_{prefix}"
    return [(prefix + name, column) for name, column in columns]


def model_input(rows: InputRows, columns: TextColumns, model: ModelFile) -> Any:
    """The texts or, for a model with features, a frame under the names that the model knows."""
    if not columns.features:
        return rows.X
    is_joined = len(model.frame_texts) == 1
    texts = [rows.X] if is_joined else map(rows.sheet.texts, [*columns.names, *columns.joined])
    cells = [*texts, *map(rows.sheet.texts, columns.features)]
    names = [*model.frame_texts, *model.feature_columns]
    return require("pandas", "cli").DataFrame(dict(zip(names, cells, strict=True)), dtype=object)


def read_kept(
    args: Namespace, columns: TextColumns, in_batches: bool = True, optional: Sequence[str] = ()
) -> Iterator[InputRows]:
    """The texts, with the columns that --keep and --keep-all ask for."""
    of_texts = set(map(fold_name, columns.all_names))
    kept = {fold_name(name): name for name in args.keep or [] if fold_name(name) not in of_texts}
    keeps_all = getattr(args, "keep_all", not args.keep)
    return read_rows(data_file(args), columns, list(kept.values()), keeps_all, in_batches, optional)


def read_whole(args: Namespace, columns: TextColumns, optional: Sequence[str] = ()) -> InputRows:
    (rows,) = read_kept(args, columns, in_batches=False, optional=optional)
    if not any(map(str.strip, rows.X)):
        raise ValueError(f"No row has any text in {columns.names[0]!r}.")
    return rows
