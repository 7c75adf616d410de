"""Remember each chunk's word pieces, so that the tokenizer is asked only about new chunks."""

import threading
from collections.abc import Callable

import numpy as np

from .._kernels.chunks import END_OF_TEXT, HEADER, Memory, publish, recall, write_records
from .._utils.typing import Array
from .corpus import Corpus

RECORD_ROOM = 2**22  # In numbers of eight bytes. A full cache is replaced by an empty one.


def join_texts(encoded: list[bytes]) -> Array:
    return np.frombuffer(END_OF_TEXT.join([*encoded, b""]), np.uint8)


class _Store:
    """Records that are only ever added to, so that threads can read while one writes."""

    def __init__(self, room: int) -> None:
        # A record takes more than two numbers, so the slots never fill.
        self.memory = Memory(np.zeros(room // 2, np.int32), np.zeros(room, np.int64))
        self._used, self._lock = 1, threading.Lock()  # No record starts at FREE.

    def add(self, chunks: list[bytes], pieces: Corpus, kinds: Array) -> bool:
        """False if there is no room."""
        data, entries = join_texts(chunks), np.empty((len(chunks), 2), np.int64)
        with self._lock:
            if self._used + HEADER * len(chunks) + len(pieces.ids) + len(data) > len(
                self.memory.records
            ):
                return False
            self._used = write_records(
                self.memory.records, self._used, data, kinds, *pieces, entries
            )
            publish(self.memory.slots, entries)
        return True


class ChunkCache:
    """`kinds` says where chunks end. `ask` gives chunks' ids, or None if they need context."""

    def __init__(self, kinds: Array, ask: Callable[[list[str]], Corpus | None]) -> None:
        self._kinds, self._ask, self._store = kinds, ask, _Store(RECORD_ROOM)

    def recall(self, data: Array, found: Corpus, missing: Array) -> int | None:
        """Write the ids if every chunk is known, and return their number, which may not fit."""
        n_ids, n_missing = recall(self._store.memory, data, self._kinds, *found, missing)
        return None if n_missing else n_ids

    def encode(self, data: Array, n_texts: int) -> Corpus | None:
        """The ids of the texts that `join_texts` joined."""
        store, room = self._store, RECORD_ROOM
        ids, offsets = np.empty(len(data), np.int32), np.zeros(n_texts + 1, np.int64)
        missing = np.empty((len(data), 2), np.int64)
        while True:
            n_ids, n_missing = recall(store.memory, data, self._kinds, ids, offsets, missing)
            if n_missing:
                text = data.tobytes()
                chunks = list({text[start:end] for start, end in missing[:n_missing].tolist()})
                if (pieces := self._ask([chunk.decode() for chunk in chunks])) is None:
                    return None
                while not store.add(chunks, pieces, self._kinds):
                    store = self._store = _Store(room)
                    room *= 2  # In case these texts alone need more.
            elif n_ids > len(ids):
                ids = np.empty(n_ids, np.int32)
            else:
                return Corpus(ids[:n_ids], offsets)
