"""sentemb dedupe"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._methods import BASELINE
from ..._neighbors.copies import number_duplicates
from ..._similarity.nearest import NearestTexts, Threshold
from ..._utils.arrays import Array
from ..inputs import (
    InputRows,
    add_data_file,
    add_keeping,
    add_output,
    data_file,
    note,
    read_rows,
    read_whole,
    text_columns,
)
from ..methods import UNSUPERVISED, add_embedder, chosen_embedder, saved_model
from ..sheets.cells import take
from ..sheets.writer import SUFFIXES, check_target, sheet_writer


def add_dedupe(parser: ArgumentParser) -> None:
    add_data_file(parser, "the column of texts")
    add_output(parser)
    add_keeping(parser, keeps_all=True)
    add_embedder(parser, [BASELINE, *UNSUPERVISED], default=BASELINE)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="COSINE",
        help="match by meaning, as a --method or --model does (default: rows that say the same)",
    )
    parser.add_argument(
        "--approximate", action="store_true", help="match by meaning faster, and miss a few"
    )
    parser.add_argument(
        "--against", metavar="FILE", help="find the rows that duplicate one of this other file"
    )
    parser.add_argument("--drop", action="store_true", help="write only the other rows")


def _threshold(args: Namespace) -> Threshold:
    if args.threshold is None:
        return "auto" if args.method or args.model or args.vectors else None
    if not -1 <= args.threshold <= 1:
        raise ValueError(f"--threshold is a cosine, from -1 to 1, not {args.threshold}.")
    return float(args.threshold)


def _write(args: Namespace, rows: InputRows, is_kept: Array, results: dict[str, Any]) -> None:
    columns = rows.sheet.kept
    with sheet_writer(args.output) as write:
        write(*((take(columns, np.flatnonzero(is_kept)), {}) if args.drop else (columns, results)))
    what = f"one of {args.against}" if args.against else "an earlier one"
    note(f"{np.count_nonzero(~is_kept):,} of {len(is_kept):,} rows duplicate {what}.")


def dedupe(args: Namespace) -> None:
    check_target(args.output, [args.file, args.against, args.model, args.vectors], SUFFIXES)
    if args.approximate and not (args.method or args.model or args.vectors):
        raise ValueError("--approximate needs a --method, such as static. The default is fast.")
    threshold, model = _threshold(args), saved_model(args)
    rows = read_whole(args, columns := text_columns(args, model))
    embedder, algorithm = (
        chosen_embedder(args, model),
        "approximate" if args.approximate else "exact",
    )
    index = NearestTexts(embedder if threshold is not None else None, algorithm=algorithm)
    index.set_params(verbose=not args.quiet)
    if args.against:
        other = read_rows(data_file(args, args.against)._replace(sheet=None), columns)
        index.fit([text for batch in other for text in batch.X])
        is_new = (found := index.duplicates_of(rows.X, threshold)) < 0
        _write(args, rows, is_new, {"duplicate_of": np.ma.masked_array(found + 1, is_new)})
        return
    if threshold is None:
        groups = number_duplicates(rows.X)
    else:
        groups = index.fit(rows.X).duplicates(threshold)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    is_first = firsts[groups] == np.arange(len(groups))
    _write(args, rows, is_first, {"group": groups, "group_size": sizes[groups]})
