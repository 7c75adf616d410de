"""Warnings that point at the user's own line."""

import inspect
import warnings

_PASSED_OVER = {"contextlib", "functools", "joblib", "sklearn", "sklearn_sentemb"}


def warn(message: str, category: type[Warning]) -> None:
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
