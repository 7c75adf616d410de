"""Texts' vectors on disk, in SQLite, whose transactions survive a killed process.

Texts are sharded by length. A process encodes a shard's missing texts while it holds that
shard's write lock, so that no other encodes them too, and others take other shards meanwhile.
"""

import hashlib
import sqlite3
from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from ..._utils.typing import Array

_TEXTS_PER_COMMIT = 512
_LOCK_SECONDS = 0.2
_COMMIT_MILLISECONDS = 60_000

Embed = Callable[[list[str]], tuple[Array, Array]]


def _shard(text: str) -> int:
    return (len(text) ** 2).bit_length()


def _fill(database: sqlite3.Connection, texts: list[str], record: np.dtype, embed: Embed) -> Array:
    keys = [hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in texts]
    query = f"SELECT key, value FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB)")
    found = dict(database.execute(query, keys))
    if len(found) < len(keys):
        database.execute("BEGIN IMMEDIATE")
        database.execute(f"PRAGMA busy_timeout = {_COMMIT_MILLISECONDS}")
        found = dict(database.execute(query, keys))
        if missing := [i for i, key in enumerate(keys) if key not in found]:
            new = np.empty(len(missing), record)
            new["vector"], new["tally"] = embed([texts[i] for i in missing])
            values = {keys[i]: row.tobytes() for i, row in zip(missing, new, strict=True)}
            database.executemany("INSERT INTO vectors VALUES (?, ?)", values.items())
            found |= values
        database.execute("COMMIT")
    return np.frombuffer(b"".join(found[key] for key in keys), record)


def cached(
    root: Path, identity: str, width: int, texts: list[str], embed: Embed
) -> tuple[Array, Array]:
    """What `embed(texts)` gives. `identity` names the weights and every setting that matters."""
    folder = root / "sklearn_sentemb" / hashlib.sha256(identity.encode()).hexdigest()[:32]
    folder.mkdir(parents=True, exist_ok=True)
    result = np.empty(len(texts), [("vector", "<f4", (width,)), ("tally", "<i8", (3,))])
    shards: dict[int, list[int]] = {}
    for row, text in enumerate(texts):
        shards.setdefault(_shard(text), []).append(row)
    pending = deque(
        (shard, rows[start : start + _TEXTS_PER_COMMIT])
        for shard, rows in shards.items()
        for start in range(0, len(rows), _TEXTS_PER_COMMIT)
    )
    while pending:
        shard, rows = pending.popleft()
        path = folder / f"{shard}.sqlite"
        try:
            with closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)) as database:
                result[rows] = _fill(database, [texts[row] for row in rows], result.dtype, embed)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise OSError(
                    f"The cache {path} cannot be used: {error}. It is safe to delete."
                ) from error
            pending.append((shard, rows))
    return result["vector"], result["tally"]
