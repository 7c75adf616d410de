"""The DAN's two solvers.

The deep branch trains one text at a time by AdaGrad, with one rate for each row. Each loss returns
its value, and writes its negative gradient to the last row of `errors`. The linear branch is an SVM
or a ridge regression, trained by dual coordinate descent (Hsieh et al., 2008).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .means import sum_rows
from .ngrams import ABSENT, LEARNT, PRETRAINED, Bags, list_features, prefetch_bags
from .plan import BLOCK
from .random import high_fraction, random_bits
from .reduce import add_scaled
from .simd import (
    LANES,
    absolute,
    add,
    add_row,
    clear_row,
    divide,
    fma,
    load,
    minimum,
    multiply,
    prefetch_item,
    prefetch_row,
    splat,
    store,
    subtract,
    total,
)
from .step import dot_products, exchange

SOFTMAX, LOGISTIC, SQUARED = range(3)
LABEL_SMOOTHING = 0.1  # Of the softmax's descent, not of its value.

_LOOK_AHEAD = 8


@inline
def _softmax(values: Array, errors: Array, targets: Array, row: int) -> Any:
    size, peak, normaliser, hit = targets.shape[1], values[-1, 0], 0.0, 0.0
    for unit in range(size):
        peak = max(peak, values[-1, unit])
    for unit in range(size):
        errors[-1, unit] = math.exp(values[-1, unit] - peak)
        normaliser += errors[-1, unit]
        hit += targets[row, unit] * values[-1, unit]
    for unit in range(size):
        smoothed = (1 - LABEL_SMOOTHING) * targets[row, unit] + LABEL_SMOOTHING / size
        errors[-1, unit] = smoothed - errors[-1, unit] / normaliser
    return math.log(normaliser) + peak - hit


@inline
def _logistic(values: Array, errors: Array, targets: Array, row: int) -> Any:
    loss = 0.0
    for unit in range(targets.shape[1]):
        value, target = values[-1, unit], targets[row, unit]
        larger = np.float32(1) / (np.float32(1) + math.exp(-abs(value)))  # Of the two chances.
        errors[-1, unit] = target - (larger if value > 0 else 1 - larger)
        loss += max(value, 0) - target * value - math.log(larger)
    return loss


@inline
def _squared(values: Array, errors: Array, targets: Array, row: int) -> Any:
    loss = 0.0
    for unit in range(targets.shape[1]):
        errors[-1, unit] = targets[row, unit] - values[-1, unit]
        loss += errors[-1, unit] ** 2 / 2
    return loss


@inline
def loss_and_errors(loss: int, values: Array, errors: Array, targets: Array, row: int) -> Any:
    if loss == SOFTMAX:
        return _softmax(values, errors, targets, row)
    if loss == LOGISTIC:
        return _logistic(values, errors, targets, row)
    return _squared(values, errors, targets, row)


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
def _list_rows(places: Array, features: Array, kind: int, rows: Array) -> int:
    """List and count some features' learnt or pretrained rows. `rows` may overwrite them."""
    count = 0
    for feature in features:
        if places[feature, kind] != ABSENT:
            rows[np.uint64(count)] = places[feature, kind]
            count += 1
    return count


@inline
def forward(net: Network, values: Array, last_layer: int) -> None:
    """Fill each layer's row of `values` from the one before; the last gets the logits."""
    first, depth = 0, len(net.sizes) - 1
    for layer in range(1, last_layer + 1):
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
def _adagrad(squares: Array, row: int, square: float, rate: float) -> Any:
    squares[row] += square
    return np.float32(rate) / np.sqrt(squares[row])


@inline
def _backward(net: Network, squares: Array, values: Array, errors: Array, rate: float) -> None:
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
            step = error * _adagrad(squares, row, error * error * square, rate)
            net.biases[row] += step
            for column in range(0, width, LANES):
                h, e = load(values, layer - 1, column), load(errors, layer - 1, column)
                store(
                    errors, layer - 1, column, exchange(net.weights, row, column, step, h, error, e)
                )


@kernel
def train(
    net: Network,
    squared_gradients: tuple[Array, Array],
    bags: Bags,
    texts: Array,
    targets: Array,
    loss: int,
    settings: tuple[float, float, float],
    seed: int,
    scratch: tuple[tuple[Array, Array], Array, Array],
) -> float:
    """Take one step for each of `texts`, towards its row of `targets`. Return the summed loss."""
    embedding_squares, unit_squares = squared_gradients
    embedding_rate, unit_rate, dropout = settings
    (chosen, rows), values, errors = scratch
    summed = 0.0
    for turn in range(len(texts)):
        prefetch_bags(bags, texts, turn)
        count = list_features(bags, texts[turn], chosen)
        features = chosen[: _drop(chosen, count, dropout, random_bits(seed, turn))]
        # The input is their sum, over the root of their number.
        scale: Any = np.float32(1 / math.sqrt(max(len(features), 1)))
        learnt = rows[: _list_rows(bags.places, features, LEARNT, rows)]
        for row in learnt:
            prefetch_item(embedding_squares, row)
        sum_rows(net.embeddings, learnt, None, scale, values, 0)
        if len(net.table):
            for row in chosen[: _list_rows(bags.places, features, PRETRAINED, chosen)]:
                add_scaled(values, 0, net.table, row, scale)
        forward(net, values, len(net.sizes) - 1)
        summed += loss_and_errors(loss, values, errors, targets, turn)
        _backward(net, unit_squares, values, errors, unit_rate)
        square = _mean_square(errors, 0, net.sizes[0]) * scale * scale
        for row in learnt:
            step = scale * _adagrad(embedding_squares, row, square, embedding_rate)
            add_row(net.embeddings, row, errors, 0, step)
    return summed


