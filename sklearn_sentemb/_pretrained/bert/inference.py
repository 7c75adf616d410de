"""Embed distinct texts with a stored model on the chosen back end."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import torch

from ..._utils.strings import without_surrogates
from ..._utils.threads import thread_map
from ..._utils.typing import Array
from . import checkpoints
from .encoder import Features, Prompted, Settings, prompt_of, torch_runner, with_pooling
from .frames import Frame

_MOST_RUNNERS = 4
_GPU_BATCH_SCALE = 16


class _Runner(NamedTuple):
    run: Callable[[Features], Array]
    is_onnx: bool


_runners: dict[tuple[Any, ...], _Runner] = {}


def _new_runner(model: Any, settings: Settings, device: torch.device) -> _Runner:
    backend = settings["backend"]
    suits_onnx = device.type == "cpu" and find_spec("onnx") and find_spec("onnxruntime")
    if backend.startswith("onnx") or (backend == "auto" and suits_onnx):
        from .onnx import ExportError, onnx_runner

        try:
            return _Runner(onnx_runner(model, settings, int8=backend == "onnx-int8"), True)
        except ExportError:
            if backend != "auto":
                raise
    return _Runner(torch_runner(model, device), False)


def _runner(source: checkpoints.Source, settings: Settings, device: torch.device) -> _Runner:
    """Exported and moved models are kept, since making them is slow."""
    key = source["key"], device, *map(settings.get, ("pooling", "backend", "prompt", "max_length"))
    with checkpoints.lock:
        if key not in _runners:
            model = with_pooling(checkpoints.load(source), settings["pooling"])
            _runners[key] = _new_runner(model, settings, device)
            if len(_runners) > _MOST_RUNNERS:
                del _runners[next(iter(_runners))]
        return _runners[key]


class Inference:
    """A stored model, ready to run on the chosen back end."""

    def __init__(
        self, source: checkpoints.Source, settings: Settings, device: torch.device
    ) -> None:
        self._settings, self._model = settings, checkpoints.load(source)
        self._run, is_onnx = _runner(source, settings, device)
        self._device = torch.device("cpu") if is_onnx else device
        self._n_threads = torch.get_num_threads() if is_onnx else None

    def embed(self, texts: list[str], bar: Any) -> tuple[Array, Array]:
        """Return the vectors, and each text's tally of tokens."""
        prompted = Prompted(self._model, texts, self._settings, self._device)
        is_long = prompted.tallies[:, 0] > self._settings["max_length"]
        in_windows = is_long & (self._settings["long_texts"] == "chunk")
        scale = 1 if self._device.type == "cpu" else _GPU_BATCH_SCALE
        # Without special tokens, as in GPT-2, an empty text has no state to pool: it gets zeros.
        batches = prompted.equal_batches(~in_windows & (prompted.lengths > 0), scale)
        results = thread_map(lambda task: (task[0], self._run(task[1])), batches, self._n_threads)
        vectors = np.zeros((len(texts), self._settings["width"]), np.float32)
        for rows, result in results:
            vectors[rows] = result
            bar.update(len(rows))
        for row in np.flatnonzero(in_windows):
            vectors[row] = self._mean_of_windows(texts[row])
            bar.update()
        return vectors, prompted.tallies

    def _mean_of_windows(self, text: str) -> Array:
        frame = Frame(self._model, prompt_of(self._model, self._settings), self._device)
        total, n_tokens = np.zeros(self._settings["width"]), 0
        for windows in frame.windows(without_surrogates(text), self._settings["max_length"]):
            for vectors in thread_map(self._run, frame.batches(windows), self._n_threads):
                total += vectors.sum(axis=0) * windows.shape[1]
            n_tokens += windows.size
        return total / n_tokens

    def embed_tokens(self, n_tokens: int) -> Iterator[Array]:
        """The vector of each id alone between the special tokens, a batch at a time."""
        batches = Frame(self._model, "", self._device).batches(np.arange(n_tokens)[:, None])
        return thread_map(self._run, batches, self._n_threads)
