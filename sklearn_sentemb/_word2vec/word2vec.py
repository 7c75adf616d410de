"""word2vec as a transformer."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._base.embedder import TextEmbedder, read_training_texts
from .._base.estimator import parameters
from .._base.pooling_loop import fill_rows
from .._kernels.rows import aligned_zeros, pad
from .._text.containers import Texts
from .._text.counting import WordCounter
from .._text.lookups.base import Match
from .._text.lookups.words import WordLookup
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.params import auto, generator, options
from .._utils.typing import Array, Seed
from .._vectors.rows import Rows
from .._vectors.token_vectors import TokenVectors
from .._vectors.word_vectors import WordVectors
from .huffman import Tree, build_tree, grow_tree
from .model import Model, random_rows
from .objective import PREDICTION_RULES, Objective, auto_min_count
from .stored import FORMAT


@parameters
class Word2VecVectorizer(TextEmbedder):
    """Train word2vec (Mikolov et al., 2013), and embed a text as the mean of its words.

    Unlike the original, one draw of noise words serves a whole window in skip-gram and four
    positions in CBOW, and the texts are shuffled in each epoch.

    Parameters
    ----------
    vector_size : int, default=200
        The length of each word's vector.
    architecture : {"skipgram", "cbow"}, default="skipgram"
        Whether each context word predicts the centre word alone, or their mean does.
    loss : {"negative", "hierarchical", "softmax"}, default="negative"
        Negative sampling, the softmax over a Huffman tree, or the exact softmax, which takes
        at most 10,000 words.
    window : int, default=5
        The widest context on each side. Each position draws its own from 1 to this.
    negative : int, default=5
        Noise words for each prediction, under ``loss="negative"``.
    subsample : float, default=1e-3
        Words more frequent than this share are thinned out; 0 keeps all.
    min_count : int or "auto", default="auto"
        Rarer words are ignored. "auto" is 1 below 20,000 tokens, 2 below 2 million, else 5.
    epochs : int or "auto", default="auto"
        "auto" reads about 10 million tokens, in 5 to 100 epochs.
    learning_rate : float or "auto", default="auto"
        The first rate, which falls linearly. "auto" is 0.025 for skip-gram, 0.05 for CBOW.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None is a default ``Tokenizer``.
    normalize : bool, default=False
        Scale each output row to length 1.
    n_jobs : int, default=None
        Threads; -1 uses every core. With one thread, or with two and a model under 512 MiB, a
        seed gives the same model on every run. More threads share rows without locks, so their
        result differs from run to run.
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
        **PREDICTION_RULES,
        "architecture": options("skipgram", "cbow"),
    }
    _format = FORMAT
    _stored = {"loss": "_loss_", "tree": "_tree_", "tokens_read": "_n_tokens_"}

    vector_size: int = 200
    _: KW_ONLY
    architecture: str = "skipgram"
    loss: str = "negative"
    window: int = 5
    negative: int = 5
    subsample: float = 1e-3
    min_count: int | str = "auto"
    epochs: int | str = "auto"
    learning_rate: float | str = "auto"
    tokenizer: AnyTokenizer = None
    normalize: bool = False
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train further on more texts, admitting the new words that reach ``min_count`` in them.

        Each call runs ``epochs`` passes over its texts, with the whole fall of the learning
        rate. ``word_vectors_`` is replaced, not changed. A call that fails changes nothing.
        """
        with self._fitting(resume=True):
            self._fit(read_training_texts(X), y)
        return self

    def _fit(self, texts: Texts, y: Any) -> None:
        old = getattr(self, "word_vectors_", None)
        if old is None:
            self.tokenizer_, self._loss_ = resolve_tokenizer(self.tokenizer), self.loss
            self.loss_curve_: list[float] = []
            self._tree_: Tree | None = None
        elif (self.vector_size, self.loss) != (old.vectors.shape[1], self._loss_):
            raise ValueError("vector_size and loss cannot change between calls of partial_fit.")
        counter = WordCounter(texts, self.tokenizer_, self.n_jobs)
        # Later calls continue a corpus, so "auto" goes by all the text so far.
        self._n_tokens_: int = getattr(self, "_n_tokens_", 0) + counter.n_tokens
        self.min_count_ = auto(self.min_count, auto_min_count(counter.n_tokens))
        self.epochs_ = auto(self.epochs, int(np.clip(1e7 // self._n_tokens_, 5, 100)))
        skip_gram = self.architecture == "skipgram"
        self.learning_rate_ = auto(self.learning_rate, 0.025 if skip_gram else 0.05)
        vocabulary, counts, corpus = counter.select(self.min_count_, old and old._lookup.vocabulary)
        del counter

        rng, size = generator(self.random_state), self.vector_size
        inputs = pad(random_rows(len(counts), size, rng))
        outputs = aligned_zeros(len(counts), size)
        if old is not None:
            counts[: len(old)] += old.counts
            inputs[: len(old), :size] = old.vectors
            outputs[: len(self.output_vectors_), :size] = self.output_vectors_
        if self.loss == "hierarchical":
            self._tree_ = grow_tree(self._tree_, counts) if self._tree_ else build_tree(counts)
        objective = Objective(self.loss, counts, self.negative, self.subsample, self._tree_)
        window = int(self.window)
        bag_window = None if skip_gram else window
        model = Model(objective, inputs, outputs, inputs[:0], window, skip_gram, bag_window)
        losses = model.train(
            corpus, self.epochs_, self.learning_rate_, rng, self.n_jobs, self.verbose
        )

        self.loss_curve_ = self.loss_curve_ + losses
        self.word_vectors_ = WordVectors._adopt(
            WordLookup(vocabulary), Rows(model.inputs[:, :size].copy()), counts, self.tokenizer_
        )
        self.output_vectors_: Array = model.outputs[: len(counts) - bool(self._tree_), :size].copy()

    @property
    def _n_features(self) -> int:
        return self.word_vectors_._rows.width

    def _embed(self, texts: Texts, out: Array) -> None:
        def mean(match: Match, rows: Array) -> None:
            TokenVectors(match, self.word_vectors_._rows).pool(rows)

        fill_rows(mean, self.word_vectors_._lookup, texts, self.tokenizer_, out, self.n_jobs)
