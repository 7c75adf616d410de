"""The mean of one short text, without the batches, threads and allocations of the usual way."""

import threading

import numpy as np

from .._kernels.means import mean_of_known, new_scratch
from .._kernels.simd import LANES
from .._text.corpus import Corpus
from .._text.lookups.base import Lookup
from .._text.tokenizer import Segmenter
from .._utils.arrays import read_only
from .._utils.typing import Array
from .._vectors.rows import NO_WEIGHTS, Rows

LONGEST_TEXT = 2000


class OneText:
    """The same kernels, with their arguments kept ready. `weights` has one for each row."""

    def __init__(
        self, lookup: Lookup, rows: Rows, tokenizer: Segmenter, weights: Array = NO_WEIGHTS
    ) -> None:
        self._shape, self._lock, self._read = (1, rows.width), threading.Lock(), None
        is_summable = rows.width >= LANES and len(weights) in (0, lookup.n_rows)
        if rows.summable is not None and is_summable and rows.file is None:
            found = Corpus(np.zeros(LONGEST_TEXT, np.int32), np.zeros(2, np.int64))
            scratch = np.empty(LONGEST_TEXT, np.float32), *new_scratch(rows.width)
            self._read = lookup.short_reader(tokenizer, found)
            self._arguments = *rows.summable, *found, read_only(weights, np.float32), *scratch

    def mean(self, text: str) -> Array | None:
        """None if the text must go the usual way, which also warns of unknown tokens."""
        if self._read is None or len(text) > LONGEST_TEXT or not self._lock.acquire(False):
            return None
        try:
            if not self._read(text):
                return None
            row = np.empty(self._shape, np.float32)
            return row if mean_of_known(*self._arguments, row) else None
        finally:
            self._lock.release()
