"""Several encoders whose vectors are concatenated."""

from typing import Any

import torch
from torch import Tensor, nn

from ..words import WordBatch


class SideBySide(nn.Module):
    def __init__(self, parts: list[Any], unit: bool = False) -> None:
        """With `unit`, each part is first scaled to length 1."""
        super().__init__()
        self.parts, self.unit = nn.ModuleList(parts), unit
        self.size = sum(part.size for part in parts)

    def forward(self, batch: WordBatch) -> Tensor:
        vectors = [part(batch) for part in self.parts]
        return torch.cat([nn.functional.normalize(v) if self.unit else v for v in vectors], dim=1)
