"""Train words that are the mean of several rows, or that must not move.

For a short run of examples, each distinct word gets one row of a small matrix, on which the
plain kernels run. The row's update then goes to each of the word's parts. So a word's
parts are read and written once, and not once for each of its neighbours.
"""

from typing import NamedTuple

from .._utils.arrays import Array
from .jit import helper, inline, kernel
from .merge import Share, own_row
from .plan import Plan
from .reduce import add_scaled
from .simd import LANES, add_row, clear_row, load, multiply, prefetch_row, store, subtract
from .word2vec import Scratch, train_bag, train_skip_gram

_PARTS_AHEAD = 6
# A row that many words of a run share gets at most this many times their mean update. Each word
# has corrected their common error on its own, so the sum of the updates would overshoot.
_MOST_UPDATES = 2
SHARER_SLOTS = 2**14
_ROWS_COMPARED = 64  # A sample, which keeps very long words linear.


# Called as kernels, they would each be compiled twice.
_train_bag, _train_skip_gram = helper(train_bag), helper(train_skip_gram)


class Parts(NamedTuple):
    """Word i is the mean of the input rows `rows[offsets[i] : offsets[i + 1]]`."""

    rows: Array
    offsets: Array
    moves: Array  # Whether each word may change them.


class Composed(NamedTuple):
    """A thread's working memory, with room for a run of examples and the context around it."""

    means: Array
    before: Array  # The means before training.
    words: Array  # The word of each of those rows.
    sizes: Array  # Its number of parts.
    places: Array  # Each word's row, or -1.
    rows: Array  # The parts of all those words, among this worker's own inputs.
    sharers: Array  # How often each of those stands there, by its last bits. Zeros at first.


@inline
def _compose(inputs: Array, composed: Composed, n_words: int, n_parts: int) -> None:
    means, at = composed.means, 0
    for place in range(n_words):
        size = composed.sizes[place]
        clear_row(means, place)
        for part in range(at, at + size):
            prefetch_row(inputs, composed.rows[min(part + _PARTS_AHEAD, n_parts - 1)])
            add_row(means, place, inputs, composed.rows[part], 1.0)
            composed.sharers[composed.rows[part] & SHARER_SLOTS - 1] += 1
        at += size
        for column in range(0, means.shape[1], LANES):
            mean = multiply(load(means, place, column), 1 / size)
            store(means, place, column, mean)
            store(composed.before, place, column, mean)


@inline
def _distribute(parts: Parts, inputs: Array, composed: Composed, n_words: int) -> None:
    """Each part takes the whole update, as in fastText, so that their mean moves by as much."""
    means, at = composed.means, 0
    for place in range(n_words):
        word, size = composed.words[place], composed.sizes[place]
        for column in range(0, means.shape[1], LANES):
            update = subtract(load(means, place, column), load(composed.before, place, column))
            store(means, place, column, update)
        for part in range(at, at + size * parts.moves[word]):
            n_sharers = composed.sharers[composed.rows[part] & SHARER_SLOTS - 1]
            share = _MOST_UPDATES / max(n_sharers, _MOST_UPDATES)
            add_row(inputs, composed.rows[part], means, place, share)
        at += size
        composed.places[word] = -1
    for part in range(at):
        composed.sharers[composed.rows[part] & SHARER_SLOTS - 1] = 0


@kernel
def train_composed(
    plan: Plan,
    count: int,
    parts: Parts,
    inputs: Array,
    share: Share,
    outputs: Array,
    scratch: Scratch,
    composed: Composed,
    length: int,
    skip_gram: bool,
    softmax: bool,
) -> tuple[float, int]:
    """Follow a plan whose `sources` are words, `length` examples at a time."""
    loss, predictions = 0.0, 0
    means, sizes, no_documents = composed.means, composed.sizes, composed.means[:0]
    for first in range(0, count, length):
        last = min(first + length, count)
        left, right = first, last
        for example in range(first, last):
            left = min(left, plan.windows[example, 0])
            right = max(right, plan.windows[example, 1])
        n_words = n_parts = 0
        for example in range(left, right):
            word = plan.sources[example]
            if composed.places[word] < 0:
                composed.places[word], composed.words[n_words] = n_words, word
                sizes[n_words] = parts.offsets[word + 1] - parts.offsets[word]
                n_words += 1
                for row in parts.rows[parts.offsets[word] : parts.offsets[word + 1]]:
                    composed.rows[n_parts] = own_row(inputs, share, row)
                    n_parts += 1
            plan.sources[example] = composed.places[word]
        _compose(inputs, composed, n_words, n_parts)
        if skip_gram:
            more = _train_skip_gram(plan, first, last, means, outputs, scratch, softmax)
        else:
            more = _train_bag(
                plan, first, last, means, no_documents, outputs, scratch, softmax, False, sizes
            )
        loss, predictions = loss + more[0], predictions + more[1]
        _distribute(parts, inputs, composed, n_words)
        for example in range(left, right):
            plan.sources[example] = composed.words[plan.sources[example]]
    return loss, predictions


@kernel
def approach(
    vectors: Array,
    owners: Array,
    rows: Array,
    offsets: Array,
    rate: float,
    matrix: Array,
    gap: Array,
) -> None:
    """Move the mean of each group of rows towards its owner's vector (Kaczmarz's method)."""
    for group, owner in enumerate(owners):
        own = rows[offsets[group] : offsets[group + 1]]
        for column in range(matrix.shape[1]):
            gap[0, column] = vectors[owner, column]
        for row in own:
            add_scaled(gap, 0, matrix, row, -1 / len(own))
        repeats = 0  # A row that stands k times moves the mean k * k times as far.
        for row in own[:_ROWS_COMPARED]:
            for other in own:
                repeats += row == other
        for row in own:
            add_scaled(matrix, row, gap, 0, rate * min(len(own), _ROWS_COMPARED) / repeats)
