"""From batches of texts to token ids."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._kernels.lookup import match
from .._utils.threads import thread_map
from .._utils.typing import Array
from .._utils.warn import warn
from ..exceptions import UnknownTokensWarning
from .characters import kinds
from .containers import Texts, batches
from .tokenizer import Segmenter, Tokenizer, call_tokenizer
from .tokens import Tokens, kept_offsets
from .vocabulary import Vocabulary

Result = TypeVar("Result")


class Corpus(NamedTuple):
    """Text i is `ids[offsets[i] : offsets[i + 1]]`. A negative id is an unknown token's hash."""

    ids: Array
    offsets: Array

    @property
    def n_texts(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def known(self) -> "Corpus":
        keep = self.ids >= 0
        return Corpus(self.ids[keep], kept_offsets(self.offsets, keep))

    @classmethod
    def concatenate(cls, parts: list["Corpus"]) -> "Corpus":
        ids = np.concatenate([np.empty(0, np.int32), *(part.ids for part in parts)])
        return cls(ids, np.concatenate([[0], *(part.lengths for part in parts)]).cumsum())


class Batch:
    """Some texts, packed by Python in the calling thread, for kernels to cut in any thread."""

    def __init__(self, texts: list[Any], tokenizer: Segmenter, start: int = 0) -> None:
        self.rows = slice(start, start + len(texts))
        self._rules: Tokenizer | None = None
        if not isinstance(texts[0], str):
            self._verbatim = Tokens.listed(texts)
        elif type(tokenizer) is Tokenizer:
            self._rules, self._packed = tokenizer, tokenizer._pack(texts)
        else:
            tokens = [call_tokenizer(tokenizer, text) if text else [] for text in texts]
            self._verbatim = Tokens.listed(tokens)

    def tokens(self, keep_runs: bool = False) -> Tokens:
        return self._rules._split(*self._packed, keep_runs) if self._rules else self._verbatim

    def match(self, vocabulary: Vocabulary) -> tuple[Tokens, Array]:
        """The tokens as the vocabulary would have them, and their ids."""
        tokens, rules = self.tokens(keep_runs=True), self._rules
        if rules is None:
            return tokens, vocabulary.find(tokens)
        most = len(tokens.chars)
        ids, spans = np.empty(most, np.int32), np.empty((most, 2), np.int64)
        offsets = np.zeros(len(tokens.offsets), np.int64)
        lexicon = vocabulary.lexicon(bool(rules.lowercase))
        match(lexicon, *tokens, kinds(), rules._has_own_cuts, ids, spans, offsets)
        tokens, ids = (
            tokens._replace(spans=spans[: offsets[-1]], offsets=offsets),
            ids[: offsets[-1]],
        )
        if rules.stop_words is None:
            return tokens, ids
        keep = rules._is_wanted(tokens)  # Matching has cut new tokens.
        return tokens.select(keep), ids[keep]

    def encode(self, vocabulary: Vocabulary) -> Corpus:
        tokens, ids = self.match(vocabulary)
        return Corpus(ids, tokens.offsets)


def map_batches(
    function: Callable[[Batch], Result], texts: Texts, tokenizer: Segmenter, n_jobs: int | None
) -> Iterator[Result]:
    def numbered() -> Iterator[Batch]:
        start = 0
        for group in batches(texts):
            yield Batch(group, tokenizer, start)
            start += len(group)

    return thread_map(function, numbered(), n_jobs)


def encode(
    texts: Texts, tokenizer: Segmenter, vocabulary: Vocabulary, n_jobs: int | None
) -> Corpus:
    parts = map_batches(lambda batch: batch.encode(vocabulary), texts, tokenizer, n_jobs)
    return Corpus.concatenate(list(parts))


def count_unknown(corpus: Corpus) -> tuple[int, int]:
    """The number of unknown tokens, and of all tokens."""
    return int(np.count_nonzero(corpus.ids < 0)), len(corpus.ids)


def warn_if_mostly_unknown(unknown: int, total: int) -> None:
    if 2 * unknown > total:
        warn(
            f"{unknown} of {total} tokens are unknown to the model. Check that the language and "
            "the tokenizer are those of its vocabulary.",
            UnknownTokensWarning,
        )
