"""Fit a kernel head beside the DAN's branches, and predict with both."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from .._base.estimator import parameters
from .._base.folds import other_rows
from .._base.held_out import HeldOut
from .._dan.branch import Targets
from .._dan.familiarity import TEXTS_IN_A_PROTOTYPE, Familiarity, highest_scores
from .._dan.fitting import BranchEstimator
from .._dan.model import Model
from .._dan.rare_classes import rarity_factors
from .._dan.reading import Rows
from .._dan.training import Trainer
from .._features.frames import Frame
from .._features.terms import Featurizer
from .._pretrained.pieces import tokenizer_definition
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._stored.state import Field
from .._text.containers import Texts, number_distinct, take
from .._text.piece_words import knows_characters
from .._text.tokenizer import on_pieces, pieces_of
from .._utils.arrays import Array, Undo
from .._utils.errors import check_memory
from .._utils.params import NONE, generator, inheriting_copy, offering
from .blend import Blend
from .head import Examples, KernelHead, count_layers

_PENALTIES = 0.1, 0.4, 1.6  # The held-out rows choose. Without any, it is the middle one.
_TEXTS_AT_ONCE = 2**12

default_embedder = partial(SentenceBERTEmbedder, layers="all", backend="onnx-int8")


class Encoded(NamedTuple):
    """The vectors of a batch's distinct texts, and the targets of its rows."""

    vectors: Array
    places: Array  # Each row's among the vectors, or -1 if the DAN answers it alone.
    targets: Targets
    waiting: Array

    def examples(self, rows: Array) -> Examples:
        rows = rows[(self.places[rows] >= 0) & (self.targets.weights[rows] > 0)]
        texts, copies = np.unique(self.places[rows], return_inverse=True)
        targets = self.targets.select(rows)
        merged = targets.merge_copies(copies) if len(rows) else targets
        return Examples(self.vectors, texts, merged, self.waiting)


class HybridModel(NamedTuple):
    dan: Model
    embedder: Any
    head: KernelHead
    blend: Blend


def _texts_to_embed(rows: Rows, is_frequent: Array) -> tuple[list[str], Array]:
    """The distinct ones, and each row's place. The DAN answers empty and frequent texts alone."""
    texts, numbers = number_distinct(rows)
    is_read = ~is_frequent & np.array([bool(text.strip()) for text in texts], bool)[numbers]
    read, places = np.unique(numbers[is_read], return_inverse=True)
    numbers[is_read], numbers[~is_read] = places, -1
    return take(texts, read), numbers


