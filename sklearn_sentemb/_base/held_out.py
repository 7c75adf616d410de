"""What held-out rows are for: to stop early, and to calibrate probabilities and thresholds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit, log_softmax, softmax

from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import SmallSampleWarning

PATIENCE = 3  # Early stopping ends after so many epochs without a better validation loss.

# How far from the usual the factors' logarithms are expected to be: all together, and each alone.
_COMMON_SPREAD, _OWN_SPREAD = 0.5, 0.5
# For right probabilities, the best threshold is half the best F1.
_THRESHOLDS = np.linspace(0.02, 0.5, 25)
USUAL_THRESHOLD = 0.35

Loss = Callable[[Array, Array], tuple[Array, Array]]  # Each row's loss, and its gradient.


class HeldOut(NamedTuple):
    """What a model made of some training rows while it had not seen them, fold after fold."""

    folds: list[Array]  # The rows' numbers.
    scores: Array
    truth: Array
    weights: Array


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


def stratified_sample(groups: Array, n_rows: int, rng: np.random.Generator) -> Array:
    """So many rows, in order: one of each group, and then each group by its share."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    sizes = np.bincount(groups)
    ranks = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups[order]]
    return np.sort(order[np.argsort(ranks / sizes[groups[order]], kind="stable")[:n_rows]])


def should_stop(validation_losses: list[float]) -> bool:
    return len(validation_losses) - int(np.argmin(validation_losses)) > PATIENCE


def softmax_loss(scores: Array, targets: Array) -> tuple[Array, Array]:
    logs = log_softmax(scores, axis=1)
    return -(logs * targets).sum(axis=1), np.exp(logs) - targets


def logistic_loss(scores: Array, targets: Array) -> tuple[Array, Array]:
    return (np.logaddexp(0, scores) - scores * targets).sum(axis=1), expit(scores) - targets


def squared_loss(scores: Array, targets: Array) -> tuple[Array, Array]:
    return np.square(scores - targets).sum(axis=1) / 2, scores - targets


def calibrate(
    measure: Loss,
    scores: Array,
    truth: Array,
    weights: Array,
    usual: Array,
    limit: Array | None = None,
) -> tuple[Array, float]:
    """The likeliest factors and offset, for `scores` of shape (models, texts, outputs).

    A prior keeps them near the `usual` factors as long as the texts are few. The logarithms of
    their changes, weighted by any `limit`, sum to zero at most.
    """
    covariance = np.eye(len(usual) + 1)
    covariance[:-1, :-1] = _COMMON_SPREAD**2 + _OWN_SPREAD**2 * np.eye(len(usual))
    precision = np.linalg.inv(covariance)

    def objective(point: Array) -> tuple[float, Array]:
        tried, offset = usual * np.exp(point[:-1]), point[-1]
        losses, gradients = measure(np.einsum("p,pto->to", tried, scores) + offset, truth)
        gradients *= weights[:, None]
        gradient = np.append(tried * np.einsum("pto,to->p", scores, gradients), gradients.sum())
        loss = (losses * weights).sum() + point @ precision @ point / 2
        return loss / len(weights), (gradient + precision @ point) / len(weights)

    limits = [] if limit is None else [LinearConstraint(np.append(limit, 0), ub=0)]
    start, bounds = np.zeros(len(precision)), [(-6, 6)] * len(precision)
    best = minimize(objective, start, jac=True, bounds=bounds, constraints=limits, tol=1e-5).x
    return usual * np.exp(best[:-1]), float(best[-1])


def f1_threshold(probabilities: Array, tags: Array, weights: Array) -> float:
    """The threshold for the best micro-averaged F1, or the mean of those about as good."""
    n_tags = weights @ tags.sum(axis=1)
    f1 = np.empty(len(_THRESHOLDS))
    for place, threshold in enumerate(_THRESHOLDS):
        chosen = (probabilities >= threshold) * weights[:, None]
        f1[place] = 2 * (chosen * tags).sum() / max(chosen.sum() + n_tags, 1)
    noise = 0.25 / np.sqrt(n_tags + 1)
    return float(softmax(f1 / noise) @ _THRESHOLDS)
