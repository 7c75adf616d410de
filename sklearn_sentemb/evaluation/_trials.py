"""Run methods fold by fold, sharing their work, and tell their differences from noise."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import check_scoring

from .._hybrid.base import Hybrid
from .._meta.few_shot import FewShotClassifier
from .._methods import Method, within_size
from .._pooling.base import PoolingEmbedder
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._text.containers import take
from .._utils.arrays import Array
from .._utils.errors import TooLarge, warn
from .._word2vec.word2vec import Word2VecVectorizer
from ._data import Data
from ._errors import Predictions, predict_rows
from ._folds import Fold
from ._metrics import Metric, checked_score
from ._models import TEXT_CLASSIFIERS, as_model

_TIMED_ROWS, _WARM_UP_ROWS = 2000, 30
_TIMED_ENCODINGS = 300
_MOST_SUBSETS, _FEWEST_SUBSET_ROWS = 10, 10


class Comparison(NamedTuple):
    data: Data
    folds: list[Fold]
    metric: Metric
    keeps_predictions: bool
    units: Array  # Rows of one number, such as copies or a group's, are no independent evidence.
    megabytes: float | None

    def subsets(self, test: Array) -> list[Array]:
        """Random parts of a fold's test rows, which are the same for every method."""
        distinct, numbers = np.unique(self.units[test], return_inverse=True)
        most = len(distinct) // (_FEWEST_SUBSET_ROWS if len(self.folds) > 1 else 1)
        count = min(max(most, 1), _MOST_SUBSETS)
        parts = np.random.default_rng(0).permutation(len(distinct))[numbers] % count
        return [test[parts == part] for part in range(count)]


class Prepared(NamedTuple):
    """An embedder whose shared work is done, and what that work would have cost it alone."""

    embedder: Any
    fit_seconds: float = 0
    seconds_per_row: float = 0
    is_model: bool = False  # Whether it predicts `y` as it is.


def _table_maker(embedder: Any) -> Any:
    """The estimator that would learn the embedder's table of vectors, if there is one."""
    if isinstance(embedder, Word2VecVectorizer | StaticEmbedder):
        return embedder
    source = getattr(embedder, "vectors", None)
    if source is None and isinstance(embedder, PoolingEmbedder):
        source = Word2VecVectorizer()
    if not isinstance(source, BaseEstimator) or isinstance(source, FrozenEstimator):
        return None
    unset = [name for name in ("n_jobs", "random_state") if getattr(source, name, 0) is None]
    return clone(source).set_params(**{name: getattr(embedder, name) for name in unset})


def set_memory(estimator: Any, folder: str | None) -> None:
    """Point every transformer inside an estimator, fitted or not, at a cache of encodings."""
    if isinstance(estimator, Hybrid):
        estimator.memory = folder
    if isinstance(estimator, SentenceBERTEmbedder | StaticEmbedder | FewShotClassifier):
        estimator.memory = folder
    elif isinstance(estimator, BaseEstimator) and not isinstance(estimator, FrozenEstimator):
        steps = [step for _, step in getattr(estimator, "steps", [])]
        for part in [*steps, *vars(estimator).values()]:
            set_memory(part, folder)


