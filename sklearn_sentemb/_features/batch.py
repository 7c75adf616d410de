"""Some texts as bags of features, numbered among these texts alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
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
from .._text.tokens import Tokens
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import offsets_of, read_only
from .._utils.threads import cached_property
from .._utils.typing import Array
from .._vectors.rows import Rows
from .._vectors.token_vectors import TokenVectors
from .hashing import HashIndex, Range, char_ngram_hashes, ngram_hashes, text_hashes, unigram_hashes

_WORDS_AT_ONCE = 2**14


@dataclass(frozen=True)
class FeatureBatch:
    """Features are numbered within the batch, so its cost does not grow with a model's size."""

    bags: Bags
    hashes: Array  # Of each feature.
    words: Tokens  # The distinct words; none if a table has cut the texts.
    vectors: Array  # The pretrained rows that `bags.places` names.

    @property
    def n_texts(self) -> int:
        return len(self.bags.ngram_offsets) - 1

    @cached_property
    def sizes(self) -> Array:
        """Each text's number of features."""
        sizes = np.empty(self.n_texts, np.int64)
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

    def keep_features(self, keep: Array) -> Self:
        """The batch with only the marked features. It takes over the arrays of this one."""
        bags, numbers = self.bags, np.where(keep, keep.cumsum(dtype=np.int32) - 1, ABSENT)
        renumber(bags.ngrams, bags.ngram_offsets, numbers)
        renumber(bags.spellings, bags.spelling_offsets, numbers)
        return replace(self, bags=bags._replace(places=bags.places[keep]), hashes=self.hashes[keep])

    def keep_texts(self, keep: Array) -> Self:
        """The batch with only the marked texts. Their features keep their numbers."""
        if keep.all():
            return self
        ngrams, words = (
            Corpus(ids[np.repeat(keep, np.diff(offsets))], offsets_of(np.diff(offsets)[keep]))
            for ids, offsets in (self.bags[0:2], self.bags[2:4])
        )
        return replace(self, bags=Bags(*ngrams, *words, *self.bags[4:]))

    def text_keys(self) -> Array:
        """A hash for each text, which texts with equal tokens share."""
        keys: Array = text_hashes(*self.bags[0:2]) + 3 * text_hashes(*self.bags[2:4])
        return keys

    def count(self, weights: Array) -> Array:
        """How often each feature occurs, with a weight for each text."""
        bags = self.bags
        of_features, of_words = np.zeros(len(self.rows)), np.zeros(len(self.words.spans))
        add_counts(bags.words, bags.word_offsets, weights, of_words)
        add_counts(bags.ngrams, bags.ngram_offsets, weights, of_features)
        add_counts(bags.spellings, bags.spelling_offsets, of_words, of_features)
        return of_features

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
) -> FeatureBatch:
    """Join some matches into one batch. Their tokens have rows in `table`, or else are spelled."""
    features, words = HashIndex(), VocabularyBuilder()
    grams, tokens, pretrained = _Pile(), _Pile(), []
    for match in matches:
        hashes, n_known = ngram_hashes(match.corpus, ngram_range), features.size
        grams.add(numbers := features.add(hashes.ids), hashes.offsets)
        if table is None:
            assert match.tokens is not None
            tokens.add(words.add(match.tokens), match.corpus.offsets)
        else:
            tokens.add(numbers[:0], np.zeros_like(hashes.offsets))
            pretrained.append(_new_vectors(match, table, features, n_known))
    spelled = _spell(words.words(), char_range, features)
    places = np.full((features.size, 2), ABSENT, np.int32)
    vectors = np.empty((0, 0), np.float32)
    if pretrained:
        owners, vectors = map(np.concatenate, zip(*pretrained, strict=True))
        places[owners, PRETRAINED] = np.arange(len(owners))
    bags = Bags(*grams.corpus(), *tokens.corpus(), *spelled, places)
    return FeatureBatch(bags, features.hashes, words.words(), read_only(vectors, np.float32))


def _new_vectors(
    match: Match, table: Rows, features: HashIndex, n_known: int
) -> tuple[Array, Array]:
    """The features from `n_known` on that are single tokens with a vector, and those vectors."""
    tokens, numbers = TokenVectors(match, table), features.find(unigram_hashes(match.corpus.ids))
    places = np.flatnonzero(tokens.has_vector & (numbers >= n_known))
    owners, firsts = np.unique(numbers[places], return_index=True)
    return owners, tokens.take(places[firsts])


def _spell(words: Tokens, char_range: Range | None, features: HashIndex) -> Corpus:
    """Number each word's character n-grams."""
    if char_range is None:
        return Corpus(np.empty(0, np.int32), np.zeros(len(words.spans) + 1, np.int64))
    spellings = _Pile()
    for start in range(0, len(words.spans), _WORDS_AT_ONCE):
        some = words._replace(spans=words.spans[start : start + _WORDS_AT_ONCE])
        hashes = char_ngram_hashes(some, char_range)
        spellings.add(features.add(hashes.ids), hashes.offsets)
    return spellings.corpus()
