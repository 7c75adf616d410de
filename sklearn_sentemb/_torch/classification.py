"""Tune a transformer and a linear head on labels or tags."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from .._base.classifier import Classes
from .._base.held_out import stratified_sample
from .._utils.arrays import Array
from .objectives import Objective, as_tensor_like
from .runtime import Sentences, chunks, encode_all

_SCALE = 8.0  # Of the unit vectors that the head reads.
_LABEL_SMOOTHING = 0.05
_MOST_TOKENS = 2**12  # In one batch, whose activations all stay in memory.
_ROWS_FOR_A_START, _ROWS_OF_EACH_CLASS = 256, 8


class LinearHead(nn.Module):
    """Each class starts at its centred mean vector, so the head is useful before training."""

    def __init__(self, vectors: Tensor, classes: Classes) -> None:
        super().__init__()
        truth = as_tensor_like(classes.matrix.toarray(), vectors)
        centred = (units := nn.functional.normalize(vectors)) - (mean := units.mean(dim=0))
        self.weights = nn.Parameter(nn.functional.normalize(truth.T @ centred))
        priors = ((truth.sum(dim=0) + 0.5) / (len(truth) + 1)).logit() if classes.has_tags else 0
        self.biases = nn.Parameter(priors - _SCALE * self.weights.detach() @ mean)

    def forward(self, vectors: Tensor) -> Tensor:
        return _SCALE * nn.functional.normalize(vectors) @ self.weights.T + self.biases

    def coefficients(self) -> tuple[Array, Array]:
        """The weights and the biases for vectors of length 1."""
        return _SCALE * self.weights.numpy(force=True), self.biases.numpy(force=True).copy()


class LabelsOrTags(Objective):
    head_rate = 30.0  # The head is new, and the encoder only needs tuning.

    def __init__(
        self,
        encoder: nn.Module,
        sentences: Sentences,
        texts: Array,
        classes: Classes,
        rng: np.random.Generator,
    ) -> None:
        """`texts` numbers the sentence of each row of `classes`."""
        super().__init__(encoder, sentences, texts[:, None])
        self.classes = classes._replace(weights=classes.weights / classes.weights.mean())
        n_rows = max(_ROWS_FOR_A_START, _ROWS_OF_EACH_CLASS * len(classes.names))
        sample = stratified_sample(classes.groups(), n_rows, rng)
        self.head = LinearHead(
            encode_all(encoder, sentences, texts[sample]), classes.select(sample)
        )

    def strata(self) -> Array:
        return self.classes.groups()

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        most = _MOST_TOKENS // np.minimum(self.sentences.lengths[self.columns[:, 0]], _MOST_TOKENS)
        usual = super().batches(rows, size, rng)
        return [part for batch in usual for part in chunks(batch, math.floor(most[batch].min()))]

    def forward(self, rows: Array) -> Tensor:
        scores = self.head(*self.vectors(rows))
        truth = as_tensor_like(self.classes.matrix[rows].toarray(), scores)
        if self.classes.has_tags:
            loss = nn.functional.binary_cross_entropy_with_logits
            losses = loss(scores, truth, reduction="none").sum(dim=1)
        else:
            smoothing = {"label_smoothing": _LABEL_SMOOTHING, "reduction": "none"}
            losses = nn.functional.cross_entropy(scores, truth, **smoothing)  # type: ignore[arg-type]
        return torch.mean(losses * as_tensor_like(self.classes.weights[rows], losses))
