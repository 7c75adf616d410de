"""Learn a score or a class from how the two texts of a pair align."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from .._base.classifier import ScoringClassifier, read_classes
from .._base.estimator import parameters
from .._base.held_out import Loss, softmax_loss, squared_loss
from .._base.targets import read_labels, read_scores, read_weights
from .._features.hashes import HashIndex, string_hashes
from .._features.terms import number_words
from .._neighbors.copies import number_copies
from .._stored.state import Field
from .._text.characters import without_surrogates
from .._text.containers import Text, batches, joined, number_distinct, read_columns
from .._text.tokenizer import Tokenizer
from .._text.tokens import Corpus
from .._utils.arrays import Array
from .._utils.params import BOOLEAN
from .._utils.threads import cached_property
from .._vectors.table import Table
from .._vectors.word_vectors import WordVectors, table_of
from .differences import (
    PairTerms,
    row_cosines,
    state_differences,
    term_differences,
    vector_differences,
)
from .pair_model import PairModel
from .pairs import PairEstimator, check_pairs, spearman

_FEWEST_TEXTS = 3  # A rarer word may be in one pair alone. It counts as an unknown one.
_CHARACTERS_COUNTED = 5000  # Of a text, for the rarity of a transformer's tokens.
_PRIOR_COPIES = 5  # Pseudo-counts of copies, for the class whose pairs are the most alike.


class Differences(NamedTuple):
    """A row for each pair."""

    measures: Array  # The first is the distance of the texts' vectors.
    words: Any  # Sparse: the known words that only one of the texts has.
    are_copies: Array
    are_wordless: Array  # Neither text has a word, so no measure says anything.


def _pair_batches(texts: list[Text]) -> Iterator[list[Text]]:
    rest: list[Text] = []
    for batch in batches(texts):
        whole = rest + batch
        whole, rest = whole[: len(whole) // 2 * 2], whole[len(whole) // 2 * 2 :]
        if whole:
            yield whole


def _weighted(texts: list[Text], y: Any, sample_weight: Any) -> tuple[list[Text], list[Any], Array]:
    """The pairs that have a weight, with their targets and their weights, whose mean is 1."""
    check_pairs(texts, y)
    weights = read_weights(sample_weight, len(y))
    rows = np.flatnonzero(weights := weights / weights.max())
    texts = [texts[2 * row + side] for row in rows for side in (0, 1)]
    return texts, [y[row] for row in rows], weights[rows] / weights[rows].mean()


@parameters
class AlignedPairs(PairEstimator):
    """Subclasses turn `y` into targets for `_learn`, and set the scores `_of_copies_`."""

    _sees_sizes = True
    _rules = {"symmetric": BOOLEAN}
    _stored: ClassVar[dict[str, Any]] = {
        "symmetric": "_symmetric_",
        "tokenizer": "_tokenizer_",
        "words": Field("_words_", lambda index: index.hashes, HashIndex),
        "rarities": "_rarities_",
        "piece_rarities": "_piece_rarities_",
        "model": Field("_model_", PairModel._asdict, lambda state: PairModel(**state)),
        "of_copies": "_of_copies_",
    }

    _piece_rarities_ = cast(Array | None, None)  # By id, if it aligns a transformer's tokens.

    _: KW_ONLY
    symmetric: bool = True

    def _learn(self, texts: list[Text], targets: Array, weights: Array, loss: Loss) -> Differences:
        self._of_copies_: Array
        self._symmetric_, self._tokenizer_ = bool(self.symmetric), Tokenizer()
        corpus, words = number_words(texts, self._tokenizer_)
        hashes, counts = string_hashes(words.strings()), corpus.text_counts(len(words.spans))
        known = (order := np.argsort(hashes))[counts[order] >= _FEWEST_TEXTS]
        self._words_ = HashIndex(hashes[known])
        # The last is for unknown words.
        self._rarities_ = 1 + np.log((len(texts) + 1) / np.append(counts[known] + 1, _FEWEST_TEXTS))
        self._learn_piece_rarities(texts)
        measures, words, *flags = zip(*map(self._differences, _pair_batches(texts)), strict=True)
        found = Differences(
            np.vstack(measures), sparse.vstack(words, "csr"), *map(np.concatenate, flags)
        )
        # A pair is a copy of itself with its texts swapped, too.
        sides = np.sort(number_distinct(texts)[1].reshape(-1, 2), axis=1)
        copies = sides[:, 0] * len(texts) + sides[:, 1]
        self._model_ = PairModel.fit(found.measures, found.words, targets, weights, copies, loss)
        return found

    def _learn_piece_rarities(self, texts: list[Text]) -> None:
        """They are 1 on average. The last is for all higher ids."""
        embedder = self.embedder_
        if not hasattr(embedder, "token_states") or embedder.token_states([""]) is None:
            return
        runner = embedder.plain_model().runner()
        starts = [without_surrogates(joined(text)[:_CHARACTERS_COUNTED]) for text in texts]
        pieces = Corpus.concatenate(
            runner.tokenize(list(map(joined, some))) for some in batches(starts)
        )
        counts = pieces.text_counts(int(pieces.ids.max()) + 2)
        rarities = np.log((len(texts) + 2) / (np.where(counts < _FEWEST_TEXTS, 1, counts) + 1))
        self._piece_rarities_ = (rarities / np.average(rarities, weights=counts)).astype(np.float16)

    def _embedder_differences(self, texts: list[Text]) -> Iterator[Array]:
        """The first is the distance of the texts' vectors."""
        if self._piece_rarities_ is None:
            yield 1 - row_cosines(*self._embed(texts))[None]
            return
        distinct, places = number_distinct(texts)
        found = self.embedder_.token_states(distinct)
        yield 1 - row_cosines(found.vectors[places[::2]], found.vectors[places[1::2]])[None]
        yield from state_differences(found, places, self._piece_rarities_, self._sees_sizes)

    @cached_property
    def _table_(self) -> Table | None:
        vectors = getattr(self.embedder_, "word_vectors_", None)
        return table_of(vectors) if isinstance(vectors, WordVectors) else None

    def _differences(self, texts: list[Text]) -> Differences:
        terms = PairTerms.of(texts, self._tokenizer_)
        columns = self._words_.find(terms.words.hashes)
        measures = list(self._embedder_differences(texts))
        measures += term_differences(terms, self._rarities_[columns], self._sees_sizes)
        if self._table_ is not None:
            tokenizer: Any = getattr(self.embedder_, "tokenizer_", self._tokenizer_)
            measures += vector_differences(texts, self._table_, tokenizer, self._sees_sizes)
        if self._symmetric_:
            measures = [np.sort(sides, axis=0) for sides in measures]
        words = terms.unshared_words(columns, self._words_.size)
        words = abs(words) if self._symmetric_ else sparse.hstack([abs(words), words], "csr")
        # The rule for copies is slow, so it judges only the pairs that may be some.
        likely = np.flatnonzero(are_copies := terms.have_same_words())
        copies = number_copies(texts[2 * pair + side] for pair in likely for side in (0, 1))
        are_filled = np.array([bool(joined(texts[2 * pair]).strip()) for pair in likely], bool)
        are_copies[likely] = (copies[::2] == copies[1::2]) & are_filled
        are_wordless = terms.words.corpus.lengths.reshape(-1, 2).sum(axis=1) == 0
        return Differences(np.vstack(measures).T, words, are_copies, are_wordless)

    def _scores(self, X: Any) -> Array:
        texts = self._read_pairs(X)
        scores = [np.empty((0, len(self._of_copies_)))]
        for found in map(self._differences, _pair_batches(texts)):
            scores.append(self._model_.scores(found.measures, found.words))
            if found.are_wordless.any():
                scores[-1][found.are_wordless] = self._model_.scores_of_unlike_pairs()
            scores[-1][found.are_copies] = self._of_copies_
        return np.concatenate(scores)


