"""What the caches on disk share, and a small one in memory."""

import hashlib
import importlib.metadata
import os
import sys
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..exceptions import CacheWarning
from .errors import warn

Value = TypeVar("Value")

# The libraries whose releases can change a cached table or vector.
_COMPUTING = (
    "jieba",
    "numpy",
    "onnxruntime",
    "opencc",
    "scikit-learn",
    "scipy",
    "sentence-transformers",
    "tokenizers",
    "torch",
    "transformers",
)


def cache_folder(memory: Any) -> Path | None:
    """Our folder within `memory=`, if that names one. Nothing is created.

    It lies where `joblib.Memory.clear` reaches it, and stays put if the working directory changes.
    """
    location = getattr(memory, "location", memory)
    if not isinstance(location, str | os.PathLike):
        return None
    return Path(location, "joblib", "sklearn_sentemb").expanduser().absolute()


def _digest_of_sources(package: Path) -> str:
    digest = hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


# Of the whole package, since any estimator may train a cached table. It is read on import, so that
# it describes the code that runs, even if the installation is upgraded meanwhile.
_SOURCES = _digest_of_sources(Path(__file__).parents[1])


@cache
def _installed_version(library: str) -> str | None:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None


def cache_key(*parts: Any) -> str:
    """A file name for these strings and numbers, or containers of them, under the running code."""
    release = sys.modules["sklearn_sentemb"].__version__
    code = release, _SOURCES, list(map(_installed_version, _COMPUTING))
    return hashlib.sha256(ascii((code, parts)).encode()).hexdigest()[:32]


def warn_unusable(cache: object, error: BaseException) -> None:
    warn(f"The cache in {cache} cannot be used ({error}). Work goes on without it.", CacheWarning)


class RecentCache(Generic[Value]):
    """The latest few values in memory, where `lru_cache` cannot make the key from arguments."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self._values.pop(key) if key in self._values else make()
        self._values = dict([*self._values.items(), (key, value)][-self._size :])
        return value
