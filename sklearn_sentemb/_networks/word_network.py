"""What the five word networks share: a vocabulary, and weights kept as arrays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._base.classifier import ScoringClassifier
from .._base.estimator import parameters
from .._base.targets import class_numbers, class_weighted, classes_of, read_labels
from .._stored.state import Field
from .._text.containers import Text, Texts, count_texts, read_columns, read_texts
from .._text.counting import WordCounter
from .._text.lookups.base import Lookup, Match, warn_if_mostly_unknown
from .._text.lookups.words import WordLookup
from .._text.tokenizer import AnyTokenizer, Segmenter, resolve_tokenizer, runs_no_code, start_of
from .._text.vocabulary import Vocabulary
from .._utils.arrays import Array
from .._utils.errors import check_memory
from .._utils.params import auto, generator, is_number
from .._vectors.sources import resolve_vectors
from .._vectors.table import TokenVectors
from .._vectors.word_vectors import WordVectors, table_of
from .._word2vec.word2vec import Word2VecVectorizer
from .base import NeuralEmbedder, warn_if_cut

if TYPE_CHECKING:
    from .._torch.objectives import Objective
    from .._torch.words import WordSentences

Config = dict[str, Any]  # Plain values from which `_build` makes the same network again.
MOST_WORDS = 20_000
_SIZE_PARAMETERS = "vector_size", "hidden_size", "attention_size", "n_hops", "n_layers"


@parameters
class WordNetwork(NeuralEmbedder):
    """Subclasses name their `_architecture`, and call `_learn` in `_fit`."""

    _architecture: ClassVar[str]  # A key of `ARCHITECTURES`.
    _default_parts = {"vectors": Word2VecVectorizer}
    _stored = {
        "table": "_vectors_",
        "words": Field("_words_", Vocabulary.to_plain, Vocabulary.from_plain),
        "learnt_ids": "_learnt_",
        "max_length": "_max_length_",
        "reads_whole": "_reads_whole_",
        "architecture": "_config_",
        "weights": "_weights_",
        "n_features": "_width_",
    }

    vectors: Any = None
    _: KW_ONLY
    vector_size: int = 128
    min_count: int | str = "auto"
    max_length: int = 200
    tokenizer: AnyTokenizer = None

    @property
    def _lookup(self) -> Lookup:
        return (
            table_of(self._vectors_).lookup if self._vectors_ else WordLookup(self._words_, "none")
        )

    def _build(self) -> Any:
        from torch import nn

        from .._torch import bagless
        from .._torch.architectures import ARCHITECTURES

        build = (ARCHITECTURES | bagless.ARCHITECTURES)[self._config_["architecture"]]
        return nn.ModuleDict(build(self._config_))

    def _learn(
        self,
        texts: list[Text],
        config: Config,
        objectives: Callable[[Any, "WordSentences"], Sequence["Objective"]],
        freeze_vectors: bool = False,
    ) -> None:
        with self._running() as device:
            from .._torch import runtime

            rng = generator(self.random_state)
            match = self._learn_words(texts, freeze_vectors)
            self._config_ = self._word_config() | config
            self._check_size()
            sentences = self._sentences(match, self._reads_whole_, device)
            with runtime.seeded(rng, device):
                network = self._build().to(device)
                tasks = objectives(network, sentences)
            sentences.standardise_tables(tasks)
            self._train(tasks, device, rng, float(self.learning_rate))
            self._weights_ = runtime.to_arrays(network)
            self._width_ = int(network.eval()["encoder"](sentences.take(np.zeros(1, int))).shape[1])

    def _check_size(self) -> None:
        from .._torch import runtime

        sizes = {name: vars(self).get(name) for name in _SIZE_PARAMETERS}
        sizes = {name: size for name, size in sizes.items() if is_number(size)}
        # Each weight also has a gradient, and Adam's two moments.
        check_memory(4 * runtime.count_weights(self._build), "training the network", **sizes)

    def _table_source(self) -> Any:
        return self.vectors

    def _starts(self, texts: Texts, lookup: Lookup, tokenizer: Segmenter) -> list[Text]:
        """The texts without what lies far beyond `max_length`."""

        def count(text: Text) -> int:
            return len(lookup.match([text], tokenizer).corpus.ids)

        if not runs_no_code(tokenizer):  # A user's code must see each text whole.
            return list(texts)
        return [start_of(text, self._max_length_, count) for text in texts]

    def _match(self, texts: Texts, reads_whole: bool) -> Match:
        lookup, tokenizer, most = self._lookup, self.tokenizer_, self._max_length_
        if reads_whole:
            return lookup.match(texts, tokenizer)
        match = lookup.match(self._starts(texts, lookup, tokenizer), tokenizer)
        warn_if_cut((match.corpus.lengths > most).sum(), match.corpus.n_texts, most)
        return match

    def _learn_words(self, texts: list[Text], freeze_vectors: bool) -> Match:
        """Choose the look-up, and the ids that get a learnt row."""
        self._max_length_, self._reads_whole_ = int(self.max_length), self.long_texts == "chunk"
        if self.vectors is None:
            self._vectors_: WordVectors | None = None
            self.tokenizer_ = resolve_tokenizer(self.tokenizer)
            if not self._reads_whole_:
                texts = self._starts(texts, WordLookup(Vocabulary.of([]), "none"), self.tokenizer_)
        if (source := self._table_source()) is None:
            # A word of only one text is kept as a hash, so that a stored model does not reveal it.
            counter = WordCounter(texts, self.tokenizer_, None)
            frequent = counter.keep(Vocabulary.of(counter.ranked()[0].strings()[:MOST_WORDS]))
            self._words_ = counter.in_enough_texts(frequent, 2).vocabulary
        else:
            self._vectors_, self.tokenizer_ = resolve_vectors(source, self, texts, None)
        match = self._match(texts, self._reads_whole_)
        if not len(match.corpus.ids):
            raise ValueError("There is nothing to learn from: no text has any token.")
        ids, counts = np.unique(match.corpus.ids, return_counts=True)
        self.min_count_ = int(auto(self.min_count, 1 if len(match.corpus.ids) < 20_000 else 2))
        wanted = (counts >= self.min_count_) & (
            (ids < 0) | (not freeze_vectors or not self._vectors_)
        )
        if not (self._vectors_ or wanted.any()):
            raise ValueError(f"No word reaches min_count={self.min_count_}. Lower it.")
        self._learnt_ = ids[wanted][np.argsort(-counts[wanted], kind="stable")][:MOST_WORDS]
        return match

    def _word_config(self) -> Config:
        config: Config = {
            "n_learnt": len(self._learnt_),
            "size": int(self.vector_size),
            "scale": None,
            "architecture": self._architecture,
            "hashes_unknown_words": False,
            "dropout": 0,
            "width": 1,  # The number of texts in a row.
        }
        if self._vectors_:
            rows = table_of(self._vectors_).rows
            config |= {"size": rows.width, "scale": 1 / (rows.spread or 1)}
        return config

    def _sentences(self, match: Match, reads_whole: bool, device: Any) -> "WordSentences":
        from .._torch.words import WordSentences

        corpus, rows = match.corpus, table_of(self._vectors_).rows if self._vectors_ else None
        pretrained = TokenVectors(match, rows) if rows else None
        in_table = pretrained.has_vector if pretrained else None
        unknown = corpus.ids[corpus.ids < 0 if in_table is None else ~in_table]
        # Words that the table lacks may have been learnt.
        warn_if_mostly_unknown(
            int(np.isin(unknown, self._learnt_, invert=True).sum()), len(corpus.ids)
        )
        if rows and self._config_["hashes_unknown_words"]:
            pretrained = TokenVectors(match, rows, hashed=True)
        return WordSentences(
            corpus, self._learnt_, pretrained, self._max_length_, reads_whole, device, in_table
        )

    @contextmanager
    def _inference(self, texts: Texts, reads_whole: bool) -> Iterator[tuple[Any, "WordSentences"]]:
        """Yield the trained network, and the texts as it reads them."""
        with self._running() as device:
            import torch

            from .._torch import runtime

            network = runtime.from_arrays(self._build, self._weights_, device)
            with torch.no_grad():
                yield network, self._sentences(self._match(texts, reads_whole), reads_whole, device)

    @property
    def _n_features(self) -> int:
        return self._width_

    def _encode(self, texts: Texts, width: int, out: Array, layer: str | None = None) -> Array:
        """Fill `out` with the vectors of rows of `width` texts, after a last `layer` if named."""
        columns = np.arange(len(out) * width).reshape(-1, width)
        with self._inference(texts, self._reads_whole_) as (network, sentences):
            from .._torch.runtime import encode, inference_batches

            for rows in inference_batches(sentences.lengths[columns].max(axis=1)):
                vectors = [
                    encode(network["encoder"], sentences, column, len(rows))
                    for column in columns[rows].T
                ]
                out[rows] = (network[layer](*vectors) if layer else vectors[0]).cpu().numpy()
        return out

    def _embed(self, texts: Texts, out: Array) -> None:
        self._encode(texts, 1, out)


class NetworkClassifier(ScoringClassifier, WordNetwork):
    """A network with a "head" for the labels of single texts, or of pairs."""

    _takes_tags = False

    def _learn_classes(self, y: Any, n_rows: int) -> tuple[Array, Array]:
        """Return each row's class number and weight."""
        labels = read_labels(y, n_rows)
        self.classes_ = classes_of(labels)
        targets = class_numbers(labels, self.classes_)
        weights = class_weighted(self.class_weight, self.classes_, targets, np.ones(n_rows))
        return targets, weights / weights.mean()

    def _log_odds(self, X: Any) -> Array:
        width = self._config_["width"]
        texts = read_columns(X, 2) if width == 2 else read_texts(X)
        logits = np.empty((count_texts(texts) // width, len(self.classes_)), np.float32)
        return self._encode(texts, width, logits, "head").astype(np.float64)
