"""An index of texts' stemmed words, which scores queries by BM25 and grows cheaply."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import strip_accents_unicode
from Stemmer import Stemmer

from .._features.hashes import string_hashes
from .._features.terms import are_words, number_words
from .._kernels.bm25 import Postings, Queries, all_scores, best_scores
from .._kernels.tokens import IDEOGRAPH
from .._text.characters import END_OF_LATIN, kinds, without_surrogates
from .._text.containers import Texts
from .._text.tokenizer import Tokenizer
from .._utils.arrays import Array, State, read_only, within

_TYPES = np.uint64, np.int64, np.int32, np.float32, np.float32  # Of the postings' arrays.
_NO_MASK = read_only(np.zeros(0), bool)
# A query goes without these, unless it has nothing else. The index keeps them.
_LISTED = """
a about also am an and any are as at be been being between but by can could did do does for from
had has have he her his how i if in into is it its may me more most my no not of on or other our she
should so some such than that the their them then there these they this those to was we were what
when where which who why will with would you your 的 了 吗 呢
"""
FUNCTION_WORDS = frozenset(_LISTED.split())


def _stems(words: list[str], algorithm: str = "english") -> list[str]:
    """Stored indexes rely on them, so the package admits only releases that give the same."""
    plain = [
        word if word.isascii() or word >= END_OF_LATIN else strip_accents_unicode(word)
        for word in map(without_surrogates, words)
    ]
    return list(Stemmer(algorithm, 0).stemWords(plain))


def _count(
    texts: Texts, tokenizer: Tokenizer, stem: Callable[[list[str]], list[str]], is_query: bool
) -> tuple[sparse.coo_array, Array]:
    """A row for each text, and a column for each of the sorted hashes of its terms.

    The terms are the words' stems, and in Chinese also each two neighbouring characters.
    """
    corpus, tokens = number_words(texts, tokenizer)
    words, ids = tokens.strings(), corpus.ids
    rows = np.repeat(np.arange(corpus.n_texts, dtype=np.int32), corpus.lengths)
    is_word = are_words(words)[ids]
    if is_query:
        is_content = is_word & ~np.array([word in FUNCTION_WORDS for word in words], bool)[ids]
        has_content = np.bincount(rows[is_content], minlength=corpus.n_texts) > 0
        is_word &= is_content | ~has_content[rows]
    hashes = string_hashes(stem(words))
    first_kinds = kinds()[tokens.folded.take(tokens.spans[:, 0], mode="clip")]
    is_character = (first_kinds == IDEOGRAPH)[ids]
    firsts = np.flatnonzero(is_character[:-1] & is_character[1:] & (rows[:-1] == rows[1:]))
    of_pairs = 3 * hashes[ids[firsts]] + hashes[ids[firsts + 1]]
    terms, columns = np.unique(np.append(hashes, of_pairs), return_inverse=True)
    columns = columns.astype(np.int32)
    columns = np.append(columns[ids[is_word]], columns[len(hashes) :])
    places = np.append(rows[is_word], rows[firsts]), columns
    shape = corpus.n_texts, len(terms)
    return sparse.coo_array((np.ones(len(columns), np.float32), places), shape), terms


def _postings(counts: sparse.coo_array, terms: Array) -> Postings:
    by_term = counts.tocsc()
    arrays = terms, by_term.indptr, by_term.indices, by_term.data, by_term.sum(axis=1)
    return Postings(*map(read_only, arrays, _TYPES))


def _merged(first: Postings, second: Postings) -> Postings:
    terms, columns = np.unique(np.append(first.terms, second.terms), return_inverse=True)
    columns = np.repeat(columns, np.append(np.diff(first.offsets), np.diff(second.offsets)))
    places = np.append(first.rows, second.rows + len(first.lengths)), columns
    shape = len(first.lengths) + len(second.lengths), len(terms)
    return _postings(
        sparse.coo_array((np.append(first.counts, second.counts), places), shape), terms
    )


def _checked(state: State) -> Postings:
    """The kernels trust the arrays."""
    one = Postings(*map(read_only, (np.array(state[name]) for name in Postings._fields), _TYPES))
    if not (
        len(one.offsets) == len(one.terms) + 1
        and len(one.rows) == len(one.counts)
        and within(one.offsets, 0, len(one.rows) + 1)
        and within(one.rows, 0, len(one.lengths))
    ):
        raise ValueError("The stored index is damaged.")
    return one


@dataclass(frozen=True)
class KeywordIndex:
    """Each segment has over twice the texts of the next, so a text is merged only a few times."""

    segments: tuple[Postings, ...] = ()
    n_terms: float = 0
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    # A pattern of the words that take Porter's stem if the index has only that one.
    porter_words: str = ""

    @property
    def n_texts(self) -> int:
        return sum(len(segment.lengths) for segment in self.segments)

    def _has(self, term: str) -> bool:
        key = string_hashes([term])[0]
        return any(key in one.terms[one.terms.searchsorted(key) :][:1] for one in self.segments)

    def _stems(self, words: list[str]) -> list[str]:
        stems, may_differ = _stems(words), re.compile(self.porter_words).fullmatch
        for place, word in enumerate(words if self.porter_words else ()):
            if may_differ(word) and not self._has(stems[place]):
                porter = _stems([word], "porter")[0]
                stems[place] = porter if self._has(porter) else stems[place]
        return stems

    def with_texts(self, texts: Texts) -> Self:
        new = _postings(*_count(texts, self.tokenizer, self._stems, is_query=False))
        segments, n_terms = list(self.segments), self.n_terms + new.lengths.sum(dtype=float)
        while segments and len(segments[-1].lengths) <= 2 * len(new.lengths):
            new = _merged(segments.pop(), new)
        return replace(self, segments=(*segments, new), n_terms=float(n_terms))

    def _queries(self, texts: Texts) -> list[Queries]:
        """For each segment. A term's weight is its IDF, times its count in the query."""
        counts, terms = _count(texts, self.tokenizer, self._stems, is_query=True)
        by_query = counts.tocsr()
        ranges = [
            [one.offsets[one.terms.searchsorted(terms, side)] for side in ("left", "right")]
            for one in self.segments
        ]
        n_having = sum(stops - starts for starts, stops in ranges)
        idf = np.log1p((self.n_texts - n_having + 0.5) / (n_having + 0.5))
        columns, offsets = by_query.indices, by_query.indptr.astype(np.int64)
        weights = (idf[columns] * by_query.data).astype(np.float32)
        return [
            Queries(offsets, starts[columns], stops[columns], weights) for starts, stops in ranges
        ]

    def scores(self, texts: Texts) -> Array:
        """A row for each query, with a score for every text."""
        parts = []
        for segment, queries in zip(self.segments, self._queries(texts), strict=True):
            parts.append(np.zeros((len(queries.offsets) - 1, len(segment.lengths)), np.float32))
            all_scores(segment, queries, self.n_terms / self.n_texts, parts[-1])
        return np.hstack(parts)

    def best(self, texts: Texts, count: int, mask: Array | None) -> tuple[Array, Array]:
        """Each query's highest scores and their rows, in no order. The row -1 is no match."""
        by_segment, first = self._queries(texts), 0
        shape = len(by_segment[0].offsets) - 1, count
        best = np.zeros(shape, np.float32), np.full(shape, -1)
        mask = _NO_MASK if mask is None else read_only(mask, bool)
        for segment, queries in zip(self.segments, by_segment, strict=True):
            scratch = np.zeros(len(segment.lengths), np.float32)
            best_scores(segment, queries, self.n_terms / self.n_texts, first, mask, scratch, best)
            first += len(segment.lengths)
        return best

    def to_state(self) -> State:
        return vars(self) | {"segments": [segment._asdict() for segment in self.segments]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return replace(cls(**state), segments=tuple(map(_checked, state["segments"])))
