"""Deal a corpus out as short tasks, shuffled, with a falling learning rate."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._kernels.plan import Pieces
from .._typing import Array

LONGEST_PIECE = 10_000  # Windows do not cross from one piece of a long text to the next.
FINAL_RATE = 1e-4  # As a share of the first.
# Texts are shuffled within stretches of this many, which keeps a corpus on disk quick to read.
_TEXTS_SHUFFLED = 2**17


def cut(offsets: Array, documents: Array, longest: int) -> tuple[Array, Array, Array]:
    """The starts, stops and documents of the pieces. Empty documents have none."""
    starts, stops = offsets[documents], offsets[documents + 1]
    n_pieces = -((starts - stops) // longest)
    owners = np.repeat(np.arange(len(documents)), n_pieces)
    ordinals = np.arange(len(owners)) - (n_pieces.cumsum() - n_pieces)[owners]
    starts = starts[owners] + longest * ordinals
    return starts, np.minimum(starts + longest, stops[owners]), documents[owners]


def deal(pieces: Pieces, task_tokens: int) -> Iterator[Pieces]:
    task_of = (pieces.stops - pieces.starts).cumsum() // task_tokens
    bounds = np.flatnonzero(np.diff(task_of, prepend=-1, append=-1))
    for first, last in pairwise(bounds.tolist()):
        yield Pieces(*(column[first:last] for column in pieces))


def decayed(rate: float, progress: Array) -> Array:
    return (rate * np.maximum(1 - progress, FINAL_RATE)).astype(np.float32)


def training_tasks(
    offsets: Array, epochs: int, rate: float, task_tokens: int, rng: np.random.Generator
) -> Iterator[tuple[int, Pieces]]:
    """Yield each task with its epoch."""
    n_texts, done, total = len(offsets) - 1, 0, int(offsets[-1]) * float(epochs)
    for epoch in range(epochs):
        for first in rng.permutation(np.arange(0, n_texts, _TEXTS_SHUFFLED)):
            texts = first + rng.permutation(min(_TEXTS_SHUFFLED, n_texts - first))
            starts, stops, documents = cut(offsets, texts, min(LONGEST_PIECE, task_tokens))
            lengths = stops - starts
            rates = decayed(rate, (done + lengths.cumsum() - lengths) / total)
            seeds = rng.integers(2**64, size=len(starts), dtype=np.uint64)
            for task in deal(Pieces(starts, stops, documents, rates, seeds), task_tokens):
                yield epoch, task
            done += int(lengths.sum())
