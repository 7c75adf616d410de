"""Export a model to ONNX Runtime, in float32 or with int8 matrix products."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from ..._utils.typing import Array
from .encoder import Encoder, Features, Prompted, private_copy


class _Unpadded(nn.Module):
    """Batches have one length, so the graph needs only their ids."""

    def __init__(self, model: SentenceTransformer, example: Features) -> None:
        super().__init__()
        self.encoder = Encoder(private_copy(model))
        self.encoder.model[0].auto_model.set_attn_implementation("eager")
        self._constants = {k: v for k, v in example.items() if not torch.is_tensor(v)}

    def forward(self, input_ids: Tensor) -> Tensor:
        vectors: Tensor = self.encoder({**self._constants, "input_ids": input_ids})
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


def onnx_runner(model: SentenceTransformer, int8: bool) -> Callable[[Features], Array]:
    texts = ["one two three four five"] * 2
    _, example = next(Prompted(model, texts, model.max_seq_length or 512, "cpu").equal_batches())
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns of each branch that it records.
        path = Path(folder, "model.onnx")
        torch.onnx.export(
            _Unpadded(model, example).eval(),
            (example["input_ids"],),
            path,
            input_names=["ids"],
            dynamic_axes={"ids": {0: "texts", 1: "tokens"}},
            dynamo=False,
        )
        if int8:
            _quantise(path)
        options = onnxruntime.SessionOptions()
        # Whole batches on separate threads scale better than one batch on all, and survive a fork.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def run(features: Features) -> Array:
        ids = features["input_ids"].numpy()
        # Quantisation takes its scale from the whole input, so there each text runs alone.
        parts = ids[:, None] if int8 else [ids]
        return np.vstack([session.run(None, {"ids": part})[0] for part in parts])

    return run
