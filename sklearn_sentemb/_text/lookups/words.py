"""The look-up of a list of words, which follows their case, contractions and Chinese words."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._kernels.lookup import match
from ..._utils.stored import State
from ..batch import Batch
from ..characters import kinds
from ..containers import Text
from ..corpus import Corpus
from ..tokenizer import Segmenter
from ..vocabulary import Vocabulary
from .base import Lookup, Match


class WordLookup(Lookup):
    kind = "words"

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, Batch(texts, tokenizer))

    def _match(self, batch: Batch) -> Match:
        tokens, rules = batch.tokens(keep_runs=True), batch.rules
        if rules is None:
            return Match(Corpus(self.vocabulary.find(tokens), tokens.offsets), tokens=tokens)
        most = len(tokens.chars)
        ids, spans = np.empty(most, np.int32), np.empty((most, 2), np.int64)
        offsets = np.zeros(len(tokens.offsets), np.int64)
        lexicon = self.vocabulary.lexicon(bool(rules.lowercase))
        match(lexicon, *tokens, kinds(), rules._has_own_cuts, ids, spans, offsets)
        tokens = tokens._replace(spans=spans[: offsets[-1]], offsets=offsets)
        ids = ids[: offsets[-1]]
        if rules.stop_words is not None:
            keep = rules._is_wanted(tokens)  # Matching has cut new tokens.
            tokens, ids = tokens.select(keep), ids[keep]
        return Match(Corpus(ids, tokens.offsets), tokens=tokens)

    def head(self, n_words: int) -> tuple[Lookup, Any]:
        words = [self.vocabulary.word(row) for row in range(n_words)]
        return WordLookup(Vocabulary.of(words)), slice(n_words)

    def to_state(self) -> State:
        return self.vocabulary.to_arrays()

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(Vocabulary.from_arrays(state))
