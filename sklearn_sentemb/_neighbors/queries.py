"""The weighted terms of queries. Python reads each word once, and a kernel does the rest."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from .._features.hashes import string_hashes
from .._features.terms import is_word
from .._kernels import bm25
from .._kernels.tokens import IDEOGRAPH
from .._text.characters import kinds
from .._text.containers import Texts, batches, joined
from .._text.tokenizer import Tokenizer, cutter
from .._text.tokens import Tokens
from .._text.vocabulary import VocabularyBuilder
from .._utils.arrays import Array, offsets_of, with_room
from .._utils.threads import ForkSafeLock
from .terms import (
    FUNCTION_WORDS,
    LEFT_OUT,
    Stem,
    forms_of,
    is_left_out,
    joined_compounds,
    query_weights,
)

_MOST_REMEMBERED = 2**18
_NOT_PLAIN = FUNCTION_WORDS | LEFT_OUT
_is_plain = re.compile("[A-Za-z][a-z]+").fullmatch
_learning = ForkSafeLock()


class QueryTerms(NamedTuple):
    hashes: Array  # They may repeat.
    weights: Array
    offsets: Array  # Of each query's range in those.


_NO_TERMS = QueryTerms(np.zeros(0, np.uint64), np.zeros(0, np.float32), np.zeros(1, np.int64))


def _written(array: Array, start: int, values: Array | list[float] | list[int]) -> Array:
    """The array, or a larger copy, with these values from `start` on."""
    if (stop := start + len(values)) > len(array):
        array = with_room(array[:start], stop)
    array[start:stop] = values
    return array


class _Words:
    """The words of earlier queries. They are only ever added, so a kernel may read meanwhile."""

    def __init__(self) -> None:
        self.numbers, self.size = VocabularyBuilder(), 0  # The first `size` have their terms.
        arrays = (np.zeros(1, dtype) for dtype in (np.int64, np.uint64, np.float32, np.uint8))
        self.terms = bm25.WordTerms(*arrays)

    def add(self, counts: list[int], hashes: Array, weights: list[float], roles: list[int]) -> None:
        """`counts` and `roles` have an entry for each word, and the others for each term."""
        old, n_terms = self.terms, int(self.terms.offsets[self.size])
        self.terms = bm25.WordTerms(
            _written(old.offsets, self.size, list(accumulate(counts, initial=n_terms))),
            _written(old.hashes, n_terms, hashes),
            _written(old.weights, n_terms, weights),
            _written(old.roles, self.size, roles),
        )
        self.size += len(counts)


class QueryReader:
    """It knows compounds. Threads may share it."""

    _weight_without_content = 0.1  # Of a query of function words. So "can I" is no sure match.

    def __init__(self, tokenizer: Tokenizer, stem: Stem) -> None:
        self._cut, self._stem, self._known = cutter(tokenizer), stem, _Words()

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (joined_compounds(self._cut(some)()) for some in batches(list(map(joined, texts))))

    def _weighted(self, word: str) -> list[tuple[str, float]]:
        """A word's terms before stemming."""
        forms = forms_of(word)
        return [pair for pair in zip(forms, query_weights(forms), strict=True) if pair[1]]

    def _role(self, word: str) -> int:
        is_article = word == "A"  # Unless it stands later, where it may be a name.
        return bm25.LEFT_OUT * is_left_out(word) | bm25.LEFT_OUT_IF_FIRST * is_article

    def _learn(self, words: list[str], known: _Words) -> None:
        forms: list[str] = []
        weights: list[float] = []
        counts, roles = [1] * len(words), [0] * len(words)
        for place, word in enumerate(words):
            if _is_plain(word) and (form := word.lower()) not in _NOT_PLAIN:  # As most are.
                forms.append(form)
                weights.append(1)
                continue
            terms = self._weighted(word) if is_word(word) else []
            forms += [form for form, _ in terms]
            weights += [weight for _, weight in terms]
            is_chinese = not word.isascii() and kinds()[ord(word[0])] == IDEOGRAPH
            counts[place], roles[place] = len(terms), self._role(word) | bm25.CHINESE * is_chinese
        known.add(counts, string_hashes(self._stem(forms)), weights, roles)

    def _numbered(self, tokens: Tokens) -> tuple[bm25.WordTerms, Array]:
        with _learning:
            if self._known.size > _MOST_REMEMBERED:
                self._known = _Words()
            known = self._known
            ids = known.numbers.add(tokens)
            if known.numbers.size > known.size:
                self._learn(known.numbers.strings(known.size), known)
            return known.terms, ids

    def _terms(self, tokens: Tokens) -> QueryTerms:
        words, ids = self._numbered(tokens)
        most = bm25.most_terms(words.offsets, ids)
        hashes, weights = np.empty(most, np.uint64), np.empty(most, np.float32)
        offsets = np.zeros(len(tokens.offsets), np.int64)
        out = hashes, weights, offsets
        bm25.list_terms(words, ids, tokens.offsets, self._weight_without_content, out)
        return QueryTerms(hashes[: offsets[-1]], weights[: offsets[-1]], offsets)

    def read(self, texts: Texts) -> QueryTerms:
        if len(parts := list(map(self._terms, self._tokens(texts)))) == 1:
            return parts[0]
        hashes, weights, offsets = zip(_NO_TERMS, *parts, strict=True)
        lengths = np.concatenate(list(map(np.diff, offsets)))
        return QueryTerms(np.concatenate(hashes), np.concatenate(weights), offsets_of(lengths))


class WholeWordReader(QueryReader):
    _weight_without_content = 1.0

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (self._cut(some)() for some in batches(texts))

    def _weighted(self, word: str) -> list[tuple[str, float]]:
        return [(word, 1)]

    def _role(self, word: str) -> int:
        return bm25.LEFT_OUT * (word in FUNCTION_WORDS) | bm25.LEFT_OUT_IF_FIRST * (word == "A")
