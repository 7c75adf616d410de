"""sentemb predict"""

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._base.classifier import confidence_of
from ..._utils.arrays import Array
from ..._utils.params import SHARE, integer
from ...exceptions import SentembWarning
from .. import options
from ..inputs import model_input, read_kept, text_columns
from ..model_file import ModelFile, open_model
from ..reasons import strongest_words
from ..sheets.writer import SUFFIXES, write_rows


def add_predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a file from compare --save")
    options.add_data_file(parser, "default: the columns that the model was fitted on")
    options.add_output(parser)
    options.add_keeping(parser, keeps_all=True)
    parser.add_argument(
        "--probabilities", action="store_true", help="add a column for each class or tag"
    )
    parser.add_argument("--top", type=int, metavar="N", help="add the N likeliest labels or tags")
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="leave a less probable label empty; of tags, give those that reach P",
    )
    parser.add_argument(
        "--familiarity",
        type=float,
        metavar="SHARE",
        help="leave the label empty for a text that is less familiar than this share of the "
        "training texts, such as 0.05",
    )
    parser.add_argument("--explain", action="store_true", help="name the words that counted most")
    options.add_trust(parser)
    options.add_jobs(parser)


def _names(names: Array, chosen: Array) -> list[str]:
    return [", ".join(map(str, names[row])) for row in chosen]


def _likeliest(names: Array, found: Array, count: int) -> dict[str, Any]:
    columns = {}
    for rank, places in enumerate(np.argsort(-found, kind="stable").T[:count], 1):
        columns[f"top_{rank}"] = names[places]
        columns[f"top_{rank}_probability"] = found[np.arange(len(found)), places]
    return columns


def _classify(model: ModelFile, X: Any, args: Namespace) -> tuple[dict[str, Any], Array]:
    """The output's columns, and which classes or tags are each row's best guess."""
    estimator, names = model.estimator, np.asarray(model.tags or model.estimator.classes_)
    found = np.asarray(estimator.predict_proba(X)) if hasattr(estimator, "predict_proba") else None
    # The command's own models predict the likeliest label, so they need not run twice.
    if found is not None and model.text_columns and not model.tags:
        predicted = names[found.argmax(axis=1)]
    else:
        predicted = estimator.predict(X)
    has_tags = predicted.ndim == 2
    chosen = predicted.astype(bool) if has_tags else predicted[:, None] == names
    columns = {"prediction": _names(names, chosen) if has_tags else predicted}
    if found is None:
        return columns, chosen
    columns["confidence"] = confidence_of(found, chosen, has_tags)
    is_given = chosen if args.threshold is None else (found >= args.threshold) & (has_tags | chosen)
    if args.familiarity is not None:
        columns["familiarity"] = estimator.score_samples(X)
        is_given = is_given & (columns["familiarity"] >= args.familiarity)[:, None]
    if args.threshold is not None or args.familiarity is not None:
        columns |= {"prediction": _names(names, is_given), "best_guess": columns["prediction"]}
        chosen = chosen | is_given
    if args.top:
        columns |= _likeliest(names, found, args.top)
    if args.probabilities:
        columns |= {f"probability_{name}": found[:, i] for i, name in enumerate(names)}
    return columns, chosen


def _results(model: ModelFile, X: Any, args: Namespace) -> dict[str, Any]:
    chosen = None
    if hasattr(model.estimator, "classes_"):
        columns, chosen = _classify(model, X, args)
    elif (predicted := np.asarray(model.estimator.predict(X))).ndim == 1:
        columns = {"prediction": predicted}
    else:
        columns = {f"prediction_{number}": one for number, one in enumerate(predicted.T, 1)}
    if args.explain:
        # The prediction has warned of these rows already.
        with warnings.catch_warnings(action="ignore", category=SentembWarning):
            columns["words"] = strongest_words(model.estimator, X, list(model.frame_texts), chosen)
    return columns


def predict(args: Namespace) -> None:
    options.check_outputs(args, output=SUFFIXES)
    options.check_values(args, threshold=SHARE, familiarity=SHARE, top=integer(1))
    model = open_model(args.model, args)
    if not hasattr(model.estimator, "predict"):
        raise ValueError(f"{args.model} holds no model that predicts. Try sentemb embed --model.")
    wants_probabilities = args.probabilities or args.top or args.threshold is not None
    if wants_probabilities and not hasattr(model.estimator, "predict_proba"):
        what = "classes" if hasattr(model.estimator, "classes_") else "numbers"
        raise ValueError(f"{args.model} predicts {what}, and gives no probabilities.")
    if args.familiarity is not None and not hasattr(model.estimator, "score_samples"):
        raise ValueError(
            f"{args.model} cannot tell unfamiliar texts. The methods tfidf, dan, static-dan, "
            "cascade and few-shot can, for labels and tags."
        )
    columns = text_columns(args, model, pairs=True)
    if args.explain and len(columns.names) == 2:
        raise ValueError("--explain takes single texts, not pairs.")
    batches = (
        (batch.sheet.kept, _results(model, model_input(batch, columns, model), args))
        for batch in read_kept(args, columns)
    )
    write_rows(args.output, batches, progress=True)
