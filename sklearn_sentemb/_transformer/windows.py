"""Cut texts into the windows that a transformer reads, and average the windows' vectors."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._text.characters import without_surrogates
from .._text.containers import batches
from .._text.tokenizer import is_long, start_of, stretches
from .._text.tokens import Corpus
from .._utils.arrays import Array, offsets_of
from .runner import OnnxRunner, Runner, Settings


class TokenStates(NamedTuple):
    vectors: Array  # Of the texts.
    tokens: Corpus  # Their own, without the template's.
    states: Array  # A row for each of those.


class TextWindows:
    """Each window has the template's tokens around a part of one text's own.

    `owners`, `sizes` and `lengths` give each window's text, its number of the text's own tokens,
    and its number of all tokens. The windows of text i start at `firsts[i]`.
    """

    def __init__(self, runner: Runner, texts: list[str], settings: Settings) -> None:
        self._runner, max_length = runner, settings["max_length"]
        self._n_before, self._n_after = map(len, runner.template)
        n_added, is_whole = self._n_before + self._n_after, settings["long_texts"] == "chunk"
        if (room := max_length - n_added) < 1:
            raise ValueError(f"max_length={max_length} leaves no room for text beside the prompt.")
        texts = list(map(without_surrogates, texts))
        if not (is_whole or runner.keeps_end):
            texts = [start_of(one, room, lambda start: len(self._own(start))) for one in texts]
        self._tokens = tokens = Corpus.concatenate(chain(*map(self._tokenize, batches(texts))))
        n_own = tokens.lengths - n_added
        n_windows = np.maximum(-(-n_own // room), 1) if is_whole else np.ones_like(n_own)
        rooms = -(-n_own // n_windows) if settings["even_windows"] else np.full_like(n_own, room)
        rooms = np.minimum(rooms, room)
        self.firsts = offsets_of(n_windows)
        self.owners = owners = np.repeat(np.arange(len(texts)), n_windows)
        self._skipped = (np.arange(len(owners)) - self.firsts[owners]) * rooms[owners]
        self.sizes = np.minimum(n_own[owners] - self._skipped, rooms[owners])
        weights = np.maximum(self.sizes, 1)
        self._shares = (weights / np.bincount(owners, weights)[owners]).astype(np.float32)
        self.lengths: Array = self.sizes + n_added
        if runner.keeps_end and not is_whole:
            self._skipped = n_own - self.sizes
        n_unknown = np.diff(offsets_of(tokens.ids == runner.unknown_id)[tokens.offsets])
        self.counts = np.column_stack([tokens.lengths, n_own, n_unknown])  # For each text.

    def _own(self, text: str) -> list[int]:
        ids = self._runner.tokenize([text]).ids
        return list(ids[self._n_before : len(ids) - self._n_after])

    def _tokenize(self, texts: list[Any]) -> Iterator[Corpus]:
        """A very long text goes in stretches, since the library needs 200 bytes a character."""
        *others, last = texts
        yield self._runner.tokenize(others if is_long(last) else texts)
        if is_long(last):
            before, after = self._runner.template
            own = (np.array(self._own(part), np.int32) for part in stretches(last, self._own))
            ids = np.concatenate([before, *own, after])
            yield Corpus(ids, np.array([0, len(ids)]))

    def ids(self, windows: Array) -> Array:
        """A row for each window. Shorter ones are padded with their last id."""
        lengths, owners = self.lengths[windows, None], self.owners[windows, None]
        places = np.minimum(np.arange(lengths.max()), lengths - 1)
        starts, ends = self._tokens.offsets[owners], self._tokens.offsets[owners + 1]
        from_start = starts + places + (places >= self._n_before) * self._skipped[windows, None]
        found = np.where(places < lengths - self._n_after, from_start, ends - lengths + places)
        return np.asarray(self._tokens.ids[found], np.int64)

    def _add(self, out: Array, windows: Array, vectors: Array) -> Array:
        """A text's vector is the mean of its windows', by their sizes. Mark the first windows."""
        vectors *= self._shares[windows, None]
        for row, vector in zip(self.owners[windows].tolist(), vectors, strict=True):
            out[row] += vector
        return np.asarray(self.firsts[self.owners[windows]] == windows)

    def embed(self, out: Array, n_jobs: int | None, report: Callable[[int], object]) -> None:
        """Add each text's vector to its row."""
        groups = list(self._of_equal_length())
        found = self._runner.map(map(self.ids, groups), n_jobs)
        for windows, vectors in zip(groups, found, strict=True):
            report(int(np.count_nonzero(self._add(out, windows, vectors))))

    def embed_with_states(self, n_jobs: int | None) -> TokenStates:
        """Only a text's first window gives states, so that a long text needs no gigabytes."""
        runner = self._runner
        assert isinstance(runner, OnnxRunner)
        offsets, groups = offsets_of(self.sizes[self.firsts[:-1]]), list(self._of_equal_length())
        out = np.zeros((len(offsets) - 1, runner.width), np.float32)
        ids = np.empty(offsets[-1], np.int32)
        states = np.empty((len(ids), runner.token_vectors().shape[1]), np.float32)
        found = runner.map_with_states(map(self.ids, groups), n_jobs)
        for windows, (vectors, rows) in zip(groups, found, strict=True):
            is_first, own = self._add(out, windows, vectors), np.arange(self.sizes[windows[0]])
            places = offsets[self.owners[windows[is_first]], None] + own
            rows = rows.reshape(len(windows), -1, rows.shape[1])
            states[places] = rows[is_first][:, self._n_before + own]
            ids[places] = self.ids(windows)[is_first][:, self._n_before + own]
        return TokenStates(out, Corpus(ids, offsets), states)

    def _of_equal_length(self) -> Iterator[Array]:
        """Batches that have no padding to compute. The longest come first, so threads end together.

        Without special tokens, as in GPT-2, an empty text has no state to pool, and is in none.
        """
        for length in sorted(set(self.lengths.tolist()) - {0}, reverse=True):
            windows = np.flatnonzero(self.lengths == length)
            n_batches = -(-len(windows) // max(self._runner.batch_tokens // length, 1))
            yield from np.array_split(windows, n_batches)
