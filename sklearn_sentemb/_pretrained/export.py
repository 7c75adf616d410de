"""Write a model as a folder that runs with onnxruntime and tokenizers alone."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._text.lookups.pieces import PieceLookup
from .._text.word_pieces import LibraryTokenizer
from .._transformer.builder import IR_VERSION, OPSET
from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.extras import require_runtime
from .._utils.files import PathLike, new_folder
from ..exceptions import SentembWarning
from .classifier import SentenceBERTClassifier
from .sentence_bert import SentenceBERTEmbedder
from .static import StaticEmbedder

_INPUTS = "int64[texts, tokens] input_ids, int64[texts, tokens] attention_mask"
_SHORT = ["Where is my card?", "", "Crème brûlée costs 4.50 €, 我的卡丢了。", "a"]
_TOLERANCE = 1e-3  # As a share of the largest output.

# The parts of the graphs, in ONNX's own notation. Each leaves a row for each text in `rows`.
_MEAN_OF_PIECES = """
    is_unknown = Equal(input_ids, unknown_id)
    counted = Where(is_unknown, zero, attention_mask)
    shares = Cast<to = 1>(counted)
    stored = Gather(table, input_ids)
    pieces = Cast<to = 1>(stored)
    piece_scales = Gather(scales, input_ids)
    weights = Mul(shares, piece_scales)
    weight_rows = Unsqueeze(weights, axis_1)
    summed = MatMul(weight_rows, pieces)
    sums = Squeeze(summed, axis_1)
    counts = ReduceSum(shares, axis_1)
    divisors = Max(counts, one)
    rows = Div(sums, divisors)
"""
# Cuts each text into windows of at most `room` tokens, and puts the special tokens around each.
_INTO_WINDOWS = """
    all_tokens = ReduceSum(attention_mask, axis_1)
    lengths = Min(all_tokens, most_tokens)
    most = ReduceMax<keepdims = 0>(lengths)
    longest = Max(most, step)
    last_tokens = Sub(lengths, step)
    last_windows = Div(last_tokens, room)
    n_windows = Add(last_windows, step)
    some_windows = Max(n_windows, step)
    last_places = Div(last_tokens, some_windows)
    even_rooms = Add(last_places, step)
    rooms = Max(even_rooms, least_room)
    most_windows = ReduceMax<keepdims = 0>(some_windows)
    window_numbers = Range(zero, most_windows, step)
    window_starts = Mul(window_numbers, rooms)
    remaining = Sub(lengths, window_starts)
    fitting = Min(remaining, rooms)
    window_sizes = Max(fitting, zero)
    sizes = Unsqueeze(window_sizes, axis_2)
    starts = Unsqueeze(window_starts, axis_2)
    widest = Min(longest, room)
    width = Add(widest, n_special)
    places = Range(zero, width, step)
    own_places = Sub(places, n_before)
    past_end = Sub(own_places, sizes)
    is_before = Less(own_places, zero)
    is_own = Less(past_end, zero)
    is_read = Less(past_end, n_after)
    sources = Add(starts, own_places)
    last_source = Sub(longest, step)
    safe_sources = Clip(sources, zero, last_source)
    padded_ids = Pad(input_ids, one_column)
    source_indices = Unsqueeze(safe_sources, rest)
    own_ids = GatherND<batch_dims = 1>(padded_ids, source_indices)
    before_places = Clip(places, zero, n_before)
    before_ids = Gather(before, before_places)
    after_places = Clip(past_end, zero, n_after)
    after_ids = Gather(after, after_places)
    later_ids = Where(is_own, own_ids, after_ids)
    framed = Where(is_before, before_ids, later_ids)
    read = Cast<to = 7>(is_read)
    ids = Flatten<axis = 2>(framed)
    mask = Flatten<axis = 2>(read)
