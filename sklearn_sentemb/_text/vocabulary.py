"""Words, their hash index and their other spellings, as flat arrays that can be shared."""

import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .._kernels.compounds import LONGEST_COMPOUND, join
from .._kernels.lookup import EMPTY, Index, Lexicon, find, intern, new_memo
from .._kernels.tokens import LONGEST_FORM
from .._utils.arrays import Array, State, read_only, within
from .characters import from_code_points
from .spelling import SPELLINGS, Spelling, Variants
from .tokens import Tokens, pack

_LONGEST_RUN = 32
_FEWEST_FOR_MEMO = 10_000  # Tokens.


def _sealed(chars: Array, offsets: Array, slots: Array) -> Index:
    return Index(
        read_only(chars, np.uint32), read_only(offsets, np.int64), read_only(slots, np.int32)
    )


def _strings(chars: Array, bounds: Array) -> list[str]:
    text = from_code_points(chars[bounds[0] : bounds[-1]])
    return [text[start:end] for start, end in pairwise((bounds - bounds[0]).tolist())]


class VocabularyBuilder:
    """Numbers words in the order of their first appearance."""

    def __init__(self) -> None:
        self.size, self._memo = 0, new_memo(is_worthwhile=False)
        self._index = Index(
            np.empty(0, np.uint32), np.zeros(1, np.int64), np.full(1, EMPTY, np.int32)
        )

    def add(self, tokens: Tokens) -> Array:
        """Return the tokens' numbers."""
        self._reserve(len(tokens.spans), int(tokens.lengths.sum()))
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
            n_slots = 1 << (2 * n_words).bit_length()
            offsets = np.zeros(n_slots // 2 + 1, np.int64)
            larger = VocabularyBuilder()  # It takes over only once it is whole, in case of Ctrl-C.
            larger._index = Index(self._index.chars, offsets, np.full(n_slots, EMPTY, np.int32))
            larger._memo = new_memo(n_words >= _FEWEST_FOR_MEMO)
            larger._intern(self.words())
            self.__dict__ = vars(larger)

    def truncate(self, size: int) -> None:
        """Forget all but the first words."""
        fresh = VocabularyBuilder()
        fresh.add(self.words().take(slice(size)))
        self.__dict__ = vars(fresh)

    def words(self) -> Tokens:
        chars, offsets, _ = self._index
        return Tokens.packed(read_only(chars, np.uint32), offsets[: self.size + 1])

    def strings(self, first: int) -> list[str]:
        """The words from this number on."""
        return _strings(self._index.chars, self._index.offsets[first : self.size + 1])

    def find(self, tokens: Tokens) -> Array:
        """Each token's number so far, or for an unknown one a negative hash."""
        return Vocabulary(_sealed(*self._index)).find(tokens)

    def build(self) -> "Vocabulary":
        chars, offsets, slots = self._index
        offsets = offsets[: self.size + 1].copy()
        return Vocabulary(_sealed(chars[: offsets[-1]].copy(), offsets, slots.copy()))


def token_hashes(tokens: Tokens) -> Array:
    """The negative hash that each token has in a vocabulary that lacks it."""
    return Vocabulary(_sealed(np.empty(0), np.zeros(1), np.full(1, EMPTY))).find(tokens)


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
        self._variants: dict[Spelling, Variants[Index]] = {}
        self._lexicons: dict[Spelling, Lexicon] = {}
        self._stored_spelling = Spelling()

    @classmethod
    def of(cls, words: Sequence[str]) -> "Vocabulary":
        """Repeated words count once."""
        return distinct(Tokens.packed(*pack(words)))[0]

    def __len__(self) -> int:
        return len(self.index.offsets) - 1

    def tokens(self) -> Tokens:
        return Tokens.packed(self.index.chars, self.index.offsets)

    def head(self, n_words: int) -> "Vocabulary":
        if n_words >= len(self):
            return self
        return distinct(Tokens.packed(self.index.chars, self.index.offsets[: n_words + 1]))[0]

    def word(self, number: int) -> str:
        chars, offsets, _ = self.index
        return from_code_points(chars[offsets[number] : offsets[number + 1]])

    def words(self) -> list[str]:
        return _strings(self.index.chars, self.index.offsets)

    def find(self, tokens: Tokens) -> Array:
        """Each token's number, or for an unknown one a negative hash."""
        ids = np.empty(len(tokens.spans), np.int32)
        find(self.index, tokens.folded, tokens.spans, ids)
        return ids

    def _variants_in(self, spelling: Spelling) -> Variants[Index]:
        """The variants that are no words themselves."""
        if spelling not in self._variants:
            keys, rows, longest, joints = spelling.variants(self.tokens())
            is_new = self.find(keys) < 0
            new, first = distinct(keys.select(is_new))
            self._variants[spelling] = Variants(new.index, rows[is_new][first], longest, joints)
        return self._variants[spelling]

    def lexicon(self, spelling: Spelling) -> Lexicon:
        """The words, with the spellings that they would have in a text."""
        if spelling not in self._lexicons:
            variants, rows, longest, joints = self._variants_in(spelling)
            negation = Tokens.listed([["n't"]])
            self._lexicons[spelling] = Lexicon(
                self.index,
                variants,
                read_only(rows, np.int32),
                min(max(longest, 1), _LONGEST_RUN),
                any(Vocabulary(index).find(negation)[0] >= 0 for index in (self.index, variants)),
                new_memo(),
                spelling.loose_forms,
                joints,
            )
        return self._lexicons[spelling]

    def join(
        self, tokens: Tokens, ids: Array, spelling: Spelling, across_gaps: bool = True
    ) -> tuple[Tokens, Array]:
        """Join the tokens that spell a word together. It overwrites their arrays and `ids`."""
        lexicon = self.lexicon(spelling)
        if len(lexicon.joints):
            scratch = np.empty((3, LONGEST_FORM * (LONGEST_COMPOUND + 1)), np.uint32)
            join(lexicon, *tokens, spelling.kinds, across_gaps, ids, scratch)
        count = tokens.offsets[-1]
        return tokens._replace(spans=tokens.spans[:count]), ids[:count]

    def to_plain(self) -> dict[str, Array]:
        """The words alone, for a vocabulary that is quick to hash again."""
        return {"chars": self.index.chars, "offsets": self.index.offsets}

    @classmethod
    def from_plain(cls, arrays: dict[str, Array]) -> "Vocabulary":
        chars, offsets, _ = checked_index({**arrays, "slots": np.array([EMPTY])})
        return distinct(Tokens.packed(chars, offsets))[0]

    def to_state(self) -> State:
        """Everything that a reader would otherwise have to hash again."""
        variants = self._variants_in(self._stored_spelling)
        return {
            **self.index._asdict(),
            **{f"variant_{name}": array for name, array in variants.keys._asdict().items()},
            "variant_rows": variants.rows.astype(np.int32, copy=False),
            "spelling": self._stored_spelling.kind,
            "longest_run": np.array([variants.longest_run], np.int32),
            "joints": variants.joints,
        }

    @classmethod
    def from_state(cls, arrays: State) -> "Vocabulary":
        """Check stored arrays, since the kernels trust them."""
        vocabulary, variants = cls(checked_index(arrays)), checked_index(arrays, "variant_")
        rows, longest = arrays["variant_rows"], arrays["longest_run"]
        joints = read_only(arrays["joints"], np.uint8)
        if not (
            vocabulary.index.chars.max(initial=0) <= sys.maxunicode
            and rows.shape == (len(variants.offsets) - 1,)
            and within(rows, 0, len(vocabulary))
            and longest.shape == (1,)
            and joints.ndim == 1
        ):
            raise ValueError("The stored vocabulary is damaged.")
        spelling = vocabulary._stored_spelling = SPELLINGS[arrays["spelling"]]()
        vocabulary._variants[spelling] = Variants(variants, rows, int(longest[0]), joints)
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
