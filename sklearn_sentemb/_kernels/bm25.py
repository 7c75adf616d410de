"""Score texts by BM25, from lists of the texts that have each term, and by sparse cosines."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel

_K1, _B = 1.5, 0.75
_BLOCK = 64
_GUESSES = 4

SparseRows = tuple[Array, Array, Array]  # Offsets, columns and values.


class Postings(NamedTuple):
    """For each term of some texts, the texts that have it."""

    terms: Array  # Sorted hashes.
    offsets: Array  # Of each term's range in the next two.
    rows: Array
    counts: Array
    lengths: Array  # Each text's number of terms.


class Queries(NamedTuple):
    offsets: Array  # Of each query's range in the next three.
    starts: Array  # A term's range in the postings.
    stops: Array
    weights: Array


class WordTerms(NamedTuple):
    """The weighted terms of each word that a query has had."""

    offsets: Array  # Of each word's range in the next two.
    hashes: Array
    weights: Array
    roles: Array  # Each word's, as a sum of the flags below.


LEFT_OUT, LEFT_OUT_IF_FIRST, CHINESE = 1, 2, 4


def pair_hash(first: Any, second: Any) -> Any:
    return np.uint64(3) * first + second


_pair_hash = inline(pair_hash)


@inline
def _append_terms(words: WordTerms, word: int, factor: float, out: Any, count: int) -> int:
    for at in range(words.offsets[word], words.offsets[word + 1]):
        out[0][count], out[1][count] = words.hashes[at], factor * words.weights[at]
        count += 1
    return count


@kernel
def most_terms(offsets: Array, ids: Array) -> int:
    """The room that `list_terms` needs for these words."""
    count = len(ids)
    for word in ids:
        count += offsets[word + 1] - offsets[word]
    return count


@kernel
def list_terms(
    words: WordTerms,
    ids: Array,
    offsets: Array,
    weight_without_content: float,
    out: tuple[Array, Array, Array],
) -> None:
    """Write the queries' hashes, weights and offsets. Neighbouring Chinese characters add one."""
    (hashes, weights, ends), count = out, 0
    for query in range(len(offsets) - 1):
        own = ids[offsets[query] : offsets[query + 1]]
        for place, word in enumerate(own):
            if not words.roles[word] & (LEFT_OUT | LEFT_OUT_IF_FIRST * (place == 0)):
                count = _append_terms(words, word, 1.0, out, count)
        for word in own[: len(own) * (count == ends[query])]:
            count = _append_terms(words, word, weight_without_content, out, count)
        for place in range(1, len(own)):
            if words.roles[own[place - 1]] & words.roles[own[place]] & CHINESE:
                first, second = words.offsets[own[place - 1]], words.offsets[own[place]]
                hashes[count] = _pair_hash(words.hashes[first], words.hashes[second])
                weights[count], count = 1, count + 1
        ends[query + 1] = count


def idf_of(n_having: Any, n_texts: int) -> Any:
    return np.log1p((n_texts - n_having + 0.5) / (n_having + 0.5))


_idf = inline(idf_of)


@inline
def _place_among(hashes: Array, wanted: Any) -> int:
    """As `np.searchsorted`. Hashes are spread evenly, so a few guesses come close."""
    at, size = 0, len(hashes)
    for _ in range(_GUESSES if size else 0):
        gap = (np.float64(wanted) - np.float64(hashes[at])) * size / 2.0**64
        at = min(max(at + int(gap), 0), size - 1)
    while at > 0 and hashes[at - 1] >= wanted:
        at -= 1
    while at < size and hashes[at] < wanted:
        at += 1
    return at


@kernel
def find_terms(postings: Postings, terms: Array, ranges: Array, n_having: Array) -> None:
    """Write where each term's postings start and stop, and count them into `n_having`."""
    for place, term in enumerate(terms):
        at = _place_among(postings.terms, term)
        is_found = at < len(postings.terms) and postings.terms[at] == term
        ranges[0, place], ranges[1, place] = postings.offsets[at], postings.offsets[at + is_found]
        n_having[place] += ranges[1, place] - ranges[0, place]


@kernel
def weigh_terms(
    offsets: Array, n_having: Array, n_texts: int, slope: float, weights: Array
) -> None:
    """Multiply by the IDFs. With a slope, divide by the root of each query's sum, times that."""
    for query in range(len(offsets) - 1):
        total = 0.0
        for at in range(offsets[query], offsets[query + 1]):
            weights[at] *= _idf(n_having[at], n_texts)
            total += weights[at]
        for at in range(offsets[query], offsets[query + 1] if slope else 0):
            weights[at] *= slope / np.sqrt(total)


