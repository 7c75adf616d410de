"""Measures of how the two texts of a pair differ: in their terms, and in their words' vectors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._features.hashes import HashIndex, char_ngram_hashes, ngram_hashes, text_hashes
from .._features.terms import are_words, number_words
from .._kernels.means import scale_rows
from .._kernels.pairs import align, overlap
from .._kernels.simd import LANES, aligned_zeros, pad
from .._text.containers import Text
from .._text.tokenizer import Segmenter
from .._text.tokens import Corpus
from .._text.vocabulary import token_hashes
from .._transformer.windows import TokenStates
from .._utils.arrays import Array, read_only
from .._vectors.table import Table, TokenVectors

# These help on few training pairs. On more, the weights of single words do, in any language.
_NEGATION = re.compile(r"no|not|none|never|nobody|nothing|cannot|without|\w+n't|[不没无非未别]")
_NUMBER = re.compile(r".*\d.*|[零一二两三四五六七八九十百千万]")
_MATCHED_FROM = 0.3, 0.5, 0.7, 0.95


class Terms(NamedTuple):
    """Terms of one kind, numbered within a batch. Each id of `corpus` stands for some of them."""

    corpus: Corpus
    terms: Corpus
    hashes: Array

    def totals(self, weights: Array) -> Array:
        """For each pair, the weight of the first text's terms, the second's and the shared."""
        seen, out = np.full(len(self.hashes), -2), np.empty((self.corpus.n_texts // 2, 3))
        overlap(*self.corpus, *self.terms, weights.astype(float), seen, out)
        return out.T


def _single(corpus: Corpus, hashes: Array) -> Terms:
    """Each id is one term."""
    numbers = np.arange(len(hashes) + 1)
    return Terms(corpus, Corpus(numbers[:-1].astype(np.int32), numbers), hashes)


class PairTerms(NamedTuple):
    words: Terms
    characters: Terms
    bigrams: Terms
    spellings: list[str]  # Of the words.

    @classmethod
    def of(cls, texts: list[Text], tokenizer: Segmenter) -> "PairTerms":
        corpus, words = number_words(texts, tokenizer)
        word_hashes = text_hashes(words.folded, np.append(0, words.spans[:, 1]))
        spelled, of_characters = char_ngram_hashes(words, (3, 4)), HashIndex()
        spelled = spelled._replace(ids=of_characters.add(spelled.ids))
        is_word = are_words(spellings := words.strings())
        corpus = corpus.select(is_word[corpus.ids])
        bigrams = ngram_hashes(corpus._replace(ids=token_hashes(words)[corpus.ids]), (2, 2))
        bigrams = bigrams._replace(ids=(of_bigrams := HashIndex()).add(bigrams.ids))
        return cls(
            _single(corpus, word_hashes),
            Terms(corpus, spelled, of_characters.hashes),
            _single(bigrams, of_bigrams.hashes),
            spellings,
        )

    def have_same_words(self) -> Array:
        keys = text_hashes(*self.words.corpus)
        return np.asarray(keys[::2] == keys[1::2])

    def unshared_words(self, columns: Array, n_columns: int) -> sparse.csr_array:
        """Rows of length 1 at most: positive for a word of the first text alone, else negative."""
        (ids, offsets), shape = self.words.corpus, (self.words.corpus.n_texts, len(columns))
        counts = sparse.csr_array((np.ones(len(ids)), ids, offsets), shape, copy=True)
        counts.sum_duplicates()
        found = (counts[::2].sign() - counts[1::2].sign()).tocoo()
        values = found.data / np.sqrt(np.bincount(found.row))[found.row]
        is_known = columns[found.col] >= 0
        places = found.row[is_known], columns[found.col[is_known]]
        return sparse.csr_array((values[is_known], places), (found.shape[0], n_columns))


def term_differences(found: PairTerms, rarities: Array, with_sizes: bool) -> Iterator[Array]:
    """Each measure has a row for the first texts and one for the second, or one row for both.

    Sizes are the measures that grow with a text's length. The others are shares.
    """
    for terms, weights in (
        (found.words, rarities**2),
        (found.words, np.ones(len(rarities))),
        (found.characters, np.ones(len(found.characters.hashes))),
        (found.bigrams, np.ones(len(found.bigrams.hashes))),
    ):
        *sides, shared = terms.totals(weights)
        missing = np.maximum(np.array(sides) - shared, 0)
        yield missing / np.maximum(sides, 1e-9)
        if with_sizes:
            yield np.log1p(missing)
    for pattern in (_NEGATION, _NUMBER):
        is_marked = np.array(list(map(bool, map(pattern.fullmatch, found.spellings))))
        *sides, shared = found.words.totals(is_marked)
        yield np.minimum(np.array(sides) - shared, 2)
        yield np.sign(shared)[None]
    if with_sizes:
        yield np.log1p(found.words.corpus.lengths).reshape(-1, 2).T


def row_cosines(first: Array, second: Array) -> Array:
    """The cosine of each dense or sparse row with its counterpart, or 0 where one is all zeros."""
    pairs = (first, second), (first, first), (second, second)
    if sparse.issparse(first):
        uv, uu, vv = ((u.astype(float) * v).sum(axis=1) for u, v in pairs)
    else:
        uv, uu, vv = (np.einsum("ij,ij->i", u, v, dtype=float) for u, v in pairs)
    norms = np.sqrt(uu * vv)
    return np.asarray(np.clip(uv / np.where(norms > 0, norms, 1), -1, 1))


def _align(corpus: Corpus, units: Array) -> tuple[Array, Array]:
    """Each token's highest cosine with one of the other text, and how far away that one is."""
    cosines, moves = np.empty((2, len(corpus.ids)), np.float32)
    scratch = np.full(len(units), -1), aligned_zeros(1, LANES)
    ids, offsets = corpus.ids.astype(np.int32), read_only(corpus.offsets, np.int64)
    align(ids, offsets, units, scratch, cosines, moves)
    return cosines, moves


