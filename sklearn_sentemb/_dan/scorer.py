"""The quick way from rows to scores. The tests hold it to what the branches give."""

from collections.abc import Callable
from functools import partial
from typing import Self, cast

import numpy as np

from .._base.averaging import OneText
from .._features.frames import CellFeatures, TextPart
from .._features.terms import SHARES, WORD_GROUP, HashLookup
from .._kernels import scoring
from .._kernels.jit import unchecked
from .._kernels.ngrams import ABSENT
from .._kernels.scoring import (
    KEY,
    N_COUNTS,
    N_UNKNOWN_WORDS,
    SIZE,
    Features,
    Scratch,
    Totals,
    WordCache,
)
from .._kernels.simd import aligned_zeros
from .._text.containers import Text, is_one_text
from .._text.lookups.base import Match
from .._text.tokenizer import Segmenter, cutter
from .._text.tokens import Tokens
from .._utils.arrays import Array, read_only
from .._vectors.table import Table, TokenVectors
from .branch import damaged
from .ensemble import CELLS, Ensemble, Scored
from .linear import NgramBranch
from .reading import Rows
from .table import TableBranch

_MOST_OUTPUTS = 1000  # More would take too much memory for a whole batch of texts.
_CACHED_WORDS, _CACHED_FEATURES = 2**15, 2**19
_NO_TOKENS = read_only(np.empty(0), np.uint32), np.empty((0, 2), np.int64)
_NO_MARKS = np.empty(0, bool)
_UNUSED: Array = np.empty((0, 0), np.float32)
_ONLY_TEXT = [TextPart("", np.uint64(0), 1.0)]

Memory = tuple[WordCache, Scratch]
Job = Callable[[], tuple[Scored, tuple[int, int]]]  # It also counts the unknown tokens, and all.


def _table_reader(
    table: Table, tokenizer: Segmenter
) -> Callable[[list[Text]], Callable[[], Match]]:
    one_text = OneText(table, tokenizer)

    def prepare(texts: list[Text]) -> Callable[[], Match]:
        if is_one_text(texts) and (match := one_text.match(str(texts[0]))):
            return lambda: match
        (job,) = table.lookup.prepare_stretches(texts, tokenizer)
        return job

    return prepare


