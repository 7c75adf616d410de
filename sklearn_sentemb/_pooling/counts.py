"""Count tokens by id, and weigh them by what was counted."""

import numpy as np

from .._utils.typing import Array


class IdCounts:
    """Counts of a table's rows and, if they are to get vectors, of unknown tokens' hashes."""

    def __init__(self, n_words: int, with_unknown: bool) -> None:
        self.known = np.zeros(n_words)
        self._with_unknown = with_unknown
        self._hashes, self._amounts = [np.empty(0, np.int32)], [np.empty(0)]

    def add(self, ids: Array, amounts: Array | None = None) -> None:
        amounts = np.ones(len(ids)) if amounts is None else amounts
        is_known = ids >= 0
        np.add.at(self.known, ids[is_known], amounts[is_known])
        if self._with_unknown:
            self._hashes.append(ids[~is_known])
            self._amounts.append(amounts[~is_known])
            # Merging only once the backlog is as large as the merged part keeps this linear.
            if sum(map(len, self._hashes)) >= 2 * len(self._hashes[0]):
                self.unknown()

    def unknown(self) -> tuple[Array, Array]:
        """The sorted hashes, and their counts."""
        hashes, places = np.unique(np.concatenate(self._hashes), return_inverse=True)
        counts = np.bincount(places, np.concatenate(self._amounts)).astype(np.float64)
        self._hashes, self._amounts = [hashes], [counts]
        return hashes, counts


def token_weights(ids: Array, known: Array, hashes: Array, unknown: Array) -> Array:
    """Weigh each token. `unknown` has a weight for each sorted hash, then one for all others."""
    weights = known.take(ids, mode="clip").astype(np.float32, copy=False)
    if len(ids) and ids.min() < 0:
        is_unknown = ids < 0
        places = np.searchsorted(hashes, ids[is_unknown])
        was_seen = hashes.take(places, mode="clip") == ids[is_unknown] if len(hashes) else False
        weights[is_unknown] = unknown[np.where(was_seen, places, -1)]
    return weights
