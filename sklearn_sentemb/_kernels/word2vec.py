"""The two ways to follow a plan. Both return the summed loss and the number of predictions."""

from typing import NamedTuple

from .._utils.arrays import Array
from .jit import inline, kernel
from .plan import Plan
from .simd import LANES, clear_row, fma, load, prefetch_row, store
from .step import descend, prefetch_targets

_WORDS_AHEAD = 8


class Scratch(NamedTuple):
    """A thread's working memory."""

    rows: Array  # (context words in one step,), zeros at first.
    steps: Array  # (the same, LANES * most blocks of one example)
    hidden: Array  # (1, output width)
    error: Array  # (1, output width)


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
        prefetch_targets(plan, min(example + 1, last - 1), outputs)
        other, right = plan.windows[example, 0], plan.windows[example, 1]
        while other < right:
            n_rows = 0
            while other < right and n_rows < len(rows):
                rows[n_rows] = plan.sources[other]
                n_rows += other != example
                other += 1
            loss += descend(
                plan, example, inputs, inputs, rows, n_rows, outputs, steps, softmax, False
            )
            predictions += n_rows
    return loss, predictions


@inline
def _gather(hidden: Array, at: int, table: Array, row: int, share: float) -> None:
    for column in range(0, table.shape[1], LANES):
        value = fma(share, load(table, row, column), load(hidden, 0, at + column))
        store(hidden, 0, at + column, value)


@inline
def _scatter(error: Array, at: int, table: Array, row: int) -> None:
    for column in range(0, table.shape[1], LANES):
        store(table, row, column, fma(1.0, load(error, 0, at + column), load(table, row, column)))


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
    hidden, error, rows, steps = scratch.hidden, scratch.error, scratch.rows, scratch.steps
    radius = outputs.shape[1] // inputs.shape[1] // 2
    stride = inputs.shape[1] if radius else 0
    has_document = len(documents) > 0
    for example in range(first, last):
        prefetch_row(inputs, plan.sources[min(example + _WORDS_AHEAD, last - 1)])
        prefetch_targets(plan, min(example + 1, last - 1), outputs)
        left, right = plan.windows[example, 0], plan.windows[example, 1]
        n_inputs = right - left - 1 + has_document
        if n_inputs == 0:
            continue
        if sizes is not None:
            for i in range(left, right - 1):
                n_inputs += sizes[plan.sources[i + (i >= example)]] - 1
        share = 1.0 if radius else 1 / n_inputs
        clear_row(hidden, 0)
        clear_row(error, 0)
        if has_document:
            _gather(hidden, 0, documents, plan.documents[example], share)
        for i in range(left, right - 1):  # It steps over the centre without a branch.
            word, place = plan.sources[i + (i >= example)], i - example + radius + 1
            weight = share if sizes is None else share * sizes[word]
            _gather(hidden, place * stride, inputs, word, weight)
        loss += descend(plan, example, hidden, error, rows, 1, outputs, steps, softmax, frozen)
        predictions += 1
        if has_document:
            _scatter(error, 0, documents, plan.documents[example])
        for i in range(left, left if frozen else right - 1):
            word, place = plan.sources[i + (i >= example)], i - example + radius + 1
            _scatter(error, place * stride, inputs, word)
    return loss, predictions
