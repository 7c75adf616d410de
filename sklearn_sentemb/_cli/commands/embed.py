"""sentemb embed"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from .. import options
from ..inputs import InputRows, note, read_kept, text_columns
from ..methods import UNSUPERVISED, method_name, new_embedder, saved_model
from ..model_file import ModelFile, embedder_of
from ..sheets.cells import Columns
from ..sheets.writer import SUFFIXES, Results, write_rows


def add_embed(parser: ArgumentParser) -> None:
    options.add_data_file(parser, "the column of texts")
    parser.add_argument(
        "-o", "--output", required=True, help=".npy, .parquet, .csv, .jsonl or .xlsx"
    )
    options.add_keeping(parser)
    options.add_saving(parser, "save the embedder, for other files")
    options.add_embedder(parser, UNSUPERVISED, default="hashing")


def embed(args: Namespace) -> None:
    options.check_outputs(args, output=(".npy", *SUFFIXES))
    options.size_for_estimator(args)  # It checks the option.
    is_npy = args.output.lower().endswith(".npy")
    if is_npy and (args.keep or args.keep_all):
        raise ValueError("A .npy file holds the vectors alone. To keep columns, write .parquet.")
    model = saved_model(args)
    columns = text_columns(args, model)
    batches: Iterable[InputRows] = read_kept(args, columns)
    if model is None:
        batches = list(batches)
        texts = [text for batch in batches for text in batch.X]
        embedder = new_embedder(args).fit(texts)
        name = method_name(args)
        learns_nothing = name in ("hashing", "sbert") or (name == "mean" and args.vectors)
        if not (learns_nothing or args.save):
            note(
                f"{name} learns from this file, so its vectors compare with no other "
                "file's. To embed those alike, --save it and pass it as --model."
            )
    else:
        embedder = embedder_of(model.estimator)
    if args.save:
        ModelFile(embedder, *columns).save(args.save, max_megabytes=args.max_megabytes)

    def embedded(batch: InputRows) -> tuple[Columns, Results]:
        if sparse.issparse(vectors := embedder.transform(batch.X)):
            raise ValueError(f"{args.model} holds TF-IDF, whose rows are sparse. Use --method.")
        results = zip(embedder.get_feature_names_out(), np.asarray(vectors).T, strict=True)
        return [] if is_npy else batch.sheet.kept, dict(results)

    write_rows(args.output, map(embedded, batches), progress=not args.quiet)
