"""Migrations of the command's model files."""

from collections.abc import Callable

from ..._utils.arrays import State

MIGRATIONS: dict[str, Callable[[State], State]] = {}
