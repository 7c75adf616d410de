"""Encoders without a bag of words. No estimator trains them, but stored weights may name them."""

import math

import torch
from torch import Tensor, nn

from .architectures import DIRECTIONS, Config, learnt_words, universal_encoder
from .encoders import Recurrent, SideBySide
from .words import GAIN, NO_TOKEN, PADDING, SPREAD, WordBatch, Words


class _ExpandedWords(Words):
    """Skip-Thought's words: those that it has not learnt come from a table, by an affine map."""

    def __init__(self, config: Config) -> None:
        super().__init__(config["n_learnt"], config["vector_size"], scale=None)
        self.expansion: Tensor
        self.register_buffer("expansion", torch.zeros(config["size"] + 1, self.size))

    def forward(self, batch: WordBatch) -> Tensor:
        vectors = super().forward(batch)
        if batch.pretrained is None:
            return vectors
        mapped = (batch.pretrained @ self.expansion[:-1] + self.expansion[-1]) * (GAIN * SPREAD)
        is_borrowed = (batch.ids == PADDING) & (batch.keys != NO_TOKEN)
        return torch.where(is_borrowed[..., None], mapped, vectors)


def _gru(words: Words, config: Config, directions: int) -> Recurrent:
    return Recurrent(words, "gru", math.ceil(config["hidden_size"] / directions), directions)


def _skip_thought(config: Config) -> dict[str, nn.Module]:
    parts = [_gru(_ExpandedWords(config), config, n) for n in DIRECTIONS[config["encoder"]]]
    return {"encoder": SideBySide(parts, unit=len(parts) > 1)}


def _quick_thoughts(config: Config) -> dict[str, nn.Module]:
    return {"encoder": SideBySide([_gru(learnt_words(config), config, 2) for _ in range(2)])}


def _universal(config: Config) -> dict[str, nn.Module]:
    return {"encoder": universal_encoder(config, config["hidden_size"])}


ARCHITECTURES = {
    "skip-thought without a bag": _skip_thought,
    "quick-thoughts without a bag": _quick_thoughts,
    "universal without a bag": _universal,
}