class SharedWork:
    """Tables and tuned transformers are kept for one fold, and encodings in `cache` for all."""

    def __init__(self, data: Data, cache: str) -> None:
        self._data, self._cache = data, cache
        self._seconds_per_row: dict[str, float] = {}  # By transformer.

    def start_fold(self, train: Any) -> None:
        self._train = train
        self._fitted: dict[str, tuple[Any, float]] = {}

    def prepare(self, embedder: Any, method: Method) -> Prepared:
        if self._data.frame is not None and isinstance(embedder, TEXT_CLASSIFIERS):
            return Prepared(embedder)  # It is cross-fitted within the fold.
        match method.shares:
            case "encodings":
                return self._encoded(embedder)
            case "memory":
                return Prepared(clone(embedder).set_params(memory=embedder.memory or self._cache))
            case "itself":
                return Prepared(*self._trained(embedder), is_model=True)
            case "slow part":
                slow, seconds = self._trained(embedder.slow)
                return Prepared(clone(embedder).set_params(slow=slow), seconds)
            case "embedder":
                inner = self._with_table(embedder.embedder)
                return inner._replace(embedder=clone(embedder).set_params(embedder=inner.embedder))
        return self._with_table(embedder)

    def _with_table(self, embedder: Any) -> Prepared:
        if (maker := _table_maker(embedder)) is None:
            return Prepared(embedder)
        frozen, seconds = self._trained(maker)
        if maker is embedder:
            return Prepared(frozen, seconds)
        if isinstance(embedder, PoolingEmbedder):
            return Prepared(embedder.with_own_table(frozen), seconds)
        return Prepared(clone(embedder).set_params(vectors=frozen), seconds)

    def _encoded(self, method: Any) -> Prepared:
        """The method is a transformer, or a hybrid around one."""
        method = clone(method).set_params(memory=method.memory or self._cache)
        embedder = clone(getattr(method, "embedder", method)).set_params(memory=None)
        if (key := repr(embedder)) not in self._seconds_per_row:
            texts = self._data.texts
            sample = texts[:: len(texts) // _TIMED_ENCODINGS + 1]
            embedder.fit(texts).transform(sample[:2])
            start = time.perf_counter()
            embedder.transform(sample)  # Without the cache, which an earlier run may have filled.
            seconds = time.perf_counter() - start
            self._seconds_per_row[key] = seconds / len(sample) * self._data.width
            embedder.set_params(memory=method.memory).transform(texts)
        return Prepared(method, 0, self._seconds_per_row[key])

    def _trained(self, maker: Any) -> tuple[Any, float]:
        key = repr(maker)
        if key not in self._fitted:
            rows, y = take(self._data.X, self._train), self._data.y[self._train]
            if self._data.width == 2:
                rows, y = [text for pair in rows for text in pair], None
            maker = clone(maker)
            if getattr(maker, "memory", None) is None:
                set_memory(maker, self._cache)
            start = time.perf_counter()
            maker.fit(rows, y)
            self._fitted[key] = FrozenEstimator(maker), time.perf_counter() - start
        return self._fitted[key]


@dataclass
class Trial:
    """One method's results. A named method shares work with the others."""

    name: str
    embedder: Any
    method: Method | None = None  # If it was given by its name.
    scores: list[float] = field(default_factory=list)  # By fold.
    subset_scores: list[float] = field(default_factory=list)  # Of each fold's subsets.
    fit_seconds: float = np.nan
    texts_per_second: float = np.nan
    predictions: list[Predictions] = field(default_factory=list)  # By fold, if they are wanted.
    error: str = ""
    _warned_of: set[type[Warning]] = field(default_factory=set)

    @contextmanager
    def warning_once(self) -> Iterator[None]:
        """Pass on one warning of each kind, with the method's name, not one for each fold."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore", ConvergenceWarning)  # The probe stops early by design.
            yield
        for one in caught:
            if one.category not in self._warned_of:
                self._warned_of.add(one.category)
                warn(f"{self.name}: {one.message}", one.category)

    def run(self, comparison: Comparison, fold: Fold, shared: SharedWork) -> None:
        try:
            with self.warning_once():
                self._run(comparison, fold, shared)
        except Exception as error:
            self.error = " ".join(f"{type(error).__name__}: {error}".split())

    def _run(self, comparison: Comparison, fold: Fold, shared: SharedWork) -> None:
        data, metric = comparison.data, comparison.metric
        train, test = map(np.asarray, fold)
        if self.method and not self.scores:
            self._warm_up(data)
        prepared = Prepared(self.embedder)
        if self.method:
            prepared = shared.prepare(self.embedder, self.method)
        model = clone(prepared.embedder if prepared.is_model else as_model(prepared.embedder, data))
        start = time.perf_counter()
        model.fit(*data.to_fit(model, train))
        fit_seconds = time.perf_counter() - start
        if hasattr(model, "shrink"):
            with suppress(TooLarge):  # Like others that are too large, it cannot be the best.
                model = within_size(model, comparison.megabytes)
        if not self.scores:
            shared_seconds = prepared.fit_seconds + len(train) * prepared.seconds_per_row
            self.fit_seconds = fit_seconds + shared_seconds
            rows = data.rows([*test, *train][:_TIMED_ROWS])
            model.predict(data.rows(test[:_WARM_UP_ROWS]))  # A transformer loads on first use.
            start = time.perf_counter()
            model.predict(rows)
            seconds = time.perf_counter() - start + len(rows) * prepared.seconds_per_row
            self.texts_per_second = len(rows) * data.width / seconds
        scorer = check_scoring(model, metric.scorer)
        score = scorer(model, data.rows(test), data.y[test])
        self.scores.append(checked_score(score, metric, len(test)))
        if comparison.keeps_predictions:
            self.predictions.append(predict_rows(model, data, test))
        for rows in comparison.subsets(test):
            self.subset_scores.append(np.nan)  # If the subset is too small for the metric.
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                self.subset_scores[-1] = scorer(model, data.rows(rows), data.y[rows])

    def _warm_up(self, data: Data) -> None:
        """Compile kernels and load models before the clock starts. The real fit reports faults."""
        rows = np.linspace(0, len(data.y) - 1, _WARM_UP_ROWS).astype(int)
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            model = clone(as_model(self.embedder, data))
            model.fit(data.rows(rows), data.y[rows]).predict(data.rows(rows))

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))

    def summary(self) -> dict[str, Any]:
        if self.error:
            return {"error": self.error}
        has_one_test = len(self.scores) == 1 < len(self.subset_scores)
        return {
            "score": self.score,
            "spread": stats.sem(self.subset_scores) if has_one_test else np.std(self.scores),
            "fit_seconds": self.fit_seconds,
            "texts_per_second": self.texts_per_second,
            "error": "",
        }


def is_clear_lead(winner: Trial, other: Trial, folds: list[Fold]) -> bool:
    """A paired t-test at 5%. Subsets of the folds show the noise far better than a few folds do."""
    leads = np.subtract(winner.subset_scores, other.subset_scores)
    if not np.isfinite(leads).all():
        leads = np.subtract(winner.scores, other.scores)
    if len(leads) < 2:
        return False
    variance_of_a_fold = leads.var(ddof=1) * len(folds) / len(leads)
    # Folds share training rows, so their scores vary too little (Nadeau and Bengio, 2003).
    overlap = np.mean([len(test) / len(train) for train, test in folds]) if len(folds) > 1 else 0
    error = np.sqrt(variance_of_a_fold * (1 / len(folds) + overlap))
    return bool(winner.score - other.score > stats.t.ppf(0.975, len(leads) - 1) * error)
