"""A deep averaging network, trained one text at a time by AdaGrad with one rate for each row."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Array
from .bags import ABSENT, LEARNT, PRETRAINED, Bags, list_features
from .jit import inline, kernel
from .losses import descend
from .plan import BLOCK
from .random import high_fraction, random_bits
from .reduce import add_scaled
from .rows import add_row, clear_row, prefetch_row
from .simd import LANES, fma, load, splat, store, total
from .step import dot_products, exchange

_LOOK_AHEAD = 8


class Network(NamedTuple):
    table: Array  # Pretrained rows, which never change.
    embeddings: Array  # Learnt rows. For a pretrained word, what tuning adds to its row.
    weights: Array  # One row for each unit of every layer, as wide as the widest input.
    biases: Array
    sizes: Array  # The input's size, then each layer's.


@inline
def _drop(chosen: Array, count: int, dropout: float, seed: Any) -> int:
    """Leave each feature out by chance, unless all would go. Return how many stay."""
    kept, first = 0, chosen[0]
    for i in range(count):
        chosen[kept] = chosen[i]
        kept += high_fraction(random_bits(seed, i)) >= dropout
    if kept == 0:  # Only the first place was written to.
        chosen[0] = first
    return kept or count


@inline
def _pool(net: Network, places: Array, chosen: Array, count: int, values: Array) -> Any:
    """Put the chosen features' sum, over the root of their number, in `values[0]`."""
    scale = np.float32(1 / math.sqrt(max(count, 1)))
    clear_row(values, 0)
    for i in range(count):
        if i + _LOOK_AHEAD < count and places[chosen[i + _LOOK_AHEAD], LEARNT] != ABSENT:
            prefetch_row(net.embeddings, places[chosen[i + _LOOK_AHEAD], LEARNT])
        learnt, pretrained = places[chosen[i], LEARNT], places[chosen[i], PRETRAINED]
        if learnt != ABSENT:
            for column in range(0, net.embeddings.shape[1], LANES):
                row = load(net.embeddings, learnt, column)
                store(values, 0, column, fma(scale, row, load(values, 0, column)))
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
    bags: Bags,
    texts: Array,
    targets: Array,
    loss: int,
    settings: tuple[float, float, float],
    seed: int,
    scratch: tuple[Array, Array, Array],
) -> float:
    """Take one step for each of `texts`, towards its row of `targets`. Return the summed loss."""
    embedding_history, unit_history = histories
    embedding_rate, unit_rate, dropout = settings
    chosen, values, errors = scratch
    summed = 0.0
    for turn in range(len(texts)):
        _, count = list_features(bags, texts[turn], chosen)
        count = _drop(chosen, count, dropout, random_bits(seed, turn))
        scale = _pool(net, bags.places, chosen, count, values)
        _forward(net, values)
        summed += descend(loss, values, errors, targets, turn)
        _backward(net, unit_history, values, errors, unit_rate)
        square = _mean_square(errors, 0, net.sizes[0]) * scale * scale
        for i in range(count):
            row = bags.places[chosen[i], LEARNT]
            if row != ABSENT:
                step = scale * _adagrad(embedding_history, row, square, embedding_rate)
                add_row(net.embeddings, row, errors, 0, step)
    return summed


@kernel
def predict(
    net: Network,
    bags: Bags,
    texts: Array,
    layer: int,
    scratch: tuple[Array, Array, Array],
    out: Array,
) -> None:
    """Write one layer's values for each of `texts`."""
    chosen, values = scratch[0], scratch[1]
    for turn in range(len(texts)):
        _, count = list_features(bags, texts[turn], chosen)
        _pool(net, bags.places, chosen, count, values)
        _forward(net, values)
        for unit in range(out.shape[1]):
            out[turn, unit] = values[layer, unit]
