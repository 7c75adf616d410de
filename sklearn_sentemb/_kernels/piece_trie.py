"""WordPiece's longest match, for words of ASCII letters and digits."""

from typing import Any

import numpy as np

from .._utils.typing import Array
from .jit import inline

# A trie has a row for each node. Column PIECE has the id of the piece that ends there, or
# NO_PIECE; the others have the node that each letter leads to, or DEAD_END.
PIECE, NO_PIECE = 0, -1
DEAD_END, FIRST_PIECES, LATER_PIECES = range(3)
NO_LETTER = PIECE  # In the table from bytes to columns.
LONGEST_WORD = 32


@inline
def read_word(trie: Array, columns: Array, data: Array, start: Any) -> tuple[Any, int]:
    """Where the letters from `start` on end, and their id if they are one piece, as most are.

    The last byte of `data` is no letter.
    """
    node, end = np.uint64(FIRST_PIECES), start
    while columns[data[end]] != NO_LETTER:
        node = np.uint64(trie[node, columns[data[end]]])
        end += np.uint64(1)
    return end, trie[node, PIECE]


@inline
def spell(
    trie: Array, columns: Array, data: Array, start: Any, end: Any, ids: Array, n_ids: int
) -> int:
    """Write those of a word's ids that fit. Return the new `n_ids`, or -1 if a piece is lacking."""
    root = FIRST_PIECES
    while start < end:
        node, piece, position = np.uint64(root), NO_PIECE, start
        while position < end and node != DEAD_END:
            node = np.uint64(trie[node, columns[data[position]]])
            position += np.uint64(1)
            if trie[node, PIECE] != NO_PIECE:
                piece, start = trie[node, PIECE], position
        if piece == NO_PIECE:
            return -1
        if n_ids < len(ids):
            ids[n_ids] = piece
        n_ids, root = n_ids + 1, LATER_PIECES
    return n_ids
