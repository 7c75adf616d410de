"""Migrations of the DAN and the estimators that are built from others."""

from collections.abc import Callable

from ..._utils.arrays import State
from .frames import with_layout

MIGRATIONS: dict[str, Callable[[State], State]] = {
    "DANClassifier": with_layout,
    "DANRegressor": with_layout,
}
