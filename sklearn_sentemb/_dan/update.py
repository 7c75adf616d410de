"""Choose the features that some texts train, and train copies of their rows."""

from functools import partial

import numpy as np

from .._features.hashes import text_hashes
from .._features.terms import FeatureBatch
from .._kernels.ngrams import ABSENT
from .._utils.arrays import Array, Undo
from .._utils.errors import check_memory
from .branch import Curves, Schedule, Targets
from .ensemble import Batches, Ensemble

_TEXTS_AT_ONCE = 2**12
_KEY_BYTES = 24  # About what a feature's hash takes, with its share of the index.
_MOST_BYTES = 85 * 10**6  # The default `min_count` keeps an input's features within so many,
_FEWEST_FEATURES = 2**16  # or up to four times that, if it would leave fewer features than this.


def automatic_min_count(ensemble: Ensemble, batches: Batches, weights: Array) -> int:
    main = batches[ensemble.main_input]
    n_tokens = (main.word_ids if len(main.word_ids.ids) else main.ngram_ids).lengths @ weights
    min_count = min(1 + int(n_tokens) // 10**6, 5)
    for name, batch in batches.items():
        if name == ensemble.deep.input:  # So wide a layer would leave hardly any features.
            size, fewest = ensemble.deep.sizes[0], min(len(batch.rows), _FEWEST_FEATURES)
            check_memory(2 * fewest * size, f"training {fewest:,} features", vector_size=size)
        width = sum(branch.floats_per_feature for branch in ensemble.branches_on(name))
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

    def __init__(
        self, ensemble: Ensemble, batches: Batches, targets: Targets, min_count: int
    ) -> None:
        self._ensemble, self._batches, self._targets = ensemble, batches, targets
        self._min_count = min_count
        self._chosen = {name: self._choose_features(name) for name in batches}
        self._check_memory()
        self._branches = {
            name: branch.copy_rows(batches[branch.input].rows[self._chosen[branch.input]])
            for name, branch in ensemble.branches.items()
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
        if self._ensemble.inputs[name].is_frozen:
            is_chosen &= batch.table_rows == ABSENT
        return np.flatnonzero(is_chosen)

    def _check_memory(self) -> None:
        n_floats = sum(
            (1 + one.working_copies) * len(self._chosen[one.input]) * one.floats_per_feature
            for one in self._ensemble.branches.values()
        )
        n_features = sum(map(len, self._chosen.values()))
        what = f"training {n_features:,} features for {self._ensemble.n_outputs:,} outputs"
        check_memory(n_floats, what, vector_size=self._ensemble.deep.sizes[0])

    @property
    def is_empty(self) -> bool:
        has_vectors = any(len(batch.vectors) for batch in self._batches.values())
        return not has_vectors and not any(map(len, self._chosen.values()))

    def train(self, schedule: Schedule, rngs: list[np.random.Generator]) -> Curves:
        """Each branch has a generator. Return the deep one's losses."""
        curves = {
            name: branch.train(self._renumbered[branch.input], self._targets, schedule, rng)
            for (name, branch), rng in zip(self._branches.items(), rngs, strict=True)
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

    def known_shares(self, texts: Array) -> Array:
        shares: Array = self._renumbered[self._ensemble.main_input].known_shares()[texts]
        return shares

    def commit(self, undo: Undo) -> None:
        ensemble, targets = self._ensemble, self._targets
        for name, featurizer in ensemble.inputs.items():
            n_known = featurizer.features.size
            rows = featurizer.add(self._batches[name], self._chosen[name], undo)
            for key, branch in ensemble.branches.items():
                if branch.input == name:
                    branch.write_rows(self._branches[key], rows, n_known, undo)
        self._add_shared_words(self._batches[ensemble.deep.input], undo)
        ensemble.is_seen = ensemble.is_seen | (abs(targets.matrix).sum(axis=0) > 0)
        ensemble.n_seen += float(targets.weights.sum())
        ensemble.n_texts += float(targets.evidence().sum())

    def _add_shared_words(self, batch: FeatureBatch, undo: Undo) -> None:
        """The commonest come first. Ties go by hash, since the texts' own order would leak."""
        words = batch.words
        n_texts = batch.word_ids.text_counts(batch.n_words)[: len(words.spans)]
        hashes = text_hashes(words.chars, np.append(0, words.spans[:, 1]))
        n_shared = np.count_nonzero(n_texts >= max(self._min_count, 2))
        shared = np.lexsort((hashes, -n_texts))[:n_shared]
        undo.append(partial(self._ensemble.words.truncate, self._ensemble.words.size))
        self._ensemble.words.add(words._replace(spans=words.spans[shared]))
