"""What every cache on disk shares: its folder, its keys, and what a failure costs."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..exceptions import CacheWarning
from .warn import warn


def cache_folder(memory: Any) -> Path | None:
    """Our folder within `memory=`, if that names one. Nothing is created.

    It lies where `joblib.Memory.clear` reaches it, and stays put if the working directory changes.
    """
    location = getattr(memory, "location", memory)
    if not isinstance(location, str | os.PathLike):
        return None
    return Path(location, "joblib", "sklearn_sentemb").expanduser().absolute()


def cache_key(*parts: Any) -> str:
    """A file name for these strings and numbers, or containers of them, under this release."""
    version = sys.modules["sklearn_sentemb"].__version__
    return hashlib.sha256(ascii((version, parts)).encode()).hexdigest()[:32]


def warn_unusable(cache: object, error: BaseException) -> None:
    warn(f"The cache in {cache} cannot be used ({error}). Work goes on without it.", CacheWarning)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """For a block that writes to a cache: a failure ends the block, with only a warning."""
    try:
        yield
    except OSError as error:
        warn_unusable(folder, error)
