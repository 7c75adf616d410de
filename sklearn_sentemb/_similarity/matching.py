"""Give each of some texts its best partner in an index, or pair the two sides one to one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from .._neighbors.cosines import best_first, nearest
from .._text.containers import Text, joined, take
from .._utils.arrays import Array
from .contents import Contents, exact_hashes

_CANDIDATES = 20  # By spelling, and as many by meaning.
_MOST_LINKS = 4_000_000  # Between texts and candidates, in a later round.
_TEXTS_AT_ONCE = 4096
_MOST_FOR_UNEQUAL = 0.9999  # So that an equal text beats one with its words in another order.
_SCORE_POWER = 2  # So that no sure pair is broken up for two doubtful ones.
_STEPS = 10**5  # Of a weight. With whole numbers, rounding cannot keep the solver going.


def _assigned(scores: Array, rows: Array) -> Array:
    """For each text, the place of its partner among its candidates, or -1."""
    texts, places = np.nonzero(rows >= 0)
    partners, columns = np.unique(rows[texts, places], return_inverse=True)
    # Each text also has a column of its own, which stands for no partner.
    own = np.arange(len(rows))
    weights = np.append(2 + np.rint(_STEPS * scores[texts, places] ** _SCORE_POWER), own * 0 + 1)
    links = np.append(texts, own), np.append(columns, len(partners) + own)
    graph = sparse.csr_array((weights, tuple(one.astype(np.int32) for one in links)))
    chosen = min_weight_full_bipartite_matching(graph, maximize=True)[1]
    is_chosen = columns == chosen[texts]
    found = np.full(len(rows), -1)
    found[texts[is_chosen]] = places[is_chosen]
    return found


@dataclass
class Matcher:
    """A score is the cosine of two texts' spellings, mixed with that of their vectors."""

    contents: Contents
    texts: list[Text]
    vectors: Any  # Of the texts. None if `share` is 1.
    share: float  # Of the spellings.
    min_score: float
    is_approximate: bool

    def _by_meaning(self, vectors: Any, count: int, is_free: Array) -> Array:
        index, free = self.contents.vector_index(), np.flatnonzero(is_free)
        if is_free.all():
            return index.nearest(vectors, count, self.is_approximate, verbose=False)[1]
        return np.asarray(free[nearest(vectors, index.rows[free], count, verbose=False)[1]])

    def _scored(self, some: Array, count: int, is_free: Array) -> tuple[Array, Array]:
        keywords, found = self.contents.keywords if self.share else None, []
        if keywords:
            spellings = keywords.ngrams.vectors(keywords.terms_of(take(self.texts, some)))
            found.append(keywords.ngrams.candidates(spellings, count, is_free))
        if self.share < 1:
            found.append(self._by_meaning(self.vectors[some], count, is_free))
        rows = np.sort(np.hstack(found))
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
        scores = np.zeros(rows.shape, np.float32)
        if keywords:
            scores += self.share * keywords.ngrams.cosines(spellings, rows)
        if self.share < 1:
            scores += (1 - self.share) * self.contents.cosines(self.vectors[some], rows)
        hashes = exact_hashes(list(map(joined, take(self.texts, some))))
        is_equal = self.contents.text_hashes.values[rows] == hashes[:, None]
        scores = np.where(is_equal, np.float32(1), scores.clip(max=_MOST_FOR_UNEQUAL))
        is_match = (rows >= 0) & (scores > 0) & (scores >= self.min_score)
        scores = np.where(is_match, scores, -np.inf)
        return best_first(scores, np.where(is_match, rows, -1), count)

    def _candidates(self, some: Array, count: int, is_free: Array) -> tuple[Array, Array]:
        """The scores and rows of some texts' best free partners, the best first."""
        count = min(count, int(is_free.sum()))
        blocks = np.array_split(some, len(some) // _TEXTS_AT_ONCE + 1)
        scores, rows = zip(*(self._scored(block, count, is_free) for block in blocks), strict=True)
        return np.vstack(scores), np.vstack(rows)

    def match(self, waiting: Array, one_to_one: bool) -> tuple[Array, Array]:
        """Each text's score and row, or -1. Only the `waiting` ones seek a partner.

        Texts whose candidates all went to others, as among many copies, get another round.
        """
        scores, rows = np.full(len(self.texts), -np.inf, np.float32), np.full(len(self.texts), -1)
        is_free, count = ~self.contents.are_blank(), _CANDIDATES
        while len(waiting) and is_free.any():
            its_scores, its_rows = self._candidates(waiting, count, is_free)
            places = _assigned(its_scores, its_rows) if one_to_one else np.zeros_like(waiting)
            chosen = np.flatnonzero(places >= 0)
            scores[waiting[chosen]] = its_scores[chosen, places[chosen]]
            rows[waiting[chosen]] = its_rows[chosen, places[chosen]]
            is_free[rows[rows >= 0]] = False
            waiting = waiting[(places < 0) & (its_rows[:, -1] >= 0)]
            count = max(count, min(4 * count, _MOST_LINKS // max(len(waiting), 1)))
        return scores, rows
