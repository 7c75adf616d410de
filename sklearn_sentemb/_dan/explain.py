"""Share a text's scores out among its words."""

import numpy as np
from scipy import sparse

from .._features.terms import FeatureBatch, Featurizer
from .._text.containers import Text
from .._text.lookups.base import Match
from .._text.tokenizer import Batch, Segmenter
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array, offsets_of, places_in
from .model import Model


def explain(model: Model, text: Text, tokenizer: Segmenter) -> tuple[list[str], Array, Array]:
    """A text's words, what each adds to each score, and the scores."""
    words = Batch([text], tokenizer).tokens()
    written = words._replace(folded=words.chars).strings()
    weights, batches = np.zeros((len(written), model.n_outputs)), {}
    for name, featurizer in model.inputs.items():
        match = featurizer.lookup.prepare([text], tokenizer)()
        batch = batches[name] = featurizer.read([match])
        if written and len(batch.rows):
            effects = sum(one.factor * one.effects(batch) for one in model.branches_on(name))
            by_token = model.confidence * (_shares(batch, match, featurizer) @ effects)
            weights += _regroup(by_token, _word_ends(words, written, match, featurizer, tokenizer))
    return written, weights, model.scores(batches, np.arange(1))[0]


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
        parts = parts + batch.spellings()[batch.bags.words]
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
