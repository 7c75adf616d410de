"""sentemb search"""

from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._similarity.differences import row_cosines
from ..._similarity.nearest import NearestTexts, without_own_row
from ..._utils.arrays import Array
from ..._utils.errors import require
from ...evaluation._methods import BASELINE
from ..inputs import (
    TextColumns,
    add_data_file,
    add_keeping,
    add_output,
    data_file,
    note,
    read_rows,
    read_whole,
    text_columns,
)
from ..methods import UNSUPERVISED, add_embedder, chosen_embedder, model_settings, saved_model
from ..model_file import ModelFile, load_model, load_rows
from ..sheets.writer import SUFFIXES, check_target, sheet_writer

_MATCHES_AT_ONCE = 2**14


def add_search(parser: ArgumentParser) -> None:
    add_data_file(parser, "the column of texts", nargs="?")
    add_output(parser)
    add_keeping(parser)
    add_embedder(parser, [BASELINE, *UNSUPERVISED], default=None)
    parser.add_argument(
        "--keyword-weight",
        type=float,
        metavar="SHARE",
        help="BM25's share of a score, beside a method's cosine (default: 0.5)",
    )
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
    rows: Any  # An Arrow table of what is shown of each text.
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
    return Collection(index.fit(rows.X), columns, rows.sheet.columns, rows.X)


def _saved_collection(args: Namespace) -> Collection:
    if args.method or args.model or args.vectors or args.query_prompt or model_settings(args):
        raise ValueError("--index is already fitted, so options that set up a method do not apply.")
    rows, saved = load_rows(args.index), load_model(args.index, args.trust_pickle)
    columns = text_columns(Namespace(text=None, join=None), saved)
    if args.file:
        names = [*columns.names, *columns.joined]
        kept = [name for name in rows.column_names if name not in names]
        (more,) = read_rows(data_file(args), columns, kept, in_batches=False)
        saved.estimator.partial_fit(more.X)
        added = more.sheet.columns.select(rows.column_names).cast(rows.schema)
        rows = require("pyarrow", "cli").concat_tables([rows, added])
    return Collection(saved.estimator, columns, rows, None)


def _queries(args: Namespace, columns: TextColumns) -> list[str] | None:
    if not args.queries:
        return list(args.query) if args.query else None
    columns = TextColumns([args.query_text], []) if args.query_text else columns
    file = data_file(args, args.queries)._replace(sheet=None)
    return [text for batch in read_rows(file, columns) for text in batch.X]


def _cosines(index: NearestTexts, queries: list[str] | None, asked: Array, found: Array) -> Array:
    embedder: Any = index.embedder_ if index.query_embedder_ is None else index.query_embedder_
    vectors = index.vectors_ if queries is None else embedder.transform(queries)
    parts = np.array_split(np.arange(len(asked)), len(asked) // _MATCHES_AT_ONCE + 1)
    return np.concatenate([row_cosines(vectors[asked[p]], index.vectors_[found[p]]) for p in parts])


def _write_matches(args: Namespace, collection: Collection, queries: list[str] | None) -> None:
    index, _, rows, texts = collection
    if queries is not None:
        scores, found = index.search(texts := queries, min(args.n, index.n_texts_))
    elif texts is None:
        raise ValueError("Give --query or --queries, to search a saved index.")
    elif len(texts) == 1:
        raise ValueError(f"{args.file} has one row, so there is nothing to find without --query.")
    else:
        scores, found = without_own_row(*index.search(texts, min(args.n + 1, len(texts))))
    if n_lost := np.count_nonzero(found[:, 0] < 0):
        note(f"{n_lost} of {len(found)} queries share nothing with any text, and have no rows.")
    asked, ranks = np.nonzero(is_match := found >= 0)
    results = {"query": [texts[number] for number in asked], "rank": ranks + 1}
    results["score"] = scores[is_match].astype(float).round(4)
    if index.embedder_ is not None:
        results["cosine"] = _cosines(index, queries, asked, found[is_match]).round(4)
    with sheet_writer(args.output, results_first=True) as write:
        write(rows.take(found[is_match]), results | {"row": found[is_match] + 1})


def search(args: Namespace) -> None:
    sources = [args.file, args.queries, args.model, args.vectors]
    check_target(args.output, [*sources, args.index, args.save], SUFFIXES)
    check_target(args.save, sources)
    if args.n < 1:
        raise ValueError(f"-n must be 1 or more, not {args.n}.")
    if args.query_text and not args.queries:
        raise ValueError("--query-text names a column of --queries, which is not given.")
    if args.keyword_weight is not None and not 0 <= args.keyword_weight <= 1:
        raise ValueError(f"--keyword-weight is a share, from 0 to 1, not {args.keyword_weight}.")
    collection = _saved_collection(args) if args.index else _new_collection(args)
    index, columns, rows, _ = collection
    if args.keyword_weight is not None:
        if index.embedder_ is None:
            raise ValueError("--keyword-weight needs a --method, whose cosines get the rest.")
        index.set_params(keyword_weight=args.keyword_weight)
    if (queries := _queries(args, columns)) is not None or not args.save:
        _write_matches(args, collection, queries)
    if args.save:
        ModelFile(index, *columns).save(args.save, rows)
        note(f"Saved an index of {index.n_texts_:,} texts to {args.save}.")
