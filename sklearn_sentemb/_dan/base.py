"""What the classifier and the regressor share: everything but the meaning of `y`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from operator import call
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .._base.early_stopping import hold_out
from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._base.heat_map import Explanation, Explanations
from .._text.containers import Text, Texts, batches, count_texts, read_texts
from .._text.lookups.base import warn_if_mostly_unknown
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.limits import check_memory
from .._utils.params import (
    BOOLEAN,
    FRACTION,
    NONE,
    POSITIVE,
    SIZE,
    Rule,
    auto,
    generator,
    integer,
    sequence,
)
from .._utils.stored import Field
from .._utils.threads import thread_map
from .._utils.typing import Array, Seed
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from .calibration import calibrate, draw_folds
from .deep import DeepPath, Schedule
from .explain import explain
from .model import Model, map_batches
from .path import Lesson
from .reader import Reader, as_range
from .sample import Sample
from .stored import FORMAT
from .training import Draft, automatic_min_count, merge_copies, without_rare_features
from .word_vectors import word_vectors

_SCORES_AT_ONCE = 2**18
_RANGE = Rule(
    "a pair (shortest, longest) with 1 <= shortest <= longest <= 10",
    lambda pair: sequence(integer(1, 10)).accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
)


@parameters
class DAN(TextEmbedder):
    """Subclasses turn `y` into a matrix of targets for `_learn`, and scores into predictions."""

    _rules = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        "ngram_range": _RANGE,
        "char_ngram_range": NONE | _RANGE,
        "linear_path": BOOLEAN,
    }
    _format = FORMAT
    _stored = {"model": Field("_model_", Model.to_state, Model.from_state)}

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

    def _learn(self, texts: list[Text], y: Any, lesson: Lesson, is_partial: bool) -> None:
        """Train on the lesson. An estimator in `vectors` gets `y`."""
        if is_partial and self.early_stopping:
            raise ValueError("early_stopping needs all rows at once: use fit.")
        rng = generator(self.random_state)
        if not hasattr(self, "_model_"):
            self._start(texts, y, lesson, rng)
        texts, lesson = merge_copies(texts, lesson)
        samples, weights = self._read(texts), lesson.weights
        self.min_count_ = auto(self.min_count, automatic_min_count(self._model_, samples, weights))
        samples = [without_rare_features(sample, weights, self.min_count_) for sample in samples]
        self.epochs_ = auto(self.epochs, 1 if is_partial else self._usual_epochs(weights.sum()))
        groups = lesson.groups()
        folds = [] if is_partial else draw_folds(lesson, groups, rng)
        held = np.zeros(len(texts), bool)
        if self.early_stopping:
            held = hold_out(groups, self.validation_fraction, rng)
        (rehearsal_rng,) = rng.spawn(1)
        total = self.epochs_ * (1 + len(folds))
        with tqdm(total=total, unit="epoch", unit_scale=True, disable=not self.verbose) as bar:
            rates = float(self.learning_rate), float(self.word_dropout)
            schedule = Schedule(self.epochs_, *rates, bar)
            draft = Draft(self._model_, samples, lesson, self.min_count_)
            if draft.is_empty:
                raise ValueError(
                    "There is nothing to learn from: no text has a word or n-gram, with "
                    f"min_count={self.min_count_} and ngram_range={self.ngram_range}."
                )
            losses, self.validation_loss_curve_ = draft.train(held, schedule, rng)
            self.loss_curve_: list[float] = [*self.loss_curve_, *losses]
            if held.any():
                schedule = schedule._replace(epochs=int(np.argmin(self.validation_loss_curve_)) + 1)
            if folds:
                self._rehearse(samples, lesson, folds, schedule, rehearsal_rng)
        draft.commit()

    def _start(self, texts: Texts, y: Any, lesson: Lesson, rng: np.random.Generator) -> None:
        ngram_range, size = as_range(self.ngram_range), self.vector_size
        char_range = None if self.char_ngram_range is None else as_range(self.char_ngram_range)
        readers = [Reader(ngram_range, char_range)]
        if self.vectors is not None:
            table, self.tokenizer_ = resolve_vectors(self.vectors, self, texts, y)
            size = table._rows.width
            reader = Reader(ngram_range, table=table, is_frozen=bool(self.freeze_vectors))
            if self.linear_path:  # There an n-gram costs a number for each output, not a vector.
                reader.ngram_range = 1, 1
            readers = [*readers, reader] if self.linear_path else [reader]
        elif self.freeze_vectors:
            raise ValueError("freeze_vectors=True needs vectors= to freeze.")
        else:
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        sizes = [int(n) for n in (size, *self.hidden_layer_sizes, lesson.targets.shape[1])]
        settings = {"vector_size": size, "hidden_layer_sizes": tuple(sizes[1:-1])}
        check_memory(3 * sum(sizes[1:]) * max(sizes[:-1]), "training the layers", **settings)
        deep = DeepPath.new(sizes, rng)
        self._model_ = Model.new(lesson.task, readers, deep, bool(self.linear_path))
        self.loss_curve_ = []

    def _read(self, texts: Texts) -> list[Sample]:
        samples = []
        for reader in self._model_.readers:
            matchers = (reader.prepare(group, self.tokenizer_) for group in batches(texts))
            samples.append(reader.read(thread_map(call, matchers, self.n_jobs)))
        warn_if_mostly_unknown(*samples[-1].tally.tolist())
        return samples

    def _usual_epochs(self, n_rows: float) -> int:
        steps, fewest = (5_000, 3) if self.linear_path else (40_000, 5)
        return int(np.clip(steps // n_rows, fewest, 50))

    def _rehearse(
        self,
        samples: list[Sample],
        lesson: Lesson,
        folds: list[Array],
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        """Train without each fold, and calibrate the model by its scores for them."""
        model, scores = self._model_, []
        for fold in folds:
            weights = lesson.weights.copy()
            weights[fold] = 0
            draft = Draft(model, samples, lesson._replace(weights=weights), self.min_count_)
            draft.train(np.zeros(len(weights), bool), schedule, rng)
            scores.append(draft.scores(fold))
        texts = np.concatenate(folds)
        # Copies of a text are no further evidence of how new texts fare.
        weights = np.minimum(lesson.weights[texts], 1)
        self._calibrate(np.hstack(scores), lesson.targets[texts].toarray(), weights)

    def _calibrate(self, scores: Array, targets: Array, weights: Array) -> Array:
        """Set the factors by each path's scores, and return their blend."""
        model = self._model_
        usual = {name: model.factors[name] for name in model.paths}
        model.factors, model.offset = calibrate(model.task, scores, targets, weights, usual)
        factors = list(model.factors.values())
        blended: Array = np.einsum("p,pto->to", factors, scores) + model.offset
        return blended

    def _fill(
        self, out: Array, texts: Texts, readers: list[Reader], make: Callable[[list[Sample]], Array]
    ) -> None:
        def fill(place: slice, samples: list[Sample]) -> Array:
            out[place] = make(samples)
            return readers[-1].tally(samples[-1])

        tallies = map_batches(fill, readers, texts, self.tokenizer_, self.n_jobs)
        warn_if_mostly_unknown(*sum(tallies, np.zeros(2, int)).tolist())

    def _predict(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        """Turn scores into predictions a batch at a time, so that only those take memory."""
        model, texts = self._model_, read_texts(X)
        like = decide(np.zeros((1, model.deep.sizes[-1])))
        out = np.empty((count_texts(texts), *like.shape[1:]), like.dtype)

        def predict(samples: list[Sample]) -> Array:
            rows = np.arange(len(samples[0].sizes))
            parts = np.array_split(rows, len(rows) * model.deep.sizes[-1] // _SCORES_AT_ONCE + 1)
            return np.concatenate([decide(model.scores(samples, part)) for part in parts])

        self._fill(out, texts, model.readers, predict)
        return out

    def _embed(self, texts: Texts, out: Array) -> None:
        def last_hidden_layer(samples: list[Sample]) -> Array:
            return self._model_.deep.layer(samples[0], np.arange(len(samples[0].sizes)), -2)

        self._fill(out, texts, self._model_.readers[-1:], last_hidden_layer)

    @property
    def _n_features(self) -> int:
        return self._model_.deep.sizes[-2]

    @property
    def word_vectors_(self) -> WordVectors:
        """The deep path's word vectors, as trained or tuned. Each access builds them anew."""
        return word_vectors(self._model_, self.tokenizer_)

    def explain(self, X: Any) -> Explanations:
        """Say how much each word of each text speaks for or against each output.

        Returns a list of ``(tokens, weights)``, with weights of shape (n_outputs, n_tokens). A
        weight is what the word and its share of n-grams add to the score: to a class's logit,
        less the mean of all classes'; to a tag's log-odds; or to a predicted number.

        A notebook shows the list as a heat map for each text's likeliest class or tag, or for the
        first target. ``save(path)`` writes that as HTML, and ``to_frame()`` gives a table.
        """
        self._check_fitted()
        found = (explain(self._model_, text, self.tokenizer_) for text in read_texts(X))
        return Explanations(self._explanation(*one) for one in found)

    def _explanation(self, words: list[str], weights: Array, scores: Array) -> Explanation:
        raise NotImplementedError
