"""Search among texts, and find their duplicates."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.preprocessing import normalize

from .._base.embedder import read_training_texts
from .._base.estimator import Estimator, parameters
from .._text.containers import Texts, count_texts, number_distinct, read_texts
from .._utils.nested import unfitted_copy
from .._utils.params import AUTO, NONE, Rule, integer, is_number, offering
from .._utils.stored import Field, Format, State
from .._utils.typing import Array
from .copies import number_duplicates
from .cosines import automatic_threshold, leader_groups, nearest

_TRANSFORMER = offering("a transformer", "transform")
_COSINE = Rule("a cosine, from -1 to 1", lambda value: is_number(value) and -1 <= value <= 1)


def _from_1(state: State) -> State:
    """Version 1 knew its texts only by their vectors."""
    if "vectors_" not in state:
        return state
    declared = {"text_numbers": np.arange(state["vectors_"].shape[0]), "duplicates": None}
    return {**state, "_declared": declared}


def _unit_vectors(embedder: Any, texts: Texts) -> Any:
    with config_context(transform_output="default"):
        rows = embedder.transform(texts)
    if sparse.issparse(rows):
        return normalize(sparse.csr_array(rows, dtype=np.float32))
    return normalize(np.ascontiguousarray(rows, np.float32))


@parameters
class NearestTexts(Estimator):
    """Find the texts nearest to a query by any embedder's cosine, and groups of duplicates.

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
    >>> index.duplicates()
    array([0, 1, 1])
    """

    embedder: Any
    _: KW_ONLY
    query_embedder: Any = None
    n_neighbors: int = 5
    verbose: bool = False

    _rules = {
        "embedder": _TRANSFORMER,
        "query_embedder": NONE | _TRANSFORMER,
        "n_neighbors": integer(1),
    }
    _format = Format(_from_1)
    _stored = {
        "text_numbers": "_text_numbers_",
        "duplicates": Field("_find_duplicates_", lambda find: find(), lambda found: lambda: found),
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed the texts to search among. ``y`` goes to an embedder that learns from labels."""
        with self._fitting():
            texts = read_training_texts(X)
            self.embedder_ = unfitted_copy(self.embedder, "embedder").fit(texts, y)
            self.query_embedder_ = None
            if self.query_embedder is not None:
                query_embedder = unfitted_copy(self.query_embedder, "query_embedder")
                self.query_embedder_ = query_embedder.fit(texts, y)
            self.vectors_ = _unit_vectors(self.embedder_, texts)
            distinct, self._text_numbers_ = number_distinct(texts)
            # Left until it is needed, since it is slower than most embedders. Only its result is
            # ever stored, and not the texts.
            self._find_duplicates_: Callable[[], Array | None]
            self._find_duplicates_ = cache(partial(number_duplicates, distinct))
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

    def duplicates(self, threshold: float | Literal["auto"] | None = None) -> Array:
        """Give each fitted text a group number, which duplicates share.

        Parameters
        ----------
        threshold : float, "auto" or None, default=None
            With None, duplicates say the same: they differ only in case, spacing, punctuation and
            typos in long words. A number matches by meaning: each text's cosine similarity with
            the first text of its group reaches it. "auto" takes such a number from the embedder's
            own cosines, and at least 0.9. Equal texts always share a group.

        Returns
        -------
        array of shape (n_texts,)
            Groups are numbered from 0, in the order of their first texts.
        """
        self._check_fitted()
        (NONE | AUTO | _COSINE).check(threshold, "threshold")
        if threshold is not None:
            groups = self._groups_by_meaning(threshold)
        elif (found := self._find_duplicates_()) is not None:
            groups = found
        else:
            groups = self._groups_by_meaning("auto")  # It was stored without its duplicates.
        numbers: Array = groups[self._text_numbers_].astype(np.intp)
        return numbers

    def _groups_by_meaning(self, threshold: float | Literal["auto"]) -> Array:
        """A group number for each distinct text."""
        firsts = np.unique(self._text_numbers_, return_index=True)[1]
        rows = self.vectors_ if len(firsts) == self.vectors_.shape[0] else self.vectors_[firsts]
        cosine = automatic_threshold(rows) if threshold == "auto" else threshold
        return np.unique(leader_groups(rows, cosine, self.verbose), return_inverse=True)[1]
