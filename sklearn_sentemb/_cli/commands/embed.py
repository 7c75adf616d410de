"""sentemb embed"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ..inputs import Batch, add_keeping, add_table, read_kept, text_columns
from ..methods import UNSUPERVISED, add_embedder, method_name, new_embedder, saved_model
from ..models import embedder_of, save_model
from ..output import TABLE_SUFFIXES, check_target, note, table_writer


def add_embed(parser: ArgumentParser) -> None:
    add_table(parser, "the column of texts")
    parser.add_argument("-o", "--output", required=True, help=".npy, or a table such as .parquet")
    add_keeping(parser)
    parser.add_argument("--save", metavar="MODEL", help="save the embedder, for other files")
    add_embedder(parser, UNSUPERVISED, default="hashing")


def _depends_on_file(args: Namespace) -> bool:
    name = method_name(args)
    return name not in ("hashing", "sbert") and not (name == "mean" and args.vectors)


def embed(args: Namespace) -> None:
    sources = [args.file, args.model, args.vectors]
    check_target(args.output, [*sources, args.save], (".npy", *TABLE_SUFFIXES))
    check_target(args.save, sources)
    if args.output.lower().endswith(".npy") and (args.keep or args.keep_all):
        raise ValueError("A .npy file holds the vectors alone. To keep columns, write .parquet.")
    model = saved_model(args)
    columns = text_columns(args, model)
    batches: Iterable[Batch] = read_kept(args, columns)
    if model is None:
        batches = list(batches)
        texts = [text for batch in batches for text in batch.X]
        embedder = new_embedder(args).fit(texts)
        if _depends_on_file(args) and not args.save:
            note(
                f"{args.method} learns from this file, so its vectors compare with no other "
                "file's. To embed those alike, --save it and pass it as --model."
            )
    else:
        embedder = embedder_of(model)
    with table_writer(args.output, progress=not args.quiet) as write:
        for batch in batches:
            if sparse.issparse(vectors := embedder.transform(batch.X)):
                raise ValueError(f"{args.model} holds TF-IDF, whose rows are sparse. Use --method.")
            results = zip(embedder.get_feature_names_out(), np.asarray(vectors).T, strict=True)
            write(batch.shown, dict(results), batch.arrow_types)
        if args.save:
            save_model(embedder, columns.names, columns.joined, args.save)
