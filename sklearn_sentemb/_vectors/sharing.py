"""One copy of a large vector file for a process and all its workers.

The first worker to need the file parses it and saves it in the native format, which the others
map. The copy's name comes from the secret that multiprocessing hands down to workers.
"""

import hmac
import multiprocessing
import os
import tempfile
from contextlib import suppress
from multiprocessing.util import Finalize
from pathlib import Path
from typing import cast

from joblib.externals.loky.backend import resource_tracker

from .._utils.files import PathLike, file_version, locked
from .addresses import local_path
from .pinned import pin, pinned, unpin
from .word_vectors import WordVectors

SMALLEST_SHARED_FILE = 2**23


def _copy_of(file: Path, version: object) -> Path:
    secret = multiprocessing.current_process().authkey
    name = hmac.new(secret, ascii((file, version)).encode(), "sha256").hexdigest()[:32]
    return Path(tempfile.gettempdir(), f"sentemb-{name}.sentemb")


def _publish(table: WordVectors, copy: Path) -> None:
    """The copy goes when this worker ends. If it is killed, joblib's tracker removes it."""
    resource_tracker.register(os.fspath(copy), "file")
    Finalize(None, resource_tracker.maybe_unlink, (os.fspath(copy), "file"), exitpriority=0)
    copy.touch(0o600)  # The saved file inherits this mode.
    table.save(copy)


def _load_large(file: Path, copy: Path) -> WordVectors:
    with suppress(OSError, ValueError):  # There is no copy yet, or no longer.
        return WordVectors.load(copy)
    table = WordVectors.load(file)
    if multiprocessing.current_process().name != "MainProcess" and not table._rows.file:
        with suppress(OSError):  # With no room for a copy, each worker keeps its own.
            _publish(table, copy)
            return WordVectors.load(copy)
    return table


def load_shared(path: PathLike) -> WordVectors:
    file = local_path(path)
    if file.is_dir():  # A static model is small, and has no one version.
        return WordVectors.load(file)
    version = file_version(file)
    if (table := pinned(file, version)) is None:
        unpin(file)
        if version is None or file.stat().st_size < SMALLEST_SHARED_FILE:
            table = WordVectors.load(path)
        else:
            copy = _copy_of(file, version)
            with locked(copy.with_suffix(".lock")):
                table = _load_large(file, copy)
        pin(file, version, table)
    return cast(WordVectors, table)
