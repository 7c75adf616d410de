"""All that word2vec has learnt, in a form that a small batch can change at a small cost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._text.lookups.base import Lookup
from .._text.lookups.subwords import CharNgrams, SubwordLookup
from .._text.lookups.words import Phrases, WordLookup
from .._text.tokenizer import Segmenter
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import Array, Growing, State
from .._utils.threads import cached_property
from .._vectors.rows import Rows
from .._vectors.table import Table
from .._vectors.word_vectors import WordVectors, table_of, wrap
from .huffman import Tree, checked_tree
from .prediction import SumTree, noise_weights


class Origin(NamedTuple):
    """What remains of the table that training started from, whose words come first."""

    n_words: int
    counts: Array | None
    phrases: Phrases


class Weights:
    """It starts empty, or from a table. An `Update` changes it."""

    def __init__(self, width: int, tokenizer: Segmenter | None) -> None:
        self.width, self.tokenizer = width, tokenizer
        empty = np.zeros((0, width), np.float32)
        self.vectors, self.buckets, self.outputs = Growing(empty), Growing(empty), Growing(empty)
        self.counted = Growing(np.zeros(0, np.int64))
        self.links: tuple[Growing, Growing] | None = None
        self.ngrams: CharNgrams | None = None
        self.phrases: Phrases = "none"
        self.origin: Origin | None = None
        self.lookup = WordLookup(Vocabulary.of([]))

    @classmethod
    def of(cls, table: Table, tokenizer: Segmenter | None) -> "Weights":
        lookup, weights = table.lookup, cls(table.rows.width, tokenizer)
        weights.lookup = lookup
        weights.phrases = lookup.phrases if isinstance(lookup, WordLookup) else "none"
        weights.vectors = Growing(table.rows.take(slice(table.n_words)))
        weights.counted = Growing(np.zeros(table.n_words, np.int64))
        weights.origin = Origin(table.n_words, table.counts, weights.phrases)
        if isinstance(lookup, SubwordLookup):
            weights.ngrams = lookup.ngrams
            weights.buckets = Growing(table.rows.take(slice(table.n_words, None)))
        return weights

    @property
    def counts(self) -> Array:
        """Of each word, in the texts that it was trained on."""
        return self.counted.values

    @property
    def has_words(self) -> bool:
        """False for a closed set of units, such as word pieces, which gains no rows."""
        return isinstance(self.lookup, WordLookup)

    @property
    def tree(self) -> Tree | None:
        return self.links and (self.links[0].values, self.links[1].values)

    @cached_property
    def n_tokens(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def noise(self) -> SumTree:
        return SumTree(noise_weights(self.counts))

    @cached_property
    def words(self) -> VocabularyBuilder:
        words = VocabularyBuilder()
        words.add(self.lookup.vocabulary.tokens())
        return words

    @cached_property
    def lookup(self) -> Lookup:
        if self.ngrams:
            return SubwordLookup(self.words.build(), self.ngrams, self.phrases)
        return WordLookup(self.words.build(), self.phrases)

    @cached_property
    def origin_lookup(self) -> Lookup:
        assert self.origin is not None
        if not self.has_words:
            return self.lookup
        return WordLookup(self.lookup.vocabulary.head(self.origin.n_words), self.origin.phrases)

    @cached_property
    def rows(self) -> Rows:
        """A view that is valid only until the next update."""
        if not self.ngrams:
            return Rows(self.vectors.values)
        rows = Rows(np.vstack([self.vectors.values, self.buckets.values]))
        n_words = len(self.counts)
        self.vectors, self.buckets = Growing(rows.values[:n_words]), Growing(rows.values[n_words:])
        return rows

    def snapshot(self) -> Callable[[], None]:
        """A function that restores the attributes and the words, but not the arrays' rows."""
        n_words = self.words.size
        kept = {name: value for name, value in vars(self).items() if name not in ("noise", "rows")}

        def restore() -> None:
            self.__dict__ = kept
            self.words.truncate(n_words)

        return restore

    def forget_views(self, has_new_lookup: bool) -> None:
        vars(self).pop("rows", None)
        if has_new_lookup:
            vars(self).pop("lookup", None)

    def table(self) -> WordVectors:
        """A table that no update will change."""
        rows, counts = self.rows, self.counts.copy()
        self.vectors.share()
        if self.origin and self.origin.counts is not None:
            counts[: self.origin.n_words] += self.origin.counts
        return wrap(Table(self.lookup, rows, counts, self.tokenizer))

    def to_state(self) -> State:
        return {
            "table": self.table(),
            "outputs": self.outputs.share(),
            "tree": self.links and tuple(links.share() for links in self.links),
            "origin": self.origin and self.origin._asdict(),
        }

    @classmethod
    def from_state(cls, state: State) -> "Weights":
        table = table_of(state["table"])
        weights = cls.of(table, table.tokenizer)
        weights.counted = Growing(np.array(table.counts))
        if not table.rows.file:
            weights.rows = table.rows
        weights.outputs = Growing(state["outputs"])
        if state["tree"]:
            leaf_links, node_links = checked_tree(state["tree"], table.n_words)
            weights.links = Growing(leaf_links), Growing(node_links)
        weights.origin = origin = state["origin"] and Origin(**state["origin"])
        if origin and origin.counts is not None:
            weights.counts[: origin.n_words] -= origin.counts
        return weights
