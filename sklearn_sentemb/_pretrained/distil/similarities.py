"""Train a table to rank a batch's texts by similarity as the teacher does."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from tqdm.auto import tqdm

from ..._utils.typing import Array

_BATCH_SIZE = 512
_TEMPERATURE = 0.1
_RANKING_WEIGHT = 3.0
_RATE = 0.1
_FIRST_HISTORY = 10.0  # AdaGrad's: it keeps a rare token's first steps short.
_GROUP_SIZE = 8  # Of alike texts that come together, so that a batch has near misses to rank.
_TEXTS_GROUPED = 2**13


def _batches(teacher: Array, rng: np.random.Generator) -> list[Array]:
    batches = []
    for texts in np.array_split(rng.permutation(len(teacher)), len(teacher) // _TEXTS_GROUPED + 1):
        centres = teacher[texts[: math.ceil(len(texts) / _GROUP_SIZE)]]
        groups = (teacher[texts] @ centres.T).argmax(axis=1)
        grouped = texts[np.argsort(groups, kind="stable")]
        batches += np.array_split(grouped, math.ceil(len(texts) / _BATCH_SIZE))
    return batches


def _ranking(vectors: Array) -> Array:
    """For each text, a distribution over the others."""
    scores = vectors @ vectors.T / _TEMPERATURE
    np.fill_diagonal(scores, -1e4)
    return np.asarray(softmax(scores, axis=1))


def gradient(sums: Array, targets: Array, teacher: Array) -> Array:
    """Of the weighted KL divergence between the rankings, less the cosines to the targets."""
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    units = sums / lengths
    errors = (_ranking(units) - _ranking(teacher)) * (_RANKING_WEIGHT / _TEMPERATURE)
    by_unit = (errors + errors.T) @ units - targets
    along = (by_unit * units).sum(axis=1, keepdims=True)
    return np.asarray((by_unit - along * units) / lengths)


def match_similarities(
    rows: Array,
    counts: Any,
    targets: Array,
    teacher: Array,
    epochs: int,
    rng: np.random.Generator,
    verbose: bool,
) -> None:
    """Update `rows` by AdaGrad. `targets` are the `teacher`'s vectors at the rows' width."""
    history = np.full(len(rows), _FIRST_HISTORY, np.float32)
    with tqdm(total=epochs * len(targets), unit="text", disable=not verbose) as bar:
        for epoch in range(epochs):
            batches = _batches(teacher, rng)
            for number, texts in enumerate(batches):
                batch = counts[texts]
                used, columns = np.unique(batch.indices, return_inverse=True)
                batch = sparse.csr_array(
                    (batch.data, columns, batch.indptr), (len(texts), len(used))
                )
                change = batch.T @ gradient(batch @ rows[used], targets[texts], teacher[texts])
                history[used] += np.einsum("ij,ij->i", change, change)
                progress = (epoch + number / len(batches)) / epochs
                rows[used] -= change * (_RATE * (1 - progress) / np.sqrt(history[used]))[:, None]
                bar.update(len(texts))
