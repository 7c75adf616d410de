"""The look-up of a list of words, which follows their case, compounds and Chinese words."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from ..._kernels.fold import LONGEST_FORM
from ..._kernels.lookup import match
from ..._utils.stored import State
from ..._utils.typing import Array
from ..batch import Batch
from ..containers import Text
from ..corpus import Corpus
from ..phrases import join_pairs, pairs_of, spaced
from ..tokenizer import Segmenter, Tokenizer
from ..tokens import Tokens
from ..vocabulary import Vocabulary
from .base import Lookup, Match

# Where "new york" finds `new_york`: nowhere, since training did not join them; in raw text; or,
# as in training, in lists of tokens and across stop words too.
Phrases = Literal["none", "given", "learnt"]


class WordLookup(Lookup):
    kind = "words"

    def __init__(self, vocabulary: Vocabulary, phrases: Phrases = "given") -> None:
        super().__init__(vocabulary)
        self.phrases = phrases

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, Batch(texts, tokenizer))

    def _match(self, batch: Batch) -> Match:
        tokens = batch.tokens_to_match()
        if batch.rules is not None:
            tokens, ids = self._follow(batch.rules, tokens)
        else:
            if self.phrases == "learnt":
                tokens = spaced(tokens)
                tokens = join_pairs(tokens, self.vocabulary.find(pairs_of(tokens)) >= 0)
            ids = self.vocabulary.find(tokens)
        return Match(Corpus(ids, tokens.offsets), tokens=tokens)

    def _follow(self, rules: Tokenizer, tokens: Tokens) -> tuple[Tokens, Array]:
        """Cut and join a tokenizer's tokens into the table's words."""
        spelling, most = rules._spelling, len(tokens.chars)
        lexicon = self.vocabulary.lexicon(spelling)
        ids, spans = np.empty(most, np.int32), np.empty((most, 2), np.int64)
        offsets = np.zeros(len(tokens.offsets), np.int64)
        key = np.empty(LONGEST_FORM * (most + 1), np.uint32)
        match(lexicon, *tokens, spelling.kinds, rules._has_own_cuts, key, ids, spans, offsets)
        tokens, ids = (
            tokens._replace(spans=spans[: offsets[-1]], offsets=offsets),
            ids[: offsets[-1]],
        )
        tokens, ids = self.vocabulary.join(tokens, ids, spelling, self.phrases != "none")
        if rules.stop_words is not None:
            keep = rules._is_wanted(tokens)
            tokens, ids = tokens.select(keep), ids[keep]
            if self.phrases == "learnt":
                return self.vocabulary.join(tokens, ids, spelling)
        return tokens, ids

    def head(self, n_words: int) -> tuple[Lookup, Any]:
        return WordLookup(self.vocabulary.head(n_words), self.phrases), slice(n_words)

    def to_state(self) -> State:
        return {**self.vocabulary.to_arrays(), "phrases": self.phrases}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(Vocabulary.from_arrays(state), state.get("phrases", "given"))
