"""sentemb search and sentemb dedupe"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ..._similarity.nearest import NearestTexts
from ...evaluation._models import BASELINE
from ..inputs import (
    Batch,
    TextColumns,
    add_keeping,
    add_table,
    read_batches,
    read_kept,
    table_file,
    text_columns,
)
from ..methods import UNSUPERVISED, add_embedder, new_embedder, saved_model
from ..models import embedder_of
from ..output import TABLE_SUFFIXES, add_output, check_target, note, table_writer


def _add_common(parser: ArgumentParser) -> None:
    add_table(parser, "the column of texts")
    add_output(parser)
    add_keeping(parser)
    add_embedder(parser, [BASELINE, *UNSUPERVISED], default=BASELINE)


def add_search(parser: ArgumentParser) -> None:
    _add_common(parser)
    group = parser.add_argument_group("queries (default: each row, among the other rows)")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--query", action="append", metavar="TEXT", help="may be repeated")
    source.add_argument("--queries", metavar="FILE", help="a table of queries")
    group.add_argument("--query-text", metavar="COL", help="its column (default: as --text)")
    group.add_argument("--query-prompt", help="what sbert puts before each query")
    group.add_argument("-n", type=int, default=5, help="texts for each query (default: 5)")


def add_dedupe(parser: ArgumentParser) -> None:
    _add_common(parser)
    parser.add_argument(
        "--threshold", type=float, default=0.9, help="the least cosine of duplicates (default: 0.9)"
    )
    parser.add_argument("--drop", action="store_true", help="write only each group's first row")


def _unfitted_index(args: Namespace) -> tuple[NearestTexts, Batch, TextColumns]:
    model = saved_model(args)
    columns = text_columns(args, model)
    (rows,) = read_kept(args, columns, in_batches=False)
    if not any(map(str.strip, rows.X)):
        raise ValueError(f"No row has any text in {columns.names[0]!r}.")
    embedder = new_embedder(args, rows.X) if model is None else FrozenEstimator(embedder_of(model))
    return NearestTexts(embedder, verbose=not args.quiet), rows, columns


def _select(columns: dict[str, list[Any]], rows: Any) -> dict[str, list[Any]]:
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}


def _queries(args: Namespace, columns: TextColumns) -> list[str] | None:
    if not args.queries:
        if args.query_text:
            raise ValueError("--query-text names a column of --queries, which is not given.")
        return list(args.query) if args.query else None
    columns = TextColumns([args.query_text], []) if args.query_text else columns
    file = table_file(args, args.queries)._replace(sheet=None)
    return [text for batch in read_batches(file, columns) for text in batch.X]


def search(args: Namespace) -> None:
    check_target(args.output, [args.file, args.queries, args.model, args.vectors], TABLE_SUFFIXES)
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
    if n_lost := (distances == 1).all(axis=1).sum():
        note(f"{n_lost} queries share nothing with any text, so their results are arbitrary.")
    results = {
        "query": [query for query in queries or rows.X for _ in range(count)],
        "rank": np.tile(np.arange(1, count + 1), len(found)),
        "cosine": (1 - distances.ravel().astype(float)).round(4),
        "row": found.ravel() + 1,
    }
    with table_writer(args.output, results_first=True) as write:
        write(_select(rows.shown, found.ravel()), results, rows.arrow_types)


def dedupe(args: Namespace) -> None:
    check_target(args.output, [args.file, args.model, args.vectors], TABLE_SUFFIXES)
    if not -1 <= args.threshold <= 1:
        raise ValueError(f"--threshold is a cosine, from -1 to 1, not {args.threshold}.")
    index, rows, _ = _unfitted_index(args)
    groups = index.fit(rows.X).duplicates(args.threshold)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    with table_writer(args.output) as write:
        if args.drop:
            write(_select(rows.shown, firsts), {}, rows.arrow_types)
        else:
            write(rows.shown, {"group": groups, "group_size": sizes[groups]}, rows.arrow_types)
    note(f"{len(groups) - len(firsts):,} of {len(groups):,} rows duplicate an earlier one.")
