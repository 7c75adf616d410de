"""How an estimator stores a transformer: a hub model as its name and commit, any other as files."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.hub import ModelAddress, download
from .._utils.threads import ForkSafeLock

# Plain data: {"name", "revision"} for a hub model, else {"files"}. Both have a "key".
Checkpoint = dict[str, Any]

MOST_LOADED = 8  # A process keeps so many checkpoints in memory.
lock = ForkSafeLock()  # For those, and for PyTorch's generator, which loading draws from.


def on_the_hub(address: ModelAddress) -> Checkpoint:
    name, commit = address
    return {"key": f"{name}@{commit}", "name": name, "revision": commit}


def of_files(folder: Path, paths: Iterable[Path]) -> Checkpoint:
    """A copy of some files in a folder, which may then change or go."""
    files = {
        one.relative_to(folder).as_posix(): np.fromfile(one, np.uint8) for one in sorted(paths)
    }
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(name.encode() + hashlib.sha256(content.data).digest())
    return {"key": digest.hexdigest(), "files": files}


@contextmanager
def as_folder(checkpoint: Checkpoint) -> Iterator[Path]:
    """Yield a folder with its files. Of a hub model, those are the ones that need no PyTorch."""
    if "files" not in checkpoint:
        address = ModelAddress(checkpoint["name"], checkpoint["revision"])
        if not any((folder := address.folder()).rglob("tokenizer.json")):
            download(*address, "vocab.txt")
        yield folder
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for file, content in checkpoint["files"].items():
            if not (path := (folder / file).resolve()).is_relative_to(folder):
                raise ValueError(f"The stored model is damaged: it names the file {file!r}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        yield folder
