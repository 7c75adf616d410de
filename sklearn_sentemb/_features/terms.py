"""From texts to terms: n-grams of words and of characters, known only by their hashes.

A stored model therefore contains no text.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple, Self
from unicodedata import category

import numpy as np
from scipy import sparse

from .._kernels.ngrams import (
    ABSENT,
    LEARNT,
    PRETRAINED,
    TERM,
    Bags,
    Weighting,
    add_counts,
    add_pretrained,
    measure,
    renumber,
    weigh,
)
from .._text.containers import Text, Texts, batches
from .._text.lookups.base import Lookup, Match
from .._text.tokenizer import Batch, Segmenter, tokenize
from .._text.tokens import Corpus, CorpusBuilder, Tokens
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import Array, State, Undo, offsets_of, read_only, with_room
from .._utils.params import NONE, length_range
from .._utils.threads import cached_property
from .._vectors.rows import Rows
from .._vectors.table import Table, TokenVectors
from .._vectors.word_vectors import WordVectors, table_of
from .hashes import (
    WORDS_AT_ONCE,
    HashIndex,
    Range,
    char_ngram_hashes,
    continued_ngram_hashes,
    ngram_hashes,
    text_hashes,
    unigram_hashes,
)

NGRAM_RULES = {"ngram_range": length_range(10), "char_ngram_range": NONE | length_range(10)}

NO_ROWS = read_only(np.empty((0, 0)), np.float32)
WORD_GROUP, _CHARACTER_GROUP = 1, 2  # In a `Weighting`.
SHARES = 0, 0.5, 0.5  # Of amounts, word n-grams and character n-grams, in a row's squared length.


def number_words(
    texts: Texts, tokenizer: Segmenter, regroup: Callable[[Tokens], Tokens] = lambda tokens: tokens
) -> tuple[Corpus, Tokens]:
    """The texts as the numbers of their distinct words, and those words."""
    corpus, words = CorpusBuilder(), VocabularyBuilder()
    for tokens in map(regroup, tokenize(texts, tokenizer, n_jobs=None)):
        corpus.add(words.add(tokens), tokens.offsets)
    return corpus.build(), words.words()


def is_word(token: str) -> bool:
    """Whether it is more than a punctuation mark."""
    return len(token) != 1 or category(token)[0] != "P"


def are_words(tokens: list[str]) -> Array:
    return np.fromiter(map(is_word, tokens), bool, len(tokens))


@dataclass(frozen=True)
class FeatureBatch:
    """Features are numbered within the batch, so its cost does not grow with a model's size."""

    bags: Bags
    hashes: Array  # Of each feature.
    words: Tokens  # The distinct words of the first column; none if a table has cut the texts.
    vectors: Array  # The pretrained rows that `bags.places` names.
    weighting: Weighting
    # For a frame at prediction: which rows have no text, in each of its text columns.
    empty_texts: dict[str, Array] = field(default_factory=dict)

    @property
    def n_words(self) -> int:
        return len(self.bags.char_offsets) - 1

    @property
    def n_texts(self) -> int:
        return len(self.bags.ngram_offsets) - 1

    @property
    def ngram_ids(self) -> Corpus:
        """Each text's features that are word n-grams."""
        return Corpus(self.bags.ngrams, self.bags.ngram_offsets)

    @property
    def word_ids(self) -> Corpus:
        """Each text's words, by their numbers among the distinct ones."""
        return Corpus(self.bags.words, self.bags.word_offsets)

    @property
    def char_ngram_ids(self) -> Corpus:
        """Each distinct word's features that are character n-grams."""
        return Corpus(self.bags.char_ngrams, self.bags.char_offsets)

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
        renumber(bags.char_ngrams, bags.char_offsets, numbers)
        weighting = self.weighting._replace(groups=self.weighting.groups[keep])
        ngrams = bags.ngrams[: bags.ngram_offsets[-1]]
        char_ngrams = bags.char_ngrams[: bags.char_offsets[-1]]
        bags = bags._replace(ngrams=ngrams, char_ngrams=char_ngrams, places=bags.places[keep])
        return replace(self, bags=bags, hashes=self.hashes[keep], weighting=weighting)

    def keep_texts(self, keep: Array) -> Self:
        """The batch with only the marked texts. Their features keep their numbers."""
        if keep.all():
            return self
        ngrams, words = (
            Corpus(ids[np.repeat(keep, np.diff(offsets))], offsets_of(np.diff(offsets)[keep]))
            for ids, offsets in (self.ngram_ids, self.word_ids)
        )
        return replace(self, bags=Bags(*ngrams, *words, *self.char_ngram_ids, self.bags.places))

    def text_keys(self) -> Array:
        """A hash for each text, which texts with equal tokens share."""
        keys: Array = text_hashes(*self.ngram_ids) + 3 * text_hashes(*self.word_ids)
        return keys

    @cached_property
    def stable_keys(self) -> Array:
        """Like `text_keys`, but equal in every batch: the sum of the hashes of a text's n-grams.

        A frame's row adds the character n-grams of its other columns, since a cell has no others.
        """
        of_words = self.char_ngram_ids.sums(self.hashes)
        of_words[: len(self.words.spans)] = 0
        return np.asarray(self.ngram_ids.sums(self.hashes) + self.word_ids.sums(of_words))

    def count(self, weights: Array) -> Array:
        """How often each feature occurs, with a weight for each text."""
        bags = self.bags
        of_features, of_words = np.zeros(len(self.rows)), np.zeros(self.n_words)
        add_counts(bags.words, bags.word_offsets, weights, of_words)
        add_counts(bags.ngrams, bags.ngram_offsets, weights, of_features)
        add_counts(bags.char_ngrams, bags.char_offsets, of_words, of_features)
        return of_features

    def weigher(self, idf: Array, n_rows: int) -> Callable[[Array], sparse.csr_array]:
        """It gives some texts the scaled IDF of each distinct feature, in the column of its row."""
        terms, scales = np.empty(len(self.rows), TERM), np.empty(len(self.weighting.shares))
        terms["row"], terms["group"], terms["idf"] = self.rows, self.weighting.groups, idf

        def weighted(texts: Array) -> sparse.csr_array:
            most = np.minimum(self.sizes[texts], min(len(terms), n_rows)).sum() + 1
            values, columns = np.empty(most, np.float32), np.empty(most, np.int32)
            offsets, terms["latest_text"] = np.zeros(len(texts) + 1, np.int32), -1
            weigh(self.bags, self.weighting, texts, terms, scales, (values, columns, offsets))
            end = offsets[-1]
            return sparse.csr_array((values[:end], columns[:end], offsets), (len(texts), n_rows))

        return weighted

    def known_shares(self) -> Array:
        """The share of each text's words and word n-grams that have a row."""
        is_known = (self.bags.places.max(axis=1) != ABSENT).astype(np.int64)
        return np.asarray(self.ngram_ids.sums(is_known) / np.maximum(self.ngram_ids.lengths, 1))

    def summed(self, texts: Array) -> Array:
        """The sum of each of some texts' pretrained vectors."""
        summed = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        add_pretrained(self.bags, texts, self.vectors, summed)
        return summed

    def char_ngram_counts(self) -> sparse.csr_array:
        """How often each word has each feature among its character n-grams."""
        features, offsets = self.bags.char_ngrams, self.bags.char_offsets
        shape = self.n_words, len(self.rows)
        return sparse.csr_array((np.ones(len(features), np.float32), features, offsets), shape)


