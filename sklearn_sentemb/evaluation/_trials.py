"""Run methods fold by fold, and tell their differences from noise."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring

from .._utils.warn import warn
from ._data import Data
from ._folds import Fold
from ._models import as_model
from ._sharing import Prepared, SharedWork

_TIMED_ROWS, _WARM_UP_ROWS = 2000, 30
_N_PARTS = 10


@dataclass
class Trial:
    """One method's results. A named method shares work with the others."""

    name: str
    embedder: Any
    is_named: bool
    scores: list[float] = field(default_factory=list)  # By fold.
    part_scores: list[float] = field(default_factory=list)  # Of the parts of a lone test set.
    fit_seconds: float = np.nan
    texts_per_second: float = np.nan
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

    def run(self, data: Data, fold: Fold, scoring: Any, shared: SharedWork, is_lone: bool) -> None:
        try:
            with self.warning_once():
                self._run(data, fold, scoring, shared, is_lone)
        except Exception as error:
            self.error = " ".join(f"{type(error).__name__}: {error}".split())

    def _run(self, data: Data, fold: Fold, scoring: Any, shared: SharedWork, is_lone: bool) -> None:
        train, test = map(np.asarray, fold)
        if self.is_named and not self.scores:
            self._warm_up(data)
        prepared = shared.prepare(self.embedder) if self.is_named else Prepared(self.embedder)
        model = clone(as_model(prepared.embedder, data))
        start = time.perf_counter()
        model.fit(data.rows(train), data.y[train])
        if not self.scores:
            shared_seconds = prepared.fit_seconds + len(train) * prepared.seconds_per_row
            self.fit_seconds = time.perf_counter() - start + shared_seconds
            rows = data.rows([*test, *train][:_TIMED_ROWS])
            start = time.perf_counter()
            model.predict(rows)
            seconds = time.perf_counter() - start + len(rows) * prepared.seconds_per_row
            self.texts_per_second = len(rows) * data.width / seconds
        scorer = check_scoring(model, scoring)
        self.scores.append(scorer(model, data.rows(test), data.y[test]))
        if is_lone:
            # A part may be too small for the metric. The noise is then unknown.
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                parts = np.array_split(np.random.default_rng(0).permutation(test), _N_PARTS)
                self.part_scores = [scorer(model, data.rows(one), data.y[one]) for one in parts]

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
        return {
            "score": self.score,
            "spread": stats.sem(self.part_scores) if self.part_scores else np.std(self.scores),
            "fit_seconds": self.fit_seconds,
            "texts_per_second": self.texts_per_second,
            "error": "",
        }


def is_clear_lead(winner: Trial, other: Trial, folds: list[Fold]) -> bool:
    """A paired t-test at 5%, on the folds or else on the parts of the one test set."""
    if len(folds) > 1:
        leads = np.subtract(winner.scores, other.scores)
        # Folds share training rows, so their scores vary too little (Nadeau and Bengio, 2003).
        overlap = float(np.mean([len(test) / len(train) for train, test in folds]))
    elif winner.part_scores and other.part_scores:
        leads, overlap = np.subtract(winner.part_scores, other.part_scores), 0
    else:
        return False
    error = leads.std(ddof=1) * np.sqrt(1 / len(leads) + overlap)
    return bool(winner.score - other.score > stats.t.ppf(0.975, len(leads) - 1) * error)
