"""The classifier of the TF-IDF baseline."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils.validation import column_or_1d, validate_data

from .._base.classifier import Classes, ScoringClassifier, read_classes
from .._base.estimator import parameters
from .._base.folds import FREQUENT, calibration_folds, cross_fit
from .._base.held_out import HeldOut
from .._base.summary import Summarised, Summary, largest_share
from .._utils.arrays import Array, Seed
from .._utils.params import POSITIVE, generator

_USUAL_SLOPE = 3.0  # From margins to log-odds.
_TAG_WEIGHTS = {0: 1, 1: 3}  # Most tags are rare.


def _merge_copies(X: Any, classes: Classes, rng: np.random.Generator) -> tuple[Any, Classes, Array]:
    """Sum the weights of equal rows, and sort them. So a weight of 2 is just two copies of a row.

    Also return a key for each row, which those with equal features share.
    """
    # A sparse product rounds equal rows alike, which BLAS does not.
    keys = [sparse.csr_array(one) @ rng.random(one.shape[1]) for one in (X, classes.matrix)]
    _, firsts, copies = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    merged = classes.select(firsts)._replace(weights=np.bincount(copies.ravel(), classes.weights))
    return X[firsts], merged, keys[0][firsts]


def _split_heavy_rows(X: Any, classes: Classes) -> tuple[Any, Classes]:
    """Into copies of about the mean weight. The best SVM is the same, but takes fewer passes."""
    n_copies = np.maximum((classes.weights / (classes.weights.mean() or 1)).round(), 1).astype(int)
    if n_copies.max() == 1:
        return X, classes
    rows = np.repeat(np.arange(len(n_copies)), n_copies)
    return X[rows], classes._replace(weights=classes.weights / n_copies).select(rows)


@parameters
class CalibratedSVM(ScoringClassifier, Summarised):
    """A linear SVM for labels or tags that also gives probabilities. It takes features, not texts.

    After ``NgramVectorizer``, it is the baseline of ``compare``. Its labels are those of
    ``LinearSVC``. One factor, learnt on held-out rows, turns all margins into log-odds.

    Parameters
    ----------
    C : float, default=1.0
        What errors cost, against the size of the weights.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. Not for tags.
    random_state : int, generator or None, default=None
        Seeds the solver and the held-out rows.

    Attributes
    ----------
    classes_ : ndarray
    coef_, intercept_ : ndarray of shape (n_classes, n_features) and (n_classes,)
        They give the log-odds.
    threshold_ : float
        For tags only: the probability from which ``predict`` sets one.

    Examples
    --------
    >>> CalibratedSVM().fit([[0, 1], [1, 0]], ["up", "down"]).predict([[0, 2]]).tolist()
    ['up']
    """

    _rules = {"C": POSITIVE}
    _stored = {"highest_held_out_scores": "_highest_"}

    C: float = 1.0
    _: KW_ONLY
    class_weight: Any = None
    random_state: Seed = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from dense or sparse features, and their labels or matrix of tags."""
        with self._fitting():
            X, rng = validate_data(self, X, accept_sparse="csr"), generator(self.random_state)
            classes, rows = read_classes(y, X.shape[0], sample_weight, self.class_weight)
            if getattr(y, "shape", ())[1:] == (1,):
                column_or_1d(y, warn=True)  # As scikit-learn's classifiers do.
            self._set_classes(classes)
            X, classes, keys = _merge_copies(X[rows], classes, rng)
            margins, held_out, folds = self._held_out(X, classes, keys, rng)
            slope, offset = self._calibrate(margins, held_out, _USUAL_SLOPE)
            self._highest_ = np.sort(slope * margins.max(axis=1) + offset)
            self._summarise(classes, folds, slope * margins + offset)
            coef, intercept = self._train(X, classes, rng)
            self.coef_, self.intercept_ = slope * coef, slope * intercept + offset
        return self

    def _train(self, X: Any, classes: Classes, rng: np.random.Generator) -> tuple[Array, Array]:
        X, classes = _split_heavy_rows(X, classes)
        svm = LinearSVC(C=self.C, random_state=rng.integers(2**31))
        coef = np.zeros((len(classes.names), X.shape[1]), np.float32)
        if not classes.has_tags:
            svm.fit(X, classes.groups(), classes.weights)
            # Two classes have one margin, which speaks for the second.
            signs = np.array([-1, 1] if len(coef) == 2 else [1])
            coef[:] = signs[:, None] * svm.coef_
            return coef, signs * svm.intercept_
        intercept = np.empty(len(coef))
        for tag, has_tag in enumerate(classes.y().T):
            intercept[tag] = 2 * has_tag[0] - 1  # It stays so if all rows agree.
            if has_tag.min() < has_tag.max():
                svm.set_params(class_weight=_TAG_WEIGHTS).fit(X, has_tag, classes.weights)
                coef[tag], intercept[tag] = svm.coef_[0], svm.intercept_[0]
        return coef, intercept

    def _held_out(
        self, X: Any, classes: Classes, keys: Array, rng: np.random.Generator
    ) -> tuple[Array, Classes, list[Array]]:
        """The margins of rows that were held out, their classes, and the folds."""

        def margins(train: Array, test: Array) -> Array:
            coef, intercept = self._train(X[train], classes.select(train), rng)
            return np.asarray(X[test] @ coef.T + intercept)

        n_classes = len(classes.names)
        folds = calibration_folds(classes.groups(), keys, rng, n_classes)
        found = np.vstack([np.empty((0, n_classes)), *cross_fit(margins, folds, len(keys))])
        # Weights are capped, so that one frequent text does not dominate the calibration.
        weights = np.minimum(classes.weights, FREQUENT * np.median(classes.weights))
        held = np.concatenate([np.empty(0, int), *folds])
        return found, classes._replace(weights=weights).select(held), folds

    def _summarise(self, classes: Classes, folds: list[Array], scores: Array) -> None:
        ones = np.ones(len(classes.weights))
        self._summary_ = Summary.of(classes.matrix, ones, largest_share(classes.weights))
        if len(scores):
            truth = classes.matrix[np.concatenate(folds)].toarray()
            held = HeldOut(folds, scores, truth, np.ones(len(scores)))
            familiarity = self._familiarity(scores)
            self._summary_ = self._summary_.with_held_out(held, self._chosen(scores), familiarity)

    def _log_odds(self, X: Any) -> Array:
        X = validate_data(self, X, accept_sparse="csr", reset=False, ensure_min_samples=0)
        weights = self.coef_.T
        if sparse.issparse(X) and X.nnz < len(weights):  # SciPy would copy all the weights.
            weights, columns = weights[X.indices], np.arange(X.nnz, dtype=X.indptr.dtype)
            X = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], X.nnz))
        return np.asarray(X @ weights + self.intercept_)

    def score_samples(self, X: Any) -> Array:
        """Return the share of held-out training rows whose highest score was below each row's.

        A row that belongs to no class tends to get a low one.
        """
        self._check_fitted()
        return self._familiarity(self._log_odds(X))

    def _familiarity(self, scores: Array) -> Array:
        n_below = np.searchsorted(self._highest_, scores.max(axis=1))
        return np.asarray((n_below + 0.5) / (len(self._highest_) + 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = False
        tags.input_tags.two_d_array = tags.input_tags.sparse = True
        return tags
