"""Arrange a WordPiece vocabulary for the kernel that spells plain words without the library."""

import re
import string
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._kernels.piece_trie import (
    DEAD_END,
    FIRST_PIECES,
    LATER_PIECES,
    LONGEST_WORD,
    NO_LETTER,
    NO_PIECE,
    PIECE,
)
from .._utils.arrays import read_only
from .._utils.typing import Array

_LETTERS = string.ascii_letters + string.digits
_is_plain = re.compile(f"[{_LETTERS}]*").fullmatch


class PieceTrie(NamedTuple):
    nodes: Array
    columns: Array  # Of `nodes`, for each byte.


def piece_trie(settings: dict[str, Any], normalise: Callable[[str], str]) -> PieceTrie:
    """A trie without letters, unless the model is BERT's kind and no added token can interfere."""
    model, added = settings["model"], [token["content"] for token in settings["added_tokens"]]
    if (
        model["type"] != "WordPiece"
        or settings["pre_tokenizer"] != {"type": "BertPreTokenizer"}
        or model["max_input_chars_per_word"] < LONGEST_WORD
        or any(_is_plain(token) or _is_plain(normalise(token)) for token in added)
    ):
        return _build({}, "", {})
    forms = {letter: normalise(letter) for letter in _LETTERS}
    return _build(model["vocab"], model["continuing_subword_prefix"], forms)


def _build(pieces: dict[str, int], prefix: str, forms: dict[str, str]) -> PieceTrie:
    """`forms` has each letter as the normaliser leaves it."""
    column_of = {form: column for column, form in enumerate(dict.fromkeys(forms.values()), 1)}
    columns = np.full(256, NO_LETTER, np.uint8)
    for letter, form in forms.items():
        columns[ord(letter)] = column_of[form]

    cells: dict[tuple[int, int], int] = {}
    n_nodes = LATER_PIECES + 1
    for root, start in ((FIRST_PIECES, ""), (LATER_PIECES, prefix)):
        for piece, number in pieces.items():
            letters = piece[len(start) :]
            if not piece.startswith(start) or not column_of.keys() >= set(letters):
                continue
            node = root
            for letter in letters:
                node = cells.setdefault((node, column_of[letter]), n_nodes)
                n_nodes += node == n_nodes
            cells[node, PIECE] = number

    nodes = np.full((n_nodes, len(column_of) + 1), DEAD_END, np.int32)
    nodes[:, PIECE] = NO_PIECE
    rows, places = np.array(list(cells), np.int64).reshape(-1, 2).T
    nodes[rows, places] = list(cells.values())
    return PieceTrie(read_only(nodes, np.int32), read_only(columns, np.uint8))
