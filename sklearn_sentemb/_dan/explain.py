"""Share a text's scores out among its words."""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._features.frames import Frame
from .._features.terms import FeatureBatch, Featurizer
from .._text.containers import Text, Texts
from .._text.lookups.base import Match
from .._text.tokenizer import Batch, Segmenter
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array, offsets_of, places_in
from .ensemble import Ensemble
from .reading import column_batches, join_columns


class Explained(NamedTuple):
    tokens: list[str]
    weights: Array  # (tokens, outputs): what each adds to each score.
    scores: Array
    columns: list[str] | None = None  # For a frame, each token's column.


def explain_text(ensemble: Ensemble, text: Text, tokenizer: Segmenter) -> Explained:
    weights, batches = [], {}
    for name, featurizer in ensemble.inputs.items():
        batch = batches[name] = featurizer.find_rows(_collect(featurizer, tokenizer, [text]))
        weights.append(_by_word(_effects(ensemble, name, batch), text, featurizer, tokenizer))
    scores = ensemble.scores(batches, np.arange(1))[0]
    return Explained(_written(text, tokenizer), np.sum(weights, 0), scores)


def explain_row(
    ensemble: Ensemble, row: Frame, cells: list[str], tokenizer: Segmenter
) -> Explained:
    """For a frame of one row. Its other `cells` are one token each."""
    texts, batches = [column[0] for column in row.texts], {}
    tokens = [*(_written(text, tokenizer) for text in texts), *([cell] for cell in cells)]
    weights = [np.zeros((len(some), ensemble.n_outputs)) for some in tokens]
    for name, featurizer in ensemble.inputs.items():
        parts = column_batches(name, row, partial(_collect, featurizer, tokenizer))
        batch = batches[name] = join_columns(featurizer, row, parts)
        ends = np.cumsum([len(part.rows) for part in parts])
        by_part = np.split(_effects(ensemble, name, batch), ends[:-1])
        for column, effects in enumerate(by_part, len(tokens) - len(parts)):
            if column < len(texts):
                weights[column] += _by_word(effects, texts[column], featurizer, tokenizer)
            else:
                weights[column] += effects.sum(axis=0)
    columns = row.layout.text_columns + row.layout.cell_columns
    names = [column.name for column, some in zip(columns, tokens, strict=True) for _ in some]
    scores = ensemble.scores(batches, np.arange(1))[0]
    return Explained([*chain(*tokens)], np.vstack(weights), scores, names)


def _collect(featurizer: Featurizer, tokenizer: Segmenter, texts: Texts) -> FeatureBatch:
    return featurizer.collect([featurizer.lookup.prepare(list(texts), tokenizer)()])


def _written(text: Text, tokenizer: Segmenter) -> list[str]:
    words = Batch([text], tokenizer).tokens()
    return words._replace(folded=words.chars).strings()


def _effects(ensemble: Ensemble, name: str, batch: FeatureBatch) -> Array:
    """What each feature of one input adds to each score."""
    effects = np.zeros((len(batch.rows), ensemble.n_outputs))
    for branch in ensemble.branches_on(name) if len(effects) else []:
        effects += ensemble.confidence * branch.factor * branch.effects(batch)
    return effects


def _by_word(effects: Array, text: Text, featurizer: Featurizer, tokenizer: Segmenter) -> Array:
    """Share the effects of a text's features out among its words."""
    written = _written(text, tokenizer)
    if not (written and len(effects)):
        return np.zeros((len(written), effects.shape[1]))
    match, words = featurizer.lookup.prepare([text], tokenizer)(), Batch([text], tokenizer).tokens()
    by_token = _shares(featurizer.collect([match]), match, featurizer) @ effects
    return _regroup(by_token, _word_ends(words, written, match, featurizer, tokenizer))


def _shares(batch: FeatureBatch, match: Match, featurizer: Featurizer) -> sparse.csr_array:
    """Each token's share of each feature, which those that have a part in it split evenly."""
    n_tokens, (shortest, longest) = len(match.corpus.ids), featurizer.ngram_range
    starts, extra = np.indices((n_tokens, longest - shortest + 1))
    fits = starts + shortest + extra <= n_tokens  # In the order of the batch's n-grams.
    lengths = shortest + extra[fits]
    tokens = places_in(starts[fits], offsets_of(lengths))
    features, shape = np.repeat(batch.bags.ngrams, lengths), (n_tokens, len(batch.rows))
    parts = sparse.csr_array((np.ones(len(tokens)), (tokens, features)), shape)
    if len(batch.bags.words):
        parts = parts + batch.char_ngram_counts()[batch.bags.words]
    return parts @ sparse.diags_array(1 / parts.sum(axis=0))


def _word_ends(
    words: Tokens, written: list[str], match: Match, featurizer: Featurizer, tokenizer: Segmenter
) -> Array:
    """How many of the match's tokens have passed at the end of each word, perhaps in part."""
    n_tokens = len(match.corpus.ids)
    if match.tokens is not None:
        passed = np.arange(n_tokens)[:, None] + [0, 1]
        ends: Array = np.interp(words.spans[:, 1], match.tokens.spans.ravel(), passed.ravel())
    else:  # Without their places in the text, see how many each word has on its own.
        pieces: Corpus = featurizer.lookup.prepare(list(written), tokenizer)().corpus
        ends = pieces.offsets[1:] * n_tokens / max(len(pieces.ids), 1)
    ends[-1] = n_tokens
    return ends


def _regroup(by_token: Array, ends: Array) -> Array:
    """Sum the tokens' weights between ends, where a fraction splits a token."""
    whole = np.minimum(ends.astype(int), len(by_token) - 1)
    before = by_token.cumsum(axis=0) - by_token
    passed = before[whole] + (ends - whole)[:, None] * by_token[whole]
    by_word: Array = np.diff(passed, axis=0, prepend=0)
    return by_word
