"""Write a model as a folder that runs with onnxruntime and tokenizers alone, and check it."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._dan.model import Model
from .._hybrid.base import HybridModel
from .._pretrained.pieces import tokenizer_definition
from .._pretrained.transformer import Transformer
from .._text.word_pieces import LibraryTokenizer
from .._transformer.builder import Graph, Value
from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.extras import require_runtime
from .._utils.files import PathLike, new_folder
from .._utils.params import NONE, options
from ..exceptions import SentembWarning
from .dan import checked_pieces, dan_scores, hybrid_scores
from .embedders import IDS, MASK, unit_rows, vectors

DTYPES = "float32", "int8"
_SHORT = [
    "Where is my card?",
    "",
    "Crème brûlée costs 4.50 €, 我的卡丢了。",
    "a",
    "I don't like it 😀",
]
# For the mean of the texts' largest errors, as a share of the largest output.
_TOLERANCE, _TOLERANCE_IN_INT8 = 2e-4, 0.1


def checked_definition(model: Any) -> bytes:
    """The `tokenizer.json` that all parts of a model read. Raise if there is none."""
    if not hasattr(model, "plain_model"):
        kind = type(model.estimator if hasattr(model, "read_rows") else model).__name__
        raise ValueError(
            f"A {kind} cannot be exported. These can: a hybrid, a DAN with "
            'tokenizer="wordpiece", FewShotClassifier, StaticEmbedder, SentenceBERTEmbedder and '
            "SentenceBERTClassifier. On the command line, run compare with --portable and one "
            "--text."
        )
    plain = model.plain_model()
    if isinstance(plain, Model):
        return checked_pieces(plain).definition()
    if isinstance(plain, HybridModel):
        if checked_pieces(plain.dan).definition() != tokenizer_definition(plain.embedder):
            raise ValueError(
                "A hybrid can be exported only with a SentenceBERTEmbedder or a StaticEmbedder "
                "that runs without PyTorch. Fit it with the default embedder."
            )
        return checked_pieces(plain.dan).definition()
    if isinstance(plain, Transformer):
        return plain.onnx_runner().tokenizer_definition()
    return bytes(plain.lookup.pieces.definition)


def _runs_in_int8(model: Any) -> bool:
    if isinstance(plain := model.plain_model(), HybridModel):
        return _runs_in_int8(plain.embedder)
    return isinstance(plain, Transformer) and "int8" in plain.settings["backend"]


def _write_outputs(node: Graph, model: Any, in_int8: bool) -> Value:
    plain, is_classifier = model.plain_model(), hasattr(model, "classes_")
    if isinstance(plain, HybridModel):
        scores, plain = hybrid_scores(node, plain, in_int8), plain.dan
    elif isinstance(plain, Model):
        scores, _ = dan_scores(node, plain, in_int8 or plain.ensemble.is_shrunk)
    elif is_classifier:
        rows = unit_rows(node, vectors(node, model, in_int8))
        scores = node("Gemm", rows, model.coef_, model.intercept_, transB=1)
    else:
        return node("Identity", vectors(node, model, in_int8), name="embeddings")
    if not is_classifier:
        return node("Add", node("Mul", scores, plain.scales), plain.centres, name="predictions")
    activation = "Sigmoid" if hasattr(model, "threshold_") else "Softmax"
    return node(activation, scores, name="probabilities")


def _write_graph(model: Any, in_int8: bool, folder: Path) -> None:
    """Not every runtime shows a graph's metadata, so files repeat it."""
    metadata = {}
    if hasattr(model, "classes_"):
        metadata["classes"] = json.dumps(model.classes_.tolist(), default=str)
    if hasattr(model, "threshold_"):
        metadata["threshold"] = json.dumps(np.asarray(model.threshold_).tolist())
    for name, text in metadata.items():
        (folder / f"{name}.json").write_text(text)
    output = _write_outputs(node := Graph(is_portable=True), model, in_int8)
    node.declare(dict.fromkeys([IDS, MASK], "int64"), [output], **metadata)
    (folder / "model.onnx").write_bytes(node.to_bytes())