def _alignment_differences(
    corpus: Corpus, weights: Array, cosines: Array, moves: Array, with_sizes: bool
) -> Iterator[Array]:
    owners = np.repeat(np.arange(corpus.n_texts), corpus.lengths)

    def sums(values: Array) -> Array:
        return np.bincount(owners, values, corpus.n_texts).reshape(-1, 2).T

    totals, unmatched = np.maximum(sums(weights), 1e-9), weights * (1 - cosines).clip(0)
    yield sums(unmatched) / totals
    yield sums(weights * unmatched) / np.maximum(sums(weights**2), 1e-9)
    if with_sizes:
        yield np.log1p(sums(unmatched))
    for least in _MATCHED_FROM:
        yield sums(weights * (cosines < least)) / totals
    yield sums(weights * cosines * moves) / totals
    # In most languages, a sentence's subject comes early and its details late.
    places = (np.arange(len(owners)) - corpus.offsets[owners] + 0.5) / corpus.lengths[owners]
    for focus in (places**2, (1 - places) ** 2):
        yield sums(unmatched * focus) / np.maximum(sums(weights * focus), 1e-9)
    yield sums(weights**4 * (1 - cosines)) / np.maximum(sums(weights**4), 1e-9)
    np.maximum.at(worst := np.zeros(corpus.n_texts, np.float32), owners, unmatched)
    yield worst.reshape(-1, 2).T / totals


def vector_differences(
    texts: list[Text], table: Table, tokenizer: Segmenter, with_sizes: bool
) -> Iterator[Array]:
    """Each token is matched with the other text's nearest, and counts by its vector's length."""
    match = table.lookup.match(texts, tokenizer)
    (ids, offsets), tokens = match.corpus, TokenVectors(match, table.rows)
    _, firsts, ids = np.unique(ids, return_index=True, return_inverse=True)
    vectors = pad(tokens.take(firsts))
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths, lengths, 1)[:, None]
    # A token without a vector matches only itself, and weighs as a typical one.
    typical = table.rows.spread * table.rows.width**0.5 or 1
    weights = np.where(lengths, lengths / typical, 1)[ids]
    cosines, moves = _align(Corpus(ids, offsets), vectors)
    yield from _alignment_differences(match.corpus, weights, cosines, moves, with_sizes)
    if with_sizes:
        means = tokens.pool()
        sizes = np.sqrt(np.einsum("ij,ij->i", means, means)) * match.corpus.lengths / typical
        yield np.log1p(sizes).reshape(-1, 2).T
    rests = tokens.pool(weights=(cosines < _MATCHED_FROM[-1])[tokens.has_vector].astype(np.float32))
    yield row_cosines(rests[::2], rests[1::2])[None]


def state_differences(
    found: TokenStates, places: Array, rarities: Array, with_sizes: bool
) -> Iterator[Array]:
    """The same for a transformer's tokens, which count by their rarity.

    `places` has each text's number in `found`.
    """
    corpus = Corpus(np.arange(len(found.states)), found.tokens.offsets).take(places)
    units = pad(found.states)
    scale_rows(units, 1.0)
    weights = rarities.take(found.tokens.ids[corpus.ids], mode="clip").astype(float)
    cosines, moves = _align(corpus, units)
    yield from _alignment_differences(corpus, weights, cosines, moves, with_sizes)
    for amounts in (weights, weights * (1 - cosines)):
        shape = corpus.n_texts, len(units)
        sums = sparse.csr_array((amounts.astype(np.float32), *corpus), shape) @ units
        yield row_cosines(sums[::2], sums[1::2])[None]
