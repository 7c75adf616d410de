"""Turn whatever `vectors=` holds into a table.

A process and all its workers share one copy of a large vector file. The first worker to need it
saves it in the native format, and the others memory-map that copy. Its name is derived from the
authentication key that multiprocessing passes to workers, so all of them find it.
"""

import hmac
import multiprocessing
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from joblib.externals.loky.backend import resource_tracker
from sklearn.frozen import FrozenEstimator

from .._text.containers import Texts
from .._text.tokenizer import Segmenter, resolve_tokenizer
from .._utils.cache import cache_folder
from .._utils.files import PathLike, Version, file_version, locked
from .._utils.hub import local_path
from .._utils.params import NONE, PATH, inheriting_copy, instance, offering
from .table import Table
from .table_cache import cached_table
from .word_vectors import WordVectors, table_of, wrap

SMALLEST_SHARED_FILE = 2**23

SOURCE = (
    NONE
    | PATH
    | instance("a WordVectors", WordVectors)
    | offering("gensim's KeyedVectors", "index_to_key")
    | instance("a mapping of words to vectors", Mapping)
    | offering("an estimator that yields word_vectors_", "fit")
)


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


@lru_cache(maxsize=8)  # These outlive the estimators of a search, so each file is opened once.
def _load_version(file: Path, version: Version) -> WordVectors:
    if file.stat().st_size < SMALLEST_SHARED_FILE:
        return WordVectors.load(file)
    copy = _copy_of(file, version)
    with locked(copy.with_suffix(".lock")):
        with suppress(OSError, ValueError):  # There is no copy yet, or no longer.
            return WordVectors.load(copy)
        table = WordVectors.load(file)
        is_worker = multiprocessing.current_process().name != "MainProcess"
        if is_worker and not table_of(table).rows.file:
            with suppress(OSError):  # With no room for a copy, each worker keeps its own.
                _publish(table, copy)
                return WordVectors.load(copy)
    return table


def load_shared(path: PathLike) -> WordVectors:
    version = file_version(file := local_path(path))
    return WordVectors.load(path) if version is None else _load_version(file, version)


def _learnt_vectors(estimator: Any) -> WordVectors:
    table = getattr(estimator, "word_vectors_", None)
    if not isinstance(table, WordVectors):
        raise ValueError(f"vectors={estimator!r} has no table in word_vectors_ once fitted.")
    return table


def _from_estimator(source: Any, outer: Any, texts: Texts, y: Any) -> tuple[WordVectors, Any]:
    if isinstance(source, FrozenEstimator):
        return _learnt_vectors(source), getattr(source, "tokenizer_", None)
    estimator = inheriting_copy(outer, source, "vectors")

    def train() -> Table:
        return table_of(_learnt_vectors(estimator.fit(texts, y)))

    folder = cache_folder(getattr(outer, "memory", None))
    table = wrap(cached_table(folder, train, estimator, texts, y) if folder else train())
    return table, getattr(estimator, "tokenizer", None)


def resolve_vectors(source: Any, outer: Any, texts: Texts, y: Any) -> tuple[WordVectors, Segmenter]:
    """Return the table, and the tokenizer to use with it: the outer estimator's, else its own."""
    tokenizer = None
    if isinstance(source, WordVectors):
        table = source
    elif isinstance(source, str | os.PathLike):
        table = load_shared(source)
    elif hasattr(source, "index_to_key"):
        table = WordVectors.from_gensim(source)
    elif isinstance(source, Mapping):
        table = WordVectors(source.keys(), list(source.values()))
    else:
        table, tokenizer = _from_estimator(source, outer, texts, y)
    return table, resolve_tokenizer(outer.tokenizer or tokenizer or table_of(table).tokenizer)
