"""Smooth inverse frequency, and its unsupervised variant."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY

import numpy as np
from scipy.linalg import eigh

from .._base.averaging import OneText
from .._base.estimator import parameters
from .._kernels.plan import BLOCK
from .._kernels.reduce import remove_components
from .._kernels.simd import LANES, aligned_zeros
from .._text.containers import Texts
from .._text.lookups.base import Match
from .._text.tokens import Tokens
from .._text.vocabulary import Vocabulary
from .._utils.arrays import Array
from .._utils.errors import check_memory, warn
from .._utils.params import AUTO, NONE, NOT_NEGATIVE, POSITIVE, Rule, integer, options
from .._utils.threads import cached_property
from .._vectors.table import TokenVectors
from ..exceptions import SmallSampleWarning
from .base import IdCounts, PoolingEmbedder, token_weights

_TEXTS_PER_COMPONENT = 10
_MOST_SHRUNK = 20
_SHRINKING_POWER = 0.75  # With 0.5, the shrunk components would all keep the same variance.
_FREQUENCIES = Rule(
    "a mapping of words to counts or probabilities, not all zero",
    lambda value: (
        isinstance(value, Mapping)
        and all(isinstance(word, str) for word in value)
        and all(map(NOT_NEGATIVE.accepts, value.values()))
        and any(value.values())
    ),
)


@parameters
class SIFSentenceEmbedder(PoolingEmbedder):
    """Embed a text by smooth inverse frequency (Arora, Liang and Ma, 2017).

    Each word's vector is weighted by ``a / (a + p(word))``. In their mean, the directions that the
    fitted texts have most in common are shrunk or removed. Unlike the authors' code, which finds
    those directions in each batch, this learns them once, in ``fit``. The paper's method is
    ``a=1e-3, n_removed_components=1, normalize=False``.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        The word vectors. An estimator that yields ``word_vectors_`` is cloned and fitted on the
        same texts, unless it is frozen. None stands for a default ``Word2VecVectorizer``.
    a : float, default=3e-3
        Smaller values discount frequent words more. 3e-5 to 3e-3 is the usual range.
    n_removed_components : int or "auto", default="auto"
        A number removes so many directions whole; 0 removes none, and uSIF's author removes 5.
        "auto" only shrinks them, so a classifier can still use them: up to 20, as far as the
        sample supports them.
    weighting : {"sif", "usif"}, default="sif"
        "usif" (Ethayarajh, 2018) derives ``a`` from the frequencies and the texts' mean
        length, scales each coordinate to length 1 across a text's words, and removes each of
        a given number of components only by its share of the squared singular values.
    word_frequencies : mapping of str to number, default=None
        Counts or probabilities. By default the table's counts, else those of the fitted texts,
        where words that differ only in case count together.
    spelling : float or "auto", default="auto"
        The share of a cosine that goes to 1,024 further columns, of character n-grams. They know
        unseen words too. With them, rows have length 2.5, or 1 under ``normalize=True``. "auto" is
        0.75, but 0 given ``vectors``, ``normalize=False``, "usif" or a number of components.
    unknown : {"skip", "hash"}, default="skip"
        Leave unknown tokens out, or give each a stable random vector. A text with no vector at all
        becomes a row of zeros.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool or "auto", default="auto"
        True scales each output row to length 1, and False leaves it as it is. "auto" scales it to
        length 4, which suits the default penalty of scikit-learn's linear models.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads; -1 uses every core.
    random_state : int, generator or None, default=None
        Seeds an estimator in ``vectors`` that has no seed of its own.
    verbose : bool, default=False
        Show the progress of an estimator in ``vectors``.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, vector_size)
        Top right singular vectors of the fitted texts' uncentred matrix.
    a_ : float
        The ``a`` in use.
    word_vectors_ : WordVectors
    tokenizer_ : callable

    Examples
    --------
    >>> table = {"the": [1, 0], "cat": [0, 1]}
    >>> model = SIFSentenceEmbedder(table, a=0.25, n_removed_components=0, normalize=False)
    >>> model.fit(["the the the cat"]).transform(["the cat"])
    array([[0.125, 0.25 ]], dtype=float32)
    """

    _rules = {
        "a": POSITIVE,
        "n_removed_components": AUTO | integer(0),
        "weighting": options("sif", "usif"),
        "word_frequencies": NONE | _FREQUENCIES,
    }
    _stored = {
        "is_usif": "_usif_",
        "word_weights": "_weights_",
        "unknown_hashes": "_hashes_",
        "unknown_weights": "_unknown_weights_",
        "component_shares": "_shares_",
    }

    _: KW_ONLY
    a: float = 3e-3
    n_removed_components: int | str = "auto"
    weighting: str = "sif"
    word_frequencies: Mapping[str, float] | None = None

    @property
    def _is_explicit(self) -> bool:
        is_published = self.n_removed_components != "auto" or self.weighting == "usif"
        return is_published or super()._is_explicit

    def _learn(self, texts: Texts) -> None:
        if (
            self.n_removed_components != "auto"
            and int(self.n_removed_components) >= self._n_features
        ):
            raise ValueError(
                f"n_removed_components={self.n_removed_components} would leave nothing of "
                f"vectors with {self._n_features} dimensions."
            )
        self._usif_ = self.weighting == "usif"
        self._learn_weights(texts)
        self._learn_components(texts)

    def _learn_weights(self, texts: Texts) -> None:
        table = self._table
        counts, n_tokens, n_texts = self._new_counts(), 0, 0
        if self._usif_ or (self.word_frequencies is None and table.counts is None):
            for corpus in self._map(lambda match: match.corpus, texts):
                counts.add(corpus.ids)
                n_tokens, n_texts = n_tokens + len(corpus.ids), n_texts + corpus.n_texts
        if self.word_frequencies is not None:
            counts, source = self._listed_counts(self.word_frequencies)
            total = source.sum()
        elif table.counts is not None:
            counts = IdCounts(table.n_words, with_unknown=False)
            counts.known = source = table.counts
            total = source.sum()
        else:
            source, total = np.append(counts.known, counts.unknown()[1]), n_tokens
            _join_case_variants(counts.known, table.lookup.vocabulary)
        total = total or 1
        self.a_ = float(self.a)
        if self._usif_:
            seen = source[source > 0] / total if source.any() else np.ones(1)
            self.a_ = _usif_a(seen, n_tokens / n_texts)

        def weigh(counts: Array) -> Array:
            p = counts / total
            divisor = np.maximum(p, seen.min()) + self.a_ / 2 if self._usif_ else p + self.a_
            return np.asarray(self.a_ / divisor, np.float32)

        self._hashes_, unknown = counts.unknown()
        self._weights_, self._unknown_weights_ = weigh(counts.known), weigh(np.append(unknown, 0))

    def _listed_counts(self, frequencies: Mapping[str, float]) -> tuple[IdCounts, Array]:
        vocabulary, listed = self._table.lookup.vocabulary, Vocabulary.of(list(frequencies))
        amounts = np.array(list(frequencies.values()), np.float64)
        counts = self._new_counts()
        counts.add(vocabulary.find(listed.tokens()), amounts)
        # Lists are often in lower case, where tables also have "The".
        lowered = listed.find(vocabulary.tokens().lowered())
        borrows = (counts.known == 0) & (lowered >= 0)
        counts.known[borrows] = amounts[lowered[borrows]]
        return counts, amounts

    def _learn_components(self, texts: Texts) -> None:
        def gram(match: Match) -> tuple[Array, int]:
            rows = self._weighted_mean(self._token_vectors(match)).astype(np.float64)
            return rows.T @ rows, int(rows.any(axis=1).sum())

        size = self._n_features
        self.components_, self._shares_ = np.zeros((0, size), np.float32), np.ones(0, np.float32)
        if not self.n_removed_components:
            return
        what = "finding the components to remove (n_removed_components=0 skips it)"
        check_memory(6 * size * size, what, vector_size=size)  # Three matrices of float64.
        total, n_texts = np.zeros((size, size)), 0
        for more, more_texts in self._map(gram, texts):
            total, n_texts = total + more, n_texts + more_texts
        is_auto = self.n_removed_components == "auto"
        n_found = min(3 * _MOST_SHRUNK, size) if is_auto else int(self.n_removed_components)
        squares, directions = _top_directions(total, n_found)
        shares = _shrinkage(squares, n_texts) if is_auto else self._removal(squares, n_texts)
        self.components_, self._shares_ = directions[: len(shares)], shares.astype(np.float32)

    def _removal(self, squares: Array, n_texts: int) -> Array:
        """The share to remove of each of the components that the user asked for."""
        if n_texts < (needed := _TEXTS_PER_COMPONENT * len(squares)):
            warn(
                f"A sample of {n_texts} texts with known words cannot support "
                f"n_removed_components={len(squares)}: removing components would remove their "
                f'meaning. Fit on {needed} texts or more, or leave it at "auto".',
                SmallSampleWarning,
            )
        return squares / (squares.sum() or 1) if self._usif_ else np.ones(len(squares))

    def _weighted_mean(self, tokens: TokenVectors, out: Array | None = None) -> Array:
        corpus = tokens.corpus
        weights = token_weights(corpus.ids, self._weights_, self._hashes_, self._unknown_weights_)
        rows = tokens.pool(out, weights=weights)
        if self._usif_:
            norms = tokens.pool(powers=[2])
            norms *= np.sqrt(corpus.lengths, dtype=np.float32)[:, None]
            rows /= np.maximum(norms, np.finfo(np.float32).tiny, out=norms)
        return rows

    @cached_property
    def _in_blocks_(self) -> tuple[Array, Array]:
        """The components and their shares, padded as the kernel takes them."""
        if self.components_.shape != (len(self._shares_), self._n_features):
            raise ValueError("components_ does not fit the word vectors.")
        spare = 0, -len(self._shares_) % BLOCK
        components = aligned_zeros(len(self._shares_) + spare[1], self._n_features)
        components[: len(self._shares_), : self._n_features] = self.components_
        return components, np.pad(self._shares_, spare)

    def _remove_components(self, rows: Array) -> Array:
        components, shares = self._in_blocks_
        padded = np.zeros((1, components.shape[1]), np.float32)
        found = np.empty((len(shares) // BLOCK, LANES), np.float32)
        remove_components(rows, components, shares, padded, found)
        return rows

    def _pool(self, match: Match, out: Array) -> None:
        self._remove_components(self._weighted_mean(self._token_vectors(match), out))

    @cached_property
    def _one_text_(self) -> OneText:
        return OneText(self._table, self.tokenizer_, self._weights_)

    def _quick_mean(self, text: str) -> Array | None:
        row = None if self._usif_ else self._one_text_.mean(text)
        return None if row is None else self._remove_components(row)


def _top_directions(gram: Array, count: int) -> tuple[Array, Array]:
    """The largest squared singular values, and their right singular vectors."""
    squares, directions = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    squares, directions = squares[::-1], directions.T[::-1]
    # Directions that the sample does not have are arbitrary, so they stay zero.
    squares = np.where(squares > 1e-12 * squares[0], squares, 0)
    largest = directions[np.arange(count), abs(directions).argmax(axis=1)]
    return squares, (directions * np.sign(largest * squares)[:, None]).astype(np.float32)


def _shrinkage(squares: Array, n_texts: int) -> Array:
    """The share to remove of each top component. The more it stands out from the next, the more.

    Most of the sample's directions stay whole, since its texts differ only in those.
    """
    count = min(int(np.count_nonzero(squares)) // 3, n_texts // _TEXTS_PER_COMPONENT)
    shares: Array = 1 - (squares[count] / squares[:count]) ** _SHRINKING_POWER
    return shares


def _join_case_variants(counts: Array, vocabulary: Vocabulary) -> None:
    """Count "The" with "the", in time that does not grow with the table."""
    seen = np.flatnonzero(counts > 0)
    words = [vocabulary.word(row).lower() for row in seen.tolist()]
    totals: Counter[str] = Counter()
    for word, count in zip(words, counts[seen].tolist(), strict=True):
        totals[word] += count
    for spell in (str.upper, str.capitalize, str):
        rows = vocabulary.find(Tokens.listed([map(spell, totals)]))
        counts[rows[rows >= 0]] = np.array(list(totals.values()))[rows >= 0]
    counts[seen] = [totals[word] for word in words]


def _usif_a(probabilities: Array, mean_length: float) -> float:
    n_words = len(probabilities)
    threshold = 1 - (1 - 1 / n_words) ** mean_length
    # The formula has no answer when no word, or every word, is above the threshold.
    frequent = np.clip(np.count_nonzero(probabilities > threshold), 0.5, n_words - 0.5)
    return float(2 * (1 - frequent / n_words) / frequent)
