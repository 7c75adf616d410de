"""Count words, word n-grams and character n-grams in sparse matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._text.batch import Batch
from .._text.containers import Texts, batches
from .._text.tokenizer import Segmenter
from .._utils.typing import Array
from .batch import collect
from .featurizer import hashed_tokens
from .hashing import Range


class TermCounts(NamedTuple):
    """Both matrices have a row for each text and a column for each hash."""

    words: sparse.csr_array  # Words and word n-grams.
    characters: sparse.csr_array
    hashes: Array  # Sorted, so that they do not show the order in which the terms came.


def _counts(columns: Array, offsets: Array, n_columns: int) -> sparse.csr_array:
    shape = len(offsets) - 1, n_columns
    index = sparse.get_index_dtype(maxval=len(columns))  # Linear SVMs take only 32 bits.
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_array((ones, columns.astype(index), offsets.astype(index)), shape)
    counts.sum_duplicates()
    return counts


def count_terms(
    texts: Texts, tokenizer: Segmenter, ngram_range: Range, char_range: Range | None
) -> TermCounts:
    matches = (hashed_tokens(Batch(group, tokenizer)) for group in batches(texts))
    batch = collect(matches, ngram_range, char_range, table=None)
    hashes, columns = np.unique(batch.hashes, return_inverse=True)
    bags = batch.bags
    words_of_texts = _counts(bags.words, bags.word_offsets, len(batch.words.spans))
    spellings = _counts(columns[bags.spellings], bags.spelling_offsets, len(hashes))
    return TermCounts(
        _counts(columns[bags.ngrams], bags.ngram_offsets, len(hashes)),
        (words_of_texts @ spellings).sorted_indices(),
        hashes,
    )
