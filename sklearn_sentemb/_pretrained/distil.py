"""Distil a transformer into a table, by the steps that docs/methods.md lists."""

import math
import re
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax
from sklearn.linear_model import Ridge
from tqdm.auto import tqdm

from .._text.characters import without_surrogates
from .._text.containers import Text
from .._text.lookups.pieces import PieceLookup
from .._text.tokens import Corpus
from .._utils.arrays import Array, unit_rows
from .._utils.cache import cache_key
from .._utils.hub import assets_folder
from .._vectors.rows import Rows
from .._vectors.table import Table
from .._vectors.table_cache import table_at
from .transformer import Transformer

MOST_CHARACTERS = 10_000_000
# Up to 400 characters, ending at white space if there is any.
_WINDOW = re.compile(r"\S.{0,399}(?!\S)|\S.{0,399}", re.DOTALL)

MANY_TOKENS = 60_000  # Of a larger vocabulary, the teacher reads only a part.
_FEWEST_READ, _INPUT_PENALTY = 3000, 0.3
_BLOCK = 256  # Characters of one script lie together in Unicode.
_ROWS_AT_ONCE = 2**13

_SMOOTHING = 0.02  # A token of this frequency starts at half weight.
# The frequencies and the mean of a small sample are shrunk as if it had so much more.
_PRIOR_TOKENS, _PRIOR_TEXTS = 1000, 10

_MAP_PENALTY = 3.0
_ROW_PENALTY = 1.0
_STEPS = 15

_BATCH_SIZE = 512
_TEMPERATURE = 0.1
_RANKING_WEIGHT = 3.0
_RATE = 0.1
_FIRST_SQUARES = 10.0  # AdaGrad's initial accumulator. It shortens a rare token's first steps.
_GROUP_SIZE = 8  # Similar texts are batched in groups of this size, as hard negatives.
_TEXTS_GROUPED = 2**13


def _fingerprint(window: str) -> tuple[int, str]:
    return zlib.crc32(window.encode()), window


def _first_by_fingerprint(windows: Iterable[str]) -> list[str]:
    ordered = sorted(windows, key=_fingerprint)
    sizes = np.cumsum(list(map(len, ordered)))
    return ordered[: np.searchsorted(sizes, MOST_CHARACTERS, side="right")]


def sample_windows(texts: Iterable[Text]) -> list[str]:
    """A sample of distinct windows, chosen by their hashes so that overlapping folds share them."""
    kept: set[str] = set()
    size = 0
    for text in texts:
        whole = without_surrogates(text if isinstance(text, str) else " ".join(text))
        for window in _WINDOW.findall(whole.strip()):
            kept.add(window)
            size += len(window)
            if size > 3 * MOST_CHARACTERS:  # Memory stays bounded, however many texts come.
                kept, size = set(_first_by_fingerprint(kept)), MOST_CHARACTERS
    return _first_by_fingerprint(kept)


