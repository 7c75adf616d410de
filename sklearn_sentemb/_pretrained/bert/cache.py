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

from ..._utils.cache import cache_key, warn_unusable
from ..._utils.typing import Array

_TEXTS_PER_COMMIT = 512
_LOCK_SECONDS = 0.2
_COMMIT_MILLISECONDS = 60_000

Embed = Callable[[list[str]], tuple[Array, Array]]


def _shard(text: str) -> int:
    return (len(text) ** 2).bit_length()


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


class _Shard:
    """Some texts of one shard, and the records that they have so far."""

    def __init__(self, texts: list[str], record: np.dtype, embed: Embed) -> None:
        self._texts, self._record, self._embed = {_key(text): text for text in texts}, record, embed
        self._found: dict[bytes, bytes] = {}

    def _read(self, database: sqlite3.Connection) -> None:
        query = f"SELECT key, value FROM vectors WHERE key IN ({','.join('?' * len(self._texts))})"
        self._found.update(database.execute(query, list(self._texts)))

    def _embed_missing(self) -> dict[bytes, bytes]:
        missing = [key for key in self._texts if key not in self._found]
        new = np.empty(len(missing), self._record)
        if missing:
            new["vector"], new["tally"] = self._embed([self._texts[key] for key in missing])
        values = {key: row.tobytes() for key, row in zip(missing, new, strict=True)}
        self._found |= values
        return values

    def share(self, path: Path) -> None:
        """Take what the file has, and add the rest to it."""
        with closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB)"
            )
            self._read(database)
            if len(self._found) < len(self._texts):
                database.execute("BEGIN IMMEDIATE")
                database.execute(f"PRAGMA busy_timeout = {_COMMIT_MILLISECONDS}")
                self._read(database)
                new = self._embed_missing()
                database.executemany("INSERT INTO vectors VALUES (?, ?)", new.items())
                database.execute("COMMIT")

    def records(self) -> Array:
        self._embed_missing()
        return np.frombuffer(b"".join(self._found[key] for key in self._texts), self._record)


def cached(
    root: Path, identity: str, width: int, texts: list[str], embed: Embed
) -> tuple[Array, Array]:
    """What `embed` gives distinct texts. `identity` names the weights and the settings."""
    folder, errors = root / cache_key("sentence-bert", identity), list[Exception]()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        errors.append(error)
    result = np.empty(len(texts), [("vector", "<f4", (width,)), ("tally", "<i8", (3,))])
    shards: dict[int, list[int]] = {}
    for row, text in enumerate(texts):
        shards.setdefault(_shard(text), []).append(row)
    pending = deque(
        (number, rows[start : start + _TEXTS_PER_COMMIT])
        for number, rows in shards.items()
        for start in range(0, len(rows), _TEXTS_PER_COMMIT)
    )
    while pending:
        number, rows = pending.popleft()
        shard = _Shard([texts[row] for row in rows], result.dtype, embed)
        try:
            shard.share(folder / f"{number}.sqlite")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                pending.append((number, rows))
                continue
            errors.append(error)
        result[rows] = shard.records()
    if errors:
        warn_unusable(folder, errors[0])
    return result["vector"], result["tally"]
