"""Cut UTF-8 into chunks, and give each its word-piece ids, from a trie or from a cache."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .unigrams import Lattice, Unigrams, cut

# A trie is built with a row for each node. Column PIECE has the id of the piece that ends there;
# the others have the node that each letter leads to. Most cells have ABSENT.
PIECE, ABSENT = 0, -1
FIRST_PIECES, LATER_PIECES = range(2)  # The roots.
NO_LETTER = PIECE  # In the table from bytes to columns.
LONGEST_WORD = 32
_COLUMN_BITS, _COLUMN_MASK, _LOOK_BACK = 6, 63, 64

# What a byte is: inside a chunk, between chunks, a chunk of its own, the first of an ideograph
# that is one, or the end of a text.
INSIDE, BETWEEN, ALONE, IDEOGRAPH, END = range(5)
END_OF_TEXT = b"\xff"  # UTF-8 never has this byte.
FREE = 0

# A record has a chunk's last eight bytes, its length and its number of ids. The ids follow, and
# then its other bytes, if any.
_TAIL, _N_BYTES, _N_IDS = range(3)
HEADER = 3
_TAIL_BYTES = 8


class Trie(NamedTuple):
    """Its rows overlap in one array that fits the CPU's cache, as in a double-array trie.

    A node is known by its row's start, which no two share. So a cell belongs to the row if its low
    bits name the right column.
    """

    cells: Array  # Each has its value above its column. Free ones have ABSENT.
    columns: Array  # For each byte.
    roots: tuple[int, int]


@inline
def _fits(row: Array, cells: Array, start: int) -> bool:
    for column in range(len(row)):
        if row[column] != ABSENT and cells[start + column] != ABSENT:
            return False
    return True


@kernel
def overlap_rows(rows: Array, starts: Array, is_start: Array, cells: Array) -> int:
    """Fill `starts` and `cells`, and return how many cells are in use. No row starts at 0."""
    last = 0
    for node, row in enumerate(rows):
        start = max(last - _LOOK_BACK, 1)
        while is_start[start] or not _fits(row, cells, start):
            start += 1
        starts[node], is_start[start], last = start, True, max(last, start)
        for column, value in enumerate(row):
            if value != ABSENT:
                cells[start + column] = column
    for node, row in enumerate(rows):
        for column, value in enumerate(row):
            if value != ABSENT:
                value = value if column == PIECE else starts[value]
                cells[starts[node] + column] = value << _COLUMN_BITS | column
    return int(last + rows.shape[1])


@inline
def _value(trie: Trie, node: Any, column: Any, otherwise: int) -> Any:
    cell = trie.cells[np.uint64(node + column)]
    return cell >> _COLUMN_BITS if cell & _COLUMN_MASK == column else otherwise


@inline
def read_word(trie: Trie, data: Array, start: Any) -> tuple[Any, int]:
    """Where the letters from `start` on end, and their id if they are one piece, as most are.

    The last byte of `data` is no letter. Node 0 leads nowhere.
    """
    node, end = trie.roots[FIRST_PIECES], start
    while trie.columns[data[end]] != NO_LETTER:
        node = _value(trie, node, trie.columns[data[end]], 0)
        end += np.uint64(1)
    return end, _value(trie, node, PIECE, ABSENT)


@inline
def spell(trie: Trie, data: Array, start: Any, end: Any, ids: Array, n_ids: int) -> int:
    """Write those of a word's ids that fit. Return the new `n_ids`, or -1 if a piece is lacking."""
    root = trie.roots[FIRST_PIECES]
    while start < end:
        node, piece, position = root, ABSENT, start
        while position < end and node:
            node = _value(trie, node, trie.columns[data[position]], 0)
            position += np.uint64(1)
            found = _value(trie, node, PIECE, ABSENT)
            if found != ABSENT:
                piece, start = found, position
        if piece == ABSENT:
            return -1
        if n_ids < len(ids):
            ids[n_ids] = piece
        n_ids, root = n_ids + 1, trie.roots[LATER_PIECES]
    return n_ids


class Memory(NamedTuple):
    slots: Array  # Where each record starts, linearly probed; a power of two long and never full.
    records: Array


@inline
def _read(data: Array, start: Any, kinds: Array) -> tuple[Any, Any, Any]:
    """The end of the chunk at `start`, its last eight bytes, and its hash."""
    end, tail, state = start, np.uint64(0), np.uint64(0)
    size = _size_alone(data, start, kinds)
    while True:
        tail = tail << np.uint64(8) | np.uint64(data[end])
        state = state * np.uint64(33) + tail
        end += np.uint64(1)
        if end - start == size or (size == 0 and _interrupts(data, end, kinds)):
            return end, np.int64(tail), (state * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)


