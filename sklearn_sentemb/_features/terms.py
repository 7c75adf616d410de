"""From texts to terms: n-grams of words and of characters, known only by their hashes.

So a stored model spells out no text.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self
from unicodedata import category

import numpy as np
from scipy import sparse

from .._kernels.ngrams import (
    ABSENT,
    LEARNT,
    PRETRAINED,
    Bags,
    Weighting,
    add_counts,
    add_pretrained,
    hash_ngrams,
    hash_texts,
    measure,
    number_hashes,
    renumber,
    weigh,
)
from .._text.containers import Text, Texts, batches
from .._text.lookups.base import Lookup, Match
from .._text.lookups.words import WordLookup
from .._text.tokenizer import Batch, Segmenter, tokenize
from .._text.tokens import Corpus, CorpusBuilder, Tokens, pack
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.arrays import Array, State, Undo, offsets_of, places_in, read_only, with_room
from .._utils.params import NONE, Rule, integer, sequence
from .._utils.threads import cached_property
from .._vectors.rows import Rows
from .._vectors.table import Table, TokenVectors
from .._vectors.word_vectors import WordVectors, table_of

Range = tuple[int, int]  # The shortest and the longest n-gram.

_RANGE = Rule(
    "a pair (shortest, longest) with 1 <= shortest <= longest <= 10",
    lambda pair: sequence(integer(1, 10)).accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
)
NGRAM_RULES = {"ngram_range": _RANGE, "char_ngram_range": NONE | _RANGE}

NO_ROWS = read_only(np.empty((0, 0)), np.float32)
_WORDS_AT_ONCE = 2**14
WORD_GROUP, _CHARACTER_GROUP = 1, 2  # In a `Weighting`.
_SHARES = 0, 0.5, 0.5  # Of amounts, word n-grams and character n-grams, in a row's squared length.


def ngram_hashes(corpus: Corpus, ngram_range: Range) -> Corpus:
    """The hashes of each text's n-grams of ids, by their start and then their length."""
    shortest, longest = ngram_range
    hashes = np.empty(len(corpus.ids) * (longest - shortest + 1), np.uint64)
    offsets, ids = np.zeros(corpus.n_texts + 1, np.int64), corpus.ids.view(np.uint32)
    hash_ngrams(read_only(ids, np.uint32), corpus.offsets, shortest, longest, hashes, offsets)
    return Corpus(hashes[: offsets[-1]], offsets)


def continued_ngram_hashes(
    carried: Array, corpus: Corpus, ngram_range: Range
) -> tuple[Corpus, int, Array]:
    """The same for a stretch of one long text, after the ids that the last stretch carried over.

    Also return how many of the hashes are final, and the ids to carry on. The n-grams that start
    in those come again with the next stretch.
    """
    ids, is_open = np.append(carried, corpus.ids), corpus.n_texts == 0
    carried = ids[max(len(ids) - ngram_range[1] + 1, 0) :] if is_open else ids[:0]
    hashes, again = (
        ngram_hashes(Corpus(one, np.array([0, len(one)])), ngram_range) for one in (ids, carried)
    )
    n_final = len(hashes.ids) - len(again.ids)
    return Corpus(hashes.ids, hashes.offsets[: len(corpus.offsets)]), n_final, carried


def unigram_hashes(ids: Array) -> Array:
    return ngram_hashes(Corpus(ids, np.array([0, len(ids)])), (1, 1)).ids


def char_ngram_hashes(words: Tokens, ngram_range: Range) -> Corpus:
    """The hashes of each word's n-grams of characters, with a space at either end of the word.

    A word of one character has none: they would only repeat it.
    """
    starts, ends = words.spans.T
    widths = np.where(ends - starts > 1, ends - starts + 2, 0)
    bounds = offsets_of(widths)
    chars = words.folded.take(places_in(starts - 1, bounds), mode="clip")
    chars[bounds[:-1][widths > 0]] = chars[bounds[1:][widths > 0] - 1] = ord(" ")
    return ngram_hashes(Corpus(chars, bounds), ngram_range)


