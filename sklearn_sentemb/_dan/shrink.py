"""Make a model smaller: fewer and narrower embeddings, and only the features that matter most."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._features.hashes import HashIndex
from .._features.terms import WORD_GROUP
from .._kernels.ngrams import AMOUNTS
from .._kernels.simd import pad
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import Array
from .._utils.errors import TooLarge
from .._vectors.rows import convert
from .._vectors.word_vectors import wrap
from .branch import CLASSES, Branch
from .deep import FIRST_SQUARES, DeepBranch
from .ensemble import Ensemble
from .linear import NgramBranch

_KEPT_ENERGY = 0.98  # Of the embeddings. With few classes, they lie in few directions.
_FEWEST_FEATURES, _FEWEST_RATES = 100, 10
_FEATURES_FOR_A_RATE = 50  # So that the frequent texts' rates take a small part of the size.
_CHANCE_TEXTS = 0.75  # New texts have a feature about so many times less often, as by Good-Turing.
# What is kept is scaled by these powers of its share. The root would keep each feature's effect.
# They are lower, since the dropped features partly said the same as the kept ones.
_LINEAR_POWER, _DEEP_POWER = 0.4, 0.25


def _linear_branch(ensemble: Ensemble, name: str) -> NgramBranch | None:
    return next((one for one in ensemble.branches_on(name) if isinstance(one, NgramBranch)), None)


def _counts(ensemble: Ensemble, name: str) -> Array:
    """In how many training texts each feature of an input was, or else a guess by its gradients."""
    size = ensemble.inputs[name].features.size
    if linear := _linear_branch(ensemble, name):
        return linear.arrays["frequencies"][:size]
    squares = ensemble.deep.arrays["embedding_squares"][:size] - np.float32(FIRST_SQUARES) + 1e-12
    return np.asarray(squares / np.median(squares) if size else squares)


def _in_new_texts(counts: Array) -> Array:
    return np.asarray(counts - _CHANCE_TEXTS * np.minimum(counts, 1))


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


def compacted(ensemble: Ensemble) -> Ensemble:
    """A copy that is stored in bytes, without its words and without what only training needs."""
    inputs, branches = dict(ensemble.inputs), dict(ensemble.branches)
    if table := ensemble.inputs[name := ensemble.deep.input].table:
        table = replace(table, rows=convert(table.rows, "int8"))
        inputs[name] = replace(inputs[name], vectors=wrap(table))
    elif len(ensemble.deep.sizes) > 2:  # Otherwise `transform` gives the embeddings' own columns.
        branches["deep"] = _narrowed(ensemble.deep, _counts(ensemble, name))
    arrays = branches["deep"].arrays
    rounded = pad(arrays["weights"].astype(np.float16).astype(np.float32))
    branches["deep"] = replace(branches["deep"], arrays=arrays | {"weights": rounded})
    return replace(
        ensemble, inputs=inputs, branches=branches, words=VocabularyBuilder(), is_shrunk=True
    )


def _importances(ensemble: Ensemble, name: str) -> Array:
    """For each feature of an input, about how much it added to the training texts' scores."""
    counts, branch = _counts(ensemble, name), _linear_branch(ensemble, name) or ensemble.deep
    rows = branch.arrays["embeddings" if branch is ensemble.deep else "weights"][: len(counts)]
    if ensemble.task is CLASSES and rows.shape[1] > 1 and branch is not ensemble.deep:
        rows = rows - rows.mean(axis=1, keepdims=True)
    found = np.linalg.norm(rows, axis=1) * np.sqrt(counts)
    return np.asarray(found / (found.mean() if found.any() else 1))


