"""Active learning: which texts to label next."""

from typing import Any

import numpy as np

from .._neighbors.copies import first_of_copies
from .._text.containers import Text, take
from .._utils.arrays import Array
from .teaching import Reading

_MOST_CANDIDATES, _MOST_CHOSEN = 2000, 500
_MOST_WITHOUT_LABELS = 4000  # Candidates, where all are equally unsure.
_SHARPNESS = 2  # The kernel is exp(sharpness * (cosine - 1)).
# A text that the model is sure of teaches little, even about its neighbours.
_OWN_DOUBT_POWER = 0.3


def doubts_of(probabilities: Array) -> Array:
    """From 0, where one class is certain, to 1, where the best two are equally likely."""
    second, first = np.sort(probabilities, axis=1).T[-2:]
    return np.asarray(1 - (first - second))


def order_to_label(units: Array, doubts: Array) -> Array:
    """Order the texts so that any number of the first are unsure, typical and varied.

    A text is covered by the most similar chosen one. Each next choice adds the most coverage,
    summed over the texts by their doubts: the greedy rule for facility location.
    """
    by_doubt = np.argsort(-doubts, kind="stable")
    candidates = by_doubt[: _MOST_CANDIDATES if np.ptp(doubts) else _MOST_WITHOUT_LABELS]
    units, weights = units[candidates], doubts[candidates].astype(np.float32)
    # A row for each text, and a column for each text that may cover it.
    kernel = np.exp(_SHARPNESS * (units @ units.T - 1)) * weights**_OWN_DOUBT_POWER
    coverage, gains, chosen = np.zeros(len(units), np.float32), (weights @ kernel).astype(float), []
    for _ in range(min(_MOST_CHOSEN, len(units))):
        chosen.append(best := gains.argmax())
        nearer = np.flatnonzero(kernel[:, best] > coverage)
        old, new = coverage[nearer, None], kernel[nearer, best, None]
        gains -= weights[nearer] @ (kernel[nearer].clip(old, new) - old)
        coverage[nearer], gains[best] = new[:, 0], -np.inf
    return np.append(by_doubt[chosen], np.delete(by_doubt, chosen))


def without_copies(order: Array, texts: list[Text], labelled: Array) -> Array:
    """Drop the rows that are empty, or say the same as a labelled row or an earlier one."""
    firsts = first_of_copies(take(texts, np.append(labelled, order))) - len(labelled)
    return np.asarray(order[firsts[firsts >= 0]])


def first_to_label(
    embedder: Any, texts: list[Any], labels: list[Any], rng: np.random.Generator
) -> Array:
    """The order for a pile that has too few labels for a model: typical and varied texts first."""
    has_label = np.array([label is not None for label in labels])
    order = rng.permutation(np.flatnonzero(~has_label))
    if not len(order := without_copies(order, texts, np.flatnonzero(has_label))):
        raise ValueError("There is nothing to label: every text is empty, or has a label.")
    sample = take(texts, order[:_MOST_WITHOUT_LABELS])
    units = Reading.of(embedder, sample).standardised(np.arange(len(sample)))
    order[: len(sample)] = order[order_to_label(units, np.ones(len(sample)))]
    return order
