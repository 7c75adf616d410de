"""A model of branches whose scores are added, and an update that trains copies of their rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from .._features.terms import FeatureBatch, Featurizer, text_hashes, unigram_hashes
from .._kernels.ngrams import ABSENT
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Segmenter
from .._text.tokens import Corpus
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import Array, State, Undo
from .._utils.errors import check_memory
from .._vectors.rows import Rows
from .._vectors.table import Table
from .._vectors.word_vectors import WordVectors, wrap
from .branch import CLASSES, TAGS, TASKS, Branch, Curves, Schedule, Targets, Task, WeightTotals
from .deep import DeepBranch
from .linear import NgramBranch
from .rates import TextRates
from .table import TableBranch

Batches = dict[str, FeatureBatch]  # The same texts, as each of a model's inputs reads them.

# An input and a branch for a frame's cells alone. Naive-Bayes weights make the training texts seem
# more telling than new ones are, so the linear branch leaves the cells too little weight.
CELLS = "cells"
_CELLS_FACTOR = 0.4

_KINDS = {"deep": DeepBranch, "linear": NgramBranch, CELLS: NgramBranch, "table": TableBranch}
_DOUBT = 15  # A classifier of so many texts gives half the log-odds that calibration found.
NEVER = -50.0  # The log-odds of a tag that no row had.

_TEXTS_AT_ONCE = 2**12
_KEY_BYTES = 24  # About what a feature's hash takes, with its share of the index.
_MOST_BYTES = 85 * 10**6  # The default `min_count` keeps an input's features within so many,
_FEWEST_FEATURES = 2**16  # or up to four times that, if it would leave fewer features than this.


@dataclass
class Model:
    """The score is `offset` plus the sum of each branch's scores times its factor.

    Frequent and empty texts are the exceptions.
    """

    task: Task
    inputs: dict[str, Featurizer]
    branches: dict[str, Branch]
    is_seen: Array  # Whether any row had each output.
    offset: float = 0.0
    totals: WeightTotals = field(default_factory=WeightTotals)
    n_seen: float = 0  # Rows, by their weights.
    n_fitted: float = 0  # Those of them that came in `fit`.
    n_texts: float = 0  # Distinct texts.
    # The words of `word_vectors`. Each is in several texts, so none gives a single text away.
    words: VocabularyBuilder = field(default_factory=VocabularyBuilder)
    rates: TextRates | None = None
    # For each text column of a frame, what stands in for its text where that is empty.
    empty_offsets: dict[str, Array] = field(default_factory=dict)
    kept_share: float = 1.0  # Of a text's known words and word n-grams, after shrinking.
    is_shrunk: bool = False  # It is then stored in bytes, and cannot be trained further.

    @classmethod
    def new(cls, task: Task, inputs: dict[str, Featurizer], branches: dict[str, Branch]) -> Self:
        if len(branches) > 1:
            usual = task.factors_with_table if "table" in branches else task.factors
            usual = usual | {CELLS: _CELLS_FACTOR}
            branches = {name: replace(one, factor=usual[name]) for name, one in branches.items()}
        n_outputs = branches["deep"].arrays["sizes"][-1]
        # Without single words among the features, all short texts would have one key.
        has_words = next(iter(inputs.values())).ngram_range[0] == 1
        rates = TextRates.new(n_outputs) if has_words else None
        return cls(task, inputs, branches, np.zeros(n_outputs, bool), rates=rates)

    def copy(self) -> Self:
        """A model whose fields can be replaced. It shares the arrays and the indexes."""
        return replace(self, branches={name: replace(one) for name, one in self.branches.items()})

    def with_new_classes(self, places: Array) -> Self:
        return replace(
            self,
            branches={name: one.with_new_classes(places) for name, one in self.branches.items()},
            is_seen=np.insert(self.is_seen, places, False),
            rates=self.rates and self.rates.with_new_classes(places),
            empty_offsets={k: np.insert(one, places, 0) for k, one in self.empty_offsets.items()},
        )

    @property
    def deep(self) -> DeepBranch:
        branch = self.branches["deep"]
        assert isinstance(branch, DeepBranch)
        return branch

    @property
    def n_outputs(self) -> int:
        return self.deep.sizes[-1]

    @property
    def confidence(self) -> float:
        """Few texts cannot be calibrated on, so their scores shrink towards even odds."""
        return 1 / (1 + _DOUBT / self.n_texts) if self.task is CLASSES else 1

    def branches_on(self, name: str) -> list[Branch]:
        return [branch for branch in self.branches.values() if branch.input == name]

    def scores(self, batches: Batches, texts: Array) -> Array:
        scores, first = self.summed_scores(batches, texts), next(iter(batches.values()))
        if self.rates:
            is_empty = first.sizes[texts] == 0
            self.rates.overwrite(scores, self.task, is_empty, lambda: first.stable_keys[texts])
        if self.task is TAGS:
            scores[:, ~self.is_seen] = NEVER
        return scores

    def summed_scores(self, batches: Batches, texts: Array) -> Array:
        scores = np.full((len(texts), self.n_outputs), self.offset)
        for branch in self.branches.values():
            scores += self.confidence * branch.factor * branch.scores(batches[branch.input], texts)
        for column, is_empty in next(iter(batches.values())).empty_texts.items():
            scores[is_empty[texts]] += self.empty_offsets.get(column, 0)
        return scores

    def unknown_counts(self, n_unknown: int, n_tokens: int) -> Array:
        """The numbers of unknown tokens and of all, as they would be without any shrinking."""
        n_known = (n_tokens - n_unknown) / (1 if "table" in self.inputs else self.kept_share)
        return np.array([max(n_tokens - round(n_known), 0), n_tokens])

    def word_vectors(self, tokenizer: Segmenter) -> WordVectors:
        """A pretrained row plus what tuning adds, or the sum of a word's and its n-grams' rows."""
        deep, featurizer = self.deep, self.inputs[self.deep.input]
        if table := featurizer.table:
            vectors = np.array(table.rows.take(slice(None)))
            rows = featurizer.features.find(unigram_hashes(np.arange(len(vectors), dtype=np.int32)))
            vectors[rows >= 0] += deep.arrays["embeddings"][rows[rows >= 0], : deep.sizes[0]]
            return wrap(Table(table.lookup, Rows(vectors), table.counts, tokenizer))
        if self.is_shrunk:
            raise AttributeError("A shrunk model has no word_vectors_.")
        if not len(words := self.words.build()):
            raise AttributeError("word_vectors_ has only words that two texts share: here, none.")
        match = featurizer.lookup.prepare([[word] for word in words.words()], tokenizer)()
        of_features = deep.vectors(batch := featurizer.read([match]))
        vectors = batch.spellings() @ of_features
        if len(batch.bags.ngrams):  # Unless `ngram_range` leaves single words out.
            vectors += of_features[batch.bags.ngrams]
        return wrap(Table(WordLookup(words, "none"), Rows(vectors), None, tokenizer))

    def to_state(self) -> State:
        # In the order of their first appearance, the hashes would trace the training texts.
        orders = {name: np.argsort(one.features.hashes) for name, one in self.inputs.items()}
        return {
            "task": self.task.name,
            "inputs": {name: one.to_state(orders[name]) for name, one in self.inputs.items()},
            "branches": {
                name: {
                    "arrays": (one.packed_arrays if self.is_shrunk else one.stored_arrays)(
                        orders[one.input]
                    ),
                    "input": one.input,
                    "factor": one.factor,
                }
                for name, one in self.branches.items()
            },
            "rates": self.rates and self.rates.to_state(),
            "empty_offsets": self.empty_offsets,
            "kept_share": self.kept_share,
            "is_shrunk": self.is_shrunk,
            "is_seen": self.is_seen,
            "offset": self.offset,
            "totals": list(self.totals),
            "n_seen": self.n_seen,
            "n_fitted": self.n_fitted,
            "n_texts": self.n_texts,
            "words": self.words.build().to_plain(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        inputs = {name: Featurizer.from_state(one) for name, one in state["inputs"].items()}
        branches = {}
        for name, one in state["branches"].items():
            kind, n_rows = _KINDS[name], inputs[one["input"]].features.size
            arrays = kind.unpacked(one["arrays"], n_rows) if state["is_shrunk"] else one["arrays"]
            arrays = kind.loaded_arrays(arrays, n_rows)
            branches[name] = kind(arrays, one["input"], one["factor"])
        model = cls(TASKS[state["task"]], inputs, branches, state["is_seen"], state["offset"])
        model.totals = WeightTotals(*state["totals"])
        model.n_seen, model.n_fitted = state["n_seen"], state["n_fitted"]
        model.n_texts, model.is_shrunk = state["n_texts"], state["is_shrunk"]
        model.rates = state["rates"] and TextRates.from_state(state["rates"])
        model.empty_offsets, model.kept_share = state["empty_offsets"], state["kept_share"]
        model.words.add(Vocabulary.from_plain(state["words"]).tokens())
        return model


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

    def known_shares(self, texts: Array) -> Array:
        shares: Array = next(iter(self._renumbered.values())).known_shares()[texts]
        return shares

    def commit(self, undo: Undo) -> None:
        model, targets = self._model, self._targets
        for name, featurizer in model.inputs.items():
            n_known = featurizer.features.size
            rows = featurizer.add(self._batches[name], self._chosen[name], undo)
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
        n_texts = Corpus(*batch.bags[2:4]).text_counts(batch.n_words)[: len(words.spans)]
        hashes = text_hashes(words.chars, np.append(0, words.spans[:, 1]))
        n_shared = np.count_nonzero(n_texts >= max(self._min_count, 2))
        shared = np.lexsort((hashes, -n_texts))[:n_shared]
        undo.append(partial(self._model.words.truncate, self._model.words.size))
        self._model.words.add(words._replace(spans=words.spans[shared]))