def text_hashes(ids: Array, offsets: Array) -> Array:
    """One hash for all the ids of each text."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    hash_texts(read_only(ids, np.int32), offsets, hashes)
    return hashes


def hash_sums(hashes: Corpus) -> Array:
    """One hash for all the hashes of each text, in any order."""
    return np.diff(np.append(np.uint64(0), hashes.ids.cumsum())[hashes.offsets])


def string_hashes(strings: Sequence[str]) -> Array:
    hashes = np.empty(len(strings), np.uint64)
    for start in range(0, len(strings), _WORDS_AT_ONCE):
        chars, bounds = pack(strings[start : start + _WORDS_AT_ONCE])
        hashes[start : start + _WORDS_AT_ONCE] = text_hashes(chars.view(np.int32), bounds)
    return hashes


def number_words(texts: Texts, tokenizer: Segmenter) -> tuple[Corpus, Tokens]:
    """The texts as the numbers of their distinct words, and those words."""
    corpus, words = CorpusBuilder(), VocabularyBuilder()
    for tokens in tokenize(texts, tokenizer, n_jobs=None):
        corpus.add(words.add(tokens), tokens.offsets)
    return corpus.build(), words.words()


def are_words(tokens: list[str]) -> Array:
    """Whether each is more than a punctuation mark."""
    return np.array([len(one) > 1 or not (one and category(one)[0] == "P") for one in tokens], bool)


class HashIndex:
    """Numbers hashes in the order of their first appearance."""

    def __init__(self, hashes: Array | None = None) -> None:
        self.size = 0
        self._keys, self._slots = np.empty(0, np.uint64), np.full(1, ABSENT, np.int32)
        if hashes is not None:
            self.add(hashes)

    @property
    def hashes(self) -> Array:
        return self._keys[: self.size]

    @property
    def arrays(self) -> tuple[Array, Array]:
        """The slots and the keys, for a kernel."""
        return self._slots, self._keys

    def find(self, hashes: Array) -> Array:
        """Each hash's number, or ABSENT."""
        return self._number(hashes, admits_new=False)

    def add(self, hashes: Array) -> Array:
        """Return the hashes' numbers."""
        if self.size + len(hashes) > len(self._keys):
            self._rebuild(self.size, room=self.size + len(hashes))
        return self._number(hashes, admits_new=True)

    def truncate(self, size: int) -> None:
        """Forget all but the first hashes."""
        self._rebuild(size, room=size)

    def _number(self, hashes: Array, admits_new: bool) -> Array:
        numbers, hashes = np.empty(len(hashes), np.int32), read_only(hashes, np.uint64)
        self.size = number_hashes(self._slots, self._keys, self.size, hashes, admits_new, numbers)
        return numbers

    def _rebuild(self, size: int, room: int) -> None:
        """The arrays are replaced only once they are whole, so Ctrl-C cannot lose a key."""
        fresh, n_slots = HashIndex(), 1 << (2 * room).bit_length()
        fresh._keys = np.empty(n_slots // 2, np.uint64)
        fresh._slots = np.full(n_slots, ABSENT, np.int32)
        fresh._number(self._keys[:size], admits_new=True)
        self.__dict__ = vars(fresh)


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
        return len(self.bags.spelling_offsets) - 1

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
        return Corpus(self.bags.spellings, self.bags.spelling_offsets)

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
        weighting = self.weighting._replace(groups=self.weighting.groups[keep])
        ngrams = bags.ngrams[: bags.ngram_offsets[-1]]
        spellings = bags.spellings[: bags.spelling_offsets[-1]]
        bags = bags._replace(ngrams=ngrams, spellings=spellings, places=bags.places[keep])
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

        A frame's row also has those of its other columns' spellings, which are all that a cell has.
        """
        ngrams, words, spellings = self.ngram_ids, self.word_ids, self.char_ngram_ids
        of_words = hash_sums(Corpus(self.hashes[spellings.ids], spellings.offsets))
        of_words[: len(self.words.spans)] = 0
        of_ngrams = hash_sums(Corpus(self.hashes[ngrams.ids], ngrams.offsets))
        return np.asarray(of_ngrams + hash_sums(Corpus(of_words[words.ids], words.offsets)))

    def count(self, weights: Array) -> Array:
        """How often each feature occurs, with a weight for each text."""
        bags = self.bags
        of_features, of_words = np.zeros(len(self.rows)), np.zeros(self.n_words)
        add_counts(bags.words, bags.word_offsets, weights, of_words)
        add_counts(bags.ngrams, bags.ngram_offsets, weights, of_features)
        add_counts(bags.spellings, bags.spelling_offsets, of_words, of_features)
        return of_features

    def weighted(self, texts: Array, idf: Array, n_rows: int) -> sparse.csr_array:
        """For some texts, the scaled IDF of each distinct feature, in the column of its row."""
        most = np.minimum(self.sizes[texts], min(len(self.rows), n_rows)).sum()
        scratch = np.full(len(self.rows), -1, np.int32), np.empty(len(self.weighting.shares))
        values, columns = np.empty(most, np.float32), np.empty(most, np.int32)
        offsets = np.zeros(len(texts) + 1, np.int32)
        weigh(self.bags, self.weighting, texts, idf, scratch, (values, columns, offsets))
        end = offsets[-1]
        return sparse.csr_array((values[:end], columns[:end], offsets), (len(texts), n_rows))

    def known_shares(self) -> Array:
        """The share of each text's words and word n-grams that have a row."""
        known = np.append(0, (self.bags.places.max(axis=1) != ABSENT)[self.bags.ngrams].cumsum())
        offsets = self.bags.ngram_offsets
        return np.asarray(np.diff(known[offsets]) / np.maximum(np.diff(offsets), 1))

    def summed(self, texts: Array) -> Array:
        """The sum of each of some texts' pretrained vectors."""
        summed = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        add_pretrained(self.bags, texts, self.vectors, summed)
        return summed

    def spellings(self) -> sparse.csr_array:
        """How often each word has each feature among its character n-grams."""
        features, offsets = self.bags.spellings, self.bags.spelling_offsets
        shape = self.n_words, len(self.rows)
        return sparse.csr_array((np.ones(len(features), np.float32), features, offsets), shape)


def collect(
    matches: Iterable[Match], ngram_range: Range, char_range: Range | None, table: Rows | None
) -> FeatureBatch:
    """Join some matches into one batch. Their tokens have rows in `table`, or else are spelled."""
    features, words = HashIndex(), VocabularyBuilder()
    grams, tokens, pretrained = CorpusBuilder(), CorpusBuilder(), []
    carried = np.empty(0, np.int32)  # The last ids of a text that goes on in the next match.
    for match in matches:
        n_known, (ids, offsets) = features.size, match.corpus
        if len(carried) or offsets[-1] < len(ids):
            hashes, n_whole, carried = continued_ngram_hashes(carried, match.corpus, ngram_range)
        else:
            hashes, n_whole = ngram_hashes(match.corpus, ngram_range), None
        grams.add(features.add(hashes.ids)[:n_whole], hashes.offsets)
        if table is None:
            assert match.tokens is not None
            tokens.add(words.add(match.tokens), offsets)
        else:
            tokens.add(ids[:0], np.zeros_like(offsets))
            pretrained.append(_new_vectors(match, table, features, n_known))
    n_ngrams, spelled = features.size, _spell(words.words(), char_range, features)
    groups = np.full(features.size, _CHARACTER_GROUP, np.int32)
    groups[:n_ngrams] = WORD_GROUP
    weighting = Weighting(groups, np.array(_SHARES), np.zeros(spelled.n_texts, np.float32))
    places = np.full((features.size, 2), ABSENT, np.int32)
    vectors = NO_ROWS
    if pretrained:
        owners, vectors = map(np.concatenate, zip(*pretrained, strict=True))
        places[owners, PRETRAINED] = np.arange(len(owners))
    bags = Bags(*grams.build(), *tokens.build(), *spelled, places)
    return FeatureBatch(
        bags, features.hashes, words.words(), read_only(vectors, np.float32), weighting
    )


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
    spellings = CorpusBuilder()
    for start in range(0, len(words.spans), _WORDS_AT_ONCE):
        some = words._replace(spans=words.spans[start : start + _WORDS_AT_ONCE])
        hashes = char_ngram_hashes(some, char_range)
        spellings.add(features.add(hashes.ids), hashes.offsets)
    return spellings.build()


class HashLookup(Lookup):
    """It has no words. A token's id is its negative hash, which differs from every character."""

    kind = "hashes"

    def __init__(self) -> None:
        super().__init__(Vocabulary.of([]))

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, Batch(texts, tokenizer))

    def _match(self, batch: Batch) -> Match:
        tokens = batch.tokens()
        return Match(Corpus(self.vocabulary.find(tokens), tokens.offsets), tokens=tokens)


