"""The weights of rows and of classes."""

from typing import Any

import numpy as np

from .._utils.typing import Array


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {n_rows} finite numbers, none negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    return weights


def apply_class_weight(class_weight: Any, classes: Array, targets: Array, weights: Array) -> Array:
    """Shift the weights between classes, keeping their sum."""
    if class_weight is None:
        return weights
    if class_weight == "balanced":
        weighted: Array = weights / np.bincount(targets, weights)[targets]
    else:
        strays = [label for label in class_weight if label not in classes.tolist()]
        # A fold may lack a class. As in scikit-learn, that is a typo only if another goes unnamed.
        if strays and len(class_weight) - len(strays) < len(classes):
            raise ValueError(f"class_weight names {strays}, which are not among {classes}.")
        factors = np.array([class_weight.get(label, 1) for label in classes.tolist()], np.float64)
        weighted = weights * factors[targets]
        if not (np.isfinite(factors) & (factors >= 0)).all() or not weighted.any():
            raise ValueError("class_weight must be finite numbers, none negative, not all zero.")
    return weighted * float(weights.sum() / weighted.sum())
