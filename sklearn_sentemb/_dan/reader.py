"""From texts to samples, and from their features to a model's rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from .._kernels.bags import ABSENT
from .._kernels.lookup import Index
from .._text.batch import Batch
from .._text.containers import Text
from .._text.corpus import Corpus
from .._text.lookups.base import Match
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Segmenter
from .._text.tokens import Tokens
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import read_only
from .._utils.stored import State
from .._utils.typing import Array
from .._vectors.word_vectors import WordVectors
from .sample import Range, Sample, collect


class _Keys(VocabularyBuilder):
    """A vocabulary that is searched while it grows."""

    def find(self, tokens: Tokens) -> Array:
        chars, offsets, slots = (read_only(array, array.dtype) for array in self._index)
        return Vocabulary(Index(chars, offsets, slots)).find(tokens)


def _hashed(batch: Batch) -> Match:
    """Let each token's hash be its id. It needs no vocabulary, and is no character's number."""
    tokens = batch.tokens()
    return Match(Corpus(_Keys().find(tokens), tokens.offsets), tokens=tokens)


@dataclass
class Reader:
    """Cuts texts as a table does, or else into words of its own."""

    ngram_range: Range
    char_range: Range | None = None
    table: WordVectors | None = None
    is_frozen: bool = False  # Whether tokens that have a vector go without a learnt row.
    numbering: WordLookup | None = None  # Models of format 1 gave their words ids, not hashes.
    features: _Keys = field(default_factory=_Keys)  # One for each row.
    words: _Keys = field(default_factory=_Keys)

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        """Do the steps that need Python, and return the rest, which any thread may call."""
        lookup = self.table._lookup if self.table else self.numbering
        if lookup is None:
            return partial(_hashed, Batch(texts, tokenizer))
        return lookup.prepare(texts, tokenizer)

    def read(self, matches: Iterable[Match]) -> Sample:
        rows = self.table._rows if self.table else None
        sample = collect(matches, self.ngram_range, self.char_range, rows)
        return sample.with_rows(np.maximum(self.features.find(sample.features), ABSENT))

    def tally(self, sample: Sample) -> Array:
        """The number of unknown tokens, and of all tokens."""
        if self.table:
            return sample.tally
        is_unknown = self.words.find(sample.words)[sample.bags.words] < 0
        return np.array([np.count_nonzero(is_unknown), len(is_unknown)])

    def choose(self, sample: Sample, weights: Array, min_count: int) -> Array:
        """The features that some weighted texts train: known ones, and those frequent enough."""
        counts, _ = sample.count(weights)
        is_chosen = counts >= np.where(sample.rows == ABSENT, min_count, 1)
        if self.is_frozen:
            is_chosen &= sample.table_rows == ABSENT
        return np.flatnonzero(is_chosen)

    def admit(self, sample: Sample, chosen: Array, weights: Array, min_count: int) -> None:
        """Remember the chosen features, new ones in their order, and the frequent words."""
        _, counts = sample.count(weights)
        by_frequency = np.argsort(-counts, kind="stable")
        self.words.add(_some(sample.words, by_frequency[: np.count_nonzero(counts >= min_count)]))
        self.features.add(_some(sample.features, chosen[sample.rows[chosen] == ABSENT]))

    def to_state(self) -> State:
        return {
            "ngram_range": list(self.ngram_range),
            "char_ngram_range": list(self.char_range) if self.char_range else None,
            "table": self.table,
            "is_frozen": self.is_frozen,
            "numbering": self.numbering.vocabulary.to_plain() if self.numbering else None,
            "features": self.features.build().to_plain(),
            "words": self.words.build().to_plain(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        ngram_range, char_range = as_range(state["ngram_range"]), state["char_ngram_range"]
        reader = cls(ngram_range, char_range and as_range(char_range))
        reader.table, reader.is_frozen = state["table"], state["is_frozen"]
        if state["numbering"]:
            reader.numbering = WordLookup(Vocabulary.from_plain(state["numbering"]))
        reader.features.add(Vocabulary.from_plain(state["features"]).tokens())
        reader.words.add(Vocabulary.from_plain(state["words"]).tokens())
        return reader


def as_range(pair: Iterable[int]) -> Range:
    shortest, longest = pair
    return int(shortest), int(longest)


def _some(tokens: Tokens, index: Array) -> Tokens:
    return tokens._replace(spans=tokens.spans[index])
