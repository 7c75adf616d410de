"""The options that choose and set up a method, and the embedder that they give."""

from argparse import ArgumentParser, Namespace
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._base.estimator import Estimator
from .._linear.ngrams import NgramVectorizer
from .._methods import (
    BASELINE,
    METHODS,
    named_embedder,
    parts_of,
    settings_taken,
)
from .._utils.errors import NeedsSetting, needed_setting
from .._vectors.sources import load_shared
from .._vectors.word_vectors import WordVectors
from .model_file import ModelFile, add_trust, embedder_of, load_model

UNSUPERVISED = [name for name, one in METHODS.items() if not (one.is_supervised or one.reads_pairs)]
_OPTION_OF = {"model": "hub_model", "backend": "backend", "prompt": "prompt", "memory": "cache"}


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, default=2, help="the most threads (default: 2); -1 is one for each core"
    )


def set_jobs(estimator: Any, n_jobs: int) -> None:
    """A stored model has the threads that it was trained with."""
    for part in parts_of(estimator):
        if isinstance(part, Estimator) and hasattr(part, "n_jobs"):
            part.n_jobs = n_jobs


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    add_jobs(parser)
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def training_settings(args: Namespace) -> dict[str, Any]:
    return {"n_jobs": args.jobs, "random_state": args.seed, "verbose": not args.quiet}


def add_pretrained(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("pretrained vectors and models")
    group.add_argument("--vectors", help="a file of word vectors")
    group.add_argument("--vectors-encoding", metavar="NAME", help="its encoding (default: UTF-8)")
    group.add_argument("--vectors-member", metavar="NAME", help="the file to read, if it is a zip")
    group.add_argument(
        "--hub-model", metavar="NAME", help="a transformer or static model; or a folder"
    )
    group.add_argument("--backend", choices=["torch", "onnx", "onnx-int8"], help="for sbert")
    group.add_argument("--prompt", help="what sbert puts before each text")
    group.add_argument("--cache", metavar="FOLDER", help="keep a transformer's work for later runs")


def add_embedder(parser: ArgumentParser, methods: list[str], default: str | None) -> None:
    parser.add_argument(
        "--method",
        choices=methods,
        metavar="NAME",
        help=f"default: {default or 'none'}, or with --vectors mean. One of {', '.join(methods)}",
    )
    parser.add_argument("--model", help="use a saved model instead of fitting one")
    parser.set_defaults(default_method=default)
    add_trust(parser)
    add_training(parser)
    add_pretrained(parser)


def model_settings(args: Namespace) -> dict[str, Any]:
    """The parameters that the user has set for a pretrained model."""
    values = {name: getattr(args, option) for name, option in _OPTION_OF.items()}
    return {name: value for name, value in values.items() if value is not None}


def check_taken(settings: dict[str, Any], embedders: dict[str, Any]) -> None:
    """An option that no method takes would be ignored."""
    taken = {name for one in embedders.values() for name in settings_taken(one)}
    for name in sorted(settings.keys() - taken):
        option = _OPTION_OF.get(name, name).replace("_", "-")
        raise ValueError(f"--method {', '.join(embedders)} takes no --{option}.")


def load_vectors(args: Namespace) -> Any:
    """What to pass as `vectors=`. It is read now, so that any advice names the right options."""
    has_options = args.vectors_member or args.vectors_encoding
    if not args.vectors:
        if has_options:
            raise ValueError("--vectors-member and --vectors-encoding need --vectors.")
        return None
    try:
        if has_options:
            reading = {"member": args.vectors_member, "encoding": args.vectors_encoding}
            return WordVectors.load(args.vectors, **reading)
        load_shared(args.vectors)
    except ValueError as error:
        raise NeedsSetting(str(error), f"vectors_{needed_setting(error)}") from None
    return args.vectors


def saved_model(args: Namespace) -> ModelFile | None:
    if not args.model:
        return None
    if args.method or args.vectors or model_settings(args):
        raise ValueError("--model is already fitted, so options that set up a method do not apply.")
    model = load_model(args.model, args.trust_pickle)
    if model.feature_columns:
        raise ValueError(f"{args.model} reads several columns together, and embeds no text alone.")
    set_jobs(model.estimator, args.jobs)
    return model


def method_name(args: Namespace) -> str | None:
    """With word vectors, the default is their mean, which does not depend on the file either."""
    name: str | None = args.method or ("mean" if args.vectors else args.default_method)
    return name


def new_embedder(args: Namespace) -> Any:
    name, settings = method_name(args), model_settings(args)
    if (vectors := load_vectors(args)) is not None:
        settings["vectors"] = vectors
    if name is None:
        if settings:
            raise ValueError("Options that set up a method need --method.")
        return None
    if name == BASELINE:
        embedder = NgramVectorizer(ngram_range=(1, 1))
    else:
        embedder = named_embedder(name, **settings, **training_settings(args))
    if name == "word2vec" and vectors is not None:
        raise ValueError("--method word2vec takes no --vectors: it trains from scratch.")
    check_taken(settings, {name: embedder})
    return embedder


def chosen_embedder(args: Namespace, model: ModelFile | None) -> Any:
    """For an index: that of a saved model as it is, or a new one."""
    return FrozenEstimator(embedder_of(model.estimator)) if model else new_embedder(args)
