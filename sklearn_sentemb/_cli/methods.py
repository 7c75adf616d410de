"""The embedder or the saved model that a command's options ask for."""

from argparse import Namespace
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._linear.ngrams import NgramVectorizer
from .._methods import BASELINE, METHODS, named_embedder, settings_taken
from .._similarity.nearest import NearestTexts
from .._utils.errors import NeedsSetting, needed_setting
from .._utils.params import SHARE
from .._vectors.sources import load_shared
from .._vectors.word_vectors import WordVectors
from .model_file import ModelFile, embedder_of, open_model

UNSUPERVISED = [name for name, one in METHODS.items() if not one.is_supervised]
_OPTION_OF = {"model": "hub_model", "backend": "backend", "prompt": "prompt", "memory": "cache"}


def training_settings(args: Namespace) -> dict[str, Any]:
    return {"n_jobs": args.jobs, "random_state": args.seed, "verbose": not args.quiet}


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


def check_no_method(args: Namespace, option: str) -> None:
    if args.method or args.vectors or model_settings(args):
        raise ValueError(f"{option} is already fitted, so the options of a method do not apply.")


def saved_model(args: Namespace) -> ModelFile | None:
    if not args.model:
        return None
    check_no_method(args, "--model")
    model = open_model(args.model, args)
    if model.feature_columns:
        raise ValueError(f"{args.model} reads several columns together, and embeds no text alone.")
    return model


def method_name(args: Namespace) -> str | None:
    """With --vectors, the default is their mean, which learns nothing from the file."""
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


def set_keyword_weight(args: Namespace, index: NearestTexts) -> None:
    if args.keyword_weight is not None:
        SHARE.check(args.keyword_weight, "--keyword-weight")
        if index.embedder is None:
            raise ValueError("--keyword-weight needs a --method, whose cosines get the rest.")
        index.set_params(keyword_weight=args.keyword_weight)
