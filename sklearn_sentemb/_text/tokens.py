"""A batch of tokenised texts, with no Python object per token."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._kernels.fold import DROPPED, LONGEST_FORM, fold, squeeze, write_keys
from .._kernels.split import split, substitute
from .._utils.arrays import offsets_of, read_only
from .._utils.typing import Array
from .characters import (
    CHARACTERS_VERSION,
    NO_LOOSE_FORMS,
    folded_forms,
    from_code_points,
    kinds,
    normalise,
    simple_forms,
    to_code_points,
)

_FEW_TEXTS = 100  # For fewer, a table is not worth building.


def pack(strings: Sequence[str]) -> tuple[Array, Array]:
    """Join strings into code points and offsets."""
    chars, offsets = to_code_points("".join(strings)), offsets_of(map(len, strings))
    if offsets[-1] != len(chars):  # A subclass of str has a `__len__` of its own.
        offsets = offsets_of(map(str.__len__, strings))
    return chars, offsets


def pack_normalised(texts: Sequence[str], version: int) -> tuple[Array, Array]:
    """Equal to packing `normalise` of each text. Only texts with combining characters need it."""
    if len(texts) < _FEW_TEXTS:
        return pack([normalise(text, version) for text in texts])
    chars, bounds = pack(texts)
    out, failed = np.empty(len(chars), np.uint32), np.empty(len(texts), bool)
    substitute(chars, bounds, simple_forms(version), out, failed)
    parts, lengths, done = [], np.diff(bounds), 0
    for i in np.flatnonzero(failed).tolist():
        parts += [out[done : bounds[i]], to_code_points(normalise(texts[i], version))]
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
        fold(self.chars, self.spans, folded_forms(1, True), kinds(CHARACTERS_VERSION), folded)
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
        if not (self.folded == DROPPED).any():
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
