"""Train on one batch of texts. It copies only the rows that it needs, and writes them back."""

from typing import NamedTuple

import numpy as np

from .._kernels.compose import Parts
from .._kernels.simd import pad
from .._text.counting import Counted
from .._text.lookups.words import Phrases
from .._text.tokens import Corpus
from .._utils.arrays import Array, Growing, Undo, offsets_of
from .._vectors.rows import Rows
from .huffman import Tree, build_tree, grow_tree, in_whole_tree, subtree
from .prediction import Prediction, noise_weights
from .settings import SMALL_CORPUS
from .subwords import MOST_BUCKETS, Typos, buckets_needed
from .trainer import Trainer, random_rows
from .weights import Weights

_FEWEST_NOISE_DRAWS = 1024
_TABLE_COUNT = 20  # After the first fit, a word of a starting table counts as seen so often.
_FEWEST_HOSTS, _HOSTS_PER_WORD = 256, 16

# A word is the mean of a few dozen rows. They start so much wider, so that it starts as wide as a
# plain word does.
_SPREAD_OF_PARTS = 6


def _freedom(n_in_batch: int, n_tokens: int) -> float:
    """The share of its trained change that a word of a starting table takes.

    On a small corpus, 5% of the change does a good table little harm, but 25% does much. A large
    corpus uses the table only as its initialisation.
    """
    least = 0.05 * n_in_batch / n_tokens  # Many small batches must not add up to much more.
    return float(np.clip((n_tokens / SMALL_CORPUS) ** 4, least, 1))


class _Subtree(NamedTuple):
    """A part of the Huffman tree that has the batch's words."""

    leaves: Array  # By their numbers in the whole, in order.
    nodes: Array
    tree: Tree


