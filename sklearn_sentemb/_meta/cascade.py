"""A fast classifier that passes the texts it is unsure of on to a slow one."""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from .._base.classifier import (
    Classes,
    ScoringClassifier,
    confidence_of,
    probabilities_by,
    probabilities_of,
    read_classes,
)
from .._base.estimator import parameters
from .._base.folds import calibration_folds, cross_fit
from .._base.held_out import HeldOut, calibrate, logistic_loss, softmax_loss
from .._base.targets import label_list
from .._dan.classifier import DANClassifier
from .._hybrid.estimators import HybridClassifier
from .._neighbors.copies import number_copies
from .._pretrained.classifier import SentenceBERTClassifier
from .._text.containers import indexable, take
from .._utils.arrays import Array, Seed
from .._utils.params import SHARE, generator, seeded_copy
from .parts import CLASSIFIER, fit_weighted, main_texts, part_has

# The factors that a blend starts from. A plain sum would be too sure, as both models see one text.
# A tag's log-odds also hold its rarity, which must count only once.
_USUAL_FACTOR, _USUAL_FOR_TAGS = 0.7, 0.5
_LEAST = 1e-7  # No probability is taken as 0 or 1, so that neither model has a veto.
_FOLDS = 10  # A model of fewer rows would be less sure, and set the threshold too low.


class _Data(NamedTuple):
    X: Any
    classes: Classes
    is_weighted: bool

    def fitted(self, model: Any, rows: Array | None = None) -> Any:
        if isinstance(model, FrozenEstimator):
            return model
        X, classes = self[:2] if rows is None else (take(self.X, rows), self.classes.select(rows))
        weights = classes.weights if self.is_weighted else None
        return fit_weighted(clone(model), X, classes.y(), weights)

    def folds(self, rng: np.random.Generator, n_folds: int = _FOLDS) -> list[Array]:
        texts, strata = main_texts(self.X), self.classes.groups()
        return calibration_folds(
            strata, number_copies(texts), rng, len(self.classes.names), n_folds=n_folds, texts=texts
        )

    def held_out_by(self, model: Any) -> HeldOut | None:
        """A tuned transformer's own scores, if it was fitted on these rows. It is slow to refit."""
        held: HeldOut | None = model.held_out() if hasattr(model, "held_out") else None
        if held is None or not 0 <= held.folds[0].max(initial=-1) < len(self.X):
            return None
        is_same = np.array_equal(self.classes.matrix[held.folds[0]].toarray(), held.truth)
        return held if is_same else None


