"""Run or tune a sentence-transformers model on PyTorch."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling
from torch import Tensor, nn

from .._text.tokens import Corpus
from .._transformer.checkpoint import Checkpoint, lock
from .._transformer.runner import Runner, Settings, check_pooling, layer_numbers
from .._transformer.windows import TextWindows
from .._utils.arrays import Array, offsets_of, places_in
from . import checkpoints
from .runtime import Windows, has_fast_bfloat16, inference_batches, threads

Features = dict[str, Any]
_BATCH_TOKENS = 2**10  # Small enough for the CPU's cache, and for Ctrl-C.
_GPU_BATCH_SCALE = 16
_NO_LIMIT = 2**31  # A model with relative positions, such as T5, may state a huge limit or none.
_USUAL_LENGTH = 512


def _with_pooling(model: SentenceTransformer, pooling: str | None) -> SentenceTransformer:
    """A model that shares this one's layers, but pools as asked."""
    if pooling is None:
        return model
    modules, has_dense = list(model), any(isinstance(module, Dense) for module in model)
    for place, own in enumerate(modules):
        if isinstance(own, Pooling):
            n_own = own.pooling_output_dimension // own.embedding_dimension
            check_pooling(pooling, n_own, has_dense)
            modules[place] = Pooling(own.embedding_dimension, pooling, own.include_prompt)
    prompts = {"prompts": model.prompts, "default_prompt_name": model.default_prompt_name}
    return SentenceTransformer(
        modules=modules, device="cpu", truncate_dim=model.truncate_dim, **prompts
    ).eval()


class Encoder(nn.Module):
    """It trains without dropout, which in so few steps only costs time and slows learning."""

    def __init__(self, model: SentenceTransformer, layers: list[int] | None = None) -> None:
        super().__init__()
        self.model, self._layers = model, layers
        self.train(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, features: Features) -> Tensor:
        device = features["input_ids"].device
        is_halved = torch.is_grad_enabled() and has_fast_bfloat16(device)
        with torch.autocast(device.type, torch.bfloat16) if is_halved else nullcontext():
            found = (
                list(self._of_layers(features)) if self._layers else [self.model(dict(features))]
            )
        vectors = [one["sentence_embedding"][:, : self.model.truncate_dim] for one in found]
        return torch.cat(vectors, dim=1).float()

    def _of_layers(self, features: Features) -> Iterator[Features]:
        """Each layer's states take the way of the last one's, through the other modules."""
        tensors = {name: value for name, value in features.items() if torch.is_tensor(value)}
        states = self.model[0].auto_model(**tensors, output_hidden_states=True).hidden_states
        head = nn.Sequential(*list(self.model)[1:])
        return (head(features | {"token_embeddings": states[one]}) for one in self._layers or [])


