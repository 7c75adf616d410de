"""The linear paths: from the n-grams, or from a table's pooled vector, straight to the outputs."""

from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from .._kernels.bags import ABSENT, weigh
from .._kernels.linear import Problem, improve
from .._kernels.rows import pad
from .._utils.arrays import unit_rows, within
from .._utils.stored import State
from .._utils.typing import Array
from .path import Lesson, Path, checked, damaged
from .sample import Sample

_PASSES = 6
_MOST_VALUES = 2**24
_SHARES = 0.5, 0.5  # Of word n-grams and of character n-grams, in a row's squared length.
_BAYES_SHARE = 0.7  # Of a weight's rate. The rest is the same for all.
_BAYES_SMOOTHING = 0.5
_TABLE_COST = 1.0


class LinearPath(Path):
    """Has "weights" of shape (inputs, outputs), and "biases"."""

    def _inputs(self, sample: Sample, texts: Array) -> sparse.csr_array:
        raise NotImplementedError

    def train(self, sample: Sample, lesson: Lesson, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def scores(self, sample: Sample, texts: Array) -> Array:
        # A sparse product rounds each row alike in any batch, which BLAS does not.
        scores: Array = self._inputs(sample, texts) @ self.arrays["weights"] + self.arrays["biases"]
        return scores

    def _solve(
        self,
        sample: Sample,
        lesson: Lesson,
        blocks: list[Array],
        rates: Array,
        rng: np.random.Generator,
    ) -> None:
        """Fit the texts, at a penalty for moving the weights from where they are."""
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


def _blocks(lesson: Lesson, sizes: Array | int, rng: np.random.Generator) -> list[Array]:
    """The texts, in small random blocks if their matrices would be too large at once."""
    texts = rng.permutation(np.flatnonzero(lesson.weights))
    n_values = ((sizes + lesson.targets.shape[1]) * (lesson.weights > 0)).sum()
    n_blocks = 1 if n_values <= _MOST_VALUES else 8 * n_values // _MOST_VALUES
    return np.array_split(texts, min(n_blocks, len(texts)))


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
        shapes = cls._shapes(0, n_outputs)
        return cls({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})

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

    def effects(self, sample: Sample) -> Array:
        inputs = self._inputs(sample, np.arange(1))
        by_row = np.argsort(sample.rows)
        features = by_row[np.searchsorted(sample.rows[by_row], inputs.indices)]
        effects = np.zeros((len(sample.rows), len(self.arrays["biases"])))
        effects[features] = inputs.data[:, None] * self.arrays["weights"][inputs.indices]
        return effects

    def train(self, sample: Sample, lesson: Lesson, rng: np.random.Generator) -> None:
        blocks = _blocks(lesson, sample.sizes, rng)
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


class TablePath(LinearPath):
    """The same on the direction of a text's summed pretrained vectors, centred and scaled."""

    @staticmethod
    def _shapes(width: int, n_outputs: int) -> dict[str, tuple[int, ...]]:
        return {
            "weights": (width, n_outputs),
            "biases": (n_outputs,),
            "centre": (width,),
            "scale": (1,),  # 0 until the first texts set it.
        }

    @classmethod
    def new(cls, width: int, n_outputs: int) -> Self:
        shapes = cls._shapes(width, n_outputs)
        return cls({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})

    @classmethod
    def from_state(cls, state: State, n_rows: int) -> Self:
        return cls(checked(state, cls._shapes(len(state["centre"]), len(state["biases"]))))

    def _inputs(self, sample: Sample, texts: Array) -> sparse.csr_array:
        rows = (unit_rows(sample.summed(texts)) - self.arrays["centre"]) * self.arrays["scale"]
        columns = np.tile(np.arange(rows.shape[1], dtype=np.int32), len(rows))
        offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
        shape = len(rows), len(self.arrays["weights"])
        return sparse.csr_array((rows.ravel(), columns, offsets), shape)

    def effects(self, sample: Sample) -> Array:
        has_vector, summed = sample.table_rows != ABSENT, sample.summed(np.arange(1))[0]
        counts = sample.count(np.ones(1))[0][has_vector]
        parts = sample.vectors[sample.table_rows[has_vector]] * counts[:, None]
        parts /= np.linalg.norm(summed) or 1
        # Each token takes the share of the centre that it has in the text's direction.
        parts -= np.outer(parts @ unit_rows(summed), self.arrays["centre"])
        effects = np.zeros((len(sample.rows), len(self.arrays["biases"])))
        effects[has_vector] = parts @ self.arrays["weights"] * self.arrays["scale"]
        return effects

    def train(self, sample: Sample, lesson: Lesson, rng: np.random.Generator) -> None:
        blocks = _blocks(lesson, len(self.arrays["centre"]), rng)
        if not self.arrays["scale"].any():
            directions, weights = unit_rows(sample.summed(blocks[0])), lesson.weights[blocks[0]]
            # With one more text of zeros, even a single text is not its own centre.
            centre = np.einsum("t,tv->v", weights, directions) / (weights.sum() + 1)
            self.arrays["centre"][:] = centre
            self.arrays["scale"][:] = max(1 - np.square(centre).sum(), 1e-3) ** -0.5
        rates = np.full_like(self.arrays["weights"], _TABLE_COST)
        self._solve(sample, lesson, blocks, pad(rates), rng)
