"""Draw words by their odds, at a cost that does not follow the vocabulary."""

import numpy as np

from .._utils.typing import Array


class SumTree:
    """Node i has the sum of nodes 2i and 2i + 1. The second half has the words' odds."""

    def __init__(self, odds: Array) -> None:
        self._build(odds, len(odds))

    def _build(self, odds: Array, n_words: int) -> None:
        room = 1 << n_words.bit_length()
        sums = np.zeros(2 * room)
        sums[room : room + len(odds)] = odds
        for level in reversed(range(room.bit_length() - 1)):
            below = sums[2 << level : 4 << level]
            sums[1 << level : 2 << level] = below[::2] + below[1::2]
        self._sums, self._room = sums, room

    @property
    def total(self) -> float:
        return float(self._sums[1])

    def put(self, words: Array, odds: Array) -> None:
        if (last := int(words.max())) >= self._room:
            self._build(self._sums[self._room :], last)
        nodes = words + self._room
        self._sums[nodes] = odds
        while (nodes := nodes // 2)[0]:
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]

    def draw(self, n_draws: int, rng: np.random.Generator) -> Array:
        """In order, so that the tree is read from one end to the other."""
        marks, nodes = np.sort(rng.random(n_draws)) * self.total, np.ones(n_draws, np.int64)
        while nodes[0] < self._room:
            left = self._sums[2 * nodes]
            goes_right = (marks >= left) & (self._sums[2 * nodes + 1] > 0)  # Despite rounding.
            marks, nodes = marks - left * goes_right, 2 * nodes + goes_right
        return nodes - self._room
