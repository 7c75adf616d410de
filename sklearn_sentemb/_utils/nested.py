"""Estimators that are parameters of others."""

from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..exceptions import RefittedWarning
from .warn import warn


def _has_learnt(estimator: Any) -> bool:
    steps = [step for _, step in getattr(estimator, "steps", [])]
    if steps or isinstance(estimator, FrozenEstimator):
        return any(map(_has_learnt, steps))
    if not hasattr(estimator, "__sklearn_tags__") or not estimator.__sklearn_tags__().requires_fit:
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def unfitted_copy(estimator: Any, parameter: str) -> Any:
    """scikit-learn's `clone`, with a warning if that drops what the estimator has learnt."""
    if _has_learnt(estimator):
        warn(
            f"The {type(estimator).__name__} in {parameter}= is fitted, but a copy of it is fitted "
            "anew, on these texts alone. To use it as it is, pass FrozenEstimator(fitted).",
            RefittedWarning,
        )
    return clone(estimator)
