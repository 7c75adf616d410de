"""Classify pairs by how alike their texts are."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression

from .._base.estimator import parameters
from .._base.targets import class_numbers, class_weighted, classes_of, read_labels, read_weights
from .._features.terms import count_terms
from .._text.containers import Text, read_columns
from .._text.tokenizer import Tokenizer
from .._utils.arrays import Array
from .._utils.params import BOOLEAN
from .copies import number_copies
from .pairs import PairEstimator, row_cosines

_EQUAL_SHARE = 0.1


def _overlaps(terms: Any, is_symmetric: bool) -> list[Array]:
    """For each text of each pair, the share and the number of its terms that the other lacks."""
    first, second = terms[::2].sign(), terms[1::2].sign()
    sizes = np.array([first.sum(axis=1), second.sum(axis=1)])
    missing = sizes - (first * second).sum(axis=1)
    measures = missing / np.maximum(sizes, 1), np.log1p(missing)
    return [np.sort(sides, axis=0) if is_symmetric else sides for sides in measures]


def _with_an_equal_pair(features: Array, targets: Array, weights: Array) -> tuple[Array, ...]:
    """Data sets rarely hold pairs of equal texts, and their nearly equal ones are often traps."""
    is_equal = ~features.any(axis=1)
    if is_equal.any():
        closest = np.bincount(targets[is_equal]).argmax()
    else:
        closest = (np.bincount(targets, features[:, 1]) / np.bincount(targets)).argmin()
    return (
        np.vstack([features, np.zeros(features.shape[1])]),
        np.append(targets, closest),
        np.append(weights, _EQUAL_SHARE * weights.sum()),
    )


@parameters
class PairClassifier(ClassifierMixin, PairEstimator):
    """Tell whether two texts are duplicates, paraphrases or otherwise related.

    A logistic regression weighs the cosine of the texts' vectors, and how many of each text's
    words, bigrams and character n-grams the other lacks. It sees only how the texts differ, and
    not what they are about, so all pairs of equal texts get one answer. If it is symmetric, that is
    the class whose pairs are the most alike.

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted: on the pairs and ``y`` if it learns from pairs, else on all the
        texts. A ``FrozenEstimator`` is used as it is.
    symmetric : bool, default=True
        Whether a pair gets the same answer when its texts are swapped. Pass False for
        entailment, or for questions and their answers.
    class_weight : dict or "balanced", default=None
        How much each class's pairs count. "balanced" makes all classes count alike.

    Attributes
    ----------
    embedder_ : transformer
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_classes, n_features)
    intercept_ : array of shape (n_classes,)

    Examples
    --------
    >>> from sklearn_sentemb import HashingEmbedder
    >>> pairs = [("my card is lost", "I lost my card"), ("my card is lost", "a late refund")]
    >>> model = PairClassifier(HashingEmbedder()).fit(pairs, ["same", "other"])
    >>> model.predict([("where is my refund", "my refund is where?")]).tolist()
    ['same']
    """

    _: KW_ONLY
    symmetric: bool = True
    class_weight: Any = None

    _rules = {"symmetric": BOOLEAN}
    _stored = {"symmetric": "_symmetric_", "tokenizer": "_tokenizer_"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on pairs of shape (n_pairs, 2) and their labels."""
        with self._fitting():
            texts = read_columns(X, 2)
            labels = read_labels(y, len(texts) // 2)
            self._fit_embedder(texts, labels)
            self.classes_ = classes_of(labels)
            self._symmetric_, self._tokenizer_ = bool(self.symmetric), Tokenizer()
            targets = class_numbers(labels, self.classes_)
            weights = read_weights(sample_weight, len(labels))
            weights = class_weighted(self.class_weight, self.classes_, targets, weights)
            examples = self._features(texts), targets, weights
            self._fit_line(*(_with_an_equal_pair(*examples) if self.symmetric else examples))
        return self

    def _fit_line(self, features: Array, targets: Array, weights: Array) -> None:
        means, spreads = features.mean(axis=0), features.std(axis=0) + 1e-6
        line = LogisticRegression(max_iter=1000).fit((features - means) / spreads, targets, weights)
        coef = line.coef_ / spreads
        intercept = line.intercept_ - coef @ means
        if len(self.classes_) == 2:  # scikit-learn scores only the second class.
            coef, intercept = np.vstack([0 * coef, coef]), np.append(0, intercept)
        self.coef_, self.intercept_ = coef, intercept

    def _features(self, texts: list[Text]) -> Array:
        """Measures of how the two texts differ, all of which are 0 for copies."""
        words = count_terms(texts, self._tokenizer_, (1, 1), (3, 4))
        bigrams = count_terms(texts, self._tokenizer_, (2, 2), None)
        kinds = words.words, words.characters, bigrams.words
        overlaps = [sides for terms in kinds for sides in _overlaps(terms, self._symmetric_)]
        copies = number_copies(texts)
        differs = copies[::2] != copies[1::2]
        distances = 1 - row_cosines(*self._embed(texts))
        return np.asarray(np.vstack([differs, distances, *overlaps]) * differs).T

    def predict_proba(self, X: Any) -> Array:
        """Return each pair's probability of each class, in the order of ``classes_``."""
        self._check_fitted()
        if not (texts := read_columns(X, 2)):
            return np.empty((0, len(self.classes_)))
        return np.asarray(softmax(self._features(texts) @ self.coef_.T + self.intercept_, axis=1))

    def predict(self, X: Any) -> Array:
        """Return each pair's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
