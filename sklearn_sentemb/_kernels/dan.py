"""A deep averaging network, trained one text at a time by AdaGrad with one rate for each row."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Array
from .jit import inline, kernel
from .plan import BLOCK
from .random import high_fraction, random_bits
from .reduce import add_scaled
from .rows import add_row, clear_row, prefetch_row
from .simd import LANES, fma, load, splat, store, total
from .step import dot_products, exchange

ABSENT = -1
_LOOK_AHEAD = 8


class Network(NamedTuple):
    table: Array  # Pretrained rows, which never change.
    embeddings: Array  # Learnt rows. For a pretrained word, what tuning adds to its row.
    weights: Array  # One row for each unit of every layer, as wide as the widest input.
    biases: Array
    sizes: Array  # The input's size, then each layer's.


class Features(NamedTuple):
    rows: Array  # (features, 2): a row of the embeddings and one of the table; either ABSENT.
    offsets: Array


@inline
def _pool(net: Network, rows: Array, chosen: Array, count: int, values: Array) -> Any:
    """Put the chosen features' sum, over the root of their number, in `values[0]`."""
    scale = np.float32(1 / math.sqrt(max(count, 1)))
    clear_row(values, 0)
    for i in range(count):
        if i + _LOOK_AHEAD < count and rows[chosen[i + _LOOK_AHEAD], 0] != ABSENT:
            prefetch_row(net.embeddings, rows[chosen[i + _LOOK_AHEAD], 0])
        learnt, pretrained = rows[chosen[i], 0], rows[chosen[i], 1]
        if learnt != ABSENT:
            add_scaled(values, 0, net.embeddings, learnt, scale)
        if pretrained != ABSENT:
            add_scaled(values, 0, net.table, pretrained, scale)
    return scale


@inline
def _forward(net: Network, values: Array) -> None:
    """Fill each layer's row of `values` from the one before; the last gets the logits."""
    first, depth = 0, len(net.sizes) - 1
    for layer in range(1, depth + 1):
        size = net.sizes[layer]
        last = first + size - 1
        for unit in range(first, last + 1, BLOCK):
            a, b, c = unit, min(unit + 1, last), min(unit + 2, last)
            block = a, b, c, min(unit + 3, last), min(unit + 4, last), min(unit + 5, last)
            sums = dot_products(values, layer - 1, net.weights, block, net.sizes[layer - 1])
            store(values, layer, unit - first, sums)
        store(values, layer, size, 0.0)
        for unit in range(size):
            value = values[layer, unit] + net.biases[first + unit]
            values[layer, unit] = max(value, np.float32(0)) if layer < depth else value
        first += size


@inline
def _mean_square(matrix: Array, row: int, size: int) -> Any:
    squares = splat(0.0)
    for column in range(0, size, LANES):
        squares = fma(load(matrix, row, column), load(matrix, row, column), squares)
    return total(squares) / np.float32(size)


@inline
def _adagrad(history: Array, row: int, square: float, rate: float) -> Any:
    history[row] += square
    return np.float32(rate) / np.sqrt(history[row])


@inline
def _cross_entropy(values: Array, errors: Array, size: int, label: int, smoothing: float) -> Any:
    """Return the last layer's loss, and put its direction of descent in `errors`."""
    peak, normaliser = values[-1, label], 0.0
    for unit in range(size):
        peak = max(peak, values[-1, unit])
    for unit in range(size):
        errors[-1, unit] = math.exp(values[-1, unit] - peak)
        normaliser += errors[-1, unit]
    for unit in range(size):
        errors[-1, unit] = smoothing / size - errors[-1, unit] / normaliser
    errors[-1, label] += 1 - smoothing
    return math.log(normaliser) + peak - values[-1, label]


@inline
def _backward(net: Network, history: Array, values: Array, errors: Array, rate: float) -> None:
    """Update every layer, and leave the input's direction of descent in `errors[0]`."""
    first, depth = len(net.weights), len(net.sizes) - 1
    for layer in range(depth, 0, -1):
        first -= net.sizes[layer]
        width = net.sizes[layer - 1]
        square = _mean_square(values, layer - 1, width) + np.float32(1 / width)  # With the bias.
        clear_row(errors, layer - 1)
        for unit in range(net.sizes[layer]):
            if layer < depth and values[layer, unit] == 0:
                continue
            error, row = errors[layer, unit], first + unit
            step = error * _adagrad(history, row, error * error * square, rate)
            net.biases[row] += step
            for column in range(0, width, LANES):
                h, e = load(values, layer - 1, column), load(errors, layer - 1, column)
                store(
                    errors, layer - 1, column, exchange(net.weights, row, column, step, h, error, e)
                )


@kernel
def train(
    net: Network,
    histories: tuple[Array, Array],
    features: Features,
    texts: Array,
    labels: Array,
    settings: tuple[float, float, float, float],
    seed: int,
    scratch: tuple[Array, Array, Array],
) -> float:
    """Take one step for each of `texts`; return their summed loss."""
    embedding_history, unit_history = histories
    embedding_rate, unit_rate, dropout, smoothing = settings
    chosen, values, errors = scratch
    loss, draws = 0.0, 0
    for text in texts:
        start, stop, count = features.offsets[text], features.offsets[text + 1], 0
        for feature in range(start, stop):
            chosen[count] = feature
            count += high_fraction(random_bits(seed, draws)) >= dropout
            draws += 1
        if count == 0:
            count = stop - start
            for i in range(count):
                chosen[i] = start + i
        scale = _pool(net, features.rows, chosen, count, values)
        _forward(net, values)
        loss += _cross_entropy(values, errors, net.sizes[-1], labels[text], smoothing)
        _backward(net, unit_history, values, errors, unit_rate)
        square = _mean_square(errors, 0, net.sizes[0]) * scale * scale
        for i in range(count):
            row = features.rows[chosen[i], 0]
            if row != ABSENT:
                step = scale * _adagrad(embedding_history, row, square, embedding_rate)
                add_row(net.embeddings, row, errors, 0, step)
    return loss


@kernel
def predict(
    net: Network,
    features: Features,
    scratch: tuple[Array, Array, Array],
    hidden: Array,
    logits: Array,
) -> None:
    """Write each text's last hidden layer and its logits."""
    chosen, values, _ = scratch
    for text in range(len(logits)):
        count = features.offsets[text + 1] - features.offsets[text]
        for i in range(count):
            chosen[i] = features.offsets[text] + i
        _pool(net, features.rows, chosen, count, values)
        _forward(net, values)
        for unit in range(hidden.shape[1]):
            hidden[text, unit] = values[-2, unit]
        for unit in range(logits.shape[1]):
            logits[text, unit] = values[-1, unit]
