"""Estimators for pairs of texts, built on any embedder."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from operator import eq
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import RegressorMixin, TransformerMixin
from sklearn.frozen import FrozenEstimator

from .._base.embedder import FEATURE_NAMES, PAIR_FEATURES, numbered
from .._base.estimator import Estimator, parameters
from .._base.targets import read_scores, read_weights
from .._text.containers import Text, column_names, read_columns
from .._utils.arrays import Array
from .._utils.params import offering, options, unfitted_copy
from .contents import has_text
from .differences import row_cosines


def _ranks(values: Array, weights: Array) -> Array:
    """Weighted ranks: the weight of all smaller values, plus half that of the equal ones."""
    places = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(places, weights)
    ranks: Array = (totals.cumsum() - totals / 2)[places]
    return ranks


def spearman(found: Array, y: Any, sample_weight: Any) -> float:
    scores = read_scores(y)
    if len(found) != len(scores):
        raise ValueError(f"There are {len(found)} pairs, but y has {len(scores)} values.")
    weights = read_weights(sample_weight, len(found))
    if any(len(np.unique(values[weights > 0])) < 2 for values in (found, scores)):
        return 0.0
    ranks = _ranks(found, weights), _ranks(scores, weights)
    covariance = np.cov(ranks, aweights=weights, bias=True)
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def check_pairs(texts: list[Text], y: Any) -> None:
    if not texts:
        raise ValueError("There are no pairs to fit on.")
    if y is not None and len(y) != len(texts) // 2:
        raise ValueError(f"There are {len(texts) // 2} pairs, but y has {len(y)} values.")


@parameters
class PairEstimator(Estimator):
    """Fits an embedder on pairs, and embeds their two sides."""

    _rules = {"embedder": offering("a transformer", "transform")}
    embedder: Any

    def _read_pairs(self, X: Any) -> list[Text]:
        """A frame's columns are matched by the names from `fit`, where they have those."""
        self._check_fitted()
        fitted, given = list(getattr(self, "feature_names_in_", ())), column_names(X)
        if len(set(fitted)) == 2 and all(given.count(name) == 1 for name in fitted):
            X = X[fitted]
        elif len(given) == 2 and any(map(eq, fitted, given[::-1])) and len({*fitted, *given}) == 3:
            X = X[given[::-1]]
        return read_columns(X, 2)

    def _fit_embedder(self, texts: list[Text], y: Any) -> None:
        check_pairs(texts, y)
        self.embedder_ = unfitted_copy(self.embedder, "embedder")
        if isinstance(self.embedder, FrozenEstimator):
            return
        with config_context(transform_output="default"):
            if getattr(self.embedder_, "learns_from_pairs", False):
                self.embedder_.fit(list(zip(texts[::2], texts[1::2], strict=True)), y)
            elif self.embedder_.__sklearn_tags__().target_tags.required:
                raise ValueError(
                    f"{type(self.embedder).__name__} learns from labels on single texts, which "
                    "pairs do not have. Fit it on labelled texts first, and pass "
                    "FrozenEstimator(fitted)."
                )
            else:
                self.embedder_.fit(texts)

    def _embed(self, texts: list[Text]) -> tuple[Any, Any]:
        with config_context(transform_output="default"):
            rows = self.embedder_.transform(texts)
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)
        return rows[::2], rows[1::2]


