"""Deal a corpus out as short jobs, shuffled, with a falling learning rate."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._kernels.plan import Slices
from .._utils.arrays import Array

LONGEST_SLICE = 10_000  # Windows do not cross from one slice of a long text to the next.
# Neighbouring texts stay together for about this many tokens: they share their rare words,
# which is good for the vectors and for the CPU's cache.
_RUN_TOKENS = 2_500
_FEWEST_RUNS = 2_000
FINAL_RATE = 1e-4  # As a share of the first.
# Texts are shuffled within blocks of this many, which keeps a corpus on disk quick to read.
_TEXTS_SHUFFLED = 2**17


def cut(offsets: Array, documents: Array, longest: int) -> tuple[Array, Array, Array]:
    """The slices' starts and stops, and their places in `documents`. Empty ones have no slice."""
    starts, stops = offsets[documents], offsets[documents + 1]
    n_slices = -((starts - stops) // longest)
    owners = np.repeat(np.arange(len(documents)), n_slices)
    ordinals = np.arange(len(owners)) - (n_slices.cumsum() - n_slices)[owners]
    starts = starts[owners] + longest * ordinals
    return starts, np.minimum(starts + longest, stops[owners]), owners


def count_tokens(slices: Slices) -> int:
    return int((slices.stops - slices.starts).sum())


def deal(slices: Slices, n_parts: int, whole_documents: bool = False) -> Iterator[Slices]:
    """Split into at most `n_parts` consecutive parts, with about as many tokens each."""
    lengths = slices.stops - slices.starts
    before = lengths.cumsum() - lengths
    if whole_documents:
        before = np.maximum.accumulate(before * (np.diff(slices.documents, prepend=-1) != 0))
    part_of = before * n_parts // max(lengths.sum(), 1)
    for first, last in pairwise(np.flatnonzero(np.diff(part_of, prepend=-1, append=-1)).tolist()):
        yield Slices(*(column[first:last] for column in slices))


def decayed(rate: float, progress: Array) -> Array:
    return np.asarray(rate * np.maximum(1 - progress, FINAL_RATE), np.float32)


def training_rounds(
    offsets: Array,
    epochs: int,
    rate: float,
    round_tokens: int,
    longest: int,
    rng: np.random.Generator,
) -> Iterator[tuple[int, Slices]]:
    """Yield each round's slices with its epoch."""
    n_texts, done, total = len(offsets) - 1, 0, int(offsets[-1]) * float(epochs)
    run = min(_RUN_TOKENS, offsets[-1] // _FEWEST_RUNS + 1)
    for epoch in range(epochs):
        for first in rng.permutation(np.arange(0, n_texts, _TEXTS_SHUFFLED)):
            texts = np.arange(first, min(first + _TEXTS_SHUFFLED, n_texts))
            runs = (offsets[texts] - offsets[first] + rng.integers(run)) // run
            texts = texts[np.argsort(rng.random(runs[-1] + 1)[runs], kind="stable")]
            starts, stops, owners = cut(offsets, texts, min(LONGEST_SLICE, longest))
            lengths = stops - starts
            rates = decayed(rate, (done + lengths.cumsum() - lengths) / total)
            seeds = rng.integers(2**64, size=len(starts), dtype=np.uint64)
            slices = Slices(starts, stops, texts[owners], rates, seeds)
            for part in deal(slices, count_tokens(slices) // round_tokens + 1):
                yield epoch, part
            done += count_tokens(slices)
