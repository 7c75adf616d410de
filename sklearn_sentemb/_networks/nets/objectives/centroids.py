"""Tune on a few labelled texts: draw each to its class's centre, and to its class's other texts."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ...._utils.typing import Array
from ..batching import Sentences, chunks, encode, inference_batches
from .base import beside
from .classification import Classification

_MANY_CLASSES = 10
_WEIGHT_BESIDE_PAIRS = 0.2  # Of the centres' loss.
_GROUP_ROWS = 4  # Padding costs a transformer more than small groups do.


class CosineHead(nn.Module):
    """Its classes start at their mean vectors, less the overall mean, so it is right at once."""

    def __init__(self, vectors: Tensor, targets: Array) -> None:
        super().__init__()
        vectors = nn.functional.normalize(vectors)
        means = torch.stack([vectors[targets == c].mean(dim=0) for c in np.unique(targets)])
        self.centres = nn.Parameter(nn.functional.normalize(means - means.mean(dim=0)))
        # A low scale keeps the loss from vanishing once the few examples are told apart.
        self.scale = 10 if len(means) > _MANY_CLASSES else 3

    def forward(self, vectors: Tensor) -> Tensor:
        unit = nn.functional.normalize
        return self.scale * unit(vectors) @ unit(self.centres).T


def pair_loss(vectors: Tensor, targets: Tensor) -> Tensor:
    """The squared error of each two rows' cosine, which should be 1 within a class and else 0.

    Alike and unlike pairs weigh half each, however few one kind is.
    """
    units = nn.functional.normalize(vectors)
    first, second = torch.triu_indices(len(units), len(units), offset=1, device=units.device)
    cosines, is_alike = (units @ units.T)[first, second], targets[first] == targets[second]
    alike, unlike = (
        errors.square().sum() / max(len(errors), 1)
        for errors in (1 - cosines[is_alike], cosines[~is_alike])
    )
    return (alike + unlike) / 2


class Centroids(Classification):
    def __init__(
        self, encoder: nn.Module, sentences: Sentences, columns: Array, targets: Array
    ) -> None:
        texts = columns[:, 0]
        batches = list(inference_batches(sentences.lengths[texts]))
        with torch.no_grad():
            vectors = torch.cat([encoder(sentences.take(texts[rows])) for rows in batches])
        head = CosineHead(vectors, targets[np.concatenate(batches)])
        super().__init__(encoder, sentences, columns, head, targets)
        # Among many classes, a batch holds too few alike pairs to learn from.
        self.uses_pairs = len(head.centres) <= _MANY_CLASSES

    def forward(self, rows: Array) -> Tensor:
        (vectors,) = self.vectors(rows)
        loss = self.cross_entropy(rows, vectors)
        if not self.uses_pairs:
            return loss
        return _WEIGHT_BESIDE_PAIRS * loss + pair_loss(vectors, beside(self.targets[rows], vectors))

    def train(self, mode: bool = True) -> Self:
        """Dropout stays off: in so few steps it only slows learning."""
        return super().train(False)

    def vectors(self, rows: Array) -> tuple[Tensor, ...]:
        return (encode(self.encoder, self.sentences, self.columns[rows, 0], _GROUP_ROWS),)

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        return chunks(rng.permutation(rows), size)  # Few texts would fill the same buckets.
