"""The estimator that says what is in a pile of texts."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import ClusterMixin
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from .._base.estimator import Estimator, parameters
from .._linear.ngrams import NgramVectorizer
from .._neighbors.copies import first_of_copies
from .._neighbors.cosines import nearest
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._stored.state import Field
from .._text.containers import number_distinct, read_texts, read_training_texts, take
from .._utils.arrays import Array, Seed, unit_rows
from .._utils.params import AUTO, NONE, auto, generator, inheriting_copy, integer, offering
from .groups import find_groups, memberships
from .keywords import find_keywords

FEWEST_TEXTS = 5
_MOST_TEXTS = 10_000  # The groups are found in a sample, since Ward's method compares all pairs.
_MOST_CHARACTERS = 1_500_000  # Of the whole sample, for its spellings and keywords.
_WIDTH, _MOST_COLUMNS = 256, 20_000
_TEXTS_IN_A_LANDMARK = 3  # So that the model keeps no single text's vector.
_N_EXEMPLARS = 5
_TEXTS_AT_ONCE = 2**12


class Projection(NamedTuple):
    """From dense or sparse rows to narrow, centred unit vectors."""

    columns: Array
    directions: Array
    centre: Array

    @classmethod
    def of(cls, rows: Any) -> Self:
        n_filled = np.ravel((rows != 0).sum(axis=0))
        columns = np.sort(np.argsort(-n_filled, kind="stable")[:_MOST_COLUMNS])
        rows = normalize(rows)[:, columns]
        directions = randomized_svd(rows, _WIDTH, n_iter=2, random_state=0)[2].T.astype(np.float32)
        return cls(columns, directions, (rows @ directions).mean(axis=0))

    def units(self, rows: Any) -> Array:
        narrow = normalize(rows)[:, self.columns] @ self.directions - self.centre
        return unit_rows(narrow.astype(np.float32))


def _spellings(texts: list[str]) -> Array:
    """Shared rare words link texts that an embedder takes for only roughly alike."""
    texts = [f"{text} 0" for text in texts]  # Some piles have no word at all, but only marks.
    rows = NgramVectorizer(ngram_range=None).fit_transform(texts)
    return Projection.of(rows).units(rows)


def _landmarks(units: Array, groups: Array) -> Array:
    """For each text, the mean direction of itself and its nearest within its group."""
    landmarks = units.copy()
    for group in np.unique(groups):
        members = units[groups == group]
        places = nearest(members, members, min(_TEXTS_IN_A_LANDMARK, len(members)), False)[1]
        landmarks[groups == group] += members[places].sum(axis=1)
    return unit_rows(landmarks).astype(np.float16)


@parameters
class TextClusterer(ClusterMixin, Estimator):
    """Find the topics in a pile of texts, each with its keywords and its most typical rows.

    It links each text to its nearest neighbours, by meaning and by spelling, and cuts that graph
    into groups. Copies of a text count once. Of over 10,000 distinct texts, a sample shapes the
    groups, and each other text joins the nearest. No text is left out.

    Parameters
    ----------
    embedder : transformer of texts, default=None
        What gives each text a dense or sparse vector. It is cloned and fitted, unless it is a
        ``FrozenEstimator``. None is ``SentenceBERTEmbedder(backend="onnx-int8")``, which needs the
        ``onnx`` extra. ``NgramVectorizer()`` needs no download.
    n_clusters : int or "auto", default="auto"
        "auto" takes the count at which the groups are best separated, from 2 to 200.
    memory : path or joblib.Memory, default=None
        Keep the transformer's vector of each text here, for later fits.
    n_jobs : int, default=None
        The embedder's threads.
    random_state : int, generator or None, default=None
        Seeds the sample and the embedder.
    verbose : bool, default=False
        Show the embedder's progress.

    Attributes
    ----------
    labels_ : ndarray of shape (n_texts,)
        Each text's cluster, as ``predict`` gives it. The cluster with the most rows is 0.
    n_clusters_ : int
    keywords_ : list of list of str
        For each cluster, up to eight words and phrases, the most telling first.
    exemplars_ : list of ndarray
        For each cluster, the positions of up to five distinct texts, the most typical first.
    embedder_ : transformer

    Examples
    --------
    >>> texts = ["I lost my card", "My card was stolen", "Someone took my card"]
    >>> texts += ["Where is my refund?", "I want a refund", "Refund my order"]
    >>> model = TextClusterer(random_state=0).fit(texts)
    >>> model.labels_.tolist(), model.keywords_
    ([0, 0, 0, 1, 1, 1], [['card'], ['refund']])
    """

    _rules = {
        "embedder": NONE | offering("a transformer of texts", "transform"),
        "n_clusters": AUTO | integer(1, _MOST_TEXTS),
    }
    _default_parts = {"embedder": partial(SentenceBERTEmbedder, backend="onnx-int8")}
    _stored = {
        "projection": Field("_projection_", list, Projection._make),
        "landmarks": "_landmarks_",
        "groups": "_groups_",  # Each landmark's.
    }

    embedder: Any = None
    _: KW_ONLY
    n_clusters: int | str = "auto"
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of some texts. ``y`` is ignored."""
        with self._fitting(X), config_context(transform_output="default"):
            texts, places = number_distinct(read_training_texts(X))
            sample = self._sample(texts)
            embedder = inheriting_copy(self, self._part("embedder"), "embedder")
            self.embedder_ = embedder.fit(texts, None)
            self._projection_ = Projection.of(vectors := self._vectors(take(texts, sample)))
            if not np.ptp(units := self._projection_.units(vectors), axis=0).max() > 0:
                raise ValueError("The embedder gives all texts one vector, so they form no groups.")
            starts = [texts[row][: _MOST_CHARACTERS // len(sample)] for row in sample]
            groups = find_groups(units, _spellings(starts), auto(self.n_clusters, 0))
            self._landmarks_, self._groups_ = _landmarks(units, groups), groups

            found, others = np.empty(len(texts), int), np.delete(np.arange(len(texts)), sample)
            found[sample] = self._nearest_groups(units)
            is_kept = np.isin(groups, found[sample])  # A tiny group may lose its texts to others.
            self._landmarks_, self._groups_ = self._landmarks_[is_kept], groups[is_kept]
            found[others] = self._groups_of(take(texts, others))
            self._number_by_size(found[places])
            self._describe(starts, units, np.unique(places, return_index=True)[1][sample])
        return self

    def _sample(self, texts: list[str]) -> Array:
        """Some rows that are neither empty nor copies of each other."""
        rows = generator(self.random_state).permutation(len(texts))[: 2 * _MOST_TEXTS]
        rows = np.sort(rows[first_of_copies(take(texts, rows))][:_MOST_TEXTS])
        if len(rows) < (fewest := max(auto(self.n_clusters, FEWEST_TEXTS), 2)):
            raise ValueError(
                f"Clustering with n_clusters={self.n_clusters!r} needs at least {fewest} different "
                f"texts, but without copies and empty ones there are only {len(rows)}."
            )
        return rows

    def _vectors(self, texts: list[str]) -> Any:
        found = self.embedder_.transform(texts)
        return sparse.csr_array(found) if sparse.issparse(found) else np.asarray(found)

    def _nearest_groups(self, units: Array) -> Array:
        landmarks = self._landmarks_.astype(np.float32)
        parts = np.array_split(units, 4 * len(units) // _TEXTS_AT_ONCE + 1)
        places = np.concatenate([(part @ landmarks.T).argmax(axis=1) for part in parts])
        return np.asarray(self._groups_[places])

    def _groups_of(self, texts: list[str]) -> Array:
        groups = np.empty(len(texts), int)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = slice(start, start + _TEXTS_AT_ONCE)
            groups[some] = self._nearest_groups(self._projection_.units(self._vectors(texts[some])))
        return groups

    def _number_by_size(self, groups: Array) -> None:
        """Of clusters of one size, the one with the earliest row comes first."""
        used, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
        numbers = np.lexsort((firsts, -sizes)).argsort()
        self.labels_, self._groups_ = (
            numbers[used.searchsorted(one)] for one in (groups, self._groups_)
        )
        self.n_clusters_ = len(used)

    def _describe(self, texts: list[str], units: Array, rows: Array) -> None:
        """From the sample, which stands at these rows."""
        groups = self.labels_[rows]
        closeness = np.einsum("ij,ij->i", units, (memberships(groups) @ units)[groups])
        by_group = np.split(
            rows[np.lexsort((-closeness, groups))], np.bincount(groups).cumsum()[:-1]
        )
        self.exemplars_ = [members[:_N_EXEMPLARS].copy() for members in by_group]
        self.keywords_ = find_keywords(texts, groups)

    def predict(self, X: Any) -> Array:
        """Return the nearest cluster for each text."""
        self._check_fitted()
        texts, places = number_distinct(read_texts(X))
        with config_context(transform_output="default"):
            return np.asarray(self._groups_of(texts)[places])
