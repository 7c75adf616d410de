"""How a teacher labels a pool of texts, from a few labelled ones or from the classes' names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone

from .._base.classifier import probabilities_by
from .._base.targets import label_list
from .._neighbors.graph import centred, neighbour_graph, rebalanced, spread
from .._pretrained.classifier import FEW_ROWS
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._utils.arrays import Array, unit_rows

UNLABELLED = -1
_SHARPNESS = 1.5  # The standard deviation of the scores that the classes' names give.
_NAMES_WEIGHT = 0.6  # Beside the tuned model's 1.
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


def vectors_of(embedder: Any, texts: list[str]) -> Array:
    """An array, even if scikit-learn is set to give frames."""
    return np.asarray(embedder.transform(texts))


def ask_classifier(teacher: Any, pool: Pool) -> Array:
    """Its opinion is taken as it is. If it is frozen, it is not fitted."""
    fitted = clone(teacher).fit(*pool.examples(pool.given))
    probabilities = np.zeros((len(pool.texts), len(pool.classes)))
    others = [pool.texts[row] for row in np.flatnonzero(~pool.is_given)]
    probabilities[~pool.is_given] = probabilities_by(fitted, others, pool.classes, has_tags=False)
    return pool.with_given(probabilities)


def _standardised(scores: Array, spread: float) -> Array:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(scores * spread / (scores.std() or 1))


def _scores_by_name(embedder: Any, vectors: Array, pool: Pool) -> Array:
    """Each text's cosine to each class's description, or else to the mean of its labelled texts."""
    names = np.eye(len(pool.classes))[pool.given[pool.is_given]].T @ vectors[pool.is_given]
    names[list(pool.descriptions)] = vectors_of(embedder, list(pool.descriptions.values()))
    return _standardised(centred(vectors) @ centred(names).T, _SHARPNESS)


def _with_seeds(pool: Pool, by_name: Array) -> Array:
    """The given classes, where a class without any row gets the texts that its name fits best."""
    given = pool.given.copy()
    for number in np.setdiff1d(list(pool.descriptions), given):
        free = np.flatnonzero((given == UNLABELLED) & (by_name.argmax(axis=1) == number))
        given[free[np.argsort(-by_name[free, number])[:_SEEDS]]] = number
    return given


def frozen_twin(teacher: Any) -> SentenceBERTEmbedder:
    """The transformer that a `SentenceBERTClassifier` starts from."""
    shared = teacher.get_params().keys() & SentenceBERTEmbedder().get_params().keys()
    settings = {name: getattr(teacher, name) for name in shared - {"batch_size"}}
    return SentenceBERTEmbedder(**settings)


def ask_transformer(teacher: Any, pool: Pool) -> tuple[Array, sparse.csr_array]:
    """Return the probabilities, and the graph of the texts' neighbours before any tuning."""
    embedder = frozen_twin(teacher).fit(pool.texts)
    graph = neighbour_graph(vectors := unit_rows(vectors_of(embedder, pool.texts)))
    given, by_name = pool.given, np.zeros((len(vectors), len(pool.classes)))
    if pool.descriptions:
        by_name = _scores_by_name(embedder, vectors, pool)
        if not pool.is_given.any():
            return rebalanced(spread(softmax(by_name, axis=1), graph, pool.is_given), graph), graph
        given = _with_seeds(pool, by_name)
    tuned = clone(teacher).set_params(model=embedder.model_).fit(*pool.examples(given))
    vectors = unit_rows(vectors_of(tuned, pool.texts))
    order = list(map(label_list(tuned.classes_).index, label_list(pool.classes)))
    scores = (vectors @ tuned.coef_.T + tuned.intercept_)[:, order].astype(float)
    if pool.is_given.sum() > FEW_ROWS * len(pool.classes):  # It then knows better than neighbours.
        return pool.with_given(softmax(scores, axis=1)), graph
    scores += _standardised(by_name, _NAMES_WEIGHT * scores.std(axis=1).mean())
    # Tuning has drawn each class together, so these neighbours agree even if classes are no topics.
    opinions = pool.with_given(softmax(scores, axis=1))
    opinions = spread(opinions, neighbour_graph(vectors), pool.is_given)
    return pool.with_given(rebalanced(opinions, graph)), graph
