"""Tokenised texts in flat arrays, with no Python object for a token: as characters, or as ids."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._kernels.tokens import DROPPED, LONGEST_FORM, fold, split, squeeze, substitute, write_keys
from .._utils.arrays import Array, Spool, offsets_of, places_in, read_only
from .._utils.errors import require
from .characters import (
    HAN,
    NO_LOOSE_FORMS,
    folded_forms,
    from_code_points,
    kinds,
    loose_forms,
    normalise,
    simple_forms,
    to_code_points,
)

_FEW_TEXTS = 100  # For fewer, a table is not worth building.

_TEXTS_AT_ONCE = 2**12

HAN_RUN = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in HAN) + "]+")


def pack(strings: Sequence[str]) -> tuple[Array, Array]:
    """Join strings into code points and offsets."""
    chars = to_code_points("".join(strings))
    offsets = np.array((0, len(chars))) if len(strings) == 1 else offsets_of(map(len, strings))
    if offsets[-1] != len(chars):  # A subclass of str has a `__len__` of its own.
        offsets = offsets_of(map(str.__len__, strings))
    return chars, offsets


def pack_normalised(texts: Sequence[str], folds_variants: bool) -> tuple[Array, Array]:
    """Equal to packing `normalise` of each text. Only texts with combining characters need it."""
    if len(texts) < _FEW_TEXTS or all(map(str.isascii, texts)):
        return pack([text if text.isascii() else normalise(text, folds_variants) for text in texts])
    chars, bounds = pack(texts)
    out, failed = np.empty(len(chars), np.uint32), np.empty(len(texts), bool)
    substitute(chars, bounds, simple_forms(folds_variants), out, failed)
    parts, lengths, done = [], np.diff(bounds), 0
    for i in np.flatnonzero(failed).tolist():
        parts += [out[done : bounds[i]], to_code_points(normalise(texts[i], folds_variants))]
        lengths[i], done = len(parts[-1]), bounds[i + 1]
    return read_only(np.concatenate([*parts, out[done:]]), np.uint32), offsets_of(lengths)


def kept_offsets(offsets: Array, keep: Array) -> Array:
    """The texts' offsets once only the marked tokens remain."""
    return offsets - np.searchsorted(np.flatnonzero(~keep), offsets)


class Tokens(NamedTuple):
    chars: Array  # As written.
    folded: Array  # The same as it counts: in lower case, if the tokenizer asks for it.
    spans: Array  # (tokens, 2): start and end in either.
    offsets: Array  # (texts + 1,): each text's range of tokens.

    @classmethod
    def packed(cls, chars: Array, bounds: Array) -> "Tokens":
        """One text of the tokens that `pack` joined."""
        spans = np.column_stack([bounds[:-1], bounds[1:]])
        return cls(chars, chars, spans, np.array([0, len(spans)]))

    @classmethod
    def listed(cls, texts: Sequence[Iterable[str]]) -> "Tokens":
        lists = [list(text) for text in texts]
        tokens = cls.packed(*pack(list(chain.from_iterable(lists))))
        return tokens._replace(offsets=offsets_of(map(len, lists)))

    @classmethod
    def split(cls, chars: Array, bounds: Array, kinds: Array, mode: int) -> "Tokens":
        spans, offsets = np.empty((len(chars), 2), np.int64), np.zeros(len(bounds), np.int64)
        split(chars, bounds, kinds, mode, spans, offsets)
        return cls(chars, chars, spans[: offsets[-1]], offsets)

    @property
    def lengths(self) -> Array:
        lengths: Array = self.spans[:, 1] - self.spans[:, 0]
        return lengths

    def lowered(self) -> "Tokens":
        """Packed words in lower case, and changed in no other way."""
        folded = np.empty(len(self.chars), np.uint32)
        fold(self.chars, self.spans, folded_forms(False, lowercase=True), kinds(True), folded)
        return self._replace(folded=read_only(folded, np.uint32))

    def keys(self, loose: Array = NO_LOOSE_FORMS) -> "Tokens":
        """The folded tokens without their dropped characters, packed, perhaps in loose form."""
        growth = LONGEST_FORM if len(loose) else 1
        chars = np.empty(growth * (int(self.lengths.sum()) + 1), np.uint32)
        bounds = np.zeros(len(self.spans) + 1, np.int64)
        write_keys(self.folded, self.spans, loose, chars, bounds)
        packed = Tokens.packed(read_only(chars[: bounds[-1]], np.uint32), bounds)
        return packed._replace(offsets=self.offsets)

    def without_dropped(self) -> "Tokens":
        """The words that training counts."""
        if not np.count_nonzero(self.folded == DROPPED):
            return self
        chars, folded, spans = self.chars.copy(), self.folded.copy(), self.spans.copy()
        squeeze(chars, folded, spans)
        tokens = Tokens(
            read_only(chars, np.uint32), read_only(folded, np.uint32), spans, self.offsets
        )
        return tokens.select(tokens.lengths > 0)

    def followed_by(self, other: "Tokens") -> "Tokens":
        """One text of both's folded tokens."""
        chars = read_only(np.concatenate([self.folded, other.folded]), np.uint32)
        spans = np.concatenate([self.spans, other.spans + len(self.folded)])
        return Tokens(chars, chars, spans, np.array([0, len(spans)]))

    def select(self, keep: Array) -> "Tokens":
        return self._replace(spans=self.spans[keep], offsets=kept_offsets(self.offsets, keep))

    def strings(self) -> list[str]:
        text, (starts, ends) = from_code_points(self.folded), self.spans.T.tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]


