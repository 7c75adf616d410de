"""The quick way from tokens to scores, for a model of texts that has no pretrained table."""

from typing import Self

import numpy as np

from .._features.hashes import hash_sums, ngram_hashes
from .._features.terms import HashLookup
from .._kernels.ngrams import ABSENT
from .._kernels.scoring import N_UNKNOWN, Features, Scratch, WordCache, score_tokens
from .._kernels.simd import aligned_zeros
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array
from .branch import TAGS, damaged
from .ensemble import NEVER, Ensemble

_MOST_OUTPUTS = 1000  # More would take too much memory for a whole batch of texts.
_CACHED_WORDS, _CACHED_FEATURES = 2**15, 2**19


class Scorer:
    """Threads may share it, since each call takes a cache of its own from the idle ones."""

    def __init__(self, ensemble: Ensemble) -> None:
        words, deep, linear = ensemble.inputs["words"], ensemble.deep, ensemble.branches["linear"]
        weights, frequencies = linear.arrays["weights"], linear.arrays["frequencies"]
        self._net = deep.network()
        n_rows = min(len(weights), len(frequencies), len(self._net.embeddings))
        if n_rows < words.features.size or weights.shape[1] != ensemble.n_outputs:
            raise damaged()
        ranges = words.ngram_range, words.char_range or (0, 0)
        n_texts = float(linear.arrays["n_texts"][0])
        self._features = Features(*words.features.arrays, weights, frequencies, n_texts, *ranges)
        self._factors = (
            float(ensemble.confidence * deep.factor),
            float(ensemble.confidence * linear.factor),
        )
        of_linear = self._factors[1] * linear.arrays["biases"].astype(float)
        self._biases = (ensemble.biases + of_linear)[None]
        self._never = np.flatnonzero(~ensemble.is_seen & (ensemble.task is TAGS))
        self._rates, self._task = ensemble.rates, ensemble.task
        self._layer_rows = deep.layer_rows
        self._idle: list[tuple[WordCache, Scratch]] = []

    @classmethod
    def of(cls, ensemble: Ensemble) -> Self | None:
        """None for a model that it does not suit."""
        if ensemble.branches.keys() != {"deep", "linear"} or ensemble.n_outputs > _MOST_OUTPUTS:
            return None
        return cls(ensemble) if isinstance(ensemble.inputs["words"].lookup, HashLookup) else None

    def _new_memory(self, n_characters: int = 0) -> tuple[WordCache, Scratch]:
        """An empty cache, with room for a text of so many characters at least."""
        n_words = max(_CACHED_WORDS, 1 << n_characters.bit_length())
        n_features = max(_CACHED_FEATURES, 2 * n_characters * self._features.char_range[1])
        n_rows, n_outputs = self._features.weights.shape
        cache = WordCache(
            np.full(2 * n_words, ABSENT, np.int32),
            np.empty(n_words, np.uint64),
            np.zeros(n_words + 1, np.int64),
            np.empty(n_features, np.int32),
            np.empty(n_features, np.float32),
            aligned_zeros(n_words, self._net.embeddings.shape[1]),
            np.zeros(3, np.int64),
        )
        lists = np.empty(n_rows + 1, np.int32), np.empty(n_rows + 1, np.float32)
        scores = np.empty((2, n_outputs), np.float32)
        return cache, Scratch(np.zeros(n_rows, np.int32), *lists, scores, self._layer_rows())

    def scores(self, tokens: Tokens) -> tuple[Array, int]:
        """Also return the number of unknown tokens."""
        try:
            memory = self._idle.pop()
        except IndexError:
            memory = self._new_memory()
        _, chars, spans, offsets = tokens
        out, ids = self._biases.repeat(len(offsets) - 1, axis=0), np.empty(len(spans), np.uint32)
        found = np.empty(len(spans) * self._features.ngram_range[1], np.int32)
        done = n_unknown = 0
        while True:
            cache, rest = memory[0], (chars, spans, offsets[done:], ids, found, out[done:])
            cache.counters[N_UNKNOWN] = 0
            done += score_tokens(self._features, self._net, *memory, self._factors, *rest)
            n_unknown += int(cache.counters[N_UNKNOWN])
            if done == len(out):
                break
            memory = self._new_memory(int(np.ptp(spans[offsets[done] : offsets[done + 1]])) + 1)
        self._idle.append(memory)
        if self._rates:

            def keys() -> Array:
                return hash_sums(ngram_hashes(Corpus(ids, offsets), self._features.ngram_range))

            self._rates.overwrite(out, self._task, offsets[1:] == offsets[:-1], keys)
        if len(self._never):
            out[:, self._never] = NEVER
        return out, n_unknown
