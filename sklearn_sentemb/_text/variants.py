"""The other spellings by which texts find a table's words."""

from typing import NamedTuple

import numpy as np

from .._kernels.compounds import GAP, mark_joints
from .._kernels.fold import DROPPED
from .._kernels.split import IDEOGRAPH
from .._utils.arrays import offsets_of, read_only
from .._utils.typing import Array
from .characters import from_code_points
from .spelling import Spelling
from .tokens import Tokens, pack

NO_JOINTS = read_only(np.zeros(0), np.uint8)
_BYTES_PER_JOINT = 4


class Keys(NamedTuple):
    """Spellings, and the row that each leads to. Of equal ones, the first counts."""

    tokens: Tokens
    rows: Array


def _words_with(is_marked: Array, words: Tokens) -> Array:
    """The numbers of the words that have a marked character."""
    return np.unique(np.searchsorted(words.spans[:, 1], np.flatnonzero(is_marked), "right"))


def normalised(words: Tokens, spelling: Spelling) -> Tokens:
    """Normalise and fold packed words. Only those that are not ASCII pass through Python."""
    odd, lengths = _words_with(words.chars > 127, words), words.lengths
    text = from_code_points(words.chars)
    chars, bounds = pack([spelling.normalise(text[i:j]) for i, j in words.spans[odd].tolist()])
    is_odd = np.zeros(len(lengths), bool)
    is_odd[odd] = True
    plain = words.chars[np.repeat(~is_odd, lengths)]
    lengths[odd] = np.diff(bounds)
    merged, is_new = np.empty(lengths.sum(), np.uint32), np.repeat(is_odd, lengths)
    merged[is_new], merged[~is_new] = chars, plain
    return spelling.fold(Tokens.packed(read_only(merged, np.uint32), offsets_of(lengths)))


def spellings(words: Tokens, spelling: Spelling) -> Keys:
    """Each word as a tokenizer would give it, and then the loose forms of those that have one."""
    close, rows = normalised(words, spelling), np.arange(len(words.spans))
    if spelling.version == 1:
        return Keys(close, rows)
    folded, forms = close.folded.copy(), spelling.loose_forms
    # Texts have no gap in the phrase 北_京.
    gaps = np.flatnonzero(folded[1:-1] == GAP) + 1
    gaps = gaps[~np.isin(gaps, close.spans[:, 0]) & ~np.isin(gaps + 1, close.spans[:, 1])]
    neighbours = spelling.kinds[folded[[gaps - 1, gaps + 1]]]
    folded[gaps[(neighbours == IDEOGRAPH).any(axis=0)]] = DROPPED
    changes = np.append(forms[:, 0] != np.arange(len(forms)), False)
    odd = _words_with(changes.take(folded, mode="clip"), close)
    loose = close._replace(folded=read_only(folded, np.uint32), spans=close.spans[odd]).keys(forms)
    keys = close.keys().followed_by(loose)
    return Keys(keys.select(keys.lengths > 0), np.append(rows, odd)[keys.lengths > 0])


def joints_of(keys: Tokens, spelling: Spelling) -> Array:
    """The filter that tells which neighbouring tokens may be one of these words."""
    arguments = keys.folded, keys.spans, spelling.kinds
    count = mark_joints(*arguments, np.zeros(1, np.uint8)) if spelling.version > 1 else 0
    if not count:
        return NO_JOINTS
    joints = np.zeros(1 << (_BYTES_PER_JOINT * count - 1).bit_length(), np.uint8)
    mark_joints(*arguments, joints)
    return read_only(joints, np.uint8)


def longest_run(words: Tokens, spelling: Spelling) -> int:
    """The length of the longest word that starts with an ideograph."""
    lengths = words.lengths
    is_run = spelling.kinds[words.folded[words.spans[lengths > 0, 0]]] == IDEOGRAPH
    return int(lengths[lengths > 0][is_run].max(initial=1))