def _new_vectors(
    match: Match, table: Rows, features: HashIndex, n_known: int
) -> tuple[Array, Array]:
    """The features from `n_known` on that are single tokens with a vector, and those vectors."""
    tokens, numbers = TokenVectors(match, table), features.find(unigram_hashes(match.corpus.ids))
    places = np.flatnonzero(tokens.has_vector & (numbers >= n_known))
    owners, firsts = np.unique(numbers[places], return_index=True)
    return owners, tokens.take(places[firsts])


def _number_char_ngrams(words: Tokens, char_range: Range | None, features: HashIndex) -> Corpus:
    if char_range is None:
        return Corpus(np.empty(0, np.int32), np.zeros(len(words.spans) + 1, np.int64))
    char_ngrams = CorpusBuilder()
    for start in range(0, len(words.spans), WORDS_AT_ONCE):
        some = words.take(slice(start, start + WORDS_AT_ONCE))
        hashes = char_ngram_hashes(some, char_range)
        char_ngrams.add(features.add(hashes.ids), hashes.offsets)
    return char_ngrams.build()


@cache
def _no_words() -> Vocabulary:
    return Vocabulary.of([])


class HashLookup(Lookup):
    """It has no words. A token's id is its negative hash, which differs from every character."""

    kind = "hashes"

    def __init__(self) -> None:
        super().__init__(_no_words())

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, Batch(texts, tokenizer))

    def _match(self, batch: Batch) -> Match:
        tokens = batch.tokens()
        return Match(Corpus(self.vocabulary.find(tokens), tokens.offsets), tokens=tokens)

    def to_state(self) -> State:
        return {}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls()


