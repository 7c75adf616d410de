"""From token ids to the padded word vectors that encoders read."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .._text.tokens import Corpus
from .._utils.arrays import Array
from .._vectors.table import TokenVectors
from .._word2vec.schedule import cut
from .runtime import Windows, inference_batches

# The first rows of every learnt table. An empty text is one padding token.
PADDING, UNKNOWN, BOUNDARY = range(3)
N_SPECIAL = 3
NO_TOKEN = -1  # The key of padding.
SPREAD = 0.5  # The standard deviation of the values that encoders read.
# A word occurs in few steps, so its weights are scaled up, which acts as a higher learning rate.
GAIN = 5.0
_SAMPLE = 2**14


class WordBatch(NamedTuple):
    ids: Tensor  # (texts, tokens): rows of the learnt table.
    keys: Tensor  # (texts, tokens): the corpus's own ids, which tell all words apart.
    pretrained: Tensor | None  # (texts, tokens, size): zero or hashed for unknown words.
    mask: Tensor  # (texts, tokens): False on padding.


class WordSentences:
    """A corpus, in windows of `max_length`. `learnt` lists the ids with a learnt row, in order."""

    def __init__(
        self,
        corpus: Corpus,
        learnt: Array,
        pretrained: TokenVectors | None,
        max_length: int,
        reads_whole: bool,
        device: torch.device,
        in_table: Array | None = None,
    ) -> None:
        """`in_table` marks the tokens whose `pretrained` vector is no hashed stand-in."""
        self._offsets, self._device, self._pretrained = corpus.offsets, device, pretrained
        self._sizes, self._max_length = np.minimum(corpus.lengths, max_length), max_length
        self.lengths: Array = np.maximum(self._sizes, 1)
        self.in_windows: Array = reads_whole & (corpus.lengths > max_length)
        # A pretrained word needs no stand-in, so it gets the zeros of padding.
        ids = np.full(len(corpus.ids), UNKNOWN)
        if in_table is not None:
            ids[in_table] = PADDING
        if len(learnt):
            order = np.argsort(learnt)
            rows = order.take(np.searchsorted(learnt, corpus.ids, sorter=order), mode="clip")
            ids = np.where(learnt[rows] == corpus.ids, rows + N_SPECIAL, ids)
        self._ids, self._keys = np.append(ids, PADDING), np.append(corpus.ids, NO_TOKEN)

    def take(self, rows: Array) -> WordBatch:
        return self._batch(self._offsets[rows], self._sizes[rows])

    def originals(self) -> Array:
        firsts: dict[bytes, int] = {}
        texts = (self._keys[start:stop].tobytes() for start, stop in pairwise(self._offsets))
        return np.array([firsts.setdefault(text, row) for row, text in enumerate(texts)])

    def windows(self, rows: Array) -> Iterator[Windows]:
        starts, stops, owners = cut(self._offsets, rows, self._max_length)
        for some in inference_batches(sizes := stops - starts):
            yield Windows(
                owners[some], sizes[some], partial(self._batch, starts[some], sizes[some])
            )

    def _batch(self, starts: Array, sizes: Array) -> WordBatch:
        lengths = np.maximum(sizes, 1)
        steps = np.arange(lengths.max())
        places = np.where(steps < sizes[:, None], starts[:, None] + steps, -1)
        keys, pretrained = self._keys[places], None
        if self._pretrained:
            vectors = np.zeros((*places.shape, self._pretrained.width), np.float32)
            vectors[places >= 0] = self._pretrained.take(places[places >= 0])
            pretrained = self._tensor(vectors)
        mask = steps < lengths[:, None]
        return WordBatch(
            self._tensor(self._ids[places]), self._tensor(keys), pretrained, self._tensor(mask)
        )

    def standardise_tables(self, modules: Sequence[nn.Module]) -> None:
        """Standardise the frozen tables in some modules, by tokens from all over the corpus."""
        tables = [m for m in nn.ModuleList(modules).modules() if isinstance(m, TableWords)]
        if tables and self._pretrained:
            n_tokens = len(self._ids) - 1
            sample = self._pretrained.take(np.arange(0, n_tokens, n_tokens // _SAMPLE + 1))
            for table in tables:
                table.standardise(self._tensor(sample))

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)


class Words(nn.Module):
    """A learnt table, or a pretrained one plus what training adds to it."""

    def __init__(self, n_learnt: int, size: int, scale: float | None, dropout: float = 0) -> None:
        """`scale` brings pretrained values to a variance of 1; None stands for no such table."""
        super().__init__()
        self.size, self.scale = size, scale
        self.learnt = nn.Embedding(N_SPECIAL + n_learnt, size, padding_idx=PADDING)
        self.dropout = nn.Dropout(dropout)
        with torch.no_grad():
            self.learnt.weight *= 1 / GAIN if scale is None else 0

    def forward(self, batch: WordBatch) -> Tensor:
        vectors = self.learnt(batch.ids) * GAIN
        if self.scale is not None and batch.pretrained is not None:
            vectors = vectors + batch.pretrained * self.scale
        dropped: Tensor = self.dropout(vectors * SPREAD)
        return dropped


class TableWords(nn.Module):
    """A pretrained table, frozen, less its mean over the training text."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.centre: Tensor
        self.scale: Tensor
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(()))

    def standardise(self, vectors: Tensor) -> None:
        self.centre.copy_(vectors.mean(dim=0))
        self.scale.fill_(SPREAD / (float((vectors - self.centre).square().mean().sqrt()) or 1))

    def forward(self, batch: WordBatch) -> Tensor:
        assert batch.pretrained is not None
        return torch.addcmul(-self.centre * self.scale, batch.pretrained, self.scale)
