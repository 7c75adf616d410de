"""Learn a vocabulary from texts, and keep them as its ids."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array, read_only
from .._utils.errors import NothingToLearn
from .._utils.threads import thread_map
from .containers import Texts
from .tokenizer import Segmenter, tokenize
from .tokens import Corpus, Tokens
from .vocabulary import Vocabulary, VocabularyBuilder, distinct, token_hashes

MEMORY_BYTES = 2**26  # A longer array of ids or offsets moves to a temporary file.
MOST_WORDS = 2**22  # Beyond this many distinct tokens, the rarer half is forgotten.


def spool(parts: Iterable[Corpus]) -> Corpus:
    """Concatenate in bounded memory."""
    ids, offsets = Corpus.concatenate(parts, MEMORY_BYTES)
    return Corpus(read_only(ids, np.int32), read_only(offsets, np.int64))


class Counted(NamedTuple):
    vocabulary: Vocabulary
    counts: Array
    corpus: Corpus  # Without the tokens that the vocabulary lacks.


class TokenCounter:
    """Counts the tokens that `read` yields. Only a corpus of very many words is read again."""

    def __init__(self, read: Callable[[], Iterator[Tokens]], n_jobs: int | None = None) -> None:
        self._read, self._n_jobs = read, n_jobs
        self._builder = VocabularyBuilder()
        self._counts = np.zeros(0, np.int64)
        self._has_forgotten = False
        self._corpus = spool(thread_map(self._count, read(), n_jobs, one_at_a_time=True))
        self.n_tokens = len(self._corpus.ids)

    def check_has_tokens(self) -> None:
        if not self.n_tokens:
            raise NothingToLearn("There is nothing to learn from: no text has any token.")

    def _count(self, tokens: Tokens) -> Corpus:
        if self._builder.size > MOST_WORDS:
            self._forget_rare_words()
        ids = self._builder.add(tokens)
        if self._builder.size > len(self._counts):
            self._counts = np.pad(self._counts, (0, self._builder.size))
        np.add.at(self._counts, ids, 1)
        return Corpus(ids, tokens.offsets)

    def _by_frequency(self) -> Array:
        """Ties are broken by hash. In order of appearance, rare words would reveal the texts."""
        hashes = token_hashes(self._builder.words())
        return np.lexsort((hashes, -self._counts[: self._builder.size]))

    def _forget_rare_words(self) -> None:
        kept = self._by_frequency()[: MOST_WORDS // 2]
        words, self._builder = self._builder.words().take(kept), VocabularyBuilder()
        self._builder.add(words)
        self._counts, self._has_forgotten = self._counts[kept], True

    def ranked(self) -> tuple[Tokens, Array]:
        """The distinct tokens, the most frequent first, and their counts."""
        order = self._by_frequency()
        return self._builder.words().take(order), self._counts[order]

    def select(self, min_count: int, min_df: int = 1) -> Counted:
        """Keep the words that occur `min_count` times, and in `min_df` texts."""
        words, counts = self.ranked()
        if counts[0] < min_count:
            raise ValueError(
                f"No word reaches min_count={min_count}: the most frequent one occurs "
                f'{counts[0]} times. Lower min_count, or leave it at "auto".'
            )
        counted = self.keep(distinct(words.select(counts >= min_count))[0])
        if not len((counted := self.in_enough_texts(counted, min_df)).vocabulary):
            raise ValueError(f"No word is in min_df={min_df} texts. Lower min_df.")
        return counted

    def in_enough_texts(self, counted: Counted, min_df: Any) -> Counted:
        """`min_df` is a number of texts, or one for each word."""
        if np.max(min_df, initial=1) == 1:
            return counted
        is_kept = counted.corpus.text_counts(len(counted.vocabulary)) >= min_df
        return self.keep(distinct(counted.vocabulary.tokens().select(is_kept))[0])

    def keep(self, vocabulary: Vocabulary) -> Counted:
        counts = np.zeros(len(vocabulary), np.int64)
        if self._has_forgotten:  # The ids and counts from before a pruning mean nothing now.
            return Counted(vocabulary, counts, spool(self._read_again(vocabulary, counts)))
        numbers = vocabulary.find(self._builder.words())
        counts[numbers[numbers >= 0]] = self._counts[: len(numbers)][numbers >= 0]

        def renumbered(part: Corpus) -> Corpus:
            return Corpus(numbers.take(part.ids), part.offsets).known()

        parts = thread_map(renumbered, self._corpus.parts(), self._n_jobs)
        return Counted(vocabulary, counts, spool(parts))

    def _read_again(self, vocabulary: Vocabulary, counts: Array) -> Iterator[Corpus]:
        for tokens in self._read():
            part = Corpus(vocabulary.find(tokens), tokens.offsets).known()
            np.add.at(counts, part.ids, 1)
            yield part


class WordCounter(TokenCounter):
    """Counts a tokenizer's tokens."""

    def __init__(self, texts: Texts, tokenizer: Segmenter, n_jobs: int | None) -> None:
        super().__init__(partial(tokenize, texts, tokenizer, n_jobs), n_jobs)
        self.check_has_tokens()
