"""Group texts of similar length, so that little work goes into padding."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..._utils.typing import Array

_BATCHES_SORTED = 30
_FEWEST_ROWS = 64


class Sentences(Protocol):
    """Texts in the form that an encoder reads."""

    lengths: Array

    def take(self, rows: Array) -> Any: ...


def chunks(rows: Array, size: int) -> list[Array]:
    """Split evenly, so that the last chunk is no stub."""
    return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []


def bucketed(rows: Array, lengths: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Random batches whose rows have similar lengths."""
    pools = chunks(rng.permutation(rows), size * _BATCHES_SORTED)
    pools = [pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]
    return [batch for pool in pools for batch in chunks(pool, size)]


def by_length(
    function: Callable[[Array], Tensor], lengths: Array, fewest: int = _FEWEST_ROWS
) -> Tensor:
    """Apply a function of positions to a few groups of similar length; restore the order."""
    order = np.argsort(lengths, kind="stable")
    n_groups = min(max(len(order) // fewest, 1), 4)
    result = torch.cat([function(group) for group in np.array_split(order, n_groups)])
    return result[torch.as_tensor(np.argsort(order), device=result.device)]


def encode(
    encoder: nn.Module, sentences: Sentences, rows: Array, fewest: int = _FEWEST_ROWS
) -> Tensor:
    lengths = sentences.lengths[rows]
    return by_length(lambda group: encoder(sentences.take(rows[group])), lengths, fewest)


def inference_batches(lengths: Array, most_tokens: int = 2**13) -> Iterator[Array]:
    """From the longest texts down, batches of a bounded number of padded tokens."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        size = max(most_tokens // int(lengths[order[start]]), 1)
        yield order[start : start + size]
        start += size
