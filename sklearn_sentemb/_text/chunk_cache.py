"""Remember each chunk's word pieces, so that the tokenizer is asked only about new chunks."""

from collections.abc import Callable

import numpy as np

from .._kernels.chunks import END_OF_TEXT, HEADER, Memory, publish, recall, write_records
from .._utils.arrays import offsets_of
from .._utils.threads import ForkSafeLock
from .._utils.typing import Array
from .corpus import Corpus
from .piece_trie import PieceTrie

RECORD_ROOM = 2**22  # In numbers of eight bytes. A full cache is replaced by an empty one.
_writing = ForkSafeLock()


def join_texts(encoded: list[bytes]) -> Array:
    return np.frombuffer(END_OF_TEXT.join([*encoded, b""]), np.uint8)


def room_for_missing(n_bytes: int) -> Array:
    return np.empty((n_bytes, 4), np.int64)


class _Store:
    """Records that are only ever added to, so that threads can read while one writes."""

    def __init__(self, room: int) -> None:
        # A record takes more than two numbers, so the slots never fill.
        self.memory = Memory(np.zeros(room // 2, np.int32), np.zeros(room, np.int64))
        self._used = 1  # No record starts at FREE.

    def add(self, chunks: list[bytes], pieces: Corpus, kinds: Array) -> bool:
        """False if there is no room."""
        data, entries = join_texts(chunks), np.empty((len(chunks), 2), np.int64)
        with _writing:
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
    """`kinds` says where chunks end, and `trie` spells some of them.

    `ask` gives the ids of the others, or None if they need context.
    """

    def __init__(
        self, kinds: Array, trie: PieceTrie, ask: Callable[[list[str]], Corpus | None]
    ) -> None:
        self._kinds, self._trie, self._ask = kinds, trie, ask
        self._store = _Store(RECORD_ROOM)

    def recall(self, data: Array, found: Corpus, missing: Array) -> tuple[int, int]:
        """Write the known chunks' ids. Return their number, which may not fit, and the others'."""
        return recall(self._store.memory, *self._trie, data, self._kinds, *found, missing)

    def encode(self, data: Array, n_texts: int) -> Corpus | None:
        """The ids of the texts that `join_texts` joined."""
        ids, offsets = np.empty(len(data), np.int32), np.zeros(n_texts + 1, np.int64)
        missing = room_for_missing(len(data))
        while True:
            n_ids, n_missing = self.recall(data, Corpus(ids, offsets), missing)
            if n_ids <= len(ids):
                break
            ids = np.empty(n_ids, np.int32)
        known = Corpus(ids[:n_ids], offsets)
        return self._fill_in(known, data.tobytes(), missing[:n_missing]) if n_missing else known

    def _fill_in(self, known: Corpus, data: bytes, missing: Array) -> Corpus | None:
        """Ask about the missing chunks, remember their ids, and put those in their places."""
        starts, ends, texts, places = missing.T
        distinct: dict[bytes, int] = {}
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        choices = [distinct.setdefault(data[start:end], len(distinct)) for start, end in spans]
        if (pieces := self._ask([chunk.decode() for chunk in distinct])) is None:
            return None
        if not self._store.add(list(distinct), pieces, self._kinds):
            self._store = _Store(RECORD_ROOM)

        new = pieces.stretches(pieces.offsets[choices], pieces.lengths[choices])
        lengths = known.lengths
        np.add.at(lengths, texts, new.lengths)
        ids = np.insert(known.ids, np.repeat(places, new.lengths), new.ids)
        return Corpus(ids, offsets_of(lengths))
