"""Cut the graph of texts' neighbours into groups, and choose their number."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from .._neighbors.graph import mean_over, neighbour_graph
from .._utils.arrays import Array, unit_rows

_NEIGHBOURS, _SMOOTHINGS = 10, 12
_SMOOTH_WIDTH = 96  # Smoothing leaves few directions, and Ward's method is slow on many.
_SPELLING_WEIGHT = 0.7
_COUNTS_TRIED, _FEWEST_IN_A_GROUP = 40, 5
_MODULARITY_WEIGHT = 0.25


def memberships(groups: Array) -> sparse.csr_array:
    """A row for each group, with a 1 for each of its texts."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def _silhouette(units: Array, groups: Array) -> float:
    """By cosine distance, for which the groups' sums spare comparing all pairs."""
    sizes, own = np.bincount(groups), (np.arange(len(groups)), groups)
    cosines = units @ (memberships(groups) @ units).T
    inside = 1 - (cosines[own] - 1) / np.maximum(sizes[groups] - 1, 1)
    cosines[own] = -np.inf
    outside = 1 - (cosines / sizes).max(axis=1)
    widths = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-6)
    return float(np.mean(widths * (sizes[groups] > 1)))


def _modularity(graph: sparse.csr_array, groups: Array) -> float:
    """The share of the links that stay within a group, less the share that would by chance."""
    members = memberships(groups)
    links = members @ graph @ members.T / graph.sum()
    return float(links.trace() - np.square(links.sum(axis=1)).sum())


def find_groups(units: Array, spellings: Array, count: int | None) -> Array:
    """Each text's group, from two kinds of centred unit vectors. None lets it choose the count."""
    smooth = np.hstack([units, _SPELLING_WEIGHT * spellings])
    graph = neighbour_graph(smooth, _NEIGHBOURS).astype(np.float32)
    own = smooth
    for _ in range(_SMOOTHINGS):
        smooth = unit_rows(mean_over(graph, smooth))
    smooth += 1e-3 * own  # Texts with the same neighbours can then still be parted.
    smooth = PCA(min(_SMOOTH_WIDTH, *smooth.shape), random_state=0).fit_transform(smooth)
    tree = linkage(smooth, "ward")

    def cut(count: int) -> Array:
        return np.asarray(fcluster(tree, count, "maxclust") - 1)

    def quality(groups: Array) -> float:
        """Where the silhouette finds no structure, modularity asks for a moderate count."""
        return _silhouette(units, groups) + _MODULARITY_WEIGHT * _modularity(graph, groups)

    most = max(min(2 * len(units) ** 0.5, len(units) / _FEWEST_IN_A_GROUP), 2)
    counts = np.unique(np.geomspace(2, most, _COUNTS_TRIED).round().astype(int))
    members = memberships(cut(count) if count else max(map(cut, counts), key=quality))
    centres = members @ smooth / members.sum(axis=1)[:, None]
    return np.asarray(KMeans(len(centres), init=centres).fit_predict(smooth))