@dataclass
class Featurizer:
    """Turns texts into features, and numbers those that have a learnt row."""

    ngram_range: Range
    char_range: Range | None = None
    vectors: WordVectors | None = None
    is_frozen: bool = False  # Whether tokens that have a vector go without a learnt row.
    words: Lookup = field(default_factory=HashLookup)  # It numbers the tokens, if no table does.
    features: HashIndex = field(default_factory=HashIndex)  # One for each learnt row.
    # Each row's group in a `Weighting`, for shrinking. It may have rows to spare.
    groups: Array = field(default_factory=lambda: np.empty(0, np.uint8))

    @property
    def table(self) -> Table | None:
        return table_of(self.vectors) if self.vectors else None

    @property
    def lookup(self) -> Lookup:
        return self.table.lookup if self.table else self.words

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Iterable[Callable[[], Match]]:
        """Do the steps that need Python, and return the rest, which any thread may call."""
        return self.lookup.prepare_stretches(texts, tokenizer, keeps_spelling=not self.table)

    def collect(self, matches: Iterable[Match]) -> FeatureBatch:
        """Join matches into one batch. With a table, tokens get its rows and no char n-grams."""
        table, ngram_range = self.table, self.ngram_range
        features, words = HashIndex(), VocabularyBuilder()
        grams, tokens, pretrained = CorpusBuilder(), CorpusBuilder(), []
        carried = np.empty(0, np.int32)  # The last ids of a text that goes on in the next match.
        for match in matches:
            ids, offsets = corpus = match.corpus
            n_known = features.size
            if len(carried) or offsets[-1] < len(ids):
                hashes, n_whole, carried = continued_ngram_hashes(carried, corpus, ngram_range)
            else:
                hashes, n_whole = ngram_hashes(corpus, ngram_range), None
            grams.add(features.add(hashes.ids)[:n_whole], hashes.offsets)
            if table is None:
                assert match.tokens is not None
                tokens.add(words.add(match.tokens), offsets)
            else:
                tokens.add(ids[:0], np.zeros_like(offsets))
                pretrained.append(_new_vectors(match, table.rows, features, n_known))
        n_ngrams = features.size
        char_ngrams = _number_char_ngrams(words.words(), self.char_range, features)
        groups = np.full(features.size, _CHARACTER_GROUP, np.int32)
        groups[:n_ngrams] = WORD_GROUP
        weighting = Weighting(groups, np.array(SHARES), np.zeros(char_ngrams.n_texts, np.float32))
        places = np.full((features.size, 2), ABSENT, np.int32)
        vectors = NO_ROWS
        if pretrained:
            owners, vectors = map(np.concatenate, zip(*pretrained, strict=True))
            places[owners, PRETRAINED] = np.arange(len(owners))
        bags = Bags(*grams.build(), *tokens.build(), *char_ngrams, places)
        vectors = read_only(vectors, np.float32)
        return FeatureBatch(bags, features.hashes, words.words(), vectors, weighting)

    def find_rows(self, batch: FeatureBatch) -> FeatureBatch:
        return batch.with_rows(self.features.find(batch.hashes))

    def read(self, matches: Iterable[Match]) -> FeatureBatch:
        return self.find_rows(self.collect(matches))

    def count_unknown_words(self, batch: FeatureBatch) -> Array:
        """As `count_unknown`, for a batch's first column. A table's tokens are not counted."""
        n_words = len(batch.words.spans)
        if self.table or self.ngram_range[0] > 1 or not n_words:
            return np.zeros(2, int)
        rows = self.features.find(unigram_hashes(self.words.vocabulary.find(batch.words)))
        counts = np.bincount(batch.word_ids.ids, minlength=n_words)[:n_words]
        return np.array([counts[rows < 0].sum(), counts.sum()])

    def add(self, batch: FeatureBatch, features: Array, undo: Undo) -> Array:
        """Give some of a batch's features a learnt row, unless they have one, and return those."""
        undo.append(partial(self.features.truncate, self.features.size))
        rows = self.features.add(batch.hashes[features])
        if len(self.groups) < self.features.size:
            self.groups = with_room(self.groups, self.features.size)
        self.groups[rows] = np.minimum(batch.weighting.groups[features], 255)
        return rows

    def count_unknown(self, match: Match) -> Array:
        """The number of unknown tokens, and of all tokens."""
        if self.table:
            return match.count_unknown()
        if self.ngram_range[0] > 1:  # Single words are no features, so none can be told unknown.
            return np.zeros(2, int)
        rows = self.features.find(unigram_hashes(match.corpus.ids))
        return np.array([np.count_nonzero(rows < 0), len(rows)])

    def to_state(self, order: Array) -> State:
        """`order` lists the learnt rows as they are to be stored."""
        return {
            "ngram_range": list(self.ngram_range),
            "char_ngram_range": list(self.char_range) if self.char_range else None,
            "table": self.vectors,
            "is_frozen": self.is_frozen,
            "lookup": {"kind": self.words.kind, **self.words.to_state()},
            "hashes": self.features.hashes[order],
            "groups": self.groups[order],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        char_range, lookup = state["char_ngram_range"], state["lookup"]
        return cls(
            as_range(state["ngram_range"]),
            char_range and as_range(char_range),
            state["table"],
            state["is_frozen"],
            Lookup.kinds[lookup["kind"]].from_state(lookup),
            HashIndex(state["hashes"]),
            np.array(state["groups"], np.uint8),
        )


def as_range(pair: Iterable[int]) -> Range:
    shortest, longest = pair
    return int(shortest), int(longest)


class TermCounts(NamedTuple):
    """Both matrices have a row for each text and a column for each hash."""

    words: sparse.csr_array  # Words and word n-grams.
    characters: sparse.csr_array
    hashes: Array  # Sorted, so that they do not show the order in which the terms came.


def _counts(columns: Array, offsets: Array, n_columns: int) -> sparse.csr_array:
    shape = len(offsets) - 1, n_columns
    index = sparse.get_index_dtype(maxval=len(columns))  # Linear SVMs take only 32 bits.
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_array((ones, columns.astype(index), offsets.astype(index)), shape)
    counts.sum_duplicates()
    return counts


def count_terms(
    texts: Texts, tokenizer: Segmenter, ngram_range: Range | None, char_range: Range | None
) -> TermCounts:
    """Without `ngram_range`, words of one character still count, among the characters."""
    featurizer = Featurizer(ngram_range or (1, 1), char_range)
    jobs = (job for group in batches(texts) for job in featurizer.prepare(group, tokenizer))
    batch = featurizer.collect(job() for job in jobs)
    hashes, columns = np.unique(batch.hashes, return_inverse=True)
    bags = batch.bags
    words_of_texts = _counts(bags.words, bags.word_offsets, batch.n_words)
    char_ngrams = _counts(columns[bags.char_ngrams], bags.char_offsets, len(hashes))
    words = _counts(columns[bags.ngrams], bags.ngram_offsets, len(hashes))
    characters = words_of_texts @ char_ngrams
    if ngram_range is None:
        is_single = np.zeros(len(hashes), bool)
        is_single[columns[bags.ngrams]] = (batch.char_ngram_ids.lengths == 0)[bags.words]
        characters = characters + words * is_single
        characters.eliminate_zeros()
        words = sparse.csr_array(words.shape, dtype=np.float32)
    characters.sort_indices()
    return TermCounts(words, characters, hashes)
