"""The command's model files: an estimator in skops's format, with a manifest in the same zip."""

import json
import zipfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib

import sklearn_sentemb

from .._stored.format_2 import manifest_of
from .._stored.state import stamp, upgrade
from .._utils.errors import require
from .._utils.files import replacing

_MANIFEST = "sentemb.json"
# Beyond what skops trusts by itself. None of these runs anything when it is restored.
TRUSTED = {
    *(f"sklearn_sentemb.{name}" for name in sklearn_sentemb.__all__ if name[0].isupper()),
    "numpy.dtype",
    "sklearn.frozen._frozen.FrozenEstimator",
    "sklearn.multiclass._ConstantPredictor",
}


@dataclass
class ModelFile:
    estimator: Any
    text_columns: list[str]
    joined_columns: list[str] = field(default_factory=list)
    feature_columns: Sequence[str] = ()
    tags: list[str] | None = None  # The names of a multi-label model's outputs.

    def save(self, path: str) -> None:
        manifest = {name: value for name, value in vars(self).items() if name != "estimator"}
        with replacing(path) as draft:
            require("skops.io", "cli").dump(self.estimator, draft)
            with zipfile.ZipFile(draft, "a") as archive:
                archive.writestr(_MANIFEST, json.dumps(stamp(manifest)))


def add_trust(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust-pickle", action="store_true", help="open a model that could run any code"
    )


def _load_skops(path: str, trusts_all: bool) -> Any:
    skops = require("skops.io", "cli")
    try:
        types = skops.get_untrusted_types(file=path)
    except (KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is no model file, or is damaged.") from error
    if (unknown := sorted(set(types) - TRUSTED)) and not trusts_all:
        raise ValueError(
            f"{path} holds {', '.join(unknown)}, which could run code. Pass --trust-pickle if you "
            "trust its source."
        )
    return skops.load(path, trusted=types)


def load_model(path: str, trust_pickle: bool) -> ModelFile:
    """It also opens an estimator that was stored from Python, which has no manifest."""
    with open(path, "rb") as file:
        is_skops = file.read(2) == b"PK"
    if not (is_skops or trust_pickle):
        raise ValueError(
            f"{path} is no skops file. If it is a pickle, opening it can run any code: pass "
            "--trust-pickle if you trust its source."
        )
    estimator = _load_skops(path, trust_pickle) if is_skops else joblib.load(path)
    if is_skops and (manifest := zipfile.Path(path, _MANIFEST)).exists():
        return ModelFile(estimator, **upgrade("ModelFile", json.loads(manifest.read_bytes())))
    return ModelFile(estimator, **manifest_of(estimator))


def embedder_of(model: Any) -> Any:
    """The part of a model that turns single texts into vectors."""
    if hasattr(model, "steps") and (hasattr(model, "predict") or hasattr(model[0], "embedder_")):
        return embedder_of(model[0])
    return embedder_of(model.embedder_) if hasattr(model, "embedder_") else model
