"""The linear branch: from the n-grams straight to the outputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from .._features.terms import FeatureBatch
from .._kernels.dan import Problem, dual_coordinate_descent
from .._kernels.ngrams import ABSENT, add_counts, add_counts_by_output, share_out
from .._kernels.simd import pad
from .._utils.arrays import Array, State, sparse_rows, within
from .branch import Branch, Schedule, Targets, TokenParts, checked, damaged, zeros

_PASSES = 6
_SLOWING = 0.4  # A weight's rate is this power of the batch's share of its feature's texts.
# `partial_fit` undoes a batch's shift of the earlier texts' mean score, but in a stream only this
# share of it. That mean is inexact, since the IDFs change, and to undo all would overshoot.
_SETTLED_IN_A_STREAM = 0.7
_COMMON_SHARE = 0.07
_BIAS_RATE = 0.1  # As if every row had a constant feature of this square.
_BAYES_SHARE = 0.7  # Of a weight's rate. The rest is the same for all.
_BAYES_SMOOTHING = 0.5


class NgramBranch(Branch):
    """A linear SVM, or ridge regression, on the IDF of each distinct feature of a text."""

    per_feature: ClassVar[dict[str, float]] = {"weights": 0, "frequencies": 0, "input_sums": 0}
    only_for_training = ("input_sums",)
    working_copies = 4

    @staticmethod
    def _shapes(n_rows: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        return {
            "weights": (n_rows, n_outputs),
            "biases": (n_outputs,),
            "frequencies": (n_rows,),  # The number of texts that had each feature.
            "input_sums": (n_rows,),  # Over all those texts.
            "n_texts": (1,),
        }

    @classmethod
    def new(cls, n_outputs: int) -> Self:
        return cls(zeros(cls._shapes(0, n_outputs)))

    @classmethod
    def loaded_arrays(cls, state: State, n_rows: int) -> dict[str, Array]:
        return checked(state, cls._shapes(n_rows, len(state["biases"])))

    def with_new_classes(self, places: Array) -> Self:
        """A new class is on the far side of its margin for every text."""
        weights = np.insert(self.arrays["weights"], places, 0, axis=1)
        biases = np.insert(self.arrays["biases"], places, -1)
        return replace(self, arrays=self.arrays | {"weights": weights, "biases": biases})

    def idf(self, rows: Array | slice) -> Array:
        shares = (1 + self.arrays["frequencies"][rows]) / (1 + self.arrays["n_texts"])
        idf: Array = 1 - np.log(shares)
        return idf

    def _inputs(self, batch: FeatureBatch) -> Callable[[Array], sparse.csr_array]:
        """What gives some texts' rows, under the IDFs as they are now."""
        n_rows = len(self.arrays["weights"])
        if not within(batch.rows, ABSENT, n_rows):
            raise damaged()
        return batch.weigher(self.idf(batch.rows) if n_rows else np.zeros(1), n_rows)

    def scores(self, batch: FeatureBatch, texts: Array) -> Array:
        scores: Array = self._inputs(batch)(texts) @ self.arrays["weights"] + self.arrays["biases"]
        return scores

    def effects(self, batch: FeatureBatch, tokens: TokenParts) -> Array:
        if not (known := batch.rows != ABSENT).any():
            return np.zeros((len(tokens.texts), len(self.arrays["biases"])))
        weights, n_features = self.arrays["weights"][batch.rows], len(known)
        by_feature = batch.with_rows(np.where(known, np.arange(n_features), ABSENT))
        inputs = by_feature.weigher(self.idf(batch.rows), n_features)(np.arange(batch.n_texts))
        values = tokens.counts.copy()
        scratch = np.zeros((2, n_features), np.float32)
        texts = tokens.texts.astype(np.int64)
        share_out(sparse_rows(inputs), sparse_rows(values), texts, scratch, values.data)
        return np.asarray(values @ weights)

    def train(
        self, batch: FeatureBatch, targets: Targets, schedule: Schedule, rng: np.random.Generator
    ) -> None:
        blocks = targets.blocks(batch.sizes, rng)
        # The earlier texts' mean input. Only this batch's features can change their mean score.
        earlier = self.arrays["input_sums"] / max(schedule.n_seen, 1)
        mean_score = earlier @ self.arrays["weights"] + self.arrays["biases"]
        rates = pad(self._rates(batch, targets, blocks, schedule))
        share = targets.weights.sum() / (targets.weights.sum() + schedule.n_seen)
        self._solve(batch, targets, blocks, rates, _BIAS_RATE * float(share), schedule, rng)

        # A batch of one class would raise that class's score for every text, through the features
        # that all texts share. The biases take most of that shift back.
        drift = earlier @ self.arrays["weights"] + self.arrays["biases"] - mean_score
        n_settled = max(schedule.n_fitted, _SETTLED_IN_A_STREAM * schedule.n_seen)
        self.arrays["biases"] -= (1 - schedule.share(targets, n_settled)) * drift

    def _count(
        self, batch: FeatureBatch, targets: Targets, blocks: list[Array], schedule: Schedule
    ) -> list[Array]:
        """The weight of the texts that have each feature, and then that for each class or tag."""
        names = ["frequencies", "weights"] if targets.task.is_discrete else ["frequencies"]
        sums = [np.zeros_like(self.arrays[name]) for name in names]
        of_block = list(map(np.copy, sums))  # A long sum would lose its small terms.
        for texts, inputs in zip(blocks, map(self._inputs(batch), blocks), strict=True):
            schedule.check()
            weights = targets.weights[texts].astype(np.float32)
            add_counts(inputs.indices, inputs.indptr, weights, of_block[0])
            if targets.task.is_discrete:
                truth = sparse_rows(targets.matrix[texts])
                add_counts_by_output(inputs.indices, inputs.indptr, truth, weights, of_block[1])
            for total, part in zip(sums, of_block, strict=True):
                total += part
                part.fill(0)
        return sums

    def _rates(
        self, batch: FeatureBatch, targets: Targets, blocks: list[Array], schedule: Schedule
    ) -> Array:
        """Count the texts' features in, and return how freely each weight may move."""
        common = self.arrays["frequencies"] / np.maximum(self.arrays["n_texts"], 1) / _COMMON_SHARE
        counts, *by_output = self._count(batch, targets, blocks, schedule)
        self.arrays["frequencies"] += counts
        self.arrays["n_texts"] += targets.weights.sum()
        if by_output and len(counts):
            rates = _bayes_rates(by_output[0], counts, counts * self.idf(slice(None)) ** 2)
        else:
            rates = np.ones_like(self.arrays["weights"])
        # A weight moves more slowly the more of the earlier texts had its feature.
        rates *= (counts / self.arrays["frequencies"])[:, None] ** _SLOWING
        # Through common features, the batch's classes would take earlier texts over.
        if lacking := schedule.lacking:
            rates /= 1 + np.square(lacking * common)[:, None]
        return rates

    def _solve(
        self,
        batch: FeatureBatch,
        targets: Targets,
        blocks: list[Array],
        rates: Array,
        bias_rate: float,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        """Fit the texts, at a penalty for moving the weights from where they are."""
        task, n_outputs = targets.task, len(self.arrays["biases"])
        weights, biases = pad(self.arrays["weights"]), pad(self.arrays["biases"][None])
        duals = [sparse.csr_array((len(b), weights.shape[1]), dtype=np.float32) for b in blocks]

        inputs_of = self._inputs(batch)

        @lru_cache(maxsize=1)  # Usually there is only one block.
        def problem(number: int) -> Problem:
            texts = blocks[number]
            inputs, truth = inputs_of(texts), targets.matrix[texts].toarray()
            truth = pad(2 * truth - 1 if task.is_discrete else truth)
            sides = np.trunc(truth) * task.is_discrete  # Copies that disagree have no side.
            costs = np.maximum(2 * task.cost * targets.weights[texts], 1e-30).astype(np.float32)
            rows = inputs.data, inputs.indices, inputs.indptr
            return Problem(*rows, truth, sides, 1 / costs, duals[number].toarray())

        # Rows of many columns converge more slowly. Where they are many, they need no more passes.
        is_slow = batch.weighting.shares.sum() > 2 and len(blocks) == 1
        for turn in range(_PASSES * (1 + is_slow)):
            for number, texts in enumerate(blocks):
                schedule.check()
                # The heavier a text, the more steps it needs.
                visits = np.maximum(targets.weights[texts].round(), 1).astype(int)
                order = rng.permutation(np.repeat(np.arange(len(texts)), visits))
                current = problem(number)
                dual_coordinate_descent(current, order, rates, bias_rate, weights, biases)
                if not turn:
                    inputs = sparse.csr_array(current[:3], (len(texts), len(weights)))
                    self.arrays["input_sums"] += targets.weights[texts] @ inputs
                if len(blocks) > 1:
                    duals[number] = sparse.csr_array(current.duals)
        self.arrays["weights"] = weights[:, :n_outputs].copy()
        self.arrays["biases"] = biases[0, :n_outputs].copy()


def _bayes_rates(by_class: Array, counts: Array, masses: Array) -> Array:
    """Let weights move by their features' squared log-count ratios (Wang and Manning, 2012).

    Each class's own ratio is averaged with those of all classes, and the rates' mean is 1. They
    are computed in the place of `by_class`, which is as large as the weights.
    """
    outside = counts[:, None] - by_class
    np.maximum(outside, 0, out=outside)
    outside += _BAYES_SMOOTHING
    inside = np.add(by_class, _BAYES_SMOOTHING, out=by_class)
    inside *= outside.sum(axis=0) / inside.sum(axis=0)
    inside /= outside
    rates: Array = np.square(np.log(inside, out=inside), out=inside)
    rates += rates.mean(axis=1, keepdims=True) + 1e-6
    rates *= _BAYES_SHARE * masses.sum() / np.einsum("f,fc->c", masses, rates)
    rates += 1 - _BAYES_SHARE
    return rates
