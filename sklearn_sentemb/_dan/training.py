"""The steps of a DAN's training: features, the branches, and calibration on held-out texts."""

from collections.abc import Callable
from functools import partial
from operator import call
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._base.folds import FREQUENT, calibration_folds, cross_fit
from .._base.held_out import HeldOut, calibrate, hold_out
from .._base.summary import largest_share
from .._features.frames import Frame
from .._text.containers import take
from .._utils.arrays import Array, Undo, number_by_first
from .._utils.errors import NothingToLearn
from .._utils.params import auto
from .._utils.threads import thread_map
from .branch import Schedule, Targets
from .empty_texts import fit_offset
from .ensemble import Batches
from .familiarity import Familiarity, find_prototypes, highest_scores, nearest_cosines
from .model import Model
from .near_copies import number_near_copies
from .rare_classes import rarity_factors
from .reading import Rows, read_features
from .update import PendingUpdate, automatic_min_count, without_rare_features


class Settings(NamedTuple):
    """The estimator's parameters of the same names."""

    epochs: int | str
    learning_rate: float
    word_dropout: float
    min_count: int | str
    early_stopping: bool
    validation_fraction: float
    n_jobs: int | None
    verbose: bool
    class_weight: Any


class Trainer:
    """Trains a model on one batch of rows, and then tells how that went."""

    epochs: int
    min_count: int
    losses: list[float]  # The deep branch's, in each epoch.
    validation_losses: list[float]
    first_rows: Array  # Of each distinct text.
    repeated_share: float  # Of the rows, that the commonest text has.
    text_shares: Array  # Each row's part of its text. The copies of a text count as 1 together.
    is_frequent: Array  # Marks the rows that the model answers with their text's mean target.
    held_out: HeldOut | None = None
    known_shares: Array  # Of each held-out row's words and n-grams.
    familiarity: Array  # Of each held-out row.

    def __init__(self, model: Model, settings: Settings, rng: np.random.Generator) -> None:
        self._model, self._ensemble = model, model.ensemble
        self._settings, self._rng = settings, rng

    def train(
        self, rows: Rows, of_rows: Targets, sample_weight: Array, is_partial: bool, undo: Undo
    ) -> None:
        """The targets' weights include the classes'."""
        batches, targets = self._featurize(rows, of_rows, sample_weight)
        n_rows, folds = targets.weights.sum(), []
        targets = self._with_rare_classes(targets)
        self.epochs = auto(self._settings.epochs, 1 if is_partial else self._usual_epochs(n_rows))
        if not is_partial:
            variants = number_near_copies(batches[self._ensemble.main_input])
            folds = calibration_folds(
                targets.groups(), variants, self._rng, self._ensemble.n_outputs
            )
        total, is_quiet = self.epochs * (1 + len(folds)), not self._settings.verbose
        with tqdm(
            desc="training the DAN", total=total, unit="epoch", unit_scale=True, disable=is_quiet
        ) as bar:
            update, of_folds = self._train_branches(batches, targets, folds, bar)
        if folds:
            self._learn_from_held_out(batches, targets, folds, of_folds)
        update.commit(undo)
        if isinstance(rows, Frame):
            self._fit_empty_offsets(rows, of_rows, n_rows / self._ensemble.n_seen)
        if not is_partial:
            self._ensemble.n_fitted = self._ensemble.n_seen

    def _read(self, rows: Rows) -> Batches:
        inputs, n_jobs = self._ensemble.inputs, self._settings.n_jobs
        return read_features(inputs, rows, self._model.tokenizer, n_jobs)

    def _featurize(
        self, texts: Rows, targets: Targets, sample_weight: Array
    ) -> tuple[Batches, Targets]:
        """Read the texts that count, merge their copies, and drop the rare features."""
        ensemble = self._ensemble
        ensemble.totals = ensemble.totals.plus(sample_weight, targets.weights)
        targets = targets._replace(weights=ensemble.totals.repeats(targets.weights))
        if not len(rows := np.flatnonzero(targets.weights)):
            raise NothingToLearn("There is nothing to learn from: the rows weigh too little.")
        batches = self._read(take(texts, rows) if len(rows) < len(texts) else texts)
        copies = number_by_first(batches[ensemble.main_input].text_keys())
        self._rows, self._copies, weights = rows, copies, targets.weights[rows]
        self.text_shares = np.zeros(len(texts))
        self.text_shares[rows] = weights / np.bincount(copies, weights)[copies]
        is_first = np.diff(np.maximum.accumulate(copies), prepend=-1) > 0
        self.repeated_share = largest_share(np.bincount(copies, sample_weight[rows]))
        self.first_rows = rows[is_first]
        batches = {name: batch.keep_texts(is_first) for name, batch in batches.items()}
        targets = targets.select(rows).merge_copies(copies)
        self.is_frequent = np.zeros(len(texts), bool)
        if ensemble.rates:
            counts = np.bincount(copies, sample_weight[rows] / np.median(sample_weight[rows]))
            is_frequent = np.maximum(counts, targets.evidence()) >= FREQUENT
            keys = batches[ensemble.main_input].stable_keys
            ensemble.rates = ensemble.rates.with_texts(keys, targets, is_frequent)
            self.is_frequent[rows] = ensemble.rates.has(keys)[copies]
        automatic = automatic_min_count(ensemble, batches, targets.weights)
        self.min_count = auto(self._settings.min_count, automatic)
        for name, batch in batches.items():
            batches[name] = without_rare_features(batch, targets.weights, self.min_count)
        return batches, targets

    def _with_rare_classes(self, targets: Targets) -> Targets:
        """Count the rows of each class or tag in, and give those of a rare one more weight."""
        ensemble = self._ensemble
        if targets.task.is_discrete and self._settings.class_weight is None:
            ensemble.class_sizes = ensemble.class_sizes + targets.weights @ targets.matrix
        return targets.times_classes(rarity_factors(ensemble.class_sizes))

    def _lacking(self, targets: Targets) -> float:
        ensemble = self._ensemble
        if not (ensemble.n_fitted and targets.task.is_discrete):
            return 0
        is_absent = targets.matrix.sum(axis=0) == 0
        return float(is_absent.mean() * ensemble.n_fitted / ensemble.n_seen)

    def _usual_epochs(self, n_rows: float) -> int:
        steps, fewest = (5_000, 3) if "linear" in self._ensemble.branches else (40_000, 5)
        return int(np.clip(steps // n_rows, fewest, 50))

    def _train_branches(
        self, batches: Batches, targets: Targets, folds: list[Array], bar: Any
    ) -> tuple[PendingUpdate, list[tuple[Array, Array]]]:
        """Also train without each fold, for its texts' scores and known shares."""
        ensemble, settings = self._ensemble, self._settings
        update = PendingUpdate(ensemble, batches, targets, self.min_count)
        if update.is_empty:
            ngram_range = ensemble.inputs[ensemble.main_input].ngram_range
            raise NothingToLearn(
                "There is nothing to learn from: no text has a word or n-gram, with "
                f"min_count={self.min_count} and ngram_range={ngram_range}."
            )
        rates = float(settings.learning_rate), float(settings.word_dropout)
        validation = no_texts = np.zeros(len(targets.weights), bool)
        earlier = ensemble.n_seen, ensemble.n_fitted
        lacking = self._lacking(targets)
        schedule = Schedule(self.epochs, *rates, no_texts, *earlier, bar, lacking, Event())
        if settings.early_stopping:
            validation = hold_out(targets.groups(), settings.validation_fraction, self._rng)

        def train(rngs: list[np.random.Generator]) -> None:
            curves = update.train(schedule._replace(validation=validation), rngs)
            self.losses, self.validation_losses = curves

        def train_without(fold: Array, rngs: list[np.random.Generator]) -> tuple[Array, Array]:
            rest = targets._replace(weights=targets.weights.copy())
            rest.weights[fold] = 0
            other = PendingUpdate(ensemble, batches, rest, self.min_count)
            epochs = np.argmin(self.validation_losses) + 1 if validation.any() else self.epochs
            other.train(schedule._replace(epochs=int(epochs)), rngs)
            return other.scores(fold), other.known_shares(fold)

        steps: list[Callable[..., Any]] = [train, *(partial(train_without, fold) for fold in folds)]
        jobs = [partial(step, self._rng.spawn(len(ensemble.branches))) for step in steps]
        n_jobs = None if validation.any() else settings.n_jobs  # The first then sets the epochs.
        _, *of_folds = thread_map(call, jobs, n_jobs, schedule.is_cancelled)
        return update, of_folds

    def _learn_from_held_out(
        self,
        batches: Batches,
        targets: Targets,
        folds: list[Array],
        of_folds: list[tuple[Array, Array]],
    ) -> None:
        n_texts, (scores, known_shares) = len(targets.weights), zip(*of_folds, strict=True)
        held = targets.select(np.concatenate(folds))
        truth, weights = held.matrix.toarray(), np.minimum(held.weights, 1)
        blended = self._calibrate(np.hstack(scores), truth, weights)
        table = batches.get("table")

        def cosines(train: Array, test: Array) -> Array:
            return nearest_cosines(table, test, find_prototypes(table, train, self._rng))

        signals = (
            highest_scores(blended, targets.task),
            np.concatenate(known_shares),
            np.concatenate(cross_fit(cosines, folds, n_texts)),
        )
        prototypes = find_prototypes(table, np.arange(n_texts), self._rng)
        self._model.familiarity = Familiarity.of(matrix := np.column_stack(signals), prototypes)
        self._keep_by_row(HeldOut(folds, blended, truth, weights), matrix)

    def _keep_by_row(self, of_texts: HeldOut, signals: Array) -> None:
        """The copies of a text share its scores, and split its weight."""
        folds = [np.flatnonzero(np.isin(self._copies, fold)) for fold in of_texts.folds]
        texts, rows = np.concatenate(of_texts.folds), np.concatenate(folds)
        places = texts.argsort()[np.sort(texts).searchsorted(self._copies[rows])]
        shares = self.text_shares[self._rows[rows]]
        scores, truth, weights = (values[places] for values in of_texts[1:])
        self.held_out = HeldOut([self._rows[one] for one in folds], scores, truth, shares * weights)
        self.known_shares = signals[places, 1]
        self.familiarity = self._model.familiarity.scores(signals[places])

    def _calibrate(self, scores: Array, truth: Array, weights: Array) -> Array:
        """Set the factors by each branch's `scores`, and return their blend."""
        ensemble, branches = self._ensemble, self._ensemble.branches
        usual, limit = np.array([branch.factor for branch in branches.values()]), None
        # A table that was distilled or trained on the held-out texts fits them better than new
        # ones. So against the linear branch it may lose weight, but not gain any.
        if "table" in branches:
            limit = np.array([{"table": 1, "linear": -1}.get(name, 0) for name in branches])
        factors, ensemble.offset = calibrate(
            ensemble.task.measure, scores, truth, weights, usual, limit
        )
        for branch, factor in zip(branches.values(), factors.tolist(), strict=True):
            branch.factor = factor
        return np.asarray(np.einsum("p,pto->to", factors, scores) + ensemble.biases)

    def _fit_empty_offsets(self, frame: Frame, targets: Targets, share: float) -> None:
        """A batch moves them by its share of all the rows so far."""
        ensemble = self._ensemble

        def score(rows: Frame) -> Array:
            return ensemble.summed_scores(self._read(rows), np.arange(len(rows)))

        for number, column in enumerate(frame.layout.text_columns):
            step = share * fit_offset(frame, number, targets, score, self._rng)
            offset = ensemble.empty_offsets.get(column.name, 0) + step
            ensemble.empty_offsets = ensemble.empty_offsets | {column.name: offset}
