"""The training kernels against NumPy twins, and against finite differences of their losses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax

from sklearn_sentemb._kernels.compose import Parts
from sklearn_sentemb._kernels.merge import merge
from sklearn_sentemb._kernels.plan import BLOCK, Slices
from sklearn_sentemb._kernels.simd import pad, padded
from sklearn_sentemb._utils.arrays import read_only
from sklearn_sentemb._word2vec.huffman import ROOT, build_tree, grow_tree, trace_paths
from sklearn_sentemb._word2vec.prediction import (
    Prediction,
    alias_table,
    keep_probabilities,
    noise_weights,
)
from sklearn_sentemb._word2vec.replicas import Replicas
from sklearn_sentemb._word2vec.trainer import Trainer

COUNTS = np.array([90, 50, 30, 20, 20, 10, 8, 5, 3, 2, 1, 1, 1])
LOSSES = ["negative", "hierarchical", "softmax"]
KINDS = ["skipgram", "cbow", "dbow", "dm", "dm-concat"]


def one_piece(length, rate):
    columns = [0], [length], [0], np.float32([rate]), np.uint64([7])
    return Slices(*map(np.asarray, columns))


class Bench:
    """A small model, one text, and the examples that the plan makes of it."""

    def __init__(self, kind, loss, size=11, window=2, rate=1e-3, counts=COUNTS, negative=7):
        rng = np.random.default_rng(0)
        self.kind, self.loss, self.window, self.rate = kind, loss, window, rate
        self.tokens = read_only(rng.integers(len(counts), size=9), np.int32)
        places = 2 * window + 1 if kind == "dm-concat" else 1
        inputs, outputs, documents = (
            pad(rng.normal(0, 0.4, (n, size))) for n in (len(counts), len(counts) * places, 1)
        )
        outputs = outputs.reshape(len(counts), -1)
        documents = documents if kind.startswith("d") else documents[:0]
        objective = Prediction(loss, counts, negative, 0, build_tree(counts))
        bag_window = {"skipgram": None, "dbow": 0}.get(kind, window)
        self.model = Trainer(
            objective, inputs, outputs, documents, window, kind == "skipgram", bag_window
        )
        self.pieces, self.sizes = one_piece(9, rate), np.ones(len(counts), int)
        self.plan, _ = objective.plan(
            self.tokens, self.pieces, window * (kind != "dbow"), places == 1
        )

    def matrices(self):
        return [
            m.astype(float) for m in (self.model.inputs, self.model.outputs, self.model.documents)
        ]

    def run(self, frozen=False):
        replicas = Replicas.of(self.model.inputs, self.model.outputs)
        return self.model.step(self.tokens, self.pieces, replicas, frozen=frozen)[0]

    def predictions(self, centre):
        """Each prediction's sources, as (0 for inputs or 2 for documents, row, place, share)."""
        others = [i for i in range(*self.plan.windows[centre]) if i != centre]
        if self.kind == "skipgram":
            return [[(0, self.tokens[i], 0, 1)] for i in others]
        places = {i: i - centre + self.window + (i < centre) for i in others}
        sources = [(2, 0, 0)] * self.kind.startswith("d") + [
            (0, self.tokens[i], places[i]) for i in others
        ]
        if self.kind == "dm-concat":
            return [[(*source, 1) for source in sources]]
        n_rows = sum(self.sizes[row] for _, row, _ in sources)
        return [[(matrix, row, 0, self.sizes[row] / n_rows) for matrix, row, _ in sources]]

    def forward(self, matrices, centre, sources):
        """The loss, the hidden vector, the targets and their directions of descent."""
        hidden = np.zeros(matrices[1].shape[1]).reshape(-1, matrices[0].shape[1])
        for matrix, row, place, share in sources:
            hidden[place] += share * matrices[matrix][row]
        hidden, word = hidden.ravel(), self.tokens[centre]
        if self.loss == "softmax":
            log_p, rows = log_softmax(matrices[1] @ hidden), np.arange(len(matrices[1]))
            return -log_p[word], hidden, rows, (rows == word) - np.exp(log_p)
        blocks = slice(*self.plan.blocks[centre])
        signs = self.plan.signs[blocks, :BLOCK]
        rows, signs = self.plan.targets[blocks][signs != 0], signs[signs != 0]
        margins = signs * (matrices[1][rows] @ hidden)
        return np.logaddexp(0, -margins).sum(), hidden, rows, signs * expit(-margins)

    def total_loss(self, matrices):
        return sum(self.forward(matrices, c, s)[0] for c in range(9) for s in self.predictions(c))

    def twin(self):
        matrices, total = self.matrices(), 0
        for centre in range(9):
            found = [(s, self.forward(matrices, centre, s)) for s in self.predictions(centre)]
            for sources, (loss, hidden, rows, errors) in found:
                total += loss
                error = (self.rate * errors @ matrices[1][rows]).reshape(-1, matrices[0].shape[1])
                np.add.at(matrices[1], rows, self.rate * np.outer(errors, hidden))
                for matrix, row, place, _ in sources:
                    matrices[matrix][row] += error[place]
        return matrices, total


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shape",
    [{}, {"size": 1}, {"size": 16}, {"size": 37, "window": 20}, {"counts": np.array([5])}],
    ids=str,
)
def test_step_equals_its_twin(kind, loss, shape):
    bench = Bench(kind, loss, **shape)
    before, (expected, expected_loss) = bench.matrices(), bench.twin()
    assert bench.run() == pytest.approx(expected_loss, rel=2e-3, abs=1e-4)
    for start, actual, wanted in zip(before, bench.matrices(), expected, strict=True):
        # The kernel's rows see each other's updates a little sooner: a second-order effect.
        assert_allclose(actual, wanted, atol=0.02 * abs(wanted - start).max(initial=0) + 1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", KINDS)
def test_step_follows_the_gradient(kind, loss):
    bench = Bench(kind, loss, size=8, rate=2e-4, window=2 if kind == "skipgram" else 9)
    bench.model.objective.plan = lambda *_: (bench.plan, 9)
    if kind in ("cbow", "dm"):
        bench.plan.windows[:] = 0, 9
    # Each averaged row takes the whole error, which is its gradient times their number.
    averaged = {"cbow": 8, "dm": 9}.get(kind, 1)
    before = bench.matrices()
    bench.run()
    for i, after in enumerate(bench.matrices()):
        for seed in range(3):
            direction = np.random.default_rng(seed).normal(size=after.shape)
            ahead, behind = (
                bench.total_loss([m + h * direction if j == i else m for j, m in enumerate(before)])
                for h in (1e-5, -1e-5)
            )
            moved = (
                ((after - before[i]) * direction).sum() / bench.rate / (1 if i == 1 else averaged)
            )
            assert -moved == pytest.approx((ahead - behind) / 2e-5, rel=0.03, abs=0.05)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", KINDS[2:])
def test_frozen_step_moves_only_the_document(kind, loss):
    bench = Bench(kind, loss)
    before, (expected, _) = bench.matrices(), bench.twin()
    bench.run(frozen=True)
    inputs, outputs, documents = bench.matrices()
    assert_array_equal(inputs, before[0])
    assert_array_equal(outputs, before[1])
    assert_allclose(documents, expected[2], atol=0.05 * abs(expected[2] - before[2]).max())


@pytest.mark.parametrize("loss", LOSSES)
def test_loss_with_zero_outputs(loss):
    bench = Bench("dbow", loss, rate=0)
    bench.model.outputs[:] = 0
    n_targets = np.count_nonzero(bench.plan.signs)
    expected = 9 * np.log(len(COUNTS)) if loss == "softmax" else n_targets * np.log(2)
    assert bench.run() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("scale", [0.01, 1, 5, 100])
def test_logistic_is_accurate_far_from_zero(scale):
    bench = Bench("dbow", "negative", rate=0)
    bench.model.documents *= scale
    assert bench.run() == pytest.approx(bench.twin()[1], rel=1e-3)


def path(tree, word):
    link, links = tree[0][word], []
    while link != ROOT:
        links.append(link)
        link = tree[1][link >> 1]
    return np.array(links)


@pytest.mark.parametrize("n_first", [1, 4, len(COUNTS)])
def test_tree_is_a_distribution(n_first):
    tree = grow_tree(build_tree(COUNTS[:n_first]), COUNTS)
    scores = np.random.default_rng(0).normal(size=len(COUNTS) - 1)
    paths = [path(tree, word) for word in range(len(COUNTS))]
    assert sum(expit((1 - 2 * (p & 1)) * scores[p >> 1]).prod() for p in paths) == pytest.approx(1)
    assert np.diff(trace_paths(tree).starts).tolist() == [-(-len(one) // BLOCK) for one in paths]


def test_huffman_depths():
    tree = build_tree(np.array([45, 16, 13, 12, 9, 5]))
    assert [len(path(tree, word)) for word in range(6)] == [1, 3, 3, 3, 4, 4]


def test_plan_follows_the_tree():
    bench, tree = Bench("cbow", "hierarchical"), build_tree(COUNTS)
    for word, blocks in zip(bench.tokens, bench.plan.blocks, strict=True):
        targets, signs = (
            bench.plan.targets[slice(*blocks)],
            bench.plan.signs[slice(*blocks), :BLOCK],
        )
        assert_array_equal((2 * targets + (signs < 0))[signs != 0], path(tree, word))


@pytest.mark.parametrize("seed", range(5))
def test_alias_table_is_exact(seed):
    counts = np.random.default_rng(seed).zipf(1.5, 200)
    odds, choices = alias_table(noise_weights(counts))
    shares = np.bincount(choices.ravel(), np.column_stack([odds, 1 - odds]).ravel()) / 200
    assert_allclose(shares, counts**0.75 / (counts**0.75).sum(), rtol=1e-4)


@pytest.mark.parametrize("reuse", [1, 4])
def test_sampling_has_the_stated_frequencies(reuse):
    tokens = read_only(np.tile(np.arange(len(COUNTS)), 20_000), np.int32)
    objective = Prediction("negative", COUNTS, 5, 0.01, None)
    plan, count = objective.plan(tokens, one_piece(len(tokens), 0.1), 4, True, reuse)
    rarity = 0.01 * COUNTS.sum() / COUNTS
    keep = np.minimum(np.sqrt(rarity) + rarity, 1)
    assert_allclose(keep_probabilities(COUNTS, 0.01), keep, rtol=1e-6)
    assert_allclose(np.bincount(plan.words[:count]) / 20_000, keep, atol=0.015)
    radii = (np.arange(count) - plan.windows[:count, 0])[4:]
    assert_allclose(np.bincount(radii) / len(radii), [0, 0.25, 0.25, 0.25, 0.25], atol=0.01)
    noise = plan.targets[:count, 1:]
    assert_allclose(
        np.bincount(noise.ravel()) / noise.size,
        COUNTS**0.75 / sum(COUNTS**0.75),
        atol=0.003 * reuse**0.5,
    )
    assert_array_equal(
        plan.signs[:count, 1:BLOCK], np.where(noise == plan.words[:count, None], 0, -1)
    )


def test_windows_stay_inside_their_text():
    pieces = Slices(
        *map(np.asarray, ([0, 3], [3, 5], [0, 1], np.float32([1, 1]), np.uint64([1, 2])))
    )
    tokens = read_only(np.arange(5), np.int32)
    plan, _ = Prediction("negative", COUNTS, 5, 0, None).plan(tokens, pieces, 50, False)
    assert plan.windows.tolist() == [[0, 3]] * 3 + [[3, 5]] * 2


def test_merge_adds_changes_unless_they_are_large_and_agree():
    matrix = np.ones((12, padded(2)), np.float32)
    matrix[4:8, :2] += [[1, 0], [1, 1], [0, 0], [0.25, 0]]
    matrix[8:, :2] += [[0, 1], [1, 1], [0, 0], [0.25, 0]]
    merge(matrix, np.array([4, 8]), 0, 4)
    assert matrix[:, :2].tolist() == [[2, 2], [2.5, 2.5], [1, 1], [1.5, 1]] * 3


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", KINDS[:2])
def test_each_part_of_a_word_gains_what_a_plain_row_would(kind, loss):
    plain, composed = Bench(kind, loss), Bench(kind, loss)
    start, n_words = plain.matrices()[0], len(COUNTS)
    noise = pad(np.random.default_rng(1).normal(size=(n_words, 11)))
    rows = np.arange(2 * n_words, dtype=np.int32).reshape(2, -1).T.ravel()
    moves = np.arange(n_words) != plain.tokens[0]
    composed.model.inputs = pad(np.vstack([start + noise, start - noise]))
    composed.model.parts = Parts(rows, 2 * np.arange(n_words + 1), moves)
    before = composed.matrices()[0]
    assert composed.run() == pytest.approx(plain.run(), rel=1e-5)
    gains = (plain.matrices()[0] - start) * moves[:, None]
    assert_allclose(composed.matrices()[0] - before, np.tile(gains, (2, 1)), atol=1e-6)
    assert_allclose(composed.model.outputs, plain.model.outputs, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_context_is_the_mean_of_all_its_words_parts(loss):
    bench = Bench("cbow", loss)
    bench.sizes = sizes = 1 + 3 * (np.arange(len(COUNTS)) % 4)
    (inputs, outputs, _), expected_loss = bench.twin()
    bench.model.inputs = pad(np.repeat(bench.model.inputs, sizes, axis=0))
    rows, offsets = np.arange(sizes.sum(), dtype=np.int32), np.r_[0, sizes.cumsum()]
    bench.model.parts = Parts(rows, offsets, np.ones(len(sizes), bool))
    assert bench.run() == pytest.approx(expected_loss, rel=1e-4)
    assert_allclose(bench.model.inputs, np.repeat(inputs, sizes, axis=0), atol=1e-5)
    assert_allclose(bench.model.outputs, outputs, atol=1e-5)
