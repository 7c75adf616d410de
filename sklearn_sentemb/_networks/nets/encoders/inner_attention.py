"""InferSent's inner attention: four learnt queries over a BiLSTM."""

from torch import Tensor, nn

from ..words import WordBatch, Words
from .recurrent import Recurrent, masked_softmax

_QUERIES, _TEMPERATURE = 4, 3


class InnerAttention(nn.Module):
    def __init__(self, words: Words, hidden_size: int) -> None:
        super().__init__()
        self.reader = Recurrent(words, "lstm", hidden_size, directions=2)
        width = self.reader.size
        self.keys, self.values = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.queries = nn.Linear(width, _QUERIES, bias=False)
        nn.init.normal_(self.queries.weight)
        self.size = width * _QUERIES

    def forward(self, batch: WordBatch) -> Tensor:
        states = self.reader.states(batch)
        weights = masked_softmax(self.queries(self.keys(states).tanh()) / _TEMPERATURE, batch.mask)
        projected: Tensor = self.values(weights @ states)  # Linear, so it may follow the sum.
        return projected.flatten(1)
