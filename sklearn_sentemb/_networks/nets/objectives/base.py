"""What the training loop asks of an objective."""

import numpy as np
import torch
from torch import Tensor, nn

from ...._base.early_stopping import hold_out
from ...._utils.typing import Array
from ..batching import Sentences, bucketed, encode


class Objective(nn.Module):
    """Examples are rows of `columns`, which number sentences. `forward(rows)` is their loss."""

    def __init__(self, encoder: nn.Module, sentences: Sentences, columns: Array) -> None:
        super().__init__()
        self.encoder, self.sentences, self.columns = encoder, sentences, columns

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        return hold_out(np.zeros(len(self.columns), int), fraction, rng)

    def batches(self, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
        return bucketed(rows, self.sentences.lengths[self.columns].max(axis=1), size, rng)

    def vectors(self, rows: Array) -> tuple[Tensor, ...]:
        """One matrix for each column."""
        stacked = encode(self.encoder, self.sentences, self.columns[rows].T.ravel())
        return torch.split(stacked, len(rows))


def beside(values: Array, tensor: Tensor) -> Tensor:
    """An array as a tensor on another's device, with floats in its precision."""
    dtype = tensor.dtype if values.dtype.kind == "f" else None
    return torch.as_tensor(values, dtype=dtype, device=tensor.device)