@parameters
class Hybrid(BranchEstimator):
    """It is a plain DAN until it has read three distinct texts."""

    _rules = {"embedder": NONE | offering("a transformer of texts", "transform")}
    _default_parts = {"embedder": default_embedder}
    _stored: ClassVar[Any] = {
        "head": Field("_head_", KernelHead.to_state, KernelHead.from_state),
        "blend": Field("_blend_", Blend.to_state, Blend.from_state),
        # The vectors of up to two texts, until more come. Single texts' vectors are never stored.
        "waiting": Field("_waiting_", lambda vectors: vectors[:0].copy()),
    }

    embedder: Any = None

    @property
    def _threads(self) -> int:
        return self.n_jobs or -1

    def _learn(
        self,
        texts: Rows,
        y: Any,
        targets: Targets,
        sample_weight: Array,
        is_partial: bool,
        undo: Undo,
    ) -> Trainer:
        trainer = super()._learn(texts, y, targets, sample_weight, is_partial, undo)
        distinct, places = _texts_to_embed(texts, trainer.is_frequent)
        if not distinct:
            return trainer
        if not hasattr(self, "embedder_"):
            self._fit_embedder(distinct)
        vectors, rows = self._vectors(distinct), np.arange(len(places))
        targets = targets.times_classes(rarity_factors(self._model_.ensemble.class_sizes))
        encoded = Encoded(vectors, places, targets, getattr(self, "_waiting_", vectors[:0]))
        has_few = is_partial and len(encoded.waiting) + len(vectors) < TEXTS_IN_A_PROTOTYPE
        self._waiting_ = np.vstack([encoded.waiting, vectors]) if has_few else vectors[:0].copy()
        seed = int(generator(self.random_state).integers(2**63))
        rng = np.random.default_rng([seed, len(self.loss_curve_)])  # Each batch draws anew.
        if hasattr(self, "_head_"):
            self._update_head(encoded.examples(rows), rng)
        elif trainer.held_out:
            self._fit_on_folds(encoded, trainer, trainer.held_out, rng)
        if not hasattr(self, "_head_") and (head := self._new_head(encoded.examples(rows), rng)):
            self._head_: KernelHead = head.solved(_PENALTIES[1])
            self._blend_: Blend = Blend.usual(targets.task, targets.matrix.shape[1])
        return trainer

    def _fit_embedder(self, texts: list[str]) -> None:
        embedder = inheriting_copy(self, self._part("embedder"), "embedder")
        self.embedder_ = embedder.fit(texts, None)  # It must not see the held-out targets.

    def _new_inputs(self, texts: Texts, y: Any) -> dict[str, Featurizer]:
        """Where it loses nothing, the DAN reads the embedder's pieces, so both can be exported."""
        inputs = super()._new_inputs(texts, y)
        is_asked = pieces_of(self.tokenizer_) is not None
        if isinstance(texts, Frame) or not (is_asked or self.tokenizer is None):
            return inputs
        if distinct := [text for text in number_distinct(texts)[0] if text.strip()]:
            self._fit_embedder(distinct)
            definition = tokenizer_definition(self.embedder_)
            is_raw = isinstance(next(iter(texts)), str)
            if definition and (is_asked or (is_raw and knows_characters(definition, distinct))):
                self.tokenizer_ = on_pieces(definition)
        return inputs

    def plain_model(self) -> Any:
        """Return the model apart from its estimator, for ``to_onnx``. Its type is private."""
        dan = super().plain_model()
        has_head = hasattr(self, "_head_")
        return HybridModel(dan, self.embedder_, self._head_, self._blend_) if has_head else dan

    def _vectors(self, texts: list[str]) -> Array:
        out = np.empty(0)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            found = self.embedder_.transform(texts[start : start + _TEXTS_AT_ONCE])
            if sparse.issparse(found) or not np.isfinite(found := np.asarray(found)).all():
                raise ValueError(
                    "embedder must give a dense row of finite numbers for each text, which "
                    f"{type(self.embedder_).__name__} does not."
                )
            if not start:
                check_memory(len(texts) * found.shape[1], f"the vectors of {len(texts):,} texts")
                out = np.empty((len(texts), found.shape[1]), np.float32)
            out[start : start + len(found)] = found
        return out

    def _new_head(self, examples: Examples, rng: np.random.Generator) -> KernelHead | None:
        return KernelHead.of(examples, count_layers(self.embedder_), rng, self._threads)

    def _update_head(self, examples: Examples, rng: np.random.Generator) -> None:
        head, count = self._head_, self._head_.landmarks_for(examples.targets)
        self._head_ = head.with_examples(examples, count, rng, self._threads).solved(head.penalty)

    def _fit_on_folds(
        self, encoded: Encoded, trainer: Trainer, held: HeldOut, rng: np.random.Generator
    ) -> None:
        """Choose the penalty and the blend on the DAN's held-out rows, if there are enough."""
        answers, task = [], encoded.targets.task
        for fold in held.folds:
            examples = encoded.examples(other_rows(fold, len(encoded.places)))
            if (head := self._new_head(examples, rng)) is None:
                return
            tried = head.solved(*_PENALTIES, n_jobs=self._threads)
            answers.append(tried.ask(encoded.vectors, encoded.places[fold], self._threads))
        is_read = encoded.places[np.concatenate(held.folds)] >= 0
        if head is None or not is_read.any():
            return
        scores, nearest = (np.concatenate(parts)[is_read] for parts in zip(*answers, strict=True))
        held = HeldOut(held.folds, *(values[is_read] for values in held[1:]))
        by_penalty = np.split(scores, len(_PENALTIES), axis=1)
        best = np.argmin([held.weights @ np.square(one - held.truth).sum(1) for one in by_penalty])
        self._blend_ = Blend.of(task, held, by_penalty[best])
        blended = self._blended(held.scores, by_penalty[best])
        highest = highest_scores(blended, task)
        signals = np.column_stack([highest, trainer.known_shares[is_read], nearest])
        familiarity = Familiarity.of(signals, np.empty((0, 0)))
        self._blend_ = self._blend_._replace(familiarity=familiarity)
        trainer.held_out = held._replace(scores=blended)
        trainer.familiarity = familiarity.scores(signals)
        # The last fold's head lacks only that fold.
        head = head.with_examples(encoded.examples(held.folds[-1]), 0, rng, self._threads)
        self._head_ = head.solved(_PENALTIES[best])

    def _blended(self, of_dan: Array, of_head: Array) -> Array:
        bonuses = self._model_.ensemble.bonuses  # The blend has only a share of the DAN's.
        return np.asarray(self._blend_.scores(of_dan, of_head) + bonuses)

    def _assess(self, X: Any) -> Iterator[tuple[Array, Array, Array]]:
        """For each batch of rows: the scores, the known shares, and the cosines to a landmark."""
        rows = self._model_.read_rows(X)
        rows = rows if isinstance(rows, Frame) else list(rows)
        for numbers in np.array_split(np.arange(len(rows)), len(rows) // _TEXTS_AT_ONCE + 1):
            batch = take(rows, numbers)
            scores, known_shares, is_rated = self._model_.assess(batch, self.n_jobs)
            texts, places = _texts_to_embed(batch, is_rated)
            nearest = np.full(len(places), np.nan)
            if len(read := np.flatnonzero(places >= 0)):
                vectors = self._vectors(texts)
                of_head, nearest[read] = self._head_.ask(vectors, places[read], self._threads)
                scores[read] = self._blended(scores[read], of_head)
            yield scores, known_shares, nearest

    def _predict(self, X: Any, decide: Callable[[Array], Array]) -> Array:
        if not hasattr(self, "_head_"):
            return super()._predict(X, decide)
        return np.concatenate([decide(scores) for scores, _, _ in self._assess(X)])

    def _familiarity(self, X: Any) -> Array:
        familiarity = self._blend_.familiarity if hasattr(self, "_head_") else None
        if familiarity is None:
            return super()._familiarity(X)
        task, usual = self._model_.ensemble.task, familiarity.means[-1]
        signals = (
            [highest_scores(scores, task), known_shares, np.nan_to_num(nearest, nan=usual)]
            for scores, known_shares, nearest in self._assess(X)
        )
        return np.concatenate([familiarity.scores(np.column_stack(one)) for one in signals])

    def _add_classes(self, places: Array) -> None:
        super()._add_classes(places)
        if hasattr(self, "_head_"):
            self._head_ = self._head_.with_new_classes(places)
