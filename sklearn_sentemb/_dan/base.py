"""What the classifier and the regressor share: everything but the meaning of `y`."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, replace
from functools import partial
from operator import call
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm.auto import tqdm

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.folds import FREQUENT, calibration_folds, cross_fit
from .._base.heat_map import Explanation, Explanations
from .._base.held_out import calibrate, hold_out
from .._base.targets import read_weights
from .._features.frames import Frame, Layout, is_frame, join
from .._features.terms import NGRAM_RULES, FeatureBatch, Featurizer, as_range
from .._kernels import dan, ngrams, scoring
from .._kernels.warming import compile_ahead
from .._stored.state import Field
from .._text.containers import (
    Text,
    Texts,
    count_texts,
    is_one_text,
    read_texts,
    read_training_texts,
    take,
)
from .._text.containers import batches as text_batches
from .._text.lookups.base import FEWEST_UNKNOWN, Match, fill_batches, warn_if_mostly_unknown
from .._text.tokenizer import AnyTokenizer, Batch, is_long, one_text_cutter, resolve_tokenizer
from .._text.tokens import Tokens
from .._utils.arrays import Array, Seed, Undo, number_by_first
from .._utils.errors import NothingToLearn, check_memory
from .._utils.params import BOOLEAN, FRACTION, POSITIVE, SIZE, auto, generator, sequence
from .._utils.threads import cached_property, thread_map
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from .._word2vec.word2vec import NestedWord2VecMixin
from .branch import Branch, Schedule, Targets
from .deep import DeepBranch
from .empty_texts import fit_offset
from .explain import explain_row, explain_text
from .linear import NgramBranch
from .model import CELLS, Batches, Model, PendingUpdate, automatic_min_count, without_rare_features
from .scorer import Scorer
from .shrink import compacted, fit_into, with_features
from .table import TableBranch

Rows = list[Text] | Frame

# The slowest to compile. A first fit compiles the others meanwhile.
_LATER_KERNELS = dan.train, scoring.score_tokens, dan.predict, ngrams.weigh
_SCORES_AT_ONCE = 2**18
_FRAME_ROWS_AT_ONCE = 10_000


class HeldOut(NamedTuple):
    """What models made of texts that they were not trained on."""

    folds: list[Array]
    targets: Targets
    scores: Array  # (branches, texts, outputs)
    known_shares: Array


@parameters
class DAN(NestedWord2VecMixin, TextEmbedder):
    """Subclasses turn `y` into a matrix of targets for `_learn`, and scores into predictions."""

    _rules = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        **NGRAM_RULES,
        "linear_path": BOOLEAN,
    }
    _stored = {
        "model": Field("_model_", Model.to_state, Model.from_state),
        "layout": Field("_layout_", Layout.to_state, Layout.from_state),
    }

    vectors: Any = None
    _: KW_ONLY
    vector_size: int = 32
    hidden_layer_sizes: Sequence[int] = (100,)
    word_dropout: float = 0.5
    ngram_range: tuple[int, int] = (1, 2)
    char_ngram_range: tuple[int, int] | None = (2, 5)
    linear_path: bool = True
    freeze_vectors: bool = False
    min_count: int | str = "auto"
    epochs: int | str = "auto"
    learning_rate: float = 0.1
    early_stopping: bool = False
    validation_fraction: float = 0.1
    tokenizer: AnyTokenizer = None
    normalize: bool = False
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def _read_training_rows(self, X: Any, sample_weight: Any) -> tuple[Rows, Array]:
        """Return the rows and their weights. A column's first filled cells settle its kind."""
        has_columns = is_frame(X) or isinstance(X, Frame)
        if not (hasattr(self, "_layout_") or (has_columns and not hasattr(self, "_model_"))):
            texts = list(read_training_texts(X))
            return texts, read_weights(sample_weight, len(texts))
        weights = read_weights(sample_weight, len(X))
        if not isinstance(X, Frame):
            layout = self._layout_.settled if hasattr(self, "_layout_") else Layout.of
            X = layout(X, weights).read(X, weights)
        self._layout_: Layout = X.layout
        self.column_kinds_, self.n_features_in_ = X.layout.kinds, len(X.layout.columns)
        return X, weights

    def _read_rows(self, X: Any) -> Texts:
        if isinstance(X, Frame):
            return X
        return self._layout_.read(X) if hasattr(self, "_layout_") else read_texts(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """Equal to ``fit(X, y).transform(X)``."""
        if is_frame(X):
            return self._transform(self.fit(X, y, **fit_params)._read_rows(X))
        return super().fit_transform(X, y, **fit_params)

    def _learn(
        self,
        texts: Rows,
        y: Any,
        targets: Targets,
        sample_weight: Array,
        is_partial: bool,
        undo: Undo,
    ) -> None:
        """The targets' weights include the classes'. An estimator in `vectors` gets `y`."""
        compile_ahead(*_LATER_KERNELS)
        if hasattr(self, "_model_") and self._model_.is_shrunk:
            raise ValueError("A shrunk model only predicts. Train the original, and shrink that.")
        if is_partial and self.early_stopping:
            raise ValueError("early_stopping needs all rows at once: use fit.")
        rng = generator(self.random_state)
        if hasattr(self, "_model_"):
            self._model_: Model = self._model_.copy()
            # With the seed alone, every batch would get the same order and dropout.
            rng = np.random.default_rng([int(rng.integers(2**63)), len(self.loss_curve_)])
        else:
            self._start(texts, y, targets, rng)
        of_rows, (batches, targets) = targets, self._featurize(texts, targets, sample_weight)

        n_rows = targets.weights.sum()
        self.epochs_ = auto(self.epochs, 1 if is_partial else self._usual_epochs(n_rows))
        folds = []
        if not is_partial:
            distinct = np.arange(len(targets.weights))
            folds = calibration_folds(targets.groups(), distinct, rng, self._model_.n_outputs)
        total = self.epochs_ * (1 + len(folds))
        with tqdm(
            desc="training the DAN",
            total=total,
            unit="epoch",
            unit_scale=True,
            disable=not self.verbose,
        ) as bar:
            update, schedule = self._train(batches, targets, bar, rng)
            if folds:
                held_out = self._cross_validate(batches, targets, folds, schedule, rng)
                self._learn_from_held_out(held_out, self._calibrate(held_out), batches, rng)
        update.commit(undo)
        if isinstance(texts, Frame):
            self._fit_empty_offsets(texts, of_rows, n_rows / self._model_.n_seen, rng)
        if not is_partial:
            self._model_.n_fitted = self._model_.n_seen

    def _fit_empty_offsets(
        self, frame: Frame, targets: Targets, share: float, rng: np.random.Generator
    ) -> None:
        """A batch moves them by its share of all the rows so far."""
        model = self._model_

        def score(rows: Frame) -> Array:
            batches = {name: self._features(name, rows) for name in model.inputs}
            return model.summed_scores(batches, np.arange(len(rows)))

        for number, column in enumerate(frame.layout.text_columns):
            step = share * fit_offset(frame, number, targets, score, rng)
            offset = model.empty_offsets.get(column.name, 0) + step
            model.empty_offsets = model.empty_offsets | {column.name: offset}

    def _start(self, texts: Texts, y: Any, targets: Targets, rng: np.random.Generator) -> None:
        """Make a model that has no features yet."""
        inputs = self._new_inputs(texts, y)
        table = inputs["table"].table if "table" in inputs else None
        size, n_outputs = table.rows.width if table else self.vector_size, targets.matrix.shape[1]
        sizes = [int(n) for n in (size, *self.hidden_layer_sizes, n_outputs)]
        settings = {"vector_size": size, "hidden_layer_sizes": tuple(sizes[1:-1])}
        check_memory(3 * sum(sizes[1:]) * max(sizes[:-1]), "training the layers", **settings)

        deep = DeepBranch.new(sizes, "table" if table else "words", rng)
        branches: dict[str, Branch] = {"deep": deep}
        if self.linear_path:
            branches["linear"] = NgramBranch.new(n_outputs)
        if self.linear_path and table:
            branches["table"] = TableBranch.new(size, n_outputs)
        is_mixed = isinstance(texts, Frame) and texts.texts and texts.cells
        if self.linear_path and is_mixed and targets.task.is_discrete:
            inputs[CELLS] = Featurizer((1, 1))
            branches[CELLS] = replace(NgramBranch.new(n_outputs), input=CELLS)
        self._model_ = Model.new(targets.task, inputs, branches)
        self.loss_curve_: list[float] = []

    def _new_inputs(self, texts: Texts, y: Any) -> dict[str, Featurizer]:
        """The model's own n-grams, the tokens of a table, or both. It also sets `tokenizer_`."""
        ngram_range = as_range(self.ngram_range)
        char_range = None if self.char_ngram_range is None else as_range(self.char_ngram_range)
        words = Featurizer(ngram_range, char_range)
        if self.vectors is None:
            if self.freeze_vectors:
                raise ValueError("freeze_vectors=True needs vectors= to freeze.")
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            return {"words": words}
        table, self.tokenizer_ = resolve_vectors(self.vectors, self, list(texts), y)
        is_frozen = bool(self.freeze_vectors)
        if not self.linear_path:
            return {"table": Featurizer(ngram_range, vectors=table, is_frozen=is_frozen)}
        # Word n-grams are left to the linear branch, where each needs one weight for each output
        # instead of a whole vector.
        return {"words": words, "table": Featurizer((1, 1), vectors=table, is_frozen=is_frozen)}

    def _featurize(
        self, texts: Rows, targets: Targets, sample_weight: Array
    ) -> tuple[Batches, Targets]:
        """Read the texts that count, merge their copies, and drop the rare features."""
        model = self._model_
        model.totals = model.totals.plus(sample_weight, targets.weights)
        targets = targets._replace(weights=model.totals.repeats(targets.weights))
        if not len(rows := np.flatnonzero(targets.weights)):
            raise NothingToLearn("There is nothing to learn from: the rows weigh too little.")
        texts = take(texts, rows) if len(rows) < len(texts) else texts
        batches = {name: self._features(name, texts) for name in model.inputs}
        first = next(iter(batches.values()))
        copies = number_by_first(first.text_keys())
        is_first = np.diff(np.maximum.accumulate(copies), prepend=-1) > 0
        targets = targets.select(rows).merge_copies(copies)
        if model.rates:
            counts = np.bincount(copies, sample_weight[rows] / np.median(sample_weight[rows]))
            is_frequent = np.maximum(counts, targets.evidence()) >= FREQUENT
            model.rates = model.rates.with_texts(first.stable_keys[is_first], targets, is_frequent)
        del first  # Or its arrays would take memory beside the smaller ones.
        batches = {name: batch.keep_texts(is_first) for name, batch in batches.items()}
        weights = targets.weights
        self.min_count_ = auto(self.min_count, automatic_min_count(model, batches, weights))
        for name, batch in batches.items():
            batches[name] = without_rare_features(batch, weights, self.min_count_)
        return batches, targets

    def _features(self, name: str, rows: Rows) -> FeatureBatch:
        featurizer = self._model_.inputs[name]

        def collect(texts: Texts) -> FeatureBatch:
            return featurizer.collect(self._matches(featurizer, texts))

        if not isinstance(rows, Frame):
            return featurizer.find_rows(collect(rows))
        of_texts = [] if name == CELLS else rows.text_batches(collect)
        columns = zip(rows.layout.text_columns, of_texts, strict=False)
        empty_texts = {column.name: batch.sizes == 0 for column, batch in columns}
        batch = featurizer.find_rows(join(of_texts + rows.cell_batches()))
        return replace(batch, empty_texts=empty_texts)

    def _matches(self, featurizer: Featurizer, texts: Texts) -> Iterator[Match]:
        """Cut texts, and warn if a table lacks most of their tokens."""
        counts, groups = np.zeros(2, int), text_batches(texts)
        tasks = (task for group in groups for task in featurizer.prepare(group, self.tokenizer_))
        for match in thread_map(call, tasks, self.n_jobs):
            counts += match.count_unknown() if featurizer.table else 0
            yield match
        warn_if_mostly_unknown(*counts.tolist())

    def _usual_epochs(self, n_rows: float) -> int:
        steps, fewest = (5_000, 3) if self.linear_path else (40_000, 5)
        return int(np.clip(steps // n_rows, fewest, 50))

    def _train(
        self, batches: Batches, targets: Targets, bar: Any, rng: np.random.Generator
    ) -> tuple[PendingUpdate, Schedule]:
        """Return the trained rows, and a schedule that trains as long without validation."""
        update = PendingUpdate(self._model_, batches, targets, self.min_count_)
        if update.is_empty:
            raise NothingToLearn(
                "There is nothing to learn from: no text has a word or n-gram, with "
                f"min_count={self.min_count_} and ngram_range={self.ngram_range}."
            )
        rates = float(self.learning_rate), float(self.word_dropout)
        no_texts = np.zeros(len(targets.weights), bool)
        earlier = self._model_.n_seen, self._model_.n_fitted
        schedule = Schedule(self.epochs_, *rates, no_texts, *earlier, bar)
        validation = no_texts
        if self.early_stopping:
            validation = hold_out(targets.groups(), self.validation_fraction, rng)
        losses, validation_losses = update.train(schedule._replace(validation=validation), rng)
        self.loss_curve_ = [*self.loss_curve_, *losses]
        self.validation_loss_curve_ = validation_losses
        if validation_losses:
            schedule = schedule._replace(epochs=int(np.argmin(validation_losses)) + 1)
        return update, schedule

    def _cross_validate(
        self,
        batches: Batches,
        targets: Targets,
        folds: list[Array],
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> HeldOut:
        """Train without each fold, and score its texts."""

        def fit_and_score(_: Array, fold: Array) -> tuple[Array, Array]:
            rest = targets._replace(weights=targets.weights.copy())
            rest.weights[fold] = 0
            update = PendingUpdate(self._model_, batches, rest, self.min_count_)
            update.train(schedule, rng)
            return update.scores(fold), update.known_shares(fold)

        found = cross_fit(fit_and_score, folds, len(targets.weights))
        scores, known_shares = zip(*found, strict=True)
        held = targets.select(np.concatenate(folds))
        held = held._replace(weights=np.minimum(held.weights, 1))
        return HeldOut(folds, held, np.hstack(scores), np.concatenate(known_shares))

    def _calibrate(self, held_out: HeldOut) -> Array:
        """Set the branches' factors by their scores for held-out texts, and return the blend."""
        model, scores = self._model_, held_out.scores
        usual = {name: branch.factor for name, branch in model.branches.items()}
        truth, weights = held_out.targets.matrix.toarray(), held_out.targets.weights
        factors, model.offset = calibrate(model.task.measure, scores, truth, weights, usual)
        for name, factor in factors.items():
            model.branches[name].factor = factor
        blended: Array = np.einsum("p,pto->to", list(factors.values()), scores) + model.offset
        return blended

    def _learn_from_held_out(
        self, held_out: HeldOut, blended: Array, batches: Batches, rng: np.random.Generator
    ) -> None:
        """For what else a subclass sets by them."""

    def _fill(
        self, out: Array, texts: Texts, names: Iterable[str], make: Callable[[Batches], Array]
    ) -> None:
        """Fill `out` a batch of texts at a time, from what the named inputs make of them."""
        inputs = {name: self._model_.inputs[name] for name in names}
        if isinstance(texts, Frame):
            for start in range(0, len(out), _FRAME_ROWS_AT_ONCE):
                rows = np.arange(start, min(start + _FRAME_ROWS_AT_ONCE, len(out)))
                out[rows] = make({name: self._features(name, texts[rows]) for name in inputs})
            return

        def fill(tasks: dict[str, Iterable[Callable[[], Match]]], rows: Array) -> Array:
            counts = np.zeros(2, int)

            def matches(name: str) -> Iterator[Match]:
                for match in map(call, tasks[name]):
                    if name == self._model_.deep.input:  # It judges which tokens are known.
                        counts[:] += inputs[name].count_unknown(match)
                    yield match

            rows[:] = make({name: one.read(matches(name)) for name, one in inputs.items()})
            return self._model_.unknown_counts(*counts.tolist())

        def prepare(group: list[Text]) -> Callable[[Array], Array]:
            return partial(
                fill, {k: one.prepare(group, self.tokenizer_) for k, one in inputs.items()}
            )

        fill_batches(out, prepare, texts, self.n_jobs)

    def _decide(self, batches: Batches, decide: Callable[[Array], Array]) -> Array:
        model = self._model_
        rows = np.arange(batches[model.deep.input].n_texts)
        parts = np.array_split(rows, len(rows) * model.n_outputs // _SCORES_AT_ONCE + 1)
        return np.concatenate([decide(model.scores(batches, part)) for part in parts])

    @cached_property
    def _scorer_(self) -> Scorer | None:
        return None if hasattr(self, "_layout_") else Scorer.of(self._model_)

    @cached_property
    def _cut_one_(self) -> Callable[[str], Tokens]:
        return one_text_cutter(self.tokenizer_)

    def _predict(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        """Turn scores into predictions. One short text needs no batches and no threads."""
        if not ((scorer := self._scorer_) and is_one_text(X)) or is_long(X[0]):
            return self._predict_batches(X, decide)
        scores, n_unknown = scorer.scores(tokens := self._cut_one_(X[0]))
        if n_unknown >= FEWEST_UNKNOWN:
            warn_if_mostly_unknown(*self._model_.unknown_counts(n_unknown, len(tokens.spans)))
        return decide(scores)

    def _predict_batches(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        """A batch at a time, so that only the predictions take memory."""
        model, scorer = self._model_, self._scorer_

        def by_features(texts: Texts, rows: Array) -> Array:
            self._fill(rows, texts, model.inputs, partial(self._decide, decide=decide))
            return rows

        def by_tokens(batch: Batch, last: Array, rows: Array) -> Array:
            assert scorer is not None
            scores, n_unknown = scorer.scores(tokens := batch.tokens())
            rows[:] = decide(scores)
            rows[len(rows) - len(last) :] = last
            return model.unknown_counts(n_unknown, len(tokens.spans))

        def prepare(group: list[Text]) -> Callable[[Array], Array]:
            last = like[:0]
            if is_long(group[-1]):  # Features are made a stretch at a time, and tokens are not.
                group, last = [*group[:-1], ""], by_features(group[-1:], like.copy())
            return partial(by_tokens, Batch(group, self.tokenizer_), last)

        texts, like = self._read_rows(X), decide(np.zeros((1, model.n_outputs)))
        out = np.empty((count_texts(texts), *like.shape[1:]), like.dtype)
        if scorer is None:
            return by_features(texts, out)
        fill_batches(out, prepare, texts, self.n_jobs)
        return out

    def _embed(self, texts: Texts, out: Array) -> None:
        deep = self._model_.deep

        def last_hidden_layer(batches: Batches) -> Array:
            return deep.layer(batches[deep.input], np.arange(batches[deep.input].n_texts), -2)

        self._fill(out, texts, [deep.input], last_hidden_layer)

    @property
    def _n_features(self) -> int:
        return self._model_.deep.sizes[-2]

    @property
    def word_vectors_(self) -> WordVectors:
        """The deep path's word vectors, as trained or tuned. Each access builds them anew.

        Without ``vectors``, it has the words that at least two training texts share.
        """
        return self._model_.word_vectors(self.tokenizer_)

    def shrink(self, megabytes: float) -> Self:
        """Return a copy that is stored in so many megabytes at most, and that only predicts.

        Its weights are rounded to bytes, and it drops the features that matter least until its
        pickle fits. A ValueError says if even that is too large, as with a pretrained table.
        """
        self._check_fitted()
        POSITIVE.check(megabytes, "megabytes")
        model, small = compacted(self._model_), copy(self)
        if "table" in model.inputs:
            small.vectors = model.inputs["table"].vectors  # Or it would hold the large table too.

        def size_with(kept: dict[str, Array]) -> int:
            small._model_ = with_features(model, kept)
            return len(pickle.dumps(small))

        fit_into(model, size_with, megabytes)
        return copy(small)  # With the weights as they are stored.

    def explain(self, X: Any) -> Explanations:
        """Say how much each word of each text speaks for or against each output.

        Returns a list of ``(tokens, weights)``, with weights of shape (n_outputs, n_tokens). A
        weight is what the word and its share of n-grams add to the score: to a class's logit,
        less the mean of all classes'; to a tag's log-odds; or to a predicted number.

        For a frame, the words of each text column are followed by the other cells, as
        "name=value", and ``columns`` names each token's column.

        A notebook shows the list as a heat map for each text's likeliest class or tag, or for the
        first target. ``save(path)`` writes that as HTML, and ``to_frame()`` gives a table.
        """
        self._check_fitted()
        rows, model, explanations = self._read_rows(X), self._model_, Explanations()
        if not isinstance(rows, Frame):
            found = (explain_text(model, text, self.tokenizer_) for text in rows)
            return Explanations(self._explanation(*one) for one in found)
        for row, cells in enumerate(rows.layout.describe_cells(X)):
            columns, explained = explain_row(model, rows[np.array([row])], cells, self.tokenizer_)
            explanations.append(replace(self._explanation(*explained), columns=columns))
        return explanations

    def _explanation(self, words: list[str], weights: Array, scores: Array) -> Explanation:
        raise NotImplementedError
