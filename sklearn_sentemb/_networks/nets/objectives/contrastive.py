"""Pick each text's partner among the batch's: response selection, and contrastive tuning."""

import numpy as np
import torch
from torch import Tensor, nn

from ...._utils.limits import check_memory
from ...._utils.typing import Array
from ..batching import Sentences, chunks
from .base import Objective, beside

SCALE = 20.0


def scaled_cosines(queries: Tensor, candidates: Tensor, scale: float = SCALE) -> Tensor:
    return scale * nn.functional.normalize(queries) @ nn.functional.normalize(candidates).T


def check_batch(size: int, n_rows: int) -> None:
    """Each row is scored against each other, in several matrices."""
    check_memory(8 * min(size, n_rows) ** 2, "a batch's scores", batch_size=size)


class Residual(nn.Module):
    """Extra layers for one side, so that a reply need not resemble what it answers."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))

    def forward(self, vectors: Tensor) -> Tensor:
        changed: Tensor = vectors + self.layers(vectors)
        return changed


class Contrastive(Objective):
    """A third column adds hard negatives. Examples of one group are no negatives to each other."""

    def __init__(
        self,
        encoder: nn.Module,
        sentences: Sentences,
        columns: Array,
        groups: Array,
        reply: nn.Module | None = None,
    ) -> None:
        """`groups` has a number for each sentence: its label, or which distinct text it is."""
        super().__init__(encoder, sentences, columns)
        self.groups, self.reply = groups, reply or nn.Identity()

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        check_batch(size, len(rows))
        return chunks(rng.permutation(rows), size)  # Buckets would hide texts of other lengths.

    def forward(self, rows: Array) -> Tensor:
        queries, *candidates = self.vectors(rows)
        scores = scaled_cosines(queries, self.reply(torch.cat(candidates)))
        groups = self.groups[self.columns[rows]]
        is_twin = groups[:, 1, None] == groups[:, 1:].T.ravel()
        is_twin[:, : len(rows)] |= groups[:, 0, None] == groups[:, 0]
        np.fill_diagonal(is_twin[:, : len(rows)], False)
        scores = scores.masked_fill(beside(is_twin, scores), -torch.inf)
        return nn.functional.cross_entropy(scores, beside(np.arange(len(rows)), scores))
