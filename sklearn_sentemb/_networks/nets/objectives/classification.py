"""Cross-entropy over the labels of single texts, or of pairs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...._base.early_stopping import hold_out
from ...._base.pair_features import PAIR_FEATURES
from ...._utils.typing import Array
from ..batching import Sentences
from ..encoders.self_attention import SelfAttention, redundancy
from .base import Objective, beside


class Head(nn.Module):
    """From one vector, or from the `features` of two, to logits."""

    def __init__(
        self,
        size: int,
        n_classes: int,
        features: Sequence[str] = (),
        hidden: int = 0,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.features, size = features, size * max(len(features), 1)
        layers = [nn.Dropout(dropout), nn.Linear(size, hidden), nn.ReLU()] if hidden else []
        self.layers = nn.Sequential(
            *layers, nn.Dropout(dropout), nn.Linear(hidden or size, n_classes)
        )

    def forward(self, *vectors: Tensor) -> Tensor:
        blocks = [PAIR_FEATURES[name](*vectors) for name in self.features] or vectors
        logits: Tensor = self.layers(torch.cat(blocks, dim=1))
        return logits


class Classification(Objective):
    def __init__(
        self,
        encoder: nn.Module,
        sentences: Sentences,
        columns: Array,
        head: nn.Module,
        targets: Array,
        weights: Array | None = None,
    ) -> None:
        super().__init__(encoder, sentences, columns)
        self.head, self.targets = head, targets
        self.weights = np.ones(len(targets)) if weights is None else weights

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        return hold_out(self.targets, fraction, rng)

    def cross_entropy(self, rows: Array, *vectors: Tensor) -> Tensor:
        logits = self.head(*vectors)
        targets = beside(self.targets[rows], logits)
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        return (losses * beside(self.weights[rows], losses)).mean()

    def forward(self, rows: Array) -> Tensor:
        return self.cross_entropy(rows, *self.vectors(rows))


class AttentiveClassification(Classification):
    """Adds a penalty on hops that attend alike."""

    encoder: SelfAttention
    penalty: float

    def forward(self, rows: Array) -> Tensor:
        vectors, weights = self.encoder.attend(self.sentences.take(self.columns[rows, 0]))
        return self.cross_entropy(rows, vectors) + self.penalty * redundancy(weights).mean()
