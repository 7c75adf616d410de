"""sentemb search and sentemb dedupe"""

from argparse import ArgumentParser, Namespace

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ..._similarity.copies import number_duplicates
from ..._similarity.nearest import NearestTexts
from ..._text.containers import number_distinct
from ..._utils.arrays import Array
from ...evaluation._methods import BASELINE
from ..inputs import (
    InputRows,
    TextColumns,
    add_data_file,
    add_keeping,
    add_output,
    data_file,
    note,
    read_kept,
    read_rows,
    text_columns,
)
from ..methods import UNSUPERVISED, add_embedder, new_embedder, saved_model
from ..model_file import embedder_of
from ..sheets.header import is_blank
from ..sheets.writer import SUFFIXES, check_target, sheet_writer


def _add_common(parser: ArgumentParser, keeps_all: bool) -> None:
    add_data_file(parser, "the column of texts")
    add_output(parser)
    add_keeping(parser, keeps_all)
    add_embedder(parser, [BASELINE, *UNSUPERVISED], default=BASELINE)


def add_search(parser: ArgumentParser) -> None:
    _add_common(parser, keeps_all=False)
    group = parser.add_argument_group("queries (default: each row, among the other rows)")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--query", action="append", metavar="TEXT", help="may be repeated")
    source.add_argument("--queries", metavar="FILE", help="a data file of queries")
    group.add_argument("--query-text", metavar="COL", help="its column (default: as --text)")
    group.add_argument("--query-prompt", help="what sbert puts before each query")
    group.add_argument("-n", type=int, default=5, help="texts for each query (default: 5)")


def add_dedupe(parser: ArgumentParser) -> None:
    _add_common(parser, keeps_all=True)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="COSINE",
        help="match by meaning, as a --method or --model does (default: rows that say the same)",
    )
    parser.add_argument("--drop", action="store_true", help="write only each group's first row")


def _unfitted_index(args: Namespace) -> tuple[NearestTexts, InputRows, TextColumns]:
    model = saved_model(args)
    columns = text_columns(args, model)
    (rows,) = read_kept(args, columns, in_batches=False)
    if not any(map(str.strip, rows.X)):
        raise ValueError(f"No row has any text in {columns.names[0]!r}.")
    embedder = FrozenEstimator(embedder_of(model.estimator)) if model else new_embedder(args)
    return NearestTexts(embedder, verbose=not args.quiet), rows, columns


def _queries(args: Namespace, columns: TextColumns) -> list[str] | None:
    if not args.queries:
        if args.query_text:
            raise ValueError("--query-text names a column of --queries, which is not given.")
        return list(args.query) if args.query else None
    columns = TextColumns([args.query_text], []) if args.query_text else columns
    file = data_file(args, args.queries)._replace(sheet=None)
    return [text for batch in read_rows(file, columns) for text in batch.X]


def search(args: Namespace) -> None:
    check_target(args.output, [args.file, args.queries, args.model, args.vectors], SUFFIXES)
    if args.n < 1:
        raise ValueError(f"-n must be 1 or more, not {args.n}.")
    index, rows, columns = _unfitted_index(args)
    queries = _queries(args, columns)
    if args.query_prompt is not None:
        if args.method != "sbert" or queries is None:
            raise ValueError("--query-prompt needs --method sbert, and --query or --queries.")
        index.set_params(query_embedder=clone(index.embedder).set_params(prompt=args.query_prompt))
    if not (count := min(args.n, len(rows.X) - (queries is None))):
        raise ValueError(f"{args.file} has one row, so there is nothing to find without --query.")
    distances, found = index.fit(rows.X).kneighbors(queries, count)
    is_match = distances < 1
    if n_lost := np.count_nonzero(~is_match.any(axis=1)):
        note(f"{n_lost} of {len(found)} queries share nothing with any text, and have no rows.")
    asked, ranks = np.nonzero(is_match)
    results = {
        "query": [(queries or rows.X)[number] for number in asked],
        "rank": ranks + 1,
        "cosine": (1 - distances[is_match].astype(float)).round(4),
        "row": found[is_match] + 1,
    }
    with sheet_writer(args.output, results_first=True) as write:
        write(rows.sheet.columns.take(found[is_match]), results)


def _groups(args: Namespace, index: NearestTexts, texts: list[str]) -> Array:
    if args.threshold is not None:
        groups = index.fit(texts).duplicates(args.threshold)
    elif args.method or args.model or args.vectors:
        groups = index.fit(texts).duplicates("auto")
    else:
        groups = number_duplicates(texts)
    # Rows without a text may differ in every other column.
    keys = (f"row {i}" if is_blank(text) else str(groups[i]) for i, text in enumerate(texts))
    return number_distinct(keys)[1]


def dedupe(args: Namespace) -> None:
    check_target(args.output, [args.file, args.model, args.vectors], SUFFIXES)
    if args.threshold is not None and not -1 <= args.threshold <= 1:
        raise ValueError(f"--threshold is a cosine, from -1 to 1, not {args.threshold}.")
    index, rows, _ = _unfitted_index(args)
    groups = _groups(args, index, rows.X)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    with sheet_writer(args.output) as write:
        if args.drop:
            write(rows.sheet.columns.take(firsts), {})
        else:
            write(rows.sheet.columns, {"group": groups, "group_size": sizes[groups]})
    note(f"{len(groups) - len(firsts):,} of {len(groups):,} rows duplicate an earlier one.")
