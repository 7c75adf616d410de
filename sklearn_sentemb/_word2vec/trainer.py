"""A word2vec or doc2vec model in training: padded matrices, and the loop over its jobs."""

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
from tqdm.auto import tqdm

from .._kernels.compose import SHARER_SLOTS, Composed, Parts, train_composed
from .._kernels.plan import BLOCK, Plan, Slices
from .._kernels.simd import LANES, aligned_zeros
from .._kernels.word2vec import Scratch, train_bag, train_documents, train_skip_gram
from .._text.tokens import Corpus
from .._utils.arrays import Array
from .._utils.errors import check_converged, diverged
from .._utils.threads import thread_count, thread_team
from .prediction import Prediction
from .replicas import BUSIEST_ROWS, Demand, Replicas
from .schedule import count_tokens, deal, training_rounds

# A job is a few hundredths of a second of work, so that Ctrl-C and the progress bar respond.
_JOB_WORK = 2**25
_JOB_TOKENS = (32, 2**15)
# So many positions share a noise word. In PV-DBOW and in inference each draws its own, since they
# all update the same document's row.
_NOISE_REUSE = 4
# Context words that are scored together add up their steps. Beyond this sum, they overshoot.
_SUMMED_RATE, _ROWS_AT_ONCE = 0.25, 10
# Words that share n-grams see each other's steps after so many examples.
COMPOSED_AT_ONCE = 64
# With more workers, merging costs as much time as they save, and merging less costs quality.
_MOST_WORKERS = 8


def count_workers(n_jobs: int | None) -> int:
    """The model depends on their number, so it follows `n_jobs` even on fewer cores."""
    return min(int(n_jobs) if n_jobs and n_jobs > 0 else thread_count(n_jobs), _MOST_WORKERS)


def random_rows(n_rows: int, size: int, rng: np.random.Generator) -> Array:
    """Uniform within 3 / size. Wider than the original's, it leaves the first plateau sooner."""
    rows = rng.random((n_rows, size), np.float32)
    rows -= 0.5
    rows *= np.float32(6 / size)
    return rows