@parameters
class PairSimilarity(RegressorMixin, PairEstimator):
    """Score how alike the two texts of each pair are (semantic textual similarity).

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted: on the pairs and ``y`` if it learns from pairs, else on all the
        texts. A ``FrozenEstimator`` is used as it is.
    metric : {"cosine", "angular"}, default="cosine"
        "angular" is ``1 - arccos(cosine) / pi``. The cosine with an empty text or a row of
        zeros is 0.

    Attributes
    ----------
    embedder_ : transformer
    slope_, intercept_ : float
        The least-squares line from similarities to ``y``; 1 and 0 without ``y``.

    Examples
    --------
    >>> from sklearn_sentemb import MeanEmbedder
    >>> embedder = MeanEmbedder({"cat": [1, 0], "kitten": [4, 3], "tax": [0, 1]}, normalize=False)
    >>> pairs = [("cat", "kitten"), ("cat", "tax")]
    >>> PairSimilarity(embedder).fit(pairs).similarity(pairs)
    array([0.8, 0. ])
    """

    _rules = {"metric": options("cosine", "angular")}
    _stored = {"angular": "_angular_"}

    _: KW_ONLY
    metric: str = "cosine"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on pairs of shape (n_pairs, 2) and, if given, their scores."""
        with self._fitting(X):
            texts, scores = read_columns(X, 2), None if y is None else read_scores(y)
            self._fit_embedder(texts, scores)
            self._angular_ = self.metric == "angular"
            self.slope_, self.intercept_ = 1.0, 0.0
            if scores is not None:
                raw = self._similarity(texts)
                spread = raw.var()
                covariance = np.mean((raw - raw.mean()) * (scores - scores.mean()))
                self.slope_ = float(covariance / spread) if spread > 1e-12 else 0.0
                self.intercept_ = float(scores.mean() - self.slope_ * raw.mean())
        return self

    def _similarity(self, texts: list[Text]) -> Array:
        cosine = row_cosines(*self._embed(texts)) * has_text(texts).reshape(-1, 2).all(axis=1)
        return 1 - np.arccos(cosine) / np.pi if self._angular_ else cosine

    def similarity(self, X: Any) -> Array:
        """Return each pair's raw similarity."""
        return self._similarity(self._read_pairs(X))

    def predict(self, X: Any) -> Array:
        """Return each pair's similarity on the scale of the fitted scores."""
        return self.similarity(X) * self.slope_ + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Spearman's correlation of the raw similarities with ``y``; 0 if either is flat.

        A pair with a ``sample_weight`` of 2 counts as two such pairs would.
        """
        return spearman(self.similarity(X), y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


@parameters
class PairFeatures(TransformerMixin, PairEstimator):
    """Turn pairs of texts into features for any classifier or regressor.

    The features hold what each text is about, and which came first, as entailment needs. To find
    duplicates or paraphrases, use ``PairClassifier``.

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted: on the pairs and ``y`` if it learns from pairs, else on all the
        texts. A ``FrozenEstimator`` is used as it is. Sparse vectors stay sparse.
    features : sequence of str, default=("u", "v", "abs_difference", "product")
        The blocks to concatenate, where u and v are the two texts' vectors.

    Attributes
    ----------
    embedder_ : transformer

    Examples
    --------
    >>> from sklearn_sentemb import MeanEmbedder
    >>> embedder = MeanEmbedder({"cat": [2], "dog": [5]}, normalize=False)
    >>> PairFeatures(embedder).fit_transform([("cat", "dog")])
    array([[ 2.,  5.,  3., 10.]], dtype=float32)
    """

    _rules = {"features": FEATURE_NAMES}
    _stored = {"features": "_features_", "width": "_width_"}

    _: KW_ONLY
    features: Sequence[str] = tuple(PAIR_FEATURES)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on pairs of shape (n_pairs, 2)."""
        self._fit(X, y)
        return self

    def _fit(self, X: Any, y: Any) -> list[Text]:
        with self._fitting(X):
            self._fit_embedder(texts := read_columns(X, 2), y)
            self._features_ = list(self.features)
            empty = texts[0][:0]  # Its row shows the width, and gives nothing to warn of.
            self._width_ = int(self._embed([empty, empty])[0].shape[1])
        return texts

    def transform(self, X: Any) -> Any:
        """Return float32 features with one row for each pair."""
        return self._combine(self._read_pairs(X))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Equal to ``fit(X, y).transform(X)``, but reads ``X`` only once."""
        return self._combine(self._fit(X, y))

    def _combine(self, texts: list[Text]) -> Any:
        u, v = self._embed(texts)
        blocks = [PAIR_FEATURES[name](u, v) for name in self._features_]
        joined = sparse.hstack(blocks, format="csr") if sparse.issparse(u) else np.hstack(blocks)
        return joined.astype(np.float32, copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the input's two, their block, and their number in it."""
        self._check_fitted()
        prefix = self._output_prefix(input_features, width=2)
        return np.concatenate([numbered(prefix + name, self._width_) for name in self._features_])
