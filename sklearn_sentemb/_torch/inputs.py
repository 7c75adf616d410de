"""Give a sentence-transformers model its inputs: whole texts, windows of long ones, or tokens."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from itertools import chain, pairwise, takewhile
from typing import Any, Self

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .._text.characters import without_surrogates
from .._text.tokenizer import start_of
from .._utils.arrays import Array
from .runtime import Windows, chunks, has_fast_bfloat16, inference_batches, lock

Features = dict[str, Any]
Settings = dict[str, Any]  # The arguments of `Transformer.open`, "width" and "even_windows".
BATCH_TOKENS = 2**10  # Small enough for the CPU's cache, and for Ctrl-C.
_NO_LIMIT = 2**31  # A model with relative positions, such as T5, may state a huge limit or none.
_USUAL_LENGTH = 512


def with_pooling(model: SentenceTransformer, pooling: str | None) -> SentenceTransformer:
    """A model that shares this one's layers, but pools as asked."""
    if pooling is None:
        return model
    for module, following in pairwise(model):
        is_layer = isinstance(module, Pooling) and isinstance(following, Dense)
        if is_layer and following.in_features != module.embedding_dimension:
            raise ValueError(
                f"pooling={pooling!r} cannot replace this model's own, which joins several "
                "poolings for its next layer. Leave pooling=None."
            )
    modules = [
        Pooling(module.embedding_dimension, pooling, module.include_prompt)
        if isinstance(module, Pooling)
        else module
        for module in model
    ]
    prompts = {"prompts": model.prompts, "default_prompt_name": model.default_prompt_name}
    return SentenceTransformer(
        modules=modules, device="cpu", truncate_dim=model.truncate_dim, **prompts
    ).eval()


def choose_max_length(model: SentenceTransformer, wanted: int | None) -> int:
    own = model.max_seq_length or _NO_LIMIT
    config: Any = model.config
    # RoBERTa and its kin spend positions on their padding index.
    padding = getattr(getattr(model[0].auto_model, "embeddings", None), "padding_idx", None)
    spent = 0 if padding is None else padding + 1
    most = max(getattr(config, "max_position_embeddings", own) - spent, own)
    if wanted is not None and wanted > most:
        raise ValueError(f"max_length={wanted} is more than the model's {most} positions.")
    return int(wanted or (own if own < _NO_LIMIT else _USUAL_LENGTH))


