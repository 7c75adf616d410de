"""One short text, without the batches, threads and allocations of the usual way."""

import threading

import numpy as np

from .._kernels.means import mean_of_known, new_scratch
from .._kernels.simd import LANES
from .._text.corpus import Corpus
from .._text.lookups.base import Lookup, Match
from .._text.tokenizer import Segmenter
from .._utils.arrays import read_only
from .._utils.typing import Array
from .._vectors.rows import NO_WEIGHTS, Rows

LONGEST_TEXT = 2000


class OneText:
    """The same kernels, with their arguments kept ready. `weights` has one for each row.

    Its methods return None if the text must go the usual way, which also warns of unknown tokens.
    """

    def __init__(
        self, lookup: Lookup, rows: Rows, tokenizer: Segmenter, weights: Array = NO_WEIGHTS
    ) -> None:
        self._found = Corpus(np.zeros(LONGEST_TEXT, np.int32), np.zeros(2, np.int64))
        self._read, self._lock = lookup.short_reader(tokenizer, self._found), threading.Lock()
        self._shape, self._arguments = (1, rows.width), None
        is_summable = rows.width >= LANES and len(weights) in (0, lookup.n_rows)
        if rows.summable is not None and is_summable and rows.file is None:
            scratch = np.empty(LONGEST_TEXT, np.float32), *new_scratch(rows.width)
            weights = read_only(weights, np.float32)
            self._arguments = *rows.summable, *self._found, weights, *scratch

    def match(self, text: str) -> Match | None:
        if self._read is None or len(text) > LONGEST_TEXT or not self._lock.acquire(False):
            return None
        try:
            if not self._read(text):
                return None
            ids, offsets = self._found
            corpus = Corpus(ids[: offsets[1]].copy(), offsets.copy())
        finally:
            self._lock.release()
        return Match(corpus) if 2 * np.count_nonzero(corpus.ids < 0) <= len(corpus.ids) else None

    def mean(self, text: str) -> Array | None:
        """The mean of the known tokens' rows, which is quicker than pooling a `match`."""
        if self._read is None or self._arguments is None:
            return None
        if len(text) > LONGEST_TEXT or not self._lock.acquire(False):
            return None
        try:
            if not self._read(text):
                return None
            row = np.empty(self._shape, np.float32)
            return row if mean_of_known(*self._arguments, row) else None
        finally:
            self._lock.release()