def _write_tokenizer(definition: bytes, path: Path) -> None:
    """It pads a batch and does nothing else, since the graph adds any special tokens."""
    first = LibraryTokenizer(definition).encoder.id_to_token(0)
    padding = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None}
    steps: dict[str, Any] = {"post_processor": None, "truncation": None}
    steps |= {"padding": padding | {"pad_id": 0, "pad_type_id": 0, "pad_token": first}}
    text = json.dumps(json.loads(definition) | steps, ensure_ascii=False, separators=(",", ":"))
    path.write_text(text, encoding="utf-8")


def _check(model: Any, folder: Path, tolerance: float) -> None:
    """Run the folder as its users will, on short texts, a long one, and both in one batch."""
    tokenizer = require("tokenizers", "static").Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    session = require_runtime("onnxruntime", "onnx").InferenceSession(folder / "model.onnx")

    def run(texts: list[str]) -> Array:
        found = tokenizer.encode_batch(texts)
        ids = np.array([one.ids for one in found], np.int64)
        mask = np.array([one.attention_mask for one in found], np.int64)
        return np.asarray(session.run(None, {IDS: ids, MASK: mask})[0])

    n_words = min(getattr(model, "max_length_", 512), 1024)
    texts = [*_SHORT, " ".join(f"word {number}" for number in range(n_words))]
    method = next(one for one in ("predict_proba", "predict", "transform") if hasattr(model, one))
    with warnings.catch_warnings(action="ignore", category=SentembWarning):
        expected = np.asarray(getattr(model, method)(texts)).reshape(len(texts), -1)
    for found in (run(texts), np.vstack([run([text]) for text in texts])):
        if not abs(found - expected).max(axis=1).mean() <= tolerance * abs(expected).max():
            raise ValueError("Under ONNX this model gives other results, so nothing was written.")


def to_onnx(model: Any, folder: PathLike, *, dtype: str | None = None) -> None:
    """Write ``model.onnx`` and ``tokenizer.json``, which need only onnxruntime and tokenizers.

    The graph takes the tokenizer's ``input_ids`` and ``attention_mask``, and has only standard
    operators. It gives what ``predict_proba``, a regressor's ``predict`` or an embedder's
    ``transform`` does, for long texts too. A classifier's folder also has ``classes.json``, and
    for tags ``threshold.json``. The graph is checked against the estimator before the folder is
    written. This needs the ``onnx`` extra.

    Parameters
    ----------
    model : fitted estimator
        A DAN or a hybrid that reads word pieces, a ``FewShotClassifier`` with such a student, a
        ``StaticEmbedder``, a ``SentenceBERTEmbedder`` or a ``SentenceBERTClassifier``. Of a grid
        search, it takes the best one. Models of data frames cannot be exported.
    folder : path
        It must be new or empty.
    dtype : {"float32", "int8"}, default=None
        "int8" rounds the weights to bytes, which takes a half to a quarter of the room and
        changes the outputs slightly. None is "int8" for a transformer that already runs so, such as
        the hybrid's. Weights that a model stores in bytes stay so in any case.
    """
    (NONE | options(*DTYPES)).check(dtype, "dtype")
    require_runtime("onnxruntime", "onnx")
    model = getattr(model, "best_estimator_", model)
    definition, runs_in_int8 = checked_definition(model), _runs_in_int8(model)
    in_int8 = dtype == "int8" if dtype else runs_in_int8
    with new_folder(folder) as draft:
        _write_graph(model, in_int8, draft)
        _write_tokenizer(definition, draft / "tokenizer.json")
        _check(model, draft, _TOLERANCE_IN_INT8 if in_int8 or runs_in_int8 else _TOLERANCE)
