"""The columns that know a text by its spelling, and so know words that no table has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._kernels.means import scale_rows
from .._kernels.sketch import N_BUCKETS, WIDTH, add_buckets, ngram_buckets
from .._text.containers import Texts, is_one_text
from .._text.tokenizer import Segmenter, cutter, is_long, tokenize
from .._text.tokens import Corpus, Tokens
from .._utils.arrays import Array, State, read_only
from .._utils.errors import check_memory
from .._utils.threads import cached_property

_IDF_POWER = 1.25


def _buckets(tokens: Tokens) -> Corpus:
    """A very long text that goes on in the next batch has a row in both."""
    _, chars, spans, offsets = tokens
    if offsets[-1] < len(spans):
        offsets = np.append(offsets, len(spans))
    found = Corpus(np.empty(2 * len(chars) + 1, np.int32), np.zeros(len(offsets), np.int64))
    seen = np.zeros(N_BUCKETS // 8, np.uint8)
    ngram_buckets(read_only(chars, np.uint32), spans, offsets, seen, *found)
    return Corpus(found.ids[: found.offsets[-1]], found.offsets)


@dataclass
class SpellingPart:
    """A random projection of a text's character 3- and 4-grams, which count by their IDF."""

    share: float  # Of a row's squared length, and so of a cosine.
    weights: Array  # Each bucket's, with its sign.
    tokenizer: Segmenter

    @classmethod
    def fit(cls, texts: Texts, share: float, tokenizer: Segmenter, n_jobs: int | None) -> Self:
        n_having, n_texts = np.zeros(N_BUCKETS, np.int64), 0
        for found in map(_buckets, tokenize(texts, tokenizer, n_jobs)):
            n_having += np.bincount(found.ids, minlength=N_BUCKETS)
            n_texts += found.n_texts
        idf = np.log((1 + n_texts) / (1 + n_having)) + 1
        signs = np.where(np.arange(N_BUCKETS) & WIDTH, -1, 1)
        return cls(share, (signs * idf**_IDF_POWER).astype(np.float16), tokenizer)

    @cached_property
    def _wide_weights(self) -> Array:
        return self.weights.astype(np.float32)

    @cached_property
    def _cutter(self) -> Callable[[list[Any]], Callable[[], Tokens]]:
        return cutter(self.tokenizer)

    def _tokens(self, texts: Texts, n_jobs: int | None) -> Iterator[Tokens]:
        if isinstance(texts, list) and is_one_text(texts) and not is_long(texts[0]):
            return iter([self._cutter(texts)()])
        return tokenize(texts, self.tokenizer, n_jobs)

    def appended_to(self, rows: Array, texts: Texts, length: float, n_jobs: int | None) -> Array:
        """The texts' rows with the spelling's columns after them, at this length together."""
        n_texts, width = len(rows), rows.shape[1] + WIDTH
        what = f"an output of {n_texts:,} rows and {width:,} columns (spelling=0 has fewer)"
        check_memory(n_texts * width, what)
        out, start = np.zeros((n_texts, width), np.float32), 0
        for tokens in self._tokens(texts, n_jobs):
            add_buckets(*_buckets(tokens), self._wide_weights, out[start:])
            start += len(tokens.offsets) - 1
        scale_rows(out, self.share**0.5)
        scale_rows(rows, (1 - self.share) ** 0.5)
        out[:, :-WIDTH] = rows
        scale_rows(out, length)
        return out

    def to_state(self) -> State:
        return {"share": self.share, "weights": self.weights, "tokenizer": self.tokenizer}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["weights"].shape != (N_BUCKETS,):  # The kernel trusts it.
            raise ValueError("The stored model is damaged.")
        return cls(**state)