@inline
def _size_alone(data: Array, at: Any, kinds: Array) -> Any:
    """The bytes of the character here if it is a chunk of its own, else 0."""
    kind = kinds[data[at]]
    if kind == IDEOGRAPH:  # From U+4E00 on. Ideographs below that stay inside their chunk.
        return np.uint64(3 if data[at] > 0xE4 or data[at + np.uint64(1)] >= 0xB8 else 0)
    return np.uint64(kind == ALONE)


@inline
def _interrupts(data: Array, at: Any, kinds: Array) -> bool:
    kind = kinds[data[at]]
    return bool(kind != INSIDE and (kind != IDEOGRAPH or _size_alone(data, at, kinds) > 0))


@inline
def _is_record_of(records: Array, at: int, data: Array, start: int, size: int, tail: int) -> bool:
    if records[at + _TAIL] != tail or records[at + _N_BYTES] != size:
        return False
    first = at + HEADER + records[at + _N_IDS]
    for byte in range(size - _TAIL_BYTES):  # noqa: SIM110
        if records[first + byte] != data[start + byte]:
            return False
    return True


@inline
def _find(memory: Memory, data: Array, start: Any, size: Any, tail: int, hashed: Any) -> Any:
    """Where the chunk's record starts, or FREE."""
    mask = np.uint64(len(memory.slots) - 1)
    while True:
        at = memory.slots[hashed & mask]
        if at == FREE or _is_record_of(memory.records, at, data, start, size, tail):
            return at
        hashed += np.uint64(1)


@kernel
def recall(
    trie: Trie,
    unigrams: Unigrams,
    kinds: Array,
    ids: Array,
    offsets: Array,
    missing: Array,
    lattice: Lattice,
    memory: Memory,
    data: Array,
) -> tuple[int, int]:
    """Write the ids of texts that each end in END_OF_TEXT, and a row for each unknown chunk.

    The row has its start and end, its text, and the number of ids before it.
    Return how many ids there are, which may be more than fit, and how many rows.
    """
    n_ids = n_missing = n_texts = 0
    position = np.uint64(0)
    while position < np.uint64(len(data)):
        kind = kinds[data[position]]
        if kind == END:
            n_texts += 1
            offsets[n_texts] = n_ids
        if kind == END or kind == BETWEEN:  # noqa: SIM109
            position += np.uint64(1)
            continue
        end, whole = read_word(trie, data, position)
        if 0 < end - position <= LONGEST_WORD and _interrupts(data, end, kinds):
            if whole != ABSENT and n_ids < len(ids):
                ids[n_ids] = whole
                position, n_ids = end, n_ids + 1
                continue
            n_spelt = spell(trie, data, position, end, ids, n_ids)
            if n_spelt >= 0:
                position, n_ids = end, n_spelt
                continue
        end, tail, hashed = _read(data, position, kinds)
        at = _find(memory, data, np.int64(position), np.int64(end - position), tail, hashed)
        n_cut = cut(unigrams, data[position:end], lattice, ids, n_ids) if at == FREE else -1
        if n_cut >= 0:
            n_ids = n_cut
        elif at == FREE:
            missing[n_missing, 0], missing[n_missing, 1] = position, end
            missing[n_missing, 2], missing[n_missing, 3] = n_texts, n_ids
            n_missing += 1
        else:
            for piece in range(memory.records[at + _N_IDS]):
                if n_ids < len(ids):
                    ids[n_ids] = memory.records[at + HEADER + piece]
                n_ids += 1
        position = end
    return n_ids, n_missing


@kernel
def write_records(
    records: Array,
    at: int,
    data: Array,
    kinds: Array,
    ids: Array,
    offsets: Array,
    entries: Array,
) -> int:
    """Append a record for each chunk, which END_OF_TEXT follows; return where they end.

    Each row of `entries` gets a record's hash and start.
    """
    start = 0
    for chunk in range(len(entries)):
        end, tail, hashed = _read(data, np.uint64(start), kinds)
        size, n_ids = int(np.int64(end)) - start, offsets[chunk + 1] - offsets[chunk]
        entries[chunk, 0], entries[chunk, 1] = hashed, at
        records[at + _TAIL], records[at + _N_BYTES], records[at + _N_IDS] = tail, size, n_ids
        at += HEADER
        for piece in range(offsets[chunk], offsets[chunk + 1]):
            records[at] = ids[piece]
            at += 1
        for byte in range(start, start + size - _TAIL_BYTES):
            records[at] = data[byte]
            at += 1
        start += size + 1
    return at


@kernel
def publish(slots: Array, entries: Array) -> None:
    """Let readers find written records. Each needs one store, so readers need no lock."""
    mask = len(slots) - 1
    for entry in range(len(entries)):
        slot = entries[entry, 0] & mask
        while slots[slot] != FREE:
            slot = (slot + 1) & mask
        slots[slot] = entries[entry, 1]