@parameters
class CascadeClassifier(ScoringClassifier):
    """Answer the easy texts with a fast classifier, and ask a slow one about the others.

    By default these are a DAN and a tuned transformer, which make different mistakes. Together
    they are nearly as accurate as the transformer, and several times as fast. With
    ``slow=HybridClassifier()`` it needs no PyTorch. It takes labels or tags.

    Parameters
    ----------
    fast : classifier with ``predict_proba``, default=None
        It reads every text. None is ``DANClassifier()``. It is cloned and fitted, unless it is a
        ``FrozenEstimator``; then give ``fit`` texts that it has not seen.
    slow : classifier with ``predict_proba``, default=None
        It reads the texts that ``fast`` is least sure of. None is ``SentenceBERTClassifier()``. It
        is cloned and fitted, unless it is frozen. To learn the blend, another classifier than that
        one or a hybrid is fitted once more, without some rows.
    share : float, default=0.3
        About what share of new texts goes to ``slow``. You may change it after ``fit``.
    random_state : int, generator or None, default=None
        Seeds the held-out rows, and both classifiers unless they have seeds of their own.

    Attributes
    ----------
    fast_, slow_ : classifier
    classes_ : ndarray
    confidences_ : ndarray
        How sure ``fast`` was of rows that it had not seen, in rising order. Their quantile at
        ``share`` is the confidence under which a text goes to ``slow``.
    factors_, offset_ : ndarray of shape (2,) and float
        A text that goes on gets both classifiers' log-probabilities, each times its factor, plus
        the offset. They are learnt on held-out rows. A hybrid has already blended a DAN in, so its
        own answer stands.
    threshold_ : float
        For tags only: the probability from which ``predict`` sets one. You may replace it.

    Examples
    --------
    >>> texts, labels = ["a good film", "a bad film", "good acting", "bad acting"], [1, 0, 1, 0]
    >>> model = CascadeClassifier(slow=DANClassifier(vector_size=64), random_state=0)
    >>> model.fit(texts, labels).predict(["good"]).tolist()
    [1]
    >>> model.set_params(share=0).needs_slow(["good", "a film"]).tolist()
    [False, False]
    """

    _rules = {"fast": CLASSIFIER, "slow": CLASSIFIER, "share": SHARE}
    _default_parts = {"fast": DANClassifier, "slow": SentenceBERTClassifier}

    fast: Any = None
    slow: Any = None
    _: KW_ONLY
    share: float = 0.3
    random_state: Seed = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit both classifiers, and learn on held-out rows when to ask both and how to blend."""
        with self._fitting():
            X, rng = indexable(X), generator(self.random_state)
            classes, rows = read_classes(y, len(X), sample_weight)
            data = _Data(take(X, rows), classes, sample_weight is not None)
            fast, slow = (seeded_copy(self._part(name), name, rng) for name in ("fast", "slow"))
            self.fast_, self.slow_ = data.fitted(fast), data.fitted(slow)
            is_frozen = isinstance(fast, FrozenEstimator)
            has_own_classes = is_frozen and not classes.has_tags
            self._set_classes(classes._replace(names=fast.classes_) if has_own_classes else classes)
            if classes.has_tags:
                self.threshold_ = (_threshold(self.fast_) + _threshold(self.slow_)) / 2
            elif (theirs := set(label_list(self.slow_.classes_))) != set(label_list(self.classes_)):
                raise ValueError(f"fast has the classes {self.classes_}, but slow has {theirs}.")
            folds = [np.arange(len(rows))] if is_frozen else data.folds(rng)
            found = self._held_out(fast, data, folds) if folds else self._ask(self.fast_, data.X)
            self.confidences_ = np.sort(self._confidences(found))
            self.factors_, self.offset_ = self._learn_blend(fast, slow, data, rng)
        return self

    def _ask(self, model: Any, X: Any) -> Array:
        return probabilities_by(model, X, self.classes_, self._has_tags_)

    def _held_out(self, model: Any, data: _Data, folds: list[Array]) -> Array:
        """Its probabilities for the rows of each fold, when it is fitted on the others."""

        def probabilities(train: Array, test: Array) -> Array:
            return self._ask(data.fitted(model, train), take(data.X, test))

        return np.concatenate(cross_fit(probabilities, folds, len(data.X)))

    def _learn_blend(
        self, fast: Any, slow: Any, data: _Data, rng: np.random.Generator
    ) -> tuple[Array, float]:
        is_frozen = [isinstance(model, FrozenEstimator) for model in (fast, slow)]
        if isinstance(slow.estimator if is_frozen[1] else slow, HybridClassifier):
            return np.array([0.0, 1.0]), 0.0
        usual = np.full(2, _USUAL_FOR_TAGS if self._has_tags_ else _USUAL_FACTOR)
        if held := data.held_out_by(self.slow_):
            folds, of_slow = held.folds, probabilities_of(held.scores, self._has_tags_)
        elif all(is_frozen):  # Then the rows are new to both.
            folds, of_slow = [np.arange(len(data.X))], self._ask(slow, data.X)
        elif is_frozen[1] or hasattr(slow, "held_out") or not (folds := data.folds(rng, 5)[:1]):
            return usual, 0.0  # It may have seen every row, or has too few to spare any.
        else:
            of_slow = self._held_out(slow, data, folds)
        both = self._logarithms(np.stack([self._held_out(fast, data, folds), of_slow]))
        classes = data.classes.select(np.concatenate(folds))
        truth = (
            classes.matrix.toarray() if self._has_tags_ else classes.y()[:, None] == self.classes_
        )
        loss = logistic_loss if self._has_tags_ else softmax_loss
        return calibrate(loss, both, truth, classes.weights / classes.weights.mean(), usual)

    def _confidences(self, probabilities: Array) -> Array:
        chosen = probabilities >= (_threshold(self.fast_) if self._has_tags_ else 0)
        return confidence_of(probabilities, chosen, self._has_tags_)

    def _is_unsure(self, probabilities: Array) -> Array:
        SHARE.check(self.share, "share")
        if self.share in (0, 1):
            return np.full(len(probabilities), bool(self.share))
        least = np.quantile(self.confidences_, self.share)
        return np.asarray(self._confidences(probabilities) < least)

    def needs_slow(self, X: Any) -> Array:
        """Return whether each text goes to ``slow``. That does not depend on the other texts."""
        self._check_fitted()
        return self._is_unsure(self._ask(self.fast_, indexable(X)))

    @available_if(part_has("fast", "score_samples"))
    def score_samples(self, X: Any) -> Array:
        """Return how much each text is like the training texts, as ``fast`` judges it."""
        self._check_fitted()
        return np.asarray(self.fast_.score_samples(X))

    def _logarithms(self, probabilities: Array) -> Array:
        inside = np.clip(probabilities, _LEAST, 1 - _LEAST)
        return np.asarray(logit(inside) if self._has_tags_ else np.log(inside))

    def _log_odds(self, X: Any) -> Array:
        scores = self._logarithms(found := self._ask(self.fast_, X := indexable(X)))
        if len(unsure := np.flatnonzero(self._is_unsure(found))):
            both = scores[unsure], self._logarithms(self._ask(self.slow_, take(X, unsure)))
            scores[unsure] = np.tensordot(self.factors_, both, 1) + self.offset_
        return scores


def _threshold(model: Any) -> Any:
    return getattr(model, "threshold_", 0.5)
