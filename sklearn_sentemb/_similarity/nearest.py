"""An index of texts: search by keywords and by meaning, match two tables, find duplicates."""

from dataclasses import KW_ONLY
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.preprocessing import normalize

from .._base.estimator import Estimator, parameters
from .._neighbors.cosines import NEARLY_ONE, automatic_threshold
from .._stored.state import Field
from .._text.containers import Text, as_rows, joined, read_texts, read_training_texts
from .._utils.arrays import Array, number_by_first, offsets_of, within
from .._utils.errors import check_memory, require
from .._utils.params import (
    AUTO,
    BOOLEAN,
    NONE,
    SHARE,
    Rule,
    integer,
    is_number,
    offering,
    options,
    unfitted_copy,
)
from .contents import Contents, are_blank, exact_hashes, has_text
from .matching import Matcher
from .relevance import N_JUDGED, mean_reciprocal_rank

Threshold = float | Literal["auto"] | None

_SCORES_AT_ONCE = 2**24
_COUNT = integer(1)
_TRANSFORMER = NONE | offering("a transformer", "transform")
MIN_SCORE = NONE | Rule("a score up to 1", lambda value: is_number(value) and -np.inf < value <= 1)
COSINE = Rule("a cosine, from -1 to 1", lambda value: is_number(value) and -1 <= value <= 1)


def _unit_vectors(embedder: Any, texts: list[Text]) -> Any:
    with config_context(transform_output="default"):
        rows = embedder.transform(texts)
    if sparse.issparse(rows):
        return normalize(sparse.csr_array(rows, dtype=np.float32))
    return normalize(np.require(rows, np.float32, ["C", "W", "O"]), copy=False)


