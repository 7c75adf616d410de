"""Search among texts by exact cosines, one tile at a time, and find their duplicates."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

from .._base.estimator import Estimator, parameters
from .._stored.state import Field
from .._text.containers import Texts, count_texts, number_distinct, read_texts, read_training_texts
from .._utils.arrays import Array
from .._utils.params import AUTO, NONE, Rule, integer, is_number, offering, unfitted_copy
from .copies import number_duplicates

_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 512, 16_384
_TILE = 2048
_NEARLY_ONE = 1 - 1e-5  # Rounding can leave equal rows' cosine just below 1.
_ROWS_SAMPLED, _TYPICAL_NEIGHBOUR, _SHARE_OF_DISTANCE = 500, 10, 0.15

_TRANSFORMER = offering("a transformer", "transform")
_COSINE = Rule("a cosine, from -1 to 1", lambda value: is_number(value) and -1 <= value <= 1)


def _cosines(left: Any, right: Any) -> Array:
    product = left @ right.T
    return np.asarray(product.toarray() if sparse.issparse(product) else product)


def _highest(values: Array, count: int) -> Array:
    """The places of each row's highest values, in no order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def _nearest_in_block(queries: Any, rows: Any, count: int) -> tuple[Array, Array]:
    found_cosines, found_places = [], []
    for start in range(0, rows.shape[0], _ROWS_AT_ONCE):
        tile = _cosines(queries, rows[start : start + _ROWS_AT_ONCE])
        best = _highest(tile, count)
        found_cosines.append(np.take_along_axis(tile, best, axis=1))
        found_places.append(best + start)
    cosines, places = np.hstack(found_cosines), np.hstack(found_places)
    order = np.lexsort((places, -cosines))[:, :count]
    return np.take_along_axis(cosines, order, axis=1), np.take_along_axis(places, order, axis=1)


def nearest(queries: Any, rows: Any, count: int, verbose: bool) -> tuple[Array, Array]:
    """For each query, the cosines and places of the nearest rows, the nearest first."""
    n_queries = queries.shape[0]
    cosines = np.empty((n_queries, count), np.float32)
    places = np.empty((n_queries, count), np.intp)
    with tqdm(total=n_queries, desc="searching", unit="text", disable=not verbose) as bar:
        for start in range(0, n_queries, _QUERIES_AT_ONCE):
            block = slice(start, start + _QUERIES_AT_ONCE)
            cosines[block], places[block] = _nearest_in_block(queries[block], rows, count)
            bar.update(len(places[block]))
    return cosines, places


def _nearest_leaders(block: Any, rows: Any, leaders: Array, threshold: float) -> Array:
    """For each row of the block, the nearest leader that reaches the threshold, or -1."""
    found, best = np.full(block.shape[0], -1), np.full(block.shape[0], -np.inf)
    for start in range(0, len(leaders), _TILE):
        some = leaders[start : start + _TILE]
        tile = _cosines(block, rows[some])
        cosines = tile.max(axis=1)
        is_nearer = (cosines >= threshold) & (cosines > best)
        found[is_nearer], best[is_nearer] = some[tile[is_nearer].argmax(axis=1)], cosines[is_nearer]
    return found


def leader_groups(rows: Any, threshold: float, verbose: bool) -> Array:
    """Each row's leader: an earlier leader whose cosine reaches the threshold, or else itself."""
    n_rows, threshold = rows.shape[0], min(threshold, _NEARLY_ONE)
    groups = np.arange(n_rows)
    for top in tqdm(range(0, n_rows, _TILE), desc="comparing", unit="block", disable=not verbose):
        block, leaders = rows[top : top + _TILE], np.flatnonzero(groups[:top] == np.arange(top))
        found = _nearest_leaders(block, rows, leaders, threshold)
        is_leader = found < 0
        is_near = np.tril(_cosines(block, block) >= threshold, k=-1)
        for row in np.flatnonzero(is_leader & is_near.any(axis=1)):
            if len(earlier := np.flatnonzero(is_near[row] & is_leader)):
                found[row], is_leader[row] = top + earlier[0], False
        groups[top : top + _TILE][~is_leader] = found[~is_leader]
    return groups


def automatic_threshold(rows: Any) -> float:
    """A cosine that is far higher than those of a typical row's neighbours, and at least 0.9.

    Some embedders give all texts of a topic, or all texts, cosines close to 1.
    """
    n_rows = rows.shape[0]
    sample = rows[np.arange(0, n_rows, n_rows // _ROWS_SAMPLED + 1)]
    cosines, _ = nearest(sample, rows, min(_TYPICAL_NEIGHBOUR + 1, n_rows), verbose=False)
    return max(0.9, 1 - _SHARE_OF_DISTANCE * (1 - float(np.median(cosines[:, -1]))))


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
