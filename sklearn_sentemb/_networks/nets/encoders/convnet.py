"""InferSent's hierarchical ConvNet: the maximum over time of each of four stacked layers."""

import torch
from torch import Tensor, nn

from ..words import WordBatch, Words
from .recurrent import masked_max

_LAYERS = 4


class ConvNet(nn.Module):
    def __init__(self, words: Words, hidden_size: int) -> None:
        super().__init__()
        self.words, self.size = words, hidden_size * _LAYERS
        inputs = [words.size] + [hidden_size] * (_LAYERS - 1)
        self.layers = nn.ModuleList(nn.Conv1d(size, hidden_size, 3, padding=1) for size in inputs)

    def forward(self, batch: WordBatch) -> Tensor:
        states, maxima = self.words(batch), []
        for layer in self.layers:
            # Beyond a text's end, each layer must see the zeros that it would see without padding.
            states = layer((states * batch.mask[..., None]).transpose(1, 2)).transpose(1, 2).relu()
            maxima.append(masked_max(states, batch.mask))
        return torch.cat(maxima, dim=1)
