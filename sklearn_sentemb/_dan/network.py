"""The arrays of a deep averaging network, and the loops around its kernels."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._kernels import dan
from .._kernels.dan import Features, Network
from .._kernels.rows import aligned_zeros, pad, padded
from .._kernels.simd import LANES
from .._utils.arrays import read_only
from .._utils.typing import Array

# Plain arrays: "sizes", "embeddings", "weights", "biases", and AdaGrad's two histories.
State = dict[str, Array]

LABEL_SMOOTHING = 0.1
UNIT_RATE = 0.1  # The layers' learning rate, as a share of the embeddings'.
_FIRST_HISTORY = 1e-2
_TASK_WORK = 2**27
_MOST_REPEATS = 20


def new_state(sizes: list[int], rng: np.random.Generator) -> State:
    """He's initialisation. Embeddings start at zero, so a rare feature adds no noise."""
    weights = aligned_zeros(sum(sizes[1:]), max(sizes[:-1]))
    first = 0
    for fan_in, size in pairwise(sizes):
        weights[first : first + size, :fan_in] = rng.normal(0, np.sqrt(2 / fan_in), (size, fan_in))
        first += size
    return {
        "sizes": np.array(sizes, np.int64),
        "weights": weights,
        "biases": np.full(len(weights), 0.01, np.float32),  # Above 0, so that units start alive.
        "unit_history": np.full(len(weights), _FIRST_HISTORY, np.float32),
        "embeddings": aligned_zeros(0, sizes[0]),
        "embedding_history": np.empty(0, np.float32),
    }


def grown(state: State, n_features: int) -> State:
    """A copy to train, with rows for new features."""
    copy = {name: np.array(array) for name, array in state.items() if name != "embeddings"}
    old = state["embeddings"]
    copy["embeddings"] = aligned_zeros(n_features, old.shape[1])
    copy["embeddings"][: len(old)] = old
    copy["embedding_history"] = np.full(n_features, _FIRST_HISTORY, np.float32)
    copy["embedding_history"][: len(old)] = state["embedding_history"]
    return copy


def without_padding(state: State) -> State:
    size, widest = state["sizes"][0], state["sizes"][:-1].max()
    embeddings, weights = state["embeddings"][:, :size], state["weights"][:, :widest]
    return {**state, "embeddings": embeddings.copy(), "weights": weights.copy()}


def with_padding(state: State) -> State:
    return {**state, "embeddings": pad(state["embeddings"]), "weights": pad(state["weights"])}


def as_network(state: State, table: Array | None, n_features: int) -> Network:
    """Check the shapes, since the kernels trust them."""
    sizes = read_only(state["sizes"], np.int64)
    table = np.zeros((0, sizes[0])) if table is None else table
    if not (
        sizes.ndim == 1
        and len(sizes) > 1
        and sizes.min() > 0
        and table.shape[1] == sizes[0]
        and state["embeddings"].shape == (n_features, padded(sizes[0]))
        and state["weights"].shape == (sizes[1:].sum(), padded(sizes[:-1].max()))
        and state["biases"].shape == state["unit_history"].shape == (sizes[1:].sum(),)
    ):
        raise ValueError("The stored network is damaged.")
    learnt = (np.ascontiguousarray(state[name], np.float32) for name in Network._fields[1:4])
    return Network(read_only(table, np.float32), *learnt, sizes)  # type: ignore[call-arg]


def _scratch(net: Network, features: Features) -> tuple[Array, Array, Array]:
    chosen = np.empty(np.diff(features.offsets).max(initial=0) + 1, np.int64)
    shape = len(net.sizes), int(net.sizes.max()) + LANES
    return chosen, aligned_zeros(*shape), aligned_zeros(*shape)


def predict(net: Network, features: Features) -> tuple[Array, Array]:
    """The last hidden layer, and the logits."""
    n_texts = len(features.offsets) - 1
    hidden, logits = (np.empty((n_texts, size), np.float32) for size in net.sizes[-2:])
    dan.predict(net, features, _scratch(net, features), hidden, logits)
    return hidden, logits


def epoch_length(weights: Array) -> int:
    n_rows = np.count_nonzero(weights)
    return int(np.clip(round(weights.sum()), n_rows, _MOST_REPEATS * n_rows))


def draw_epoch(weights: Array, rng: np.random.Generator) -> Array:
    """Repeat each row by its weight, in random order. AdaGrad would undo a scaled gradient."""
    length, ends = epoch_length(weights), weights.cumsum()
    marks = (np.arange(length) + rng.uniform(1e-6, 1 - 1e-6)) * (ends[-1] / length)
    return rng.permutation(np.searchsorted(ends, marks))


def train_epoch(
    net: Network,
    state: State,
    features: Features,
    texts: Array,
    labels: Array,
    rate: float,
    dropout: float,
    rng: np.random.Generator,
    bar: Any,
) -> float:
    """Return the mean loss. Work comes in short tasks, so that Ctrl-C responds."""
    histories = state["embedding_history"], state["unit_history"]
    settings = rate, rate * UNIT_RATE, dropout, LABEL_SMOOTHING
    work = np.diff(features.offsets)[texts].sum() * net.sizes[0] + len(texts) * net.weights.size
    scratch, loss = _scratch(net, features), 0.0
    for task in np.array_split(texts, work // _TASK_WORK + 1):
        seed = int(rng.integers(2**63))
        loss += dan.train(net, histories, features, task, labels, settings, seed, scratch)
        bar.update(len(task) / len(texts))
    return loss / len(texts)
