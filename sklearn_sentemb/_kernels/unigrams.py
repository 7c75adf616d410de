"""Cut a chunk into the likeliest pieces of a unigram model (SentencePiece), by Viterbi's method.

Chinese has no spaces, so its chunks are whole sentences, which a cache never sees twice.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import helper, inline, kernel
from .random import GOLDEN

WORD_START = ord("▁")
FIRST_IDEOGRAPH = 0x4E00
_EDGE, _PIECE = 0, 1
_NO_EDGE = _NO_PIECE = -1
_ROOT = -1


class Unigrams(NamedTuple):
    """A trie of the pieces as a hash table. A node's number is the slot of the edge to it."""

    slots: Array  # (a power of two, 2): an edge, and the piece that ends there. -1 at first.
    scores: Array  # Each piece's log-probability.
    forms: Array  # Each character as the normaliser leaves it, or 0 if only the library can tell.


class Lattice(NamedTuple):
    """Scratch, with a place for each byte of a chunk and two more."""

    chars: Array
    scores: Array  # Of the best way to each place,
    last_pieces: Array  # and (places, 2): where its last piece starts, and its id.


def new_lattice(n_bytes: int) -> Lattice:
    size = n_bytes + 2
    return Lattice(np.empty(size, np.uint32), np.empty(size), np.empty((size, 2), np.int64))


@inline
def _follow(slots: Array, node: int, char: Any) -> tuple[int, int]:
    """An edge, and the slot that has it or else the free one where it belongs."""
    edge, mask = (node + 1) << 21 | np.int64(char), len(slots) - 1
    slot = np.int64(np.uint64(edge) * GOLDEN >> np.uint64(32)) & mask
    while slots[slot, _EDGE] != edge and slots[slot, _EDGE] != _NO_EDGE:
        slot = (slot + 1) & mask
    return int(edge), int(slot)


@kernel
def add_pieces(slots: Array, chars: Array, bounds: Array) -> None:
    """There must be more slots than characters."""
    for piece in range(len(bounds) - 1):
        node = _ROOT
        for char in chars[bounds[piece] : bounds[piece + 1]]:
            edge, node = _follow(slots, node, char)
            slots[node, _EDGE] = edge
        if node != _ROOT:
            slots[node, _PIECE] = piece


@inline
def _normalise(forms: Array, data: Array, chars: Array) -> int:
    """Decode UTF-8. Return the length, or 0 if there is no ideograph or a character has no form."""
    chars[0], length, at, has_ideograph = WORD_START, 1, 0, False
    while at < len(data):
        char = np.int64(data[at])
        size = 1 + (char >= 0xC0) + (char >= 0xE0) + (char >= 0xF0)
        char &= 0xFF >> size
        for byte in data[at + 1 : at + size]:
            char = char << 6 | byte & 0x3F
        if char >= len(forms) or not forms[char]:
            return 0
        chars[length] = forms[char]
        has_ideograph |= bool(forms[char] >= FIRST_IDEOGRAPH)
        length, at = length + 1, at + int(size)
    return length if has_ideograph else 0


@helper
def cut(model: Unigrams, data: Array, lattice: Lattice, ids: Array, n_ids: int) -> int:
    """Write those of a chunk's ids that fit. Return the new `n_ids`, or -1 for the library."""
    chars, scores, last_pieces = lattice
    length = _normalise(model.forms, data, chars)
    if not length:
        return -1
    scores[0] = 0
    for end in range(1, length + 1):
        scores[end] = -np.inf
    for start in range(length):
        node = _ROOT
        for end in range(start + 1, length + 1):
            edge, node = _follow(model.slots, node, chars[end - 1])
            piece = model.slots[node, _PIECE]
            if piece == _NO_PIECE and end == start + 1:  # The library would try an unknown one.
                return -1
            if model.slots[node, _EDGE] != edge:
                break
            if piece != _NO_PIECE and scores[start] + model.scores[piece] > scores[end]:
                scores[end] = scores[start] + model.scores[piece]
                last_pieces[end, 0], last_pieces[end, 1] = start, piece
    end = length
    while end:
        end, n_ids = last_pieces[end, 0], n_ids + 1
    end, place = length, n_ids
    while end:
        place -= 1
        if place < len(ids):
            ids[place] = last_pieces[end, 1]
        end = last_pieces[end, 0]
    return n_ids