class Corpus(NamedTuple):
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. A negative id is an unknown token's hash."""

    ids: Array
    offsets: Array

    @property
    def n_texts(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def select(self, keep: Array) -> "Corpus":
        return self if keep.all() else Corpus(self.ids[keep], kept_offsets(self.offsets, keep))

    def ranges(self, starts: Array, lengths: Array) -> "Corpus":
        """A text for each of these ranges of `ids`."""
        offsets = offsets_of(lengths)
        return Corpus(self.ids[places_in(starts, offsets)], offsets)

    def text_counts(self, n_ids: int) -> Array:
        """In how many texts each id occurs. All ids must be known."""
        counts = np.zeros(n_ids, np.int64)
        for start in range(0, self.n_texts, _TEXTS_AT_ONCE):
            offsets = self.offsets[start : start + _TEXTS_AT_ONCE + 1]
            texts = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            pairs = np.sort(texts * n_ids + self.ids[offsets[0] : offsets[-1]])
            np.add.at(counts, pairs[np.diff(pairs, prepend=-1) > 0] % max(n_ids, 1), 1)
        return counts

    def known(self) -> "Corpus":
        return self.select(self.ids >= 0)

    @staticmethod
    def concatenate(parts: Iterable["Corpus"], most_bytes: float = math.inf) -> "Corpus":
        builder = CorpusBuilder(most_bytes)
        for part in parts:
            builder.add(*part)
        return builder.build()


class CorpusBuilder:
    """Joins corpora. Ids after a part's last offset begin the next part's first text."""

    def __init__(self, most_bytes: float = math.inf) -> None:
        self._ids, self._offsets = Spool(np.int32, most_bytes), Spool(np.int64, most_bytes)
        self._offsets.append(np.zeros(1))
        self._size = 0

    def add(self, ids: Array, offsets: Array) -> None:
        self._ids.append(ids)
        self._offsets.append(offsets[1:] + self._size)
        self._size += len(ids)

    def build(self) -> Corpus:
        return Corpus(self._ids.finish(), self._offsets.finish())


class Spelling(NamedTuple):
    folds_variants: bool = True
    lowercase: bool = True
    simplify_chinese: bool = False

    @property
    def kinds(self) -> Array:
        return kinds(self.folds_variants)

    @property
    def forms(self) -> Array:
        return folded_forms(self.folds_variants, self.lowercase)

    @property
    def loose_forms(self) -> Array:
        return loose_forms(self.lowercase) if self.folds_variants else NO_LOOSE_FORMS

    def normalise(self, text: str) -> str:
        text = normalise(text, self.folds_variants)
        if self.simplify_chinese and not text.isascii():
            return HAN_RUN.sub(lambda run: simplifier()(run[0]), text)
        return text

    def fold(self, tokens: Tokens) -> Tokens:
        """Fill in `folded`, for tokens that cover all their characters but white space."""
        folded = np.empty_like(tokens.chars)
        fold(tokens.chars, tokens.spans, self.forms, self.kinds, folded)
        folded.setflags(write=False)
        return Tokens(tokens.chars, folded, tokens.spans, tokens.offsets)


@cache
def simplifier() -> Callable[[str], str]:
    convert: Callable[[str], str] = require("opencc", "zh").OpenCC("t2s").convert
    return convert
