"""Turn text into word2vec examples. All randomness is here; training only follows the plan."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import kernel
from .random import high_fraction, low_below, random_bits

# Output rows are scored and updated this many at a time: six, and their changes, fill the
# registers of a CPU that has sixteen.
BLOCK = 6
_APART = 16  # Examples that share noise words should not share their context too.


class Slices(NamedTuple):
    """Ranges of tokens to train on, one entry each."""

    starts: Array
    stops: Array
    documents: Array
    rates: Array
    seeds: Array


class Plan(NamedTuple):
    """One example for each token that survives subsampling."""

    words: Array
    sources: Array  # Each word's row among the inputs.
    windows: Array  # (examples, 2): the range of examples that is the context, centre included.
    documents: Array
    rates: Array
    seeds: Array
    blocks: Array  # (examples, 2): a range of the rows of `targets` and `signs`.
    targets: Array  # (blocks, BLOCK) output rows.
    signs: Array  # (blocks, LANES): 1 to attract a target, -1 to repel it, 0 for padding.


class Paths(NamedTuple):
    """Each word's way up a Huffman tree, in blocks as a plan has them."""

    starts: Array  # (words + 1,)
    targets: Array
    signs: Array


@kernel
def sample_windows(
    tokens: Array, slices: Slices, keep: Array, window: int, shrink: bool, plan: Plan
) -> int:
    """Subsample the tokens and give each survivor a window; return their number."""
    count = 0
    for piece in range(len(slices.starts)):
        first, start = count, slices.starts[piece]
        for token in range(start, slices.stops[piece]):
            bits = random_bits(slices.seeds[piece], token - start)
            plan.words[count], plan.seeds[count] = tokens[token], bits
            count += high_fraction(bits) < keep[tokens[token]]
        for example in range(first, count):
            radius = window - low_below(plan.seeds[example], window) if shrink else window
            plan.windows[example, 0] = max(first, example - radius)
            plan.windows[example, 1] = min(count, example + radius + 1)
            plan.documents[example] = slices.documents[piece]
            plan.rates[example] = slices.rates[piece]
    return count


@kernel
def draw_noise(
    plan: Plan, count: int, negative: int, reuse: int, odds: Array, choices: Array
) -> None:
    """Target each example's word and `negative` noise words, drawn by the alias method.

    One draw serves `reuse` examples, near enough to find its row in the CPU's cache. The places
    take turns to draw anew, which spreads the reads from memory evenly.
    """
    n_blocks = negative // BLOCK + 1
    words, seeds = plan.words[:count], plan.seeds[:count]
    for example in range(count):
        first = example * n_blocks
        plan.blocks[example, 0], plan.blocks[example, 1] = first, first + n_blocks
        plan.targets[first, 0], plan.signs[first, 0] = words[example], 1
    for draw in range(negative):
        block, lane = (draw + 1) // BLOCK, (draw + 1) % BLOCK
        targets, signs = plan.targets[block::n_blocks, lane], plan.signs[block::n_blocks, lane]
        for start in range(0, count, _APART):
            examples = np.uint64(start), np.uint64(min(start + _APART, count))
            if start and (start // _APART + draw) % reuse:
                for example in range(*examples):
                    targets[example] = noise = targets[example - np.uint64(_APART)]
                    signs[example] = -np.int8(noise != words[example])
                continue
            for example in range(*examples):
                bits = random_bits(seeds[example], draw)
                slot = np.uint64(low_below(bits, len(odds)))
                # An index, since LLVM makes any other choice a branch that the CPU cannot foresee.
                noise = choices[slot, np.uint64(high_fraction(bits) >= odds[slot])]
                targets[example], signs[example] = noise, -np.int8(noise != words[example])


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


@kernel
def measure_depths(links: Array, node_depths: Array, depths: Array) -> None:
    """Each child's depth is its parent's plus one. For inner nodes, pass one array as both."""
    for child, link in enumerate(links):
        depths[child] = node_depths[link >> 1] + 1 if link >= 0 else 0
