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
BALANCED = "f1_macro", "f1", "balanced_accuracy", "recall_macro"
_OF_PROBABILITIES = "roc_auc", "log_loss", "brier", "average_precision", "top_k"
# The metrics that need to know the positive class: each one's function, and the model's method.
_OF_ONE_CLASS = {
    "f1": ("f1_score", "predict"),
    "precision": ("precision_score", "predict"),
    "recall": ("recall_score", "predict"),
    "jaccard": ("jaccard_score", "predict"),
    "average_precision": ("average_precision_score", ("decision_function", "predict_proba")),
    "neg_brier_score": ("brier_score_loss", "predict_proba"),
    "d2_brier_score": ("d2_brier_score", "predict_proba"),
}
_POSITIVE_NAMES = "1", "1.0", "true", "yes", "pos", "positive"


class Metric(NamedTuple):
    name: str
    scorer: Any  # None takes the model's own `score`.
    positive: Any = None  # The class that it is about, if it is about one.


def _positive_class(counts: Counter[Any], positive: Any) -> Any:
    if positive is None:
        named = (label for label in counts if str(label).lower() in _POSITIVE_NAMES)
        return next(named, min(counts, key=lambda label: (counts[label], str(label))))
    if positive not in counts:
        raise ValueError(f"The positive class {positive!r} is none of {sorted(counts, key=str)}.")
    return positive


def _check_all_classes(name: str, counts: Counter[Any], y: Any, folds: list[Fold]) -> None:
    for rows in (rows for fold in folds for rows in fold):
        if absent := counts.keys() - set(y[rows].tolist()):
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
        counts = Counter(data.y.tolist())
        if any(part in name for part in _OF_PROBABILITIES):
            _check_all_classes(name, counts, data.y, folds)
        if name in _OF_ONE_CLASS and len(counts) == 2:
            label = _positive_class(counts, positive)
            function, method = _OF_ONE_CLASS[name]
            use = {"response_method": method, "greater_is_better": not name.startswith("neg_")}
            scorer = metrics.make_scorer(getattr(metrics, function), pos_label=label, **use)
            return Metric(name, scorer, label)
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
