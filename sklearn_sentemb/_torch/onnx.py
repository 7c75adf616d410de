"""Export a model to ONNX Runtime, in float32 or with int8 matrix products."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from .._utils.arrays import Array
from .._utils.errors import NeedsSetting
from .inputs import Encoder, Features, Prompted, Settings, private_copy, torch_runner

_MOST_BYTES = 2**31  # Of an ONNX file.
_CHECKED_LENGTH = 512


class ExportError(NeedsSetting):
    """The model cannot be exported, or then gives other vectors."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f'This model does not run under ONNX ({reason}). Use backend="torch".', "backend"
        )


class _Unpadded(nn.Module):
    """Batches have one length, so the graph needs only their ids."""

    def __init__(self, model: SentenceTransformer, example: Features) -> None:
        super().__init__()
        self.encoder = Encoder(private_copy(model))
        self.encoder.model[0].auto_model.set_attn_implementation("eager")
        self._constants = {k: v for k, v in example.items() if not torch.is_tensor(v)}

    def forward(self, input_ids: Tensor) -> Tensor:
        # Without a mask, ModernBERT's trace leaves out its sliding window.
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        vectors: Tensor = self.encoder(self._constants | features)
        return vectors


def _quantise(path: Path) -> None:
    # The quantiser advises through the root logger, and would configure it for the whole program.
    logging.root.addHandler(quiet := logging.NullHandler())
    try:
        # Seven bits for the weights: with eight, AVX2's products saturate.
        quantize_dynamic(
            path, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
    finally:
        logging.root.removeHandler(quiet)


def _example(
    model: SentenceTransformer, settings: Settings, n_texts: int, n_words: int
) -> Features:
    """With the estimator's prompt, whose length some models' pooling depends on."""
    texts = [" ".join(map(str, range(n_words)))] * n_texts
    settings = settings | {"max_length": min(settings["max_length"], _CHECKED_LENGTH)}
    return Prompted(model, texts, settings, "cpu").take(np.arange(n_texts))


def _export(model: SentenceTransformer, settings: Settings, path: Path) -> None:
    example = _example(model, settings, 2, 5)
    with torch.no_grad():
        torch.onnx.export(
            _Unpadded(model, example).eval(),
            (example["input_ids"],),
            path,
            input_names=["ids"],
            dynamic_axes={"ids": {0: "texts", 1: "tokens"}},
            dynamo=False,
        )


def _open(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # Whole batches on separate threads scale better than one batch on all, and survive a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _check(session: Any, model: SentenceTransformer, settings: Settings) -> None:
    """A trace records one length. It misses a model's padding, and what it does on long texts."""
    for n_words in (1, _CHECKED_LENGTH):
        example = _example(model, settings, 1, n_words)
        expected = torch_runner(model, torch.device("cpu"))(example)
        found = session.run(None, {"ids": example["input_ids"].numpy()})[0]
        if not np.linalg.norm(found - expected) <= 1e-4 * np.linalg.norm(expected):
            raise ValueError("it gives other vectors once exported")


def onnx_runner(
    model: SentenceTransformer, settings: Settings, int8: bool
) -> Callable[[Features], Array]:
    if sum(weights.nbytes for weights in model.parameters()) >= _MOST_BYTES:
        raise ExportError("it has 2 GiB of weights or more")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns of each branch that it records.
        path = Path(folder, "model.onnx")
        try:
            _export(model, settings, path)
            _check(session := _open(path), model, settings)
        except Exception as error:  # ONNX Runtime's own errors have no narrower base class.
            raise ExportError(str(error).partition("\n")[0][:200]) from error
        if int8:
            _quantise(path)
            session = _open(path)

    def run(features: Features) -> Array:
        ids, mask = features["input_ids"].numpy(), features["attention_mask"].numpy() > 0
        # Quantisation takes its scale from the whole input, so there each text runs alone.
        is_whole = mask.all() and not int8
        parts = (
            [ids] if is_whole else [row[None, kept] for row, kept in zip(ids, mask, strict=True)]
        )
        return np.vstack([session.run(None, {"ids": part})[0] for part in parts])

    return run
