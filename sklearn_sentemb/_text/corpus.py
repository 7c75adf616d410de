"""Many texts' token ids, in two flat arrays."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import offsets_of, places_in
from .._utils.typing import Array
from .tokens import kept_offsets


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

    def known(self) -> "Corpus":
        return self.select(self.ids >= 0)

    @classmethod
    def concatenate(cls, parts: list["Corpus"]) -> "Corpus":
        ids = np.concatenate([np.empty(0, np.int32), *(part.ids for part in parts)])
        return cls(ids, np.concatenate([[0], *(part.lengths for part in parts)]).cumsum())
