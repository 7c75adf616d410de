"""Texts' vectors on disk, in SQLite, whose transactions survive a killed process."""

import hashlib
import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from .._utils.arrays import Array
from .._utils.cache import warn_unusable

_TEXTS_PER_COMMIT = 512
_LOCK_SECONDS = 60


def _execute(path: Path, statement: str, rows: list[tuple[bytes, ...]]) -> dict[bytes, bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS records (key BLOB PRIMARY KEY, value BLOB)")
        return {key: value for row in rows for key, value in database.execute(statement, row)}


def cached(
    path: Path, texts: list[str], record: np.dtype, embed: Callable[[list[str]], Array]
) -> Array:
    """The records that `embed` gives distinct texts. A cache that fails costs only a warning."""
    errors: list[Exception] = []

    def execute(statement: str, rows: list[tuple[bytes, ...]]) -> dict[bytes, bytes]:
        try:
            return _execute(path, statement, rows) if rows else {}
        except (OSError, sqlite3.DatabaseError) as error:
            errors.append(error)
            return {}

    order, result = np.argsort(list(map(len, texts)), kind="stable"), np.empty(len(texts), record)
    chunks = np.split(order, range(_TEXTS_PER_COMMIT, len(order), _TEXTS_PER_COMMIT))
    random.SystemRandom().shuffle(chunks)  # So that workers with the same texts share the work.
    for rows in chunks:
        by_key = {
            hashlib.sha256(texts[row].encode(errors="surrogatepass")).digest(): texts[row]
            for row in rows
        }
        found = execute("SELECT key, value FROM records WHERE key = ?", [(key,) for key in by_key])
        if missing := [key for key in by_key if key not in found]:
            records = embed([by_key[key] for key in missing])
            new = dict(zip(missing, map(np.void.tobytes, records), strict=True))
            execute("INSERT OR IGNORE INTO records VALUES (?, ?)", list(new.items()))
            found |= new
        result[rows] = np.frombuffer(b"".join(found[key] for key in by_key), record)
    if errors:
        warn_unusable(path.parent, errors[0])
    return result
