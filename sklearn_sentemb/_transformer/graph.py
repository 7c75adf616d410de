"""Write a `Network` as an ONNX graph, from the ids of some windows to their vectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Array
from .._vectors.rows import Rows, convert
from .builder import FUSED, Graph, Value
from .network import Affine, Layer, Network

_LARGEST_WEIGHT = 64  # In int8. With more, the sums of AVX2's products would saturate.
_LOWEST_GELU, _GELU_ZERO = -0.17, 16  # Its few negative values need few of a byte's 256.


def _distance_buckets(distances: Array) -> Array:
    """MPNet has 16 for each direction: one for each distance under 8, then wider ones up to 128."""
    wide = 8 + 2 * np.log2(np.maximum(abs(distances), 8) / 8)
    buckets = np.minimum(np.minimum(abs(distances), wide), 15).astype(int)
    return np.asarray(buckets + 16 * (distances > 0))


@dataclass
class GraphWriter:
    """The hidden states are a matrix with a row for each token of the batch."""

    network: Network
    poolings: list[str]
    n_unpooled: int  # The tokens at a window's start that pooling leaves out.
    layers: Sequence[int]
    precision: str = "float32"  # Or "int8", or "int8 by batch".

    def write(self, node: Graph) -> tuple[Value, Value]:
        """From "ids" and "mask" to the windows' vectors, and to the last layer's states.

        Only a portable graph heeds the mask. The other is for batches without padding, and takes
        the embedding matrix as the input "tokens", so that sessions need no copy of it.
        """
        self._graph = node
        encoder = self.network.encoder
        self._shape = node("Concat", node("Shape", "ids"), [-1], axis=0)
        self._zeros: dict[int, Value] = {}  # Each zero point of int8, repeated for each token.
        self._mask = node("Cast", "mask", to=1)
        self._places = node("CumSum", self._mask, 1)  # From 1.
        self._attention_bias = self._bias_of_attention()
        states = [self._embedded()]
        for layer in encoder.layers[: max(self.layers)]:
            states.append(self._layer(states[-1], layer))
        vectors = (self._vector(states[number]) for number in self.layers)
        return node("Concat", *vectors, axis=1), states[-1]

    def _embedded(self) -> Value:
        node, encoder = self._graph, self.network.encoder
        if node.is_portable:
            tokens = node.take_rows(convert(Rows(encoder.tokens), self.precision), "ids")
        else:
            tokens = node("Gather", "tokens", "ids")
        if encoder.padding_id is None:
            positions = node("Sub", node("CumSum", "mask", 1), 1)
        else:  # A padding token has no position, even where a text spells it.
            is_real = node("Not", node("Equal", "ids", encoder.padding_id))
            counted = node("Where", is_real, "mask", 0)
            positions = node("Mul", node("CumSum", counted, 1), counted)
            positions = node("Add", positions, encoder.padding_id)
        summed = node("Add", tokens, node("Gather", encoder.positions, positions))
        return self._normalised(node("Flatten", summed, axis=2), encoder.norm)

    def _bias_of_attention(self) -> Value:
        """What is added to the scores of all layers, or "" for nothing."""
        node, encoder, parts = self._graph, self.network.encoder, []
        if node.is_portable:
            parts.append(node("Unsqueeze", node("Mul", node("Sub", self._mask, 1.0), 1e30), [1, 2]))
        if encoder.distance_biases is not None:
            most = len(encoder.positions)
            table = encoder.distance_biases[_distance_buckets(np.arange(-most, most))].T
            places = node("Range", 0, node("Gather", self._shape, 1), 1)
            distances = node("Sub", node("Add", places, most), node("Unsqueeze", places, [1]))
            parts.append(node("Gather", table[None], distances, axis=2))
        return node("Sum", *parts) if parts else ""

    def _normalised(self, rows: Value, norm: Affine) -> Value:
        return self._graph("LayerNormalization", rows, *norm, epsilon=self.network.encoder.epsilon)

    def _layer(self, rows: Value, layer: Layer) -> Value:
        node = self._graph
        attended = self._attention(*self._linear(rows, layer.query, layer.key, layer.value))
        rows = node("Add", *self._linear(attended, layer.attended), rows)
        rows = self._normalised(rows, layer.first_norm)
        wide = node("Gelu", *self._linear(rows, layer.widen))
        rows = node("Add", *self._linear(wide, layer.narrow, is_gelu=True), rows)
        return self._normalised(rows, layer.second_norm)

    def _linear(self, rows: Value, *maps: Affine, is_gelu: bool = False) -> list[Value]:
        """Each map's result for the same rows."""
        node = self._graph
        if self.precision == "float32":
            return [node("Gemm", rows, *one, transB=1) for one in maps]
        if self.precision == "int8 by batch":
            operator = f"{FUSED}.DynamicQuantizeMatMul"
            return [node(operator, rows, *_in_int8(one.weights), "", one.biases) for one in maps]
        # Each token has its own scale, so that no text depends on the others in its batch.
        zero, least = (_GELU_ZERO, -_LOWEST_GELU / _GELU_ZERO) if is_gelu else (128, 1e-12)
        peaks = node("ReduceMax", rows if is_gelu else node("Abs", rows), [1])
        scales = node("Max", node("Div", peaks, 255.0 - zero), least)
        if zero not in self._zeros:  # For one text, each node's overhead counts.
            self._zeros[zero] = node("Expand", np.uint8(zero), node("Shape", rows, end=1))
        flat = node("Squeeze", scales, [1])
        codes = node("QuantizeLinear", rows, flat, self._zeros[zero], axis=0)
        results = []
        for weights, biases in maps:
            matrix, column_scales = _in_int8(weights)
            if node.is_portable:
                sums = node.cast(node("MatMulInteger", codes, matrix, np.uint8(zero)), "float32")
                products = node("Mul", sums, column_scales)
            else:
                inputs = codes, matrix, 1.0, column_scales, np.uint8(zero)
                products = node(f"{FUSED}.MatMulIntegerToFloat", *inputs)
            results.append(node("Add", node("Mul", products, scales), biases))
        return results

    def _attention(self, *queries_keys_values: Value) -> Value:
        node, encoder, bias = self._graph, self.network.encoder, self._attention_bias
        by_window = [node("Reshape", rows, self._shape) for rows in queries_keys_values]
        width, n_heads = encoder.tokens.shape[1], encoder.n_heads
        if not node.is_portable:  # Its memory does not grow with the square of the length.
            operator = f"{FUSED}.MultiHeadAttention"
            found = node(operator, *by_window, "", "", bias, num_heads=n_heads)
            return node("Reshape", found, [-1, width])
        queries, keys, values = (
            node("Transpose", node("Reshape", rows, [0, 0, n_heads, -1]), perm=order)
            for rows, order in zip(
                by_window, [(0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3)], strict=True
            )
        )
        scores = node("Mul", node("MatMul", queries, keys), math.sqrt(n_heads / width))
        found = node("MatMul", node("Softmax", node("Add", scores, bias)), values)
        return node("Reshape", node("Transpose", found, perm=(0, 2, 1, 3)), [-1, width])

    def _vector(self, rows: Value) -> Value:
        """One layer's states, pooled and then passed through the checkpoint's further modules."""
        node, network = self._graph, self.network
        states = node("Reshape", rows, self._shape)
        vectors = node("Concat", *(self._pooled(states, mode) for mode in self.poolings), axis=1)
        for module in network.head:
            if module is None:
                vectors = node("Div", vectors, node("Max", node("ReduceL2", vectors, [1]), 1e-12))
            else:
                vectors = node("Gemm", vectors, *module.linear, transB=1)
                vectors = node("Tanh", vectors) if module.has_tanh else vectors
        return node("Slice", vectors, [0], [network.width(self.poolings)], [1])

    def _pooled(self, states: Value, mode: str) -> Value:
        node, places = self._graph, self._places
        weights = node("Where", node("Greater", places, float(self.n_unpooled)), self._mask, 0.0)
        if mode == "max":
            is_pooled = node("Unsqueeze", node("Greater", weights, 0.0), [2])
            return node("ReduceMax", node("Where", is_pooled, states, -math.inf), [1], keepdims=0)
        if mode == "weightedmean":
            weights = node("Mul", weights, places)
        elif mode in ("cls", "lasttoken"):
            place = self.n_unpooled + 1.0 if mode == "cls" else node("ReduceMax", places, [1])
            weights = node("Where", node("Equal", places, place), weights, 0.0)
        total = node("ReduceSum", weights, [1])
        sums = node("Squeeze", node("MatMul", node("Unsqueeze", weights, [1]), states), [1])
        return node("Div", sums, node("Sqrt", total) if mode == "mean_sqrt_len_tokens" else total)


def _in_int8(weights: Array) -> tuple[Array, Array]:
    """The transposed matrix, and the scale of each of its columns."""
    scales = np.maximum(abs(weights).max(axis=1), 1e-30) / np.float32(_LARGEST_WEIGHT)
    return np.rint(weights / scales[:, None]).astype(np.int8).T, scales
