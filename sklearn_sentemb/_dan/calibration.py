"""Learn how far to trust each path, from its scores for texts that it was not trained on."""

import numpy as np
from scipy.optimize import minimize

from .._utils.typing import Array
from .path import Lesson
from .tasks import Task

_FOLDS = 5
_ENOUGH_TEXTS = 500
_MOST_SCORES = 2**18  # Of each path. A few factors need no more.
# How far from the usual the factors' logarithms are expected to be: all together, and each alone.
_COMMON_SPREAD, _OWN_SPREAD = 0.5, 0.5


def draw_folds(lesson: Lesson, groups: Array, rng: np.random.Generator) -> list[Array]:
    """Texts to hold out in turn, with as many of each group, until there are enough of them."""
    texts = rng.permutation(len(groups))
    texts = texts[np.bincount(groups)[groups[texts]] > 1]  # The only one of a class must stay.
    texts = texts[np.argsort(groups[texts], kind="stable")]
    most = max(_MOST_SCORES // lesson.targets.shape[1], _ENOUGH_TEXTS)
    step = max(_FOLDS, len(texts) // most)
    folds = [texts[start::step] for start in range(min(_FOLDS, len(texts)))]
    return folds[: np.searchsorted(np.cumsum(list(map(len, folds))), _ENOUGH_TEXTS) + 1]


def calibrate(
    task: Task, scores: Array, targets: Array, weights: Array, usual: Array
) -> tuple[Array, float]:
    """The likeliest factors and offset, for `scores` of shape (paths, texts, outputs).

    A prior keeps them near the usual ones as long as the texts are few.
    """
    covariance = np.eye(len(usual) + 1)
    covariance[:-1, :-1] = _COMMON_SPREAD**2 + _OWN_SPREAD**2 * np.eye(len(usual))
    precision = np.linalg.inv(covariance)

    def objective(point: Array) -> tuple[float, Array]:
        factors, offset = usual * np.exp(point[:-1]), point[-1]
        losses, slopes = task.measure(np.einsum("p,pto->to", factors, scores) + offset, targets)
        slopes *= weights[:, None]
        gradient = np.append(factors * np.einsum("pto,to->p", scores, slopes), slopes.sum())
        loss = (losses * weights).sum() + point @ precision @ point / 2
        return loss / len(weights), (gradient + precision @ point) / len(weights)

    start = np.zeros(len(precision))
    best = minimize(objective, start, jac=True, bounds=[(-6, 6)] * len(start), tol=1e-5).x
    return usual * np.exp(best[:-1]), float(best[-1])


def f1_threshold(probabilities: Array, tags: Array, weights: Array) -> float:
    """Half the best micro-averaged F1, the best threshold for calibrated probabilities.

    It varies far less from sample to sample than the threshold that reaches that F1.
    """
    order = np.argsort(-probabilities, axis=None)
    chosen = np.repeat(weights, tags.shape[1])[order]
    hits = np.cumsum(tags.ravel()[order] * chosen)
    return float(np.clip((hits / (chosen.cumsum() + hits[-1])).max(), 0.1, 0.5))
