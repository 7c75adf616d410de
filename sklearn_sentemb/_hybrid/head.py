"""Kernel ridge regression on texts' vectors, in the span of some landmarks (Nyström's method).

It keeps sums over the texts and no text's own vector. So its size is bounded, and it can learn on.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg

from .._base.held_out import stratified_sample
from .._dan.branch import Targets
from .._dan.familiarity import TEXTS_IN_A_PROTOTYPE, neighbour_means
from .._utils.arrays import Array, State
from .._utils.threads import cached_property, one_blas_thread, thread_map

MOST_LANDMARKS = 3000
_MOST_CANDIDATES = 10_000  # For the landmarks' neighbours.
_OWN_SHARE = 0.25  # Of a landmark's first text, beside the mean. Mutual neighbours then differ.
_RARE_CLASS = 50  # In texts.
GAMMA = 0.7  # The kernel is exp(gamma * cosine), shifted and scaled to run from 0 to 1.
_JITTER = 1e-3  # Landmarks may be nearly equal.
_ROUNDING = 1e-5  # More than float32 can take from the sums.
_PRIOR_TEXTS = 30  # A column's variance is shrunk towards the mean of all, as if by so many texts.
_LEAST_VARIANCE = 0.1  # As a share of that mean. A nearly constant column has only noise.
_ROWS_AT_ONCE = 2**10


class Examples(NamedTuple):
    """Distinct texts with their targets. `rows` gives each one's row in `vectors`."""

    vectors: Array
    rows: Array
    targets: Targets
    waiting: Array  # The vectors of earlier batches that were too small to give a landmark.

    def sample(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Some distinct vectors and their strata. Texts that differ in case may share a vector."""
        strata, rows = self.targets.groups(), self.rows
        places = stratified_sample(strata, _MOST_CANDIDATES, rng) if len(rows) else rows
        vectors = [*self.waiting, *(self.vectors[row] for row in rows[places])]
        kept = np.unique([vector.sum(dtype=float) for vector in vectors], return_index=True)[1]
        strata = np.append(np.zeros(len(self.waiting), int), strata[places])
        return np.array([vectors[place] for place in kept]), strata[kept]


def _kernel(cosines: Array) -> Array:
    kernel = GAMMA * cosines
    np.expm1(kernel, out=kernel)
    kernel /= math.expm1(GAMMA)
    return kernel


def _normalised(rows: Array) -> Array:
    """In place."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return rows


def count_layers(embedder: Any) -> int:
    """How many layers' vectors a fitted embedder gives side by side."""
    return len(getattr(embedder, "layers_", [-1]))


def standardisation(sample: Array, n_layers: int) -> tuple[Array, Array]:
    """Each column's centre and scale."""
    centre, variances = sample.sum(axis=0) / np.float32(len(sample) + 1), sample.var(axis=0)
    variances += (_LEAST_VARIANCE + _PRIOR_TEXTS / len(sample)) * (variances.mean() or 1)
    variances[-len(centre) // n_layers :] /= 1 + n_layers / 3  # The last knows most of meaning.
    return centre, variances**-0.5


@dataclass(frozen=True)
class Landmarks:
    codes: Array  # Their directions, in int8.

    @classmethod
    def near(cls, seeds: Array, units: Array, n_jobs: int) -> Self:
        means = neighbour_means(seeds, units, n_jobs) + _OWN_SHARE * seeds
        peaks = np.maximum(abs(means).max(axis=1, keepdims=True), 1e-12)
        return cls(np.rint(127 * means / peaks).astype(np.int8))

    @cached_property
    def units(self) -> Array:
        return _normalised(self.codes.astype(np.float32))

    @cached_property
    def kernel(self) -> Array:
        kernel = _kernel(self.units @ self.units.T)
        kernel[np.diag_indices_from(kernel)] += _JITTER
        return kernel


@dataclass(frozen=True)
class KernelHead:
    """A text's features are a constant, and then its kernel with each landmark."""

    centre: Array
    scales: Array
    usual_weight: float  # Of a text. It counts as 1.
    landmarks: Landmarks
    gram: Array  # The weighted sums of the products of two features,
    moments: Array  # and of a feature and a target.
    penalty: float
    coefficients: Array  # They are stale until `solved`.

    @classmethod
    def of(
        cls, examples: Examples, n_layers: int, rng: np.random.Generator, n_jobs: int
    ) -> Self | None:
        """None if the texts are too few to hide in a landmark."""
        if len(sample := examples.sample(rng)[0]) < TEXTS_IN_A_PROTOTYPE:
            return None
        centre, scales = standardisation(sample, n_layers)
        del sample
        empty = Landmarks(np.empty((0, len(centre)), np.int8)), np.zeros((1, 1), np.float32)
        zeros, weight = np.zeros((1, examples.targets.matrix.shape[1])), examples.targets.weights
        head = cls(centre, scales, float(weight.mean()), *empty, zeros, 0.0, zeros)
        return head.with_examples(examples, 0, rng, n_jobs) if len(examples.rows) else None

    def landmarks_for(self, targets: Targets) -> int:
        """A later batch gets its share of them, and more if it has a class that is still rare."""
        weight = targets.weights.sum() / self.usual_weight
        share = int(MOST_LANDMARKS * weight / (weight + self.gram[0, 0]))
        rare = np.flatnonzero(self.moments[0] < _RARE_CLASS)
        has_rare = targets.task.is_discrete and targets.matrix[:, rare].nnz
        return max(share, _RARE_CLASS) if has_rare else share

    def _directions(self, vectors: Array) -> Array:
        """In place."""
        vectors -= self.centre
        vectors *= self.scales
        return _normalised(vectors)

    def ask(self, vectors: Array, rows: Array, n_jobs: int) -> tuple[Array, Array]:
        """The scores of some rows of vectors, and each one's cosine to its nearest landmark."""
        units = self.landmarks.units

        def ask(some: Array) -> tuple[Array, Array]:
            cosines = self._directions(vectors[some]) @ units.T
            scores = _kernel(cosines) @ self.coefficients[1:] + self.coefficients[0]
            return scores, cosines.max(axis=1)

        parts = np.array_split(rows, 4 * len(rows) // _ROWS_AT_ONCE + 1)
        with one_blas_thread():
            scores, nearest = zip(*thread_map(ask, parts, n_jobs), strict=True)
        return np.concatenate(scores), np.concatenate(nearest)

    def with_examples(
        self, examples: Examples, n_landmarks: int, rng: np.random.Generator, n_jobs: int
    ) -> Self:
        """They give so many new landmarks, or fill the room that is left if that is more."""
        if not len(examples.rows):
            return self
        count = max(n_landmarks, MOST_LANDMARKS - len(self.landmarks.codes))
        head = self._with_landmarks(examples, count, rng, n_jobs) if count else self
        units, weights = head.landmarks.units, examples.targets.weights / self.usual_weight

        def sums(start: int) -> tuple[Array, Array]:
            some = slice(start, start + _ROWS_AT_ONCE)
            kernel = _kernel(self._directions(examples.vectors[examples.rows[some]]) @ units.T)
            roots = np.sqrt(weights[some, None], dtype=np.float32)
            features = np.insert(kernel, 0, 1, axis=1) * roots
            targets = examples.targets.matrix[some].multiply(roots).T.tocsr()
            return features.T @ features, (targets @ features).T

        gram, moments = head.gram.astype(float), head.moments.copy()
        for products in thread_map(sums, range(0, len(weights), _ROWS_AT_ONCE), n_jobs):
            gram += products[0]
            moments += products[1]
        return replace(head, gram=gram.astype(np.float32), moments=moments)

    def _with_landmarks(
        self, examples: Examples, count: int, rng: np.random.Generator, n_jobs: int
    ) -> Self:
        """Random old ones make room for them."""
        sample, strata = examples.sample(rng)
        if len(units := self._directions(sample)) < TEXTS_IN_A_PROTOTYPE:
            return self
        old = self.landmarks
        new = Landmarks.near(units[stratified_sample(strata, count, rng)], units, n_jobs)
        kept = np.sort(rng.permutation(len(old.codes))[: MOST_LANDMARKS - len(new.codes)])
        # The earlier texts are gone. Their new features are those that their old ones predict.
        to_new = np.zeros((len(self.gram), len(new.codes)), np.float32)
        if len(old.codes):
            between = _kernel(old.units @ new.units.T)
            to_new[1:] = linalg.cho_solve(linalg.cho_factor(old.kernel), between)
        features, mixed = np.append(0, kept + 1), self.gram @ to_new
        corner, side = self.gram[np.ix_(features, features)], mixed[features]
        return replace(
            self,
            landmarks=Landmarks(np.vstack([old.codes[kept], new.codes])),
            gram=np.block([[corner, side], [side.T, to_new.T @ mixed]]),
            moments=np.vstack([self.moments[features], to_new.T @ self.moments]),
        )

    def solved(self, *penalties: float, n_jobs: int = 1) -> Self:
        """Under a penalty on the function's norm. Several give their scores side by side."""
        kernel, moments = self.landmarks.kernel, self.moments.astype(np.float32)

        def solve(penalty: float) -> Array:
            system = np.zeros_like(self.gram)
            np.multiply(kernel, penalty, out=system[1:, 1:])
            system += self.gram
            system[np.diag_indices_from(system)] *= 1 + _ROUNDING
            factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
            return np.asarray(linalg.cho_solve(factor, moments, check_finite=False))

        coefficients = np.hstack(list(thread_map(solve, penalties, n_jobs)))
        return replace(self, penalty=penalties[0], coefficients=coefficients)

    def with_new_classes(self, places: Array) -> Self:
        return replace(
            self,
            moments=np.insert(self.moments, places, 0, axis=1),
            coefficients=np.insert(self.coefficients, places, 0, axis=1),
        )

    def to_state(self) -> State:
        half = self.gram[np.tri(len(self.gram), dtype=bool)]
        return vars(self) | {"landmarks": self.landmarks.codes, "gram": half}

    @classmethod
    def from_state(cls, state: State) -> Self:
        is_lower = np.tri(len(state["moments"]), dtype=bool)
        gram = np.empty(is_lower.shape, np.float32)
        gram[is_lower] = gram.T[is_lower] = state["gram"]
        return replace(cls(**state), landmarks=Landmarks(state["landmarks"]), gram=gram)
