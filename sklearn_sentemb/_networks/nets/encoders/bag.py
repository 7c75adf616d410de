"""A channel that keeps what the word vectors know, beside an encoder that starts from nothing."""

import torch
from torch import Tensor, nn

from ..words import N_SPECIAL, SPREAD, TableWords, WordBatch

_WEIGHT_RANGE = 0.6  # A wider one suits cosines better, and hides words from a classifier.
_UNKNOWN_WEIGHT = 0.5  # A hashed vector matches itself, and is otherwise noise.
_WEIGHT_GAIN = 5.0  # A word is in few steps, so its moves count more.
_ENCODER_LENGTH = 0.33  # Against the bag's 1, so the encoder has a tenth of each cosine.


class Bag(nn.Module):
    """The sum of a table's vectors, each with a learnt weight near 1."""

    def __init__(self, words: TableWords, n_learnt: int, size: int) -> None:
        super().__init__()
        self.words, self.size = words, size
        self.logits = nn.Parameter(torch.zeros(N_SPECIAL + n_learnt))
        self.project = nn.Identity() if size == words.size else nn.Linear(words.size, size, False)

    def forward(self, batch: WordBatch) -> Tensor:
        weights = 1 + _WEIGHT_RANGE * (_WEIGHT_GAIN * self.logits[batch.ids]).tanh()
        weights = weights * torch.where(batch.keys < 0, _UNKNOWN_WEIGHT, 1) * batch.mask
        summed: Tensor = self.project((weights[:, None] @ self.words(batch))[:, 0])
        return summed


class BesideBag(nn.Module):
    """The bag's vector, then the encoder's, each at a fixed length."""

    def __init__(self, bag: Bag, encoder: nn.Module, encoder_size: int) -> None:
        super().__init__()
        self.bag, self.encoder, self.size = bag, encoder, bag.size + encoder_size

    def forward(self, batch: WordBatch) -> Tensor:
        bag, encoded = (nn.functional.normalize(part(batch)) for part in (self.bag, self.encoder))
        scaled: Tensor = torch.cat([bag, _ENCODER_LENGTH * encoded], 1) * (SPREAD * self.size**0.5)
        return scaled
