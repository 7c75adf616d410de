"""What a word2vec model predicts for each token: the plan that the training kernels follow."""

import copy

import numpy as np

from .._kernels.plan import (
    BLOCK,
    Pieces,
    Plan,
    build_aliases,
    draw_noise,
    sample_windows,
)
from .._kernels.simd import LANES
from .._utils.arrays import offsets_of, places_in
from .._utils.params import NOT_NEGATIVE, integer, options
from .._utils.typing import Array
from .huffman import Tree, trace_paths
from .schedule import count_tokens

MOST_SOFTMAX_WORDS = 10_000
PREDICTION_RULES = {
    "loss": options("negative", "hierarchical", "softmax"),
    "window": integer(1, 10_000),
    "negative": integer(1, 1000),
    "min_df": integer(1),
    "subsample": NOT_NEGATIVE,
}


def auto_min_count(n_tokens: int) -> int:
    return 1 if n_tokens < 20_000 else 2 if n_tokens < 2_000_000 else 5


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


class Objective:
    """The outputs have a row for each word, or for each of the tree's nodes.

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

    def without_subsampling(self) -> "Objective":
        whole = copy.copy(self)
        whole._keep = np.ones_like(self._keep)
        return whole

    def plan(
        self, tokens: Array, pieces: Pieces, window: int, shrink: bool, reuse: int = 1
    ) -> tuple[Plan, int]:
        """Return the plan and its number of examples."""
        most = count_tokens(pieces)
        n_blocks = self.most_blocks * {"negative": most, "hierarchical": 0, "softmax": 1}[self.loss]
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
        count = sample_windows(tokens, pieces, self._keep, window, shrink, plan)
        plan.sources[:count] = plan.words[:count]
        if self.loss == "negative":
            draw_noise(plan, count, self._negative, reuse, *self._noise)
        elif self.loss == "hierarchical":
            plan = self._with_paths(plan, count)
        else:
            plan.blocks[:] = 0, n_blocks
            plan.targets.flat[: self.n_words] = np.arange(self.n_words)
            plan.signs[:, :BLOCK].flat[: self.n_words] = 1
        return plan, count

    def _with_paths(self, plan: Plan, count: int) -> Plan:
        """Target the nodes above each example's word."""
        starts, targets, signs = self._paths
        firsts = starts.take(plan.words[:count])
        offsets = offsets_of(starts[1:].take(plan.words[:count]) - firsts)
        plan.blocks[:count, 0], plan.blocks[:count, 1] = offsets[:-1], offsets[1:]
        blocks = places_in(firsts, offsets)
        return plan._replace(targets=targets.take(blocks, 0), signs=signs.take(blocks, 0))
