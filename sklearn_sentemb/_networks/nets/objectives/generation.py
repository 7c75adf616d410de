"""Skip-Thought's objective: write out the previous and the next sentence."""

from torch import Tensor, nn

from ...._utils.typing import Array
from ..batching import Sentences, by_length, encode
from ..words import BOUNDARY, PADDING, UNKNOWN, TableWords, WordBatch
from .base import Objective, beside

PREVIOUS, NEXT = range(2)
# Frequent words are scored at every step, and a rarer cluster only when it holds the answer.
_CLUSTERS = (500, 4000)


class Decoders(nn.Module):
    """Two GRUs that share their output layer. The thought enters every step and its output."""

    def __init__(
        self, words: TableWords, n_words: int, thought_size: int, hidden_size: int
    ) -> None:
        super().__init__()
        self.words = words
        self._sizes = [hidden_size, words.size, hidden_size]
        self.conditions = nn.ModuleList(nn.Linear(thought_size, sum(self._sizes)) for _ in range(2))
        self.cells = nn.ModuleList(
            nn.GRU(words.size, hidden_size, batch_first=True) for _ in range(2)
        )
        cutoffs = [cutoff for cutoff in _CLUSTERS if cutoff < n_words] or [n_words - 1]
        shrink = 2.0 if hidden_size >= 64 else 1.0
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(
            hidden_size, n_words, cutoffs, shrink, head_bias=True
        )

    def forward(self, thoughts: Tensor, batch: WordBatch, side: int) -> Tensor:
        """Each sentence's log-likelihood, its end included."""
        start, step, output = self.conditions[side](thoughts)[:, None].split(self._sizes, dim=2)
        inputs = nn.functional.pad(self.words(batch), (0, 0, 1, 0)) + step
        states = self.cells[side](inputs, start.tanh().transpose(0, 1).contiguous())[0] + output
        targets = batch.ids.masked_fill(batch.ids == PADDING, UNKNOWN).masked_fill(
            ~batch.mask, BOUNDARY
        )
        targets = nn.functional.pad(targets, (0, 1), value=BOUNDARY)
        counted = nn.functional.pad(batch.mask, (1, 0), value=True)
        log_p: Tensor = self.softmax(states[counted], targets[counted]).output
        return log_p.new_zeros(counted.shape).masked_scatter(counted, log_p).sum(dim=1)


class Generation(Objective):
    """`neighbours` has each example's previous and next sentence, or -1."""

    def __init__(
        self,
        encoder: nn.Module,
        decoders: Decoders,
        sentences: Sentences,
        centres: Array,
        neighbours: Array,
    ) -> None:
        super().__init__(encoder, sentences, centres[:, None])
        self.decoders = decoders
        self.neighbours = neighbours

    def log_likelihood(
        self, thoughts: Tensor, sentences: Sentences, rows: Array, side: int
    ) -> Tensor:
        """Of each sentence in `rows`, given its thought."""

        def decode(group: Array) -> Tensor:
            batch, given = sentences.take(rows[group]), thoughts[beside(group, thoughts)]
            log_p: Tensor = self.decoders(given, batch, side)
            return log_p

        return by_length(decode, sentences.lengths[rows])

    def forward(self, rows: Array) -> Tensor:
        """The mean loss for one token."""
        thoughts = encode(self.encoder, self.sentences, self.columns[rows, 0])
        loss, n_tokens = thoughts.new_zeros(()), 0
        for side in (PREVIOUS, NEXT):
            present = self.neighbours[rows, side] >= 0
            if present.any():
                targets = self.neighbours[rows[present], side]
                given = thoughts[beside(present, thoughts)]
                loss = loss - self.log_likelihood(given, self.sentences, targets, side).sum()
                n_tokens += int((self.sentences.lengths[targets] + 1).sum())
        return loss / n_tokens
