"""Choose the metric of a comparison, and check that it can be computed on every fold."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from .._utils.errors import NeedsSetting
from ._data import Data
from ._folds import Fold

_USUAL = {"classification": "accuracy", "multilabel": "f1_micro", "regression": "r2"}
# These count a rare class as much as a common one, so the models should too.
_BALANCED = "f1_macro", "f1", "balanced_accuracy", "recall_macro"
_OF_PROBABILITIES = "roc_auc", "log_loss", "brier", "average_precision", "top_k"
# The arguments of `make_scorer` for the metrics that need to know the positive class.
_OF_ONE_CLASS: dict[str, dict[str, Any]] = {
    "f1": {"score_func": metrics.f1_score},
    "precision": {"score_func": metrics.precision_score},
    "recall": {"score_func": metrics.recall_score},
    "jaccard": {"score_func": metrics.jaccard_score},
    "average_precision": {
        "score_func": metrics.average_precision_score,
        "response_method": ("decision_function", "predict_proba"),
    },
    "neg_brier_score": {
        "score_func": metrics.brier_score_loss,
        "response_method": "predict_proba",
        "greater_is_better": False,
    },
    "d2_brier_score": {  # It came with scikit-learn 1.8.
        "score_func": getattr(metrics, "d2_brier_score", None),
        "response_method": "predict_proba",
    },
}
_POSITIVE_NAMES = "1", "1.0", "true", "yes", "pos", "positive"


class Metric(NamedTuple):
    name: str
    scorer: Any  # None takes the model's own `score`.
    positive: Any = None  # The class that it is about, if it is about one.

    @property
    def is_balanced(self) -> bool:
        return self.name in _BALANCED


def _positive_class(counts: Counter[Any], positive: Any) -> Any:
    if positive is None:
        named = (label for label in counts if str(label).lower() in _POSITIVE_NAMES)
        return next(named, min(counts, key=lambda label: (counts[label], str(label))))
    if positive not in counts:
        raise ValueError(f"The positive class {positive!r} is none of {sorted(counts, key=str)}.")
    return positive


def _check_folds_have_all_classes(name: str, data: Data, folds: list[Fold]) -> None:
    counts = Counter(data.y.tolist())
    for rows in (rows for fold in folds for rows in fold):
        if absent := counts.keys() - set(data.y[rows].tolist()):
            rare = min(absent, key=lambda label: counts[label])
            raise ValueError(
                f"{name} needs every class among both the training and the test rows, but "
                f"{rare!r}, which has {counts[rare]} rows, is missing from some. Take fewer folds "
                "or another metric, or remove that class."
            )


def choose_metric(scoring: Any, positive: Any, data: Data, folds: list[Fold]) -> Metric:
    if scoring is None and not data.is_similarity:
        scoring = "f1_macro" if data.is_skewed else _USUAL[data.task]
    name = scoring if isinstance(scoring, str) else "score" if scoring else "Spearman"
    if data.task == "classification":
        if any(part in name for part in _OF_PROBABILITIES):
            _check_folds_have_all_classes(name, data, folds)
        counts = Counter(data.y.tolist())
        if name in _OF_ONE_CLASS and len(counts) == 2:
            label = _positive_class(counts, positive)
            return Metric(name, metrics.make_scorer(**_OF_ONE_CLASS[name], pos_label=label), label)
        if f"{name}_macro" in metrics.get_scorer_names() or (name == "roc_auc" and len(counts) > 2):
            other = "roc_auc_ovr" if name == "roc_auc" else f"{name}_macro"
            raise NeedsSetting(
                f'{name} is for two classes, but there are {len(counts)}. Pass scoring="{other}".',
                "scoring",
            )
    if positive is not None:
        raise ValueError(f"A positive class needs two classes, and one of {list(_OF_ONE_CLASS)}.")
    return Metric(name, scoring)


def checked_score(score: float, metric: Metric, n_rows: int) -> float:
    if not np.isfinite(score):
        raise ValueError(
            f"{metric.name} is undefined on a test fold of {n_rows} rows. Take fewer folds, or "
            "another metric."
        )
    return score
