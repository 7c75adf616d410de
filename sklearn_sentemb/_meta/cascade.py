"""A fast classifier that passes the texts it is unsure of on to a slow one."""

from dataclasses import KW_ONLY
from typing import Any, Self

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
    read_classes,
)
from .._base.estimator import parameters
from .._base.folds import calibration_folds, cross_fit
from .._base.targets import label_list
from .._dan.classifier import DANClassifier
from .._neighbors.copies import number_copies
from .._pretrained.classifier import SentenceBERTClassifier
from .._text.containers import indexable, take
from .._utils.arrays import Array, Seed
from .._utils.params import SHARE, generator, seeded_copy
from .parts import CLASSIFIER, fit_weighted, main_texts, part_has

# Of the summed log-probabilities. Their plain sum would be too sure, as both models see one text.
_WEIGHT = 0.7
_LEAST = 1e-7  # No probability is taken as 0 or 1, so that neither model has a veto.
_FOLDS = 10  # A model of fewer rows would be less sure, and set the threshold too low.


@parameters
class CascadeClassifier(ScoringClassifier):
    """Answer the easy texts with a fast classifier, and ask a slow one about the others.

    By default these are a DAN and a tuned transformer, which make different mistakes. Together
    they are nearly as accurate as the transformer, and several times as fast. It takes labels or
    tags.

    Parameters
    ----------
    fast : classifier with ``predict_proba``, default=None
        It reads every text. None is ``DANClassifier()``. It is cloned and fitted, unless it is a
        ``FrozenEstimator``; then give ``fit`` texts that it has not seen.
    slow : classifier with ``predict_proba``, default=None
        It reads the texts that ``fast`` is least sure of, and the two opinions are combined. None
        is ``SentenceBERTClassifier()``. It is cloned and fitted, unless it is frozen.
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
        """Fit both classifiers on texts and their labels or tags, and find how sure ``fast`` is."""
        with self._fitting():
            X, rng = indexable(X), generator(self.random_state)
            classes, rows = read_classes(y, len(X), sample_weight)
            X, is_weighted = take(X, rows), sample_weight is not None
            fast, slow = (seeded_copy(self._part(name), name, rng) for name in ("fast", "slow"))
            self.fast_ = _fitted(fast, X, classes, is_weighted)
            is_frozen = isinstance(fast, FrozenEstimator) and not classes.has_tags
            self._set_classes(classes._replace(names=fast.classes_) if is_frozen else classes)
            self.confidences_ = np.sort(self._held_out(fast, X, classes, is_weighted, rng))
            self.slow_ = _fitted(slow, X, classes, is_weighted)
            if classes.has_tags:
                self.threshold_ = (_threshold(self.fast_) + _threshold(self.slow_)) / 2
            elif (theirs := set(label_list(self.slow_.classes_))) != set(label_list(self.classes_)):
                raise ValueError(f"fast has the classes {self.classes_}, but slow has {theirs}.")
        return self

    def _held_out(
        self, fast: Any, X: Any, classes: Classes, is_weighted: bool, rng: np.random.Generator
    ) -> Array:
        """The fast classifier's confidence in rows that it has not seen."""

        def confidences(train: Array, test: Array) -> Array:
            model = _fitted(fast, take(X, train), classes.select(train), is_weighted)
            return self._ask_fast(model, take(X, test))[1]

        texts, n_classes = main_texts(X), len(classes.names)
        folds = calibration_folds(
            classes.groups(), number_copies(texts), rng, n_classes, n_folds=_FOLDS, texts=texts
        )
        if isinstance(fast, FrozenEstimator) or not folds:
            return self._ask_fast(self.fast_, X)[1]
        return np.concatenate(cross_fit(confidences, folds, len(X)))

    def _ask_fast(self, fast: Any, X: Any) -> tuple[Array, Array]:
        """Its probabilities, and its confidence in each row."""
        found = probabilities_by(fast, X, self.classes_, self._has_tags_)
        chosen = found >= (_threshold(fast) if self._has_tags_ else 0)
        return found, confidence_of(found, chosen, self._has_tags_)

    def _is_unsure(self, confidences: Array) -> Array:
        SHARE.check(self.share, "share")
        if self.share in (0, 1):
            return np.full(len(confidences), bool(self.share))
        return np.asarray(confidences < np.quantile(self.confidences_, self.share))

    def needs_slow(self, X: Any) -> Array:
        """Return whether each text goes to ``slow``. That does not depend on the other texts."""
        self._check_fitted()
        return self._is_unsure(self._ask_fast(self.fast_, indexable(X))[1])

    @available_if(part_has("fast", "score_samples"))
    def score_samples(self, X: Any) -> Array:
        """Return how much each text is like the training texts, as ``fast`` judges it."""
        self._check_fitted()
        return np.asarray(self.fast_.score_samples(X))

    def _log_odds(self, X: Any) -> Array:
        def logarithms(probabilities: Array) -> Array:
            inside = np.clip(probabilities, _LEAST, 1 - _LEAST)
            return np.asarray(logit(inside) if self._has_tags_ else np.log(inside))

        found, confidences = self._ask_fast(self.fast_, X := indexable(X))
        scores, unsure = logarithms(found), np.flatnonzero(self._is_unsure(confidences))
        if len(unsure):
            second = probabilities_by(self.slow_, take(X, unsure), self.classes_, self._has_tags_)
            # A tag's log-odds hold its rarity, which must count only once.
            weight = 0.5 if self._has_tags_ else _WEIGHT
            scores[unsure] = weight * (scores[unsure] + logarithms(second))
        return scores


def _fitted(model: Any, X: Any, classes: Classes, is_weighted: bool) -> Any:
    return fit_weighted(clone(model), X, classes.y(), classes.weights if is_weighted else None)


def _threshold(model: Any) -> Any:
    return getattr(model, "threshold_", 0.5)
