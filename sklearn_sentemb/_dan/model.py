"""A fitted DAN: plain data that reads raw rows and predicts, without its estimator."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import call
from typing import Any, Self

import numpy as np

from .._features.frames import Frame, Layout
from .._text.containers import Text, Texts, count_texts, is_one_text, read_texts
from .._text.lookups.base import FEWEST_UNKNOWN, Match, fill_batches, warn_if_mostly_unknown
from .._text.tokenizer import Batch, Segmenter, is_long, one_text_cutter
from .._text.tokens import Tokens
from .._utils.arrays import Array, State
from .._utils.threads import cached_property
from .ensemble import Batches, Ensemble
from .explain import Explained, explain_row, explain_text
from .familiarity import Familiarity, highest_scores, nearest_cosines
from .reading import read_features
from .scorer import Scorer

Decide = Callable[[Array], Array]  # From the scores of some rows to what is wanted of them.

_SCORES_AT_ONCE = 2**18
_FRAME_ROWS_AT_ONCE = 10_000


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
        """Rows are scored a batch at a time, so that only what `decide` gives takes memory."""
        if self.scorer and is_one_text(X) and not is_long(X[0]):  # It needs no batch and no thread.
            scores, n_unknown = self.scorer.scores(tokens := self._cut_one(X[0]))
            if n_unknown >= FEWEST_UNKNOWN:
                warn_if_mostly_unknown(*self.ensemble.unknown_counts(n_unknown, len(tokens.spans)))
            return decide(scores)
        texts, like = self.read_rows(X), decide(np.zeros((1, self.ensemble.n_outputs)))
        out = np.empty((count_texts(texts), *like.shape[1:]), like.dtype)
        by_features = partial(
            self._fill, partial(self._decide, decide), self.ensemble.inputs, n_jobs
        )

        def prepare(group: list[Text]) -> Callable[[Array], Array]:
            last = like[:0]
            if is_long(group[-1]):  # Features are made a stretch at a time, and tokens are not.
                group, last = [*group[:-1], ""], by_features(group[-1:], like.copy())
            return partial(self._decide_by_tokens, decide, Batch(group, self.tokenizer), last)

        if self.scorer is None:
            return by_features(texts, out)
        fill_batches(out, prepare, texts, n_jobs)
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
        ensemble, texts = self.ensemble, self.read_rows(X)
        highest = partial(highest_scores, task=ensemble.task)

        def familiarity(batches: Batches) -> Array:
            main, prototypes = batches[ensemble.main_input], self.familiarity.prototypes
            signals = (
                self._decide(highest, batches) / ensemble.confidence,
                np.minimum(main.known_shares() / ensemble.kept_share, 1),
                nearest_cosines(batches.get("table"), np.arange(main.n_texts), prototypes),
            )
            return self.familiarity.scores(np.column_stack(signals))

        return self._fill(familiarity, ensemble.inputs, n_jobs, texts, np.empty(count_texts(texts)))

    def assess(self, texts: Texts, n_jobs: int | None) -> tuple[Array, Array, Array]:
        """Each row's scores, its share of known n-grams, and whether it is frequent or empty."""
        ensemble = self.ensemble

        def columns(batches: Batches) -> Array:
            main, rates = batches[ensemble.main_input], ensemble.rates
            is_rated = np.zeros(main.n_texts)
            if rates:
                is_rated = rates.has(main.stable_keys) | (main.sizes == 0)
            scores = self._decide(np.asarray, batches)
            return np.column_stack([scores, main.known_shares(), is_rated])

        out = np.empty((count_texts(texts), ensemble.n_outputs + 2))
        self._fill(columns, ensemble.inputs, n_jobs, texts, out)
        return out[:, :-2], out[:, -2], out[:, -1] > 0

    def explain(self, X: Any) -> Iterator[Explained]:
        if not isinstance(rows := self.read_rows(X), Frame):
            return (explain_text(self.ensemble, text, self.tokenizer) for text in rows)
        return (
            explain_row(self.ensemble, rows[np.array([row])], cells, self.tokenizer)
            for row, cells in enumerate(rows.layout.describe_cells(X))
        )

    @cached_property
    def scorer(self) -> Scorer | None:
        """It holds the ensemble's arrays, so it must not outlive a change to them."""
        return None if self.layout else Scorer.of(self.ensemble)

    @cached_property
    def _cut_one(self) -> Callable[[str], Tokens]:
        return one_text_cutter(self.tokenizer)

    def _decide_by_tokens(self, decide: Decide, batch: Batch, last: Array, out: Array) -> Array:
        """`last` has the result for a very long last text, or no row."""
        assert self.scorer is not None
        scores, n_unknown = self.scorer.scores(tokens := batch.tokens())
        for part in self._parts(len(out)):
            out[part] = decide(scores[part])
        out[len(out) - len(last) :] = last
        return self.ensemble.unknown_counts(n_unknown, len(tokens.spans))

    def _decide(self, decide: Decide, batches: Batches) -> Array:
        rows = np.arange(batches[self.ensemble.deep.input].n_texts)
        scores = (self.ensemble.scores(batches, rows[part]) for part in self._parts(len(rows)))
        return np.concatenate(list(map(decide, scores)))

    def _parts(self, n_rows: int) -> list[slice]:
        """So few rows each that their scores take little memory, however many the outputs are."""
        size = max(_SCORES_AT_ONCE // self.ensemble.n_outputs, 1)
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
        if isinstance(texts, Frame):
            counts, name = np.zeros(2, int), self.ensemble.deep.input
            for start in range(0, len(out), _FRAME_ROWS_AT_ONCE):
                rows = np.arange(start, min(start + _FRAME_ROWS_AT_ONCE, len(out)))
                out[rows] = make(
                    batches := read_features(inputs, texts[rows], self.tokenizer, n_jobs)
                )
                counts += inputs[name].count_unknown_words(batches[name])
            warn_if_mostly_unknown(*self.ensemble.unknown_counts(*counts.tolist()))
            return out

        def fill(tasks: dict[str, Iterable[Callable[[], Match]]], rows: Array) -> Array:
            counts = np.zeros(2, int)

            def matches(name: str) -> Iterator[Match]:
                for match in map(call, tasks[name]):
                    if name == self.ensemble.deep.input:  # It judges which tokens are known.
                        counts[:] += inputs[name].count_unknown(match)
                    yield match

            rows[:] = make({name: one.read(matches(name)) for name, one in inputs.items()})
            return self.ensemble.unknown_counts(*counts.tolist())

        def prepare(group: list[Text]) -> Callable[[Array], Array]:
            tasks = {name: one.prepare(group, self.tokenizer) for name, one in inputs.items()}
            return partial(fill, tasks)

        fill_batches(out, prepare, texts, n_jobs)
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
