"""How a teacher labels a pool of texts, from a few labelled ones or from the classes' names."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from .._base.classifier import probabilities_by
from .._base.targets import label_list
from .._hybrid.base import default_embedder
from .._hybrid.estimators import HybridClassifier
from .._hybrid.head import count_layers, standardisation
from .._linear.ngrams import HashingEmbedder
from .._neighbors.graph import centred, neighbour_graph, rebalanced, spread
from .._pretrained.classifier import FEW_ROWS, SentenceBERTClassifier
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._text.containers import take
from .._utils.arrays import Array, unit_rows
from .._utils.params import inheriting_copy
from ..exceptions import UnknownTokensWarning

UNLABELLED = -1
READING_TEACHERS = HybridClassifier, SentenceBERTClassifier  # They also know the classes' names.
_SHARPNESS = 1.5  # The standard deviation of the scores that the classes' names give.
_NAMES_WEIGHT = 0.6  # Beside the tuned model's 1.
_NAMES_AS_ROWS = 4  # Beside a hybrid, the names' weight halves with so many labels a class.
# Averaging with neighbours flattens probabilities, and no rows can be spared to calibrate them.
# These powers made them fit the accuracy best on six public sets.
_NAMES_POWER, _TUNED_POWER = 2.5, 1.5
_FULL_POOL = 300  # From so many texts on, each has all its neighbours.
_VOTES = 4
_GIVEN_WEIGHT = 3  # Of a given label, beside one of the teacher's.
_SEEDS = 4  # Texts that stand in for the rows of a class that has only a description.


@dataclass
class Pool:
    """The texts that a teacher reads."""

    texts: list[str]
    given: Array  # Each text's class number, or UNLABELLED.
    classes: Array
    descriptions: dict[int, str]  # By class number.

    @property
    def is_given(self) -> Array:
        return np.asarray(self.given != UNLABELLED)

    def with_given(self, probabilities: Array) -> Array:
        probabilities[self.is_given] = np.eye(len(self.classes))[self.given[self.is_given]]
        return probabilities

    def examples(self, given: Array) -> tuple[list[str], Array]:
        """These labelled texts, and the descriptions, which count as one more each."""
        rows = np.flatnonzero(given != UNLABELLED)
        texts = [*(self.texts[row] for row in rows), *self.descriptions.values()]
        return texts, self.classes[np.append(given[rows], list(self.descriptions)).astype(int)]

    def soft_examples(
        self, probabilities: Array, rng: np.random.Generator
    ) -> tuple[list[str], Array, Array]:
        """Texts, labels and weights that pass the teacher's doubts on to a student.

        Each text has a few votes, which go to the classes in proportion to their probabilities.
        """
        described = np.eye(len(self.classes))[list(self.descriptions)]
        ends = _VOTES * np.vstack([probabilities, described]).cumsum(axis=1)
        votes = np.diff(np.floor(ends + rng.uniform(1e-3, 1 - 1e-3, (len(ends), 1))), prepend=0)
        votes[np.flatnonzero(self.is_given)] *= _GIVEN_WEIGHT
        rows, numbers = votes.nonzero()
        texts = take([*self.texts, *self.descriptions.values()], rows)
        return texts, self.classes[numbers], votes[rows, numbers] / _VOTES


def vectors_of(embedder: Any, texts: list[str]) -> Array:
    """An array, even if scikit-learn is set to give frames."""
    return np.asarray(embedder.transform(texts))


def frozen_part(teacher: Any) -> Any:
    """The embedder that a teacher starts from, or else one that knows spellings."""
    if isinstance(teacher, HybridClassifier):
        own = default_embedder() if teacher.embedder is None else teacher.embedder
        return inheriting_copy(teacher, own, "embedder")
    if not isinstance(teacher, SentenceBERTClassifier):
        return HashingEmbedder(256)
    shared = teacher.get_params().keys() & SentenceBERTEmbedder().get_params().keys()
    settings = {name: getattr(teacher, name) for name in shared - {"batch_size"}}
    return SentenceBERTEmbedder(**settings)


class Reading(NamedTuple):
    """What a teacher's `frozen_part` makes of the pool."""

    embedder: Any
    vectors: Array

    @classmethod
    def of(cls, embedder: Any, texts: list[str]) -> Self:
        return cls(embedder.fit(texts, None), vectors_of(embedder, texts))

    def last_layer(self, vectors: Array) -> Array:
        """It knows most of meaning."""
        return unit_rows(vectors[:, -vectors.shape[1] // count_layers(self.embedder) :])

    def standardised(self, rows: Array) -> Array:
        """Some texts' unit vectors, as the hybrid compares them."""
        centre, scales = standardisation(self.vectors, count_layers(self.embedder))
        return unit_rows((self.vectors[rows] - centre) * scales)


def ask(teacher: Any, pool: Pool, reading: Reading) -> Array:
    """The teacher's probabilities for each text of the pool."""
    if isinstance(teacher, HybridClassifier):
        probabilities = _ask_hybrid(teacher, pool, reading)
    elif isinstance(teacher, SentenceBERTClassifier):
        probabilities = _ask_tuned(teacher, pool, reading)
    else:
        probabilities = _ask_classifier(teacher, pool, pool.given)
    return pool.with_given(probabilities)


def _ask_classifier(teacher: Any, pool: Pool, given: Array) -> Array:
    """If it is frozen, it is not fitted."""
    fitted = clone(teacher).fit(*pool.examples(given))
    probabilities = np.ones((len(pool.texts), len(pool.classes)))
    others = [pool.texts[row] for row in np.flatnonzero(~pool.is_given)]
    with warnings.catch_warnings():
        if not isinstance(teacher, FrozenEstimator):  # A few texts have only a few of the words.
            warnings.simplefilter("ignore", UnknownTokensWarning)
        found = probabilities_by(fitted, others, pool.classes, has_tags=False)
    probabilities[~pool.is_given] = found
    return probabilities


def _standardised(scores: Array, spread: float) -> Array:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(scores * spread / (scores.std() or 1))


def _scores_by_name(pool: Pool, reading: Reading) -> Array:
    """Each text's cosine to each class's description, or else to the mean of its labelled texts."""
    vectors = reading.last_layer(reading.vectors)
    names = np.eye(len(pool.classes))[pool.given[pool.is_given]].T @ vectors[pool.is_given]
    described = vectors_of(reading.embedder, list(pool.descriptions.values()))
    names[list(pool.descriptions)] = reading.last_layer(described)
    return _standardised(centred(vectors) @ centred(names).T, _SHARPNESS)


def _ask_names(by_name: Array, reading: Reading) -> Array:
    graph = neighbour_graph(reading.last_layer(reading.vectors))
    found = spread(softmax(by_name, axis=1), graph, np.zeros(len(by_name), bool))
    return _sharpened(rebalanced(found, graph), _NAMES_POWER)


def _normalised(odds: Array) -> Array:
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _with_seeds(pool: Pool, by_name: Array) -> Array:
    """The given classes, where a class without any row gets the texts that its name fits best."""
    given = pool.given.copy()
    for number in np.setdiff1d(list(pool.descriptions), given):
        free = np.flatnonzero((given == UNLABELLED) & (by_name.argmax(axis=1) == number))
        given[free[np.argsort(-by_name[free, number])[:_SEEDS]]] = number
    return given


def _sharpened(probabilities: Array, power: float) -> Array:
    """A small pool has fewer neighbours, which flatten them less."""
    return _normalised(probabilities ** (power ** min(len(probabilities) / _FULL_POOL, 1)))


def _ask_hybrid(teacher: Any, pool: Pool, reading: Reading) -> Array:
    # The embedder has seen the whole pool, whose language the few labelled texts may not show.
    teacher = clone(teacher).set_params(embedder=FrozenEstimator(reading.embedder))
    if not pool.descriptions:
        return _ask_classifier(teacher, pool, pool.given)
    of_names = _ask_names(by_name := _scores_by_name(pool, reading), reading)
    if not pool.is_given.any():
        return of_names
    of_labels = _ask_classifier(teacher, pool, _with_seeds(pool, by_name))
    weight = 1 / (1 + pool.is_given.sum() / len(pool.classes) / _NAMES_AS_ROWS)
    return _normalised(of_names**weight * of_labels ** (1 - weight))


def _ask_tuned(teacher: Any, pool: Pool, reading: Reading) -> Array:
    given, by_name = pool.given, np.zeros((len(pool.texts), len(pool.classes)))
    if pool.descriptions:
        by_name = _scores_by_name(pool, reading)
        if not pool.is_given.any():
            return _ask_names(by_name, reading)
        given = _with_seeds(pool, by_name)
    tuned = clone(teacher).set_params(model=reading.embedder.model_).fit(*pool.examples(given))
    vectors = unit_rows(vectors_of(tuned, pool.texts))
    order = list(map(label_list(tuned.classes_).index, label_list(pool.classes)))
    scores = (vectors @ tuned.coef_.T + tuned.intercept_)[:, order].astype(float)
    if pool.is_given.sum() > FEW_ROWS * len(pool.classes):  # It then knows better than neighbours.
        return np.asarray(softmax(scores, axis=1))
    scores += _standardised(by_name, _NAMES_WEIGHT * scores.std(axis=1).mean())
    # Tuning has drawn each class together, so these neighbours agree even if classes are no topics.
    opinions = pool.with_given(softmax(scores, axis=1))
    opinions = spread(opinions, neighbour_graph(vectors), pool.is_given)
    return _sharpened(rebalanced(opinions, neighbour_graph(reading.vectors)), _TUNED_POWER)
