"""A word2vec or doc2vec model in training: padded matrices, and the loop over its tasks."""

from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from .._kernels.plan import Pieces
from .._kernels.rows import aligned_zeros
from .._kernels.simd import LANES
from .._kernels.word2vec import Scratch, train_bag, train_skip_gram
from .._text.encoding import Corpus
from .._typing import Array
from .._utils.threads import thread_map
from .objective import Objective
from .schedule import training_tasks

# A task is a few hundredths of a second of work, so that Ctrl-C and the progress bar respond.
_TASK_WORK = 2**25
_TASK_TOKENS = (32, 2**15)
_LARGEST_WEIGHT = 1e4


def random_rows(n_rows: int, size: int, rng: np.random.Generator) -> Array:
    return (rng.random((n_rows, size), np.float32) - 0.5) * np.float32(2 / size)


def pad(matrix: Array, spare_rows: int = 0) -> Array:
    padded = aligned_zeros(len(matrix) + spare_rows, matrix.shape[1])
    padded[: len(matrix), : matrix.shape[1]] = matrix
    return padded


def check_converged(learning_rate: float, *matrices: Array) -> None:
    for matrix in matrices:
        if not -_LARGEST_WEIGHT < matrix.min(initial=0) <= matrix.max(initial=0) < _LARGEST_WEIGHT:
            raise ValueError(f"Training diverged. Lower learning_rate, now {learning_rate:g}.")


@dataclass
class Model:
    objective: Objective
    inputs: Array
    outputs: Array
    documents: Array  # No rows, for word2vec.
    window: int
    skip_gram: bool  # Whether each context word predicts the centre.
    bag_window: int | None  # The window that predicts it jointly, with the document, if any does.

    @property
    def task_tokens(self) -> int:
        context = self.window if self.skip_gram else 2
        work = self.objective.most_blocks * self.outputs.shape[1] * context
        return int(np.clip(_TASK_WORK // work, *_TASK_TOKENS))

    def step(self, tokens: Array, pieces: Pieces, frozen: bool = False) -> tuple[float, int]:
        """Train on some pieces; return the summed loss and the number of predictions."""
        width, softmax = self.outputs.shape[1], self.objective.loss == "softmax"
        skip_gram = self.skip_gram and not frozen
        window = self.window if skip_gram or self.bag_window else 0
        shrink = width == self.inputs.shape[1]  # Concatenation needs the whole window.
        plan, count = self.objective.plan(tokens, pieces, window, shrink)
        n_rows = min(2 * window, count) + 1
        steps = aligned_zeros(n_rows, self.objective.most_blocks * LANES)
        hidden, error = aligned_zeros(1, width), aligned_zeros(1, width)
        result = 0.0, 0
        if skip_gram:
            scratch = Scratch(np.zeros(n_rows, np.int64), steps, hidden, error)
            result = train_skip_gram(plan, count, self.inputs, self.outputs, scratch, softmax)
        if self.bag_window is not None:
            if window != self.bag_window:
                plan.windows[:count] = np.arange(count)[:, None] + [0, 1]
            scratch = Scratch(np.zeros(1, np.int64), steps, hidden, error)
            matrices = self.inputs, self.documents, self.outputs
            result = train_bag(plan, count, *matrices, scratch, softmax, frozen)
        return result

    def train(
        self,
        corpus: Corpus,
        epochs: int,
        rate: float,
        rng: np.random.Generator,
        n_jobs: int | None,
        verbose: bool,
    ) -> list[float]:
        """Return each epoch's mean loss for one prediction."""

        def run(task: tuple[int, Pieces]) -> tuple[int, int, tuple[float, int]]:
            epoch, pieces = task
            return epoch, int((pieces.stops - pieces.starts).sum()), self.step(corpus.ids, pieces)

        totals: dict[int, Array] = {}
        tasks = training_tasks(corpus.offsets, epochs, rate, self.task_tokens, rng)
        total = epochs * len(corpus.ids)
        with tqdm(total=total, unit="token", unit_scale=True, disable=not verbose) as bar:
            for epoch, n_tokens, result in thread_map(run, tasks, n_jobs):
                totals[epoch] = totals.get(epoch, 0) + np.array(result)
                bar.update(n_tokens)
                if not np.isfinite(result[0]):
                    check_converged(rate, np.array(result))
        check_converged(rate, self.inputs, self.outputs, self.documents)
        # On a tiny corpus, subsampling may leave an epoch empty: it gets its neighbours' loss.
        measured = {epoch: loss / count for epoch, (loss, count) in totals.items() if count}
        curve = np.interp(range(epochs), [*measured] or [0], [*measured.values()] or [0])
        return list(map(float, curve))
