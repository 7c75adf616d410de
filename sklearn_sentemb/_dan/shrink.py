"""Make a model smaller: fewer and narrower embeddings, and only the features that matter most."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._features.terms import HashIndex
from .._kernels.simd import pad
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import Array
from .._utils.errors import TooLarge
from .._vectors.rows import convert
from .._vectors.word_vectors import wrap
from .branch import CLASSES
from .deep import DeepBranch
from .linear import NgramBranch
from .model import Model

_KEPT_ENERGY = 0.98  # Of the embeddings. With few classes, they lie in few directions.
_FEWEST_FEATURES = 100


def _counts(model: Model, name: str) -> Array:
    """In how many training texts each feature of an input was, if a branch has counted that."""
    size = model.inputs[name].features.size
    counting = (one for one in model.branches_on(name) if isinstance(one, NgramBranch))
    return next((one.arrays["frequencies"][:size] for one in counting), np.ones(size))


def _narrowed(deep: DeepBranch, counts: Array) -> DeepBranch:
    """The embeddings' main directions alone, with a first layer that reads those."""
    (width, n_units, *_), arrays = deep.sizes, deep.arrays
    embeddings = arrays["embeddings"][: len(counts), :width]
    energies, directions = np.linalg.eigh(embeddings.T @ (embeddings * counts[:, None]))
    is_kept = energies.cumsum() >= (1 - _KEPT_ENERGY) * energies.sum()
    directions = directions[:, is_kept].astype(np.float32)
    sizes, weights = [directions.shape[1], *deep.sizes[1:]], arrays["weights"].copy()
    weights[:n_units] = 0
    weights[:n_units, : sizes[0]] = arrays["weights"][:n_units, :width] @ directions
    narrow = {"embeddings": pad(embeddings @ directions), "weights": weights}
    return replace(deep, arrays=arrays | narrow | {"sizes": np.array(sizes, np.int64)})


def compacted(model: Model) -> Model:
    """A copy that is stored in bytes, without its words and without what only training needs."""
    inputs, branches = dict(model.inputs), dict(model.branches)
    if table := model.inputs[name := model.deep.input].table:
        table = replace(table, rows=convert(table.rows, "int8"))
        inputs[name] = replace(inputs[name], vectors=wrap(table))
    elif len(model.deep.sizes) > 2:  # Otherwise `transform` gives the embeddings' own columns.
        branches["deep"] = _narrowed(model.deep, _counts(model, name))
    return replace(
        model, inputs=inputs, branches=branches, words=VocabularyBuilder(), is_shrunk=True
    )


def _importances(model: Model, name: str) -> Array:
    """For each feature of an input, about how much it added to the training texts' scores."""
    counts, branches = _counts(model, name), model.branches_on(name)
    branch = next((one for one in branches if isinstance(one, NgramBranch)), branches[0])
    rows = branch.arrays["embeddings" if branch is model.deep else "weights"][: len(counts)]
    if model.task is CLASSES and rows.shape[1] > 1 and branch is not model.deep:
        rows = rows - rows.mean(axis=1, keepdims=True)
    found = np.linalg.norm(rows, axis=1) * np.sqrt(counts)
    return np.asarray(found / (found.mean() if found.any() else 1))


def with_features(model: Model, kept: dict[str, Array]) -> Model:
    """Only these rows of each input."""
    inputs = {
        name: replace(one, features=HashIndex(one.features.hashes[kept[name]]))
        for name, one in model.inputs.items()
    }
    branches = {name: one.copy_rows(kept[one.input]) for name, one in model.branches.items()}
    return replace(model, inputs=inputs, branches=branches)


def fit_into(model: Model, size_with: Callable[[dict[str, Array]], int], megabytes: float) -> None:
    """Call `size_with` on fewer and fewer of the features, until it gives few enough bytes."""
    found = {name: _importances(model, name) for name in model.inputs}
    ranked = np.sort(np.concatenate([*found.values(), [np.inf]]))[::-1]

    def size_of_best(count: int) -> int:
        return size_with(
            {name: np.flatnonzero(one >= ranked[count]) for name, one in found.items()}
        )

    least, count, most = size_of_best(0), len(ranked) - 1, megabytes * 10**6
    while (size := size_of_best(count)) > most:
        count = min(int(count * (most - least) / max(size - least, 1)), count - 1)
        if count < min(_FEWEST_FEATURES, len(ranked) // 2):
            raise TooLarge(
                f"This model cannot shrink to {megabytes:g} MB: without any feature, its layers "
                f"and any table in vectors= already take {least / 10**6:.3g} MB."
            )