class Encoder(nn.Module):
    """It trains without dropout, which in so few steps only costs time and slows learning."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model
        self.train(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, features: Features) -> Tensor:
        device = features["input_ids"].device
        is_halved = torch.is_grad_enabled() and has_fast_bfloat16(device)
        with torch.autocast(device.type, torch.bfloat16) if is_halved else nullcontext():
            vectors: Tensor = self.model(dict(features))["sentence_embedding"]
        return vectors[:, : self.model.truncate_dim].float()


def private_copy(model: SentenceTransformer) -> SentenceTransformer:
    """A copy that shares the embedding matrix, frozen: it is large, and a step uses few rows."""
    rows = model[0].auto_model.get_input_embeddings().weight
    with lock:
        return deepcopy(model, {id(rows): nn.Parameter(rows.data, requires_grad=False)})


def prompt_of(model: SentenceTransformer, settings: Settings) -> str:
    own = model.prompts.get(model.default_prompt_name or "") or ""
    return own if settings["prompt"] is None else str(settings["prompt"])


def _preprocess(model: SentenceTransformer, texts: list[str], prompt: str, most: int) -> Features:
    """Padded to the longest text, whatever the checkpoint says. ONNX needs batches without any."""
    settings = {"text": {"max_length": most, "padding": "longest"}}
    with lock:
        return dict(model.preprocess(texts, prompt or None, processing_kwargs=settings))


class TokenizedTexts:
    """Texts as the model reads them: after its prompt, in windows of `max_length`."""

    def __init__(
        self, model: SentenceTransformer, texts: list[str], settings: Settings, device: Any
    ) -> None:
        self._model, self._max_length, self._device = model, settings["max_length"], device
        self.whole_texts, self._has_even_windows = texts, settings["even_windows"]
        self._texts = [without_surrogates(self._start_of(text)) for text in texts]
        self._prompt = prompt_of(model, settings)
        self.counts = np.empty((len(texts), 3), np.int64)  # All tokens, the text's own, unknown.
        tokenizer = model.tokenizer
        n_special = tokenizer.num_special_tokens_to_add()
        self.template = Template(model, self._prompt, device)
        n_added = self.template.n_added
        for rows in chunks(np.arange(len(texts)), 1024):
            with lock:
                found = tokenizer([self._prompt + self._texts[i] for i in rows], verbose=False)
            self.counts[rows] = [
                (len(ids) + n_added, len(ids) - n_special, ids.count(tokenizer.unk_token_id))
                for ids in found["input_ids"]
            ]
        self.lengths: Array = np.minimum(self.counts[:, 0], self._max_length)
        is_long = self.counts[:, 0] > self._max_length
        self.in_windows: Array = is_long & (settings["long_texts"] == "chunk")

    def originals(self) -> Array:
        return np.arange(len(self._texts))  # Callers give each text once.

    def tokens_read(self) -> Array:
        """How many tokens of each text are read. For a very long text it is an estimate."""
        pairs = zip(self.whole_texts, self._texts, strict=True)
        ratios = [len(whole) / max(len(start), 1) for whole, start in pairs]
        return np.where(self.in_windows, self.counts[:, 0] * ratios, self.lengths)

    def ids_in_windows(self, row: int) -> list[Array]:
        text = without_surrogates(self.whole_texts[row])
        return self.template.windows(text, self._max_length, self._has_even_windows)

    def windows(self, rows: Array) -> Iterator[Windows]:
        found = [list(chain(*self.ids_in_windows(row))) for row in rows]
        owners = np.repeat(np.arange(len(rows)), list(map(len, found)))
        bodies = list(chain(*found))
        for some in inference_batches(sizes := np.array(list(map(len, bodies))), BATCH_TOKENS):
            build = partial(self.template.around, [bodies[window] for window in some])
            yield Windows(owners[some], sizes[some], build)

    def _start_of(self, text: str) -> str:
        tokenizer = self._model.tokenizer

        def count(start: str) -> int:
            with lock:
                return len(tokenizer(without_surrogates(start), verbose=False)["input_ids"])

        keeps_start = tokenizer.truncation_side == "right"
        return start_of(text, self._max_length, count) if keeps_start else text

    def take(self, rows: Array) -> Features:
        texts = [self._texts[i] for i in rows]
        features = _preprocess(self._model, texts, self._prompt, self._max_length)
        return {k: v.to(self._device) if torch.is_tensor(v) else v for k, v in features.items()}

    def equal_batches(self, wanted: Array, scale: int = 1) -> Iterator[tuple[Array, Features]]:
        """The marked texts in batches of one length each, which have no padding to compute."""
        for length in np.unique(self.lengths[wanted]):
            size = max(scale * BATCH_TOKENS // length, 1)
            for rows in chunks(np.flatnonzero(wanted & (self.lengths == length)), size):
                yield rows, self.take(rows)


def torch_runner(model: SentenceTransformer, device: torch.device) -> Callable[[Features], Array]:
    encoder = Encoder(model if device.type == "cpu" else private_copy(model).to(device))

    def run(features: Features) -> Array:
        with torch.inference_mode():
            rows: Array = encoder(features).cpu().numpy()
        return rows

    return run


def _shared_start(ids: list[int], others: list[int]) -> list[int]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(ids, others, strict=False))
    return [one for one, _ in pairs]


class Template:
    """The tokens before and after a text's own: special tokens, the prompt, a chat template."""

    def __init__(self, model: SentenceTransformer, prompt: str, device: Any) -> None:
        self._tokenizer, self._prompt, self._device = model.tokenizer, prompt, device
        self._example = _preprocess(model, ["a"], prompt, _NO_LIMIT)
        with lock:
            found = self._tokenizer(prompt + "a", return_special_tokens_mask=True)
        ids, own = found["input_ids"], np.flatnonzero(np.equal(found["special_tokens_mask"], 0))
        # A prompt's last space may belong to the text's first token.
        self._prompt_length = len(self._ids(prompt.rstrip()))
        self.before, self.after = ids[: own[0] + self._prompt_length], ids[own[-1] + 1 :]
        self.n_added = 0  # The tokens that the model adds, beyond those of its tokenizer.
        if self._example.get("modality") == "message":
            whole = self._example["input_ids"][0].tolist()
            other = _preprocess(model, ["the"], prompt, _NO_LIMIT)["input_ids"][0].tolist()
            self.before = _shared_start(whole, other)
            self.after = _shared_start(whole[::-1], other[::-1])[::-1]
            self.n_added = len(whole) - len(ids)

    def _ids(self, text: str) -> list[int]:
        with lock:
            return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def windows(self, text: str, max_length: int, are_even: bool) -> list[Array]:
        """A text's ids as a matrix of its full windows, and another for a shorter last window."""
        ids = np.array(self._ids(self._prompt + text)[self._prompt_length :])
        room = max_length - len(self.before) - len(self.after)
        if room < 1:
            raise ValueError(f"max_length={max_length} leaves no room for text beside the prompt.")
        if are_even:
            room = math.ceil(len(ids) / math.ceil(len(ids) / room))
        full, rest = np.split(ids, [len(ids) // room * room])
        return [part for part in (full.reshape(-1, room), rest[None]) if part.size]

    def around(self, bodies: Iterable[Array]) -> Features:
        """Put each row of ids into the template. Padding is masked, so any id serves."""
        rows = [torch.tensor([*self.before, *body.tolist(), *self.after]) for body in bodies]
        ids = pad_sequence(rows, batch_first=True).to(self._device)
        mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True).to(self._device)
        features = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return {name: features.get(name, value) for name, value in self._example.items()}

    def batches(self, bodies: Array) -> Iterator[Features]:
        n_tokens = bodies.size + len(bodies) * (len(self.before) + len(self.after))
        n_batches = min(math.ceil(n_tokens / BATCH_TOKENS), len(bodies))
        return map(self.around, np.array_split(bodies, n_batches))
