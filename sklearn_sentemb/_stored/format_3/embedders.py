"""Migrations of word2vec, the poolings and the transformers."""

from collections.abc import Callable

from ..._utils.arrays import State

MIGRATIONS: dict[str, Callable[[State], State]] = {}
