"""Sentence-BERT's losses on the vectors themselves: cosine regression and triplets."""

from torch import Tensor, nn

from ...._utils.typing import Array
from ..batching import Sentences
from .base import Objective, beside

MARGIN = 1.0


class Regression(Objective):
    def __init__(
        self, encoder: nn.Module, sentences: Sentences, columns: Array, scores: Array
    ) -> None:
        super().__init__(encoder, sentences, columns)
        self.scores = scores

    def forward(self, rows: Array) -> Tensor:
        u, v = self.vectors(rows)
        cosines = nn.functional.cosine_similarity(u, v)
        return (cosines - beside(self.scores[rows], cosines)).square().mean()


class Triplets(Objective):
    def forward(self, rows: Array) -> Tensor:
        anchors, positives, negatives = self.vectors(rows)
        return nn.functional.triplet_margin_loss(anchors, positives, negatives, margin=MARGIN)