class _Input:
    """Adds what one input reads to the totals. Each call takes an idle cache, for its thread."""

    def __init__(self, ensemble: Ensemble, name: str, tokenizer: Segmenter) -> None:
        featurizer, deep = ensemble.inputs[name], ensemble.deep
        self.name = name
        self.is_deep, self.is_main = name == deep.input, name == ensemble.main_input
        self.table, self._n_rows = featurizer.table, featurizer.features.size
        self.prepare: Callable[[list[Text]], Callable[[], Tokens | Match]] = (
            _table_reader(self.table, tokenizer) if self.table else cutter(tokenizer)
        )
        embeddings = deep.arrays["embeddings"] if self.is_deep else _UNUSED
        weights, frequencies, n_texts, self._factor = _UNUSED, np.zeros(1, np.float32), 0.0, 0.0
        for linear in ensemble.branches_on(name):
            if isinstance(linear, NgramBranch):
                weights, frequencies = linear.arrays["weights"], linear.arrays["frequencies"]
                n_texts, self._factor = linear.arrays["n_texts"][0], ensemble.factor_of(linear)
                if len(frequencies) != len(weights) or weights.shape[1] != ensemble.n_outputs:
                    raise damaged()
        if any(one is not _UNUSED and len(one) < self._n_rows for one in (embeddings, weights)):
            raise damaged()
        if self.table and not (self.is_deep and self.table.rows.width == deep.sizes[0]):
            raise damaged()
        ranges = featurizer.ngram_range, featurizer.char_range or (0, 0)
        arrays = *featurizer.features.arrays, embeddings, weights, frequencies
        self._features = Features(*arrays, float(n_texts), *ranges)
        self._idle: list[Memory] = []
        self._add_texts = unchecked(scoring.add_texts, self._features)

    def _new_memory(self, n_characters: int = 0) -> Memory:
        """An empty cache, with room for a text of so many characters at least."""
        features = self._features
        longest = max(features.char_range[1], features.ngram_range[1])
        n_words = max(_CACHED_WORDS, 1 << n_characters.bit_length())
        room = max(_CACHED_FEATURES, 2 * (n_characters + 1) * longest)
        cache = WordCache(
            np.full(2 * n_words, ABSENT, np.int32),
            np.empty(n_words, np.uint64),
            np.zeros(n_words + 1, np.int64),
            np.empty(room, np.int32),
            np.empty(room, np.float32),
            aligned_zeros(n_words, features.embeddings.shape[1]),
            np.empty(n_words, np.int64),
            np.zeros(2, np.int64),
        )
        return cache, Scratch(
            np.zeros(self._n_rows, np.int32),
            np.empty(self._n_rows + 1, np.int32),
            np.empty(self._n_rows + 1, np.float32),
            np.empty((1, features.weights.shape[1]), np.float32),
            aligned_zeros(1, features.embeddings.shape[1]),
            np.empty(room, np.uint64),
            *np.empty((2, room), np.int32),
        )

    def _take_memory(self) -> Memory:
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_memory()

    def add_texts(self, found: Tokens | Match, part: TextPart, totals: Totals) -> Array | None:
        """Also return each text's sum of pretrained vectors, if it has any."""
        summed = None
        if isinstance(found, Tokens):
            _, chars, spans, offsets = found
            arguments = (chars, spans), np.empty(len(spans), np.int32), _NO_MARKS, offsets
        else:
            assert self.table is not None
            vectors, (ids, offsets) = TokenVectors(found, self.table.rows), found.corpus
            arguments = _NO_TOKENS, ids, vectors.has_vector, offsets
            if self._features.ngram_range[0] == 1:
                summed = vectors.sums()
        memory, done = self._take_memory(), 0
        column = part.salt, self._factor * (SHARES[WORD_GROUP] * part.share) ** 0.5
        while True:
            done = self._add_texts(*memory, *column, *arguments, done, totals)
            if done == len(totals.scores):
                break
            start, stop = offsets[done : done + 2]
            size = np.ptp(found.spans[start:stop]) if isinstance(found, Tokens) else stop - start
            memory = self._new_memory(int(size) + 1)
        self._idle.append(memory)
        return summed

    def add_cells(self, cells: CellFeatures, totals: Totals) -> None:
        memory = self._take_memory()
        if len(cells.hashes.ids) > len(memory[1].hashes):
            memory = self._new_memory(len(cells.hashes.ids))
        length, amounts = self._factor * cells.share**0.5, self._factor * cells.amounts
        found = (*cells.hashes, amounts), cells.choices
        scoring.add_cells(self._features, *memory, length, *found, totals)
        self._idle.append(memory)


