"""From the differences of pairs to their scores: a smooth function, and a weight for each word."""

from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from .._base.folds import draw_folds
from .._base.held_out import Loss
from .._utils.arrays import Array

_LANDMARKS = 600
_SHARPNESS = 0.4  # Of the Gaussian kernel, on the mean squared difference.
_FARTHEST = 6  # In standard deviations. Pairs unlike any in training get no wild scores.
# The grid that is tried on held-out pairs: the L2 penalty, and the scale of the word features.
_PENALTIES, _WORD_SCALES = (1.0, 0.3), (0.0, 0.3, 0.6)
_FEWEST_TO_CHOOSE, _MOST_TO_CHOOSE = 200, 20_000
_STEPS = 60
_ROWS_AT_ONCE = 4096


def _kernel(rows: Array, landmarks: Array) -> Array:
    """A linear kernel plus a Gaussian one."""
    products = rows @ landmarks.T / rows.shape[1]
    distances = (rows**2).mean(axis=1)[:, None] + (landmarks**2).mean(axis=1) - 2 * products
    return np.asarray(products + np.exp(-_SHARPNESS * distances))


class Examples(NamedTuple):
    smooth: Array  # The kernel's features, after a column of ones.
    words: Any  # Sparse.
    targets: Array
    weights: Array

    def select(self, rows: Array) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def solve(self, loss: Loss, penalty: float, word_scale: float) -> tuple[Array, Array]:
        """The weights of `smooth` and of `words`."""
        smooth, words, n_smooth = self.smooth, self.words * word_scale, self.smooth.shape[1]
        squares = np.einsum("r,rc,rc->c", self.weights, smooth, smooth), self.weights @ words**2
        # A diagonal preconditioner, so that all weights converge about equally fast.
        units = (np.concatenate(squares)[:, None] + penalty) ** -0.5
        penalties = np.where(np.arange(len(units)), penalty, 1e-3)[:, None]
        shape = len(units), self.targets.shape[1]

        def objective(point: Array) -> tuple[float, Array]:
            coef = units * point.reshape(shape)
            scores = smooth @ coef[:n_smooth].astype(np.float32) + words @ coef[n_smooth:]
            losses, errors = loss(scores, self.targets)
            errors = errors * self.weights[:, None]
            gradient = np.vstack([smooth.T @ errors.astype(np.float32), words.T @ errors])
            total = losses @ self.weights + (penalties * coef**2).sum() / 2
            return total, (units * (gradient + penalties * coef)).ravel()

        start, options = np.zeros(shape).ravel(), {"maxiter": _STEPS, "ftol": 1e-6}
        best = minimize(objective, start, method="L-BFGS-B", jac=True, options=options)
        coef = units * best.x.reshape(shape)
        return coef[:n_smooth], coef[n_smooth:] * word_scale

    def best_settings(
        self, loss: Loss, copies: Array, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Those that do best on a quarter of the pairs. `copies` is equal for equal pairs."""
        if len(self.weights) < _FEWEST_TO_CHOOSE:
            return _PENALTIES[0], _WORD_SCALES[0]
        sample = rng.permutation(len(self.weights))[:_MOST_TO_CHOOSE]
        test = draw_folds(np.zeros(len(sample), int), copies[sample], rng, n_folds=4)[0]
        rest, held = self.select(np.delete(sample, test)), self.select(sample[test])

        def held_out_loss(settings: tuple[float, float]) -> float:
            of_smooth, of_words = rest.solve(loss, *settings)
            scores = held.smooth @ of_smooth + held.words @ of_words
            return float(loss(scores, held.targets)[0] @ held.weights)

        return min(product(_PENALTIES, _WORD_SCALES), key=held_out_loss)


class PairModel(NamedTuple):
    """A kernel machine on a sample of the training pairs, by Nyström's method."""

    means: Array
    spreads: Array
    landmarks: Array
    landmark_weights: Array
    word_weights: Array
    biases: Array

    @classmethod
    def fit(
        cls, measures: Array, words: Any, targets: Array, weights: Array, copies: Array, loss: Loss
    ) -> Self:
        rng = np.random.default_rng(0)
        means, spreads = measures.mean(axis=0), np.maximum(measures.std(axis=0), 0.02)
        rows = np.clip((measures - means) / spreads, -_FARTHEST, _FARTHEST)
        landmarks = rows[rng.permutation(len(rows))[:_LANDMARKS]]
        values, vectors = np.linalg.eigh(_kernel(landmarks, landmarks))
        whitening = vectors[:, values > 1e-4] * values[values > 1e-4] ** -0.5
        smooth = np.ones((len(rows), 1 + whitening.shape[1]), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            smooth[some, 1:] = _kernel(rows[some], landmarks) @ whitening
        examples = Examples(smooth, words, targets, weights)
        of_smooth, of_words = examples.solve(loss, *examples.best_settings(loss, copies, rng))
        return cls(means, spreads, landmarks, whitening @ of_smooth[1:], of_words, of_smooth[0])

    def scores(self, measures: Array, words: Any) -> Array:
        rows = np.clip((measures - self.means) / self.spreads, -_FARTHEST, _FARTHEST)
        smooth = _kernel(rows, self.landmarks) @ self.landmark_weights
        return np.asarray(smooth + words @ self.word_weights + self.biases)

    def scores_of_unlike_pairs(self) -> Array:
        """The mean over the half of the landmarks whose first measure, a distance, is larger."""
        rows = self.landmarks[self.landmarks[:, 0] >= np.median(self.landmarks[:, 0])]
        smooth = _kernel(rows, self.landmarks) @ self.landmark_weights
        return np.asarray(smooth.mean(axis=0) + self.biases)
