"""Migrations of search indexes and pair models."""

from collections.abc import Callable

from ..._utils.arrays import State

MIGRATIONS: dict[str, Callable[[State], State]] = {}
