"""The command's model files: an estimator in skops's format, with a manifest in the same zip."""

import io
import json
import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import joblib
from sklearn.base import BaseEstimator

import sklearn_sentemb

from .._base.estimator import Estimator
from .._stored.state import UNSTAMPED, stamp, upgrade
from .._utils.errors import NeedsSetting, TooLarge, require
from .._utils.files import replacing
from .sheets.cells import Columns, arrow_table

_MANIFEST, _ROWS = "sentemb.json", "rows.parquet"
# Beyond what skops trusts by itself. None of these runs anything when it is restored.
TRUSTED = {
    *(f"sklearn_sentemb.{name}" for name in sklearn_sentemb.__all__ if name[0].isupper()),
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",  # An index checks its own when it is restored.
    "sklearn.frozen._frozen.FrozenEstimator",
    "sklearn.multiclass._ConstantPredictor",
}


@cache
def _skops() -> Any:
    """It imports all of scikit-learn, whose adapters for PyTorch and Dask would take seconds."""
    adapters = {f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask")}
    sys.modules.update(hidden := dict.fromkeys(adapters - sys.modules.keys()))  # type: ignore[arg-type]
    try:
        return require("skops.io", "cli")
    finally:
        for name in hidden:
            del sys.modules[name]


@dataclass
class ModelFile:
    estimator: Any
    text_columns: list[str]
    joined_columns: Sequence[str] = ()
    feature_columns: Sequence[str] = ()
    tags: list[str] | None = None  # The names of a multi-label model's outputs.
    frame_texts: Sequence[str] = ()  # If the estimator reads a frame, its names for the texts.
    label_columns: Sequence[str] = ()

    def save(
        self, path: str, rows: Columns | None = None, max_megabytes: float | None = None
    ) -> None:
        """An index comes with its `rows`, which a search shows."""
        manifest = {name: value for name, value in vars(self).items() if name != "estimator"}
        with replacing(path) as draft:
            # Compression makes the file about as small as a pickle.
            compression = zipfile.ZIP_DEFLATED if max_megabytes else zipfile.ZIP_STORED
            _skops().dump(self.estimator, draft, compression=compression)
            with zipfile.ZipFile(draft, "a") as archive:
                archive.writestr(_MANIFEST, json.dumps(stamp(manifest)))
                if rows is not None:
                    with archive.open(_ROWS, "w", force_zip64=True) as member:
                        require("pyarrow.parquet", "cli").write_table(arrow_table(rows), member)
            if max_megabytes and (size := draft.stat().st_size / 10**6) > max_megabytes:
                raise TooLarge(f"The model takes {size:.3g} MB, which is over --max-megabytes.")


def load_rows(path: str) -> Columns:
    if not (zipfile.is_zipfile(path) and (member := zipfile.Path(path, _ROWS)).exists()):
        raise ValueError(f"{path} is no index. Save one with sentemb search --save.")
    table = require("pyarrow.parquet", "cli").read_table(io.BytesIO(member.read_bytes()))
    return list(zip(table.column_names, table.columns, strict=True))


def _untrusted(reason: str) -> NeedsSetting:
    return NeedsSetting(
        f"{reason} If you trust its source, pass trust_pickle=True.", "trust_pickle"
    )


def _load_skops(path: str, trusts_all: bool) -> Any:
    skops = _skops()
    try:
        types = skops.get_untrusted_types(file=path)
    except (KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is no model file, or is damaged.") from error
    if (unknown := sorted(set(types) - TRUSTED)) and not trusts_all:
        raise _untrusted(f"{path} holds {', '.join(unknown)}, which could run code.")
    return skops.load(path, trusted=types)


def load_model(path: str, trust_pickle: bool) -> ModelFile:
    """It also opens an estimator that was stored from Python, which has no manifest."""
    with open(path, "rb") as stream:
        is_skops = stream.read(2) == b"PK"
    if not (is_skops or trust_pickle):
        raise _untrusted(
            f"{path} is no skops file. If it is a pickle, opening it can run any code."
        )
    estimator = _load_skops(path, trust_pickle) if is_skops else joblib.load(path)
    if isinstance(file := getattr(estimator, "file", None), ModelFile):  # A `SavedModel`.
        return file
    manifest = UNSTAMPED
    if is_skops and (member := zipfile.Path(path, _MANIFEST)).exists():
        manifest = json.loads(member.read_bytes())
    return ModelFile(**upgrade("ModelFile", manifest | {"estimator": estimator}))


def parts_of(estimator: Any) -> Iterator[Any]:
    """An estimator and all those inside it, fitted or not."""
    if isinstance(estimator, list | tuple):
        for one in estimator:
            yield from parts_of(one)
    elif isinstance(estimator, BaseEstimator):
        yield estimator
        yield from parts_of(list(vars(estimator).values()))


def open_model(path: str, args: Namespace) -> ModelFile:
    """Load a model, and replace the number of threads that it was trained with by --jobs."""
    model = load_model(path, args.trust_pickle)
    for part in parts_of(model.estimator):
        if isinstance(part, Estimator) and hasattr(part, "n_jobs"):
            part.n_jobs = args.jobs
    return model


def embedder_of(model: Any) -> Any:
    """The part of a model that turns single texts into vectors."""
    if hasattr(model, "steps") and (hasattr(model, "predict") or hasattr(model[0], "embedder_")):
        return embedder_of(model[0])
    return embedder_of(model.embedder_) if hasattr(model, "embedder_") else model
