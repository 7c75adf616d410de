"""word2vec as a transformer."""

from contextlib import suppress
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.averaging import AveragingEmbedder
from .._base.estimator import parameters
from .._stored.state import Field
from .._text.containers import Texts, read_training_texts
from .._text.counting import Counted, TokenCounter
from .._text.lookups.subwords import LONGEST_NGRAM
from .._text.lookups.words import Phrases
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._text.vocabulary import Vocabulary, distinct
from .._utils.arrays import Array, Seed, Undo
from .._utils.errors import NothingToLearn, check_memory
from .._utils.params import AUTO, BOOLEAN, NONE, auto, generator, length_range, options
from .._utils.threads import cached_property
from .._vectors.sources import resolve_vectors
from .._vectors.table import Table
from .._vectors.word_vectors import WordVectors, table_of
from .reading import learn_phrases, phrase_reader, token_reader
from .settings import SHARED_RULES, USUAL_SIZE, auto_min_count, resolve_settings
from .subwords import add_ngrams
from .trainer import Trainer
from .update import Update
from .weights import Weights


@parameters
class Word2VecVectorizer(AveragingEmbedder):
    """Train word2vec (Mikolov et al., 2013), and embed a text as the mean of its words.

    Unlike the original, one draw of noise words serves a whole window in skip-gram and four
    positions in CBOW, the texts are shuffled in each epoch, and character n-grams also learn the
    frequent words less any one letter.

    Parameters
    ----------
    vector_size : int or "auto", default="auto"
        The length of each word's vector. A table in ``vectors`` has its own. "auto" is 200, but
        512 where ``fit`` trains plain skip-gram on under a million tokens. Only such a *wide*
        model has other automatic settings.
    architecture : {"skipgram", "cbow"}, default="skipgram"
        Whether each context word predicts the centre word alone, or their mean does.
    loss : {"negative", "hierarchical", "softmax"}, default="negative"
        Negative sampling, the softmax over a Huffman tree, or the exact softmax, which takes
        at most 10,000 words.
    window : int or "auto", default="auto"
        The widest context on each side. Each position draws its own from 1 to this. "auto" is 5,
        or 10 in a wide model.
    negative : int, default=5
        Noise words for each prediction, under ``loss="negative"``.
    subsample : float, default=1e-3
        Words more frequent than this share are thinned out; 0 keeps all.
    min_count : int or "auto", default="auto"
        Rarer words are ignored. "auto" is 1 below 20,000 tokens, 2 below 2 million, else 5.
    min_df : int, default=1
        Words that are in fewer texts are ignored. With 2, no word of the model gives a single
        text away.
    epochs : int or "auto", default="auto"
        "auto" reads about 10 million tokens, in 5 to 100 epochs. A wide model reads half as many.
    learning_rate : float or "auto", default="auto"
        The first rate, which falls linearly. "auto" is 0.025 for skip-gram, 0.05 for CBOW, and
        0.07 in a wide model.
    char_ngram_range : (int, int) or None, default=None
        The shortest and longest character n-grams of fastText's subword model (Bojanowski et
        al., 2017); its own are (3, 6). Any word then has a vector. None learns whole words only,
        unless the table in ``vectors`` has n-grams.
    phrases : bool, default=False
        Learn which pairs of words are phrases, and make each one word, such as "new_york".
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        A table to start from. The result has its width and all of its words, and then the new
        ones. An estimator that yields ``word_vectors_`` is cloned and fitted on the same texts,
        unless it is frozen.
    freeze_known : bool or "auto", default="auto"
        How far the words of ``vectors`` and of earlier calls may move. Under "auto", those of
        ``vectors`` move little on a small corpus, and freely from a million tokens on.
        ``partial_fit`` moves each word by the batch's share of all its occurrences, so earlier
        vectors stay comparable. False lets them move freely. True trains only new words: the
        n-grams and the known words keep their vectors exactly.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``.
    normalize : bool or "auto", default="auto"
        True scales each output row to length 1, and False leaves it as it is. "auto" suits the
        defaults of scikit-learn's linear models: it subtracts the mean row of the texts in ``fit``,
        given 100 or more, and scales to length 4.
    n_jobs : int, default=None
        Threads; -1 uses every core. Training uses at most eight, and the same seed and number
        give the same model.
    random_state : int, generator or None, default=None
        Seeds the first vectors, the order of the texts and all sampling.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    word_vectors_ : WordVectors
    output_vectors_ : ndarray of shape (n_words, vector_size)
        The vectors that score predictions. Under ``loss="hierarchical"`` they belong to the
        tree's inner nodes, of which there is one fewer.
    loss_curve_ : list of float
        Each epoch's mean loss for one prediction.
    epochs_, min_count_ : int
    learning_rate_ : float
    tokenizer_ : callable

    Examples
    --------
    >>> model = Word2VecVectorizer(vector_size=8, random_state=0)
    >>> model.fit_transform(["The cat sat.", "The dog sat.", "猫坐着。"]).shape
    (3, 8)
    """

    _rules = {
        **SHARED_RULES,
        "architecture": options("skipgram", "cbow"),
        "char_ngram_range": NONE | length_range(LONGEST_NGRAM),
        "phrases": BOOLEAN,
        "freeze_known": AUTO | BOOLEAN,
        "normalize": AUTO | BOOLEAN,
    }
    _stored = {
        "loss": "_loss_",
        "tokens_read": "_n_tokens_",
        "weights": Field("_weights_", Weights.to_state, Weights.from_state),
    }

    vector_size: int | str = "auto"
    _: KW_ONLY
    architecture: str = "skipgram"
    loss: str = "negative"
    window: int | str = "auto"
    negative: int = 5
    subsample: float = 1e-3
    min_count: int | str = "auto"
    min_df: int = 1
    epochs: int | str = "auto"
    learning_rate: float | str = "auto"
    char_ngram_range: tuple[int, int] | None = None
    phrases: bool = False
    vectors: Any = None
    freeze_known: bool | str = "auto"
    tokenizer: AnyTokenizer = None
    normalize: bool | str = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train further on more texts, admitting the new words that reach ``min_count`` in them.

        Each call runs ``epochs`` passes over its texts, with the whole fall of the learning
        rate; ``freeze_known`` says how far known words move. ``word_vectors_`` is replaced, not
        changed. A call that fails changes nothing, and neither do texts without any token.
        """
        with suppress(NothingToLearn), self._fitting(X, resume=True) as undo:
            self._train(read_training_texts(X), y, undo)
        return self

    def _fit(self, texts: Texts, y: Any) -> None:
        self._train(texts, y, undo=[], is_whole=True)  # A failed fit drops the weights whole.
        self._learn_centre(texts)

    def _train(self, texts: Texts, y: Any, undo: Undo, is_whole: bool = False) -> None:
        self._weights_: Weights
        self._n_tokens_: int
        self.loss_curve_: list[float]
        rng = generator(self.random_state)
        if hasattr(self, "_weights_"):
            self._check_unchanged()
            # With the seed alone, each call's new words would start from the same vectors.
            rng = np.random.default_rng([int(rng.integers(2**63)), self._n_tokens_])
        else:
            self._start(texts, y, rng)
        phrases = self._phrase_rule(texts)
        batch = self._read(texts, phrases)
        width = None if is_whole else self._weights_.width
        settings = resolve_settings(self, self._n_tokens_, width)
        if settings.is_wide and is_whole:
            self._weights_ = Weights(settings.vector_size, self.tokenizer_)
        self.epochs_, self.learning_rate_ = settings.epochs, settings.learning_rate
        if not len(batch.vocabulary):
            self.loss_curve_ = self.loss_curve_ + [0.0] * self.epochs_
            return

        n_words, size = len(batch.vocabulary), self._weights_.width
        check_memory(2 * n_words * size, f"training {n_words:,} words", vector_size=size)
        update = Update(self._weights_, batch, self.freeze_known, rng)
        objective, outputs = update.objective(self.loss, self.negative, self.subsample)
        inputs, parts = update.inputs()
        window, skip_gram = settings.window, self.architecture == "skipgram"
        bag_window, no_documents = None if skip_gram else window, inputs[:0].copy()
        model = Trainer(
            objective, inputs, outputs, no_documents, window, skip_gram, bag_window, parts
        )
        del inputs, outputs  # Threads work on copies, which take their place.
        self.loss_curve_ = self.loss_curve_ + model.train(
            batch.corpus, self.epochs_, self.learning_rate_, rng, self.n_jobs, self.verbose
        )
        update.apply(model, phrases, self.learning_rate_, undo)

    def _start(self, texts: Texts, y: Any, rng: np.random.Generator) -> None:
        self._loss_, self._n_tokens_ = self.loss, 0
        self.loss_curve_ = []
        if self.vectors is None:
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            self._weights_ = Weights(auto(self.vector_size, USUAL_SIZE), self.tokenizer_)
        else:
            table, self.tokenizer_ = resolve_vectors(self.vectors, self, texts, y)
            self._weights_ = Weights.of(table_of(table), self.tokenizer_)
            self._check_units()
        if self.char_ngram_range is not None:
            shortest, longest = map(int, self.char_ngram_range)
            add_ngrams(self._weights_, shortest, longest, rng)

    def _check_units(self) -> None:
        if (self.phrases or self.char_ngram_range) and not self._weights_.has_words:
            raise ValueError(
                "phrases and char_ngram_range need a table of words, but vectors= has "
                f"{self._weights_.lookup.kind}."
            )

    def _check_unchanged(self) -> None:
        self._check_units()
        weights, wanted = self._weights_, self.char_ngram_range
        lengths = weights.ngrams and weights.ngrams[:2]
        if (
            self.loss != self._loss_
            or (self.vector_size not in ("auto", weights.width) and not weights.origin)
            or (lengths and not weights.origin if wanted is None else tuple(wanted) != lengths)
        ):
            raise ValueError(
                "vector_size, loss and char_ngram_range cannot change between calls of partial_fit."
            )

    def _phrase_rule(self, texts: Texts) -> Phrases:
        if self.phrases:
            return "learnt"
        # Users who bring their own tokens may have joined phrases themselves.
        is_tokenised = isinstance(next(iter(texts)), list)
        return (
            "given" if is_tokenised and not len(self._weights_.counts) else self._weights_.phrases
        )

    def _read(self, texts: Texts, phrases: Phrases) -> Counted:
        """The texts' words that the model knows or that reach `min_count_`."""
        weights = self._weights_
        read = token_reader(texts, self.tokenizer_, weights, self.n_jobs)
        counter = TokenCounter(read, self.n_jobs)
        counter.check_has_tokens()
        # Later calls continue a corpus, so "auto" epochs go by all the text so far.
        self._n_tokens_ += counter.n_tokens
        self.min_count_ = auto(self.min_count, auto_min_count(counter.n_tokens))
        if phrases == "learnt":
            new = Vocabulary.of([])
            if self.phrases:
                new = learn_phrases(read, counter, self.min_count_)
            counter = TokenCounter(phrase_reader(read, new, weights), self.n_jobs)
        if not len(weights.counts):
            return counter.select(self.min_count_, self.min_df)
        words, counts = counter.ranked()
        is_wanted = (counts >= self.min_count_) | (weights.words.find(words) >= 0)
        counted = counter.keep(distinct(words.select(is_wanted))[0])
        is_known = weights.words.find(counted.vocabulary.tokens()) >= 0
        return counter.in_enough_texts(counted, np.where(is_known, 1, self.min_df))

    @cached_property
    def word_vectors_(self) -> WordVectors:
        return self._weights_.table()

    @cached_property
    def output_vectors_(self) -> Array:
        return self._weights_.outputs.take(
            np.arange(len(self._weights_.counts) - (self._loss_ == "hierarchical"))
        )

    @property
    def _table(self) -> Table:
        """Unlike `word_vectors_`, it does not make the next update copy the rows."""
        return Table(self._weights_.lookup, self._weights_.rows)
