"""An LSTM or GRU, pooled by its last state, its mean or its maximum."""

import torch
from torch import Tensor, nn

from ..words import TableWords, WordBatch, Words


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)


def masked_sum(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask[..., None], 0).sum(dim=1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """From (texts, tokens, hops) to (texts, hops, tokens), normalised over the tokens."""
    return scores.masked_fill(~mask[..., None], -torch.inf).softmax(dim=1).transpose(1, 2)


class Recurrent(nn.Module):
    """Each direction is its own network over padded texts, which is faster than packing them."""

    def __init__(
        self,
        words: Words | TableWords,
        cell: str,
        hidden_size: int,
        directions: int,
        pooling: str = "last",
    ) -> None:
        super().__init__()
        self.words, self.pooling, self.size = words, pooling, hidden_size * directions
        kind = {"lstm": nn.LSTM, "gru": nn.GRU}[cell]
        self.cells = nn.ModuleList(
            kind(words.size, hidden_size, batch_first=True) for _ in range(directions)
        )

    def states(self, batch: WordBatch, aligned: bool = True) -> Tensor:
        """(texts, tokens, size). Unless `aligned`, the backward states stay in reading order."""
        inputs = self.words(batch)
        states: Tensor = self.cells[0](inputs)[0]
        if len(self.cells) == 1:
            return states
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        mirror = torch.where(batch.mask, batch.mask.sum(dim=1, keepdim=True) - 1 - steps, steps)

        def mirrored(values: Tensor) -> Tensor:
            return values.gather(1, mirror[..., None].expand_as(values))

        backward = self.cells[1](mirrored(inputs))[0]
        return torch.cat([states, mirrored(backward) if aligned else backward], dim=2)

    def forward(self, batch: WordBatch) -> Tensor:
        states, lengths = self.states(batch, aligned=False), batch.mask.sum(dim=1)
        if self.pooling == "max":
            return masked_max(states, batch.mask)
        if self.pooling == "mean":
            return masked_sum(states, batch.mask) / lengths[:, None]
        return states[torch.arange(len(states), device=states.device), lengths - 1]
