"""Encoders: modules from a padded batch of words to one vector for each text."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from .words import GAIN, N_SPECIAL, SPREAD, TableWords, WordBatch, Words

_QUERIES, _TEMPERATURE = 4, 3  # Of `InnerAttention`.
_LAYERS = 4  # Of `ConvNet`.
_BUCKETS_PER_WORD, _MOST_BUCKETS = 4, 2**15
_MULTIPLIER = 1_000_003

_MOST_HEADS, _HEAD_SIZE = 8, 32
_POSITION_SCALE = 0.1  # Relative to the word vectors, so that word order counts little at first.

_WEIGHT_RANGE = 0.6  # A wider one suits cosines better, and hides words from a classifier.
_UNKNOWN_WEIGHT = 0.5  # A hashed vector helps only to match the same word, and is otherwise noise.
_ENCODER_LENGTH = 0.33  # Against the bag's 1, so the encoder has a tenth of each cosine.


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


def root_pool(states: Tensor, mask: Tensor) -> Tensor:
    return masked_sum(states, mask) / mask.sum(dim=1, keepdim=True).sqrt()


def _positions(length: int, size: int, device: torch.device) -> Tensor:
    columns = torch.arange(size, device=device)
    angles = torch.arange(length, device=device)[:, None] / 10_000 ** (columns // 2 * 2 / size)
    return torch.sin(angles + columns % 2 * (math.pi / 2))


class TransformerEncoder(nn.Module):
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


class Bag(nn.Module):
    """The sum of a table's vectors, each with a learnt weight near 1."""

    def __init__(self, words: TableWords, n_learnt: int, size: int) -> None:
        super().__init__()
        self.words, self.size = words, size
        self.logits = nn.Parameter(torch.zeros(N_SPECIAL + n_learnt))
        self.project = nn.Identity() if size == words.size else nn.Linear(words.size, size, False)

    def forward(self, batch: WordBatch) -> Tensor:
        weights = 1 + _WEIGHT_RANGE * (GAIN * self.logits[batch.ids]).tanh()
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


class SideBySide(nn.Module):
    def __init__(self, parts: list[Any], unit: bool = False) -> None:
        """With `unit`, each part is first scaled to length 1."""
        super().__init__()
        self.parts, self.unit = nn.ModuleList(parts), unit
        self.size = sum(part.size for part in parts)

    def forward(self, batch: WordBatch) -> Tensor:
        vectors = [part(batch) for part in self.parts]
        return torch.cat([nn.functional.normalize(v) if self.unit else v for v in vectors], dim=1)
