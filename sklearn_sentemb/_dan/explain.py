"""Share the scores of some rows out among their words."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._features.frames import Frame
from .._features.terms import FeatureBatch, Featurizer, HashLookup
from .._text.containers import Texts
from .._text.lookups.base import Match
from .._text.tokenizer import Batch, Segmenter
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array, offsets_of, places_in
from .branch import TokenParts
from .ensemble import Ensemble
from .reading import Rows, column_batches, join_columns


class Explained(NamedTuple):
    tokens: list[str]
    weights: Array  # (tokens, outputs): what each adds to each score.
    scores: Array
    columns: list[str] | None = None  # For a frame, each token's column.


class _Column(NamedTuple):
    """The words of a text column, or the cells of another one."""

    name: str
    tokens: list[str]
    offsets: Array
    weights: Array


def explain(
    ensemble: Ensemble, rows: Rows, cells: list[list[str]], tokenizer: Segmenter
) -> Iterator[Explained]:
    """A frame's `cells` are its other columns, which have one token in each row."""
    texts, names = list[Any]([rows]), [""]
    if isinstance(rows, Frame):
        texts = rows.texts
        names = [column.name for column in rows.layout.text_columns + rows.layout.cell_columns]
    words, each = [Batch(column, tokenizer).tokens() for column in texts], np.arange(len(rows) + 1)
    listed = [(one._replace(folded=one.chars).strings(), one.offsets) for one in words]
    columns = [
        _Column(name, tokens, offsets, np.zeros((len(tokens), ensemble.n_outputs)))
        for name, (tokens, offsets) in zip(
            names, listed + [(one, each) for one in cells], strict=True
        )
    ]
    batches = {}
    for name, featurizer in ensemble.inputs.items():
        batches[name], matches, effects = _effects(ensemble, name, rows, tokenizer)
        for number, by_token in enumerate(effects, len(columns) - len(effects)):
            column = columns[number]
            if number < len(matches) and not isinstance(featurizer.lookup, HashLookup):
                ends = _word_ends(
                    words[number], column.tokens, matches[number], featurizer, tokenizer
                )
                by_token = _regroup(by_token, *ends)
            column.weights[:] += by_token
    scores = ensemble.scored(batches, each[:-1]).scores
    by_column = [_by_row(column) for column in columns]
    if not isinstance(rows, Frame):
        return (Explained(*found, own) for found, own in zip(by_column[0], scores, strict=True))
    return (_joined(names, found, own) for own, *found in zip(scores, *by_column, strict=True))


def _by_row(column: _Column) -> Iterator[tuple[list[str], Array]]:
    ranges = pairwise(column.offsets.tolist())
    return ((column.tokens[start:end], column.weights[start:end]) for start, end in ranges)


def _joined(names: list[str], found: list[tuple[list[str], Array]], scores: Array) -> Explained:
    pairs = [(name, one) for name, (some, _) in zip(names, found, strict=True) for one in some]
    weights = np.concatenate([weights for _, weights in found])
    return Explained([token for _, token in pairs], weights, scores, [name for name, _ in pairs])


def _effects(
    ensemble: Ensemble, name: str, rows: Rows, tokenizer: Segmenter
) -> tuple[FeatureBatch, list[Match], list[Array]]:
    """One input's batch, each text column's match, and what each column's tokens add."""
    featurizer, matches = ensemble.inputs[name], list[Match]()

    def collect(texts: Texts) -> FeatureBatch:
        matches.append(featurizer.lookup.prepare(list(texts), tokenizer)())
        return featurizer.collect(matches[-1:])

    if isinstance(rows, Frame):
        batch = join_columns(featurizer, rows, columns := column_batches(name, rows, collect))
    else:
        batch = featurizer.find_rows(*(columns := [collect(rows)]))
    parts = [_of_texts(*pair, featurizer) for pair in zip(columns, matches, strict=False)]
    parts += map(_of_cells, columns[len(matches) :])
    counts, texts = zip(*parts, strict=True)
    joined = counts[0] if len(counts) == 1 else sparse.block_diag(counts, "csr")
    whole = TokenParts(joined, np.concatenate(texts))
    effects = np.zeros((len(whole.texts), ensemble.n_outputs), np.float32)
    for branch in ensemble.branches_on(name) if joined.nnz else []:
        effects += ensemble.factor_of(branch) * branch.effects(batch, whole)
    return batch, matches, np.split(effects, np.cumsum(list(map(len, texts)))[:-1])


def _of_cells(batch: FeatureBatch) -> TokenParts:
    return TokenParts(batch.char_ngram_counts()[batch.bags.words], np.arange(batch.n_texts))


def _of_texts(batch: FeatureBatch, match: Match, featurizer: Featurizer) -> TokenParts:
    """The tokens of a word n-gram split it evenly."""
    corpus, (shortest, longest) = match.corpus, featurizer.ngram_range
    texts = corpus.owners()
    starts, extra = np.indices((len(texts), longest - shortest + 1))
    fits = starts + shortest + extra <= corpus.offsets[texts + 1, None]  # In the n-grams' order.
    lengths = shortest + extra[fits]
    places = places_in(starts[fits], offsets_of(lengths)), np.repeat(batch.bags.ngrams, lengths)
    shares = np.repeat(1 / lengths, lengths).astype(np.float32)
    counts = sparse.csr_array((shares, places), (len(texts), len(batch.rows)))
    if len(batch.bags.words):
        counts = counts + batch.char_ngram_counts()[batch.bags.words]
    return TokenParts(counts, texts)


def _word_ends(
    words: Tokens, written: list[str], match: Match, featurizer: Featurizer, tokenizer: Segmenter
) -> tuple[Array, Array]:
    """How many of the match's tokens have passed at the start and end of each word, in part too."""
    if not (written and len(match.corpus.ids)):
        return np.zeros(len(written)), np.zeros(len(written))
    texts = Corpus(words.spans, words.offsets).owners()
    first_words, first, last = words.offsets[texts], *match.corpus.offsets[[texts, texts + 1]]
    if match.tokens is not None:
        spans = match.tokens.spans
        shifts = spans[:, 0].take(first, mode="clip") - words.spans[first_words, 0]
        passed = np.arange(len(spans))[:, None] + [0, 1]
        ends = np.interp(words.spans[:, 1] + shifts, spans.ravel(), passed.ravel())
    else:  # Without their places in the text, see how many each word has on its own.
        passed = featurizer.lookup.prepare(list(written), tokenizer)().corpus.offsets
        before, after = passed[first_words], passed[words.offsets[texts + 1]]
        ends = first + (passed[1:] - before) * (last - first) / np.maximum(after - before, 1)
    is_first = np.arange(len(texts)) == first_words
    ends = np.where(np.roll(is_first, -1), last, ends.clip(first, last))
    return np.where(is_first, first, np.roll(ends, 1)), ends


def _regroup(by_token: Array, starts: Array, ends: Array) -> Array:
    """Sum the tokens' weights in each range, where a fraction splits a token."""
    firsts = starts.astype(int)
    offsets = offsets_of(np.ceil(ends).astype(int) - firsts)
    tokens, words = places_in(firsts, offsets), Corpus(firsts, offsets).owners()
    overlaps = np.minimum(tokens + 1, ends[words]) - np.maximum(tokens, starts[words])
    shares = sparse.csr_array((overlaps, tokens, offsets), (len(starts), len(by_token)))
    return np.asarray(shares @ by_token)