def token_rows(teacher: Transformer, lookup: PieceLookup, corpus: Corpus, verbose: bool) -> Array:
    """Each token's vector alone."""
    embed = partial(teacher.embed_tokens, verbose=verbose)
    if lookup.n_rows <= MANY_TOKENS:  # All of them, once. They are kept if there is room.
        path = assets_folder() / f"{cache_key(teacher.checkpoint['key'])}.sentemb"
        return table_at(
            path, lambda: Table(lookup, Rows(embed(np.arange(lookup.n_rows))))
        ).rows.values
    # The others' vectors are predicted from their rows in the teacher's first layer.
    ids, inputs = _tokens_to_read(lookup, np.unique(corpus.ids)), teacher.runner().token_vectors()
    vectors, known = embed(ids), unit_rows(inputs[ids])
    line = Ridge(_INPUT_PENALTY).fit(known, vectors)
    rows = np.empty((lookup.n_rows, vectors.shape[1]), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(start, min(start + _ROWS_AT_ONCE, len(rows)))
        rows[some] = line.predict(unit_rows(inputs[some]))
    rows[ids] = vectors
    return rows


def _tokens_to_read(lookup: PieceLookup, used: Array) -> Array:
    """The texts' tokens, and those that new texts are likeliest to have.

    Those are the first in the vocabulary, which lists common ones first, in the texts' scripts.
    """
    chars, offsets, _ = lookup.vocabulary.index
    blocks = chars.take(offsets[1:] - 1, mode="clip") // _BLOCK  # Of each token's last character.
    ranks = np.empty(len(blocks))
    ranks[order := np.argsort(blocks, kind="stable")] = np.arange(len(blocks))
    ranks -= blocks[order].searchsorted(blocks)  # Each token's place among those of its block.
    # A token comes the later, the higher its rank and the less the texts use its block.
    lateness = (ranks + 1) / (np.bincount(blocks[used], minlength=blocks.max() + 1)[blocks] + 0.2)
    return np.union1d(used, np.argsort(lateness)[: 2 * len(used) + _FEWEST_READ])


def weighted_rows(alone: Array, corpus: Corpus) -> Array:
    """Centred, at length 1, and then shorter the more frequent the token."""
    counts = np.bincount(corpus.ids, minlength=len(alone))
    weights = _SMOOTHING / (_SMOOTHING + counts / (len(corpus.ids) + _PRIOR_TOKENS))
    rows: Array = alone - alone.mean(axis=0, dtype=np.float64).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows *= (weights / np.maximum(lengths, 1e-12)).astype(np.float32)[:, None]
    return rows


def main_directions(size: int, *samples: Array) -> Array:
    """Orthonormal columns that keep most of the rows. Each sample counts equally."""
    products = [sample.T @ sample for sample in samples]
    moments = sum(product / (product.trace() or 1) for product in products)
    return np.linalg.eigh(moments)[1][:, ::-1][:, :size].astype(np.float32)


def _scaled_counts(columns: Array, offsets: Array, rows: Array) -> Any:
    """A sparse matrix that gives each text a vector of length 1 from these rows."""
    ones, shape = np.ones(len(columns), np.float32), (len(offsets) - 1, len(rows))
    counts = sparse.csr_array((ones, columns, offsets), shape, copy=True)
    counts.sum_duplicates()
    lengths = np.maximum(np.linalg.norm(counts @ rows, axis=1), 1e-6)
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts


def distil(
    rows: Array,
    corpus: Corpus,
    vectors: Array,
    size: int,
    epochs: int,
    rng: np.random.Generator,
    verbose: bool,
) -> Array:
    """Improve `rows`, so that each text's sum points like the teacher's vector of it."""
    vectors = unit_rows(vectors)
    teacher = unit_rows(vectors - vectors.sum(axis=0) / (len(vectors) + _PRIOR_TEXTS))
    used, columns = np.unique(corpus.ids, return_inverse=True)
    counts = _scaled_counts(columns, corpus.offsets, rows[used])
    # One linear map is learnt for all rows, so it also improves tokens that no text has.
    rows = rows @ shared_map(counts @ rows[used], teacher)
    rows[used] = ridge(counts, teacher, rows[used])
    targets = teacher
    if size < rows.shape[1]:
        directions = main_directions(size, teacher, rows)
        rows, targets = rows @ directions, teacher @ directions
    trained = rows[used]
    match_similarities(trained, counts, targets, teacher, epochs, rng, verbose)
    rows[used] = trained
    return rows


def shared_map(vectors: Array, targets: Array) -> Array:
    """The matrix M near the identity for which `vectors @ M` is near the targets."""
    pull = _MAP_PENALTY * np.eye(vectors.shape[1])
    return np.linalg.solve(vectors.T @ vectors + pull, vectors.T @ targets + pull).astype(
        np.float32
    )


def ridge(counts: Any, targets: Array, start: Array) -> Array:
    """Minimise |counts @ W - targets|² + penalty |W - start|², by conjugate gradients."""
    transposed, shape = counts.T.tocsr(), start.shape
    # Dividing by the diagonal lets rare and frequent tokens converge together.
    diagonal = (transposed * transposed).sum(axis=1)[:, None] + np.float32(_ROW_PENALTY)

    def operator(function: Callable[[Array], Array]) -> LinearOperator:
        """SciPy solves for one vector, so the matrix W is flattened."""
        return LinearOperator(
            (start.size, start.size),
            lambda x: function(x.reshape(shape)).ravel(),
            dtype=start.dtype,
        )

    normal = operator(lambda rows: transposed @ (counts @ rows) + _ROW_PENALTY * rows)
    residual = (transposed @ (targets - counts @ start)).ravel()
    change, _ = cg(normal, residual, maxiter=_STEPS, M=operator(lambda rows: rows / diagonal))
    return np.asarray(start + change.reshape(shape))


def _batches(teacher: Array, rng: np.random.Generator) -> list[Array]:
    batches = []
    for texts in np.array_split(rng.permutation(len(teacher)), len(teacher) // _TEXTS_GROUPED + 1):
        centres = teacher[texts[: math.ceil(len(texts) / _GROUP_SIZE)]]
        groups = (teacher[texts] @ centres.T).argmax(axis=1)
        grouped = texts[np.argsort(groups, kind="stable")]
        batches += np.array_split(grouped, math.ceil(len(texts) / _BATCH_SIZE))
    return batches


def _ranking(vectors: Array) -> Array:
    """For each text, a distribution over the others."""
    scores = vectors @ vectors.T / _TEMPERATURE
    np.fill_diagonal(scores, -1e4)
    return np.asarray(softmax(scores, axis=1))


def gradient(sums: Array, targets: Array, teacher: Array) -> Array:
    """The loss is the weighted KL divergence of the rankings, less the cosines to the targets."""
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    units = sums / lengths
    errors = (_ranking(units) - _ranking(teacher)) * (_RANKING_WEIGHT / _TEMPERATURE)
    by_unit = (errors + errors.T) @ units - targets
    along = (by_unit * units).sum(axis=1, keepdims=True)
    return np.asarray((by_unit - along * units) / lengths)


def match_similarities(
    rows: Array,
    counts: Any,
    targets: Array,
    teacher: Array,
    epochs: int,
    rng: np.random.Generator,
    verbose: bool,
) -> None:
    """Update `rows` by AdaGrad. `targets` are the `teacher`'s vectors at the rows' width."""
    squared_gradients = np.full(len(rows), _FIRST_SQUARES, np.float32)
    with tqdm(
        total=epochs, desc="distilling", unit="epoch", unit_scale=True, disable=not verbose
    ) as bar:
        for epoch in range(epochs):
            batches = _batches(teacher, rng)
            for number, texts in enumerate(batches):
                batch = counts[texts]
                used, columns = np.unique(batch.indices, return_inverse=True)
                batch = sparse.csr_array(
                    (batch.data, columns, batch.indptr), (len(texts), len(used))
                )
                change = batch.T @ gradient(batch @ rows[used], targets[texts], teacher[texts])
                squared_gradients[used] += np.einsum("ij,ij->i", change, change)
                progress = (epoch + number / len(batches)) / epochs
                rows[used] -= (
                    change * (_RATE * (1 - progress) / np.sqrt(squared_gradients[used]))[:, None]
                )
                bar.update(progress * epochs - bar.n)
        bar.update(epochs - bar.n)
