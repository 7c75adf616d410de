"""A frame of several columns as one bag of features for each row.

Each column has features of its own. A cell that is no text counts as one word, and its features
take the place of that word's character n-grams.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from .._kernels.ngrams import ABSENT, AMOUNTS, PRETRAINED, Bags, Weighting, interleave
from .._text.containers import (
    Text,
    Texts,
    distinct_objects,
    joined,
    number_distinct,
    plain_columns,
    take,
)
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array, State, offsets_of, read_only
from .._utils.threads import cached_property
from .cells import as_objects, spelling
from .columns import Cells, Column, Rows
from .hashes import HashIndex, string_hashes, text_hashes
from .kinds import CATEGORY, DATE, ID, NUMBER, TEXT
from .terms import NO_ROWS, FeatureBatch

# Of a row's squared length, in which its longest text has 1.
_SHARES = {CATEGORY: 0.3, NUMBER: 0.04, DATE: 0.15}
_AMOUNT_SHARE = 0.3


def is_frame(X: Any) -> bool:
    """Whether it is a pandas or polars frame of several columns."""
    return hasattr(X, "columns") and hasattr(X, "dtypes") and len(X.columns) > 1


def _in_column(column: Column, error: ValueError) -> ValueError:
    return ValueError(f"In the column {column.name!r}: {error}")


def _series_by_name(X: Any, expected: Collection[str] = ()) -> dict[str, Any]:
    if not hasattr(X, "columns"):
        return {name: as_objects(cells) for name, cells in plain_columns(X, expected).items()}
    names = list(X.columns)
    for name, count in Counter(map(str, names)).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}. Rename all but one.")
    return {str(name): X[name] for name in names}


def _weighted_rows(sample_weight: Array | None) -> Rows:
    return slice(None) if sample_weight is None else np.asarray(sample_weight) > 0


class TextPart(NamedTuple):
    """How the features of a text column differ from those of a plain text."""

    name: str
    salt: np.uint64  # Their hashes are XORed with it.
    share: float  # Of their usual squared length.


class CellFeatures(NamedTuple):
    """Those of a column's distinct cells."""

    hashes: Corpus
    amounts: Array  # The value of a cell's first feature, or NaN if it has none of its own.
    share: float  # Of a row's squared length.
    choices: Array  # Each row's cell.


@dataclass(frozen=True)
class Layout:
    """The columns that a model was fitted on."""

    columns: list[Column]

    @classmethod
    def of(cls, X: Any, sample_weight: Array | None = None) -> Self:
        """Rows of weight 0 count for nothing."""
        if not len(X):
            raise ValueError("There are no rows to fit on.")
        layout = cls(list(map(Column, _series_by_name(X)))).settled(X, sample_weight)
        if all(column.kind == ID for column in layout.columns):
            raise ValueError("There is nothing to learn from: every column holds ids.")
        return layout

    def settled(self, X: Any, sample_weight: Array | None = None) -> Self:
        """Columns that had no filled cell so far get their kind from X. The others keep theirs."""
        series, rows = self._series(X), _weighted_rows(sample_weight)
        turn = max((column.turn + 1 for column in self.text_columns), default=0)
        columns = []
        for column in self.columns:
            try:
                if not column.is_settled:
                    column = replace(Column.of(column.name, series[column.name], rows), turn=turn)
                elif column.kind == CATEGORY:
                    column = column.with_more_categories(series[column.name], rows)
            except ValueError as error:
                raise _in_column(column, error) from None
            columns.append(column)
        return replace(self, columns=columns)

    @cached_property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns}

    @cached_property
    def text_columns(self) -> list[Column]:
        """In the order in which they were first filled, and then by falling length of text."""
        found = (column for column in self.columns if column.kind == TEXT)
        return sorted(found, key=lambda column: (column.turn, -column.n_words, column.name))

    @cached_property
    def text_parts(self) -> list[TextPart]:
        """The first keeps its hashes, so that its words have vectors."""
        columns = self.text_columns
        return [
            TextPart(
                column.name,
                column.salt if number else np.uint64(0),
                min(1, column.n_words / (columns[0].n_words or 1)) ** 0.5,
            )
            for number, column in enumerate(columns)
        ]

    @cached_property
    def cell_columns(self) -> list[Column]:
        found = (column for column in self.columns if column.kind not in (TEXT, ID))
        return sorted(found, key=lambda column: column.name)

    def _series(self, X: Any) -> dict[str, Any]:
        series = _series_by_name(X, self.kinds)
        if missing := [name for name in self.kinds if name not in series]:
            raise ValueError(
                f"The model was fitted on a frame, and X lacks its columns {missing}. Pass a frame "
                "or records that have them, with None for an empty cell."
            )
        return series

    def read(self, X: Any, sample_weight: Array | None = None) -> "Frame":
        """Match the columns by name, and warn of those that have changed since training."""
        series, rows = self._series(X), _weighted_rows(sample_weight)

        texts, cells = [], []
        try:
            for column in self.text_columns:
                texts.append(column.texts(series[column.name], rows))
            for column in self.cell_columns:
                cells.append(column.cells(series[column.name], rows))
        except ValueError as error:
            raise _in_column(column, error) from None
        return Frame(self, texts, cells)

    def describe_cells(self, X: Any) -> list[list[str]]:
        """For each column that has no texts, its cells as "name=value"."""
        series, names = self._series(X), (column.name for column in self.cell_columns)
        return [[f"{name}={spelling(cell)}" for cell in series[name]] for name in names]

    def to_state(self) -> list[State]:
        return [column.to_state() for column in self.columns]

    @classmethod
    def from_state(cls, state: list[State]) -> Self:
        return cls(list(map(Column.from_state, state)))


