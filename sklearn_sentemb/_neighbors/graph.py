"""The k-nearest-neighbour graph of texts, for label propagation and clustering."""

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, unit_rows
from .cosines import nearest

_TEXTS_PER_NEIGHBOUR = 20
_ROUNDS, _KEPT = 20, 0.1  # Of propagation, and the weight of a text's own prediction.
_STRENGTHS = 0, 0.25, 0.5, 0.75, 1


def centred(vectors: Array) -> Array:
    units = unit_rows(vectors)
    return unit_rows(units - units.mean(axis=0))


def neighbour_graph(vectors: Array, n_neighbours: int = 15) -> sparse.csr_array:
    """The symmetric graph of each text's nearest neighbours. A small set gets fewer of them."""
    n_texts, units = len(vectors), centred(vectors)
    count = min(n_neighbours, n_texts // _TEXTS_PER_NEIGHBOUR) + 1  # With the text itself.
    places = nearest(units, units, count, verbose=False)[1]
    offsets = np.arange(n_texts + 1) * count
    links = sparse.csr_array((np.ones(places.size), places.ravel(), offsets), (n_texts, n_texts))
    return links + links.T


def mean_over(graph: sparse.csr_array, values: Array) -> Array:
    return np.asarray(graph @ values / graph.sum(axis=1)[:, None])


def spread(probabilities: Array, graph: sparse.csr_array, is_given: Array) -> Array:
    """Label propagation: average each text's probabilities with its neighbours', unless given."""
    found = probabilities
    for _ in range(_ROUNDS):
        found = _KEPT * probabilities + (1 - _KEPT) * mean_over(graph, found)
        found[is_given] = probabilities[is_given]
    return found


def _reweighted(probabilities: Array, factors: Array) -> Array:
    scaled = probabilities * factors
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))


def _cohesion(probabilities: Array, graph: sparse.csr_array) -> float:
    """How far above chance neighbours share their predicted class, averaged over the classes."""
    chosen = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    shares = chosen.mean(axis=0).clip(1e-9, 1 - 1e-9)
    inside = (chosen * mean_over(graph, chosen)).mean(axis=0) / shares
    return float(np.mean((inside - shares) / (1 - shares)))


def rebalanced(probabilities: Array, graph: sparse.csr_array) -> Array:
    """Shift the predictions towards equal class shares, as far as neighbours then agree more.

    A model of few labels often favours one class. If a class is truly rare, enlarging it would
    split another class's cluster, so nothing changes.
    """
    factors = np.ones(probabilities.shape[1])
    for _ in range(50):
        factors /= (_reweighted(probabilities, factors).mean(axis=0) + 1e-12) * len(factors)
    candidates = (_reweighted(probabilities, factors**strength) for strength in _STRENGTHS)
    return max(candidates, key=lambda candidate: _cohesion(candidate, graph))
