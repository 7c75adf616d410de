"""An index of texts' terms, which scores queries by BM25 and grows cheaply."""

import re
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._features.hashes import string_hashes
from .._kernels.bm25 import Postings, Queries, all_scores, find_terms, idf_of, weigh_terms
from .._text.containers import Texts
from .._text.tokenizer import Tokenizer
from .._text.tokens import Corpus
from .._utils.arrays import Array, State, places_among, read_only, within
from .._utils.threads import cached_property
from .cosines import best_first
from .ngrams import NgramIndex
from .postings import POSTING_TYPES, best_by_bm25, postings_of
from .queries import QueryReader, WholeWordReader
from .terms import Terms, compound_terms, stems, whole_word_terms

_SLOPE = 0.6  # It makes a score as telling as a cosine of the same size.
# A vector blurs a long text, so beyond so many terms a text, the slope grows by this power.
_SHORT_TEXT, _LENGTH_POWER = 10, 0.15


class Segment(NamedTuple):
    postings: Postings
    spellings: Corpus

    @classmethod
    def of(cls, terms: Terms) -> Self:
        return cls(postings_of(terms.counts, terms.hashes), terms.spellings)

    @property
    def n_texts(self) -> int:
        return len(self.postings.lengths)

    def terms(self) -> Terms:
        hashes, offsets, rows, counts, _ = self.postings
        by_term = sparse.csc_array((counts, rows, offsets), (self.n_texts, len(hashes)))
        return Terms(by_term.tocoo(), hashes, self.spellings)

    def to_state(self) -> State:
        ngrams, offsets = self.spellings
        return self.postings._asdict() | {"ngrams": ngrams, "ngram_offsets": offsets}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The kernels trust the arrays."""
        arrays = (np.array(state[name]) for name in Postings._fields)
        one = Postings(*map(read_only, arrays, POSTING_TYPES))
        if not (
            len(one.offsets) == len(one.terms) + 1 == len(state["ngram_offsets"])
            and len(one.rows) == len(one.counts)
            and within(one.offsets, 0, len(one.rows) + 1)
            and within(one.rows, 0, len(one.lengths))
        ):
            raise ValueError("The stored index is damaged.")
        return cls(one, Corpus(state["ngrams"], state["ngram_offsets"]))


@dataclass(frozen=True)
class KeywordIndex:
    """Each segment has over twice the texts of the next, so a text is merged only a few times.

    Its scores rank texts as BM25 does, but run from 0 to 1 and mean the same for every query.
    """

    kind: ClassVar[str] = "compounds"  # Its name in stored state.

    segments: tuple[Segment, ...] = ()
    n_terms: float = 0
    tokenizer: Tokenizer = field(default_factory=partial(Tokenizer, lowercase=False))

    @cached_property
    def n_texts(self) -> int:
        return sum(segment.n_texts for segment in self.segments)

    @cached_property
    def _reader(self) -> QueryReader:
        return QueryReader(self.tokenizer, stems)

    def terms_of(self, texts: Texts) -> Terms:
        return compound_terms(texts, self.tokenizer)

    def with_texts(self, texts: Texts) -> Self:
        new, segments = Segment.of(self.terms_of(texts)), list(self.segments)
        n_terms = self.n_terms + new.postings.lengths.sum(dtype=float)
        while segments and segments[-1].n_texts <= 2 * new.n_texts:
            new = Segment.of(Terms.concatenate([segments.pop().terms(), new.terms()]))
        return replace(self, segments=(*segments, new), n_terms=float(n_terms))

    def _all_terms(self) -> Terms:
        return Terms.concatenate(segment.terms() for segment in self.segments)

    def select(self, is_kept: Array) -> Self:
        segment = Segment.of(self._all_terms().select(is_kept))
        n_terms = float(segment.postings.lengths.sum(dtype=float))
        return replace(self, segments=(segment,), n_terms=n_terms)

    @cached_property
    def ngrams(self) -> NgramIndex:
        return NgramIndex(self._all_terms())

    @cached_property
    def _slope(self) -> float:
        """The sum of a query's weights is the most that BM25 can give it.

        A share of that is harder to reach for a long query. So the divisor is the geometric mean
        of the sum and of the weight of one unknown word.
        """
        length = max(self.n_terms / max(self.n_texts, 1) / _SHORT_TEXT, 1)
        return float(_SLOPE * length**_LENGTH_POWER / np.sqrt(idf_of(0, self.n_texts)))

    def _bounded(self, scores: Array) -> Array:
        return np.asarray(np.tanh(scores))

    def mixed(self, cosines: Array, scores: Array, share: float) -> Array:
        """One score from the cosines and from its own, which have this share."""
        return np.asarray((1 - share) * cosines + share * scores)

    def _queries(self, texts: Texts) -> list[tuple[Postings, Queries]]:
        """For each segment. A term's weight follows its IDF, times its count in the query."""
        terms, weights, offsets = self._reader.read(texts)
        found, n_having = [], np.zeros(len(terms), np.int64)
        for postings, _ in self.segments:
            find_terms(postings, terms, ranges := np.empty((2, len(terms)), np.int64), n_having)
            found.append((postings, Queries(offsets, ranges[0], ranges[1], weights)))
        weigh_terms(offsets, n_having, self.n_texts, self._slope, weights)
        return found

    def scores(self, texts: Texts) -> Array:
        """A row for each query, with a score for every text."""
        parts = []
        for postings, queries in self._queries(texts):
            parts.append(np.zeros((len(queries.offsets) - 1, len(postings.lengths)), np.float32))
            all_scores(postings, queries, self.n_terms / self.n_texts, parts[-1])
        return self._bounded(np.hstack(parts))

    def best(self, texts: Texts, count: int, mask: Array | None) -> tuple[Array, Array]:
        """Each query's highest scores and their rows, the best first. The row -1 is no match."""
        found = best_by_bm25(self._queries(texts), self.n_terms / self.n_texts, count, mask)
        scores, rows = best_first(*found, count)
        return self._bounded(scores), rows

    def to_state(self) -> State:
        state = {one.name: getattr(self, one.name) for one in fields(self)}
        return state | {"kind": self.kind, "segments": [one.to_state() for one in self.segments]}

    @staticmethod
    def from_state(state: State) -> "KeywordIndex":
        state = state | {"segments": tuple(map(Segment.from_state, state["segments"]))}
        return _KINDS[state.pop("kind")](**state)


