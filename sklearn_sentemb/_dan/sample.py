"""Some texts as bags of features, numbered among these texts alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from .._kernels.bags import (
    ABSENT,
    LEARNT,
    PRETRAINED,
    Bags,
    add_counts,
    add_pretrained,
    measure,
    renumber,
)
from .._text.corpus import Corpus
from .._text.lookups.base import Match
from .._text.ngrams import char_ngrams, ngrams
from .._text.tokens import Tokens
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import offsets_of, read_only
from .._utils.typing import Array
from .._vectors.rows import Rows
from .._vectors.token_vectors import TokenVectors

Range = tuple[int, int]

_WORDS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Sample:
    """Since its numbers are its own, the work on a sample never depends on a model's size."""

    bags: Bags
    features: Tokens  # The key of each feature.
    words: Tokens  # The distinct words; none if a table has cut the texts.
    vectors: Array  # The pretrained rows that `bags.places` names.
    tally: Array  # The number of tokens that a table lacks, and of all tokens.

    @cached_property
    def sizes(self) -> Array:
        """Each text's number of features."""
        sizes = np.empty(len(self.bags.ngram_offsets) - 1, np.int64)
        measure(self.bags, sizes)
        return sizes

    @property
    def rows(self) -> Array:
        """Each feature's learnt row."""
        return self.bags.places[:, LEARNT]

    @property
    def table_rows(self) -> Array:
        return self.bags.places[:, PRETRAINED]

    def with_rows(self, rows: Array) -> Self:
        places = np.column_stack([rows, self.table_rows]).astype(np.int32, copy=False)
        return replace(self, bags=self.bags._replace(places=places))

    def shrink(self, keep: Array) -> Self:
        """The sample with only the marked features. It takes over the arrays of this one."""
        bags, numbers = self.bags, np.where(keep, keep.cumsum(dtype=np.int32) - 1, ABSENT)
        renumber(bags.ngrams, bags.ngram_offsets, numbers)
        renumber(bags.spellings, bags.spelling_offsets, numbers)
        keys = VocabularyBuilder()  # A copy, which lets the others' keys go.
        keys.add(self.features._replace(spans=self.features.spans[keep]))
        return replace(self, bags=bags._replace(places=bags.places[keep]), features=keys.words())

    def count(self, weights: Array) -> tuple[Array, Array]:
        """How often each feature occurs, and each word, with a weight for each text."""
        bags = self.bags
        of_features, of_words = np.zeros(len(self.rows)), np.zeros(len(self.words.spans))
        add_counts(bags.words, bags.word_offsets, weights, of_words)
        add_counts(bags.ngrams, bags.ngram_offsets, weights, of_features)
        add_counts(bags.spellings, bags.spelling_offsets, of_words, of_features)
        return of_features, of_words

    def summed(self, texts: Array) -> Array:
        """The sum of each of some texts' pretrained vectors."""
        summed = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        add_pretrained(self.bags, texts, self.vectors, summed)
        return summed

    def spellings(self) -> sparse.csr_array:
        """How often each word has each feature among its character n-grams."""
        features, offsets = self.bags.spellings, self.bags.spelling_offsets
        shape = len(self.words.spans), len(self.rows)
        return sparse.csr_array((np.ones(len(features), np.float32), features, offsets), shape)


class _Pile:
    """A corpus that grows in place. To join the parts at the end would take twice the memory."""

    def __init__(self) -> None:
        self._ids, self._lengths = bytearray(), [np.empty(0, np.int64)]

    def add(self, ids: Array, offsets: Array) -> None:
        self._ids += ids.data
        self._lengths.append(np.diff(offsets))

    def corpus(self) -> Corpus:
        return Corpus(np.frombuffer(self._ids, np.int32), offsets_of(np.concatenate(self._lengths)))


def collect(
    matches: Iterable[Match], ngram_range: Range, char_range: Range | None, table: Rows | None
) -> Sample:
    """Make a sample of some batches. Their tokens have rows in `table`, or else are spelled."""
    features, words = VocabularyBuilder(), VocabularyBuilder()
    grams, tokens, pretrained, tally = _Pile(), _Pile(), [], np.zeros(2, int)
    for match in matches:
        keys, n_known = ngrams(match.corpus, ngram_range), features.size
        grams.add(numbers := features.add(keys), keys.offsets)
        if table is None:
            assert match.tokens is not None
            tokens.add(words.add(match.tokens), match.corpus.offsets)
        else:
            tokens.add(numbers[:0], np.zeros_like(keys.offsets))
            pretrained.append(_new_vectors(match, table, keys, numbers, n_known))
            tally += match.tally()
    spelled = _spell(words.words(), char_range, features)
    places = np.full((features.size, 2), ABSENT, np.int32)
    vectors = np.empty((0, 0), np.float32)
    if pretrained:
        owners, vectors = map(np.concatenate, zip(*pretrained, strict=True))
        places[owners, PRETRAINED] = np.arange(len(owners))
    bags = Bags(*grams.corpus(), *tokens.corpus(), *spelled, places)
    return Sample(bags, features.words(), words.words(), read_only(vectors, np.float32), tally)


def _new_vectors(
    match: Match, table: Rows, keys: Tokens, numbers: Array, n_known: int
) -> tuple[Array, Array]:
    """The features first met in a batch that are single tokens with a vector, and the vectors."""
    highest = np.maximum.accumulate(np.maximum(numbers, n_known - 1))
    first = np.flatnonzero(np.diff(highest, prepend=n_known - 1))
    starts, ends = keys.spans[first].T
    tokens = TokenVectors(match, table)
    has_vector = (ends - starts == 1) & tokens.has_vector[starts]
    return numbers[first[has_vector]], tokens.take(starts[has_vector])


def _spell(words: Tokens, char_range: Range | None, features: VocabularyBuilder) -> Corpus:
    """Number each word's character n-grams."""
    if char_range is None:
        return Corpus(np.empty(0, np.int32), np.zeros(len(words.spans) + 1, np.int64))
    spellings = _Pile()
    for start in range(0, len(words.spans), _WORDS_AT_ONCE):
        some = words._replace(spans=words.spans[start : start + _WORDS_AT_ONCE])
        keys = char_ngrams(some, char_range)
        spellings.add(features.add(keys), keys.offsets)
    return spellings.corpus()