class Update:
    """Nothing in the weights changes before `apply`. Word i of the batch is their `_words[i]`."""

    def __init__(
        self, weights: Weights, batch: Counted, freeze_known: bool | str, rng: np.random.Generator
    ) -> None:
        self._weights, self._batch, self._rng = weights, batch, rng
        self._tokens, n_known = batch.vocabulary.tokens(), len(weights.counts)
        self._words = weights.words.find(self._tokens)
        self._is_new = self._words < 0
        self._words[self._is_new] = n_known + np.arange(self._is_new.sum())
        self._n_words = n_known + int(self._is_new.sum())
        self._n_tokens = weights.n_tokens + int(batch.counts.sum())
        self._is_anchored = freeze_known == "auto" and weights.n_tokens > 0
        self._is_frozen = freeze_known != "auto" and bool(freeze_known) and n_known > 0
        self._is_from_table = self._words < (weights.origin.n_words if weights.origin else 0)
        self._freedom = 0.0 if self._is_frozen else 1.0
        if weights.origin and freeze_known == "auto":
            self._freedom = _freedom(self._n_tokens - weights.n_tokens, self._n_tokens)
        self._ngrams, self._buckets = weights.ngrams, weights.buckets
        self._subtree: _Subtree | None = None
        self._bucket_rows = np.zeros(0, np.int32)
        if self._ngrams and n_known.bit_length() < self._n_words.bit_length():
            self._add_buckets()

    def _random_rows(self, n_rows: int) -> Array:
        spread = np.float32(_SPREAD_OF_PARTS if self._ngrams else 1)
        return random_rows(n_rows, self._weights.width, self._rng) * spread

    def _add_buckets(self) -> None:
        """Repeat the buckets as the vocabulary grows: each n-gram then keeps its vector."""
        assert self._ngrams is not None
        shortest, longest, n_buckets = self._ngrams
        words = self._weights.words.words().followed_by(self._tokens)
        needed = buckets_needed(words, shortest, longest, self._weights.width)
        if not len(self._buckets.values):
            self._buckets = Growing(self._random_rows(needed), False)
        elif (times := min(-(-needed // n_buckets), MOST_BUCKETS // n_buckets)) > 1:
            self._buckets = Growing(np.tile(self._buckets.values, (times, 1)), False)
        self._ngrams = self._ngrams._replace(n_buckets=len(self._buckets.values))

    def _counts(self, words: Array) -> Array:
        """With the batch's. `words` must include all of its words."""
        counts, order = self._weights.counted.take(words), np.argsort(words, kind="stable")
        counts[order[np.searchsorted(words, self._words, sorter=order)]] += self._batch.counts
        return counts

    def objective(self, loss: str, negative: int, subsample: float) -> tuple[Prediction, Array]:
        """What to predict, and the output rows that this takes."""
        rows, noise, tree = self._words, None, None
        if loss == "hierarchical":
            leaves, nodes, grown = self._subtree = self._grow_tree()
            tree, used = subtree(grown, np.searchsorted(leaves, rows))
            self._output_rows = nodes[used]
        else:
            others, odds = self._noise_words(negative) if loss == "negative" else self._all_words()
            is_other = ~np.isin(others, rows)
            noise = np.append(noise_weights(self._counts(rows)), odds[is_other])
            self._output_rows = rows = np.append(rows, others[is_other])
        counts = self._counts(rows)
        objective = Prediction(loss, counts, negative, subsample, tree, noise, self._n_tokens)
        return objective, pad(self._weights.outputs.take(self._output_rows))

    def _grow_tree(self) -> _Subtree:
        """A few new words find their places among a sample of the leaves."""
        n_known, tree = len(self._weights.counts), self._weights.tree
        if tree is None:
            words = np.arange(self._n_words)
            return _Subtree(words, words[:-1], build_tree(self._counts(words)))
        new = self._words[self._is_new]
        n_hosts = _FEWEST_HOSTS + _HOSTS_PER_WORD * len(new) if len(new) else 0
        hosts = self._rng.integers(n_known, size=n_hosts) if n_hosts < n_known else range(n_known)
        known = np.union1d(self._words[~self._is_new], hosts)
        part, nodes = subtree(tree, known)
        leaves = np.append(known, new)
        return _Subtree(leaves, np.append(nodes, new - 1), grow_tree(part, self._counts(leaves)))

    def _all_words(self) -> tuple[Array, Array]:
        return np.arange(len(self._weights.counts)), noise_weights(self._weights.counts)

    def _noise_words(self, negative: int) -> tuple[Array, Array]:
        """The known words to draw noise from, and their odds. A small batch gets a sample."""
        n_draws = max(negative * len(self._batch.corpus.ids), _FEWEST_NOISE_DRAWS)
        if n_draws >= len(self._weights.counts) or not self._weights.n_tokens:
            words, odds = self._all_words()
            return words[odds > 0], odds[odds > 0]
        noise = self._weights.noise
        words, times = np.unique(noise.draw(n_draws, self._rng), return_counts=True)
        return words, times * (noise.total / n_draws)

    def inputs(self) -> tuple[Array, Parts | None]:
        """The input rows, and how the words are made of them unless each simply has its own."""
        vectors, is_new = self._weights.vectors.take(self._words), self._is_new
        vectors[is_new] = self._random_rows(is_new.sum())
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

    def _total_counts(self) -> Array:
        """How often each of the batch's words has been seen, with the batch's own counts."""
        earlier = np.maximum(
            self._weights.counted.take(self._words), _TABLE_COUNT * self._is_from_table
        )
        totals: Array = earlier + self._batch.counts
        return totals

    def _scale(self, trained: Array) -> float:
        """The factor that shortens trained rows, which would otherwise outweigh a table's rows."""
        moved = trained[self._is_new] if self._is_frozen else trained
        if self._freedom == 1 or not (len(moved) and self._is_from_table.any()):
            return 1.0
        given = self._weights.vectors.take(self._words[self._is_from_table])
        wanted, found = (np.linalg.norm(rows, axis=1).mean() for rows in (given, moved))
        return float((wanted / found) ** (1 - self._freedom)) if 0 < wanted < found else 1.0

    def _moved_vectors(self, trained: Array) -> Array:
        """An anchored word moves only by the batch's share of all its occurrences."""
        shares = np.where(self._is_from_table, self._freedom, 1.0)
        if self._is_anchored:
            shares *= self._batch.counts / self._total_counts()
        if self._is_frozen:
            shares *= self._is_new
        return _between(self._weights.vectors.take(self._words), trained, shares)

    def _moved_buckets(
        self, model: Trainer, vectors: Array, rate: float, scale: float
    ) -> tuple[Array, Array]:
        """The buckets that have changed, and their new rows."""
        assert self._ngrams is not None
        typos, n_trained = Typos(self._tokens, self._ngrams), len(self._bucket_rows)
        rows, places = np.unique(np.append(self._bucket_rows, typos.buckets), return_inverse=True)
        buckets = self._buckets.values[rows]
        trained = model.inputs[self._bucket_places, : self._weights.width]
        buckets[places[:n_trained]] = scale * trained
        typos.teach(pad(vectors), buckets, places[n_trained:].astype(np.int32), rate)
        # Buckets that this update has made have nothing to keep.
        shares = np.full(len(rows), self._freedom if len(self._weights.buckets.values) else 1.0)
        if self._is_anchored:
            # An n-gram has the share of its words; one that only typos have, that of all tokens.
            grams = self._ngrams.of(self._tokens)
            owners = np.searchsorted(rows, grams.ids)
            own, totals = (
                np.bincount(owners, counts.repeat(grams.lengths), len(rows))
                for counts in (self._batch.counts, self._total_counts())
            )
            of_tokens = np.full(len(rows), self._batch.counts.sum() / self._n_tokens)
            shares *= np.divide(own, totals, out=of_tokens, where=totals > 0)
        return rows, _between(self._buckets.values[rows], buckets, shares)

    def apply(self, model: Trainer, phrases: Phrases, rate: float, undo: Undo) -> None:
        """Write a model that was trained at this learning rate into the weights."""
        weights, width, n_words = self._weights, self._weights.width, self._n_words
        n_outputs, trained = n_words - bool(self._subtree), model.inputs
        if model.parts:
            trained = Rows(trained).means(Corpus(model.parts.rows, model.parts.offsets))
        scale = self._scale(trained[:, :width])
        trained *= scale
        vectors = self._moved_vectors(trained[:, :width])
        counts = self._counts(self._words)
        undo.append(weights.snapshot())
        if len(self._bucket_rows):
            rows, buckets = self._moved_buckets(model, vectors, rate, scale)
            self._buckets.put(len(self._buckets.values), rows, buckets, undo)
        weights.words.add(self._tokens.select(self._is_new))
        weights.vectors.put(n_words, self._words, vectors, undo)
        weights.outputs.put(n_outputs, self._output_rows, model.outputs[:, :width], undo)
        weights.forget_views(n_words > len(weights.counts) or phrases != weights.phrases)
        weights.counted.put(n_words, self._words, counts, undo)
        if "noise" in vars(weights):
            weights.noise.put(self._words, noise_weights(counts))
        if self._subtree:
            leaves, nodes, (leaf_links, node_links) = self._subtree
            empty = np.zeros(0, np.int32)
            weights.links = weights.links or (Growing(empty), Growing(empty))
            weights.links[0].put(n_words, leaves, in_whole_tree(leaf_links, nodes), undo)
            weights.links[1].put(n_outputs, nodes, in_whole_tree(node_links, nodes), undo)
        weights.n_tokens, weights.phrases = self._n_tokens, phrases
        weights.ngrams, weights.buckets = self._ngrams, self._buckets


def _between(old: Array, new: Array, shares: Array) -> Array:
    if (shares == 1).all():  # As in most fits, whose matrices are large.
        return new
    moved: Array = old + shares[:, None].astype(np.float32) * (new - old)
    return moved
