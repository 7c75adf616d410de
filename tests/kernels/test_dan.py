"""The DAN kernels against a NumPy twin, and against finite differences of its loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax
from tqdm import tqdm

from sklearn_sentemb._dan import network
from sklearn_sentemb._kernels.dan import Features

ROWS = np.array([[0, -1], [2, 1], [-1, 0], [0, -1], [1, -1]], np.int32)
FEATURES = Features(ROWS, np.array([0, 5, 5]))
SHAPES = [[11, 3], [8, 7, 2], [1, 13, 20, 9]]


def build(sizes):
    rng = np.random.default_rng(0)
    state = network.grown(network.new_state(sizes, rng), 3)
    state["embeddings"][:, : sizes[0]] = rng.normal(size=(3, sizes[0]))
    state["biases"][:] = rng.uniform(0, 0.5, len(state["biases"]))
    table = rng.normal(size=(2, sizes[0]))
    return state, table, network.as_network(state, table, 3)


def twin(state, table):
    sizes, first = state["sizes"], 0
    summed = state["embeddings"][[0, 2, 0, 1], : sizes[0]].sum(axis=0) + table.sum(axis=0)
    layers = [summed / np.sqrt(5)]
    for size in sizes[1:]:
        units, first = slice(first, first + size), first + size
        value = state["weights"][units, : len(layers[-1])] @ layers[-1] + state["biases"][units]
        layers.append(np.maximum(value, 0) if first < len(state["biases"]) else value)
    return layers[-2:]


@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_forward_equals_its_twin(sizes):
    state, table, net = build(sizes)
    for actual, expected in zip(network.predict(net, FEATURES), twin(state, table), strict=True):
        assert_allclose(actual[0], expected, rtol=1e-4, atol=1e-5)
        assert np.isfinite(actual[1]).all()


@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_step_follows_the_gradient(sizes):
    def loss(state):
        log_p, smoothing = log_softmax(twin(state, table)[1]), network.LABEL_SMOOTHING
        return -(1 - smoothing) * log_p[1] - smoothing * log_p.mean()

    state, table, net = build(sizes)
    # A long history makes AdaGrad plain descent, at a rate of 0.01.
    state["embedding_history"][:] = 1e8
    state["unit_history"][:] = 1e8 * network.UNIT_RATE**2
    before = {
        name: array.astype(int if name == "sizes" else float) for name, array in state.items()
    }
    rng, bar = np.random.default_rng(0), tqdm(disable=True)
    reported = network.train_epoch(
        net, state, FEATURES, np.array([0]), np.array([1, 0]), 100.0, 0.0, rng, bar
    )
    assert reported == pytest.approx(-log_softmax(twin(before, table)[1])[1], rel=1e-4)
    for name in ("embeddings", "weights", "biases"):
        direction = rng.normal(size=state[name].shape)
        ahead, behind = (loss(before | {name: before[name] + h * direction}) for h in (1e-6, -1e-6))
        moved = ((state[name] - before[name]) * direction).sum() / 0.01
        assert -moved == pytest.approx((ahead - behind) / 2e-6, rel=1e-2, abs=1e-3)
