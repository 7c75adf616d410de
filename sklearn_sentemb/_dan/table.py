"""The table branch: logistic or ridge regression on the direction of a text's table vectors."""

from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from .._features.terms import FeatureBatch
from .._kernels.ngrams import ABSENT
from .._utils.arrays import Array, State, unit_rows
from .branch import Branch, Schedule, Targets, TokenParts, checked, zeros

_STEPS = 30
_CURVATURE = 0.1  # About that of the loss, for a row that has been learnt.
_BIAS_INPUT = 0.3  # The biases are the weights of a constant input, so they too are penalised.


class TableBranch(Branch):
    """The directions are centred and scaled by the first texts, so that any table suits."""

    @staticmethod
    def _shapes(width: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        return {
            "weights": (width + 1, n_outputs),
            "centre": (width,),
            "scale": (1,),  # 0 until the first texts set it.
        }

    @classmethod
    def new(cls, width: int, n_outputs: int) -> Self:
        return cls(zeros(cls._shapes(width, n_outputs)), "table")

    @classmethod
    def loaded_arrays(cls, state: State, n_rows: int) -> dict[str, Array]:
        return checked(state, cls._shapes(len(state["centre"]), state["weights"].shape[-1]))

    def with_new_classes(self, places: Array) -> Self:
        weights = np.insert(self.arrays["weights"], places, 0, axis=1)
        return replace(self, arrays=self.arrays | {"weights": weights})

    def _inputs(self, batch: FeatureBatch, texts: Array) -> Array:
        rows = (unit_rows(batch.summed(texts)) - self.arrays["centre"]) * self.arrays["scale"]
        return np.column_stack([rows, np.full(len(rows), _BIAS_INPUT, np.float32)])

    def scores(self, batch: FeatureBatch, texts: Array) -> Array:
        # A sparse product rounds each row alike in any batch, which BLAS does not.
        inputs = self._inputs(batch, texts)
        n_texts, width = inputs.shape
        columns, offsets = np.tile(np.arange(width), n_texts), np.arange(n_texts + 1) * width
        rows = sparse.csr_array((inputs.ravel(), columns, offsets), inputs.shape)
        scores: Array = rows @ self.arrays["weights"]
        return scores

    def affine(self) -> tuple[Array, Array]:
        """The weights and biases that give the scores of a direction."""
        weights = self.arrays["weights"][:-1] * self.arrays["scale"]
        return weights, _BIAS_INPUT * self.arrays["weights"][-1] - self.arrays["centre"] @ weights

    def effects(self, batch: FeatureBatch, tokens: TokenParts) -> Array:
        has_vector, summed = batch.table_rows != ABSENT, batch.summed(np.arange(batch.n_texts))
        parts = tokens.counts[:, has_vector] @ batch.vectors[batch.table_rows[has_vector]]
        parts /= np.maximum(np.linalg.norm(summed, axis=1), 1e-30)[tokens.texts, None]
        # Each token takes the share of the centre that it has in the text's direction.
        shares = np.einsum("ij,ij->i", parts, unit_rows(summed)[tokens.texts])
        return np.asarray((parts - np.outer(shares, self.arrays["centre"])) @ self.affine()[0])

    def train(
        self, batch: FeatureBatch, targets: Targets, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        """Fit the texts, at a penalty for moving the weights that grows with the earlier rows."""
        task, start = targets.task, self.arrays["weights"]
        blocks = targets.blocks(len(start), rng)
        if not self.arrays["scale"].any():
            self._standardise(unit_rows(batch.summed(blocks[0])), targets.weights[blocks[0]])

        mean_squares = np.append(np.full(len(start) - 1, 1 / (len(start) - 1)), _BIAS_INPUT**2)
        penalties = 1 + _CURVATURE * task.table_cost * schedule.n_seen * mean_squares
        penalties = np.repeat(penalties, start.shape[1])

        @lru_cache(maxsize=1)  # Usually there is only one block.
        def block(number: int) -> tuple[Array, Array, Array]:
            texts = blocks[number]
            costs = task.table_cost * targets.weights[texts].astype(np.float32)
            return self._inputs(batch, texts), targets.matrix[texts].toarray(), costs

        def objective(move: Array) -> tuple[float, Array]:
            schedule.check()
            weights = (start + move.reshape(start.shape)).astype(np.float32)
            loss, gradient = move @ (penalties * move) / 2, penalties * move
            for inputs, truth, costs in map(block, range(len(blocks))):
                losses, gradients = task.measure(inputs @ weights, truth)
                loss += (losses * costs).sum(dtype=np.float64)
                gradient += (inputs.T @ (gradients * costs[:, None])).ravel()
            return loss, gradient

        options = {"maxiter": _STEPS, "ftol": 1e-4}
        best = minimize(
            objective, np.zeros(start.size), method="L-BFGS-B", jac=True, options=options
        )
        self.arrays["weights"] += best.x.reshape(start.shape)

    def _standardise(self, directions: Array, weights: Array) -> None:
        # With one more text of zeros, even a single text is not its own centre.
        centre = weights @ directions / (weights.sum() + 1)
        self.arrays["centre"][:] = centre
        self.arrays["scale"][:] = max(1 - centre @ centre, 1e-3) ** -0.5
