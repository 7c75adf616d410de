"""The k-nearest-neighbour graph of texts, for label propagation and active learning."""

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, unit_rows
from .cosines import nearest

_NEIGHBOURS, _TEXTS_PER_NEIGHBOUR = 15, 20
_ROUNDS, _KEPT = 20, 0.1  # Of propagation, and the weight of a text's own prediction.
_STRENGTHS = 0, 0.25, 0.5, 0.75, 1
_MOST_CHOSEN = 2000
_DISCOUNT = 0.1  # The factor on a text's uncertainty once a neighbour has a label.


def centred(vectors: Array) -> Array:
    units = unit_rows(vectors)
    return unit_rows(units - units.mean(axis=0))


def neighbour_graph(vectors: Array) -> sparse.csr_array:
    """The symmetric graph of each text's nearest neighbours. A small set gets fewer of them."""
    n_texts, units = len(vectors), centred(vectors)
    count = min(_NEIGHBOURS, n_texts // _TEXTS_PER_NEIGHBOUR) + 1  # With the text itself.
    places = nearest(units, units, count, verbose=False)[1]
    offsets = np.arange(n_texts + 1) * count
    links = sparse.csr_array((np.ones(places.size), places.ravel(), offsets), (n_texts, n_texts))
    return links + links.T


def _mean_over(graph: sparse.csr_array, values: Array) -> Array:
    return np.asarray(graph @ values / graph.sum(axis=1)[:, None])


def spread(probabilities: Array, graph: sparse.csr_array, is_given: Array) -> Array:
    """Label propagation: average each text's probabilities with its neighbours', unless given."""
    found = probabilities
    for _ in range(_ROUNDS):
        found = _KEPT * probabilities + (1 - _KEPT) * _mean_over(graph, found)
        found[is_given] = probabilities[is_given]
    return found


def _reweighted(probabilities: Array, factors: Array) -> Array:
    scaled = probabilities * factors
    return np.asarray(scaled / scaled.sum(axis=1, keepdims=True))


def _cohesion(probabilities: Array, graph: sparse.csr_array) -> float:
    """How far above chance neighbours share their predicted class, averaged over the classes."""
    chosen = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    shares = chosen.mean(axis=0).clip(1e-9, 1 - 1e-9)
    inside = (chosen * _mean_over(graph, chosen)).mean(axis=0) / shares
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


def order_to_label(uncertainties: Array, graph: sparse.csr_array, is_given: Array) -> Array:
    """The unlabelled texts, the most useful to label first.

    A text is useful if both it and its neighbours are uncertain. Once it is chosen, its neighbours
    count as less uncertain, so the next choice comes from another part of the graph.
    """
    links, left = graph.sign(), np.where(is_given, 0, uncertainties)
    left[links @ is_given > 0] *= _DISCOUNT
    is_open, chosen = ~is_given, []
    for _ in range(min(_MOST_CHOSEN, int(is_open.sum()))):
        gains = np.where(is_open, left * (links @ left), -1)
        chosen.append(text := int(gains.argmax()))
        is_open[text], left[text] = False, 0
        left[links.indices[links.indptr[text] : links.indptr[text + 1]]] *= _DISCOUNT
    rest = np.flatnonzero(is_open)
    return np.append(chosen, rest[np.argsort(-uncertainties[rest], kind="stable")]).astype(int)