class Scorer:
    """Threads may share it."""

    def __init__(self, ensemble: Ensemble, tokenizer: Segmenter) -> None:
        deep, self._ensemble = ensemble.deep, ensemble
        self._inputs = [_Input(ensemble, name, tokenizer) for name in ensemble.inputs]
        self._width, self._layer_shape = deep.arrays["embeddings"].shape[1], deep.layer_rows().shape
        self._biases, of_directions = ensemble.biases[None], _UNUSED
        for branch in ensemble.branches.values():
            biases = branch.arrays["biases"] if isinstance(branch, NgramBranch) else 0
            if isinstance(branch, TableBranch):
                weights, biases = branch.affine()
                of_directions = ensemble.factor_of(branch) * weights
                if weights.shape != (deep.sizes[0], ensemble.n_outputs):
                    raise damaged()
            self._biases = self._biases + ensemble.factor_of(branch) * np.asarray(biases, float)
        fixed = deep.network(), ensemble.factor_of(deep), of_directions
        self._finish = unchecked(scoring.finish, *fixed)

    @classmethod
    def of(cls, ensemble: Ensemble, tokenizer: Segmenter) -> Self | None:
        """None for a model that it does not suit."""
        inputs = ensemble.inputs.values()
        is_usual = all(one.table or isinstance(one.lookup, HashLookup) for one in inputs)
        return (
            cls(ensemble, tokenizer) if is_usual and ensemble.n_outputs <= _MOST_OUTPUTS else None
        )

    def prepare(self, rows: Rows) -> Job:
        """Do the steps that need Python, and return the rest."""
        if isinstance(rows, list):
            jobs = [[one.prepare(rows)] for one in self._inputs]
            return partial(self._score, len(rows), _ONLY_TEXT, jobs, [])
        jobs = [list(map(one.prepare, rows.texts * (one.name != CELLS))) for one in self._inputs]
        return partial(self._score, len(rows), rows.layout.text_parts, jobs, rows.cell_features)

    def of_one_row(self, texts: Rows) -> tuple[Scored, tuple[int, int]]:
        """The same as `prepare` and its job, with less overhead where there is one input."""
        words = self._inputs[0]
        if len(self._inputs) > 1 or words.table or not isinstance(texts, list):
            return self.prepare(texts)()
        counts = np.zeros((1, N_COUNTS), np.int64)
        totals = Totals(np.zeros((1, self._width), np.float32), self._biases.copy(), counts)
        words.add_texts(found := cast(Tokens, words.prepare(texts)()), _ONLY_TEXT[0], totals)
        self._finish(_UNUSED, np.zeros(self._layer_shape, np.float32), totals)
        return self._scored(totals.scores, counts), (counts.item(N_UNKNOWN_WORDS), len(found.spans))

    def _scored(self, scores: Array, counts: Array) -> Scored:
        is_empty, keys = np.logical_not(counts[:, SIZE]), lambda: counts[:, KEY].view(np.uint64)
        is_rated = self._ensemble.overwrite(scores, is_empty, keys)
        return Scored(scores, is_rated, lambda: _known_shares(counts))

    def _score(
        self,
        n_rows: int,
        parts: list[TextPart],
        jobs: list[list[Callable[[], Tokens | Match]]],
        cells: list[CellFeatures],
    ) -> tuple[Scored, tuple[int, int]]:
        scores, sums = self._biases.repeat(n_rows, 0), np.zeros((n_rows, self._width), np.float32)
        pretrained, unknown, offsets = _UNUSED, (0, 0), self._ensemble.empty_offsets
        for one, its_jobs in zip(self._inputs, jobs, strict=True):
            totals = Totals(sums, scores, counts := np.zeros((n_rows, N_COUNTS), np.int64))
            for part, job in zip(parts, its_jobs, strict=False):
                sizes = counts[:, SIZE].copy() if one.is_main and part.name in offsets else None
                if (summed := one.add_texts(found := job(), part, totals)) is not None:
                    pretrained = summed if pretrained is _UNUSED else pretrained + summed
                if sizes is not None:
                    scores[counts[:, SIZE] == sizes] += offsets[part.name]
                if one.is_deep and part is parts[0]:
                    unknown = _count_unknown(found, counts)
            for column in cells:
                one.add_cells(column, totals)
            if one.is_deep:
                self._finish(pretrained, np.zeros(self._layer_shape, np.float32), totals)
            if one.is_main:
                main = counts
        return self._scored(scores, main), unknown


def _known_shares(counts: Array) -> Array:
    return np.asarray(counts[:, scoring.N_KNOWN] / np.maximum(counts[:, scoring.N_NGRAMS], 1))


def _count_unknown(found: Tokens | Match, counts: Array) -> tuple[int, int]:
    if isinstance(found, Match):
        n_unknown, n_tokens = found.count_unknown().tolist()
        return n_unknown, n_tokens
    return int(counts[:, N_UNKNOWN_WORDS].sum()), len(found.spans)
