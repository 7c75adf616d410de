"""The linear path: from the n-grams straight to the outputs."""

from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from .._kernels.bags import ABSENT, weigh
from .._kernels.linear import Problem, improve
from .._kernels.rows import pad
from .._utils.arrays import within
from .._utils.stored import State
from .._utils.typing import Array
from .path import Lesson, LinearPath, checked, damaged, zeros
from .sample import Sample

_PASSES = 6
_SHARES = 0.5, 0.5  # Of word n-grams and of character n-grams, in a row's squared length.
_BAYES_SHARE = 0.7  # Of a weight's rate. The rest is the same for all.
_BAYES_SMOOTHING = 0.5


class NgramPath(LinearPath):
    """A linear SVM, or ridge regression, on the IDF of each distinct feature of a text."""

    fresh: ClassVar[dict[str, float]] = {"weights": 0, "frequencies": 0}

    @staticmethod
    def _shapes(n_rows: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        return {
            "weights": (n_rows, n_outputs),
            "biases": (n_outputs,),
            "frequencies": (n_rows,),  # The number of texts that had each feature.
            "n_texts": (1,),
        }

    @classmethod
    def new(cls, n_outputs: int) -> Self:
        return cls(zeros(cls._shapes(0, n_outputs)))

    @classmethod
    def from_state(cls, state: State, n_rows: int) -> Self:
        return cls(checked(state, cls._shapes(n_rows, len(state["biases"]))))

    def _rarities(self, rows: Array | slice) -> Array:
        shares = (1 + self.arrays["frequencies"][rows]) / (1 + self.arrays["n_texts"])
        rarities: Array = 1 - np.log(shares)
        return rarities

    def _inputs(self, sample: Sample, texts: Array) -> sparse.csr_array:
        n_rows, most = len(self.arrays["weights"]), sample.sizes[texts].sum()
        if not within(sample.rows, ABSENT, n_rows):
            raise damaged()
        rarities = self._rarities(sample.rows) if n_rows else np.empty(0, np.float32)
        chosen = np.empty(sample.sizes.max(initial=0) + 1, np.uint32)
        scratch = chosen, np.full(len(sample.rows), -1, np.int32)
        values, columns = np.empty(most, np.float32), np.empty(most, np.int32)
        offsets = np.zeros(len(texts) + 1, np.int32)
        weigh(sample.bags, texts, rarities, _SHARES, scratch, (values, columns, offsets))
        end = offsets[-1]
        return sparse.csr_array((values[:end], columns[:end], offsets), (len(texts), n_rows))

    def scores(self, sample: Sample, texts: Array) -> Array:
        scores: Array = self._inputs(sample, texts) @ self.arrays["weights"] + self.arrays["biases"]
        return scores

    def effects(self, sample: Sample) -> Array:
        inputs = self._inputs(sample, np.arange(1))
        by_row = np.argsort(sample.rows)
        features = by_row[np.searchsorted(sample.rows[by_row], inputs.indices)]
        effects = np.zeros((len(sample.rows), len(self.arrays["biases"])))
        effects[features] = inputs.data[:, None] * self.arrays["weights"][inputs.indices]
        return effects

    def train(self, sample: Sample, lesson: Lesson, rng: np.random.Generator) -> None:
        blocks = lesson.blocks(sample.sizes, rng)
        counts = np.zeros(len(self.arrays["weights"]), np.float32)
        by_output = np.zeros_like(self.arrays["weights"])
        for texts in blocks:
            present, weights = self._inputs(sample, texts), lesson.weights[texts].astype(np.float32)
            present.data[:] = np.repeat(weights, np.diff(present.indptr))
            counts += present.sum(axis=0)
            if lesson.task.is_discrete:
                by_output += (lesson.targets[texts].T.tocsr() @ present).toarray().T
        self.arrays["frequencies"] += counts
        self.arrays["n_texts"] += lesson.weights.sum()
        if lesson.task.is_discrete and len(counts):
            rates = _bayes_rates(by_output, counts, counts * self._rarities(slice(None)) ** 2)
        else:
            rates = by_output + 1
        self._solve(sample, lesson, blocks, pad(rates), rng)

    def _solve(
        self,
        sample: Sample,
        lesson: Lesson,
        blocks: list[Array],
        rates: Array,
        rng: np.random.Generator,
    ) -> None:
        task, n_outputs = lesson.task, len(self.arrays["biases"])
        weights, biases = pad(self.arrays["weights"]), pad(self.arrays["biases"][None])
        duals = [sparse.csr_array((len(b), weights.shape[1]), dtype=np.float32) for b in blocks]

        @lru_cache(maxsize=1)  # Usually there is only one block.
        def problem(number: int) -> Problem:
            texts = blocks[number]
            inputs, targets = self._inputs(sample, texts), lesson.targets[texts].toarray()
            targets = pad(2 * targets - 1 if task.is_discrete else targets)
            sides = np.trunc(targets) * task.is_discrete  # Copies that disagree have no side.
            costs = np.maximum(2 * task.cost * lesson.weights[texts], 1e-30).astype(np.float32)
            rows = inputs.data, inputs.indices, inputs.indptr
            return Problem(*rows, targets, sides, 1 / costs, duals[number].toarray())

        for _ in range(_PASSES):
            for number, texts in enumerate(blocks):
                # The heavier a text, the more steps it needs.
                visits = np.maximum(lesson.weights[texts].round(), 1).astype(int)
                order = rng.permutation(np.repeat(np.arange(len(texts)), visits))
                improve(current := problem(number), order, rates, weights, biases)
                if len(blocks) > 1:
                    duals[number] = sparse.csr_array(current.duals)
        self.arrays["weights"] = weights[:, :n_outputs].copy()
        self.arrays["biases"] = biases[0, :n_outputs].copy()


def _bayes_rates(by_class: Array, counts: Array, masses: Array) -> Array:
    """Let weights move by their features' squared log-count ratios (Wang and Manning, 2012).

    Each class's own ratio is averaged with those of all classes, and the rates' mean is 1.
    """
    inside = by_class + _BAYES_SMOOTHING
    outside = np.maximum(counts[:, None] - by_class, 0) + _BAYES_SMOOTHING
    odds = outside.sum(axis=0) / inside.sum(axis=0)
    inside *= odds
    inside /= outside
    squares = np.square(np.log(inside, out=inside), out=inside)
    squares += squares.mean(axis=1, keepdims=True) + 1e-6
    squares *= _BAYES_SHARE * masses.sum() / np.einsum("f,fc->c", masses, squares)
    rates: Array = squares + (1 - _BAYES_SHARE)
    return rates
