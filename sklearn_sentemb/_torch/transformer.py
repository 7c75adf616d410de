"""A pretrained transformer that embeds texts, on PyTorch or on ONNX Runtime."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from tqdm.auto import tqdm

from .._utils.arrays import Array
from .._utils.cache import RecentCache, cache_key
from .._utils.errors import NeedsSetting, require
from .._utils.hub import ModelAddress
from .._utils.threads import thread_map
from . import checkpoints
from .inputs import (
    Features,
    Settings,
    Template,
    TokenizedTexts,
    choose_max_length,
    private_copy,
    prompt_of,
    torch_runner,
    with_pooling,
)
from .runtime import lock, log_once
from .vector_cache import cached

_GPU_BATCH_SCALE = 16
_LONGEST_FOR_ONNX = 512  # Its memory grows with the square of a text's length; PyTorch's does not.


class _Runner(NamedTuple):
    run: Callable[[Features], Array]
    device: torch.device  # Where its inputs must be.
    is_onnx: bool

    def map(self, batches: Iterator[tuple[Any, Features]]) -> Iterator[tuple[Any, Array]]:
        """ONNX Runtime runs a batch on each thread. PyTorch runs one on all its threads."""
        n_threads = torch.get_num_threads() if self.is_onnx else None
        return thread_map(lambda batch: (batch[0], self.run(batch[1])), batches, n_threads)


_runners = RecentCache[_Runner](4)  # Exporting and moving a model are slow.


@dataclass
class Transformer:
    """Both fields are plain data, which an estimator stores. The weights load on first use."""

    checkpoint: checkpoints.Checkpoint
    settings: Settings

    @classmethod
    def open(
        cls,
        address: ModelAddress,
        pooling: str | None = None,
        backend: str = "auto",
        prompt: str | None = None,
        max_length: int | None = None,
        long_texts: str = "chunk",
    ) -> Self:
        settings = {
            "pooling": pooling,
            "backend": backend,
            "prompt": prompt,
            "long_texts": long_texts,
            "even_windows": False,
        }
        transformer = cls(checkpoints.locate(address), settings)
        model = transformer.model()
        transformer.settings["max_length"] = choose_max_length(model, max_length)
        transformer.settings["width"] = model.get_embedding_dimension()
        return transformer

    def model(self) -> SentenceTransformer:
        """It shares its weights with every other user of the checkpoint, and must not change."""
        return with_pooling(checkpoints.load(self.checkpoint), self.settings["pooling"])

    def _new_runner(self, device: torch.device) -> _Runner:
        backend = self.settings["backend"]
        suits_onnx = (
            device.type == "cpu"
            and self.settings["max_length"] <= _LONGEST_FOR_ONNX
            and all(map(find_spec, ["onnxscript", "onnxruntime"]))
        )
        if backend.startswith("onnx") or (backend == "auto" and suits_onnx):
            try:
                from .onnx import onnx_runner

                run = onnx_runner(self.model(), self.settings, int8=backend == "onnx-int8")
                return _Runner(run, torch.device("cpu"), is_onnx=True)
            except (ImportError, NeedsSetting) as error:
                if backend != "auto":
                    raise
                log_once(f"sklearn_sentemb runs the model on PyTorch, which is slower. {error}")
        return _Runner(torch_runner(self.model(), device), device, is_onnx=False)

    def _runner(self, device: torch.device) -> _Runner:
        with lock:
            key = self.checkpoint["key"], device, *sorted(self.settings.items())
            return _runners.get(key, partial(self._new_runner, device))

    def embed(
        self, texts: list[str], device: torch.device, cache: Path | None, verbose: bool
    ) -> Array:
        """For each distinct text, a record of its "vector" and its token "counts"."""
        record = np.dtype([("vector", "<f4", (self.settings["width"],)), ("counts", "<i8", (3,))])
        with tqdm(total=len(texts), desc="encoding", unit="text", disable=not verbose) as bar:
            embed = partial(self._embed, record=record, device=device, bar=bar)
            if cache is None:
                return embed(texts)
            key = cache_key(self.checkpoint["key"], sorted(self.settings.items()))
            records = cached(cache / key / "vectors.sqlite", texts, record, embed)
            bar.update(len(texts) - bar.n)
        return records

    def _embed(self, texts: list[str], record: np.dtype, device: torch.device, bar: Any) -> Array:
        runner, model = self._runner(device), checkpoints.load(self.checkpoint)
        tokenized = TokenizedTexts(model, texts, self.settings, runner.device)
        records = np.zeros(len(texts), record)
        records["counts"] = tokenized.counts
        scale = 1 if runner.device.type == "cpu" else _GPU_BATCH_SCALE
        # Without special tokens, as in GPT-2, an empty text has no state to pool: it gets zeros.
        at_once = ~tokenized.in_windows & (tokenized.lengths > 0)
        for rows, vectors in runner.map(tokenized.equal_batches(at_once, scale)):
            records["vector"][rows] = vectors
            bar.update(len(rows))
        for row in np.flatnonzero(tokenized.in_windows).tolist():
            template, windows = tokenized.template, tokenized.ids_in_windows(row)
            batches = ((ids.shape[1], batch) for ids in windows for batch in template.batches(ids))
            total = sum(
                n_tokens * vectors.sum(axis=0, dtype=float)
                for n_tokens, vectors in runner.map(batches)
            )
            records["vector"][row] = total / sum(ids.size for ids in windows)
            bar.update()
        return records

    def embed_tokens(self, ids: Array, device: torch.device, verbose: bool) -> Array:
        """The vector of each id alone between the special tokens."""
        runner = self._runner(device)
        rows = np.empty((len(ids), self.settings["width"]), np.float32)
        batches = Template(self.model(), "", runner.device).batches(ids[:, None])
        with tqdm(
            total=len(ids), desc="encoding the vocabulary", unit="token", disable=not verbose
        ) as bar:
            done = 0
            for _, vectors in runner.map(enumerate(batches)):
                rows[done : (done := done + len(vectors))] = vectors
                bar.update(len(vectors))
        return rows

    def tokenizer_json(self) -> bytes:
        """Its tokenizer's definition, without padding and truncation."""
        tokenizer = self.model().tokenizer
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError("The model has no tokenizer.json, which a table needs.")
        with lock:
            definition = json.loads(tokenizer.backend_tokenizer.to_str())
        return json.dumps(definition | {"padding": None, "truncation": None}).encode()

    def to_onnx(self) -> tuple[Any, list[int], list[int]]:
        """The ONNX model of one window, and the ids that go before and after a window's own."""
        require("onnxscript", "onnx")
        from .onnx import exported

        with lock:
            template = Template(model := self.model(), prompt_of(model, self.settings), "cpu")
            return exported(model, self.settings), template.before, template.after

    def input_rows(self) -> Array:
        """Each token's row in the model's first layer."""
        rows: Array = self.model()[0].auto_model.get_input_embeddings().weight.numpy(force=True)
        return rows

    def save(self, folder: Path) -> None:
        """For sentence-transformers, which then gives the same vectors."""
        model = private_copy(self.model())
        model.max_seq_length = self.settings["max_length"]
        if (prompt := self.settings["prompt"]) is not None:
            model.prompts, model.default_prompt_name = {**model.prompts, "text": prompt}, "text"
        checkpoints.save(model, str(folder))
