"""sentemb match"""

import re
import warnings
from argparse import ArgumentParser, Namespace

import numpy as np

from ..._similarity.nearest import MIN_SCORE, NearestTexts
from .. import options
from ..inputs import InputRows, TextColumns, data_file, note, prefixed, read_rows
from ..methods import UNSUPERVISED, chosen_embedder, saved_model, set_keyword_weight
from ..sheets.cells import take
from ..sheets.reader import DataFile
from ..sheets.writer import SUFFIXES, write_rows


def add_match(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "a column to match on; may be repeated", required=True)
    parser.add_argument("other", help="the file in which to find each row's partner")
    parser.add_argument(
        "--other-text",
        action="append",
        metavar="COL",
        help="its column to match on; may be repeated (default: as --text and --join)",
    )
    parser.add_argument("--other-sheet", metavar="SHEET", help="its sheet, if it is an xlsx file")
    parser.add_argument("--other-encoding", metavar="NAME", help="its encoding, if not recognised")
    parser.add_argument(
        "--one-to-one", action="store_true", help="give each row one partner at most, on both sides"
    )
    options.add_scores(parser)
    options.add_output(parser)
    options.add_embedder(parser, UNSUPERVISED, default=None)


def _read(file: DataFile, names: list[str]) -> InputRows:
    (rows,) = read_rows(file, TextColumns(names[:1], names[1:]), keeps_all=True, in_batches=False)
    if not any(map(str.strip, rows.X)):
        raise ValueError(f"No row of {file.path} has any text in {' or '.join(map(repr, names))}.")
    return rows


def _read_other(args: Namespace, names: list[str]) -> InputRows:
    """Its warnings and errors name its own options."""

    def renamed(message: object) -> str:
        return re.sub(r"--(sheet|encoding)\b", r"--other-\1", str(message))

    file = DataFile(args.other, args.other_encoding, args.other_sheet, not args.no_header)
    try:
        with warnings.catch_warnings(record=True) as caught:
            rows = _read(file, names)
    except ValueError as error:
        raise ValueError(renamed(error)) from None
    for warning in caught:
        warnings.warn(f"{args.other}: {renamed(warning.message)}", stacklevel=1)
    return rows


def match(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    options.check_values(args, min_score=MIN_SCORE)
    index = NearestTexts(chosen_embedder(args, saved_model(args)))
    set_keyword_weight(args, index)
    own = _read(data_file(args), names := [*args.text, *(args.join or [])])
    other = _read_other(args, args.other_text or names)
    index.fit(other.X)
    scores, rows = index.match(own.X, one_to_one=args.one_to_one, min_score=args.min_score)
    results = {
        "row": np.arange(len(rows)) + 1,
        "match_row": np.ma.masked_where(rows < 0, rows + 1),
        "score": np.ma.masked_where(rows < 0, scores.astype(float).round(4)),
    }
    partners = take(other.sheet.kept, np.ma.masked_less(rows, 0).tolist())
    columns = own.sheet.kept + prefixed("match_", partners, dict(own.sheet.kept) | results)
    write_rows(args.output, [(columns, results)], results_first=True)
    note(f"{np.count_nonzero(rows >= 0):,} of {len(rows):,} rows have a partner in {args.other}.")
