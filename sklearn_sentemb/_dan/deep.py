"""The deep branch: pooled vectors pass through ReLU layers."""

from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from .._base.held_out import should_stop
from .._features.terms import NO_ROWS, FeatureBatch
from .._kernels import dan
from .._kernels.ngrams import ABSENT
from .._kernels.simd import LANES, aligned_zeros, pad
from .._utils.arrays import Array, State, read_only, within
from .._utils.errors import check_converged
from .branch import Branch, Curves, Schedule, Targets, TokenParts, checked, damaged

UNIT_RATE = 0.1  # The layers' learning rate, as a share of the embeddings'.
FIRST_SQUARES = 1e-2
_NEW_TAG_LOG_ODDS = -5
_JOB_WORK = 2**27


class DeepBranch(Branch):
    """Its arrays are those of the kernels' `Network`, and AdaGrad's sums of squared gradients."""

    # Embeddings start at zero, so a rare feature adds no noise.
    per_feature: ClassVar[dict[str, float]] = {"embeddings": 0, "embedding_squares": FIRST_SQUARES}
    only_for_training = ("embedding_squares",)

    @classmethod
    def new(cls, sizes: list[int], input: str, rng: np.random.Generator) -> Self:
        """He's initialisation, for the input's size and then each layer's."""
        weights = aligned_zeros(sum(sizes[1:]), max(sizes[:-1]))
        for layer in _layers(weights, sizes):
            layer[:] = rng.normal(0, np.sqrt(2 / layer.shape[1]), layer.shape)
        arrays = {
            "sizes": np.array(sizes, np.int64),
            "weights": weights,
            "biases": np.full(len(weights), 0.01, np.float32),  # Above 0: units start alive.
            "unit_squares": np.full(len(weights), FIRST_SQUARES, np.float32),
            "embeddings": aligned_zeros(0, sizes[0]),
            "embedding_squares": np.empty(0, np.float32),
        }
        return cls(arrays, input)

    @property
    def sizes(self) -> list[int]:
        return list(self.arrays["sizes"].tolist())

    def layers(self) -> list[tuple[Array, Array]]:
        """Each one's weights and biases."""
        biases = np.split(self.arrays["biases"], np.cumsum(self.sizes[1:-1], dtype=int))
        return list(zip(_layers(self.arrays["weights"], self.sizes), biases, strict=True))

    def layer(self, batch: FeatureBatch, texts: Array, number: int) -> Array:
        """One layer's values for some texts. Layer 0 is the pooled vectors."""
        out = np.empty((len(texts), self.sizes[number]), np.float32)
        n_words, depth = batch.n_words, number % len(self.sizes)
        word_sums = aligned_zeros(n_words + 1, self.sizes[0])
        scratch = word_sums, np.full(n_words, -1), self.layer_rows()
        dan.predict(self._network(batch), batch.bags, texts, depth, *scratch, out)
        return out

    def scores(self, batch: FeatureBatch, texts: Array) -> Array:
        return self.layer(batch, texts, -1)

    def vectors(self, batch: FeatureBatch) -> Array:
        """Each feature's vector; zeros for one that has none."""
        vectors = np.zeros((len(batch.rows), self.sizes[0]), np.float32)
        is_learnt, is_pretrained = batch.rows != ABSENT, batch.table_rows != ABSENT
        vectors[is_learnt] = self.arrays["embeddings"][batch.rows[is_learnt], : self.sizes[0]]
        if is_pretrained.any():
            vectors[is_pretrained] += batch.vectors[batch.table_rows[is_pretrained]]
        return vectors

    def effects(self, batch: FeatureBatch, tokens: TokenParts) -> Array:
        """Exact, since ReLU layers are linear as long as the same units are active."""
        has_row = batch.bags.places.max(axis=1) != ABSENT
        counts = np.bincount(tokens.texts, tokens.counts @ has_row, batch.n_texts)
        values = tokens.counts @ self.vectors(batch)
        values /= np.sqrt(np.maximum(counts, 1))[tokens.texts, None]
        *hidden, (last, _) = self.layers()
        for number, (weights, _) in enumerate(hidden, start=1):
            is_active = self.layer(batch, np.arange(batch.n_texts), number) > 0
            values = (values @ weights.T) * is_active[tokens.texts]
        return np.asarray(values @ last.T)

    def train(
        self, batch: FeatureBatch, targets: Targets, schedule: Schedule, rng: np.random.Generator
    ) -> Curves:
        """With texts to validate on, the best epoch is kept."""
        held = schedule.validation
        taught = targets._replace(weights=targets.weights * ~held)
        losses, held_losses, best = [], [], self.arrays
        for _ in range(schedule.epochs):
            losses.append(self._train_epoch(batch, taught, schedule, rng))
            check_converged(schedule.learning_rate, self.arrays["weights"], self.arrays["biases"])
            if held.any():
                held_losses.append(self._loss(batch, targets, np.flatnonzero(held)))
                if held_losses[-1] == min(held_losses):
                    best = {name: array.copy() for name, array in self.arrays.items()}
                if should_stop(held_losses):
                    break
        check_converged(schedule.learning_rate, best["embeddings"])
        self.arrays = best
        return losses, held_losses

    def _loss(self, batch: FeatureBatch, targets: Targets, texts: Array) -> float:
        losses, _ = targets.task.measure(self.scores(batch, texts), targets.matrix[texts].toarray())
        return float(np.average(losses, weights=targets.weights[texts]))

    def _train_epoch(
        self, batch: FeatureBatch, targets: Targets, schedule: Schedule, rng: np.random.Generator
    ) -> float:
        """Work comes in short jobs, so that Ctrl-C responds."""
        net, loss = self._network(batch), 0.0
        chosen, rows = np.empty((2, batch.sizes.max(initial=0) + 1), np.uint32)
        scratch = (chosen, rows), self.layer_rows(), self.layer_rows()
        if targets.matrix.shape[1] != net.sizes[-1]:
            raise damaged()
        squared_gradients = self.arrays["embedding_squares"], self.arrays["unit_squares"]
        # AdaGrad slows a stream by itself, but not enough to protect what `fit` has learnt.
        rate = schedule.learning_rate * schedule.share(targets, schedule.n_fitted)
        settings = rate, rate * UNIT_RATE, schedule.dropout
        order = _draw_epoch(targets.weights, rng)
        n_steps = max(len(order), 1)
        work = batch.sizes[order].sum() * net.sizes[0] + len(order) * net.weights.size
        for texts in np.array_split(order, work // _JOB_WORK + 1):
            schedule.check()
            steps = batch.bags, texts, targets.matrix[texts].toarray(), targets.task.loss
            loss += dan.train(
                net, squared_gradients, *steps, settings, int(rng.integers(2**63)), scratch
            )
            schedule.bar.update(len(texts) / n_steps)
        return loss / n_steps

    def _network(self, batch: FeatureBatch) -> dan.Network:
        """Check that the batch suits the arrays, since the kernels trust both."""
        arrays, vectors = self.arrays, batch.vectors
        fits = len(vectors) == 0 or vectors.shape[1] == arrays["sizes"][0]
        if not (fits and within(batch.rows, ABSENT, len(arrays["embeddings"]))):
            raise damaged()
        return self.network()._replace(table=vectors)

    def network(self) -> dan.Network:
        """Without pretrained rows."""
        learnt = self.arrays["embeddings"], self.arrays["weights"], self.arrays["biases"]
        return dan.Network(NO_ROWS, *learnt, read_only(self.arrays["sizes"], np.int64))

    def layer_rows(self) -> Array:
        """Scratch, with a row for each layer's values."""
        return aligned_zeros(len(self.sizes), max(self.sizes) + LANES)

    def with_new_classes(self, places: Array) -> Self:
        """A new class scores as the mean of the others, less 1."""
        sizes, arrays = self.sizes, self.arrays
        first = len(arrays["biases"]) - sizes[-1]  # Of the output units.
        new = {
            "weights": arrays["weights"][first:].mean(axis=0),
            "biases": arrays["biases"][first:].mean() - 1,
            "unit_squares": FIRST_SQUARES,
        }
        grown = {name: np.insert(arrays[name], first + places, new[name], 0) for name in new}
        grown["sizes"] = np.array([*sizes[:-1], sizes[-1] + len(places)], np.int64)
        return replace(self, arrays=arrays | grown)

    def start_new_tags(self, count: int) -> None:
        """The last outputs start as rare for every text, whatever the other tags say."""
        self.arrays["weights"][-count:], self.arrays["biases"][-count:] = 0, _NEW_TAG_LOG_ODDS

    def stored_arrays(self, order: Array) -> State:
        arrays, sizes = super().stored_arrays(order), self.sizes
        embeddings = arrays["embeddings"][:, : sizes[0]]
        weights = arrays["weights"][:, : max(sizes[:-1])]
        return arrays | {"embeddings": embeddings.copy(), "weights": weights.copy()}  # Unpadded.

    def packed_arrays(self, order: Array) -> State:
        """The layers take half the room if that loses nothing."""
        halved = (arrays := super().packed_arrays(order))["weights"].astype(np.float16)
        return arrays | {"weights": halved} if (halved == arrays["weights"]).all() else arrays

    @classmethod
    def loaded_arrays(cls, state: State, n_rows: int) -> dict[str, Array]:
        sizes = np.array(state["sizes"], np.int64)
        if not (sizes.ndim == 1 and len(sizes) > 1 and sizes.min() > 0):
            raise damaged()
        n_units = sizes[1:].sum()
        shapes = {
            "embeddings": (n_rows, sizes[0]),
            "embedding_squares": (n_rows,),
            "weights": (n_units, sizes[:-1].max()),
            "biases": (n_units,),
            "unit_squares": (n_units,),
        }
        arrays = checked(state, shapes)
        padded_ones = {name: pad(arrays[name]) for name in ("embeddings", "weights")}
        return {**arrays, **padded_ones, "sizes": sizes}


def _layers(weights: Array, sizes: list[int]) -> list[Array]:
    """A view of each layer's weights."""
    ends = np.cumsum(sizes[1:])
    return [
        weights[end - size : end, :fan_in]
        for end, (fan_in, size) in zip(ends, pairwise(sizes), strict=True)
    ]


def _draw_epoch(weights: Array, rng: np.random.Generator) -> Array:
    """Repeat each text by its weight, in random order. AdaGrad would undo a scaled gradient."""
    ends = weights.cumsum()
    marks = np.arange(rng.uniform(1e-6, 1 - 1e-6), ends[-1])
    return rng.permutation(np.searchsorted(ends, marks))
