"""Quick-Thoughts' objective: pick a sentence's neighbours among the batch's sentences."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...._base.early_stopping import hold_out
from ...._utils.typing import Array
from ..batching import Sentences, chunks
from .base import Objective, beside
from .contrastive import Residual, check_batch, scaled_cosines

_STRETCH = 16
_SCALE = 10.0  # Neighbours are far less alike than paraphrases.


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
        """Short stretches from anywhere. They overlap by one sentence, so that no link is lost."""
        check_batch(size, len(rows))
        per_batch = math.ceil(size / _STRETCH)
        length = size // per_batch
        stretches = [rows[start : start + length] for start in range(0, len(rows), length - 1)]
        stretches = [one for one in stretches if (np.diff(self.documents[one]) == 0).any()]
        groups = chunks(rng.permutation(len(stretches)), per_batch)
        return [np.unique(np.concatenate([stretches[i] for i in group])) for group in groups]

    def scores(self, rows: Array) -> Tensor:
        f, g = self.vectors(rows)[0].chunk(2, dim=1)
        return scaled_cosines(f, g, _SCALE)

    def forward(self, rows: Array) -> Tensor:
        scores, distances = self.scores(rows), self._distances(rows)
        adjacent = distances == 1
        excluded = beside((distances <= self.reach) & ~adjacent, scores)
        log_p = scores.masked_fill(excluded, -torch.inf).log_softmax(dim=1).masked_fill(excluded, 0)
        counts = adjacent.sum(axis=1, keepdims=True)
        targets = adjacent / np.maximum(counts, 1) / np.count_nonzero(counts)
        return -(log_p * beside(targets, log_p)).sum()


class SharedNeighbours(Neighbours):
    """The same with one encoder, whose candidates pass through extra layers."""

    reach = 3

    def __init__(self, encoder: Any, sentences: Sentences, documents: Array) -> None:
        super().__init__(encoder, sentences, documents)
        self.candidate = Residual(encoder.size)

    def scores(self, rows: Array) -> Tensor:
        (vectors,) = self.vectors(rows)
        return scaled_cosines(vectors, self.candidate(vectors), _SCALE)
