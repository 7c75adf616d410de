"""sentemb dedupe"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._methods import BASELINE
from ..._neighbors.copies import number_duplicates
from ..._similarity.nearest import COSINE, NearestTexts
from ..._utils.arrays import Array
from .. import options
from ..inputs import note, read_other_texts, read_whole, text_columns
from ..methods import UNSUPERVISED, chosen_embedder, saved_model
from ..sheets.cells import Columns, take
from ..sheets.writer import SUFFIXES, write_rows


def add_dedupe(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts")
    options.add_output(parser)
    options.add_keeping(parser, keeps_all=True)
    options.add_embedder(parser, [BASELINE, *UNSUPERVISED], default=BASELINE)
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


def _write(args: Namespace, columns: Columns, is_kept: Array, results: dict[str, Any]) -> None:
    if args.drop:
        columns, results = take(columns, np.flatnonzero(is_kept)), {}
    write_rows(args.output, [(columns, results)])
    what = f"one of {args.against}" if args.against else "an earlier one"
    note(f"{np.count_nonzero(~is_kept):,} of {len(is_kept):,} rows duplicate {what}.")


def dedupe(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    options.check_values(args, threshold=COSINE)
    has_method = args.method or args.model or args.vectors
    if args.approximate and not has_method:
        raise ValueError("--approximate needs a --method, such as static. The default is fast.")
    threshold: Any = "auto" if has_method and args.threshold is None else args.threshold
    model = saved_model(args)
    rows = read_whole(args, columns := text_columns(args, model))
    embedder = chosen_embedder(args, model)
    index = NearestTexts(None if threshold is None else embedder, verbose=not args.quiet)
    index.set_params(algorithm="approximate" if args.approximate else "exact")
    if args.against:
        index.fit(read_other_texts(args, args.against, columns))
        is_new = (found := index.duplicates_of(rows.X, threshold)) < 0
        _write(
            args, rows.sheet.kept, is_new, {"duplicate_of": np.ma.masked_array(found + 1, is_new)}
        )
        return
    if threshold is None:
        groups = number_duplicates(rows.X)
    else:
        groups = index.fit(rows.X).duplicates(threshold)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    is_first = firsts[groups] == np.arange(len(groups))
    _write(args, rows.sheet.kept, is_first, {"group": groups, "group_size": sizes[groups]})
