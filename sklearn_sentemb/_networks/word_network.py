"""What the networks that train from scratch share: a vocabulary, and weights kept as arrays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.estimator import parameters
from .._text.containers import Text, Texts, count_texts
from .._text.corpus import Corpus, count_unknown, encode, warn_if_mostly_unknown
from .._text.counting import WordCounter
from .._text.tokenizer import AnyTokenizer, resolve_tokenizer
from .._utils.params import auto
from .._utils.typing import Array
from .._vectors.sources import resolve_vectors
from .._vectors.word_vectors import WordVectors
from .base import NeuralEmbedder, warn_if_cut

if TYPE_CHECKING:
    from .nets.objectives.base import Objective
    from .nets.words import Words, WordSentences

Config = dict[str, Any]  # Plain values from which `_build` makes the same network again.
MOST_WORDS = 20_000


@parameters
class WordNetwork(NeuralEmbedder):
    """Subclasses give `_build`, whose result has an "encoder", and call `_learn` in `_fit`."""

    vectors: Any = None
    _: KW_ONLY
    vector_size: int = 128
    min_count: int | str = "auto"
    max_length: int = 200
    tokenizer: AnyTokenizer = None

    @staticmethod
    def _build(config: Config) -> Any:
        raise NotImplementedError

    def _learn(
        self,
        texts: list[Text],
        config: Config,
        objectives: Callable[[Any, "WordSentences"], Sequence["Objective"]],
        freeze_vectors: bool = False,
    ) -> None:
        with self._training() as (device, rng):
            from .nets import runtime

            corpus = self._learn_words(texts, freeze_vectors)
            self._config_ = config | self._word_config()
            network = self._build(self._config_).to(device)
            sentences = self._sentences(corpus, device)
            self._train(objectives(network, sentences), device, rng)
            self._finish(network)
            self._weights_ = runtime.to_arrays(network)
            self._width_ = int(network.eval()["encoder"](sentences.take(np.zeros(1, int))).shape[1])

    def _finish(self, network: Any) -> None:
        """Change the trained network before it is stored."""

    def _learn_words(self, texts: list[Text], freeze_vectors: bool) -> Corpus:
        self._is_pretrained_, self._max_length_ = self.vectors is not None, int(self.max_length)
        if self._is_pretrained_:
            self._table_, self.tokenizer_ = resolve_vectors(self.vectors, self, texts, None)
            corpus = encode(texts, self.tokenizer_, self._table_._vocabulary, None)
            self.min_count_ = self._min_count(len(corpus.ids))
        else:
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            counter = WordCounter(texts, self.tokenizer_, None)
            self.min_count_ = self._min_count(counter.n_tokens)
            words = counter.select(self.min_count_, most=MOST_WORDS).vocabulary
            self._table_ = WordVectors._of_words(words)
            corpus = encode(texts, self.tokenizer_, words, None)
        if not len(corpus.ids):
            raise ValueError("There is nothing to learn from: no text has any token.")
        ids, counts = np.unique(corpus.ids, return_counts=True)
        wanted = (counts >= self.min_count_) & ((ids >= 0) | self._is_pretrained_)
        if freeze_vectors and self._is_pretrained_:
            wanted &= ids < 0
        self._learnt_ = ids[wanted][np.argsort(-counts[wanted], kind="stable")][:MOST_WORDS]
        return corpus

    def _min_count(self, n_tokens: int) -> int:
        return int(auto(self.min_count, 1 if n_tokens < 20_000 else 2))

    def _word_config(self) -> Config:
        config = {"n_learnt": len(self._learnt_), "size": int(self.vector_size), "scale": None}
        if not self._is_pretrained_:
            return config
        return config | {
            "size": self._table_.vectors.shape[1],
            "scale": 1 / (self._table_._spread or 1),
        }

    @staticmethod
    def _words(config: Config) -> "Words":
        from .nets.words import Words

        return Words(config["n_learnt"], config["size"], config["scale"], config.get("dropout", 0))

    def _sentences(self, corpus: Corpus, device: Any) -> "WordSentences":
        from .nets.words import WordSentences

        warn_if_cut((corpus.lengths > self._max_length_).sum(), corpus.n_texts, self._max_length_)
        unknown, total = count_unknown(corpus)
        if 2 * unknown > total:  # Words that the table lacks may have been learnt.
            warn_if_mostly_unknown(
                unknown - int(np.isin(corpus.ids[corpus.ids < 0], self._learnt_).sum()), total
            )
        table = self._table_.vectors if self._is_pretrained_ else None
        return WordSentences(corpus, self._learnt_, table, self._max_length_, device)

    @contextmanager
    def _inference(self, texts: Texts) -> Iterator[tuple[Any, "WordSentences"]]:
        """Yield the trained network, and the texts as it reads them."""
        with self._running() as device:
            import torch

            from .nets import runtime

            network = runtime.from_arrays(
                lambda: self._build(self._config_), self._weights_, device
            )
            corpus = encode(texts, self.tokenizer_, self._table_._vocabulary, None)
            with torch.no_grad():
                yield network, self._sentences(corpus, device)

    @property
    def _n_features(self) -> int:
        return self._width_

    def _embed(self, texts: Texts, out: Array) -> None:
        with self._inference(texts) as (network, sentences):
            from .nets.batching import inference_batches

            for rows in inference_batches(sentences.lengths):
                out[rows] = network["encoder"](sentences.take(rows)).cpu().numpy()

    def _head_logits(self, texts: Texts, width: int, n_classes: int) -> Array:
        """The logits of a network that has a "head", for rows of `width` texts."""
        columns = np.arange(count_texts(texts)).reshape(-1, width)
        logits = np.empty((len(columns), n_classes), np.float32)
        with self._inference(texts) as (network, sentences):
            from .nets.batching import inference_batches

            for rows in inference_batches(sentences.lengths[columns].max(axis=1)):
                vectors = [network["encoder"](sentences.take(column)) for column in columns[rows].T]
                logits[rows] = network["head"](*vectors).cpu().numpy()
        return logits
