"""The deep path's embeddings as a table."""

import numpy as np

from .._text.lookups.words import WordLookup
from .._text.ngrams import single_words
from .._text.tokenizer import Segmenter
from .._vectors.rows import Rows
from .._vectors.word_vectors import WordVectors
from .model import Model


def word_vectors(model: Model, tokenizer: Segmenter) -> WordVectors:
    """A pretrained row plus what tuning adds, or the sum of a word's own and its n-grams' rows."""
    reader, deep = model.readers[-1], model.deep
    if table := reader.table:
        vectors, rows = (
            np.array(table._rows.take(slice(None))),
            single_words(reader.features.words()),
        )
        tuned = np.flatnonzero(rows >= 0)
        vectors[rows[tuned]] += deep.arrays["embeddings"][tuned, : deep.sizes[0]]
        return WordVectors._adopt(table._lookup, Rows(vectors), table.counts, tokenizer)
    words = reader.words.build()
    sample = reader.read([reader.prepare([[word] for word in words.words()], tokenizer)()])
    of_features = deep.vectors(sample)
    vectors = sample.spellings() @ of_features
    if len(sample.bags.ngrams):  # Unless `ngram_range` leaves single words out.
        vectors += of_features[sample.bags.ngrams]
    return WordVectors._adopt(WordLookup(words, "none"), Rows(vectors), None, tokenizer)
