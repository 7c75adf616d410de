"""The DAN's kernels against NumPy twins, finite differences, and scikit-learn's solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from tqdm import tqdm

from sklearn_sentemb import Tokenizer
from sklearn_sentemb._dan.branch import CLASSES, NUMBERS, TASKS, Schedule, Targets
from sklearn_sentemb._dan.deep import UNIT_RATE, DeepBranch
from sklearn_sentemb._dan.linear import NgramBranch
from sklearn_sentemb._features.terms import FeatureBatch, Featurizer
from sklearn_sentemb._kernels.dan import LABEL_SMOOTHING, Problem, dual_coordinate_descent
from sklearn_sentemb._kernels.ngrams import ABSENT, Bags
from sklearn_sentemb._kernels.simd import pad
from sklearn_sentemb._text.tokens import Tokens
from sklearn_sentemb._utils.arrays import read_only

# The first text has features 0, 1, 2 and 4, and a word with 0 and 3. The second has none.
BAGS = Bags(
    *(np.int32([0, 1, 2, 4]), np.array([0, 4, 4])),
    *(np.int32([0]), np.array([0, 1, 1])),
    *(np.int32([0, 3]), np.array([0, 2])),
    np.int32([[0, -1], [2, 1], [-1, 0], [1, -1], [-1, -1]]),
)
SHAPES = [[11, 3], [8, 7, 2], [1, 13, 20, 9]]


def build(sizes):
    rng = np.random.default_rng(0)
    branch = DeepBranch.new(sizes, "words", rng).copy_rows(np.full(3, ABSENT))
    branch.arrays["embeddings"][:, : sizes[0]] = rng.normal(size=(3, sizes[0]))
    branch.arrays["biases"][:] = rng.uniform(0, 0.5, len(branch.arrays["biases"]))
    table, words = read_only(rng.normal(size=(2, sizes[0])), np.float32), Tokens.listed([["a"]])
    return branch, FeatureBatch(BAGS, None, words, table, None)


def twin(arrays, table):
    sizes, first = arrays["sizes"], 0
    summed = arrays["embeddings"][[0, 2, 0, 1], : sizes[0]].sum(axis=0) + table.sum(axis=0)
    layers = [summed / np.sqrt(5)]
    for size in sizes[1:]:
        units, first = slice(first, first + size), first + size
        value = arrays["weights"][units, : len(layers[-1])] @ layers[-1] + arrays["biases"][units]
        layers.append(np.maximum(value, 0) if first < len(arrays["biases"]) else value)
    return layers


@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_forward_equals_its_twin(sizes):
    branch, batch = build(sizes)
    for number, expected in enumerate(twin(branch.arrays, batch.vectors)):
        actual = branch.layer(batch, np.arange(2), number)
        assert_allclose(actual[0], expected, rtol=1e-4, atol=1e-5)
        assert np.isfinite(actual[1]).all()


@pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))
@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_step_follows_the_gradient(sizes, task):
    def loss(arrays, smoothing):
        smoothed = (1 - smoothing) * targets[1:] + smoothing / sizes[-1]
        return task.measure(twin(arrays, batch.vectors)[-1][None], smoothed)[0][0]

    branch, batch = build(sizes)
    # A long history makes AdaGrad plain descent, at a rate of 0.01.
    branch.arrays["embedding_squares"][:] = 1e8
    branch.arrays["unit_squares"][:] = 1e8 * UNIT_RATE**2
    before = {
        name: a.astype(int if name == "sizes" else float) for name, a in branch.arrays.items()
    }
    targets, rng = np.eye(2, sizes[-1], dtype=np.float32), np.random.default_rng(0)
    wanted = Targets(task, sparse.csr_array(targets[::-1]), np.array([1.0, 0.0]))
    schedule = Schedule(1, 100.0, 0.0, np.zeros(2, bool), 0, 0, tqdm(disable=True))
    (reported,), _ = branch.train(batch, wanted, schedule, rng)
    assert reported == pytest.approx(loss(before, 0), rel=1e-4)
    for name in ("embeddings", "weights", "biases"):
        direction = rng.normal(size=before[name].shape)
        moves = (before | {name: before[name] + h * direction} for h in (1e-6, -1e-6))
        ahead, behind = (loss(move, LABEL_SMOOTHING * (task is CLASSES)) for move in moves)
        moved = ((branch.arrays[name] - before[name]) * direction).sum() / 0.01
        assert -moved == pytest.approx((ahead - behind) / 2e-6, rel=1e-2, abs=1e-3)


@pytest.mark.parametrize("is_hinge", [True, False])
def test_dual_descent_reaches_scikit_learns_optimum(is_hinge):
    rng = np.random.default_rng(0)
    X = sparse.random_array((60, 20), density=0.3, dtype=np.float32, format="csr", rng=rng)
    targets, rates = rng.choice([-1, 1], (60, 10)), rng.uniform(0.5, 2, (20, 10))
    costs = rng.uniform(0.5, 2, 60)
    rows = X.data, X.indices, X.indptr
    problem = Problem(
        *rows, pad(targets), pad(targets * is_hinge), np.float32(0.5 / costs), pad(0 * targets)
    )
    weights, biases = pad(np.zeros((20, 10))), pad(np.zeros((1, 10)))
    for _ in range(200):
        dual_coordinate_descent(problem, rng.permutation(60), pad(rates), 0.1, weights, biases)
    peer = LinearSVC(tol=1e-8, fit_intercept=False) if is_hinge else Ridge(0.5, fit_intercept=False)
    for output in (0, 9):
        scaled = np.column_stack([X.toarray(), np.ones(60)]) * np.sqrt([*rates[:, output], 0.1])
        expected = scaled @ peer.fit(scaled, targets[:, output], costs).coef_.ravel()
        assert_allclose(X @ weights[:, output] + biases[0, output], expected, atol=1e-3)


def test_the_linear_paths_inputs_are_scikit_learns_tfidf():
    texts = ["the cat sat on the mat", "banana cats", "", "the end"]
    featurizer, branch = Featurizer((1, 2), (2, 4)), NgramBranch.new(1)
    batch = featurizer.read(task() for task in featurizer.prepare(texts, Tokenizer()))
    branch, batch = branch.copy_rows(batch.rows), batch.with_rows(np.arange(len(batch.rows)))
    wanted = Targets(NUMBERS, sparse.csr_array(np.ones((4, 1), np.float32)), np.ones(4))
    branch.train(batch, wanted, Schedule(1, 0.1, 0.0, None, 0, 0, None), np.random.default_rng(0))
    halves = [{"ngram_range": (1, 2)}, {"ngram_range": (2, 4), "analyzer": "char_wb"}]
    halves = [TfidfVectorizer(binary=True, **half).fit_transform(texts) for half in halves]
    actual, expected = branch._inputs(batch)(np.arange(4)), normalize(sparse.hstack(halves))
    assert_allclose((actual @ actual.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)
