"""Feed a model token ids that are no whole text: windows of a long one, or single tokens."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from ..._utils.typing import Array
from .checkpoints import lock
from .encoder import BATCH_TOKENS, Features


class Frame:
    """What stands around a text's own tokens: the special tokens, and the prompt."""

    def __init__(self, model: SentenceTransformer, prompt: str, device: Any) -> None:
        self._tokenizer, self._prompt, self._device = model.tokenizer, prompt, device
        with lock:
            self._example = model.preprocess(["a"], prompt or None)
            found = self._tokenizer(prompt + "a", return_special_tokens_mask=True)
        ids, own = found["input_ids"], np.flatnonzero(np.equal(found["special_tokens_mask"], 0))
        # A prompt's last space may belong to the text's first token.
        self._prompt_length = len(self._ids(prompt.rstrip()))
        self._before, self._after = ids[: own[0] + self._prompt_length], ids[own[-1] + 1 :]

    def _ids(self, text: str) -> list[int]:
        with lock:
            return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def windows(self, text: str, max_length: int) -> list[Array]:
        """A text's ids in full windows, and the rest in a last one: matrices of equal rows."""
        ids = np.array(self._ids(self._prompt + text)[self._prompt_length :])
        room = max_length - len(self._before) - len(self._after)
        if room < 1:
            raise ValueError(f"max_length={max_length} leaves no room for text beside the prompt.")
        full, rest = np.split(ids, [len(ids) // room * room])
        return [part for part in (full.reshape(-1, room), rest[None]) if part.size]

    def batches(self, bodies: Array) -> Iterator[Features]:
        """Put each row of ids in the frame."""
        padding = (0, 0), (len(self._before), len(self._after))
        ids = np.pad(bodies.astype(np.int64), padding)
        ids[:, : len(self._before)] = self._before
        ids[:, ids.shape[1] - len(self._after) :] = self._after
        for part in np.array_split(ids, min(math.ceil(ids.size / BATCH_TOKENS), len(ids))):
            tensor = torch.as_tensor(part, device=self._device)
            features = {
                "input_ids": tensor,
                "attention_mask": torch.ones_like(tensor),
                "token_type_ids": torch.zeros_like(tensor),
            }
            yield {name: features.get(name, value) for name, value in self._example.items()}
