"""Paragraph vectors as a transformer."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from .._base.embedder import TextEmbedder
from .._base.estimator import parameters
from .._kernels.ngrams import hash_texts
from .._kernels.plan import Slices
from .._kernels.simd import aligned_zeros, pad, padded, unpad
from .._text.containers import Texts
from .._text.counting import WordCounter
from .._text.lookups.base import Match
from .._text.lookups.words import WordLookup
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._text.tokens import Corpus
from .._utils.arrays import Array, Seed, read_only
from .._utils.errors import check_memory
from .._utils.params import AUTO, BOOLEAN, auto, generator, integer, options
from .._utils.threads import cached_property, thread_count, thread_team
from .._vectors.rows import Rows
from .._vectors.table import Table
from .._vectors.word_vectors import table_of, wrap
from .huffman import build_tree, checked_tree
from .prediction import Prediction
from .replicas import Replicas
from .schedule import LONGEST_SLICE, count_tokens, cut, deal, decayed
from .settings import SHARED_RULES, Settings, auto_min_count, resolve_settings
from .trainer import Trainer, random_rows

_VISITS_AT_ONCE = 2**18  # Texts times epochs. Each takes some hundred bytes to plan.
_FEWEST_TO_WHITEN = 1000


def _whitening(rows: Array) -> dict[str, Array]:
    """Partial whitening: along each principal axis, a standard deviation s becomes about √s."""
    variances, directions = np.linalg.eigh(np.cov(rows, rowvar=False))
    scales = (variances.clip(0) / (variances.mean() or 1) + 0.1) ** -0.25
    matrix = directions * scales @ directions.T
    return {"centre": rows.mean(axis=0), "matrix": matrix.astype(np.float32)}


@parameters
class Doc2VecTransformer(TextEmbedder):
    """Train paragraph vectors (Le and Mikolov, 2014), and infer one for each text.

    ``transform`` always infers, with the model frozen, from a start at zero and a seed taken
    from the text's tokens. So a text has one vector, and a classifier trains and predicts on the
    same kind. The paper has ``architecture="dm+dbow", loss="hierarchical", vector_size=400``,
    with concatenation in its PV-DM.

    Parameters
    ----------
    vector_size : int or "auto", default="auto"
        "dm+dbow" gives twice as many columns. "auto" is 200, but 512 for plain PV-DBOW on under a
        million tokens. From 1,000 texts on, such a *wide* model partly whitens its vectors.
    architecture : {"dbow", "dm", "dm-concat", "dm+dbow"}, default="dbow"
        PV-DBOW; PV-DM by the mean or by concatenation; or PV-DM by the mean beside PV-DBOW.
    train_words : bool, default=False
        Interleave skip-gram with PV-DBOW. PV-DM always trains its words.
    window : int or "auto", default="auto"
        Used by PV-DM and by ``train_words``. "auto" is 5.
    min_df : int, default=1
        Words that are in fewer texts are ignored. With 2, no word of the model gives a single
        text away.
    epochs : int or "auto", default="auto"
        "auto" reads about 10 million tokens, in 10 to 50 epochs, or to 40 in a wide model.
    infer_epochs : int or "auto", default="auto"
        Passes over a text in ``transform``. "auto" is ``epochs_``.
    learning_rate : float or "auto", default="auto"
        "auto" is 0.025.
    loss : {"negative", "hierarchical", "softmax"}, default="negative"
        Negative sampling, the softmax over a Huffman tree, or the exact softmax, which takes at
        most 10,000 words.
    negative : int, default=5
        Noise words for each prediction, under ``loss="negative"``.
    subsample : float or "auto", default="auto"
        Words more frequent than this share are thinned out; 0 keeps all. "auto" is 0.001, or 0.01
        in a wide model.
    min_count : int or "auto", default="auto"
        Rarer words are ignored. "auto" is 1 below 20,000 tokens, 2 below 2 million, else 5.
    tokenizer : "whitespace", "jieba", Tokenizer, callable or None, default=None
        What cuts a text. None is a default ``Tokenizer``.
    normalize : bool or "auto", default="auto"
        True scales each row of ``transform`` to length 1, and False leaves it as it is. "auto"
        scales it to length 8, or to 3 if it is whitened, which suits the default penalty of
        scikit-learn's linear models.
    n_jobs : int, default=None
        Threads; -1 uses every core. Training uses at most eight, and the same seed and number
        give the same model. Inference never depends on it.
    random_state : int, generator or None, default=None
        Seeds the first vectors, the order of the texts and all sampling.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    document_vectors_ : ndarray of shape (n_texts, n_features)
        The vectors that training gave the fitted texts.
    word_vectors_ : WordVectors
        Plain PV-DBOW trains none, so there a word has the mean of the documents it occurs in.
    loss_curve_ : list of float
        Each epoch's mean loss for one prediction, averaged over the models of "dm+dbow".
    epochs_, infer_epochs_, min_count_ : int
    learning_rate_ : float
    tokenizer_ : callable

    Examples
    --------
    >>> model = Doc2VecTransformer(vector_size=8, random_state=0)
    >>> model.fit_transform(["The cat sat.", "The dog sat.", "猫坐着。"]).shape
    (3, 8)
    """

    _auto_length = 8.0  # Its informative axes vary less than those of a mean of words.
    _rules = {
        "normalize": AUTO | BOOLEAN,
        **SHARED_RULES,
        "architecture": options("dbow", "dm", "dm-concat", "dm+dbow"),
        "subsample": AUTO | SHARED_RULES["subsample"],
        "train_words": BOOLEAN,
        "infer_epochs": AUTO | integer(1, 10_000),
    }
    _stored = {"objective": "_objective_", "models": "_models_", "whitening": "_whitening_"}
    _whitening_ = dict[str, Array]()  # Only a wide model has one.

    vector_size: int | str = "auto"
    _: KW_ONLY
    architecture: str = "dbow"
    train_words: bool = False
    loss: str = "negative"
    window: int | str = "auto"
    negative: int = 5
    subsample: float | str = "auto"
    min_count: int | str = "auto"
    min_df: int = 1
    epochs: int | str = "auto"
    infer_epochs: int | str = "auto"
    learning_rate: float | str = "auto"
    tokenizer: AnyTokenizer = None
    normalize: bool | str = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: bool = False

    @property
    def _row_length(self) -> float:
        """Whitened rows have no axes of low variance, so they need less length."""
        return 3.0 if self.normalize == "auto" and self._whitening_ else super()._row_length

    def _fit(self, texts: Texts, y: Any) -> None:
        self.tokenizer_ = resolve_tokenizer(self.tokenizer)
        counter = WordCounter(texts, self.tokenizer_, self.n_jobs)
        self.min_count_ = auto(self.min_count, auto_min_count(counter.n_tokens))
        settings = resolve_settings(self, counter.n_tokens)
        size, subsample = settings.vector_size, settings.subsample
        self.epochs_, self.learning_rate_ = settings.epochs, settings.learning_rate
        self.infer_epochs_ = auto(self.infer_epochs, self.epochs_)
        vocabulary, counts, corpus = counter.select(self.min_count_, self.min_df)
        self._objective_: dict[str, Any] = {
            "loss": self.loss,
            "negative": int(self.negative),
            # Below one token's share, even words that occur once would be dropped.
            "subsample": float(subsample and max(subsample, 1 / len(corpus.ids))),
            "tree": build_tree(counts) if self.loss == "hierarchical" else None,
        }
        objective, rng = Prediction(counts=counts, **self._objective_), generator(self.random_state)
        models = [
            self._new_model(name, settings, objective, corpus, rng)
            for name in self.architecture.split("+")
        ]
        schedule = self.epochs_, self.learning_rate_, rng, self.n_jobs, self.verbose
        self.loss_curve_ = np.mean([model.train(corpus, *schedule) for model in models], 0).tolist()

        first = models[0]
        self.document_vectors_ = np.hstack([model.documents[:, :size] for model in models])
        self.document_vectors_[corpus.lengths == 0] = 0
        if settings.is_wide and corpus.n_texts >= _FEWEST_TO_WHITEN:
            self._whitening_ = _whitening(self.document_vectors_)
            self._whiten(self.document_vectors_, np.matmul)
        words = first.inputs[:, :size].copy()
        if not first.skip_gram and not first.bag_window:
            shares = (1 / counts).astype(np.float32)[corpus.ids]
            shape = len(counts), corpus.n_texts
            words = sparse.csc_array((shares, *corpus), shape) @ self.document_vectors_
        self.word_vectors_ = wrap(
            Table(WordLookup(vocabulary, "none"), Rows(words), counts, self.tokenizer_)
        )
        self._models_: list[dict[str, Any]] = [
            {
                "window": model.bag_window,
                "inputs": unpad(model.inputs, size) if model.bag_window else None,
                "outputs": unpad(model.outputs, size),
            }
            for model in models
        ]

    def _new_model(
        self, name: str, settings: Settings, objective: Prediction, corpus: Corpus, rng: Generator
    ) -> Trainer:
        size, window, n_words = settings.vector_size, settings.window, objective.n_words
        n_places = 2 * window + 1 if name == "dm-concat" else 1
        check_memory(
            (n_words * (1 + n_places) + corpus.n_texts) * padded(size),
            f"training {n_words:,} words and {corpus.n_texts:,} texts",
            vector_size=size,
            **({"window": window} if n_places > 1 else {}),
        )
        inputs, documents = (pad(random_rows(n, size, rng)) for n in (n_words, corpus.n_texts))
        outputs = aligned_zeros(n_words, padded(size) * n_places)
        if name == "dbow":
            return Trainer(objective, inputs, outputs, documents, window, bool(self.train_words), 0)
        return Trainer(objective, inputs, outputs, documents, window, False, window)

    @property
    def _n_features(self) -> int:
        return len(self._models_) * table_of(self.word_vectors_).rows.width

    @cached_property
    def _frozen_models_(self) -> list[Trainer]:
        table = table_of(self.word_vectors_)
        assert table.counts is not None
        settings = dict(self._objective_)
        if settings["loss"] == "hierarchical":
            settings["tree"] = checked_tree(settings["tree"], table.n_words)
        objective = Prediction(counts=table.counts, **settings)
        models, size = [], table.rows.width
        for stored in self._models_:
            window, outputs = stored["window"], stored["outputs"]
            inputs = stored["inputs"] if window else outputs  # PV-DBOW never reads its inputs.
            shapes = (table.n_words, size), (table.n_words, size * (2 * window + 1))
            if window < 0 or inputs.shape != shapes[0] or outputs.shape not in shapes:
                raise ValueError("The stored model is damaged.")
            outputs = pad(outputs, size)
            inputs = pad(inputs) if window else outputs
            models.append(Trainer(objective, inputs, outputs, inputs[:0], window, False, window))
        return models

    def _embed(self, texts: Texts, out: Array) -> None:
        def infer(match: Match, rows: Array) -> None:
            corpus, size = match.corpus.known(), table_of(self.word_vectors_).rows.width
            at_once, start = max(_VISITS_AT_ONCE // self.infer_epochs_, 1), 0
            for part in corpus.parts(at_once):
                inferred = [self._infer_all(model, part) for model in self._frozen_models_]
                rows[start : start + at_once] = np.hstack([one[:, :size] for one in inferred])
                start += at_once

            # Unlike BLAS, einsum rounds a row alike in any batch.
            self._whiten(rows, partial(np.einsum, "ij,jk->ik"))

        # Inference has threads of its own.
        table_of(self.word_vectors_).lookup.fill(out, infer, texts, self.tokenizer_, n_jobs=None)

    def _whiten(self, rows: Array, product: Callable[[Array, Array], Array]) -> None:
        """Rows of zeros stay so."""
        if self._whitening_:
            centred = (rows - self._whitening_["centre"]) * rows.any(axis=1, keepdims=True)
            rows[:] = product(centred, self._whitening_["matrix"])

    def _infer_all(self, model: Trainer, corpus: Corpus) -> Array:
        """A text that subsampling has emptied in every epoch is read again, whole."""
        documents = self._infer(model, corpus)
        is_emptied = ~documents.any(axis=1) & (corpus.lengths > 0)
        if is_emptied.any():
            whole = replace(model, objective=model.objective.without_subsampling())
            emptied = corpus.select(np.repeat(is_emptied, corpus.lengths))
            documents[is_emptied] = self._infer(whole, emptied)[is_emptied]
        return documents

    def _infer(self, model: Trainer, corpus: Corpus) -> Array:
        ids = read_only(corpus.ids, np.int32)
        size, n_threads = model.job_tokens, thread_count(self.n_jobs)
        seeds = np.empty(corpus.n_texts, np.uint64)
        hash_texts(ids, corpus.offsets, seeds)
        # All of a text's epochs come in a row, while its words' rows are in the CPU's cache.
        visits = np.arange(corpus.n_texts * self.infer_epochs_)
        texts, epochs = np.divmod(visits, self.infer_epochs_)
        starts, stops, owners = cut(corpus.offsets, texts, min(LONGEST_SLICE, size))
        texts, epochs = texts[owners], epochs[owners]
        salts = (epochs.astype(np.int64) << 40) + starts - corpus.offsets[texts]
        rates = decayed(self.learning_rate_, epochs / self.infer_epochs_)
        slices = Slices(starts, stops, texts, rates, seeds[texts] + salts.astype(np.uint64))

        model = replace(model, documents=aligned_zeros(corpus.n_texts, model.inputs.shape[1]))
        step = partial(
            model.step, ids, replicas=Replicas.of(model.inputs, model.outputs), frozen=True
        )
        shares = deal(slices, n_threads, whole_documents=True)
        with thread_team(n_threads) as run:
            for jobs in zip_longest(*(deal(one, count_tokens(one) // size + 1) for one in shares)):
                run([partial(step, job) for job in jobs if job is not None])
        return model.documents
