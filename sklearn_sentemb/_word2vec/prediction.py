"""What a word2vec model predicts for each token: the plan that the training kernels follow."""

import copy

import numpy as np

from .._kernels.plan import (
    BLOCK,
    Plan,
    Slices,
    build_aliases,
    draw_noise,
    follow_paths,
    sample_windows,
)
from .._kernels.simd import LANES
from .._utils.arrays import Array
from .huffman import Tree, trace_paths
from .schedule import count_tokens

MOST_SOFTMAX_WORDS = 10_000


def keep_probabilities(counts: Array, subsample: float, n_tokens: int | None = None) -> Array:
    if not subsample:
        return np.ones(len(counts), np.float32)
    rarity = subsample * (n_tokens or counts.sum()) / np.maximum(counts, 1)
    keep: Array = np.minimum(np.sqrt(rarity) + rarity, 1).astype(np.float32)
    return keep


def noise_weights(counts: Array) -> Array:
    weights: Array = counts.astype(np.float64) ** 0.75
    return weights


def alias_table(weights: Array) -> tuple[Array, Array]:
    """Each slot's odds of giving its own word, and its two choices: that word, and its alias."""
    odds = weights * (len(weights) / weights.sum())
    words = np.arange(len(odds), dtype=np.int32)
    aliases = words.copy()
    build_aliases(odds, aliases)
    return odds.astype(np.float32), np.column_stack([words, aliases])


class Prediction:
    """The training objective. Its outputs are a row for each word, or for each node of the tree.

    For a part of a vocabulary, `noise` has the words' weights and `n_tokens` the whole's count.
    """

    def __init__(
        self,
        loss: str,
        counts: Array,
        negative: int,
        subsample: float,
        tree: Tree | None,
        noise: Array | None = None,
        n_tokens: int | None = None,
    ) -> None:
        self.loss, self.n_words, self._negative = loss, len(counts), int(negative)
        self._keep = keep_probabilities(counts, subsample, n_tokens)
        if loss == "negative":
            self._noise = alias_table(noise_weights(counts) if noise is None else noise)
            n_targets = negative + 1
        elif loss == "hierarchical":
            assert tree is not None
            self._paths = trace_paths(tree)
            n_targets = np.diff(self._paths.starts).max() * BLOCK
        elif (n_targets := self.n_words) > MOST_SOFTMAX_WORDS:
            raise ValueError(
                f'loss="softmax" scores every word at every step, and takes at most '
                f"{MOST_SOFTMAX_WORDS:,} words; this vocabulary has {self.n_words:,}. "
                'Use loss="negative" or loss="hierarchical", or raise min_count.'
            )
        self.most_blocks = max(-(-int(n_targets) // BLOCK), 1)

    def without_subsampling(self) -> "Prediction":
        whole: Prediction = copy.copy(self)
        whole._keep = np.ones_like(self._keep)
        return whole

    def plan(
        self, tokens: Array, slices: Slices, window: int, shrink: bool, reuse: int = 1
    ) -> tuple[Plan, int]:
        """Return the plan and its number of examples."""
        most = count_tokens(slices)
        n_blocks = self.most_blocks * (1 if self.loss == "softmax" else most)
        plan = Plan(
            words=np.empty(most, np.int32),
            sources=np.empty(most, np.int32),
            windows=np.empty((most, 2), np.int32),
            documents=np.empty(most, np.int64),
            rates=np.empty(most, np.float32),
            seeds=np.empty(most, np.uint64),
            blocks=np.empty((most, 2), np.int32),
            targets=np.zeros((n_blocks, BLOCK), np.int32),
            signs=np.zeros((n_blocks, LANES), np.int8),
        )
        count = sample_windows(tokens, slices, self._keep, window, shrink, plan)
        plan.sources[:count] = plan.words[:count]
        if self.loss == "negative":
            draw_noise(plan, count, self._negative, reuse, *self._noise)
        elif self.loss == "hierarchical":
            follow_paths(plan, count, self._paths)
        else:
            plan.blocks[:] = 0, n_blocks
            plan.targets.flat[: self.n_words] = np.arange(self.n_words)
            plan.signs[:, :BLOCK].flat[: self.n_words] = 1
        return plan, count


class SumTree:
    """It draws words by odds that can change. Node i is the sum of nodes 2i and 2i + 1."""

    def __init__(self, odds: Array) -> None:
        self._build(odds, len(odds))

    def _build(self, odds: Array, n_words: int) -> None:
        room = 1 << n_words.bit_length()
        sums = np.zeros(2 * room)
        sums[room : room + len(odds)] = odds
        for level in reversed(range(room.bit_length() - 1)):
            below = sums[2 << level : 4 << level]
            sums[1 << level : 2 << level] = below[::2] + below[1::2]
        self._sums, self._room = sums, room

    @property
    def total(self) -> float:
        return float(self._sums[1])

    def put(self, words: Array, odds: Array) -> None:
        if (last := int(words.max())) >= self._room:
            self._build(self._sums[self._room :], last)
        nodes = words + self._room
        self._sums[nodes] = odds
        while (nodes := nodes // 2)[0]:
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

    def draw(self, n_draws: int, rng: np.random.Generator) -> Array:
        """In order, so that the tree is read from one end to the other."""
        draws, nodes = np.sort(rng.random(n_draws)) * self.total, np.ones(n_draws, np.int64)
        while nodes[0] < self._room:
            left = self._sums[2 * nodes]
            goes_right = (draws >= left) & (self._sums[2 * nodes + 1] > 0)  # Despite rounding.
            draws, nodes = draws - left * goes_right, 2 * nodes + goes_right
        return nodes - self._room
