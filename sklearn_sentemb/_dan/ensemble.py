"""Branches whose scores are added, and the inputs that they read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from .._features.hashes import unigram_hashes
from .._features.terms import FeatureBatch, Featurizer
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Segmenter
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import Array, State
from .._vectors.rows import Rows
from .._vectors.table import Table
from .._vectors.word_vectors import WordVectors, wrap
from .branch import CLASSES, TAGS, TASKS, Branch, Task, WeightTotals
from .deep import DeepBranch
from .linear import NgramBranch
from .rare_classes import rarity_bonuses
from .rates import TextRates
from .table import TableBranch

Batches = dict[str, FeatureBatch]  # The same texts, as each of a model's inputs reads them.

# An input and a branch for a frame's cells alone. Naive-Bayes weights make the training texts seem
# more telling than new ones are, so the linear branch leaves the cells too little weight.
CELLS = "cells"
_CELLS_FACTOR = 0.4

_KINDS = {"deep": DeepBranch, "linear": NgramBranch, CELLS: NgramBranch, "table": TableBranch}
_PRIOR_TEXTS = 15  # A classifier of so many texts gives half the log-odds that calibration found.
NEVER = -50.0  # The log-odds of a tag that no row had.


class Scored(NamedTuple):
    scores: Array
    is_rated: Array  # Whether a row is frequent or empty, and so has a mean target.
    known_shares: Callable[[], Array]  # Of each row's words and word n-grams.

    def take(self, rows: slice) -> "Scored":
        return Scored(self.scores[rows], self.is_rated[rows], lambda: self.known_shares()[rows])


@dataclass
class Ensemble:
    """The score is `biases` plus the sum of each branch's scores times its factor.

    Frequent and empty texts are the exceptions.
    """

    task: Task
    inputs: dict[str, Featurizer]
    branches: dict[str, Branch]
    is_seen: Array  # Whether any row had each output.
    class_sizes: Array  # In rows. They are 0 for numbers, and under a `class_weight`.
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
        has_words = all(one.ngram_range[0] == 1 for one in inputs.values())
        rates = TextRates.new(n_outputs) if has_words else None
        is_seen, sizes = np.zeros(n_outputs, bool), np.zeros(n_outputs)
        return cls(task, inputs, branches, is_seen, sizes, rates=rates)

    def copy(self) -> Self:
        """A model whose fields can be replaced. It shares the arrays and the indexes."""
        return replace(self, branches={name: replace(one) for name, one in self.branches.items()})

    def with_new_classes(self, places: Array) -> Self:
        grown = replace(
            self,
            branches={name: one.with_new_classes(places) for name, one in self.branches.items()},
            is_seen=np.insert(self.is_seen, places, False),
            class_sizes=np.insert(self.class_sizes, places, 0),
            rates=self.rates and self.rates.with_new_classes(places),
            empty_offsets={k: np.insert(one, places, 0) for k, one in self.empty_offsets.items()},
        )
        if self.task is TAGS:
            grown.deep.start_new_tags(len(places))
        return grown

    @property
    def main_input(self) -> str:
        """The one that has the word n-grams."""
        return "words" if "words" in self.inputs else "table"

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
        return 1 / (1 + _PRIOR_TEXTS / self.n_texts) if self.task is CLASSES else 1

    @property
    def bonuses(self) -> Array:
        """A tag competes with no other, so a rare one needs none."""
        return rarity_bonuses(self.class_sizes) * (self.task is CLASSES)

    @property
    def biases(self) -> Array:
        return np.asarray(self.offset + self.bonuses)

    def branches_on(self, name: str) -> list[Branch]:
        return [branch for branch in self.branches.values() if branch.input == name]

    def factor_of(self, branch: Branch) -> float:
        return float(self.confidence * branch.factor)

    def scored(self, batches: Batches, texts: Array) -> Scored:
        scores, main = self.summed_scores(batches, texts), batches[self.main_input]
        is_rated = self.overwrite(scores, main.sizes[texts] == 0, lambda: main.stable_keys[texts])
        return Scored(scores, is_rated, lambda: main.known_shares()[texts])

    def overwrite(self, scores: Array, is_empty: Array, find_keys: Callable[[], Array]) -> Array:
        """Make the exceptions, and return which rows got a mean target."""
        if self.rates:
            self.rates.overwrite(scores, self.task, is_empty, find_keys)
        if self.task is TAGS and np.count_nonzero(self.is_seen) < len(self.is_seen):
            scores[:, ~self.is_seen] = NEVER
        return is_empty if self.rates else np.zeros_like(is_empty)

    def summed_scores(self, batches: Batches, texts: Array) -> Array:
        scores = np.tile(self.biases, (len(texts), 1))
        for branch in self.branches.values():
            scores += self.factor_of(branch) * branch.scores(batches[branch.input], texts)
        for column, is_empty in batches[self.main_input].empty_texts.items():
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
        vectors = batch.char_ngram_counts() @ of_features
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
            "class_sizes": self.class_sizes,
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
        outputs = state["is_seen"], state["class_sizes"], state["offset"]
        ensemble = cls(TASKS[state["task"]], inputs, branches, *outputs)
        ensemble.totals = WeightTotals(*state["totals"])
        ensemble.n_seen, ensemble.n_fitted = state["n_seen"], state["n_fitted"]
        ensemble.n_texts, ensemble.is_shrunk = state["n_texts"], state["is_shrunk"]
        ensemble.rates = state["rates"] and TextRates.from_state(state["rates"])
        ensemble.empty_offsets, ensemble.kept_share = state["empty_offsets"], state["kept_share"]
        ensemble.words.add(Vocabulary.from_plain(state["words"]).tokens())
        return ensemble
