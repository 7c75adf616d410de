"""Words and their hash index, as flat arrays that can be memory-mapped and shared."""

import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .._kernels.lookup import EMPTY, Index, Lexicon, find, intern
from .._kernels.memo import new_memo
from .._kernels.split import IDEOGRAPH
from .._utils.arrays import read_only, within
from .._utils.typing import Array
from .characters import from_code_points, kinds, normalise
from .tokens import Tokens, pack

_LONGEST_RUN = 32


def _sealed(chars: Array, offsets: Array, slots: Array) -> Index:
    return Index(
        read_only(chars, np.uint32), read_only(offsets, np.int64), read_only(slots, np.int32)
    )


class VocabularyBuilder:
    """Numbers words in the order of their first appearance."""

    def __init__(self) -> None:
        self.size, self._memo = 0, new_memo()
        self._index = Index(
            np.empty(0, np.uint32), np.zeros(1, np.int64), np.full(1, EMPTY, np.int32)
        )

    def add(self, tokens: Tokens) -> Array:
        """Return the tokens' numbers."""
        self._reserve(len(tokens.spans), int((tokens.spans[:, 1] - tokens.spans[:, 0]).sum()))
        return self._intern(tokens)

    def _intern(self, tokens: Tokens) -> Array:
        ids = np.empty(len(tokens.spans), np.int32)
        self.size = intern(self._index, self._memo, self.size, tokens.folded, tokens.spans, ids)
        return ids

    def _reserve(self, more_words: int, more_chars: int) -> None:
        chars, offsets, slots = self._index
        n_words, n_chars = self.size + more_words, int(offsets[self.size]) + more_chars
        if n_chars > len(chars):
            self._index = self._index._replace(chars=np.pad(chars, (0, n_chars)))
        if 2 * n_words >= len(slots):
            known = self.words()
            n_slots = 1 << (2 * n_words).bit_length()
            offsets = np.zeros(n_slots // 2 + 1, np.int64)
            self._index = Index(self._index.chars, offsets, np.full(n_slots, EMPTY, np.int32))
            self.size, self._memo = 0, new_memo()
            self._intern(known)

    def words(self) -> Tokens:
        chars, offsets, _ = self._index
        return Tokens.packed(read_only(chars, np.uint32), offsets[: self.size + 1])

    def build(self) -> "Vocabulary":
        chars, offsets, slots = self._index
        offsets = offsets[: self.size + 1].copy()
        return Vocabulary(_sealed(chars[: offsets[-1]].copy(), offsets, slots))


def distinct(tokens: Tokens) -> tuple["Vocabulary", Array]:
    """The vocabulary of some tokens, and where each of its words first stands among them."""
    builder = VocabularyBuilder()
    ids = builder.add(tokens)
    is_first = np.diff(np.maximum.accumulate(ids), prepend=-1) > 0
    return builder.build(), np.flatnonzero(is_first)


class Vocabulary:
    """An immutable sequence of distinct words."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._lexicons: dict[bool, Lexicon] = {}

    @classmethod
    def of(cls, words: Sequence[str]) -> "Vocabulary":
        """Repeated words count once."""
        return distinct(Tokens.packed(*pack(words)))[0]

    def __len__(self) -> int:
        return len(self.index.offsets) - 1

    def tokens(self) -> Tokens:
        return Tokens.packed(self.index.chars, self.index.offsets)

    def word(self, number: int) -> str:
        chars, offsets, _ = self.index
        return from_code_points(chars[offsets[number] : offsets[number + 1]])

    def words(self) -> list[str]:
        text = from_code_points(self.index.chars)
        return [text[start:end] for start, end in pairwise(self.index.offsets.tolist())]

    def find(self, tokens: Tokens) -> Array:
        """Each token's number, or for an unknown one a negative hash."""
        ids = np.empty(len(tokens.spans), np.int32)
        find(self.index, tokens.folded, tokens.spans, ids)
        return ids

    def lexicon(self, lowercase: bool) -> Lexicon:
        """Add the spellings that normalised, and perhaps lower-cased, text would have."""
        if lowercase not in self._lexicons:
            spellings = Tokens.packed(*pack(list(map(normalise, self.words()))))
            spellings = spellings.lowered() if lowercase else spellings
            is_new = self.find(spellings) < 0
            variants, first = distinct(spellings.select(is_new))
            chars, offsets, _ = self.index
            lengths = np.diff(offsets)
            is_run = kinds()[chars[offsets[:-1][lengths > 0]]] == IDEOGRAPH
            longest = lengths[lengths > 0][is_run].max(initial=1)
            self._keep_lexicon(lowercase, variants.index, np.flatnonzero(is_new)[first], longest)
        return self._lexicons[lowercase]

    def _keep_lexicon(self, lowercase: bool, variants: Index, rows: Array, longest: int) -> None:
        negation = Tokens.listed([["n't"]])
        splits = any(Vocabulary(index).find(negation)[0] >= 0 for index in (self.index, variants))
        longest = min(max(int(longest), 1), _LONGEST_RUN)
        rows = read_only(rows, np.int32)
        self._lexicons[lowercase] = Lexicon(self.index, variants, rows, longest, splits, new_memo())

    def to_plain(self) -> dict[str, Array]:
        """The words alone, for a vocabulary that is quick to hash again."""
        return {"chars": self.index.chars, "offsets": self.index.offsets}

    @classmethod
    def from_plain(cls, arrays: dict[str, Array]) -> "Vocabulary":
        chars, offsets, _ = checked_index({**arrays, "slots": np.array([EMPTY])})
        return distinct(Tokens.packed(chars, offsets))[0]

    def to_arrays(self) -> dict[str, Array]:
        """Everything that a reader would otherwise have to hash again."""
        lexicon = self.lexicon(lowercase=True)
        return {
            **self.index._asdict(),
            **{f"variant_{name}": array for name, array in lexicon.variants._asdict().items()},
            "variant_rows": lexicon.variant_rows,
            "longest_run": np.array([lexicon.longest_run], np.int32),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Vocabulary":
        """Check stored arrays, since the kernels trust them."""
        vocabulary, variants = cls(checked_index(arrays)), checked_index(arrays, "variant_")
        rows, longest = arrays["variant_rows"], arrays["longest_run"]
        if not (
            vocabulary.index.chars.max(initial=0) <= sys.maxunicode
            and rows.shape == (len(variants.offsets) - 1,)
            and within(rows, 0, len(vocabulary))
            and longest.shape == (1,)
        ):
            raise ValueError("The stored vocabulary is damaged.")
        vocabulary._keep_lexicon(True, variants, rows, longest[0])
        return vocabulary


def checked_index(arrays: dict[str, Array], prefix: str = "") -> Index:
    chars, offsets, slots = index = _sealed(*(arrays[prefix + name] for name in Index._fields))
    if not (
        chars.ndim == offsets.ndim == slots.ndim == 1
        and len(offsets) > 0
        and (offsets[0], offsets[-1]) == (0, len(chars))
        and (offsets[:-1] <= offsets[1:]).all()
        and len(slots).bit_count() == 1
        and slots.min() == EMPTY
        and slots.max() < len(offsets) - 1
    ):
        raise ValueError("The stored vocabulary is damaged.")
    return index
