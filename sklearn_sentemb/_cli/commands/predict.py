"""sentemb predict"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from ..._utils.arrays import Array
from ..inputs import add_data_file, add_keeping, add_output, read_kept, text_columns
from ..model_file import ModelFile, add_trust, load_model
from ..scores import probabilities, strongest_words
from ..sheets.writer import SUFFIXES, check_target, sheet_writer


def add_predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a file from compare --save")
    add_data_file(parser, "default: the columns that the model was fitted on")
    add_output(parser)
    add_keeping(parser, keeps_all=True)
    parser.add_argument(
        "--probabilities", action="store_true", help="add a column for each class or tag"
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="leave a less probable label empty; of tags, give those that reach P",
    )
    parser.add_argument("--explain", action="store_true", help="name the words that counted most")
    add_trust(parser)


def _classify(model: ModelFile, X: list[Any], args: Namespace) -> tuple[dict[str, Any], Array]:
    """The output's columns, and which classes or tags each row was given."""
    names = np.asarray(model.tags or model.estimator.classes_)
    columns = {"prediction": (predicted := model.estimator.predict(X))}
    has_tags = predicted.ndim == 2
    chosen = predicted.astype(bool) if has_tags else predicted[:, None] == names
    if args.probabilities or args.threshold is not None:
        found = probabilities(model, X)
    if args.threshold is not None:
        chosen = (found >= args.threshold) & (has_tags | chosen)
    if has_tags or args.threshold is not None:
        columns["prediction"] = [", ".join(map(str, names[row])) for row in chosen]
    if args.probabilities:
        columns |= {f"probability_{name}": found[:, i] for i, name in enumerate(names)}
    return columns, chosen


def _amounts(predicted: Array) -> dict[str, Any]:
    if predicted.ndim == 1:
        return {"prediction": predicted}
    return {f"prediction_{number}": column for number, column in enumerate(predicted.T, 1)}


def _results(model: ModelFile, X: list[Any], args: Namespace) -> dict[str, Any]:
    if hasattr(model.estimator, "classes_"):
        columns, chosen = _classify(model, X, args)
    else:
        columns, chosen = _amounts(np.asarray(model.estimator.predict(X))), None
    if args.explain:
        columns["words"] = strongest_words(model.estimator, X, chosen)
    return columns


def predict(args: Namespace) -> None:
    check_target(args.output, [args.file, args.model], SUFFIXES)
    if args.threshold is not None and not 0 <= args.threshold <= 1:
        raise ValueError(f"--threshold is a probability, from 0 to 1, not {args.threshold}.")
    model = load_model(args.model, args.trust_pickle)
    if not hasattr(model.estimator, "predict"):
        raise ValueError(f"{args.model} holds no model that predicts. Try sentemb embed --model.")
    if (args.probabilities or args.threshold is not None) and not hasattr(
        model.estimator, "classes_"
    ):
        raise ValueError(f"{args.model} predicts numbers, which have no probabilities.")
    columns = text_columns(args, model, pairs=True)
    if args.explain and len(columns.names) == 2:
        raise ValueError("--explain takes single texts, not pairs.")
    with sheet_writer(args.output, progress=True) as write:
        for batch in read_kept(args, columns):
            write(batch.sheet.columns, _results(model, batch.X, args))
