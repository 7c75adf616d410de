"""Tokenised texts in flat arrays, with no Python object for a token: as characters, or as ids."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._kernels.tokens import DROPPED, LONGEST_FORM, fold, squeeze, write_keys
from .._utils.arrays import Array, Spool, offsets_of, places_in, read_only
from .characters import HAN, NO_LOOSE_FORMS, case_forms, from_code_points, kinds, to_code_points

_TEXTS_AT_ONCE = 2**12

HAN_RUN = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in HAN) + "]+")


def pack(strings: Sequence[str]) -> tuple[Array, Array]:
    """Join strings into code points and offsets."""
    chars = to_code_points("".join(strings))
    offsets = np.array((0, len(chars))) if len(strings) == 1 else offsets_of(map(len, strings))
    if offsets[-1] != len(chars):  # A subclass of str has a `__len__` of its own.
        offsets = offsets_of(map(str.__len__, strings))
    return chars, offsets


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

    @property
    def lengths(self) -> Array:
        lengths: Array = self.spans[:, 1] - self.spans[:, 0]
        return lengths

    def lowered(self) -> "Tokens":
        """Packed words in lower case, and changed in no other way."""
        folded = np.empty(len(self.chars), np.uint32)
        fold(self.chars, self.spans, case_forms(lowercase=True), kinds(), folded)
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

    def take(self, index: Array | slice) -> "Tokens":
        """Some tokens of a list of words. The texts' offsets do not follow."""
        return self._replace(spans=self.spans[index])

    def select(self, keep: Array) -> "Tokens":
        return self._replace(spans=self.spans[keep], offsets=kept_offsets(self.offsets, keep))

    def strings(self) -> list[str]:
        text, (starts, ends) = from_code_points(self.folded), self.spans.T.tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]


class Corpus(NamedTuple):
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. A negative id is an unknown token's hash."""

    ids: Array
    offsets: Array

    @staticmethod
    def of_lists(ids: list[list[int]]) -> "Corpus":
        return Corpus(np.fromiter(chain.from_iterable(ids), np.int32), offsets_of(map(len, ids)))

    @property
    def n_texts(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    def owners(self) -> Array:
        """Each id's text."""
        return np.arange(self.n_texts, dtype=np.int32).repeat(self.lengths)

    def select(self, keep: Array) -> "Corpus":
        return self if keep.all() else Corpus(self.ids[keep], kept_offsets(self.offsets, keep))

    def ranges(self, starts: Array, lengths: Array) -> "Corpus":
        """A text for each of these ranges of `ids`."""
        offsets = offsets_of(lengths)
        return Corpus(self.ids[places_in(starts, offsets)], offsets)

    def take(self, texts: Array | list[int]) -> "Corpus":
        return self.ranges(self.offsets[texts], self.lengths[texts])

    def parts(self, n_texts: int = _TEXTS_AT_ONCE) -> Iterator["Corpus"]:
        """Views of so many texts at a time."""
        for start in range(0, self.n_texts, n_texts):
            offsets = self.offsets[start : start + n_texts + 1]
            yield Corpus(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def sums(self, of_ids: Array) -> Array:
        """For each text, the sum of its ids' values. They are integers, and may wrap around."""
        zero = np.zeros(1, of_ids.dtype)
        sums = (np.diff(np.append(zero, of_ids[ids].cumsum())[ends]) for ids, ends in self.parts())
        return np.concatenate([zero[:0], *sums])

    def once_per_text(self) -> Array:
        """The distinct ids of each text, one text after the other."""
        # A text's number and a token's id, as one 64-bit number.
        texts = np.repeat(np.arange(self.n_texts, dtype=np.int64) << 32, self.lengths)
        pairs = np.sort(texts | self.ids.view(np.uint32))
        return np.asarray(pairs[np.diff(pairs, prepend=-1) != 0].astype(np.int32))

    def text_counts(self, n_ids: int) -> Array:
        """In how many texts each id occurs. All ids must be known."""
        counts = np.zeros(n_ids, np.int64)
        for part in self.parts():
            np.add.at(counts, part.once_per_text(), 1)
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
