"""Train a model's branches on copies of their rows, and learn how far to trust each branch."""

from functools import partial

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.special import softmax

from .._features.terms import FeatureBatch, text_hashes
from .._kernels.ngrams import ABSENT
from .._text.tokens import Corpus
from .._utils.arrays import Array, Undo
from .._utils.errors import check_memory
from .branch import Curves, Schedule, Targets, Task
from .model import Batches, Model

_TEXTS_AT_ONCE = 2**12
_KEY_BYTES = 24  # About what a feature's hash takes, with its share of the index.
_MOST_BYTES = 85 * 10**6  # The default `min_count` keeps an input's features within so many,
_FEWEST_FEATURES = 2**16  # or up to four times that, if it would leave fewer features than this.

_FOLDS = 5
_ENOUGH_TEXTS = 500
_MOST_SCORES = 2**18  # Of each branch. A few factors need no more.
# How far from the usual the factors' logarithms are expected to be: all together, and each alone.
_COMMON_SPREAD, _OWN_SPREAD = 0.5, 0.5
# For right probabilities, the best threshold is half the best F1.
_THRESHOLDS = np.linspace(0.02, 0.5, 25)


def automatic_min_count(model: Model, batches: Batches, weights: Array) -> int:
    bags = next(iter(batches.values())).bags
    n_tokens = np.diff(bags.word_offsets if len(bags.words) else bags.ngram_offsets) @ weights
    min_count = min(1 + int(n_tokens) // 10**6, 5)
    for name, batch in batches.items():
        if name == model.deep.input:  # So wide a layer would leave hardly any features.
            size, fewest = model.deep.sizes[0], min(len(batch.rows), _FEWEST_FEATURES)
            check_memory(2 * fewest * size, f"training {fewest:,} features", vector_size=size)
        width = sum(branch.floats_per_feature for branch in model.branches_on(name))
        affordable = _MOST_BYTES // (4 * width + _KEY_BYTES)
        most = int(np.clip(_FEWEST_FEATURES, affordable, 4 * affordable))
        if len(batch.rows) > most:
            counts = batch.count(np.maximum(weights, 1))
            min_count = max(min_count, int(-np.partition(-counts, most)[most]) + 1)
    return min_count


def without_rare_features(batch: FeatureBatch, weights: Array, min_count: int) -> FeatureBatch:
    """In many texts most features are too rare to learn, and would only take memory and time."""
    if min_count == 1:
        return batch
    is_frequent = batch.count(np.maximum(weights, 1)) >= min_count
    return batch.keep_features(is_frequent | (batch.bags.places.max(axis=1) != ABSENT))


class PendingUpdate:
    """Copies of the rows of a model that some weighted texts train."""

    def __init__(self, model: Model, batches: Batches, targets: Targets, min_count: int) -> None:
        self._model, self._batches, self._targets = model, batches, targets
        self._min_count = min_count
        self._chosen = {name: self._choose_features(name) for name in batches}
        self._check_memory()
        self._branches = {
            name: branch.copy_rows(batches[branch.input].rows[self._chosen[branch.input]])
            for name, branch in model.branches.items()
        }
        self._renumbered: Batches = {}  # Their features name the rows of the copies.
        for name, chosen in self._chosen.items():
            rows = np.full(len(batches[name].rows), ABSENT)
            rows[chosen] = np.arange(len(chosen))
            self._renumbered[name] = batches[name].with_rows(rows)

    def _choose_features(self, name: str) -> Array:
        """The features of an input that the texts train: known ones, and those frequent enough."""
        batch, weights = self._batches[name], self._targets.weights
        counts = batch.count(np.maximum(weights, weights > 0))
        is_chosen = counts >= np.where(batch.rows == ABSENT, self._min_count, 1)
        if self._model.inputs[name].is_frozen:
            is_chosen &= batch.table_rows == ABSENT
        return np.flatnonzero(is_chosen)

    def _check_memory(self) -> None:
        n_floats = sum(
            (1 + one.working_copies) * len(self._chosen[one.input]) * one.floats_per_feature
            for one in self._model.branches.values()
        )
        n_features = sum(map(len, self._chosen.values()))
        what = f"training {n_features:,} features for {self._model.n_outputs:,} outputs"
        check_memory(n_floats, what, vector_size=self._model.deep.sizes[0])

    @property
    def is_empty(self) -> bool:
        has_vectors = any(len(batch.vectors) for batch in self._batches.values())
        return not has_vectors and not any(map(len, self._chosen.values()))

    def train(self, schedule: Schedule, rng: np.random.Generator) -> Curves:
        """Return the deep branch's losses."""
        curves = {
            name: branch.train(
                self._renumbered[branch.input], self._targets, schedule, *rng.spawn(1)
            )
            for name, branch in self._branches.items()
        }
        assert curves["deep"] is not None
        return curves["deep"]

    def scores(self, texts: Array) -> Array:
        """Each branch's, in the model's order."""
        branches = self._branches.values()
        blocks = np.array_split(texts, len(texts) // _TEXTS_AT_ONCE + 1)
        return np.hstack(
            [
                [one.scores(self._renumbered[one.input], block) for one in branches]
                for block in blocks
            ]
        )

    def commit(self, undo: Undo) -> None:
        model, targets = self._model, self._targets
        for name, featurizer in model.inputs.items():
            n_known = featurizer.features.size
            undo.append(partial(featurizer.features.truncate, n_known))
            rows = featurizer.features.add(self._batches[name].hashes[self._chosen[name]])
            for key, branch in model.branches.items():
                if branch.input == name:
                    branch.write_rows(self._branches[key], rows, n_known, undo)
        self._add_shared_words(self._batches[model.deep.input], undo)
        model.is_seen = model.is_seen | (abs(targets.matrix).sum(axis=0) > 0)
        model.n_seen += float(targets.weights.sum())
        model.n_texts += float(targets.evidence().sum())

    def _add_shared_words(self, batch: FeatureBatch, undo: Undo) -> None:
        """The commonest come first. Ties go by hash, since the texts' own order would leak."""
        words = batch.words
        n_texts = Corpus(batch.bags.words, batch.bags.word_offsets).text_counts(len(words.spans))
        hashes = text_hashes(words.chars, np.append(0, words.spans[:, 1]))
        n_shared = np.count_nonzero(n_texts >= max(self._min_count, 2))
        shared = np.lexsort((hashes, -n_texts))[:n_shared]
        undo.append(partial(self._model.words.truncate, self._model.words.size))
        self._model.words.add(words._replace(spans=words.spans[shared]))


def draw_folds(targets: Targets, rng: np.random.Generator) -> list[Array]:
    """Texts to hold out in turn, with as many of each group, until there are enough of them."""
    groups = targets.groups()
    texts = rng.permutation(len(groups))
    texts = texts[np.bincount(groups)[groups[texts]] > 1]  # The only one of a class must stay.
    texts = texts[np.argsort(groups[texts], kind="stable")]
    most = max(_MOST_SCORES // targets.matrix.shape[1], _ENOUGH_TEXTS)
    step = max(_FOLDS, len(texts) // most)
    folds = [texts[start::step] for start in range(min(_FOLDS, len(texts)))]
    folds = folds[: np.searchsorted(np.cumsum(list(map(len, folds))), _ENOUGH_TEXTS) + 1]
    return [fold.copy() for fold in folds]  # Kernels would compile again for a strided view.


def calibrate(
    task: Task, scores: Array, truth: Array, weights: Array, factors: dict[str, float]
) -> tuple[dict[str, float], float]:
    """The likeliest factors and offset, for `scores` of shape (branches, texts, outputs).

    A prior keeps them near the given ones as long as the texts are few.
    """
    usual = np.array(list(factors.values()))
    covariance = np.eye(len(usual) + 1)
    covariance[:-1, :-1] = _COMMON_SPREAD**2 + _OWN_SPREAD**2 * np.eye(len(usual))
    precision = np.linalg.inv(covariance)

    def objective(point: Array) -> tuple[float, Array]:
        tried, offset = usual * np.exp(point[:-1]), point[-1]
        losses, gradients = task.measure(np.einsum("p,pto->to", tried, scores) + offset, truth)
        gradients *= weights[:, None]
        gradient = np.append(tried * np.einsum("pto,to->p", scores, gradients), gradients.sum())
        loss = (losses * weights).sum() + point @ precision @ point / 2
        return loss / len(weights), (gradient + precision @ point) / len(weights)

    # A table that was distilled or trained on the held-out texts fits them better than new ones.
    # So against the linear branch it may lose weight, but not gain any.
    lead = np.array([{"table": 1, "linear": -1}.get(name, 0) for name in [*factors, "offset"]])
    limits = [LinearConstraint(lead, ub=0)] if "table" in factors else []
    start, bounds = np.zeros(len(precision)), [(-6, 6)] * len(precision)
    best = minimize(objective, start, jac=True, bounds=bounds, constraints=limits, tol=1e-5).x
    return dict(zip(factors, (usual * np.exp(best[:-1])).tolist(), strict=True)), float(best[-1])


def f1_threshold(probabilities: Array, tags: Array, weights: Array) -> float:
    """The threshold for the best micro-averaged F1, or the mean of those about as good."""
    n_tags = weights @ tags.sum(axis=1)
    f1 = np.empty(len(_THRESHOLDS))
    for place, threshold in enumerate(_THRESHOLDS):
        chosen = (probabilities >= threshold) * weights[:, None]
        f1[place] = 2 * (chosen * tags).sum() / max(chosen.sum() + n_tags, 1)
    noise = 0.25 / np.sqrt(n_tags + 1)
    return float(softmax(f1 / noise) @ _THRESHOLDS)
