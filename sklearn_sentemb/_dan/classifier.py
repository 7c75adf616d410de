"""The deep averaging network as a classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax
from tqdm.auto import tqdm

from .._base.classifier import TextClassifier
from .._base.early_stopping import hold_out, should_stop
from .._base.embedder import read_training_texts
from .._base.estimator import parameters
from .._base.pooling_loop import embed_batches
from .._base.targets import class_numbers, classes_of, read_labels
from .._base.weights import apply_class_weight, read_weights
from .._kernels.dan import ABSENT, Features, Network
from .._text.containers import Texts, count_texts, read_texts
from .._text.corpus import Batch, Corpus, count_unknown, encode, warn_if_mostly_unknown
from .._text.counting import WordCounter
from .._text.ngrams import ngrams, single_words
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._text.tokens import Tokens, kept_offsets
from .._text.vocabulary import Vocabulary, VocabularyBuilder, checked_index
from .._utils.divergence import check_converged
from .._utils.params import FRACTION, POSITIVE, SIZE, Rule, auto, generator, integer, sequence
from .._utils.typing import Array, Seed
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from . import network
from .network import State

_NGRAM_RANGE = Rule(
    "a pair (shortest, longest) with 1 <= shortest <= longest <= 10",
    lambda pair: sequence(integer(1, 10)).accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
)


@parameters
class DANClassifier(TextClassifier):
    """Classify texts with a deep averaging network (Iyyer et al., 2015).

    The vectors of a text's words and n-grams are summed and divided by the root of their
    number, then pass through ReLU layers and a softmax. It trains by AdaGrad, one text at a
    time, with label smoothing of 0.1. The paper takes the plain mean of tuned GloVe vectors,
    with ``hidden_layer_sizes=(300, 300, 300), ngram_range=(1, 1)``.

    Parameters
    ----------
    vectors : as for :class:`MeanEmbedder`, default=None
        Pretrained word vectors. None learns them. N-grams, and words that the table lacks, are
        always learnt.
    vector_size : int, default=100
        Used only without ``vectors``.
    hidden_layer_sizes : sequence of int, default=(100,)
    word_dropout : float, default=0.3
        The chance that a word or n-gram sits a step out. If all would, none does.
    ngram_range : (int, int), default=(1, 2)
    freeze_vectors : bool, default=False
        Leave the vectors of ``vectors`` as they are.
    min_count : int or "auto", default="auto"
        Rarer words and n-grams learn no vector. "auto" is 1, plus 1 for each million tokens,
        up to 5.
    epochs : int or "auto", default="auto"
        "auto" is about 100,000 steps, in 5 to 50 epochs; 1 epoch in ``partial_fit``.
    learning_rate : float, default=0.05
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
    class_weight : "balanced", dict or None, default=None
    tokenizer, normalize, memory, random_state, verbose
        As for :class:`MeanEmbedder`.
    n_jobs : int, default=None
        Threads for tokenising and predicting. The model does not depend on it.

    Attributes
    ----------
    classes_ : ndarray
    loss_curve_, validation_loss_curve_ : list of float
        Each epoch's mean cross-entropy.
    epochs_, min_count_ : int
    tokenizer_ : callable

    Examples
    --------
    >>> model = DANClassifier(random_state=0).fit(["a good film", "a bad film"], ["pos", "neg"])
    >>> model.predict(["good"]).tolist()
    ['pos']
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        "ngram_range": _NGRAM_RANGE,
    }

    vectors: Any = None
    _: KW_ONLY
    vector_size: int = 100
    hidden_layer_sizes: Sequence[int] = (100,)
    word_dropout: float = 0.3
    ngram_range: tuple[int, int] = (1, 2)
    freeze_vectors: bool = False
    min_count: int | str = "auto"
    epochs: int | str = "auto"
    learning_rate: float = 0.05
    early_stopping: bool = False
    validation_fraction: float = 0.1
    class_weight: Any = None
    tokenizer: AnyTokenizer = None
    normalize: bool = False
    memory: Any = None
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from texts and their labels. A weight of 2 equals two copies of a row."""
        with self._fitting():
            self._learn(X, y, sample_weight, classes=None, is_partial=False)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train further, admitting new words. At first, give ``classes`` if ``y`` lacks any."""
        with self._fitting(resume=True):
            if self.early_stopping or self.class_weight == "balanced":
                raise ValueError(
                    'early_stopping and class_weight="balanced" need all rows at once: use fit.'
                )
            self._learn(X, y, sample_weight, classes, is_partial=True)
        return self

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any, is_partial: bool) -> None:
        texts = list(read_training_texts(X))
        labels, weights = read_labels(y, len(texts)), read_weights(sample_weight, len(texts))
        rows = np.flatnonzero(weights)
        texts, labels, weights = [texts[i] for i in rows], [labels[i] for i in rows], weights[rows]
        rng = generator(self.random_state)
        if not hasattr(self, "classes_"):
            self.classes_ = classes_of(labels if classes is None else read_labels(classes))
            self._start(texts, labels, rng)
        elif classes is not None and set(read_labels(classes)) != set(self.classes_.tolist()):
            raise ValueError(f"classes must stay {self.classes_} between calls of partial_fit.")
        targets = class_numbers(labels, self.classes_)
        weights = apply_class_weight(self.class_weight, self.classes_, targets, weights)
        held = np.zeros(len(texts), bool)
        if self.early_stopping:
            held = hold_out(targets, self.validation_fraction, rng)
        steps = network.epoch_length(weights)
        self.epochs_ = auto(self.epochs, 1 if is_partial else int(np.clip(1e5 // steps, 5, 50)))
        self._train(self._admit(texts), targets, weights, held, rng)

    def _start(self, texts: Texts, labels: list[Any], rng: np.random.Generator) -> None:
        self._is_pretrained_, size = self.vectors is not None, self.vector_size
        self._frozen_, self._ngram_range_ = bool(self.freeze_vectors), list(self.ngram_range)
        if self._is_pretrained_:
            self._table_, self.tokenizer_ = resolve_vectors(self.vectors, self, texts, labels)
            size = self._table_.vectors.shape[1]
        elif self._frozen_:
            raise ValueError("freeze_vectors=True needs vectors= to freeze.")
        else:
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        sizes = [size, *self.hidden_layer_sizes, len(self.classes_)]
        self._state_ = network.new_state(sizes, rng)
        self._grams_ = Vocabulary.of([]).index._asdict()
        self.loss_curve_: list[float] = []

    def _admit(self, texts: Texts) -> Features:
        """Give new words and n-grams their rows."""
        if self._is_pretrained_:
            corpus = encode(texts, self.tokenizer_, self._table_._vocabulary, self.n_jobs)
            warn_if_mostly_unknown(*count_unknown(corpus))
        else:
            known = self._table_._vocabulary if hasattr(self, "_table_") else None
            words, _, corpus = WordCounter(texts, self.tokenizer_, self.n_jobs).select(1, known)
            self._table_ = WordVectors._of_words(words)
        self.min_count_ = auto(self.min_count, min(1 + len(corpus.ids) // 10**6, 5))
        grams, counter, builder = self._ngrams(corpus), VocabularyBuilder(), VocabularyBuilder()
        if self._frozen_:
            grams = grams.select(single_words(grams) < 0)
        if self.min_count_ > 1:
            numbers = counter.add(grams)
            grams = grams.select(np.bincount(numbers)[numbers] >= self.min_count_)
        builder.add(self._grams().tokens())
        builder.add(grams)
        vocabulary = builder.build()
        self._grams_ = vocabulary.index._asdict()
        features = self._features(corpus, vocabulary)
        if not len(features.rows):
            raise ValueError(
                f"No text has a word or n-gram to learn from, with min_count={self.min_count_} "
                f"and ngram_range={self.ngram_range}."
            )
        return features

    def _train(
        self,
        features: Features,
        targets: Array,
        weights: Array,
        held: Array,
        rng: np.random.Generator,
    ) -> None:
        n_features, rate = len(self._grams()), float(self.learning_rate)
        state = best = network.grown(self._state_, n_features)
        net = self._network(state, n_features)
        losses, self.validation_loss_curve_ = list(self.loss_curve_), []
        with tqdm(
            total=self.epochs_, unit="epoch", unit_scale=True, disable=not self.verbose
        ) as bar:
            for _ in range(self.epochs_):
                order = network.draw_epoch(weights * ~held, rng)
                settings = rate, float(self.word_dropout), rng, bar
                losses.append(network.train_epoch(net, state, features, order, targets, *settings))
                check_converged(rate, net.weights, net.biases)
                if held.any():
                    logits = network.predict(net, features)[1][held]
                    hits = log_softmax(logits, axis=1)[np.arange(len(logits)), targets[held]]
                    self.validation_loss_curve_.append(
                        -float(hits @ weights[held] / max(weights[held].sum(), 1e-12))
                    )
                    if self.validation_loss_curve_[-1] == min(self.validation_loss_curve_):
                        best = network.grown(state, n_features)
                    if should_stop(self.validation_loss_curve_):
                        break
        check_converged(rate, best["embeddings"])
        self._state_, self.loss_curve_ = best, losses

    def _grams(self) -> Vocabulary:
        return Vocabulary(checked_index(self._grams_))

    def _ngrams(self, corpus: Corpus) -> Tokens:
        return ngrams(corpus, (self._ngram_range_[0], self._ngram_range_[1]))

    def _features(self, corpus: Corpus, vocabulary: Vocabulary) -> Features:
        grams = self._ngrams(corpus)
        rows = np.full((len(grams.spans), 2), ABSENT, np.int32)
        rows[:, 0] = np.maximum(vocabulary.find(grams), ABSENT)
        if self._is_pretrained_:
            rows[:, 1] = single_words(grams)
        known = (rows[:, 0] != ABSENT) | (rows[:, 1] != ABSENT)
        return Features(rows if known.all() else rows[known], kept_offsets(grams.offsets, known))

    def _network(self, state: State, n_features: int) -> Network:
        table = self._table_.vectors if self._is_pretrained_ else None
        return network.as_network(state, table, n_features)

    @property
    def word_vectors_(self) -> WordVectors:
        """The single words' vectors, as trained or tuned. Each access builds them anew."""
        table, embeddings = self._table_, self._state_["embeddings"]
        size, grams = self._state_["sizes"][0], self._grams().tokens()
        vectors = np.zeros((len(table), size), np.float32)
        vectors += table.vectors  # From scratch, one column of zeros.
        words = single_words(grams)
        vectors[words[words >= 0]] += embeddings[words >= 0, :size]
        return WordVectors._adopt(table._vocabulary, vectors, table.counts, self.tokenizer_)

    @property
    def _n_features(self) -> int:
        return int(self._state_["sizes"][-2])

    def _run(self, texts: Texts, out: Array, layer: int) -> None:
        vocabulary = self._grams()
        net = self._network(self._state_, len(vocabulary))

        def run(batch: Batch, rows: Array) -> tuple[int, int]:
            corpus = batch.encode(self._table_._vocabulary)
            features = self._features(corpus, vocabulary)
            rows[:] = network.predict(net, features)[layer]
            return count_unknown(corpus)

        embed_batches(run, texts, self.tokenizer_, out, self.n_jobs)

    def _embed(self, texts: Texts, out: Array) -> None:
        self._run(texts, out, layer=0)

    def _logits(self, X: Any) -> Array:
        texts = read_texts(X)
        logits = np.empty((count_texts(texts), len(self.classes_)), np.float32)
        self._run(texts, logits, layer=1)
        return logits
