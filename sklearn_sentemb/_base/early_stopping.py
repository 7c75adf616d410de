"""Choose validation rows, and tell when training no longer helps on them."""

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import SmallSampleWarning

PATIENCE = 3  # Early stopping ends after so many epochs without a better validation loss.


def hold_out(groups: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Mark a share of each group's rows for validation, always leaving one to train on."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    sizes = np.bincount(groups)
    quotas = np.minimum(np.round(sizes * fraction), sizes - 1)
    held = np.zeros(len(groups), bool)
    held[order] = np.arange(len(groups)) < (sizes.cumsum() - sizes + quotas)[groups[order]]
    if not held.any():
        warn(
            f"validation_fraction={fraction} of {len(groups)} rows leaves none to validate on, "
            "so there is no early stopping.",
            SmallSampleWarning,
        )
    return held


def should_stop(validation_losses: list[float]) -> bool:
    return len(validation_losses) - int(np.argmin(validation_losses)) > PATIENCE
