"""Turn text into word2vec examples. All randomness is here; training only follows the plan."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import kernel
from .random import high_fraction, low_below, random_bits
from .simd import LANES

# Output rows are scored and updated this many at a time: six, and their changes, fill the
# registers of a CPU that has sixteen.
BLOCK = 6
_ONE = np.uint64(1)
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
    for start in range(0, count, _APART):
        examples = np.uint64(start), np.uint64(min(start + _APART, count))
        for example in range(*examples):
            first = example * np.uint64(n_blocks)
            plan.blocks[example, 0], plan.blocks[example, 1] = first, first + np.uint64(n_blocks)
            plan.targets[first, 0], plan.signs[first, 0] = words[example], 1
        for draw in range(negative):
            block, lane = (draw + 1) // BLOCK, (draw + 1) % BLOCK
            targets, signs = plan.targets[block:, lane], plan.signs[block:, lane]
            is_reused = start > 0 and (start // _APART + draw) % reuse > 0
            for example in range(*examples):
                at = example * np.uint64(n_blocks)
                if is_reused:
                    noise = targets[at - np.uint64(_APART * n_blocks)]
                else:
                    bits = random_bits(seeds[example], draw)
                    slot = np.uint64(low_below(bits, len(odds)))
                    # An index, since LLVM makes any other choice an unforeseeable branch.
                    noise = choices[slot, np.uint64(high_fraction(bits) >= odds[slot])]
                targets[at], signs[at] = noise, -np.int8(noise != words[example])


@kernel
def follow_paths(plan: Plan, count: int, paths: Paths) -> None:
    """Target the nodes above each example's word."""
    block = np.uint64(0)
    for example in range(count):
        word = np.uint64(plan.words[example])
        plan.blocks[example, 0] = block
        for own in range(np.uint64(paths.starts[word]), np.uint64(paths.starts[word + _ONE])):
            for lane in range(BLOCK):
                plan.targets[block, lane] = paths.targets[own, lane]
            for lane in range(LANES):
                plan.signs[block, lane] = paths.signs[own, lane]
            block += _ONE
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


@kernel
def measure_depths(links: Array, node_depths: Array, depths: Array) -> None:
    """Each child's depth is its parent's plus one. For inner nodes, pass one array as both."""
    for child, link in enumerate(links):
        depths[child] = node_depths[link >> 1] + 1 if link >= 0 else 0
