"""The look-up of a list of words, which follows their case, compounds and Chinese words."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, cast

import numpy as np

from ..._kernels.jit import unchecked
from ..._kernels.lookup import Lexicon, match
from ..._kernels.read import ReadSettings, new_reading_scratch, read_ids
from ..._kernels.tokens import LONGEST_FORM, lower_titles
from ..._utils.arrays import Array, State, read_only
from ..characters import to_code_points
from ..containers import Text
from ..phrases import join_pairs, pairs_of, spaced
from ..tokenizer import Batch, CompiledTokenizer, Segmenter, as_compiled
from ..tokens import Corpus, Tokens
from ..vocabulary import Vocabulary
from .base import Lookup, Match, ShortReader

# Where "new york" finds the word `new_york`. Under "none" it does nowhere, and under "given" in raw
# text. Under "learnt" it also does in lists of tokens and across stop words, as in training.
Phrases = Literal["none", "given", "learnt"]
_Reading = tuple[CompiledTokenizer, Lexicon, ReadSettings]


class WordLookup(Lookup):
    kind = "words"

    def __init__(self, vocabulary: Vocabulary, phrases: Phrases = "given") -> None:
        super().__init__(vocabulary)
        self.phrases = phrases

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, Batch(texts, tokenizer))

    def _reading(self, tokenizer: Segmenter) -> _Reading | None:
        """What `read_ids` needs, if it can do the whole job."""
        compiled = as_compiled(tokenizer)
        if compiled is None or compiled.stop_words is not None or self.has_parts:
            return None
        if compiled.segmenter == "wordpiece":  # The kernel would not cut long words short.
            return None
        spelling = compiled.spelling
        flags = compiled.mode(keep_runs=True), compiled.is_divisible, self.phrases != "none"
        settings = ReadSettings(spelling.kinds, spelling.forms, *flags, compiled.lowers_titles)
        return compiled, self.vocabulary.lexicon(spelling), settings

    def _prepare_ids(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        if not isinstance(texts[0], str) or (reading := self._reading(tokenizer)) is None:
            return self.prepare(texts, tokenizer)
        compiled, lexicon, settings = reading
        chars, bounds = compiled.pack(cast(list[str], texts))

        def read() -> Match:
            ids, offsets = np.empty(len(chars), np.int32), np.zeros(len(bounds), np.int64)
            scratch = new_reading_scratch(int(np.diff(bounds).max()))
            read_ids(lexicon, settings, chars, bounds, *scratch, ids, offsets)
            return Match(Corpus(ids[: offsets[-1]], offsets))

        return read

    def short_reader(self, tokenizer: Segmenter, found: Corpus) -> ShortReader | None:
        if (reading := self._reading(tokenizer)) is None:
            return None
        compiled, lexicon, settings = reading
        if compiled.segmenter not in (None, "whitespace"):
            return None
        normalise, room = compiled.spelling.normalise, len(found.ids)
        bounds, arrays = np.zeros(2, np.int64), (*new_reading_scratch(room), *found)
        direct = unchecked(read_ids, lexicon, settings)

        def read(text: str) -> bool:
            text = text if text.isascii() else normalise(text)
            bounds[1] = length = len(text)
            if length <= room:
                direct(to_code_points(text), bounds, *arrays)
            return length <= room

        return read

    def _match(self, batch: Batch) -> Match:
        tokens = batch.tokens_to_match()
        if batch.compiled is not None:
            tokens, ids = self._follow(batch.compiled, tokens)
        else:
            if self.phrases == "learnt":
                tokens = spaced(tokens)
                tokens = join_pairs(tokens, self.vocabulary.find(pairs_of(tokens)) >= 0)
            ids = self.vocabulary.find(tokens)
        return Match(Corpus(ids, tokens.offsets), tokens=tokens)

    def _follow(self, compiled: CompiledTokenizer, tokens: Tokens) -> tuple[Tokens, Array]:
        """Cut and join a tokenizer's tokens into the table's words."""
        spelling, most, as_written = compiled.spelling, len(tokens.chars), tokens.chars
        if compiled.lowers_titles:
            lower_titles(*tokens, spelling.kinds, lowered := as_written.copy())
            tokens = tokens._replace(chars=read_only(lowered, np.uint32))
        lexicon = self.vocabulary.lexicon(spelling)
        ids, spans = np.empty(most, np.int32), np.empty((most, 2), np.int64)
        offsets = np.zeros(len(tokens.offsets), np.int64)
        key = np.empty(LONGEST_FORM * (most + 1), np.uint32)
        match(lexicon, *tokens, spelling.kinds, compiled.is_divisible, key, ids, spans, offsets)
        tokens = tokens._replace(spans=spans[: offsets[-1]], offsets=offsets)
        ids = ids[: offsets[-1]]
        tokens, ids = self.vocabulary.join(tokens, ids, spelling, self.phrases != "none")
        if compiled.stop_words is not None:
            keep = compiled.is_wanted(tokens)
            tokens, ids = tokens.select(keep), ids[keep]
            if self.phrases == "learnt":
                tokens, ids = self.vocabulary.join(tokens, ids, spelling)
        return tokens._replace(chars=as_written), ids

    def head(self, n_words: int) -> tuple[Lookup, Any]:
        return WordLookup(self.vocabulary.head(n_words), self.phrases), slice(n_words)

    def to_state(self) -> State:
        return {**self.vocabulary.to_state(), "phrases": self.phrases}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(Vocabulary.from_state(state), state["phrases"])


class WordListLookup(WordLookup):
    """It stores its words without their hash index, and hashes them again when it is opened."""

    kind = "word list"

    def to_state(self) -> State:
        return self.vocabulary.to_plain()

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(Vocabulary.from_plain(state))
