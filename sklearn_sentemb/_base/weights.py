"""The weights of rows and of classes."""

from typing import Any

import numpy as np

from .._utils.errors import NothingToLearn
from .._utils.typing import Array
from .targets import label_list


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {n_rows} finite numbers, none negative.")
    if not weights.any():
        raise NothingToLearn("sample_weight is zero for every row.")
    return weights


def class_weighted(
    class_weight: Any, classes: Array, targets: Array, weights: Array, is_partial: bool = False
) -> Array:
    """Each row's weight, times its class's. In a stream, more classes may be still to come."""
    if class_weight is None:
        return weights
    if class_weight == "balanced":
        balanced: Array = weights / np.bincount(targets, weights)[targets]
        return balanced * float(weights.sum() / balanced.sum())
    labels = label_list(classes)
    strays = [label for label in class_weight if label not in labels]
    # A fold may lack a class. As in scikit-learn, that is a typo only if another goes unnamed.
    if strays and len(class_weight) - len(strays) < len(classes) and not is_partial:
        raise ValueError(f"class_weight names {strays}, which are not among {classes}.")
    factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("class_weight must be finite numbers, none negative.")
    if not (weighted := weights * factors[targets]).any():
        raise NothingToLearn("class_weight is zero for every row.")
    return np.asarray(weighted)