class TorchRunner(Runner):
    """For GPUs, for tuning, and for every architecture that has no ONNX graph here."""

    def __init__(self, checkpoint: Checkpoint, settings: Settings, device: torch.device) -> None:
        # It shares its weights with every other user of the checkpoint, and must not change.
        self._model = model = _with_pooling(checkpoints.load(checkpoint), settings["pooling"])
        self._prompt, self.device = settings["prompt"], device
        if self._prompt is None:
            self._prompt = model.prompts.get(model.default_prompt_name or "") or ""
        config: Any = model.config
        self.layers = layer_numbers(settings["layers"], getattr(config, "num_hidden_layers", 1))
        layers = settings["layers"] and self.layers  # The last alone needs no hidden states.
        is_cpu = device.type == "cpu"
        self._encoder = Encoder(model if is_cpu else self.private_copy().to(device), layers)
        self.batch_tokens = _BATCH_TOKENS * (1 if is_cpu else _GPU_BATCH_SCALE)
        self.width = len(self.layers) * (model.get_embedding_dimension() or 0)
        own = model.max_seq_length or _NO_LIMIT
        self.own_length = int(own) if own < _NO_LIMIT else _USUAL_LENGTH
        # RoBERTa and its kin spend positions on their padding index.
        padding = getattr(getattr(model[0].auto_model, "embeddings", None), "padding_idx", None)
        spent = 0 if padding is None else padding + 1
        self.n_positions = max(getattr(config, "max_position_embeddings", own) - spent, own)
        self.unknown_id = model.tokenizer.unk_token_id
        self.keeps_end = model.tokenizer.truncation_side == "left"
        self._example = self._preprocess(["a"], self._prompt, "pt")

    def _preprocess(self, texts: list[str], prompt: str, tensors: str | None) -> Features:
        """Without padding or truncation, whatever the checkpoint says."""
        whole = {"max_length": _NO_LIMIT, "padding": False}
        settings: Any = {"text": whole, "common": {"return_tensors": tensors}}
        with lock:
            return dict(self._model.preprocess(texts, prompt or None, processing_kwargs=settings))

    def tokenize(self, texts: list[str], has_prompt: bool = True) -> Corpus:
        found = self._preprocess(texts, self._prompt * has_prompt, None)
        return Corpus.of_lists(found.get("input_ids", []))

    def features(self, ids: Array, lengths: Array) -> Features:
        """The model's input for rows of ids, which may be padded."""
        found = {"input_ids": torch.as_tensor(ids, device=self.device)}
        mask = np.arange(ids.shape[1]) < lengths[:, None]
        found["attention_mask"] = torch.as_tensor(mask, dtype=torch.long, device=self.device)
        found["token_type_ids"] = types = 0 * found["input_ids"]
        own_types = self._example.get("token_type_ids", 0 * self._example["input_ids"])
        for token, kind in zip(self._example["input_ids"][0], own_types[0], strict=True):
            if kind:  # XLNet and a few others mark a special token so.
                types[found["input_ids"] == int(token)] = int(kind)
        return {name: found.get(name, value) for name, value in self._example.items()}

    def map(self, batches: Iterable[Array], n_jobs: int | None) -> Iterator[Array]:
        for ids in batches:
            with threads(n_jobs), torch.inference_mode():
                vectors = self._encoder(self.features(ids, np.full(len(ids), ids.shape[1])))
            yield vectors.cpu().numpy()

    def tokenizer_definition(self) -> bytes:
        if not hasattr(self._model.tokenizer, "backend_tokenizer"):
            raise ValueError("The model has no tokenizer.json, which a table needs.")
        with lock:
            definition = json.loads(self._model.tokenizer.backend_tokenizer.to_str())
        return json.dumps(definition | {"padding": None, "truncation": None}).encode()

    def token_vectors(self) -> Array:
        rows: Array = self._model[0].auto_model.get_input_embeddings().weight.numpy(force=True)
        return rows

    def private_copy(self) -> SentenceTransformer:
        """It shares the embedding matrix, frozen: that is large, and a step uses few rows."""
        rows = self._model[0].auto_model.get_input_embeddings().weight
        with lock:
            return deepcopy(self._model, {id(rows): nn.Parameter(rows.data, requires_grad=False)})

    def save(self, folder: Path, settings: Settings) -> None:
        """For sentence-transformers, which then gives the same vectors."""
        model = self.private_copy()
        model.max_seq_length = settings["max_length"]
        if (prompt := settings["prompt"]) is not None:
            model.prompts, model.default_prompt_name = {**model.prompts, "text": prompt}, "text"
        checkpoints.save(model, str(folder))


class TuningTexts:
    """Distinct texts as the training loop reads them: see `Sentences`."""

    def __init__(self, runner: TorchRunner, texts: list[str], settings: Settings) -> None:
        self.texts, self._runner = texts, runner
        self._windows = windows = TextWindows(runner, texts, settings)
        self.counts = windows.counts
        self.lengths: Array = windows.lengths[windows.firsts[:-1]]
        self.in_windows: Array = np.diff(windows.firsts) > 1
        self.tokens_read = np.bincount(windows.owners, windows.lengths)

    def originals(self) -> Array:
        return np.arange(len(self.texts))

    def _features(self, windows: Array) -> Features:
        return self._runner.features(self._windows.ids(windows), self._windows.lengths[windows])

    def take(self, rows: Array) -> Features:
        return self._features(self._windows.firsts[rows])

    def windows(self, rows: Array) -> Iterator[Windows]:
        counts = np.diff(firsts := self._windows.firsts)[rows]
        windows = places_in(firsts[rows], offsets_of(counts))
        owners, sizes = np.repeat(np.arange(len(rows)), counts), self._windows.sizes[windows]
        for some in inference_batches(sizes, _BATCH_TOKENS):
            yield Windows(owners[some], sizes[some], partial(self._features, windows[some]))
