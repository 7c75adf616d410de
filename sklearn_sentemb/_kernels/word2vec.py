"""The ways to follow a plan. Each returns the summed loss and the number of predictions."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel
from .means import sum_rows
from .plan import Plan
from .simd import LANES, add, add_row, clear_row, load, prefetch_row, store
from .step import descend

_WORDS_AHEAD = 8


class Scratch(NamedTuple):
    """A thread's working memory."""

    rows: Array  # (hidden rows in one step,), zeros at first.
    steps: Array  # (the same, LANES * most blocks of one example)
    hidden: Array  # (1, output width)
    error: Array  # (1, output width)
    context: Array  # (2 * window,): the input rows of one example,
    shares: Array  # and their weights.


@kernel
def train_skip_gram(
    plan: Plan,
    first: int,
    last: int,
    inputs: Array,
    outputs: Array,
    scratch: Scratch,
    softmax: bool,
) -> tuple[float, int]:
    """Each context word predicts the centre. A window shares its noise words."""
    loss, predictions = 0.0, 0
    rows, steps = scratch.rows, scratch.steps
    for example in range(first, last):
        prefetch_row(inputs, plan.sources[min(example + _WORDS_AHEAD, last - 1)])
        other, right = plan.windows[example, 0], plan.windows[example, 1]
        while other < right:
            n_rows = 0
            while other < right and n_rows < len(rows):
                rows[n_rows] = plan.sources[other]
                n_rows += other != example
                other += 1
            loss += descend(
                plan, example, last, inputs, inputs, rows, n_rows, outputs, steps, softmax, False
            )
            predictions += n_rows
    return loss, predictions


@kernel
def train_documents(
    plan: Plan,
    count: int,
    documents: Array,
    outputs: Array,
    scratch: Scratch,
    softmax: bool,
    frozen: bool,
) -> tuple[float, int]:
    """The document alone predicts each of its words. If `frozen`, only the documents change."""
    loss, rows, steps = 0.0, scratch.rows, scratch.steps
    for example in range(count):
        rows[0] = plan.documents[example]
        loss += descend(
            plan, example, count, documents, documents, rows, 1, outputs, steps, softmax, frozen
        )
    return loss, count


@inline
def _add_to_rows(table: Array, rows: Array, error: Array) -> None:
    """Four vectors of the error at a time stay in registers."""
    width, n_rows = table.shape[1], np.uint64(len(rows))
    wide = width - width % (4 * LANES)
    for at in range(0, wide, 4 * LANES):
        columns = at, at + LANES, at + 2 * LANES, at + 3 * LANES
        a, b = load(error, 0, columns[0]), load(error, 0, columns[1])
        c, d = load(error, 0, columns[2]), load(error, 0, columns[3])
        for i in range(n_rows):
            row = rows[i]
            store(table, row, columns[0], add(a, load(table, row, columns[0])))
            store(table, row, columns[1], add(b, load(table, row, columns[1])))
            store(table, row, columns[2], add(c, load(table, row, columns[2])))
            store(table, row, columns[3], add(d, load(table, row, columns[3])))
    for column in range(wide, width, LANES):
        a = load(error, 0, column)
        for i in range(n_rows):
            store(table, rows[i], column, add(a, load(table, rows[i], column)))


@kernel
def train_bag(
    plan: Plan,
    first: int,
    last: int,
    inputs: Array,
    documents: Array,
    outputs: Array,
    scratch: Scratch,
    softmax: bool,
    frozen: bool,
    sizes: Array | None,
) -> tuple[float, int]:
    """The context, with the document's vector if there are any, predicts the centre.

    They are averaged, or concatenated if the outputs are wider than the inputs: the document
    first, then each place of the window. Every one of them takes the whole error, as in
    Mikolov's code and gensim. If `frozen`, only the documents change. With `sizes`, each input is
    the mean of so many rows, and the context is the mean of all those rows, as in fastText.
    """
    loss, predictions = 0.0, 0
    rows, steps, hidden, error, context, shares = scratch
    by_place = outputs.shape[1] // inputs.shape[1], inputs.shape[1]
    hidden_places, error_places = hidden.reshape(by_place), error.reshape(by_place)
    radius, has_document = by_place[0] // 2, len(documents) > 0
    for example in range(first, last):
        prefetch_row(inputs, plan.sources[min(example + _WORDS_AHEAD, last - 1)])
        left, right = plan.windows[example, 0], plan.windows[example, 1]
        words, n_inputs = context[: right - left - 1], int(has_document)
        for i in range(len(words)):  # It steps over the centre without a branch.
            words[i] = word = plan.sources[left + i + (left + i >= example)]
            shares[i] = size = 1 if sizes is None else sizes[word]
            n_inputs += size
        if n_inputs == 0:
            continue
        share, first_place = 1.0 if radius else 1 / n_inputs, left - example + radius + 1
        if radius:
            clear_row(hidden, 0)
            for i, word in enumerate(words):
                add_row(hidden_places, first_place + i, inputs, word, 1.0)
        else:
            sum_rows(inputs, words, shares, share, hidden, 0)
        if has_document:
            add_row(hidden_places, 0, documents, plan.documents[example], share)
        predictions += 1
        if frozen and not radius:  # Then the error can go straight to the document.
            own = documents[plan.documents[example] :]
            loss += descend(
                plan, example, last, hidden, own, rows, 1, outputs, steps, softmax, True
            )
            continue
        clear_row(error, 0)
        loss += descend(
            plan, example, last, hidden, error, rows, 1, outputs, steps, softmax, frozen
        )
        if has_document:
            add_row(documents, plan.documents[example], error_places, 0, 1.0)
        if radius and not frozen:
            for i, word in enumerate(words):
                add_row(inputs, word, error_places, first_place + i, 1.0)
        elif not frozen:
            _add_to_rows(inputs, words, error)
    return loss, predictions
