"""Which ways to write a word count as the same, in texts and among a table's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from .._kernels.compounds import GAP, mark_joints
from .._kernels.tokens import DROPPED, IDEOGRAPH, fold, substitute
from .._utils.arrays import Array, offsets_of, read_only
from .._utils.errors import require
from . import characters
from .tokens import HAN_RUN, Tokens, pack

_FEW_TEXTS = 100  # For fewer, the table of `simple_forms` is not worth building.
_NO_JOINTS = read_only(np.zeros(0), np.uint8)
_BYTES_PER_JOINT = 4

Keys = TypeVar("Keys")  # `Tokens`, or their hash index.


class Variants(NamedTuple, Generic[Keys]):
    """The spellings that lead to a table's words. Of equal ones, the first counts."""

    keys: Keys
    rows: Array  # The word of each key.
    longest_run: int  # The length of the longest word that starts with an ideograph.
    joints: Array  # The filter that tells which neighbouring tokens may be one word.


@cache
def simplifier() -> Callable[[str], str]:
    convert: Callable[[str], str] = require("opencc", "zh").OpenCC("t2s").convert
    return convert


def _words_with(is_marked: Array, words: Tokens) -> Array:
    """The numbers of the words that have a marked character."""
    return np.unique(np.searchsorted(words.spans[:, 1], np.flatnonzero(is_marked), "right"))


@dataclass(frozen=True)
class Spelling:
    """It overlooks typed apostrophes, joiners and optional marks, and it finds compounds."""

    kind: ClassVar[str] = "folded"  # Its name in stored state.
    _nfkc = staticmethod(characters.careful_nfkc)

    lowercase: bool = True
    simplify_chinese: bool = False

    @property
    def kinds(self) -> Array:
        return characters.kinds()

    @property
    def forms(self) -> Array:
        return characters.folded_forms(self.lowercase)

    @property
    def loose_forms(self) -> Array:
        return characters.loose_forms(self.lowercase)

    def normalise(self, text: str) -> str:
        text = characters.normalise(text, self._nfkc)
        if self.simplify_chinese and not text.isascii():
            return HAN_RUN.sub(lambda run: simplifier()(run[0]), text)
        return text

    def pack(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """Normalise and pack. A kernel does most texts that have no combining character."""
        if len(texts) < _FEW_TEXTS or self.simplify_chinese or all(map(str.isascii, texts)):
            return pack([text if text.isascii() else self.normalise(text) for text in texts])
        chars, bounds = pack(texts)
        out, failed = np.empty(len(chars), np.uint32), np.empty(len(texts), bool)
        substitute(chars, bounds, characters.simple_forms(), out, failed)
        parts, lengths, done = [], np.diff(bounds), 0
        for i in np.flatnonzero(failed).tolist():
            parts += [out[done : bounds[i]], characters.to_code_points(self.normalise(texts[i]))]
            lengths[i], done = len(parts[-1]), bounds[i + 1]
        return read_only(np.concatenate([*parts, out[done:]]), np.uint32), offsets_of(lengths)

    def fold(self, tokens: Tokens) -> Tokens:
        """Fill in `folded`, for tokens that cover all their characters but white space."""
        folded = np.empty_like(tokens.chars)
        fold(tokens.chars, tokens.spans, self.forms, self.kinds, folded)
        folded.setflags(write=False)
        return Tokens(tokens.chars, folded, tokens.spans, tokens.offsets)

    def as_in_texts(self, words: Tokens) -> Tokens:
        """Normalise and fold packed words. Only those that are not ASCII pass through Python."""
        odd, lengths = _words_with(words.chars > 127, words), words.lengths
        chars, bounds = pack(list(map(self.normalise, words.take(odd).strings())))
        is_odd = np.zeros(len(lengths), bool)
        is_odd[odd] = True
        plain = words.chars[np.repeat(~is_odd, lengths)]
        lengths[odd] = np.diff(bounds)
        merged, is_new = np.empty(lengths.sum(), np.uint32), np.repeat(is_odd, lengths)
        merged[is_new], merged[~is_new] = chars, plain
        return self.fold(Tokens.packed(read_only(merged, np.uint32), offsets_of(lengths)))

    def variants(self, words: Tokens) -> Variants[Tokens]:
        """Each word as a tokenizer would give it, and then the loose forms that some have."""
        close, forms = self.as_in_texts(words), self.loose_forms
        folded = close.folded.copy()
        # Texts have no gap in the phrase 北_京.
        gaps = np.flatnonzero(folded[1:-1] == GAP) + 1
        gaps = gaps[~np.isin(gaps, close.spans[:, 0]) & ~np.isin(gaps + 1, close.spans[:, 1])]
        neighbours = self.kinds[folded[[gaps - 1, gaps + 1]]]
        folded[gaps[(neighbours == IDEOGRAPH).any(axis=0)]] = DROPPED
        changes = np.append(forms[:, 0] != np.arange(len(forms)), False)
        odd = _words_with(changes.take(folded, mode="clip"), close)
        loose = close.take(odd)._replace(folded=read_only(folded, np.uint32)).keys(forms)
        keys, rows = close.keys().followed_by(loose), np.append(np.arange(len(words.spans)), odd)
        keys, rows = keys.select(keys.lengths > 0), rows[keys.lengths > 0]
        longest = max(self._longest_run(words), self._longest_run(keys))
        return Variants(keys, rows, longest, self._joints(keys))

    def _longest_run(self, words: Tokens) -> int:
        lengths = words.lengths
        is_run = self.kinds[words.folded[words.spans[lengths > 0, 0]]] == IDEOGRAPH
        return int(lengths[lengths > 0][is_run].max(initial=1))

    def _joints(self, keys: Tokens) -> Array:
        arguments = keys.folded, keys.spans, self.kinds
        if not (count := mark_joints(*arguments, np.zeros(1, np.uint8))):
            return _NO_JOINTS
        joints = np.zeros(1 << (_BYTES_PER_JOINT * count - 1).bit_length(), np.uint8)
        mark_joints(*arguments, joints)
        return read_only(joints, np.uint8)


class PlainSpelling(Spelling):
    """Only NFKC and case make two spellings the same, and no word spans several tokens."""

    kind = "plain"
    _nfkc = staticmethod(characters.plain_nfkc)
    loose_forms = characters.NO_LOOSE_FORMS

    @property
    def kinds(self) -> Array:
        return characters.plain_kinds()

    @property
    def forms(self) -> Array:
        return characters.case_forms(self.lowercase)

    def variants(self, words: Tokens) -> Variants[Tokens]:
        rows = np.arange(len(words.spans))
        return Variants(self.as_in_texts(words), rows, self._longest_run(words), _NO_JOINTS)


SPELLINGS = {one.kind: one for one in (Spelling, PlainSpelling)}
