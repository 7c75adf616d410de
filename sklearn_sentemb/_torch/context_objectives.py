"""The objectives that learn from running text: write a sentence's neighbours out, or pick them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._base.held_out import hold_out
from .._utils.arrays import Array
from .objectives import Objective, Residual, as_tensor_like, check_batch, scaled_cosines
from .runtime import Sentences, by_length, chunks, encode
from .words import BOUNDARY, PADDING, UNKNOWN, TableWords, WordBatch

PREVIOUS, NEXT = range(2)
# Frequent words are scored at every step, and a rarer cluster only when it holds the answer.
_CLUSTERS = (500, 4000)

_RUN_LENGTH = 16
_SCALE = 10.0  # Neighbours are far less alike than paraphrases.


class Decoders(nn.Module):
    """Two GRUs that share their output layer. The thought enters every step and its output."""

    def __init__(
        self, words: TableWords, n_words: int, thought_size: int, hidden_size: int
    ) -> None:
        super().__init__()
        self.words = words
        self._sizes = [hidden_size, words.size, hidden_size]
        self.conditions = nn.ModuleList(nn.Linear(thought_size, sum(self._sizes)) for _ in range(2))
        self.cells = nn.ModuleList(
            nn.GRU(words.size, hidden_size, batch_first=True) for _ in range(2)
        )
        cutoffs = [cutoff for cutoff in _CLUSTERS if cutoff < n_words] or [n_words - 1]
        shrink = 2.0 if hidden_size >= 64 else 1.0
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(
            hidden_size, n_words, cutoffs, shrink, head_bias=True
        )

    def forward(self, thoughts: Tensor, batch: WordBatch, side: int) -> Tensor:
        """Each sentence's log-likelihood, its end included."""
        start, step, output = self.conditions[side](thoughts)[:, None].split(self._sizes, dim=2)
        inputs = nn.functional.pad(self.words(batch), (0, 0, 1, 0)) + step
        states = self.cells[side](inputs, start.tanh().transpose(0, 1).contiguous())[0] + output
        targets = batch.ids.masked_fill(batch.ids == PADDING, UNKNOWN).masked_fill(
            ~batch.mask, BOUNDARY
        )
        targets = nn.functional.pad(targets, (0, 1), value=BOUNDARY)
        counted = nn.functional.pad(batch.mask, (1, 0), value=True)
        log_p: Tensor = self.softmax(states[counted], targets[counted]).output
        return log_p.new_zeros(counted.shape).masked_scatter(counted, log_p).sum(dim=1)


class Generation(Objective):
    """`neighbours` has each example's previous and next sentence, or -1."""

    def __init__(
        self,
        encoder: nn.Module,
        decoders: Decoders,
        sentences: Sentences,
        centres: Array,
        neighbours: Array,
    ) -> None:
        super().__init__(encoder, sentences, centres[:, None])
        self.decoders = decoders
        self.neighbours = neighbours

    def log_likelihood(
        self, thoughts: Tensor, sentences: Sentences, rows: Array, side: int
    ) -> Tensor:
        """Of each sentence in `rows`, given its thought."""

        def decode(group: Array) -> Tensor:
            batch, given = sentences.take(rows[group]), thoughts[as_tensor_like(group, thoughts)]
            log_p: Tensor = self.decoders(given, batch, side)
            return log_p

        return by_length(decode, sentences.lengths[rows])

    def forward(self, rows: Array) -> Tensor:
        """The mean loss for one token."""
        thoughts = encode(self.encoder, self.sentences, self.columns[rows, 0])
        loss, n_tokens = thoughts.new_zeros(()), 0
        for side in (PREVIOUS, NEXT):
            present = self.neighbours[rows, side] >= 0
            if present.any():
                targets = self.neighbours[rows[present], side]
                given = thoughts[as_tensor_like(present, thoughts)]
                loss = loss - self.log_likelihood(given, self.sentences, targets, side).sum()
                n_tokens += int((self.sentences.lengths[targets] + 1).sum())
        return loss / n_tokens


class Neighbours(Objective):
    """The encoder gives [f; g], and the cosine of f(s_i) and g(s_j) scores a candidate."""

    reach = 1  # Sentences as near as this are never wrong answers.

    def __init__(self, encoder: nn.Module, sentences: Sentences, documents: Array) -> None:
        """`documents` numbers the document of each of the first sentences."""
        super().__init__(encoder, sentences, np.arange(len(documents))[:, None])
        self.documents = documents

    def _distances(self, rows: Array) -> Array:
        documents = self.documents[rows]
        return np.where(documents[:, None] == documents, abs(rows[:, None] - rows), np.inf)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """The end of the text, since scattered sentences would have no neighbours."""
        links = np.flatnonzero(np.diff(self.documents) == 0)
        n_held = hold_out(np.zeros(len(links) - 1, int), fraction, rng).sum()
        start = links[-n_held] if n_held else len(self.documents)
        return np.asarray(np.arange(len(self.documents)) >= start)

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        """Short runs of sentences from anywhere. They overlap by one, so that no link is lost."""
        check_batch(size, len(rows))
        per_batch = math.ceil(size / _RUN_LENGTH)
        length = size // per_batch
        runs = [rows[start : start + length] for start in range(0, len(rows), length - 1)]
        runs = [one for one in runs if (np.diff(self.documents[one]) == 0).any()]
        groups = chunks(rng.permutation(len(runs)), per_batch)
        return [np.unique(np.concatenate([runs[i] for i in group])) for group in groups]

    def scores(self, rows: Array) -> Tensor:
        f, g = self.vectors(rows)[0].chunk(2, dim=1)
        return scaled_cosines(f, g, _SCALE)

    def forward(self, rows: Array) -> Tensor:
        scores, distances = self.scores(rows), self._distances(rows)
        adjacent = distances == 1
        excluded = as_tensor_like((distances <= self.reach) & ~adjacent, scores)
        log_p = scores.masked_fill(excluded, -torch.inf).log_softmax(dim=1).masked_fill(excluded, 0)
        counts = adjacent.sum(axis=1, keepdims=True)
        targets = adjacent / np.maximum(counts, 1) / np.count_nonzero(counts)
        return -(log_p * as_tensor_like(targets, log_p)).sum()


class SharedNeighbours(Neighbours):
    """The same with one encoder, whose candidates pass through extra layers."""

    reach = 3

    def __init__(self, encoder: Any, sentences: Sentences, documents: Array) -> None:
        super().__init__(encoder, sentences, documents)
        self.candidate = Residual(encoder.size)

    def scores(self, rows: Array) -> Tensor:
        (vectors,) = self.vectors(rows)
        return scaled_cosines(vectors, self.candidate(vectors), _SCALE)