@dataclass
class Featurizer:
    """Cuts texts as a table does, or else into words of its own."""

    ngram_range: Range
    char_range: Range | None = None
    vectors: WordVectors | None = None
    is_frozen: bool = False  # Whether tokens that have a vector go without a learnt row.
    own_lookup: Lookup = field(default_factory=HashLookup)
    features: HashIndex = field(default_factory=HashIndex)  # One for each learnt row.
    # Each row's group in a `Weighting`, for shrinking. It may have rows to spare.
    groups: Array = field(default_factory=lambda: np.empty(0, np.uint8))

    @property
    def table(self) -> Table | None:
        return table_of(self.vectors) if self.vectors else None

    @property
    def lookup(self) -> Lookup:
        return self.table.lookup if self.table else self.own_lookup

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Iterable[Callable[[], Match]]:
        """Do the steps that need Python, and return the rest, which any thread may call."""
        return self.lookup.prepare_stretches(texts, tokenizer, keeps_spelling=not self.table)

    def collect(self, matches: Iterable[Match]) -> FeatureBatch:
        rows = self.table.rows if self.table else None
        return collect(matches, self.ngram_range, self.char_range, rows)

    def find_rows(self, batch: FeatureBatch) -> FeatureBatch:
        return batch.with_rows(self.features.find(batch.hashes))

    def read(self, matches: Iterable[Match]) -> FeatureBatch:
        return self.find_rows(self.collect(matches))

    def count_unknown_words(self, batch: FeatureBatch) -> Array:
        """As `count_unknown`, for a batch's first column. A table's tokens are not counted."""
        n_words = len(batch.words.spans)
        if self.table or self.ngram_range[0] > 1 or not n_words:
            return np.zeros(2, int)
        rows = self.features.find(unigram_hashes(self.lookup.vocabulary.find(batch.words)))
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
            "numbering": words.to_plain() if len(words := self.own_lookup.vocabulary) else None,
            "hashes": self.features.hashes[order],
            "groups": self.groups[order],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        char_range, numbering = state["char_ngram_range"], state["numbering"]
        return cls(
            as_range(state["ngram_range"]),
            char_range and as_range(char_range),
            state["table"],
            state["is_frozen"],
            WordLookup(Vocabulary.from_plain(numbering)) if numbering else HashLookup(),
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
    tasks = (task for group in batches(texts) for task in featurizer.prepare(group, tokenizer))
    batch = featurizer.collect(task() for task in tasks)
    hashes, columns = np.unique(batch.hashes, return_inverse=True)
    bags = batch.bags
    words_of_texts = _counts(bags.words, bags.word_offsets, batch.n_words)
    spellings = _counts(columns[bags.spellings], bags.spelling_offsets, len(hashes))
    words = _counts(columns[bags.ngrams], bags.ngram_offsets, len(hashes))
    characters = words_of_texts @ spellings
    if ngram_range is None:
        is_single = np.zeros(len(hashes), bool)
        is_single[columns[bags.ngrams]] = (batch.char_ngram_ids.lengths == 0)[bags.words]
        words, characters = (
            sparse.csr_array(words.shape, dtype=np.float32),
            characters + words * is_single,
        )
        characters.eliminate_zeros()
    return TermCounts(words, characters.sorted_indices(), hashes)
