"""What texts' nearest neighbours say about their classes, and about which of them to label."""

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, unit_rows
from .cosines import nearest

_NEIGHBOURS, _TEXTS_PER_NEIGHBOUR = 15, 20
_ROUNDS, _KEPT = 20, 0.1  # Of spreading, and the share of its first opinion that a text keeps.
_STRENGTHS = 0, 0.25, 0.5, 0.75, 1
_MOST_CHOSEN = 2000
_LEFT_TO_LEARN = 0.1  # Of a text's doubt, once a neighbour has a label.


def centred(vectors: Array) -> Array:
    units = unit_rows(vectors)
    return unit_rows(units - units.mean(axis=0))


def neighbour_graph(vectors: Array) -> sparse.csr_array:
    """Each text's links to its nearest others and theirs to it. Few texts have few links."""
    n_texts, units = len(vectors), centred(vectors)
    count = min(_NEIGHBOURS, n_texts // _TEXTS_PER_NEIGHBOUR) + 1  # With the text itself.
    places = nearest(units, units, count, verbose=False)[1]
    offsets = np.arange(n_texts + 1) * count
    links = sparse.csr_array((np.ones(places.size), places.ravel(), offsets), (n_texts, n_texts))
    return links + links.T


def _mean_over(graph: sparse.csr_array, values: Array) -> Array:
    return np.asarray(graph @ values / graph.sum(axis=1)[:, None])


def spread(probabilities: Array, graph: sparse.csr_array, is_given: Array) -> Array:
    """Let neighbours share their opinions. Those of the labelled texts stay as they are."""
    found = probabilities
    for _ in range(_ROUNDS):
        found = _KEPT * probabilities + (1 - _KEPT) * _mean_over(graph, found)
        found[is_given] = probabilities[is_given]
    return found


def _reweighted(probabilities: Array, factors: Array) -> Array:
    scaled = probabilities * factors
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))


def _cohesion(probabilities: Array, graph: sparse.csr_array) -> float:
    """How much more often than by chance a text's neighbours have its class, for the mean class."""
    chosen = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    shares = chosen.mean(axis=0).clip(1e-9, 1 - 1e-9)
    inside = (chosen * _mean_over(graph, chosen)).mean(axis=0) / shares
    return float(np.mean((inside - shares) / (1 - shares)))


def rebalanced(probabilities: Array, graph: sparse.csr_array) -> Array:
    """Move towards equal class shares, as far as that cuts the graph more cleanly.

    A model of few labels often favours one class. Where a class is truly rare, to enlarge it would
    cut through another one's texts, so nothing changes.
    """
    factors = np.ones(probabilities.shape[1])
    for _ in range(50):
        factors /= (_reweighted(probabilities, factors).mean(axis=0) + 1e-12) * len(factors)
    candidates = (_reweighted(probabilities, factors**strength) for strength in _STRENGTHS)
    return max(candidates, key=lambda candidate: _cohesion(candidate, graph))


def order_to_label(doubts: Array, graph: sparse.csr_array, is_given: Array) -> Array:
    """The unlabelled texts: first those that speak for the most doubt, and not for each other's."""
    links, left = graph.sign(), np.where(is_given, 0, doubts)
    left[links @ is_given > 0] *= _LEFT_TO_LEARN
    is_open, chosen = ~is_given, []
    for _ in range(min(_MOST_CHOSEN, int(is_open.sum()))):
        gains = np.where(is_open, left * (links @ left), -1)
        chosen.append(text := int(gains.argmax()))
        is_open[text], left[text] = False, 0
        left[links.indices[links.indptr[text] : links.indptr[text + 1]]] *= _LEFT_TO_LEARN
    rest = np.flatnonzero(is_open)
    return np.append(chosen, rest[np.argsort(-doubts[rest], kind="stable")]).astype(int)
