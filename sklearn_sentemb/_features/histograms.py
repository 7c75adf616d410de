"""Count a column's cells in a few named bins, to tell later whether the column has changed."""

from typing import NamedTuple, Self

import numpy as np

from .._text.containers import Text, Texts, joined
from .._utils.arrays import Array
from .columns import Cells, Column
from .frames import Frame
from .hashes import string_hashes
from .kinds import DATE

_MOST_BINS = 50
_FEWEST_ROWS = 5  # Of a bin, so that none stands for a single row's cell.
_FIFTHS = "very low", "low", "medium", "high", "very high"


class Bins(NamedTuple):
    """Each row's bin. Several numbers may have one name."""

    numbers: Array
    names: list[str]

    def counts(self) -> dict[str, float]:
        names, places = np.unique(self.names, return_inverse=True)
        totals = np.bincount(places[self.numbers], minlength=len(names))
        return dict(zip(names.tolist(), totals.tolist(), strict=True))


def _lengths(texts: list[Text]) -> Bins:
    n_bits = np.frexp(np.fromiter(map(len, map(joined, texts)), int))[1]
    sizes = (f"{2**n:,} to {2 ** (n + 1) - 1:,} characters" for n in range(n_bits.max()))
    return Bins(n_bits, ["empty", *sizes])


def _values(column: Column, cells: Cells) -> Bins:
    def name(code: int) -> str:
        if code < 0:
            return cells.names[~code][:100] or "empty"
        if column.kind == DATE:  # Later rows always have later dates.
            return "a date"
        return _FIFTHS[int(column.scale.ranks[code] * len(_FIFTHS))]

    codes, numbers = np.unique(cells.codes, return_inverse=True)
    return Bins(numbers, list(map(name, codes.tolist())))


def column_bins(rows: Texts) -> dict[str, Bins]:
    """Texts go by their length, categories by their value, and numbers by their rank."""
    if not isinstance(rows, Frame):
        return {"text": _lengths(list(rows))}
    texts = zip(rows.layout.text_columns, rows.texts, strict=True)
    others = zip(rows.layout.cell_columns, rows.cells, strict=True)
    return {column.name: _lengths(cells) for column, cells in texts} | {
        column.name: _values(column, cells) for column, cells in others
    }


class Histogram(NamedTuple):
    keys: Array  # The hashes of the commonest bins' names.
    counts: Array  # One for each, and a last one for all other bins.

    @classmethod
    def of(cls, counts: dict[str, float]) -> Self:
        common = sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_BINS]
        keys = string_hashes([name for name in common if counts[name] >= _FEWEST_ROWS])
        return cls(keys, np.zeros(len(keys) + 1)).plus(counts)

    def places(self, names: list[str]) -> Array:
        known = {key: place for place, key in enumerate(self.keys.tolist())}
        return np.array([known.get(key, len(known)) for key in string_hashes(names).tolist()], int)

    def in_bins(self, counts: dict[str, float]) -> Array:
        """Other rows' counts, in its own bins."""
        return np.bincount(self.places(list(counts)), list(counts.values()), len(self.counts))

    def plus(self, counts: dict[str, float]) -> Self:
        return self._replace(counts=self.counts + self.in_bins(counts))


def with_rows(known: dict[str, Histogram], rows: Texts) -> dict[str, Histogram]:
    """Each column's histogram with these rows counted in. A column's first rows set its bins."""
    found = {name: bins.counts() for name, bins in column_bins(rows).items()}
    return {
        name: known[name].plus(counts) if name in known else Histogram.of(counts)
        for name, counts in found.items()
    }
