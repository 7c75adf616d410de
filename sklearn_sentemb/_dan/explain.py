"""Share a text's scores out among its words."""

import numpy as np
from scipy import sparse

from .._text.batch import Batch
from .._text.containers import Text
from .._text.corpus import Corpus
from .._text.lookups.base import Match
from .._text.ngrams import ngrams
from .._text.tokenizer import Segmenter
from .._text.tokens import Tokens
from .._utils.arrays import offsets_of, places_in
from .._utils.typing import Array
from .model import Model
from .reader import Reader
from .sample import Sample


def explain(model: Model, text: Text, tokenizer: Segmenter) -> tuple[list[str], Array, Array]:
    """A text's words, what each adds to each score, and the scores."""
    words = Batch([text], tokenizer).tokens()
    written = words._replace(folded=words.chars).strings()
    weights, samples = np.zeros((len(written), model.deep.sizes[-1])), []
    for number, reader in enumerate(model.readers):
        match = reader.prepare([text], tokenizer)()
        samples.append(sample := reader.read([match]))
        if written and len(sample.rows):
            paths = model.paths_of(number).items()
            effects = sum(model.factors[name] * path.effects(sample) for name, path in paths)
            by_token = _shares(sample, match, reader) @ effects
            weights += _regroup(by_token, _word_ends(words, written, match, reader, tokenizer))
    return written, weights, model.scores(samples, np.arange(1))[0]


def _shares(sample: Sample, match: Match, reader: Reader) -> sparse.csr_array:
    """Each token's share of each feature, which those that have a part in it split evenly."""
    starts, ends = ngrams(match.corpus, reader.ngram_range).spans.T
    tokens = places_in(starts, offsets_of(ends - starts))
    features = np.repeat(sample.bags.ngrams, ends - starts)
    shape = len(match.corpus.ids), len(sample.rows)
    parts = sparse.csr_array((np.ones(len(tokens)), (tokens, features)), shape)
    if len(sample.bags.words):
        parts = parts + sample.spellings()[sample.bags.words]
    return parts @ sparse.diags_array(1 / parts.sum(axis=0))


def _word_ends(
    words: Tokens, written: list[str], match: Match, reader: Reader, tokenizer: Segmenter
) -> Array:
    """How many of the match's tokens have passed at the end of each word, perhaps in part."""
    n_tokens = len(match.corpus.ids)
    if match.tokens is not None:
        passed = np.arange(n_tokens)[:, None] + [0, 1]
        ends: Array = np.interp(words.spans[:, 1], match.tokens.spans.ravel(), passed.ravel())
    else:  # Without their places in the text, see how many each word has on its own.
        pieces: Corpus = reader.prepare(list(written), tokenizer)().corpus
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