"""
# The mean is weighted by the windows' sizes. The first counts at least 1, for an empty text.
_MEAN_OF_WINDOWS = """
    text_shape = Shape(window_sizes)
    shape = Concat<axis = 0>(text_shape, rest)
    by_window = Reshape(vectors, shape)
    is_first = Equal(window_numbers, zero)
    least_sizes = Cast<to = 7>(is_first)
    counted = Max(window_sizes, least_sizes)
    shares = Cast<to = 1>(counted)
    weight_rows = Unsqueeze(shares, axis_1)
    summed = MatMul(weight_rows, by_window)
    sums = Squeeze(summed, axis_1)
    counts = ReduceSum(shares, axis_1)
    rows = Div(sums, counts)
"""
_AS_THEY_ARE = "embeddings = Identity(rows)"
_NORMALISED = """
    row_lengths = ReduceL2(rows, axis_1)
    row_divisors = Max(row_lengths, tiny)
    embeddings = Div(rows, row_divisors)
"""
_CLASSIFIED = """
    log_odds = Gemm<transB = 1>(embeddings, coef, intercept)
    probabilities = {activation}(log_odds)
"""
_CONSTANTS = {
    "zero": np.int64(0),
    "step": np.int64(1),
    "one": np.float32(1),
    "tiny": np.float32(1e-30),
    "axis_1": np.array([1]),
    "axis_2": np.array([2]),
    "rest": np.array([-1]),
    "one_column": np.array([0, 0, 0, 1]),
}


def _graph(
    output: str, first: str, last: str, constants: dict[str, Any], encoder: bytes = b""
) -> Any:
    """The nodes in `first`, then those of any encoder, then those in `last`."""
    onnx = require("onnx", "onnx")
    header = f'<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]>'
    model, rest = (
        onnx.parser.parse_model(
            f"{header} sentemb ({_INPUTS}) => (float[texts, columns] {output}) {{ {nodes} }}"
        )
        for nodes in (first, last)
    )
    if encoder:
        middle = onnx.load_from_string(encoder).graph
        model.graph.node.extend(middle.node)
        model.graph.initializer.extend(middle.initializer)
    model.graph.node.extend(rest.graph.node)
    used = {name for node in model.graph.node for name in node.input}
    for name, value in (_CONSTANTS | constants).items():
        if name in used:
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def _of_table(model: StaticEmbedder) -> tuple[Any, bytes]:
    lookup, rows, normalizes = model.plain_model()
    if type(lookup) is not PieceLookup:
        raise ValueError("This table was stored with a limit on a text's length. Fit it again.")
    rows.check()
    constants = {
        "table": rows.values,
        "scales": getattr(rows, "scales", np.ones(len(rows.values), np.float32)),
        "unknown_id": np.int64(-1 if lookup.skipped_id is None else lookup.skipped_id),
    }
    last = _NORMALISED if normalizes else _AS_THEY_ARE
    return _graph("embeddings", _MEAN_OF_PIECES, last, constants), lookup.pieces.definition


def _of_transformer(model: SentenceBERTEmbedder | SentenceBERTClassifier) -> tuple[Any, bytes]:
    transformer = model.plain_model()
    runner = transformer.onnx_runner()
    encoder, (before, after) = runner.graph(is_portable=True).to_bytes(), runner.template
    room = model.max_length_ - len(before) - len(after)
    is_cut = transformer.settings["long_texts"] != "chunk"
    constants: dict[str, Any] = {
        "before": np.append(before, 0),
        "after": np.append(after, 0),
        "n_before": np.int64(len(before)),
        "n_after": np.int64(len(after)),
        "n_special": np.int64(len(before) + len(after)),
        "room": np.int64(room),
        "least_room": np.int64(1 if transformer.settings["even_windows"] else room),
        "most_tokens": np.int64(room if is_cut else 2**62),
    }
    output, last = "embeddings", _NORMALISED if model.normalize else _AS_THEY_ARE
    metadata = {}
    if isinstance(model, SentenceBERTClassifier):
        constants |= {"coef": np.float32(model.coef_), "intercept": np.float32(model.intercept_)}
        metadata["classes"] = json.dumps(model.classes_.tolist(), default=str)
        if has_tags := hasattr(model, "threshold_"):
            metadata["threshold"] = json.dumps(np.asarray(model.threshold_).tolist())
        activation = "Sigmoid" if has_tags else "Softmax"
        output, last = "probabilities", _NORMALISED + _CLASSIFIED.format(activation=activation)
    graph = _graph(output, _INTO_WINDOWS, _MEAN_OF_WINDOWS + last, constants, encoder)
    require("onnx", "onnx").helper.set_model_props(graph, metadata)
    return graph, runner.tokenizer_definition()


def _write_tokenizer(definition: bytes, path: Path) -> None:
    """It pads a batch and does nothing else, since the graph adds any special tokens."""
    plain = json.loads(definition) | {"post_processor": None, "truncation": None}
    first = LibraryTokenizer(definition).encoder.id_to_token(0)
    padding: dict[str, Any] = {
        "strategy": "BatchLongest",
        "direction": "Right",
        "pad_to_multiple_of": None,
    }
    padding |= {"pad_id": 0, "pad_type_id": 0, "pad_token": first}
    path.write_text(json.dumps(plain | {"padding": padding}))


def _check(model: Any, folder: Path) -> None:
    """Run the folder as its users will, on short texts, a long one, and both in one batch."""
    tokenizer = require("tokenizers", "static").Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    session = require_runtime("onnxruntime", "onnx").InferenceSession(folder / "model.onnx")

    def run(texts: list[str]) -> Array:
        found = tokenizer.encode_batch(texts)
        ids = np.array([one.ids for one in found], np.int64)
        mask = np.array([one.attention_mask for one in found], np.int64)
        return np.asarray(session.run(None, {"input_ids": ids, "attention_mask": mask})[0])

    n_words = min(getattr(model, "max_length_", 512), 1024)
    texts = [*_SHORT, " ".join(f"word {number}" for number in range(n_words))]
    with warnings.catch_warnings(action="ignore", category=SentembWarning):
        expected = np.asarray(getattr(model, "predict_proba", model.transform)(texts))
    for found in (run(texts), np.vstack([run([text]) for text in texts])):
        if not abs(found - expected).max() <= _TOLERANCE * abs(expected).max():
            raise ValueError("Under ONNX this model gives other results, so nothing was written.")


def to_onnx(model: Any, folder: PathLike) -> None:
    """Write ``model.onnx`` and ``tokenizer.json``, which need only onnxruntime and tokenizers.

    The graph takes the tokenizer's ``input_ids`` and ``attention_mask``. It gives what
    ``transform`` does or, for a classifier, ``predict_proba``, for long texts too. It is checked
    against the estimator before the folder is written. This needs the ``onnx`` extra.

    Parameters
    ----------
    model : fitted StaticEmbedder, SentenceBERTEmbedder or SentenceBERTClassifier
        Other estimators cut texts with this library's own code, which ONNX cannot hold.
    folder : path
        It must be new or empty.
    """
    if not isinstance(model, StaticEmbedder | SentenceBERTEmbedder | SentenceBERTClassifier):
        raise ValueError(
            f"A {type(model).__name__} cannot be written as ONNX. Only StaticEmbedder, "
            "SentenceBERTEmbedder and SentenceBERTClassifier read their texts through a "
            "tokenizer.json, which runs without this library."
        )
    if getattr(model, "backend", "") == "onnx-int8":
        raise ValueError('The exported graph is in float32, so fit the model with backend="onnx".')
    require_runtime("onnxruntime", "onnx")
    with new_folder(folder) as draft:
        is_table = isinstance(model, StaticEmbedder)
        graph, definition = _of_table(model) if is_table else _of_transformer(model)
        (draft / "model.onnx").write_bytes(graph.SerializeToString())
        _write_tokenizer(definition, draft / "tokenizer.json")
        _check(model, draft)
