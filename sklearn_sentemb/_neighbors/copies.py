"""Find the texts that say the same, so that all but one of them are safe to delete."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np

from .._features.hashes import string_hashes
from .._text.containers import Text, joined, number_distinct, take
from .._utils.arrays import Array, State, number_by_first
from .._utils.threads import ForkSafeLock
from .wording import may_have_typos, outline, readings, skeleton

_TEXTS_AT_ONCE = 10_000
_lock = ForkSafeLock()


def _skeleton_hashes(texts: Iterable[str]) -> Array:
    return np.fromiter(map(hash, map(skeleton, texts)), np.int64)


def _are_repeated(values: Array) -> Array:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] > 1)


def _numbers(n_texts: int, some: Array, their_numbers: Array) -> Array:
    """Each of the other texts gets a number of its own."""
    numbers = np.arange(n_texts)
    numbers[some] = n_texts + their_numbers
    return numbers


def number_copies(texts: Iterable[Text]) -> Array:
    """A number for each text, shared by those that differ only harmlessly, without typos."""
    distinct, places = number_distinct(texts)
    alike = np.flatnonzero(_are_repeated(_skeleton_hashes(distinct)))  # The others need no reading.
    numbers = number_distinct(next(readings(text)) for text in take(distinct, alike))[1]
    return number_by_first(_numbers(len(distinct), alike, numbers)[places])


def first_of_copies(texts: Sequence[Text]) -> Array:
    """The rows that are neither blank nor a copy of an earlier one."""
    firsts = np.unique(number_copies(texts), return_index=True)[1]
    return firsts[[bool(joined(texts[row]).strip()) for row in firsts]]


def number_duplicates(texts: Iterable[Text]) -> Array:
    """The same, but a text with typos joins its correct spelling, and blank texts join nothing."""
    distinct, places = number_distinct(texts)
    own, suspects = _skeleton_hashes(distinct), np.flatnonzero(list(may_have_typos(distinct)))
    corrected = [list(readings(text))[1:] for text in take(distinct, suspects)]
    owners = np.append(np.arange(len(own)), suspects.repeat(list(map(len, corrected))))
    alike = np.unique(owners[_are_repeated(np.append(own, _skeleton_hashes(chain(*corrected))))])
    (index := Duplicates()).add(take(distinct, alike), first_row=0)
    numbers = _numbers(len(own), alike, index.groups(len(alike)))[places]
    bare = np.flatnonzero(own == hash(b""))
    blank = np.flatnonzero(
        np.isin(places, [one for one in bare if not next(readings(distinct[one]))])
    )
    numbers[blank] = -1 - blank
    return number_by_first(numbers)


class Keys(NamedTuple):
    """The hashes that a text is known by. A blank text has none."""

    own: list[int]  # The first is that of its standard form.
    corrected: list[int]


class Duplicates:
    """An index from the hashes of texts' standard forms to their rows. It keeps no text.

    Rows are only ever added, and each method sees only the first `n_rows`. New texts are read on
    first need, since finding their standard form is slower than most embedders.
    """

    kind = "standard forms"  # Its name in stored state.

    def __init__(self) -> None:
        self._waiting: dict[int, list[str]] = {}  # By their first row.
        self._firsts: list[int] = []  # For each row, the first one with its standard form.
        self._rows: dict[int, int] = {}  # The first row with each key.
        self._corrected: dict[int, list[int]] = {}  # The keys of rows with typos, once corrected.
        self._misspelt_rows: dict[int, int] = {}  # The first row with each of those keys.

    def add(self, texts: list[str], first_row: int) -> None:
        if texts:
            self._waiting[first_row] = texts

    def _keys(self, texts: Sequence[str]) -> Iterator[Keys]:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            distinct, places = number_distinct(texts[start : start + _TEXTS_AT_ONCE])
            forms = [list(filter(None, readings(text))) for text in distinct]
            hashes = iter(string_hashes(list(chain(*forms))).tolist())
            hashed = (list(islice(hashes, len(one))) for one in forms)
            keys = [Keys(one[:1], one[1:]) for one in hashed]
            self._extend(keys, distinct, forms)
            yield from map(keys.__getitem__, places.tolist())

    def _extend(self, keys: list[Keys], texts: list[str], forms: list[list[str]]) -> None:
        """A subclass may add further keys to those of each text."""

    def _first_row(self, keys: list[int], n_rows: int) -> int | None:
        """The row of the first key that the index has."""
        return next((row for key in keys if (row := self._rows.get(key, n_rows)) < n_rows), None)

    def _read_waiting(self, n_rows: int) -> None:
        """If it is interrupted, it can be run again."""
        while (start := len(self._firsts)) < n_rows:
            firsts = []
            for row, keys in enumerate(self._keys(self._waiting[start]), start):
                first = self._first_row(keys.own, row)
                firsts.append(row if first is None else first)
                if keys.own:
                    self._rows.setdefault(keys.own[0], firsts[-1])
                if keys.corrected:
                    self._corrected[row] = keys.corrected
                for key in keys.corrected:
                    self._misspelt_rows.setdefault(key, row)
            self._firsts += firsts
            del self._waiting[start]

    def groups(self, n_rows: int) -> Array:
        """A number for each row. One with typos joins its correct spelling, if only one fits."""
        with _lock:
            self._read_waiting(n_rows)
            leaders = np.arange(n_rows)
            for row, keys in self._corrected.items():
                correct = {one for key in keys if (one := self._rows.get(key, n_rows)) < n_rows}
                if row < n_rows and len(correct) == 1:
                    leaders[self._firsts[row]] = correct.pop()
            return number_by_first(leaders[self._firsts[:n_rows]])

    def find(self, texts: list[str], n_rows: int) -> Array:
        """For each text, the row that it duplicates, or -1. Either of them may have the typos."""
        with _lock:
            self._read_waiting(n_rows)
        rows = np.full(len(texts), n_rows)
        for place, keys in enumerate(self._keys(texts)):
            if (row := self._first_row(keys.own + keys.corrected, n_rows)) is not None:
                rows[place] = row
            elif keys.own:
                rows[place] = self._misspelt_rows.get(keys.own[0], n_rows)
        return np.where(rows < n_rows, rows, -1)

    def select(self, is_kept: Array) -> "Duplicates":
        """A new index of some rows. A group's keys pass to the first of its rows that is kept."""
        with _lock:
            n_read = min(len(self._firsts), len(is_kept))
            waiting = [self._waiting[row] for row in sorted(self._waiting) if row >= n_read]
        state, kept = self.to_state(n_read), np.flatnonzero(is_kept[:n_read])
        old, new, groups = np.unique(state["firsts"][kept], return_index=True, return_inverse=True)
        state["firsts"], state["rows"] = new[groups], _renumbered(state["rows"], old, new)
        state["corrected"] = _renumbered(state["corrected"], kept, np.arange(len(kept)))
        index = Duplicates.from_state(state)
        index.add(list(compress(chain(*waiting), is_kept[n_read:])), first_row=len(kept))
        return index

    def to_state(self, n_rows: int) -> State:
        with _lock:
            self._read_waiting(n_rows)
            corrected = ((key, row) for row, keys in self._corrected.items() for key in keys)
            return {
                "firsts": np.array(self._firsts[:n_rows], np.int64),
                "rows": _as_table(self._rows.items(), n_rows),
                "corrected": _as_table(corrected, n_rows),
                "kind": self.kind,
            }

    @staticmethod
    def from_state(state: State) -> "Duplicates":
        index: Duplicates = _KINDS[state["kind"]]()
        index._firsts = state["firsts"].tolist()
        index._rows = dict(zip(*state["rows"].T.tolist(), strict=True))
        for key, row in state["corrected"].tolist():
            index._corrected.setdefault(row, []).append(key)
            index._misspelt_rows.setdefault(key, row)
        return index


