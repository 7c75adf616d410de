"""Model files: an estimator in skops's format.

Attributes added to it name its columns (`text_columns_`, `joined_columns_`) and tags (`tags_`).
"""

import zipfile
from argparse import ArgumentParser
from typing import Any

import joblib

import sklearn_sentemb

from .._utils.extras import require
from .._utils.files import replacing

# Beyond what skops trusts by itself. None of these runs anything when it is restored.
_TRUSTED = {
    *(f"sklearn_sentemb.{name}" for name in sklearn_sentemb.__all__ if name[0].isupper()),
    "numpy.dtype",
    "sklearn.frozen._frozen.FrozenEstimator",
    "sklearn.multiclass._ConstantPredictor",
}


def add_trust(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust-pickle", action="store_true", help="open a model that could run any code"
    )


def save_model(model: Any, columns: list[str], joined: list[str], path: str) -> None:
    model.text_columns_, model.joined_columns_ = columns, joined
    with replacing(path) as draft:
        require("skops.io", "cli").dump(model, draft)


def load_model(path: str, trust_pickle: bool) -> Any:
    with open(path, "rb") as file:
        is_skops = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    if not is_skops:
        if trust_pickle:
            return joblib.load(path)
        raise ValueError(
            f"{path} is no skops file. If it is a pickle, opening it can run any code: pass "
            "--trust-pickle if you trust its source."
        )
    skops = require("skops.io", "cli")
    try:
        types = skops.get_untrusted_types(file=path)
    except (KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is no model file, or is damaged.") from error
    if (unknown := sorted(set(types) - _TRUSTED)) and not trust_pickle:
        raise ValueError(
            f"{path} holds {', '.join(unknown)}, which could run code. Pass --trust-pickle if you "
            "trust its source."
        )
    return skops.load(path, trusted=types)


def embedder_of(model: Any) -> Any:
    """The part of a model that turns single texts into vectors."""
    if hasattr(model, "steps") and (hasattr(model, "predict") or hasattr(model[0], "embedder_")):
        return embedder_of(model[0])
    return embedder_of(model.embedder_) if hasattr(model, "embedder_") else model
