"""Embed distinct texts with a stored model on the chosen back end."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..._utils.threads import thread_map
from ..._utils.typing import Array
from . import checkpoints
from .encoder import Features, Prompted, torch_runner, with_pooling

_MOST_RUNNERS = 4
_GPU_BATCH_SCALE = 16
_runners: dict[tuple[Any, ...], Callable[[Features], Array]] = {}


def _runner(
    source: checkpoints.Source, pooling: str | None, backend: str, device: torch.device
) -> Any:
    """Exported and moved models are kept, since making them is slow."""
    key = source["key"], pooling, backend, device
    with checkpoints.lock:
        if key not in _runners:
            model = with_pooling(checkpoints.load(source), pooling)
            if backend == "torch":
                _runners[key] = torch_runner(model, device)
            else:
                from .onnx import onnx_runner

                _runners[key] = onnx_runner(model, int8=backend == "onnx-int8")
            if len(_runners) > _MOST_RUNNERS:
                del _runners[next(iter(_runners))]
        return _runners[key]


def embed(
    source: checkpoints.Source,
    settings: dict[str, Any],
    texts: list[str],
    device: torch.device,
    bar: Any,
) -> tuple[Array, Array]:
    """Return the vectors, and each text's tally of tokens."""
    backend = settings["backend"]
    device = device if backend == "torch" else torch.device("cpu")
    run = _runner(source, settings["pooling"], backend, device)
    prompted = Prompted(checkpoints.load(source), texts, settings["max_length"], device)
    batches = prompted.equal_batches(1 if device.type == "cpu" else _GPU_BATCH_SCALE)
    n_threads = None if backend == "torch" else torch.get_num_threads()
    vectors = np.empty((len(texts), settings["width"]), np.float32)
    for rows, result in thread_map(lambda batch: (batch[0], run(batch[1])), batches, n_threads):
        vectors[rows] = result
        bar.update(len(rows))
    return vectors, prompted.tallies