class OutlineDuplicates(Duplicates):
    """Some of its rows are known only by their exact text and by their `outline`."""

    kind = "outlines"

    def _extend(self, keys: list[Keys], texts: list[str], forms: list[list[str]]) -> None:
        for (own, corrected), text, its_forms in zip(keys, texts, forms, strict=True):
            if its_forms:
                own += string_hashes([text]).tolist() + _outline_hashes(its_forms[:1])
                corrected += _outline_hashes(its_forms[1:])


_KINDS = {one.kind: one for one in (Duplicates, OutlineDuplicates)}


def _outline_hashes(forms: list[str]) -> list[int]:
    """They are inverted, so that no text's hash can be taken for one."""
    return list((~string_hashes(list(filter(None, map(outline, forms))))).tolist())


def _renumbered(table: Array, old: Array, new: Array) -> Array:
    """The keys of the `old` rows, which are sorted, with their `new` numbers."""
    keys, rows = table[np.isin(table[:, 1], old)].T
    return np.column_stack([keys, new[old.searchsorted(rows)].astype(np.uint64)])


def _as_table(keys_and_rows: Iterable[tuple[int, int]], n_rows: int) -> Array:
    table = np.fromiter(chain.from_iterable(keys_and_rows), np.uint64).reshape(-1, 2)
    return table[table[:, 1] < n_rows]
