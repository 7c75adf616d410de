"""Train on one batch of texts. Only the rows that it needs leave the weights, and come back."""

import numpy as np

from .._kernels.compose import Parts
from .._kernels.rows import pad
from .._text.corpus import Corpus
from .._text.counting import Counted
from .._text.lookups.words import Phrases
from .._utils.arrays import offsets_of
from .._utils.typing import Array
from .._vectors.rows import Rows
from .huffman import build_tree, grow_tree, subtree
from .model import Model, random_rows
from .objective import Objective, noise_weights
from .subwords import MOST_BUCKETS, buckets_needed
from .typos import Typos
from .weights import Growing, Weights

_FEWEST_NOISE_DRAWS = 1024


class Update:
    """Nothing in the weights changes before `apply`. Word i of the batch is their `_words[i]`."""

    def __init__(
        self, weights: Weights, batch: Counted, freeze_known: bool, rng: np.random.Generator
    ) -> None:
        self._weights, self._batch, self._rng = weights, batch, rng
        self._tokens, n_known = batch.vocabulary.tokens(), len(weights.counts)
        self._words = weights.words.find(self._tokens)
        self._is_new = self._words < 0
        self._words[self._is_new] = n_known + np.arange(self._is_new.sum())
        self._counts = np.pad(weights.counts, (0, self._is_new.sum()))
        self._counts[self._words] += batch.counts
        self._is_frozen = freeze_known and n_known > 0
        self._tree, self._ngrams, self._buckets = weights.tree, weights.ngrams, weights.buckets
        self._bucket_rows = np.zeros(0, np.int32)
        if self._ngrams and n_known.bit_length() < len(self._counts).bit_length():
            self._add_buckets()

    def _add_buckets(self) -> None:
        """Repeat the buckets as the vocabulary grows: each n-gram then keeps its vector."""
        assert self._ngrams is not None
        shortest, longest, n_buckets = self._ngrams
        words = self._weights.words.words().followed_by(self._tokens)
        needed = buckets_needed(words, shortest, longest, self._weights.width)
        if not len(self._buckets.values):
            self._buckets = Growing(random_rows(needed, self._weights.width, self._rng), False)
        elif (times := min(-(-needed // n_buckets), MOST_BUCKETS // n_buckets)) > 1:
            self._buckets = Growing(np.tile(self._buckets.values, (times, 1)), False)
        self._ngrams = self._ngrams._replace(n_buckets=len(self._buckets.values))

    def objective(self, loss: str, negative: int, subsample: float) -> tuple[Objective, Array]:
        """What to predict, and the output rows that this takes."""
        rows, noise, tree = self._words, None, None
        if loss == "hierarchical":
            counts = self._counts
            self._tree = grow_tree(self._tree, counts) if self._tree else build_tree(counts)
            tree, self._output_rows = subtree(self._tree, rows)
        else:
            others = np.arange(len(self._counts))
            if loss == "negative":
                others, odds = self._noise_words(negative)
            self._output_rows = rows = np.append(rows, others[~np.isin(others, rows)])
            if loss == "negative":
                places = np.minimum(np.searchsorted(others, rows), len(others) - 1)
                noise = odds[places] * (others[places] == rows)
        objective = Objective(
            loss, self._counts[rows], negative, subsample, tree, noise, int(self._counts.sum())
        )
        return objective, pad(self._weights.outputs.take(self._output_rows))

    def _noise_words(self, negative: int) -> tuple[Array, Array]:
        """The words to draw noise from, in order, and their odds. A small batch gets a sample."""
        odds = noise_weights(self._counts)
        n_draws = max(negative * len(self._batch.corpus.ids), _FEWEST_NOISE_DRAWS)
        if n_draws >= len(odds):
            return np.flatnonzero(odds), odds[odds > 0]
        bounds = odds.cumsum()
        drawn = np.searchsorted(bounds, self._rng.random(n_draws) * bounds[-1], "right")
        return np.unique(drawn, return_counts=True)

    def inputs(self) -> tuple[Array, Parts | None]:
        """The input rows, and how the words are made of them unless each simply has its own."""
        vectors, is_new = self._weights.vectors.take(self._words), self._is_new
        vectors[is_new] = random_rows(is_new.sum(), self._weights.width, self._rng)
        if self._ngrams:
            grams = self._ngrams.of(self._tokens)
            sizes = grams.lengths[:, None].astype(np.float32)
            sums = Rows(self._buckets.values).means(grams) * sizes
            if not self._is_frozen:
                # A table keeps each word's mean, from which the word's own row follows.
                own = np.where(is_new[:, None], vectors, vectors * (sizes + 1) - sums)
                return self._with_ngrams(own, grams)
            vectors[is_new] = ((vectors + sums) / (sizes + 1))[is_new]
        if not self._is_frozen:
            return pad(vectors), None
        rows = np.arange(len(vectors), dtype=np.int32)
        return pad(vectors), Parts(rows, np.arange(len(rows) + 1), is_new)

    def _with_ngrams(self, own: Array, grams: Corpus) -> tuple[Array, Parts]:
        self._bucket_rows, places = np.unique(grams.ids, return_inverse=True)
        rows = np.insert(places + len(own), grams.offsets[:-1], np.arange(len(own)))
        uses = np.bincount(rows, np.repeat(self._batch.counts, grams.lengths + 1))
        order = np.argsort(-uses, kind="stable")  # Threads expect the busiest rows first.
        ranks = np.argsort(order).astype(np.int32)
        self._bucket_places = ranks[len(own) :]
        inputs = pad(np.vstack([own, self._buckets.values[self._bucket_rows]])[order])
        return inputs, Parts(ranks[rows], offsets_of(grams.lengths + 1), np.ones(len(own), bool))

    def _trained_buckets(self, model: Model, vectors: Array) -> tuple[Array, Array]:
        """The buckets that have changed, and their new rows."""
        assert self._ngrams is not None
        typos, n_trained = Typos(self._tokens, self._ngrams), len(self._bucket_rows)
        rows, places = np.unique(np.append(self._bucket_rows, typos.buckets), return_inverse=True)
        buckets = self._buckets.values[rows]
        buckets[places[:n_trained]] = model.inputs[self._bucket_places, : self._weights.width]
        typos.teach(vectors, buckets, places[n_trained:].astype(np.int32))
        return rows, buckets

    def apply(self, model: Model, phrases: Phrases) -> None:
        weights, width, n_words = self._weights, self._weights.width, len(self._counts)
        n_outputs, vectors = n_words - bool(self._tree), model.inputs
        if model.parts:
            vectors = Rows(vectors).means(Corpus(model.parts.rows, model.parts.offsets))
        # What may run out of memory comes first.
        weights.vectors.reserve(n_words)
        weights.outputs.reserve(n_outputs)
        if len(self._bucket_rows):
            rows, buckets = self._trained_buckets(model, vectors)
            self._buckets.reserve(n_buckets := len(self._buckets.values))
            self._buckets.put(n_buckets, rows, buckets)
        weights.words.add(self._tokens.select(self._is_new))
        weights.vectors.put(n_words, self._words, vectors[:, :width])
        weights.outputs.put(n_outputs, self._output_rows, model.outputs[:, :width])
        weights.forget_views(n_words > len(weights.counts) or phrases != weights.phrases)
        weights.counts, weights.tree, weights.phrases = self._counts, self._tree, phrases
        weights.ngrams, weights.buckets = self._ngrams, self._buckets
