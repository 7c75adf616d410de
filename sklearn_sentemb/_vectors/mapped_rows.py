"""Rows that stay in their file, which may be damaged, or be overwritten at any time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from .._text.corpus import Corpus
from .._utils.mapping import WatchedFile, without_file_names
from .._utils.stored import State
from .._utils.typing import Array
from .formats.native import RowChecks
from .rows import Rows

_CHECKED_AT_OPENING = 2**25  # Bytes. Larger matrices are checked as their rows are needed.

_mapped: WeakSet["MappedRows"] = WeakSet()


class MappedRows(Rows):
    """Other rows, read only while their file is as it was. What it gives out are copies."""

    kind = "mapped"  # Never stored: an instance has the kind of its rows.

    def __init__(self, rows: Rows, file: WatchedFile, checks: RowChecks | None = None) -> None:
        self._rows, self._checks, self._changed_at = rows, checks, file.check()
        self.file: WatchedFile | None = file
        vars(self).update(kind=rows.kind, values=rows.values)
        _mapped.add(self)
        if checks and rows.values.nbytes <= _CHECKED_AT_OPENING:
            with file.reading():
                checks.check()

    @contextmanager
    def reading(self, index: Any = slice(None)) -> Iterator[None]:
        file, checks = self.file, self._checks
        if file is None:
            yield
            return
        if isinstance(index, slice):  # These may be only the first of the file's rows.
            index = slice(*index.indices(len(self.values)))
        with file.reading() as changed_at:
            if checks:
                if changed_at != self._changed_at:
                    checks.forget()
                    self._changed_at = changed_at
                try:
                    checks.check(index)
                except ValueError as error:
                    raise ValueError(f"Cannot read {file.path}: {error}") from None
            yield

    def take(self, index: Any) -> Array:
        with self.reading(index):
            return np.require(self._rows.take(index), requirements="O")

    def select(self, index: Any) -> Rows:
        if self.file and isinstance(index, slice) and not (index.start or index.step):
            head = MappedRows(self._rows.select(index), self.file)  # Its rows keep their numbers.
            head._checks, head._changed_at = self._checks, self._changed_at
            return head
        with self.reading(index):
            return self._rows.select(np.arange(len(self.values))[index])

    def reduce(
        self,
        corpus: Corpus,
        extra: Array,
        weights: Array,
        powers: Sequence[float],
        out: Array,
        first: int = 0,
    ) -> None:
        with self.reading(corpus.ids[corpus.ids >= 0] if len(extra) else corpus.ids):
            self._rows.reduce(corpus, extra, weights, powers, out, first)

    @property
    def summable(self) -> tuple[Array, Array] | None:
        return self._rows.summable

    def means(
        self, corpus: Corpus, weights: Array | None = None, out: Array | None = None
    ) -> Array:
        with self.reading(corpus.ids):
            return self._rows.means(corpus, weights, out)

    def to_state(self) -> State:
        with self.reading():
            state = self._rows.to_state()
        is_moved = self.file and not self.file.is_at(self.file.path)
        return without_file_names(state) if is_moved else state

    def _move_to_memory(self) -> None:
        rows = self.select(np.arange(len(self.values)))
        self._rows, self.values, self.file, self._checks = rows, rows.values, None, None


def unmap(path: Path) -> None:
    """Move the rows that are mapped from a file into memory: Windows replaces no mapped file."""
    for rows in list(_mapped):
        if rows.file and rows.file.is_at(path):
            with suppress(ValueError):  # Rows that are lost already go on saying so.
                rows._move_to_memory()