@dataclass
class Trainer:
    objective: Prediction
    inputs: Array
    outputs: Array
    documents: Array  # No rows, for word2vec.
    window: int
    skip_gram: bool  # Whether each context word predicts the centre.
    bag_window: int | None  # The window that predicts it jointly, with the document, if any does.
    parts: Parts | None = None  # None if word i is simply input row i.

    @property
    def job_tokens(self) -> int:
        context = self.window if self.skip_gram else 2
        work = self.objective.most_blocks * self.outputs.shape[1] * context
        return int(np.clip(_JOB_WORK // work, *_JOB_TOKENS))

    def step(
        self,
        tokens: Array,
        slices: Slices,
        replicas: Replicas,
        worker: int = 0,
        frozen: bool = False,
    ) -> tuple[float, int]:
        """Train on some slices; return the summed loss and the number of predictions."""
        inputs, outputs = replicas.inputs.matrix, replicas.outputs.matrix
        softmax = self.objective.loss == "softmax"
        skip_gram, width = self.skip_gram and not frozen, outputs.shape[1]
        window = self.window if skip_gram or self.bag_window else 0
        shrink = width == inputs.shape[1]  # Concatenation needs the whole window.
        reuse = 1 if frozen or self.bag_window == 0 else _NOISE_REUSE
        plan, count = self.objective.plan(tokens, slices, window, shrink, reuse)
        if not count:
            return 0.0, 0
        replicas.outputs.redirect(plan.targets[: plan.blocks[count - 1, 1]].ravel(), worker)
        n_rows = round(np.clip(_SUMMED_RATE / (float(slices.rates[0]) + 1e-9), 1, _ROWS_AT_ONCE))
        scratch = Scratch(
            rows=np.zeros(n_rows if skip_gram else 1, np.int64),
            steps=aligned_zeros(n_rows, self.objective.most_blocks * LANES),
            hidden=aligned_zeros(1, width),
            error=aligned_zeros(1, width),
            context=np.empty(2 * window, np.uint32),
            shares=np.empty(2 * window, np.float32),
        )
        if self.parts:
            return self._step_composed(self.parts, plan, count, replicas, worker, scratch)
        replicas.inputs.redirect(plan.sources[:count], worker)
        if self.bag_window:
            rest = self.documents, outputs, scratch, softmax, frozen, None
            return train_bag(plan, 0, count, inputs, *rest)
        if skip_gram:
            result = train_skip_gram(plan, 0, count, inputs, outputs, scratch, softmax)
        if self.bag_window == 0:
            result = train_documents(plan, count, self.documents, outputs, scratch, softmax, frozen)
        return result

    def _step_composed(
        self,
        parts: Parts,
        plan: Plan,
        count: int,
        replicas: Replicas,
        worker: int,
        scratch: Scratch,
    ) -> tuple[float, int]:
        inputs, sizes = replicas.inputs, np.diff(parts.offsets)
        n_words = min(COMPOSED_AT_ONCE + 2 * self.window, len(sizes))
        composed = Composed(
            means=aligned_zeros(n_words, inputs.matrix.shape[1]),
            before=aligned_zeros(n_words, inputs.matrix.shape[1]),
            words=np.empty(n_words, np.int32),
            sizes=np.empty(n_words, np.int64),
            places=np.full(len(sizes), -1, np.int32),
            rows=np.empty(min(n_words * sizes.max(), len(parts.rows)), np.int64),
            sharers=np.zeros(SHARER_SLOTS, np.int32),
        )
        settings = COMPOSED_AT_ONCE, self.skip_gram, self.objective.loss == "softmax"
        matrices = inputs.matrix, inputs.shares[worker], replicas.outputs.matrix
        return train_composed(plan, count, parts, *matrices, scratch, composed, *settings)

    def _demands(self, n_tokens: int) -> tuple[Demand, Demand]:
        """What a job of so many tokens asks of the inputs, and of the outputs."""
        sizes = np.diff(self.parts.offsets) if self.parts else np.ones(len(self.inputs), int)
        inputs = Demand(BUSIEST_ROWS * int(sizes.mean()), int(np.sort(sizes)[-n_tokens:].sum()))
        if self.objective.loss == "softmax":  # Each step moves every row.
            return inputs, Demand(len(self.outputs), 0)
        return inputs, Demand(BUSIEST_ROWS, n_tokens * self.objective.most_blocks * BLOCK)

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
        n_workers, size = count_workers(n_jobs), self.job_tokens
        # More workers take smaller jobs, so that they miss no more of each other's updates.
        size = size * 2 // max(n_workers, 2)
        has_documents = len(self.documents) > 0
        # A job may be longer by two slices, or take a whole round to keep a document together.
        most_tokens = size * (n_workers + 1 if has_documents else 3)
        replicas = Replicas.of(self.inputs, self.outputs, n_workers, self._demands(most_tokens))
        del self.inputs, self.outputs  # Their copies take their place.

        def work(worker: int, job: Slices | None) -> tuple[float, int]:
            for copies in replicas:
                copies.begin(worker)
            result = (0.0, 0) if job is None else self.step(corpus.ids, job, replicas, worker)
            for copies in replicas:
                copies.finish(worker)
            return result

        def merge(n_rounds: int, part: int) -> None:
            for copies in replicas:
                copies.merge(n_rounds, part, n_threads)

        n_threads, totals = min(thread_count(n_jobs), n_workers), np.zeros((epochs, 2))
        rounds = training_rounds(corpus.offsets, epochs, rate, n_workers * size, size, rng)
        n_tokens = epochs * len(corpus.ids)
        bar = tqdm(
            total=n_tokens, desc="training", unit="token", unit_scale=True, disable=not verbose
        )
        with bar, thread_team(n_threads) as run:
            for n_rounds, (epoch, slices) in enumerate(rounds, 1):
                jobs = zip_longest(range(n_workers), deal(slices, n_workers, has_documents))
                totals[epoch] += np.sum(run([partial(work, *job) for job in jobs]), axis=0)
                if not np.isfinite(totals[epoch]).all():
                    raise diverged(rate)
                if n_workers > 1:
                    run([partial(merge, n_rounds, part) for part in range(n_threads)])
                bar.update(count_tokens(slices))
        self.inputs, self.outputs = (copies.merged() for copies in replicas)
        check_converged(rate, self.inputs, self.outputs, self.documents)
        # On a tiny corpus, subsampling may leave an epoch empty: it gets its neighbours' loss.
        measured = {epoch: loss / count for epoch, (loss, count) in enumerate(totals) if count}
        curve = np.interp(range(epochs), [*measured] or [0], [*measured.values()] or [0])
        return list(map(float, curve))
