"""Encoders that sum word vectors."""

from torch import Tensor, nn

from ..words import GAIN, SPREAD, WordBatch, Words
from .recurrent import masked_sum

_BUCKETS_PER_WORD, _MOST_BUCKETS = 4, 2**15
_MULTIPLIER = 1_000_003


class WordSum(nn.Module):
    """Quick-Thoughts' bag-of-words encoder."""

    def __init__(self, words: Words) -> None:
        super().__init__()
        self.words, self.size = words, words.size

    def forward(self, batch: WordBatch) -> Tensor:
        return masked_sum(self.words(batch), batch.mask)


class Averaging(nn.Module):
    """The Universal Sentence Encoder's DAN: words and bigrams, then feed-forward layers."""

    def __init__(self, words: Words, hidden_size: int, n_layers: int, n_words: int) -> None:
        super().__init__()
        self.words, self.size = words, hidden_size
        self.bigrams = nn.Embedding(min(_BUCKETS_PER_WORD * n_words + 1, _MOST_BUCKETS), words.size)
        nn.init.zeros_(self.bigrams.weight)
        self.project = nn.Linear(words.size, hidden_size)
        self.layers = nn.ModuleList(nn.Linear(hidden_size, hidden_size) for _ in range(n_layers))

    def forward(self, batch: WordBatch) -> Tensor:
        keys = batch.keys.long()
        buckets = (keys[:, :-1] * _MULTIPLIER + keys[:, 1:]) % self.bigrams.num_embeddings
        summed = masked_sum(self.words(batch), batch.mask)
        summed = summed + masked_sum(self.bigrams(buckets), batch.mask[:, 1:]) * (GAIN * SPREAD)
        hidden: Tensor = self.project(summed / batch.mask.sum(dim=1, keepdim=True).sqrt())
        for layer in self.layers:
            hidden = hidden + layer(hidden.relu())
        return hidden
