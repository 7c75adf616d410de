"""The Universal Sentence Encoder's Transformer, pooled as the sum over the root of the length."""

import math

import torch
from torch import Tensor, nn

from ..words import WordBatch, Words
from .recurrent import masked_sum

_MOST_HEADS, _HEAD_SIZE = 8, 32
_POSITION_SCALE = 0.1  # Against the words' own: word order should start as a nuance.


def root_pool(states: Tensor, mask: Tensor) -> Tensor:
    return masked_sum(states, mask) / mask.sum(dim=1, keepdim=True).sqrt()


def _positions(length: int, size: int, device: torch.device) -> Tensor:
    columns = torch.arange(size, device=device)
    angles = torch.arange(length, device=device)[:, None] / 10_000 ** (columns // 2 * 2 / size)
    return torch.sin(angles + columns % 2 * (math.pi / 2))


class Transformer(nn.Module):
    def __init__(self, words: Words, hidden_size: int, n_layers: int) -> None:
        super().__init__()
        self.words, self.size = words, hidden_size
        self.project = nn.Linear(words.size, hidden_size)
        most = min(max(hidden_size // _HEAD_SIZE, 1), _MOST_HEADS)
        heads = max(n for n in range(1, most + 1) if hidden_size % n == 0)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                hidden_size, heads, 2 * hidden_size, dropout=0, batch_first=True, norm_first=True
            )
            for _ in range(n_layers)
        )

    def forward(self, batch: WordBatch) -> Tensor:
        states = self.project(self.words(batch))
        states = states + _POSITION_SCALE * _positions(states.shape[1], self.size, states.device)
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=~batch.mask)
        return root_pool(states, batch.mask)
