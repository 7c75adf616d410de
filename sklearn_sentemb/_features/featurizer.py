"""From texts to batches of features, and from those features to a model's rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from .._text.batch import Batch
from .._text.containers import Text
from .._text.corpus import Corpus
from .._text.lookups.base import Match
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Segmenter
from .._text.vocabulary import Vocabulary, token_hashes
from .._utils.stored import State
from .._utils.typing import Array
from .._vectors.word_vectors import WordVectors
from .batch import FeatureBatch, collect
from .hashing import HashIndex, Range, unigram_hashes


def hashed_tokens(batch: Batch) -> Match:
    """Give each token its negative hash as an id, so that it differs from every character."""
    tokens = batch.tokens()
    return Match(Corpus(token_hashes(tokens), tokens.offsets), tokens=tokens)


@dataclass
class Featurizer:
    """Cuts texts as a table does, or else into words of its own."""

    ngram_range: Range
    char_range: Range | None = None
    table: WordVectors | None = None
    is_frozen: bool = False  # Whether tokens that have a vector go without a learnt row.
    numbering: WordLookup | None = None  # Ids for words, where hashes are not their ids.
    features: HashIndex = field(default_factory=HashIndex)  # One for each learnt row.

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        """Do the steps that need Python, and return the rest, which any thread may call."""
        lookup = self.table._lookup if self.table else self.numbering
        if lookup is None:
            return partial(hashed_tokens, Batch(texts, tokenizer))
        return lookup.prepare(texts, tokenizer)

    def read(self, matches: Iterable[Match]) -> FeatureBatch:
        rows = self.table._rows if self.table else None
        batch = collect(matches, self.ngram_range, self.char_range, rows)
        return batch.with_rows(self.features.find(batch.hashes))

    def count_unknown(self, match: Match) -> Array:
        """The number of unknown tokens, and of all tokens."""
        if self.table:
            return match.tally()
        if self.ngram_range[0] > 1:  # Single words are no features, so none can be told unknown.
            return np.zeros(2, int)
        rows = self.features.find(unigram_hashes(match.corpus.ids))
        return np.array([np.count_nonzero(rows < 0), len(rows)])

    def to_state(self, order: Array) -> State:
        """`order` lists the learnt rows as they are to be stored."""
        return {
            "ngram_range": list(self.ngram_range),
            "char_ngram_range": list(self.char_range) if self.char_range else None,
            "table": self.table,
            "is_frozen": self.is_frozen,
            "numbering": self.numbering.vocabulary.to_plain() if self.numbering else None,
            "hashes": self.features.hashes[order],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        char_range, numbering = state["char_ngram_range"], state["numbering"]
        return cls(
            as_range(state["ngram_range"]),
            char_range and as_range(char_range),
            state["table"],
            state["is_frozen"],
            numbering and WordLookup(Vocabulary.from_plain(numbering)),
            HashIndex(state["hashes"]),
        )


def as_range(pair: Iterable[int]) -> Range:
    shortest, longest = pair
    return int(shortest), int(longest)
