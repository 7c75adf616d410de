"""A fitted DAN: plain data that reads raw rows and predicts, without its estimator."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import call
from typing import Any, Self, cast

import numpy as np

from .._features.frames import Frame, Layout
from .._text.containers import Texts, batches, count_texts, is_one_text, read_texts, take
from .._text.lookups.base import FEWEST_UNKNOWN, Match, fill_batches, warn_if_mostly_unknown
from .._text.tokenizer import Segmenter, is_long
from .._utils.arrays import Array, State
from .._utils.threads import cached_property
from .ensemble import Batches, Ensemble, Scored
from .explain import Explained, explain
from .familiarity import Familiarity, highest_scores, nearest_cosines
from .reading import Rows, read_features
from .scorer import Job, Scorer

Decide = Callable[[Array], Array]  # From the scores of some rows to what is wanted of them.

_SCORES_AT_ONCE = 2**18
_FRAME_ROWS_AT_ONCE = 10_000


def _batches(texts: Texts) -> Iterator[Rows]:
    if not isinstance(texts, Frame):
        return batches(texts)
    starts = range(0, len(texts), _FRAME_ROWS_AT_ONCE)
    return (texts[np.arange(one, min(one + _FRAME_ROWS_AT_ONCE, len(texts)))] for one in starts)


def _has_long_text(rows: Rows) -> bool:
    """Of a batch of plain texts, only the last can be long."""
    return any(map(is_long, chain(*rows.texts))) if isinstance(rows, Frame) else is_long(rows[-1])


@dataclass
class Model:
    """Its scores are log-odds, or else numbers that `centres` and `scales` have standardised."""

    ensemble: Ensemble
    tokenizer: Segmenter
    layout: Layout | None = None  # If it reads frames.
    familiarity: Familiarity = field(default_factory=Familiarity)
    centres: Array = field(default_factory=lambda: np.zeros(1))
    scales: Array = field(default_factory=lambda: np.ones(1))

    def read_rows(self, X: Any) -> Texts:
        if isinstance(X, Frame):
            return X
        return self.layout.read(X) if self.layout else read_texts(X)

    def predict(self, X: Any, decide: Decide, n_jobs: int | None) -> Array:
        return self._map(lambda scored: decide(scored.scores), X, n_jobs)

    def _map(self, make: Callable[[Scored], Array], X: Any, n_jobs: int | None) -> Array:
        rows = X if is_one_text(X) and not self.layout else self.read_rows(X)
        is_one = isinstance(rows, (list, Frame)) and len(rows) == 1 and not _has_long_text(rows)
        if not (is_one and self.scorer):
            return self._map_batches(make, rows, n_jobs)
        scored, counts = self.scorer.of_one_row(cast(Rows, rows))  # With no batch and no thread.
        if counts[0] >= FEWEST_UNKNOWN:
            warn_if_mostly_unknown(*self.ensemble.unknown_counts(*counts))
        return make(scored)

    def _map_batches(
        self, make: Callable[[Scored], Array], texts: Texts, n_jobs: int | None
    ) -> Array:
        """Only what `make` gives takes memory for all the rows."""
        ensemble, scorer, zero = self.ensemble, self.scorer, np.zeros(1, bool)
        like = make(Scored(np.zeros((1, ensemble.n_outputs)), zero, lambda: zero))
        out = np.empty((count_texts(texts), *like.shape[1:]), like.dtype)
        by_features = partial(self._fill, partial(self._by_branches, make), ensemble.inputs, n_jobs)
        if scorer is None or (isinstance(texts, Frame) and _has_long_text(texts)):
            return by_features(texts, out)

        def fill(job: Job, last: Array, rows: Array) -> Array:
            scored, counts = job()
            for part in self._parts(len(rows)):
                rows[part] = make(scored.take(part))
            rows[len(rows) - len(last) :] = last
            return ensemble.unknown_counts(*counts)

        def prepare(group: Any) -> Callable[[Array], Array]:
            last = like[:0]
            if _has_long_text(group):  # Features are made a stretch at a time, and tokens are not.
                group, last = [*group[:-1], ""], by_features(group[-1:], like.copy())
            return partial(fill, scorer.prepare(group), last)

        fill_batches(out, prepare, _batches(texts), n_jobs)
        return out

    def as_numbers(self, scores: Array) -> Array:
        return np.asarray(self.centres + self.scales * scores)

    def embed(self, texts: Texts, out: Array, n_jobs: int | None) -> None:
        """Fill `out` with the deep branch's last hidden layer."""
        deep = self.ensemble.deep

        def last_hidden_layer(batches: Batches) -> Array:
            return deep.layer(batches[deep.input], np.arange(batches[deep.input].n_texts), -2)

        self._fill(last_hidden_layer, [deep.input], n_jobs, texts, out)

    def score_samples(self, X: Any, n_jobs: int | None) -> Array:
        ensemble, prototypes = self.ensemble, self.familiarity.prototypes

        def signals(scored: Scored) -> Array:
            highest = highest_scores(scored.scores, ensemble.task) / ensemble.confidence
            known = np.minimum(scored.known_shares() / ensemble.kept_share, 1)
            return np.column_stack([highest, known, np.zeros(len(known))])

        def with_prototypes(batches: Batches) -> Array:
            found = self._by_branches(signals, batches)
            found[:, -1] = nearest_cosines(batches.get("table"), np.arange(len(found)), prototypes)
            return self.familiarity.scores(found)

        if not len(prototypes):
            return self._map(lambda scored: self.familiarity.scores(signals(scored)), X, n_jobs)
        out = np.empty(count_texts(texts := self.read_rows(X)))
        return self._fill(with_prototypes, ensemble.inputs, n_jobs, texts, out)

    def assess(self, texts: Texts, n_jobs: int | None) -> tuple[Array, Array, Array]:
        """Each row's scores, its share of known n-grams, and whether it is frequent or empty."""

        def columns(scored: Scored) -> Array:
            return np.column_stack([scored.scores, scored.known_shares(), scored.is_rated])

        out = self._map(columns, texts, n_jobs)
        return out[:, :-2], out[:, -2], out[:, -1] > 0

    def explain(self, X: Any) -> Iterator[Explained]:
        rows, start = self.read_rows(X), 0
        cells = rows.layout.describe_cells(X) if isinstance(rows, Frame) else []
        for group in _batches(rows):
            for part in self._parts(len(group), n_tokens=8):
                some = take(group, np.arange(len(group))[part])
                own_cells = [column[start : start + len(some)] for column in cells]
                yield from explain(self.ensemble, some, own_cells, self.tokenizer)
                start += len(some)

    @cached_property
    def scorer(self) -> Scorer | None:
        """It holds the ensemble's arrays, so it must not outlive a change to them."""
        return Scorer.of(self.ensemble, self.tokenizer)

    def _by_branches(self, make: Callable[[Scored], Array], batches: Batches) -> Array:
        rows = np.arange(batches[self.ensemble.deep.input].n_texts)
        parts = (self.ensemble.scored(batches, rows[part]) for part in self._parts(len(rows)))
        return np.concatenate(list(map(make, parts)))

    def _parts(self, n_rows: int, n_tokens: int = 1) -> list[slice]:
        """So few rows each that their scores take little memory, however many the outputs are."""
        size = max(_SCORES_AT_ONCE // self.ensemble.n_outputs // n_tokens, 1)
        return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]

    def _fill(
        self,
        make: Callable[[Batches], Array],
        names: Iterable[str],
        n_jobs: int | None,
        texts: Texts,
        out: Array,
    ) -> Array:
        """Fill `out` a batch of texts at a time, from what the named inputs make of them."""
        inputs = {name: self.ensemble.inputs[name] for name in names}
        judge = self.ensemble.deep.input  # Of which tokens are known.

        def fill_from_frame(found: Batches, rows: Array) -> Array:
            rows[:] = make(found)
            return self.ensemble.unknown_counts(*inputs[judge].count_unknown_words(found[judge]))

        def fill(tasks: dict[str, Iterable[Callable[[], Match]]], rows: Array) -> Array:
            counts = np.zeros(2, int)

            def matches(name: str) -> Iterator[Match]:
                for match in map(call, tasks[name]):
                    if name == judge:
                        counts[:] += inputs[name].count_unknown(match)
                    yield match

            rows[:] = make({name: one.read(matches(name)) for name, one in inputs.items()})
            return self.ensemble.unknown_counts(*counts.tolist())

        def prepare(group: Rows) -> Callable[[Array], Array]:
            if isinstance(group, Frame):
                return partial(fill_from_frame, read_features(inputs, group, self.tokenizer, None))
            tasks = {name: one.prepare(group, self.tokenizer) for name, one in inputs.items()}
            return partial(fill, tasks)

        fill_batches(out, prepare, _batches(texts), n_jobs)
        return out

    def to_state(self) -> State:
        return {
            "ensemble": self.ensemble.to_state(),
            "tokenizer": self.tokenizer,
            "layout": self.layout and self.layout.to_state(),
            "familiarity": self.familiarity._asdict(),
            "centres": self.centres,
            "scales": self.scales,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Ensemble.from_state(state["ensemble"]),
            state["tokenizer"],
            state["layout"] and Layout.from_state(state["layout"]),
            Familiarity(**state["familiarity"]),
            state["centres"],
            state["scales"],
        )