def _standardised(scores: Array) -> Array:
    spreads = np.maximum(scores.std(axis=1, keepdims=True), 1e-6)
    return np.asarray((scores - scores.mean(axis=1, keepdims=True)) / spreads)


@dataclass(frozen=True)
class WholeWordIndex(KeywordIndex):
    """It knows no compounds, and its scores compare only within a query."""

    kind: ClassVar[str] = "whole words"

    # A pattern of the words that take Porter's stem if the index has only that one.
    porter_words: str = ""

    def _has(self, term: str) -> bool:
        key = string_hashes([term])
        return any(places_among(one.postings.terms, key)[0] >= 0 for one in self.segments)

    def _stems(self, words: list[str]) -> list[str]:
        found, may_differ = stems(words), re.compile(self.porter_words).fullmatch
        for place, word in enumerate(words):
            if may_differ(word) and not self._has(found[place]):
                porter = stems([word], "porter")[0]
                found[place] = porter if self._has(porter) else found[place]
        return found

    def terms_of(self, texts: Texts) -> Terms:
        return whole_word_terms(texts, self.tokenizer, self._stems)

    @cached_property
    def _reader(self) -> QueryReader:
        return WholeWordReader(self.tokenizer, self._stems)

    @cached_property
    def _slope(self) -> float:
        return 0.0

    def _bounded(self, scores: Array) -> Array:
        return scores

    def mixed(self, cosines: Array, scores: Array, share: float) -> Array:
        return super().mixed(_standardised(cosines), _standardised(scores), share)


_KINDS: dict[str, type[KeywordIndex]] = {one.kind: one for one in (KeywordIndex, WholeWordIndex)}
