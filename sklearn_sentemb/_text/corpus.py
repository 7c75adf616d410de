"""Many texts' token ids, in two flat arrays."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import offsets_of, places_in
from .._utils.typing import Array
from .tokens import kept_offsets

_TEXTS_AT_ONCE = 2**12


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

    def stretches(self, starts: Array, lengths: Array) -> "Corpus":
        """A text for each of these stretches of `ids`."""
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

    @classmethod
    def concatenate(cls, parts: list["Corpus"]) -> "Corpus":
        ids = np.concatenate([np.empty(0, np.int32), *(part.ids for part in parts)])
        return cls(ids, np.concatenate([[0], *(part.lengths for part in parts)]).cumsum())