@parameters
class NearestTexts(Estimator):
    """Search among texts by keywords and by meaning, match two tables, and find duplicates.

    It is stored without its texts. A text whose vector is zero has the cosine 0 with every other.
    While one thread changes the index, others may search: they see it before or after that.

    Parameters
    ----------
    embedder : transformer of texts, default=None
        It is cloned and fitted on the texts. A ``FrozenEstimator`` is used as it is. Sparse
        vectors, such as ``TfidfVectorizer``'s, stay sparse. With None, ``search`` is BM25 alone.
    query_embedder : transformer of texts, default=None
        Embeds the queries, for a model that wants another prompt for them. It is cloned and
        fitted on the texts too, unless it is frozen. None takes ``embedder``.
    n_neighbors : int, default=5
        How many texts ``search`` and ``kneighbors`` give, unless their caller says otherwise.
    keyword_weight : float, default=0.5
        The keywords' share of a score in ``search``, and the spelling's in ``match``. The rest is
        the embedder's cosine. You may change it after ``fit``.
    algorithm : {"exact", "approximate"}, default="exact"
        How ``kneighbors`` and duplicates by meaning are found. "approximate" needs dense vectors
        and the ``approximate`` extra. From 20,000 texts on it is faster, and may miss a few.
    verbose : bool, default=False
        Show the progress of each search by cosines.

    Attributes
    ----------
    embedder_, query_embedder_ : transformer or None
    n_texts_ : int
        How many rows there are, with the removed ones.

    Examples
    --------
    >>> index = NearestTexts().fit(["Paying by card", "My card is lost", "my card is lost!"])
    >>> scores, rows = index.search(["lost cards", "mortgage"], n_neighbors=2)
    >>> rows
    array([[ 1,  2],
           [-1, -1]])
    >>> index.duplicates()
    array([0, 1, 1])
    """

    embedder: Any = None
    _: KW_ONLY
    query_embedder: Any = None
    n_neighbors: int = 5
    keyword_weight: float = 0.5
    algorithm: str = "exact"
    verbose: bool = False

    _rules = {
        "embedder": _TRANSFORMER,
        "query_embedder": _TRANSFORMER,
        "n_neighbors": _COUNT,
        "keyword_weight": SHARE,
        "algorithm": options("exact", "approximate"),
    }
    _stored = {"contents": Field("_contents_", Contents.to_state, Contents.from_state)}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the texts. ``y`` may have their labels, for ``score`` and for the embedder."""
        with self._fitting():
            self._start(list(read_training_texts(X)), y)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add texts, at a cost that follows their number. Their rows follow the earlier ones.

        The embedder is fitted on the first texts alone, so that earlier vectors stay valid.
        """
        with self._fitting(resume=True):
            if not hasattr(self, "_contents_"):
                self._start(list(read_training_texts(X)), y)
            elif texts := list(read_texts(X)):
                self._add(self._contents_, texts, y)
        return self

    def remove(self, rows: Any) -> Self:
        """Forget the texts of these row numbers. The other rows keep theirs, and none is reused.

        A call takes time for the whole index, so remove many rows at once.
        """
        contents = self._contents()
        self._contents_ = contents.without(_read_row_numbers(rows, contents.n_rows))
        return self

    def _start(self, texts: list[Text], y: Any) -> None:
        if self.embedder is None and (self.query_embedder is not None or self._is_approximate):
            raise ValueError('query_embedder and algorithm="approximate" need an embedder.')
        # It is imported only once there are enough texts to use it, since it can upset PyTorch.
        if self._is_approximate and find_spec("faiss") is None:
            require("faiss", "approximate")
        self.embedder_, self.query_embedder_ = (
            None if (one := getattr(self, name)) is None else unfitted_copy(one, name).fit(texts, y)
            for name in ("embedder", "query_embedder")
        )
        self._add(Contents.empty(), texts, y)

    def _add(self, contents: Contents, texts: list[Text], y: Any) -> None:
        vectors = None if self.embedder_ is None else _unit_vectors(self.embedder_, texts)
        if self._is_approximate and sparse.issparse(vectors):
            raise ValueError('algorithm="approximate" needs an embedder of dense vectors.')
        self._contents_ = contents.with_texts(texts, vectors, y)

    def _contents(self) -> Contents:
        """A method must call this only once, since another thread may replace the contents."""
        self._check_fitted()
        contents: Contents = self._contents_
        return contents

    @property
    def _is_approximate(self) -> bool:
        return self.algorithm == "approximate"

    @property
    def n_texts_(self) -> int:
        """How many rows there are, with the removed ones."""
        return self._contents_.n_rows

    @property
    def vectors_(self) -> Any:
        """The fitted texts' vectors, at length 1: an array or a sparse matrix.

        A removed text has zeros.
        """
        if (contents := self._contents_).vectors is None:
            raise AttributeError("An index without an embedder has no vectors_.")
        if not sparse.issparse(rows := contents.vectors.rows):
            return contents.by_row(rows, 0)
        offsets = offsets_of(contents.by_row(np.diff(rows.indptr), 0)).astype(rows.indptr.dtype)
        return sparse.csr_array(
            (rows.data, rows.indices, offsets), (contents.n_rows, rows.shape[1])
        )

    def _embed(self, texts: list[Text], are_queries: bool = True) -> Any:
        rows = self._contents_.vector_index().rows
        has_own = are_queries and self.query_embedder_ is not None
        embedder = self.query_embedder_ if has_own else self.embedder_
        vectors = _unit_vectors(embedder, texts) if texts else rows[:0]
        if vectors.shape[1] != rows.shape[1]:
            raise ValueError(
                f"query_embedder gives {vectors.shape[1]} features, but embedder gave "
                f"{rows.shape[1]}. Both must embed into the same space."
            )
        if not sparse.issparse(vectors):
            vectors[~has_text(texts)] = 0
        return vectors

    def _count(self, n_neighbors: int | None) -> int:
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        _COUNT.check(count, "n_neighbors")
        return int(count)

    def search(
        self,
        queries: Any,
        n_neighbors: int | None = None,
        *,
        where: Any = None,
        min_score: float | None = None,
        return_cosines: bool = False,
    ) -> tuple[Array, ...]:
        """Find each query's best texts by BM25 and cosines together, the best first.

        Parameters
        ----------
        queries : iterable of str
        n_neighbors : int, default=None
            How many to find. None takes the constructor's.
        where : array-like of bool, default=None
            For each fitted text, whether it may be found.
        min_score : float, default=None
            Leave out the texts that score less.
        return_cosines : bool, default=False
            Also return each match's cosine. It needs an embedder.

        Returns
        -------
        scores : array of shape (n_queries, n_neighbors)
            BM25 on a scale from 0 to 1, mixed with the cosine by ``keyword_weight``. A score means
            the same for every query.
        rows : array of shape (n_queries, n_neighbors)
            Positions among the fitted texts. Where no further text shares a keyword or has a
            positive cosine, the row is -1 and the score is minus infinity.
        cosines : array of shape (n_queries, n_neighbors)
            Only with ``return_cosines``. It is NaN where the row is -1.
        """
        contents = self._contents()
        SHARE.check(self.keyword_weight, "keyword_weight")
        texts, count = list(read_texts(queries)), self._count(n_neighbors)
        MIN_SCORE.check(min_score, "min_score")
        mask = (
            None if where is None else _read_mask(where, contents.n_rows)[contents.numbers.values]
        )
        _check_size(len(texts), count)
        shape, count = (len(texts), count), min(count, contents.n_texts)
        scores, rows = np.full(shape, -np.inf, np.float32), np.full(shape, -1)
        cosines = np.empty(shape, np.float32)
        weight = contents.keyword_share(float(self.keyword_weight))
        step = _SCORES_AT_ONCE // max(count if weight == 1 else contents.n_texts, 1) + 1
        for start in range(0, len(texts) if count else 0, step):
            some, block = texts[start : start + step], (slice(start, start + step), slice(count))
            vectors = self._embed(some) if weight < 1 or return_cosines else None
            scores[block], rows[block] = contents.best(some, vectors, weight, count, mask)
            if return_cosines:
                cosines[block] = contents.cosines(vectors, rows[block])
        if min_score is not None:
            rows[scores < min_score] = -1
        scores[rows < 0], rows = -np.inf, contents.numbered(rows)
        if return_cosines:
            return scores, rows, np.where(rows < 0, np.nan, cosines)
        return scores, rows

    def score(self, X: Any, y: Any) -> float:
        """Return the mean reciprocal rank of the first right answer, within ten results.

        ``y`` has a label for each query in ``X``, or a list of labels. A text is a right answer if
        it got that label in ``fit``. If it got none, its label is its row number.
        """
        contents, rows = self._contents(), self.search(X, N_JUDGED)[1]
        labels = contents.by_row(known := contents.labels.values, 0)
        return mean_reciprocal_rank([labels[one[one >= 0]] for one in rows], y, known)

    def match(
        self, texts: Any, *, one_to_one: bool = False, min_score: float | None = None
    ) -> tuple[Array, Array]:
        """Find each text's best partner among the fitted ones, as in two tables of products.

        Parameters
        ----------
        texts : iterable of str
        one_to_one : bool, default=False
            Give each fitted text to one partner at most, so that all pairs together score best.
        min_score : float, default=None
            Texts that score less are no partners.

        Returns
        -------
        scores : array of shape (n_texts,)
            The cosine of the two texts' words and character n-grams, mixed with the embedder's by
            ``keyword_weight``. It is 1 only for equal texts, and minus infinity without a partner.
        rows : array of shape (n_texts,)
            Positions among the fitted texts, or -1.
        """
        contents, texts = self._contents(), list(read_texts(texts))
        SHARE.check(self.keyword_weight, "keyword_weight")
        BOOLEAN.check(one_to_one, "one_to_one")
        MIN_SCORE.check(min_score, "min_score")
        share = contents.keyword_share(float(self.keyword_weight))
        vectors = self._embed(texts, are_queries=False) if share < 1 else None
        matcher = Matcher(contents, texts, vectors, share, min_score or 0, self._is_approximate)
        scores, rows = matcher.match(np.flatnonzero(has_text(texts)), one_to_one)
        return scores, contents.numbered(rows)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest fitted texts by their cosines alone, the nearest first.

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
            Positions among the fitted texts. A removed text has -1, at an infinite distance.
        """
        contents = self._contents()
        count, n_others = self._count(n_neighbors), max(contents.n_texts - (X is None), 0)
        if count > n_others:
            raise ValueError(f"n_neighbors is {count}, but there are {n_others} texts to find.")
        index = contents.vector_index()
        queries = index.rows if X is None else self._embed(list(read_texts(X)))
        _check_size(queries.shape[0], count)
        cosines, indices = index.nearest(
            queries, count + (X is None), self._is_approximate, self.verbose
        )
        if X is None:
            cosines, indices = without_own_row(cosines, indices)
        distances, indices = np.clip(1 - cosines, 0, 2), contents.numbered(indices)
        if X is None:
            distances, indices = contents.by_row(distances, np.inf), contents.by_row(indices, -1)
        return (distances, indices) if return_distance else indices

    def duplicates(self, threshold: Threshold = None) -> Array:
        """Give each fitted text a group number, which duplicates share.

        Parameters
        ----------
        threshold : float, "auto" or None, default=None
            With None, duplicates say the same: they differ only in what is known to be harmless,
            such as spacing, final marks, the case of ordinary words and typos in long ones. A
            number matches by meaning: each text's cosine similarity with the first text of its
            group reaches it. "auto" takes such a number from the embedder's own cosines, and at
            least 0.9. Equal texts always share a group, but a blank text duplicates nothing.

        Returns
        -------
        array of shape (n_texts,)
            Groups are numbered from 0, in the order of their first texts. A removed text has -1.
        """
        contents = self._contents()
        return contents.by_row(self._groups(contents, threshold), -1)

    def _groups(self, contents: Contents, threshold: Threshold) -> Array:
        if threshold is None and contents.duplicates:
            return contents.duplicates.groups(contents.n_texts)
        cosine, hashes = _least_cosine(contents, threshold), contents.text_hashes.values
        groups, filled = np.arange(len(hashes)), np.flatnonzero(~are_blank(hashes))
        numbers = number_by_first(hashes[filled])
        firsts = filled[np.unique(numbers, return_index=True)[1]]
        index = contents.vector_index()
        groups[filled] = index.leaders(firsts, cosine, self._is_approximate, self.verbose)[numbers]
        return number_by_first(groups)

    def duplicates_of(self, X: Any, threshold: Threshold = None) -> Array:
        """Find the fitted text that each new text duplicates, as in a check for leaked test rows.

        ``threshold`` means what it does in ``duplicates``. The result has a position among the
        fitted texts for each new one, or -1. Nothing is added to the index.
        """
        contents, texts = self._contents(), list(read_texts(X))
        strings = list(map(joined, texts))
        if threshold is None and contents.duplicates:
            return contents.numbered(contents.duplicates.find(strings, contents.n_texts))
        cosine, known = _least_cosine(contents, threshold), contents.text_hashes.values
        if not len(known):
            return np.full(len(texts), -1)
        hashes = exact_hashes(strings)
        _, firsts, places = np.unique(np.r_[known, hashes], return_index=True, return_inverse=True)
        equal = firsts[places[len(known) :]]  # It is past the fitted texts if none is equal.
        cosines, rows = contents.vector_index().nearest(
            self._embed(texts, are_queries=False), 1, self._is_approximate, self.verbose
        )
        near = np.where(cosines[:, 0] >= cosine, rows[:, 0], -1)
        found = np.where(equal < len(known), equal, near)
        return contents.numbered(np.where(are_blank(hashes) | are_blank(known[found]), -1, found))


def _check_size(n_queries: int, count: int) -> None:
    """A score and a row take the memory of three floats."""
    check_memory(3.0 * n_queries * count, "the results", n_neighbors=count)


def _read_mask(where: Any, n_texts: int) -> Array:
    mask = where if isinstance(where, np.ndarray) else np.array(as_rows(where))
    if mask.shape != (n_texts,) or mask.dtype != bool:
        raise ValueError(
            f"where must have True or False for each of the {n_texts:,} texts, but has "
            f"{mask.size:,} values of type {mask.dtype}."
        )
    return mask


def _read_row_numbers(rows: Any, n_rows: int) -> Array:
    numbers = np.ravel(list(rows) if isinstance(rows, set) else rows)
    if len(numbers) and not (numbers.dtype.kind in "iu" and within(numbers, 0, n_rows)):
        raise ValueError(
            f"rows must be row numbers from 0 to {n_rows - 1:,}, but is {rows!r:.60}. For a mask, "
            "pass np.flatnonzero(mask)."
        )
    return numbers


def _least_cosine(contents: Contents, threshold: Threshold) -> float:
    """An index of vectors alone cannot tell what says the same, so None means "auto" for it."""
    (NONE | AUTO | COSINE).check(threshold, "threshold")
    rows = contents.vector_index().rows
    if not contents.n_texts:
        return NEARLY_ONE
    if threshold is None or threshold == "auto":
        firsts = np.sort(np.unique(contents.text_hashes.values, return_index=True)[1])
        threshold = automatic_threshold(rows if len(firsts) == contents.n_texts else rows[firsts])
    return min(threshold, NEARLY_ONE)


def without_own_row(scores: Array, rows: Array, *more: Array) -> list[Array]:
    """Drop each fitted text from the results of the search for it."""
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # The text was not found, as copies came first.
    return [one[is_other].reshape(len(rows), -1) for one in (scores, rows, *more)]
