"""Find texts that differ in only a word or two, by MinHash, in time that is linear in their size.

Retweets, templates and augmented data have many. A model that is tested on such a variant of a
training text seems surer than it should be of new texts.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._features.terms import FeatureBatch
from .._utils.arrays import Array

_N_HASHES = 16  # Of 16 bits each, so four of them make one 64-bit key.
_FEWEST_EQUAL = 12  # Texts have about as large a share of their n-grams in common.


def number_near_copies(batch: FeatureBatch) -> Array:
    """A number for each text, in the order of their first appearance."""
    rng, ngrams = np.random.default_rng(0), batch.ngram_ids
    of_features = rng.integers(2**16, size=(len(batch.rows), _N_HASHES), dtype=np.uint16)
    minima = [
        np.minimum.reduceat(of_features[part.ids], part.offsets[:-1][part.lengths > 0])
        for part in ngrams.parts()
    ]
    signatures, texts, links = np.concatenate(minima), np.flatnonzero(ngrams.lengths), []
    for keys in signatures.view(np.uint64).T:
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        is_near = (signatures == signatures[firsts[places]]).sum(axis=1) >= _FEWEST_EQUAL
        links.append(np.stack([texts, texts[firsts[places]]])[:, is_near])
    pairs = np.hstack(links)
    graph = sparse.coo_array((np.ones(pairs.shape[1], bool), pairs), (batch.n_texts,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])