@inline
def _add_scores(
    postings: Postings, queries: Queries, query: int, mean_length: float, scores: Array
) -> None:
    base, slope = np.float32(_K1 * (1 - _B)), np.float32(_K1 * _B / mean_length)
    for term in range(queries.offsets[query], queries.offsets[query + 1]):
        weight = queries.weights[term]
        for at in range(np.uint64(queries.starts[term]), np.uint64(queries.stops[term])):
            row, count = np.uint32(postings.rows[at]), postings.counts[at]
            scores[row] += weight * count / (count + base + slope * postings.lengths[row])


@kernel
def all_scores(postings: Postings, queries: Queries, mean_length: float, scores: Array) -> None:
    """Add each query's scores to its row."""
    for query in range(len(scores)):
        _add_scores(postings, queries, query, mean_length, scores[query])


@inline
def _is_worse(score: Any, row: Any, other_score: Any, other_row: Any) -> Any:
    return score < other_score or (score == other_score and row > other_row)


@inline
def _replace_worst(scores: Array, rows: Array, score: Any, row: Any) -> None:
    """In a heap whose first entry is its worst."""
    at = 0
    while 2 * at + 1 < len(scores):
        child = 2 * at + 1
        last = min(child + 1, len(scores) - 1)
        if _is_worse(scores[last], rows[last], scores[child], rows[child]):
            child = last
        if not _is_worse(scores[child], rows[child], score, row):
            break
        scores[at], rows[at], at = scores[child], rows[child], child
    scores[at], rows[at] = score, row


@inline
def _offer(
    heap: Array, rows: Array, scores: Array, place: Any, first: int, is_allowed: Array
) -> None:
    """Move a score into the heap, if it is good enough. It leaves a zero."""
    score, row, scores[place] = scores[place], first + np.int64(place), 0
    is_better = score >= heap[0] and _is_worse(heap[0], rows[0], score, row)
    if is_better and (len(is_allowed) == 0 or is_allowed[row]):
        _replace_worst(heap, rows, score, row)


@kernel
def best_scores(
    postings: Postings,
    queries: Queries,
    mean_length: float,
    first_row: int,
    is_allowed: Array,
    scores: Array,
    best: tuple[Array, Array],
) -> None:
    """Push the matching texts onto each query's heap. `scores` is scratch, and must be zeros.

    An empty `is_allowed` allows all.
    """
    for query in range(len(queries.offsets) - 1):
        _add_scores(postings, queries, query, mean_length, scores)
        heap, heap_rows, n_postings = best[0][query], best[1][query], 0
        terms = range(queries.offsets[query], queries.offsets[query + 1])
        for term in terms:
            n_postings += queries.stops[term] - queries.starts[term]
        if 2 * n_postings > len(scores):  # To read all scores in order is then quicker.
            for start in range(0, len(scores), _BLOCK):
                block, worst, has_better = scores[start : start + _BLOCK], heap[0], np.int32(0)
                for place in range(np.uint64(len(block))):  # This runs on vector instructions.
                    has_better |= np.int32(block[place] > worst)
                for place in range(start, start + len(block) * has_better):
                    _offer(heap, heap_rows, scores, np.uint64(place), first_row, is_allowed)
            scores[:] = 0
            continue
        for term in terms:
            for at in range(np.uint64(queries.starts[term]), np.uint64(queries.stops[term])):
                _offer(heap, heap_rows, scores, np.uint64(postings.rows[at]), first_row, is_allowed)


@kernel
def sparse_products(
    left: SparseRows, right: SparseRows, partners: Array, scratch: Array, out: Array
) -> None:
    """The dot products of each left row with its partners among the right ones, unless -1.

    `scratch` has a zero for each column.
    """
    (offsets, columns, values), (other_offsets, other_columns, other_values) = left, right
    for row in range(len(partners)):
        for at in range(offsets[row], offsets[row + 1]):
            scratch[columns[at]] = values[at]
        for place, other in enumerate(partners[row]):
            if other >= 0:
                total = np.float32(0)
                for at in range(other_offsets[other], other_offsets[other + 1]):
                    total += scratch[other_columns[at]] * other_values[at]
                out[row, place] = total
        for at in range(offsets[row], offsets[row + 1]):
            scratch[columns[at]] = 0
