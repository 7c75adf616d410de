"""How much a text is like those that a model was trained on."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from .._features.terms import FeatureBatch
from .._utils.arrays import Array, unit_rows
from .._utils.threads import thread_map
from .branch import TAGS, Task

# Of the signals, once each is standardised: a text's highest score, the share of its words and
# n-grams that the model knows, and the cosine to its nearest prototype.
_WEIGHTS = np.array([1, 0.25, 1])
_RUNNER_UP, _USUAL_HIGHEST = 0.35, 2.0
_LEAST_SPREADS = np.array([0.1, 0.05, 0.02])
_MOST_PROTOTYPES, _MOST_CANDIDATES = 4000, 10_000
TEXTS_IN_A_PROTOTYPE = 3  # So that none is the vector of a single training text.
_ROWS_AT_ONCE = 1000


def highest_scores(scores: Array, task: Task) -> Array:
    """A text of no class often fits two classes about as well, so the second counts against it."""
    if not task.is_discrete:  # A number says nothing of how sure the model is.
        return np.full(len(scores), _USUAL_HIGHEST)
    second, first = np.partition(scores, -min(2, scores.shape[1]))[:, -2:].T[[0, -1]]
    return np.asarray(first if task is TAGS else first - _RUNNER_UP * second)


def neighbour_means(seeds: Array, units: Array, n_jobs: int | None = None) -> Array:
    """For each seed among some unit vectors, the mean direction of itself and its nearest."""

    def means(some: Array) -> Array:
        nearest = (-some @ units.T).argpartition(TEXTS_IN_A_PROTOTYPE - 1)[:, :TEXTS_IN_A_PROTOTYPE]
        return unit_rows(units[nearest].sum(axis=1))

    parts = np.array_split(seeds, 2 * len(seeds) // _ROWS_AT_ONCE + 1)
    return np.concatenate(list(thread_map(means, parts, n_jobs)))


def find_prototypes(batch: FeatureBatch | None, texts: Array, rng: np.random.Generator) -> Array:
    """The mean directions of a few neighbouring texts each. There are none without a table."""
    if batch is None or len(texts) < TEXTS_IN_A_PROTOTYPE:
        return np.empty((0, 0), np.float16)
    units = unit_rows(batch.summed(rng.permutation(texts)[:_MOST_CANDIDATES]))
    return neighbour_means(units[:_MOST_PROTOTYPES], units).astype(np.float16)


def nearest_cosines(batch: FeatureBatch | None, texts: Array, prototypes: Array) -> Array:
    if batch is None or not len(prototypes):
        return np.zeros(len(texts))
    rows = prototypes.astype(np.float32).T
    parts = np.array_split(unit_rows(batch.summed(texts)), len(texts) // _ROWS_AT_ONCE + 1)
    return np.concatenate([(part @ rows).max(axis=1) for part in parts])


class Familiarity(NamedTuple):
    """The defaults are typical values, for a model that held no rows out."""

    means: Array = np.array([_USUAL_HIGHEST, 0.75, 0])
    weights: Array = np.array([0.5, 1.5, 0])
    prototypes: Array = np.empty((0, 0), np.float16)
    least_known: float = 0  # A text with a lower share of known words is strange, whatever else.

    @classmethod
    def of(cls, held_out_signals: Array, prototypes: Array) -> Self:
        weights = _WEIGHTS / np.maximum(held_out_signals.std(axis=0), _LEAST_SPREADS)
        weights /= max((held_out_signals @ weights).std(), 1)
        least_known = float(np.quantile(held_out_signals[:, 1], 0.05)) / 2
        return cls(held_out_signals.mean(axis=0), weights, prototypes, least_known)

    def scores(self, signals: Array) -> Array:
        """About the share of held-out texts whose signals were lower."""
        known = np.minimum(signals[:, 1] / self.least_known, 1) if self.least_known else 1
        # The power takes them quickly towards 0, and still keeps their order.
        return np.asarray(ndtr((signals - self.means) @ self.weights) * known**4)
