"""sentemb search"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ..._methods import BASELINE
from ..._similarity.nearest import MIN_SCORE, NearestTexts, without_own_row
from ..._utils.errors import require
from ..._utils.params import integer
from .. import options
from ..inputs import (
    TextColumns,
    data_file,
    note,
    prefixed,
    read_rows,
    read_whole,
    text_columns,
)
from ..methods import (
    UNSUPERVISED,
    check_no_method,
    chosen_embedder,
    saved_model,
    set_keyword_weight,
)
from ..model_file import ModelFile, load_rows, open_model
from ..sheets.cells import Column, Columns, cells_of, concatenate, holds_text, is_blank, take
from ..sheets.names import fold_name
from ..sheets.writer import SUFFIXES, Results, write_rows


def add_search(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts", nargs="?")
    options.add_output(parser)
    options.add_keeping(parser)
    options.add_embedder(parser, [BASELINE, *UNSUPERVISED], default=None)
    options.add_scores(parser)
    parser.add_argument("--save", metavar="INDEX", help="save the index, with its texts")
    parser.add_argument("--index", help="search a saved index, and add the file's rows to it")
    group = parser.add_argument_group("queries (default: each row, among the other rows)")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--query", action="append", metavar="TEXT", help="may be repeated")
    source.add_argument("--queries", metavar="FILE", help="a data file of queries")
    group.add_argument("--query-text", metavar="COL", help="its column (default: as --text)")
    group.add_argument("--query-prompt", help="what sbert puts before each query")
    group.add_argument("-n", type=int, default=5, help="texts for each query (default: 5)")


class Collection(NamedTuple):
    index: NearestTexts
    columns: TextColumns
    rows: Columns  # What is shown of each text.
    texts: list[str] | None  # If all of them were read from the file.


def _new_collection(args: Namespace) -> Collection:
    if not args.file:
        raise ValueError("Name a data file, or a saved --index.")
    model = saved_model(args)
    rows = read_whole(args, columns := text_columns(args, model))
    index = NearestTexts(chosen_embedder(args, model), verbose=not args.quiet)
    if args.query_prompt is not None:
        if args.method != "sbert" or not (args.query or args.queries or args.save):
            raise ValueError("--query-prompt needs --method sbert, and --query or --queries.")
        index.set_params(query_embedder=clone(index.embedder).set_params(prompt=args.query_prompt))
    return Collection(index.fit(rows.X), columns, rows.sheet.kept, rows.X)


def _extended(column: Column, more: Column) -> Column:
    """Append to an index's column. New cells that are texts take its type, if all of them can."""
    if holds_text(more) and not holds_text(column):
        texts = [None if is_blank(cell) else cell for cell in cells_of(more)]
        with suppress(ValueError, NotImplementedError):
            more = require("pyarrow", "cli").array(texts, "string").cast(column.type)
    return concatenate([column, more])


def _saved_collection(args: Namespace) -> Collection:
    check_no_method(args, "--index")
    if args.model or args.query_prompt:
        raise ValueError("--index is already fitted, so it takes no --model or --query-prompt.")
    rows, saved = load_rows(args.index), open_model(args.index, args)
    columns = TextColumns(saved.text_columns, list(saved.joined_columns))
    if args.file:
        of_texts = {fold_name(name): name for name in columns.all_names}
        names = {name: of_texts.get(fold_name(name), name) for name, _ in rows}
        kept = [name for name in names.values() if name not in columns.all_names]
        (more,) = read_rows(data_file(args), columns, kept, in_batches=False)
        saved.estimator.partial_fit(more.X)
        rows = [(name, _extended(one, more.sheet.wanted[names[name]])) for name, one in rows]
    return Collection(saved.estimator, columns, rows, None)


def _read_queries(args: Namespace, columns: TextColumns) -> tuple[list[str], Columns]:
    """The texts of --queries, and its other columns."""
    columns = TextColumns([args.query_text], []) if args.query_text else columns
    file = data_file(args, args.queries)._replace(sheet=None)
    (rows,) = read_rows(file, columns, keeps_all=True, in_batches=False)
    shown = [] if columns.joined else [rows.sheet.spellings[columns.names[0]]]  # As the query.
    return rows.X, [(name, column) for name, column in rows.sheet.kept if name not in shown]


def _write_matches(
    args: Namespace, collection: Collection, queries: list[str] | None, of_queries: Columns
) -> None:
    index, _, rows, texts = collection
    search = partial(
        index.search, min_score=args.min_score, return_cosines=index.embedder_ is not None
    )
    if queries is not None:
        scores, found, *cosines = search(texts := queries, min(args.n, index.n_texts_))
    elif texts is None:
        raise ValueError("Give --query or --queries, to search a saved index.")
    elif len(texts) == 1:
        raise ValueError(f"{args.file} has one row, so there is nothing to find without --query.")
    else:
        scores, found, *cosines = without_own_row(*search(texts, min(args.n + 1, len(texts))))
    is_written = found >= 0
    if n_lost := np.count_nonzero(~is_written[:, 0]):
        what = "share nothing with" if args.min_score is None else "score too little on"
        note(f"{n_lost} of {len(found)} queries {what} any text.")
    if args.queries:  # Every row of that file has one here, so that the two can be joined.
        is_written[:, 0] = True
    asked, ranks = np.nonzero(is_written)
    matches = found[is_written]
    numbers = {"rank": ranks + 1, "score": scores[is_written].astype(float).round(4)}
    if cosines:
        numbers["cosine"] = cosines[0][is_written].astype(float).round(4)
    numbers["row"] = matches + 1
    results: Results = {} if args.query else {"query_row": asked + 1}
    results["query"] = [texts[number] for number in asked]
    results |= {name: np.ma.masked_where(matches < 0, one) for name, one in numbers.items()}
    shown = take(rows, np.ma.masked_less(matches, 0).tolist())
    shown += prefixed("query_", take(of_queries, asked), dict(shown) | results)
    write_rows(args.output, [(shown, results)], results_first=True)


def search(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    options.check_values(args, n=integer(1), min_score=MIN_SCORE)
    if args.query_text and not args.queries:
        raise ValueError("--query-text names a column of --queries, which is not given.")
    collection = _saved_collection(args) if args.index else _new_collection(args)
    index, columns, rows, _ = collection
    set_keyword_weight(args, index)
    queries, of_queries = _read_queries(args, columns) if args.queries else (args.query, [])
    if queries or not args.save:
        _write_matches(args, collection, queries, of_queries)
    if args.save:
        ModelFile(index, *columns).save(args.save, rows)
        note(f"Saved an index of {index.n_texts_:,} texts to {args.save}.")
