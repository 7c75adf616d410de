"""Turn text into word2vec examples. All randomness is here; training only follows the plan."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import kernel
from .random import high_fraction, low_below, random_bits

# Output rows are scored and updated this many at a time: six, and their changes, fill the
# registers of a CPU that has sixteen.
BLOCK = 6
ROOT = -1


class Pieces(NamedTuple):
    """Stretches of text to train on, one entry each."""

    starts: Array
    stops: Array
    documents: Array
    rates: Array
    seeds: Array


class Plan(NamedTuple):
    """One example for each token that survives subsampling."""

    words: Array
    windows: Array  # (examples, 2): the range of examples that is the context, centre included.
    documents: Array
    rates: Array
    seeds: Array
    blocks: Array  # (examples, 2): a range of the rows of `targets` and `signs`.
    targets: Array  # (blocks, BLOCK) output rows.
    signs: Array  # (blocks, LANES): 1 to attract a target, -1 to repel it, 0 for padding.


@kernel
def sample_windows(
    tokens: Array, pieces: Pieces, keep: Array, window: int, shrink: bool, plan: Plan
) -> int:
    """Subsample the tokens and give each survivor a window; return their number."""
    count = 0
    for piece in range(len(pieces.starts)):
        first, start = count, pieces.starts[piece]
        for token in range(start, pieces.stops[piece]):
            bits = random_bits(pieces.seeds[piece], token - start)
            plan.words[count], plan.seeds[count] = tokens[token], bits
            count += high_fraction(bits) < keep[tokens[token]]
        for example in range(first, count):
            radius = window - low_below(plan.seeds[example], window) if shrink else window
            plan.windows[example, 0] = max(first, example - radius)
            plan.windows[example, 1] = min(count, example + radius + 1)
            plan.documents[example] = pieces.documents[piece]
            plan.rates[example] = pieces.rates[piece]
    return count


@kernel
def draw_noise(plan: Plan, count: int, negative: int, odds: Array, aliases: Array) -> None:
    """Target each example's word and `negative` noise words, drawn by the alias method."""
    n_blocks = negative // BLOCK + 1
    for example in range(count):
        word, first = plan.words[example], example * n_blocks
        plan.blocks[example, 0], plan.blocks[example, 1] = first, first + n_blocks
        plan.targets[first, 0], plan.signs[first, 0] = word, 1
        block, lane = first, 0
        for draw in range(negative):
            block, lane = (block, lane + 1) if lane + 1 < BLOCK else (block + 1, 0)
            bits = random_bits(plan.seeds[example], draw)
            noise = low_below(bits, len(odds))
            noise += (aliases[noise] - noise) * (high_fraction(bits) >= odds[noise])
            plan.targets[block, lane] = noise
            plan.signs[block, lane] = -np.float32(noise != word)


@kernel
def trace_paths(plan: Plan, count: int, leaf_links: Array, node_links: Array) -> None:
    """Target the nodes above each example's word. A link is 2 * parent + code bit, or ROOT."""
    block = 0
    for example in range(count):
        plan.blocks[example, 0] = block
        link, lane = leaf_links[plan.words[example]], 0
        while link != ROOT:
            plan.targets[block, lane], plan.signs[block, lane] = link >> 1, 1 - 2 * (link & 1)
            block, lane = (block, lane + 1) if lane + 1 < BLOCK else (block + 1, 0)
            link = node_links[link >> 1]
        block += lane > 0
        plan.blocks[example, 1] = block


@kernel
def build_aliases(odds: Array, aliases: Array) -> None:
    """Turn weights that average 1 into an alias table, by Vose's method without its lists."""
    size = len(odds)
    large = 0
    for cursor in range(size):
        small = cursor
        while odds[small] < 1 and aliases[small] == small:
            while large < size and odds[large] < 1:
                large += 1
            if large == size:
                return
            aliases[small] = large
            odds[large] -= 1 - odds[small]
            small = large
