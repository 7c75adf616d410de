"""The objectives that learn from labels, scores, pairs and triplets."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .._base.embedder import PAIR_FEATURES
from .._base.held_out import hold_out
from .._utils.arrays import Array
from .._utils.errors import check_memory
from .encoders import SelfAttention, redundancy
from .runtime import Sentences, bucketed, chunks, encode, encode_all

_MANY_CLASSES = 10
_WEIGHT_BESIDE_PAIRS = 0.2  # Of the centres' loss.
_GROUP_ROWS = 4  # Padding costs a transformer more than small groups do.
SCALE = 20.0  # From cosines to logits.
MARGIN = 1.0  # Of the triplet loss.


class Objective(nn.Module):
    """Examples are rows of `columns`, which number sentences. `forward(rows)` is their loss."""

    head_rate = 1.0  # The head's learning rate, as a multiple of the encoder's.

    def __init__(self, encoder: nn.Module, sentences: Sentences, columns: Array) -> None:
        super().__init__()
        self.encoder, self.sentences, self.columns = encoder, sentences, columns

    def strata(self) -> Array:
        return np.zeros(len(self.columns), int)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """Copies stay together, or validation would reward learning by heart."""
        texts = self.sentences.originals()[self.columns]
        _, firsts, copies = np.unique(texts, axis=0, return_index=True, return_inverse=True)
        return np.asarray(hold_out(self.strata()[firsts], fraction, rng)[copies.ravel()])

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        return bucketed(rows, self.sentences.lengths[self.columns].max(axis=1), size, rng)

    def vectors(self, rows: Array) -> tuple[Tensor, ...]:
        """One matrix for each column."""
        stacked = encode(self.encoder, self.sentences, self.columns[rows].T.ravel())
        return torch.split(stacked, len(rows))


def as_tensor_like(values: Array, tensor: Tensor) -> Tensor:
    """An array as a tensor on another's device, with floats in its precision."""
    dtype = tensor.dtype if values.dtype.kind == "f" else None
    return torch.as_tensor(values, dtype=dtype, device=tensor.device)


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

    def strata(self) -> Array:
        return self.targets

    def cross_entropy(self, rows: Array, *vectors: Tensor) -> Tensor:
        logits = self.head(*vectors)
        targets = as_tensor_like(self.targets[rows], logits)
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        return (losses * as_tensor_like(self.weights[rows], losses)).mean()

    def forward(self, rows: Array) -> Tensor:
        return self.cross_entropy(rows, *self.vectors(rows))


class AttentiveClassification(Classification):
    """Adds a penalty on hops that attend alike."""

    encoder: SelfAttention
    penalty: float

    def forward(self, rows: Array) -> Tensor:
        texts = self.columns[rows, 0]
        vectors, weights = self.encoder.attend(self.sentences.take(texts))
        if self.sentences.in_windows[texts].any():  # The first windows suffice for the penalty.
            (vectors,) = self.vectors(rows)
        return self.cross_entropy(rows, vectors) + self.penalty * redundancy(weights).mean()


class CosineHead(nn.Module):
    """Each class starts at its centred mean vector, so the head is useful before training."""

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

    def coefficients(self) -> Array:
        """The weights for vectors of length 1."""
        return (self.scale * nn.functional.normalize(self.centres)).numpy(force=True)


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
    head: CosineHead

    def __init__(
        self,
        encoder: nn.Module,
        sentences: Sentences,
        columns: Array,
        targets: Array,
        weights: Array | None = None,
    ) -> None:
        head = CosineHead(encode_all(encoder, sentences, columns[:, 0]), targets)
        super().__init__(encoder, sentences, columns, head, targets, weights)
        # Among many classes, a batch holds too few alike pairs to learn from.
        self.uses_pairs = len(head.centres) <= _MANY_CLASSES

    def forward(self, rows: Array) -> Tensor:
        (vectors,) = self.vectors(rows)
        loss = self.cross_entropy(rows, vectors)
        if not self.uses_pairs:
            return loss
        return _WEIGHT_BESIDE_PAIRS * loss + pair_loss(
            vectors, as_tensor_like(self.targets[rows], vectors)
        )

    def vectors(self, rows: Array) -> tuple[Tensor, ...]:
        return (encode(self.encoder, self.sentences, self.columns[rows, 0], _GROUP_ROWS),)

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        return chunks(rng.permutation(rows), size)  # Few texts would fill the same buckets.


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
        scores = scores.masked_fill(as_tensor_like(is_twin, scores), -torch.inf)
        return nn.functional.cross_entropy(scores, as_tensor_like(np.arange(len(rows)), scores))


class Regression(Objective):
    def __init__(
        self, encoder: nn.Module, sentences: Sentences, columns: Array, scores: Array
    ) -> None:
        super().__init__(encoder, sentences, columns)
        self.scores = scores

    def forward(self, rows: Array) -> Tensor:
        u, v = self.vectors(rows)
        cosines = nn.functional.cosine_similarity(u, v)
        return (cosines - as_tensor_like(self.scores[rows], cosines)).square().mean()


class Triplets(Objective):
    def forward(self, rows: Array) -> Tensor:
        anchors, positives, negatives = self.vectors(rows)
        return nn.functional.triplet_margin_loss(anchors, positives, negatives, margin=MARGIN)
