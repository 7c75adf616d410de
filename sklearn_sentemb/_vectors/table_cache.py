"""Keep tables on disk, under a key that covers all that their training depends on."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
from sklearn.frozen import FrozenEstimator

from .._text.containers import Texts, batches, read_texts
from .._text.language import choose_model
from .._utils.cache import cache_key, warn_unusable
from .._utils.files import locked, replacing, tree_version
from .._utils.hub import local_path, locate_model
from .formats.native import read_native, write_native
from .formats.source import ByteSource
from .table import Table

_WITHOUT_EFFECT = {"memory", "verbose"}


class _OwnCode(Exception):
    """A user's code may depend on anything, so no key can cover it."""


def _fingerprint(texts: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for batch in batches(texts):
        digest.update(ascii(batch).encode())
    return digest.hexdigest()


def _describe_estimator(estimator: Any, texts: Texts) -> Any:
    params = estimator.get_params(deep=False)
    described = {k: _describe(v, k, texts) for k, v in params.items() if k not in _WITHOUT_EFFECT}
    if "model" in params:
        revision, corpus = params["revision"], params.get("corpus")
        model = choose_model(params["model"], revision, texts, read_texts(corpus or []))
        described["model"] = tree_version(locate_model(model, revision).folder())
    if "segmenter" in params:  # A stored tokenizer has rules beside its parameters.
        described["rules"] = joblib.hash(estimator)
    return type(estimator).__name__, described


def _describe(value: Any, name: str, texts: Texts) -> Any:
    """A parameter by its content, and that of the files that it names."""
    if isinstance(value, str | os.PathLike):
        return tree_version(local_path(value)) if name == "vectors" else os.fspath(value)
    if name == "corpus" and value is not None:
        return _fingerprint(read_texts(value))
    if isinstance(value, FrozenEstimator):
        parts = "word_vectors_", "tokenizer_"
        return [_describe(getattr(value, part, None), part, texts) for part in parts]
    if hasattr(value, "get_params") and type(value).__module__ == "sklearn_sentemb":
        return _describe_estimator(value, texts)
    if callable(value) or hasattr(value, "fit"):
        raise _OwnCode(f"{name} is your own code, which may change unnoticed")
    return joblib.hash(value, coerce_mmap=True)


def table_at(path: Path, make: Callable[[], Table]) -> Table:
    """The table in a cache's file. If that is absent or damaged, it is made and written."""
    with suppress(OSError):  # Writing will report it.
        path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.with_suffix(".lock")):  # Otherwise, concurrent workers would each make it.
        with suppress(OSError, ValueError), open(path, "rb") as file:
            return read_native(ByteSource(file, path.stat().st_size))
        table = make()
        try:
            with replacing(path) as draft, open(draft, "wb") as new_file:
                write_native(new_file, table.to_state())
        except OSError as error:
            warn_unusable(path.parent, error)
    return table


def cached_table(
    folder: Path, train: Callable[[], Table], estimator: Any, texts: Texts, y: Any
) -> Table:
    """What `train()` gives, which fits `estimator` on `texts` and `y`."""
    try:
        described = _describe(estimator, "vectors", texts)
    except _OwnCode as error:
        warn_unusable(folder, error)
        return train()
    labels = joblib.hash(y) if estimator.__sklearn_tags__().target_tags.required else None
    key = cache_key(described, _fingerprint(texts), labels)
    return table_at(folder / key / "table.sentemb", train)
