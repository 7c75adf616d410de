"""Learn how far to trust each branch, from its scores for texts that it was not trained on."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.special import softmax

from .._utils.typing import Array
from .targets import Targets
from .tasks import Task

_FOLDS = 5
_ENOUGH_TEXTS = 500
_MOST_SCORES = 2**18  # Of each branch. A few factors need no more.
# How far from the usual the factors' logarithms are expected to be: all together, and each alone.
_COMMON_SPREAD, _OWN_SPREAD = 0.5, 0.5
# For right probabilities, the best threshold is half the best F1.
_THRESHOLDS = np.linspace(0.02, 0.5, 25)


def draw_folds(targets: Targets, rng: np.random.Generator) -> list[Array]:
    """Texts to hold out in turn, with as many of each group, until there are enough of them."""
    groups = targets.groups()
    texts = rng.permutation(len(groups))
    texts = texts[np.bincount(groups)[groups[texts]] > 1]  # The only one of a class must stay.
    texts = texts[np.argsort(groups[texts], kind="stable")]
    most = max(_MOST_SCORES // targets.matrix.shape[1], _ENOUGH_TEXTS)
    step = max(_FOLDS, len(texts) // most)
    folds = [texts[start::step] for start in range(min(_FOLDS, len(texts)))]
    folds = folds[: np.searchsorted(np.cumsum(list(map(len, folds))), _ENOUGH_TEXTS) + 1]
    return [
        fold.copy() for fold in folds
    ]  # The kernels would be compiled again for a strided view.


def calibrate(
    task: Task, scores: Array, truth: Array, weights: Array, factors: dict[str, float]
) -> tuple[dict[str, float], float]:
    """The likeliest factors and offset, for `scores` of shape (branches, texts, outputs).

    A prior keeps them near the given ones as long as the texts are few.
    """
    usual = np.array(list(factors.values()))
    covariance = np.eye(len(usual) + 1)
    covariance[:-1, :-1] = _COMMON_SPREAD**2 + _OWN_SPREAD**2 * np.eye(len(usual))
    precision = np.linalg.inv(covariance)

    def objective(point: Array) -> tuple[float, Array]:
        tried, offset = usual * np.exp(point[:-1]), point[-1]
        losses, slopes = task.measure(np.einsum("p,pto->to", tried, scores) + offset, truth)
        slopes *= weights[:, None]
        gradient = np.append(tried * np.einsum("pto,to->p", scores, slopes), slopes.sum())
        loss = (losses * weights).sum() + point @ precision @ point / 2
        return loss / len(weights), (gradient + precision @ point) / len(weights)

    # A table that was distilled or trained on the held-out texts fits them better than new ones.
    # So against the linear branch it may lose weight, but not gain any.
    lead = np.array([{"table": 1, "linear": -1}.get(name, 0) for name in [*factors, "offset"]])
    limits = [LinearConstraint(lead, ub=0)] if "table" in factors else []
    start, bounds = np.zeros(len(precision)), [(-6, 6)] * len(precision)
    best = minimize(objective, start, jac=True, bounds=bounds, constraints=limits, tol=1e-5).x
    return dict(zip(factors, (usual * np.exp(best[:-1])).tolist(), strict=True)), float(best[-1])


def f1_threshold(probabilities: Array, tags: Array, weights: Array) -> float:
    """The threshold for the best micro-averaged F1, or the mean of those about as good."""
    n_tags = weights @ tags.sum(axis=1)
    f1 = np.empty(len(_THRESHOLDS))
    for place, threshold in enumerate(_THRESHOLDS):
        chosen = (probabilities >= threshold) * weights[:, None]
        f1[place] = 2 * (chosen * tags).sum() / max(chosen.sum() + n_tags, 1)
    noise = 0.25 / np.sqrt(n_tags + 1)
    return float(softmax(f1 / noise) @ _THRESHOLDS)