@inline
def _add_rows(net: Network, places: Array, features: Array, sums: Array, row: int) -> int:
    """Add some features' vectors to a row of `sums`. Return how many of them have one."""
    count = 0
    for i in range(len(features)):
        if i + _LOOK_AHEAD < len(features) and places[features[i + _LOOK_AHEAD], LEARNT] != ABSENT:
            prefetch_row(net.embeddings, places[features[i + _LOOK_AHEAD], LEARNT])
        learnt, pretrained = places[features[i], LEARNT], places[features[i], PRETRAINED]
        if learnt != ABSENT:
            add_row(sums, row, net.embeddings, learnt, 1.0)
        if pretrained != ABSENT:
            add_scaled(sums, row, net.table, pretrained, 1)
        count += max(learnt, pretrained) != ABSENT
    return count


@kernel
def predict(
    net: Network,
    bags: Bags,
    texts: Array,
    depth: int,
    word_sums: Array,
    word_counts: Array,
    values: Array,
    out: Array,
) -> None:
    """Write the values of the layer at this depth, for each of `texts`.

    A word's character n-grams are summed only once. `word_sums` starts as zeros, and `word_counts`
    as -1. The first row of `word_sums` is no word's, and holds a text's sum.
    """
    for turn, text in enumerate(texts):
        clear_row(word_sums, 0)
        ngrams = bags.ngrams[bags.ngram_offsets[text] : bags.ngram_offsets[text + 1]]
        count = _add_rows(net, bags.places, ngrams, word_sums, 0)
        for word in bags.words[bags.word_offsets[text] : bags.word_offsets[text + 1]]:
            if word_counts[word] < 0:
                start, stop = bags.char_offsets[word], bags.char_offsets[word + 1]
                features = bags.char_ngrams[start:stop]
                word_counts[word] = _add_rows(net, bags.places, features, word_sums, word + 1)
            add_row(word_sums, 0, word_sums, word + 1, 1.0)
            count += word_counts[word]
        clear_row(values, 0)
        for column in range(word_sums.shape[1]):
            values[0, column] = word_sums[0, column] * np.float32(1 / math.sqrt(max(count, 1)))
        forward(net, values, depth)
        for unit in range(out.shape[1]):
            out[turn, unit] = values[depth, unit]


class Problem(NamedTuple):
    """Rows of a sparse matrix, and their targets. A vector register solves eight outputs."""

    values: Array
    columns: Array
    offsets: Array
    targets: Array  # (rows, outputs), padded with zeros.
    sides: Array  # 1 or -1 where to go past the target that way is no error, as in an SVM; else 0.
    slacks: Array  # For each row, the inverse of what its squared error costs.
    duals: Array  # (rows, outputs): how much of each row the weights hold.


@inline
def _dot(problem: Problem, row: int, matrix: Array, at: int, power: int, result: Any) -> Any:
    """Add the product of a row's values, or their squares, with eight columns of a matrix."""
    for i in range(np.uint64(problem.offsets[row]), np.uint64(problem.offsets[row + 1])):
        value = problem.values[i] if power == 1 else problem.values[i] * problem.values[i]
        result = fma(value, load(matrix, problem.columns[i], at), result)
    return result


@inline
def _on_side(value: Any, side: Any) -> Any:
    """Zero where the signs are opposite."""
    return subtract(value, multiply(side, minimum(multiply(value, side), 0.0)))


@kernel
def dual_coordinate_descent(
    problem: Problem, order: Array, rates: Array, bias_rate: float, weights: Array, biases: Array
) -> None:
    """Take the best step for each row in turn.

    A weight's rate is the inverse of its penalty: the same as scaling its feature by the root.
    """
    for row in order:
        slack = problem.slacks[row]
        for at in range(0, weights.shape[1], LANES):
            target, dual = load(problem.targets, row, at), load(problem.duals, row, at)
            miss = subtract(target, _dot(problem, row, weights, at, 1, load(biases, 0, at)))
            side = load(problem.sides, row, at)
            if total(add(absolute(dual), absolute(_on_side(miss, side)))) == 0:
                continue  # Beyond every margin, as most rows are for most classes.
            curvature = _dot(problem, row, rates, at, 2, add(slack, bias_rate))
            best = _on_side(add(dual, divide(fma(-slack, dual, miss), curvature)), side)
            step = subtract(best, dual)
            store(problem.duals, row, at, best)
            store(biases, 0, at, fma(step, bias_rate, load(biases, 0, at)))
            for i in range(np.uint64(problem.offsets[row]), np.uint64(problem.offsets[row + 1])):
                column = problem.columns[i]
                rate = multiply(problem.values[i], load(rates, column, at))
                store(weights, column, at, fma(step, rate, load(weights, column, at)))