def _pruned_linear(linear: NgramBranch, kept: Array, groups: Array) -> NgramBranch:
    """A group's features share a fixed length, so dropping some would make the rest count more."""
    pruned, arrays = linear.copy_rows(kept), linear.stored_arrays(np.arange(len(groups)))
    counts, squares = arrays["frequencies"], linear.idf(slice(len(groups))) ** 2
    expected = _in_new_texts(counts)

    def lengths(counts: Array, rows: Array | slice = slice(None)) -> Array:
        """For each feature, the squared length of its group in all texts together."""
        totals = np.bincount(groups[rows], (counts * squares)[rows], minlength=256)
        return np.asarray(np.where(groups == AMOUNTS, 1, totals[groups]))

    shares = (lengths(expected, kept) / lengths(expected))[kept]
    pruned.arrays["weights"] *= shares[:, None] ** _LINEAR_POWER
    means = arrays["input_sums"] / arrays["n_texts"]
    if not means.any():  # A shrunk model has none. Words and characters have half the length each.
        means = counts * np.sqrt(squares / (2 * arrays["n_texts"] * lengths(counts)))
        means *= groups != AMOUNTS
    means *= expected / counts * np.sqrt(lengths(counts) / lengths(expected))
    new_means = means[kept] / np.sqrt(shares)
    pruned.arrays["biases"] += means @ arrays["weights"] - new_means @ pruned.arrays["weights"]
    return pruned


def _pruned_deep(deep: DeepBranch, kept: Array, counts: Array, n_texts: float) -> DeepBranch:
    """Pooling divides by the root of the features' number, so here too the rest count more."""
    pruned, expected, (width, n_units, *_) = deep.copy_rows(kept), _in_new_texts(counts), deep.sizes
    share = _share(expected, kept)
    pruned.arrays["embeddings"] *= share**_DEEP_POWER
    lost = expected @ deep.arrays["embeddings"][: len(counts), :width]
    lost -= expected[kept] @ pruned.arrays["embeddings"][:, :width] / np.sqrt(share)
    lost /= np.sqrt(n_texts * expected.sum())
    pruned.arrays["biases"][:n_units] += pruned.arrays["weights"][:n_units, :width] @ lost
    return pruned


def _share(counts: Array, kept: Array) -> float:
    return float((counts[kept].sum() + 1e-6) / (counts.sum() + 1e-6))


def _share_of_words(ensemble: Ensemble, kept: dict[str, Array]) -> float:
    """How many of a new text's known words and word n-grams are still known."""
    name = ensemble.main_input
    expected = _in_new_texts(_counts(ensemble, name))
    is_word = ensemble.inputs[name].groups[: len(expected)] == WORD_GROUP
    return _share(expected * is_word, kept[name])


def with_features(ensemble: Ensemble, kept: dict[str, Array]) -> Ensemble:
    """Only these rows of each input. The scores keep their mean and their scale."""
    inputs = {
        name: replace(
            one, features=HashIndex(one.features.hashes[kept[name]]), groups=one.groups[kept[name]]
        )
        for name, one in ensemble.inputs.items()
    }
    branches: dict[str, Branch] = {}
    for name, branch in ensemble.branches.items():
        rows, counts = kept[branch.input], _counts(ensemble, branch.input)
        featurizer = ensemble.inputs[branch.input]
        if isinstance(branch, NgramBranch):
            branches[name] = _pruned_linear(branch, rows, featurizer.groups[: len(counts)])
        elif (
            isinstance(branch, DeepBranch) and not featurizer.table and (counts != counts[:1]).any()
        ):
            branches[name] = _pruned_deep(branch, rows, counts, ensemble.n_seen)
        else:
            branches[name] = branch.copy_rows(rows)
    most_texts = sum(map(len, kept.values())) // _FEATURES_FOR_A_RATE + _FEWEST_RATES
    return replace(
        ensemble,
        inputs=inputs,
        branches=branches,
        rates=ensemble.rates and ensemble.rates.heaviest(most_texts),
        kept_share=ensemble.kept_share * _share_of_words(ensemble, kept),
    )


def fit_into(
    ensemble: Ensemble, size_with: Callable[[dict[str, Array]], int], megabytes: float
) -> None:
    """Call `size_with` on fewer and fewer of the features, until it gives few enough bytes."""
    found = {name: _importances(ensemble, name) for name in ensemble.inputs}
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
                "This model cannot shrink so far: without any feature, its layers and any table "
                f"in vectors= already take {least / 10**6:.3g} MB."
            )
