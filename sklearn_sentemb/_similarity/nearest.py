"""Search among texts, and find their duplicates."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.preprocessing import normalize

from .._base.embedder import read_training_texts
from .._base.estimator import Estimator
from .._text.containers import Texts, count_texts, read_texts
from .._utils.params import NONE, Rule, integer, is_number, offering
from .._utils.stored import Format
from .._utils.typing import Array
from .cosines import linked_groups, nearest

_TRANSFORMER = offering("a transformer", "transform")
_COSINE = Rule("a cosine, from -1 to 1", lambda value: is_number(value) and -1 <= value <= 1)


def _unit_vectors(embedder: Any, texts: Texts) -> Any:
    with config_context(transform_output="default"):
        rows = embedder.transform(texts)
    if sparse.issparse(rows):
        return normalize(sparse.csr_array(rows, dtype=np.float32))
    return normalize(np.ascontiguousarray(rows, np.float32))


class NearestTexts(Estimator):
    """Find the texts nearest to a query, and groups of near duplicates, by any embedder's cosine.

    The search is exact. It works in blocks, so it needs little memory beyond the vectors. A text
    whose vector is zero has the cosine 0 with every other.

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted on the texts. A ``FrozenEstimator`` is used as it is. Sparse
        vectors, such as ``TfidfVectorizer``'s, stay sparse.
    query_embedder : transformer of texts, default=None
        Embeds the queries, for a model that wants another prompt for them. It is cloned and
        fitted on the texts too, unless it is frozen. None takes ``embedder``.
    n_neighbors : int, default=5
        How many texts ``kneighbors`` gives, unless its caller says otherwise.
    verbose : bool, default=False
        Show the progress of each search.

    Attributes
    ----------
    embedder_, query_embedder_ : transformer
    vectors_ : array or sparse matrix of shape (n_texts, n_features)
        The fitted texts' vectors, at length 1.

    Examples
    --------
    >>> from sklearn_sentemb import MeanEmbedder
    >>> embedder = MeanEmbedder({"cat": [1, 0], "kitten": [4, 3], "tax": [0, 1]})
    >>> index = NearestTexts(embedder).fit(["tax", "cat", "Cat!"])
    >>> index.kneighbors(["kitten"], n_neighbors=2, return_distance=False)
    array([[1, 2]])
    >>> index.duplicates(0.9)
    array([0, 1, 1])
    """

    _rules = {
        "embedder": _TRANSFORMER,
        "query_embedder": NONE | _TRANSFORMER,
        "n_neighbors": integer(1),
    }
    _format = Format()

    def __init__(
        self,
        embedder: Any,
        *,
        query_embedder: Any = None,
        n_neighbors: int = 5,
        verbose: bool = False,
    ) -> None:
        self.embedder = embedder
        self.query_embedder = query_embedder
        self.n_neighbors = n_neighbors
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed the texts to search among. ``y`` goes to an embedder that learns from labels."""
        with self._fitting():
            texts = read_training_texts(X)
            self.embedder_ = clone(self.embedder).fit(texts, y)
            self.query_embedder_ = None
            if self.query_embedder is not None:
                self.query_embedder_ = clone(self.query_embedder).fit(texts, y)
            self.vectors_ = _unit_vectors(self.embedder_, texts)
        return self

    def _embed_queries(self, X: Any) -> Any:
        if not count_texts(texts := read_texts(X)):
            return self.vectors_[:0]
        embedder = self.embedder_ if self.query_embedder_ is None else self.query_embedder_
        queries = _unit_vectors(embedder, texts)
        if queries.shape[1] != self.vectors_.shape[1]:
            raise ValueError(
                f"query_embedder gives {queries.shape[1]} features, but embedder gave "
                f"{self.vectors_.shape[1]}. Both must embed into the same space."
            )
        return queries

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest fitted texts, the nearest first.

        Parameters
        ----------
        X : iterable of str, default=None
            The queries. None takes the fitted texts, each of which is then not its own neighbour.
        n_neighbors : int, default=None
            How many to find. None takes the constructor's.
        return_distance : bool, default=True
            If False, return the indices alone.

        Returns
        -------
        distances : array of shape (n_queries, n_neighbors)
            One minus the cosine.
        indices : array of shape (n_queries, n_neighbors)
            Positions among the fitted texts.
        """
        self._check_fitted()
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        integer(1).check(count, "n_neighbors")
        n_others = self.vectors_.shape[0] - (X is None)
        if count > n_others:
            raise ValueError(f"n_neighbors is {count}, but there are {n_others} texts to find.")
        if X is None:
            cosines, indices = self._nearest_others(count)
        else:
            cosines, indices = nearest(self._embed_queries(X), self.vectors_, count, self.verbose)
        return (np.clip(1 - cosines, 0, 2), indices) if return_distance else indices

    def _nearest_others(self, count: int) -> tuple[Array, Array]:
        cosines, indices = nearest(self.vectors_, self.vectors_, count + 1, self.verbose)
        is_other = indices != np.arange(len(indices))[:, None]
        is_other[is_other.all(axis=1), -1] = False  # Its copies crowded the text itself out.
        return cosines[is_other].reshape(-1, count), indices[is_other].reshape(-1, count)

    def duplicates(self, threshold: float = 0.9) -> Array:
        """Give each fitted text a group number, which near duplicates share.

        Parameters
        ----------
        threshold : float, default=0.9
            Texts whose cosine similarity reaches it share a group, and so do texts that a chain
            of such pairs links.

        Returns
        -------
        array of shape (n_texts,)
            Groups are numbered from 0, in the order of their first texts.
        """
        self._check_fitted()
        _COSINE.check(threshold, "threshold")
        return linked_groups(self.vectors_, threshold, self.verbose).astype(np.intp)