@dataclass(frozen=True)
class Frame:
    """Rows, column by column. As an iterable, it gives each row's texts joined into one."""

    layout: Layout
    texts: list[list[Text]]
    cells: list[Cells]

    def __len__(self) -> int:
        return len(self.texts[0] if self.texts else self.cells[0].codes)

    def __getitem__(self, rows: Array) -> Self:
        cells = [one._replace(codes=one.codes[rows]) for one in self.cells]
        return replace(self, texts=[take(texts, rows) for texts in self.texts], cells=cells)

    def __iter__(self) -> Iterator[str]:
        for row in range(len(self)):
            texts = (column[row] for column in self.texts)
            yield "\n".join(joined(one) for one in texts if one)

    def copies(self) -> Array:
        """A number for each row, which equal rows share."""
        keys = [number_distinct(self)[1], *(cells.codes for cells in self.cells)]
        return np.asarray(np.unique(keys, axis=1, return_inverse=True)[1].ravel())

    def text_batches(self, collect: Callable[[Texts], FeatureBatch]) -> list[FeatureBatch]:
        """One for each text column."""
        batches = []
        for part, batch in zip(self.layout.text_parts, map(collect, self.texts), strict=True):
            weighting = batch.weighting._replace(shares=batch.weighting.shares * part.share)
            batches.append(replace(batch, weighting=weighting, hashes=batch.hashes ^ part.salt))
        return batches

    @cached_property
    def cell_features(self) -> list[CellFeatures]:
        """For each of the other columns."""
        return list(map(_cell_features, self.layout.cell_columns, self.cells))

    def cell_batches(self) -> list[FeatureBatch]:
        no_ngrams = Corpus(np.empty(0, np.int32), np.zeros(len(self) + 1, np.int64))
        offsets = np.arange(len(self) + 1)
        return [_cell_batch(cells, no_ngrams, offsets) for cells in self.cell_features]


def _cell_features(column: Column, cells: Cells) -> CellFeatures:
    codes, choices = distinct_objects(cells.codes.tolist())  # Rows of weight 0 leave gaps in them.
    names, amounts = (
        zip(*(column.features(code, cells.names) for code in codes), strict=True)
        if codes
        else ((), ())
    )
    hashes = Corpus(string_hashes(list(chain(*names))) ^ column.salt, offsets_of(map(len, names)))
    return CellFeatures(
        hashes, np.array(amounts) * _AMOUNT_SHARE**0.5, _SHARES[column.kind], choices
    )


def _cell_batch(cells: CellFeatures, no_ngrams: Corpus, offsets: Array) -> FeatureBatch:
    features, has_amount = HashIndex(), ~np.isnan(cells.amounts)
    char_ngrams = Corpus(features.add(cells.hashes.ids), cells.hashes.offsets)
    places, groups = np.full((features.size, 2), ABSENT, np.int32), np.ones(features.size, np.int32)
    groups[char_ngrams.ids[char_ngrams.offsets[:-1][has_amount]]] = AMOUNTS
    amounts = np.nan_to_num(cells.amounts).astype(np.float32)
    weighting = Weighting(groups, np.array([0, cells.share]), amounts)
    # Cells of one name, such as "Red" and "red", must be one word for their rows to be copies.
    _, firsts, alike = np.unique(text_hashes(*char_ngrams), return_index=True, return_inverse=True)
    words = firsts[alike].astype(np.int32)[cells.choices]
    bags = Bags(*no_ngrams, words, offsets, *char_ngrams, places)
    return FeatureBatch(bags, features.hashes, Tokens.listed([[]]), NO_ROWS, weighting)


def _interleaved(corpora: list[Corpus], firsts: list[int]) -> Corpus:
    """Each text gets its ids from all corpora, which count from their `firsts`."""
    offsets = sum((corpus.offsets for corpus in corpora), np.zeros(1, np.int64))
    ids, ends = np.empty(offsets[-1], np.int32), offsets[:-1].copy()
    for corpus, first in zip(corpora, firsts, strict=True):
        interleave(*corpus, first, ids, ends)
    return Corpus(ids, offsets)


def join(batches: list[FeatureBatch]) -> FeatureBatch:
    """The features of the same rows' columns, numbered on from one column to the next."""
    # Each batch's features, words, vectors and groups start after those of the ones before.
    sizes = [
        (len(one.rows), one.n_words, len(one.vectors), len(one.weighting.shares) - 1)
        for one in batches
    ]
    features, words, *others = (np.cumsum(sizes, axis=0) - sizes).T.tolist()
    char_ngrams, places, groups = [], [], []
    for batch, feature, vector, group in zip(batches, features, *others, strict=True):
        bags, own = batch.bags, batch.weighting.groups
        char_ngrams.append(Corpus(bags.char_ngrams + feature, bags.char_offsets))
        places.append(bags.places.copy())
        places[-1][batch.table_rows != ABSENT, PRETRAINED] += vector
        groups.append(np.where(own == AMOUNTS, AMOUNTS, own + group))
    bags = Bags(
        *_interleaved([one.ngram_ids for one in batches], features),
        *_interleaved([one.word_ids for one in batches], words),
        *Corpus.concatenate(char_ngrams),
        np.concatenate(places),
    )
    weighting = Weighting(
        np.concatenate(groups, dtype=np.int32),
        np.concatenate([[0], *(one.weighting.shares[1:] for one in batches)]),
        np.concatenate([one.weighting.amounts for one in batches]),
    )
    vectors = np.concatenate([one.vectors for one in batches if len(one.vectors)] or [NO_ROWS])
    hashes = np.concatenate([one.hashes for one in batches])
    return FeatureBatch(bags, hashes, batches[0].words, read_only(vectors, np.float32), weighting)
