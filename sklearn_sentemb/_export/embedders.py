"""The graphs of a static table and of a transformer: from the ids of pieces to texts' vectors."""

from typing import Any

import numpy as np

from .._pretrained.transformer import Transformer
from .._text.lookups.pieces import PieceLookup
from .._transformer.builder import Graph, Value
from .._utils.arrays import Array
from .._vectors.formats.static_model import StaticModel
from .._vectors.rows import Rows, convert

IDS, MASK = "input_ids", "attention_mask"


def unit_rows(node: Graph, rows: Value) -> Value:
    return node("Div", rows, node("Max", node("ReduceL2", rows, [-1]), 1e-30))


def stored_rows(rows: Rows, in_int8: bool) -> Rows:
    return convert(rows, "int8") if in_int8 else rows


def _weighted_mean(node: Graph, vectors: Value, weights: Value) -> Value:
    """Each text's, which is 0 without any weight."""
    weights = node.cast(weights, "float32")
    sums = node("Squeeze", node("MatMul", node("Unsqueeze", weights, [1]), vectors), [1])
    return node("Div", sums, node("Max", node("ReduceSum", weights, [1]), 1.0))


def _of_table(node: Graph, model: StaticModel, in_int8: bool) -> Value:
    if type(model.lookup) is not PieceLookup:
        raise ValueError("This table was stored with a limit on a text's length. Fit it again.")
    skipped = -1 if model.lookup.skipped_id is None else model.lookup.skipped_id
    counted = node("Where", node("Equal", IDS, skipped), 0, MASK)
    return _weighted_mean(node, node.take_rows(stored_rows(model.rows, in_int8), IDS), counted)


def _windows(node: Graph, room: int, settings: dict[str, Any]) -> tuple[Value, Value]:
    """The starts and sizes of each text's windows, of which a shorter text leaves some empty."""
    lengths = node("ReduceSum", MASK, [1])
    if settings["long_texts"] != "chunk":
        lengths = node("Min", lengths, room)
    counts = node("Max", node("Div", node("Add", lengths, room - 1), room), 1)
    even = node("Div", node("Add", lengths, node("Sub", counts, 1)), counts)
    rooms = node("Max", even, 1 if settings["even_windows"] else room)
    starts = node("Mul", node("Range", 0, node("ReduceMax", counts, keepdims=0), 1), rooms)
    return starts, node("Max", node("Min", node("Sub", lengths, starts), rooms), 0)


def _frame(
    node: Graph, starts: Value, sizes: Value, before: Array, after: Array
) -> tuple[Value, Value]:
    """Each window's ids between its special tokens, and their mask."""
    width = node("Add", node("ReduceMax", sizes, keepdims=0), len(before) + len(after))
    places = node("Range", 0, node("Max", width, 1), 1)
    own_places = node("Sub", places, len(before))
    past_end = node("Sub", own_places, node("Unsqueeze", sizes, [2]))
    sources = node("Add", node("Unsqueeze", starts, [2]), own_places)
    sources = node("Unsqueeze", node("Clip", sources, 0, node("Size", node("Gather", IDS, 0))), [3])
    ids = node("GatherND", node("Pad", IDS, [0, 0, 0, 1]), sources, batch_dims=1)
    for special, indices, is_special in (
        (after, past_end, node("GreaterOrEqual", past_end, 0)),
        (before, places, node("Less", own_places, 0)),
    ):
        found = node("Gather", np.append(special, 0), node("Clip", indices, 0, len(special)))
        ids = node("Where", is_special, found, ids)
    return ids, node.cast(node("Less", past_end, len(after)), "int64")


def _of_transformer(node: Graph, model: Transformer, in_int8: bool) -> Value:
    runner = model.onnx_runner("onnx-int8" if in_int8 else "onnx")
    before, after = runner.template
    room = model.settings["max_length"] - len(before) - len(after)
    starts, sizes = _windows(node, room, model.settings)
    is_first = node.cast(node("Equal", starts, 0), "int64")  # It counts even for an empty text.
    weights = node("Max", sizes, is_first)
    is_read = node("Reshape", node("Greater", weights, 0), [-1])
    for name, rows in zip(["ids", "mask"], _frame(node, starts, sizes, before, after), strict=True):
        node("Compress", node("Flatten", rows, axis=2), is_read, axis=0, name=name)
    places = node("Sub", node("CumSum", node.cast(is_read, "int64"), 0), 1)
    by_window = node("Gather", runner.write(node)[0], node("Reshape", places, node("Shape", sizes)))
    return _weighted_mean(node, by_window, weights)


def vectors(node: Graph, embedder: Any, in_int8: bool) -> Value:
    """What the embedder's `transform` gives."""
    if isinstance(model := embedder.plain_model(), StaticModel):
        rows, normalizes = _of_table(node, model, in_int8), model.normalizes
    else:
        rows, normalizes = _of_transformer(node, model, in_int8), embedder.normalize
    return unit_rows(node, rows) if normalizes else rows