@parameters
class PairRegressor(RegressorMixin, AlignedPairs):
    """Learn how alike two texts are from scored pairs (semantic textual similarity).

    It weighs the cosine of the texts' vectors, and the words, bigrams, character n-grams and
    numbers that only one of them has. If the embedder has word vectors or is a transformer, each
    token is also aligned with the nearest one of the other text. Predictions stay within the range
    of ``y``, and copies of one text get the end of it that means "alike".

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted: on the pairs and ``y`` if it learns from pairs, else on all the
        texts. A ``FrozenEstimator`` is used as it is. ``SentenceBERTEmbedder()`` is the most
        accurate, and ``StaticEmbedder()`` is far faster.
    symmetric : bool, default=True
        Whether a pair gets the same answer when its texts are swapped. Pass False for questions
        and their answers.

    Attributes
    ----------
    embedder_ : transformer

    Examples
    --------
    >>> from sklearn_sentemb import HashingEmbedder
    >>> pairs = [("my card is lost", "I lost my card"), ("my card is lost", "a late refund")]
    >>> model = PairRegressor(HashingEmbedder()).fit(pairs, [5, 1])
    >>> model.predict([("Where is it?", "where is it")]).tolist()
    [5.0]
    """

    _stored = {"centre": "_centre_", "scale": "_scale_", "range": "_range_"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on pairs of shape (n_pairs, 2) and their scores."""
        with self._fitting(X):
            texts, kept, weights = _weighted(read_columns(X, 2), read_scores(y), sample_weight)
            self._fit_embedder(texts, scores := np.array(kept))
            self._centre_ = float(np.average(scores, weights=weights))
            variance = np.average((scores - self._centre_) ** 2, weights=weights)
            self._scale_ = float(np.sqrt(variance) or 1)
            self._range_ = [float(scores.min()), float(scores.max())]
            targets = (scores[:, None] - self._centre_) / self._scale_
            found = self._learn(texts, targets, weights, squared_loss)
            is_distance = found.measures[:, 0] @ (weights * targets[:, 0]) > 0
            self._of_copies_ = np.array([-np.inf if is_distance else np.inf])
        return self

    def predict(self, X: Any) -> Array:
        """Return each pair's score."""
        scores = self._scores(X)[:, 0] * self._scale_ + self._centre_
        return np.asarray(np.clip(scores, self._range_[0], self._range_[1]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Spearman's correlation of the predictions with ``y``; 0 if either is flat."""
        return spearman(self.predict(X), y, sample_weight)


@parameters
class PairClassifier(ScoringClassifier, AlignedPairs):
    """Tell whether two texts are duplicates, paraphrases or otherwise related.

    It sees how the texts differ, as ``PairRegressor`` does, and not what they are about or how
    long they are. All pairs of copies get one answer: the class whose pairs are the most alike,
    unless the training pairs show another.

    Parameters
    ----------
    embedder : transformer of texts
        It is cloned and fitted: on the pairs and ``y`` if it learns from pairs, else on all the
        texts. A ``FrozenEstimator`` is used as it is. ``SentenceBERTEmbedder()`` is the most
        accurate, and ``StaticEmbedder()`` is far faster.
    symmetric : bool, default=True
        Whether a pair gets the same answer when its texts are swapped. Pass False for
        entailment, or for questions and their answers.
    class_weight : dict or "balanced", default=None
        How much each class's pairs count. "balanced" makes all classes count alike.

    Attributes
    ----------
    embedder_ : transformer
    classes_ : array of shape (n_classes,)

    Examples
    --------
    >>> from sklearn_sentemb import HashingEmbedder
    >>> pairs = [("my card is lost", "I lost my card"), ("my card is lost", "a late refund")]
    >>> model = PairClassifier(HashingEmbedder()).fit(pairs, ["same", "other"])
    >>> model.predict([("where is my refund", "my refund is where?")]).tolist()
    ['same']
    """

    # Length can give the class away in the training pairs, and would not carry over to others.
    _sees_sizes = False
    _takes_tags = False

    _: KW_ONLY
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on pairs of shape (n_pairs, 2) and their labels."""
        with self._fitting(X):
            texts = read_columns(X, 2)
            labels = read_labels(y, len(texts) // 2)
            texts, labels, weights = _weighted(texts, labels, sample_weight)
            self._fit_embedder(texts, labels)
            classes, _ = read_classes(labels, len(labels), weights, self.class_weight)
            self.classes_, targets = classes.names, classes.matrix.toarray().astype(float)
            weights = classes.weights / classes.weights.mean()
            found = self._learn(texts, targets, weights, softmax_loss)
            counts = (weights * found.are_copies) @ targets + 0.02
            counts[np.argmin(found.measures[:, 0] @ targets / targets.sum(axis=0))] += _PRIOR_COPIES
            self._of_copies_ = np.log(counts)
        return self

    def _log_odds(self, X: Any) -> Array:
        return self._scores(X)
