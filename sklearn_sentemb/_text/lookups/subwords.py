"""The look-up of fastText: words, and for any other token its hashed character n-grams."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.ngrams import bracket, hash_subwords
from ..._utils.arrays import Array, State, offsets_of, read_only
from ..._utils.threads import cached_property
from ..characters import lower_cases
from ..tokenizer import Batch
from ..tokens import Corpus, Tokens
from ..vocabulary import Vocabulary
from .base import Lookup, Match
from .words import Phrases, WordLookup

LONGEST_NGRAM = 64

_CHARACTERS_JUDGED = 2**16


class CharNgrams(NamedTuple):
    shortest: int
    longest: int
    n_buckets: int

    def of(self, words: Tokens) -> Corpus:
        """The buckets of each word."""
        data = np.empty(4 * int(words.lengths.sum()) + 2 * len(words.spans), np.uint8)
        bounds = np.zeros(len(words.spans) + 1, np.int64)
        bracket(words.folded, words.spans, data, bounds)
        return self._hash(data[: bounds[-1]], bounds)

    def of_bytes(self, words: Sequence[bytes]) -> Corpus:
        """The same for words as a file has them, which need not be valid UTF-8."""
        data = np.frombuffer(b"".join(b"<%s>" % word for word in words), np.uint8)
        return self._hash(data, offsets_of(len(word) + 2 for word in words))

    def _hash(self, data: Array, bounds: Array) -> Corpus:
        buckets = np.empty(len(data) * (self.longest - self.shortest + 1), np.int32)
        offsets = np.zeros(len(bounds), np.int64)
        hash_subwords(read_only(data, np.uint8), bounds, *self, buckets, offsets)
        return Corpus(buckets[: offsets[-1]], offsets)

    def checked(self) -> "CharNgrams":
        if not (1 <= self.shortest <= self.longest <= LONGEST_NGRAM and 0 < self.n_buckets < 2**31):
            raise ValueError(
                f"n-grams of {self.shortest} to {self.longest} characters in {self.n_buckets:,} "
                f"buckets are impossible, or past the limit of {LONGEST_NGRAM} characters."
            )
        return CharNgrams(*map(int, self))


class SubwordLookup(WordLookup):
    """The buckets' rows follow the words'. A word's row already holds its n-grams' share."""

    kind, has_parts = "subwords", True

    def __init__(
        self, vocabulary: Vocabulary, ngrams: CharNgrams, phrases: Phrases = "given"
    ) -> None:
        super().__init__(vocabulary, phrases)
        self.ngrams = ngrams.checked()

    @property
    def n_rows(self) -> int:
        return len(self.vocabulary) + self.ngrams.n_buckets

    @cached_property
    def is_cased(self) -> bool:
        """Whether its n-grams have met capitals, as far as its first words tell."""
        chars = self.vocabulary.index.chars[:_CHARACTERS_JUDGED]
        return bool((lower_cases()[chars] != chars).any())

    def _match(self, batch: Batch) -> Match:
        match = super()._match(batch)
        assert match.tokens is not None
        unknown = match.tokens.select(match.corpus.ids < 0)
        if batch.compiled is not None and self.is_cased:
            as_written = replace(batch.compiled.spelling, lowercase=False)
            unknown = as_written.fold(unknown._replace(folded=unknown.chars).keys())
        parts = self.ngrams.of(unknown.keys() if batch.compiled else unknown)
        return match._replace(parts=parts._replace(ids=parts.ids + len(self.vocabulary)))

    def head(self, n_words: int) -> tuple[Lookup, Any]:
        head = SubwordLookup(self.vocabulary.head(n_words), self.ngrams, self.phrases)
        head.is_cased = self.is_cased
        return head, np.r_[:n_words, len(self.vocabulary) : self.n_rows]

    def to_state(self) -> State:
        return {**super().to_state(), "ngrams": list(self.ngrams), "is_cased": self.is_cased}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        lookup = cls(Vocabulary.from_state(state), CharNgrams(*state["ngrams"]), state["phrases"])
        lookup.is_cased = state["is_cased"]
        return lookup
