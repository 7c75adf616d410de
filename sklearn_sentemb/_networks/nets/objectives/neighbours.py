"""Quick-Thoughts' objective: pick a sentence's neighbours among consecutive sentences."""

import numpy as np
import torch
from torch import Tensor, nn

from ...._base.early_stopping import hold_out
from ...._utils.typing import Array
from ..batching import Sentences, encode
from .base import Objective, beside
from .contrastive import Residual, scaled_cosines


class Neighbours(Objective):
    """Scores f(s_i) . g(s_j), with the sentence itself masked."""

    def __init__(self, f: nn.Module, g: nn.Module, sentences: Sentences, documents: Array) -> None:
        """`documents` numbers the document of each of the first sentences."""
        super().__init__(f, sentences, np.arange(len(documents))[:, None])
        self.g, self.documents = g, documents

    def _adjacent(self, rows: Array) -> Array:
        documents = self.documents[rows]
        adjacent: Array = (abs(rows[:, None] - rows) == 1) & (documents[:, None] == documents)
        return adjacent

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """The end of the text, since scattered sentences would have no neighbours."""
        links = np.flatnonzero(np.diff(self.documents) == 0)
        n_held = hold_out(np.zeros(len(links) - 1, int), fraction, rng).sum()
        start = links[-n_held] if n_held else len(self.documents)
        return np.asarray(np.arange(len(self.documents)) >= start)

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        """Stretches that overlap by one sentence, so that no link between two is lost."""
        stretches = (rows[start : start + size] for start in range(0, len(rows), size - 1))
        return [stretch for stretch in stretches if (np.diff(self.documents[stretch]) == 0).any()]

    def scores(self, rows: Array) -> Tensor:
        return encode(self.encoder, self.sentences, rows) @ encode(self.g, self.sentences, rows).T

    def forward(self, rows: Array) -> Tensor:
        scores = self.scores(rows)
        itself = torch.eye(len(rows), dtype=torch.bool, device=scores.device)
        log_p = scores.masked_fill(itself, -torch.inf).log_softmax(dim=1).masked_fill(itself, 0)
        adjacent = self._adjacent(rows)
        counts = adjacent.sum(axis=1, keepdims=True)
        targets = adjacent / np.maximum(counts, 1) / np.count_nonzero(counts)
        return -(log_p * beside(targets, log_p)).sum()


class SharedNeighbours(Neighbours):
    """The same with one encoder, whose candidates pass through extra layers."""

    def __init__(
        self, encoder: nn.Module, size: int, sentences: Sentences, documents: Array
    ) -> None:
        super().__init__(encoder, Residual(size), sentences, documents)

    def scores(self, rows: Array) -> Tensor:
        vectors = encode(self.encoder, self.sentences, rows)
        return scaled_cosines(vectors, self.g(vectors))
