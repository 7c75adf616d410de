"""Lin et al.'s structured self-attention: M = A H, with A = softmax(W2 tanh(W1 H'))."""

import torch
from torch import Tensor, nn

from ..words import WordBatch, Words
from .recurrent import Recurrent, masked_softmax


def redundancy(weights: Tensor) -> Tensor:
    """Each text's squared Frobenius norm of A A' - I."""
    identity = torch.eye(weights.shape[1], device=weights.device)
    return (weights @ weights.transpose(1, 2) - identity).square().sum(dim=(1, 2))


class SelfAttention(nn.Module):
    def __init__(self, words: Words, hidden_size: int, attention_size: int, n_hops: int) -> None:
        super().__init__()
        self.reader = Recurrent(words, "lstm", hidden_size, directions=2)
        self.scores = nn.Sequential(
            nn.Linear(self.reader.size, attention_size, bias=False),
            nn.Tanh(),
            nn.Linear(attention_size, n_hops, bias=False),
        )
        self.size = self.reader.size * n_hops

    def attend(self, batch: WordBatch) -> tuple[Tensor, Tensor]:
        """M, flattened, and A of shape (texts, hops, tokens)."""
        states = self.reader.states(batch)
        weights = masked_softmax(self.scores(states), batch.mask)
        return (weights @ states).flatten(1), weights

    def forward(self, batch: WordBatch) -> Tensor:
        return self.attend(batch)[0]
