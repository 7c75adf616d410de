"""Read texts as word2vec's words: a starting table's own, learnt phrases, and plain tokens."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._text.containers import Texts
from .._text.counting import TokenCounter
from .._text.lookups.base import Match
from .._text.phrases import is_phrase, join_pairs, may_join, neighbours, pairs_of, spaced
from .._text.tokenizer import Segmenter, short_batches, tokenize
from .._text.tokens import Corpus, Tokens
from .._text.vocabulary import Vocabulary, distinct
from .weights import Weights

TokenSource = Callable[[], Iterator[Tokens]]


def _respelt(vocabulary: Vocabulary, match: Match) -> Tokens:
    """The tokens as the table spells them, if it has them."""
    ids, (chars, bounds, _) = match.corpus.ids, vocabulary.index
    rows = ids[ids >= 0]
    known = Tokens(chars, chars, np.column_stack([bounds[rows], bounds[rows + 1]]), bounds[:0])
    if match.tokens is None:  # An unknown word piece has no spelling to learn.
        return spaced(known)._replace(offsets=match.corpus.known().offsets)
    unknown = match.tokens.select(ids < 0)
    if unknown.folded is not unknown.chars:  # A user's own tokens are not folded.
        unknown = unknown.keys()
    both = spaced(known).followed_by(unknown)
    spans = np.empty_like(both.spans)
    spans[np.argsort(ids < 0, kind="stable")] = both.spans
    return both._replace(spans=spans, offsets=match.corpus.offsets)


def token_reader(
    texts: Texts, tokenizer: Segmenter, weights: Weights, n_jobs: int | None
) -> TokenSource:
    if weights.origin is None:
        return partial(tokenize, texts, tokenizer, n_jobs, keeps_texts_whole=False)
    lookup = weights.origin_lookup

    def read() -> Iterator[Tokens]:
        short = (text for group, _ in short_batches(texts, tokenizer) for text in group)
        respell = partial(_respelt, lookup.vocabulary)
        return lookup.map(respell, short, tokenizer, n_jobs, keeps_spelling=True)

    return read


def learn_phrases(read: TokenSource, counter: TokenCounter, min_count: int) -> Vocabulary:
    """The phrases, and the words that already look like one, since a look-up will join them too."""
    words, counts = counter.ranked()
    vocabulary, allowed = distinct(words)[0], may_join(words, counts)
    corpora = (Corpus(vocabulary.find(tokens), tokens.offsets) for tokens in read())
    pairs, together = TokenCounter(lambda: (neighbours(one, allowed) for one in corpora)).ranked()
    first, second = (pairs.chars[pairs.spans[:, 0] + place] for place in (0, 1))
    found = is_phrase(together, counts[first], counts[second], counter.n_tokens)
    found &= together >= min_count
    halves = np.column_stack([first[found], second[found]]).ravel()
    phrases = pairs_of(spaced(words.take(halves))).take(slice(None, None, 2))
    return distinct(phrases.followed_by(words.take(counts >= min_count)))[0]


def phrase_reader(read: TokenSource, phrases: Vocabulary, weights: Weights) -> TokenSource:
    """Join these phrases, and those that the model knows already."""

    def joined(tokens: Tokens) -> Tokens:
        pairs = pairs_of(tokens := spaced(tokens))
        return join_pairs(tokens, (phrases.find(pairs) >= 0) | (weights.words.find(pairs) >= 0))

    return lambda: map(joined, read())
