"""The look-up of fastText: words, and for any other token its character n-grams."""

from typing import Any

import numpy as np

from ..._utils.stored import State
from ..._utils.threads import cached_property
from ..batch import Batch
from ..char_ngrams import CharNgrams
from ..characters import lower_cases
from ..vocabulary import Vocabulary
from .base import Lookup, Match
from .words import Phrases, WordLookup

_CHARACTERS_JUDGED = 2**16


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
        if batch.rules is not None and self.is_cased:
            as_written = batch.rules._spelling._replace(lowercase=False)
            unknown = as_written.fold(unknown._replace(folded=unknown.chars).keys())
        parts = self.ngrams.of(unknown.keys() if batch.rules else unknown)
        return match._replace(parts=parts._replace(ids=parts.ids + len(self.vocabulary)))

    def head(self, n_words: int) -> tuple[Lookup, Any]:
        head = SubwordLookup(self.vocabulary.head(n_words), self.ngrams, self.phrases)
        head.is_cased = self.is_cased
        return head, np.r_[:n_words, len(self.vocabulary) : self.n_rows]

    def to_state(self) -> State:
        return {**super().to_state(), "ngrams": list(self.ngrams), "is_cased": self.is_cased}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        lookup = cls(Vocabulary.from_arrays(state), CharNgrams(*state["ngrams"]), state["phrases"])
        lookup.is_cased = state["is_cased"]
        return lookup
