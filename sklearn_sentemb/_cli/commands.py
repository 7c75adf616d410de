"""What each command does with its parsed arguments."""

import sys
from argparse import Namespace
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy import sparse

from .. import evaluation
from .._text.files import TextFiles
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import Word2VecVectorizer
from ..evaluation._data import read_data
from ..evaluation._methods import default_names, named_embedder
from .models import embedder_of, load_model, save_model
from .output import check_target, write_rows
from .tables import Table

_PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def _read(args: Namespace, columns: list[str], *more: str) -> tuple[Table, dict[str, list[str]]]:
    if len(columns) > 2:
        raise ValueError("Give --text once, or twice for pairs.")
    table = Table(args.file, [*columns, *more], args.encoding, args.sheet)
    return table, {name: table.texts(name) for name in columns}


def _columns(args: Namespace, model: Any) -> list[str]:
    if not (columns := args.text or getattr(model, "text_columns_", None)):
        raise ValueError("Name the column of texts with --text.")
    return list(columns)


def compare(args: Namespace) -> None:
    check_target(args.plot, [args.file, args.vectors, args.save], _PLOT_SUFFIXES)
    check_target(args.save, [args.file, args.vectors])
    table, texts = _read(args, args.text, args.label)
    X = list(zip(*texts.values(), strict=True))
    y = table.targets(args.label, for_pairs=len(texts) == 2)
    result = evaluation.compare(
        X,
        y,
        args.method or default_names(read_data(X, y), args.offline),
        vectors=args.vectors,
        cv=args.folds,
        scoring=args.scoring,
        plot=args.plot or False,
        return_best=bool(args.save),
        n_jobs=args.jobs,
        random_state=args.seed,
        verbose=not args.quiet,
    )
    scores = result[0] if args.save else result
    shown = scores.drop(columns="error").rename(columns={"score": scores.attrs["metric"]})
    formats = ["{:.4f}".format, "{:.4f}".format, "{:.2f}".format, "{:,.0f}".format]
    print(shown.rename_axis(None).to_string(formatters=formats, na_rep="failed"), flush=True)
    if args.save:
        save_model(result[1], args.text, args.save)
        print(f"Saved {scores.index[0]}, fitted on all rows, to {args.save}.", file=sys.stderr)


def predict(args: Namespace) -> None:
    check_target(args.output, [args.file, args.model], (".csv", ".parquet"))
    model = load_model(args.model, args.trust_pickle)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.model} holds no model that predicts. Try sentemb embed --model.")
    texts = _read(args, _columns(args, model))[1]
    rows = [row if len(row) == 2 else row[0] for row in zip(*texts.values(), strict=True)]
    write_rows(args.output, texts, model.predict(rows), ["prediction"])


def embed(args: Namespace) -> None:
    inputs = [args.file, args.model, args.vectors]
    check_target(args.output, [*inputs, args.save], (".npy", ".parquet", ".csv"))
    check_target(args.save, inputs)
    if args.model and (args.method or args.vectors):
        raise ValueError("--model is already fitted, so --method and --vectors do not apply.")
    model = args.model and load_model(args.model, args.trust_pickle)
    if len(columns := _columns(args, model)) > 1:
        raise ValueError("embed takes one column: name it with --text.")
    texts = _read(args, columns)[1]
    if args.model:
        embedder = embedder_of(model)
    else:
        settings = {"n_jobs": args.jobs, "random_state": args.seed, "verbose": not args.quiet}
        name, rows = args.method or "sif", list(texts[columns[0]])
        embedder = named_embedder(name, [*rows], vectors=args.vectors, **settings)
        if args.vectors and "vectors" not in embedder.get_params():
            raise ValueError(f"--method {name} takes no --vectors.")
        embedder.fit(rows)
    vectors = embedder.transform(texts[columns[0]])
    if sparse.issparse(vectors):
        raise ValueError(f"{args.model} holds TF-IDF, whose rows are sparse. Use --method instead.")
    write_rows(args.output, texts, np.asarray(vectors), embedder.get_feature_names_out())
    if args.save:
        save_model(embedder, columns, args.save)


def train(args: Namespace) -> None:
    corpus = TextFiles(args.corpus, args.encoding)
    check_target(args.output, corpus.files)
    model = Word2VecVectorizer(n_jobs=args.jobs, random_state=args.seed, verbose=not args.quiet)
    given = {name: value for name, value in vars(args).items() if value is not None}
    model.set_params(**{name: given[name] for name in given.keys() & model.get_params().keys()})
    table = model.fit(corpus).word_vectors_
    table.save(args.output)
    summary = f"{len(table):,} words of {model.vector_size} dimensions"
    print(f"Saved {summary} to {args.output}.", file=sys.stderr)


def neighbors(args: Namespace) -> None:
    table = WordVectors.load(args.vectors, args.limit, encoding=args.encoding, member=args.member)
    word = args.word if args.word in table else args.word.lower()
    if word not in table:
        close = get_close_matches(args.word, table.words[:100_000])
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise ValueError(f"{args.word!r} is not in {args.vectors}.{hint}")
    for neighbour, cosine in table.most_similar(word, args.n):
        print(f"{neighbour}\t{cosine:.4f}")
