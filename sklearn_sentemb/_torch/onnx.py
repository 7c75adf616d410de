"""Export a model to ONNX Runtime, in float32 or with int8 matrix products."""

import importlib.metadata
import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from .._utils.arrays import Array
from .._utils.cache import cache_key, kept_bytes
from .._utils.errors import NeedsSetting
from .._utils.hub import assets_folder
from .extras import ONNX_OPSET
from .inputs import Encoder, Features, Settings, TokenizedTexts, private_copy, torch_runner

_MOST_BYTES = 2**31  # Of an ONNX file.
_CHECKED_LENGTH = 512
_EXPORTING = "torch", "transformers", "sentence-transformers", "onnxscript"


class ExportError(NeedsSetting):
    """The model cannot be exported, or then gives other vectors."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f'This model does not run under ONNX ({reason}). Use backend="torch".', "backend"
        )


def _explained(error: BaseException) -> Exception:
    """The exporter also wraps its own failure to import, which is no fault of the model."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ImportError):
        cause = cause.__cause__
    if cause is None:
        return ExportError(str(error).partition("\n")[0][:200])
    return ImportError(
        f"The ONNX exporter does not fit this PyTorch ({cause}). Run: pip install -U onnxscript"
    )


class _Exported(nn.Module):
    """The encoder as a function of two tensors."""

    def __init__(self, model: SentenceTransformer, example: Features) -> None:
        super().__init__()
        self.encoder = Encoder(private_copy(model))
        self.encoder.model[0].auto_model.set_attn_implementation("eager")
        for module in self.encoder.model:  # Its own version branches on the mask's values.
            vars(module)["_exclude_prompt_from_mask"] = lambda mask, n: mask * (mask.cumsum(1) > n)
        self.constants = {k: v for k, v in example.items() if not torch.is_tensor(v)}

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors: Tensor = self.encoder(self.constants | {"input_ids": ids, "attention_mask": mask})
        return vectors


def _quantise(path: Path) -> None:
    # The quantiser takes only weights that go straight into a product, so constants are folded.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded := path.with_stem("folded"))
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    # The quantiser advises through the root logger, and would configure it for the whole program.
    logging.root.addHandler(quiet := logging.NullHandler())
    try:
        # Seven bits for the weights: with eight, AVX2's products saturate.
        quantize_dynamic(
            folded,
            path,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.root.removeHandler(quiet)


def _example(
    model: SentenceTransformer, settings: Settings, n_texts: int, n_words: int
) -> Features:
    """With the estimator's prompt, whose length some models' pooling depends on."""
    texts = [" ".join(map(str, range(n_words)))] * n_texts
    settings = settings | {"max_length": min(settings["max_length"], _CHECKED_LENGTH)}
    return TokenizedTexts(model, texts, settings, "cpu").take(np.arange(n_texts))


def _export(module: _Exported, example: Features) -> bytes:
    """The graph alone. Its weights are empty, and named as in the module."""
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # It lists the optional packages that it has not found.
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                module,
                (example["input_ids"], example["attention_mask"]),
                input_names=["ids", "mask"],
                output_names=["vectors"],
                dynamic_shapes=(sizes, sizes),
                opset_version=ONNX_OPSET,
                optimize=False,  # That would fold the weights into the graph.
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    graph, own = program.model_proto, _weights(module)
    for weights in graph.graph.initializer:
        if weights.name in own:
            weights.ClearField("raw_data")
    for node in graph.graph.node:
        node.ClearField("metadata_props")  # They name this machine's files.
    return bytes(graph.SerializeToString())


def _weights(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters(remove_duplicate=False)) | dict(module.named_buffers())


def exported(model: SentenceTransformer, settings: Settings) -> Any:
    """An ONNX model from "ids" and "mask" to "vectors".

    Exporting is slow, so models that differ only in their weights share a graph on disk.
    """
    if sum(weights.nbytes for weights in model.parameters()) >= _MOST_BYTES:
        raise ExportError("it has 2 GiB of weights or more")
    module = _Exported(model, example := _example(model, settings, 2, 5)).eval()
    config = model[0].auto_model.config.to_dict()
    key = cache_key(
        [importlib.metadata.version(name) for name in _EXPORTING],
        sorted((name, str(value)) for name, value in config.items() if not name.startswith("_")),
        [ONNX_OPSET, repr(module), repr(module.constants), model.truncate_dim],
    )
    try:
        graph = onnx.load_from_string(
            kept_bytes(assets_folder() / f"{key}.graph", partial(_export, module, example))
        )
    except Exception as error:  # The exporter's errors have no narrower base class.
        raise _explained(error) from error
    own = _weights(module)
    for weights in graph.graph.initializer:
        if weights.name in own:
            weights.raw_data = own[weights.name].numpy(force=True).tobytes()
    return graph


def _open(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # Whole batches on separate threads scale better than one batch on all, and survive a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    slower = ["SkipLayerNormFusion"]  # On a CPU, than the two steps that it replaces.
    return onnxruntime.InferenceSession(
        path, options, ["CPUExecutionProvider"], disabled_optimizers=slower
    )


def _run(session: Any, ids: Array) -> Array:
    """On a batch without padding."""
    return np.asarray(session.run(None, {"ids": ids, "mask": np.ones_like(ids)})[0])


def _check(session: Any, model: SentenceTransformer, settings: Settings) -> None:
    """An export follows one input, and may miss what a model does at other lengths."""
    for n_words in (1, _CHECKED_LENGTH):
        example = _example(model, settings, 1, n_words)
        expected = torch_runner(model, torch.device("cpu"))(example)
        found = _run(session, example["input_ids"].numpy())
        if not np.linalg.norm(found - expected) <= 1e-4 * np.linalg.norm(expected):
            raise ValueError("it gives other vectors once exported")


def onnx_runner(
    model: SentenceTransformer, settings: Settings, int8: bool
) -> Callable[[Features], Array]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.onnx")).write_bytes(
            exported(model, settings).SerializeToString()
        )
        try:
            _check(session := _open(path), model, settings)
        except Exception as error:  # ONNX Runtime's own errors have no narrower base class.
            raise _explained(error) from error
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
        return np.vstack([_run(session, part) for part in parts])

    return run
