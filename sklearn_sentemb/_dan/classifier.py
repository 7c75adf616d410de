"""The deep averaging network as a classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from tqdm.auto import tqdm

from .._base.classifier import TextClassifier
from .._base.early_stopping import hold_out, should_stop
from .._base.embedder import read_training_texts
from .._base.estimator import parameters
from .._base.pooling_loop import fill_rows
from .._base.table_or_words import TableOrWords
from .._base.targets import class_numbers, classes_of, read_labels
from .._base.weights import apply_class_weight, read_weights
from .._kernels.dan import ABSENT, Features, Network
from .._text.containers import Texts, count_texts, read_texts
from .._text.corpus import Corpus
from .._text.counting import WordCounter
from .._text.lookups.base import Match, warn_if_mostly_unknown
from .._text.ngrams import ngrams, single_words
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._text.tokens import Tokens, kept_offsets
from .._text.vocabulary import Vocabulary, VocabularyBuilder
from .._utils.divergence import check_converged
from .._utils.params import FRACTION, POSITIVE, SIZE, Rule, auto, generator, integer, sequence
from .._utils.stored import Field
from .._utils.typing import Array, Seed
from .._vectors.rows import Rows
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from . import network
from .network import State
from .stored import FORMAT

_NGRAM_RANGE = Rule(
    "a pair (shortest, longest) with 1 <= shortest <= longest <= 10",
    lambda pair: sequence(integer(1, 10)).accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
)


@parameters
class DANClassifier(TextClassifier, TableOrWords):
    """Classify texts with a deep averaging network (Iyyer et al., 2015).

    The vectors of a text's words and n-grams are summed and divided by the root of their
    number, then pass through ReLU layers and a softmax. It trains by AdaGrad, one text at a
    time, with label smoothing of 0.1. The paper takes the plain mean of tuned GloVe vectors,
    with ``hidden_layer_sizes=(300, 300, 300), ngram_range=(1, 1)``.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Pretrained word vectors. None learns them. N-grams, and words that the table lacks, are
        always learnt. An estimator that yields ``word_vectors_`` is cloned and fitted on the same
        texts, unless it is frozen.
    vector_size : int, default=100
        Used only without ``vectors``.
    hidden_layer_sizes : sequence of int, default=(100,)
        The units of each ReLU layer.
    word_dropout : float, default=0.3
        The chance that a word or n-gram sits a step out. If all would, none does.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest run of words that gets a vector.
    freeze_vectors : bool, default=False
        Leave the vectors of ``vectors`` as they are.
    min_count : int or "auto", default="auto"
        Rarer words and n-grams learn no vector. "auto" is 1, plus 1 for each million tokens,
        up to 5.
    epochs : int or "auto", default="auto"
        "auto" is about 100,000 steps, in 5 to 50 epochs; 1 epoch in ``partial_fit``.
    learning_rate : float, default=0.05
        AdaGrad's rate.
    early_stopping : bool, default=False
        Keep the epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the examples that ``early_stopping`` sets aside.
    class_weight : "balanced", dict or None, default=None
        How much each label's rows count. "balanced" gives every class the same total.
    n_jobs : int, default=None
        Threads for tokenising and predicting. The model does not depend on it.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the texts and the dropout.
    verbose : bool, default=False
        Show a progress bar.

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

    _rules = {
        "hidden_layer_sizes": sequence(SIZE, shortest=0),
        "learning_rate": POSITIVE,
        "word_dropout": FRACTION,
        "ngram_range": _NGRAM_RANGE,
    }
    _format = FORMAT
    _stored = {
        "is_frozen": "_frozen_",
        "ngram_range": "_ngram_range_",
        "ngrams": Field("_grams_", Vocabulary.to_plain, Vocabulary.from_plain),
        "network": Field("_state_", network.without_padding, network.with_padding),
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
        size = self.vector_size
        self._frozen_, self._ngram_range_ = bool(self.freeze_vectors), list(self.ngram_range)
        if self.vectors is not None:
            self._table_, self.tokenizer_ = resolve_vectors(self.vectors, self, texts, labels)
            size = self._table_._rows.width
        elif self._frozen_:
            raise ValueError("freeze_vectors=True needs vectors= to freeze.")
        else:
            self._table_, self._words_ = None, Vocabulary.of([])
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        sizes = [size, *self.hidden_layer_sizes, len(self.classes_)]
        self._state_ = network.new_state(sizes, rng)
        self._grams_ = Vocabulary.of([])
        self.loss_curve_: list[float] = []

    def _admit(self, texts: Texts) -> Features:
        """Give new words and n-grams their rows."""
        if self._table_:
            match = self._lookup.match(texts, self.tokenizer_, self.n_jobs)
            corpus = match.corpus
            warn_if_mostly_unknown(*match.tally())
        else:
            counter = WordCounter(texts, self.tokenizer_, self.n_jobs)
            self._words_, _, corpus = counter.select(1, self._words_)
        self.min_count_ = auto(self.min_count, min(1 + len(corpus.ids) // 10**6, 5))
        grams, builder = self._ngrams(corpus), VocabularyBuilder()
        if self._frozen_:
            grams = grams.select(single_words(grams) < 0)
        if self.min_count_ > 1:
            numbers = VocabularyBuilder().add(grams)
            grams = grams.select(np.bincount(numbers)[numbers] >= self.min_count_)
        builder.add(self._grams_.tokens())
        builder.add(grams)
        self._grams_ = builder.build()
        features = self._features(corpus)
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
        n_features, rate = len(self._grams_), float(self.learning_rate)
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

    def _ngrams(self, corpus: Corpus) -> Tokens:
        return ngrams(corpus, (self._ngram_range_[0], self._ngram_range_[1]))

    def _features(self, corpus: Corpus) -> Features:
        grams = self._ngrams(corpus)
        rows = np.full((len(grams.spans), 2), ABSENT, np.int32)
        rows[:, 0] = np.maximum(self._grams_.find(grams), ABSENT)
        if self._table_:
            rows[:, 1] = single_words(grams)
        known = (rows[:, 0] != ABSENT) | (rows[:, 1] != ABSENT)
        return Features(rows if known.all() else rows[known], kept_offsets(grams.offsets, known))

    def _network(self, state: State, n_features: int) -> Network:
        table = self._table_.vectors if self._table_ else None
        return network.as_network(state, table, n_features)

    @property
    def word_vectors_(self) -> WordVectors:
        """The single words' vectors, as trained or tuned. Each access builds them anew."""
        table, embeddings = self._table_, self._state_["embeddings"]
        size, grams = self._state_["sizes"][0], self._grams_.tokens()
        vectors = np.zeros((self._lookup.n_rows, size), np.float32)
        if table:
            vectors += table._rows.take(slice(None))
        words = single_words(grams)
        vectors[words[words >= 0]] += embeddings[words >= 0, :size]
        counts = table.counts if table else None
        return WordVectors._adopt(self._lookup, Rows(vectors), counts, self.tokenizer_)

    @property
    def _n_features(self) -> int:
        return int(self._state_["sizes"][-2])

    def _run(self, texts: Texts, out: Array, layer: int) -> None:
        net = self._network(self._state_, len(self._grams_))

        def run(match: Match, rows: Array) -> None:
            rows[:] = network.predict(net, self._features(match.corpus))[layer]

        fill_rows(run, self._lookup, texts, self.tokenizer_, out, self.n_jobs)

    def _embed(self, texts: Texts, out: Array) -> None:
        self._run(texts, out, layer=0)

    def _logits(self, X: Any) -> Array:
        texts = read_texts(X)
        logits = np.empty((count_texts(texts), len(self.classes_)), np.float32)
        self._run(texts, logits, layer=1)
        return logits
