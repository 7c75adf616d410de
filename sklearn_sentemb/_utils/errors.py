"""Errors and warnings that name their cause, and the limits that docs/input.md states."""

import importlib
import inspect
import logging
import math
import os
import sys
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array

_PASSED_OVER = {"contextlib", "functools", "joblib", "sklearn", "sklearn_sentemb"}

LARGEST_WEIGHT = 1e4

MOST_EXPANSION = 200  # Real data files and texts compress 2 to 10 times.
LARGEST_USUAL_SETTING = 2**13  # Published models have at most 4,800 dimensions.
MOST_UNUSUAL_BYTES = 2**31
_ALWAYS_ALLOWED = 2**26
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"

# Logged notes show by default, but fail no program that turns warnings into errors.
log = logging.getLogger("sklearn_sentemb").warning
log_once = cache(log)


class NothingToLearn(ValueError):
    """The rows have no token, or no weight. `fit` fails, and `partial_fit` skips the batch."""


class OutOfMemory(ValueError, MemoryError):
    """An allocation failed, although the estimate of the work's size was within the limit."""


class TooLarge(ValueError):
    """A model cannot be stored in the size that was asked for."""


class NeedsSetting(ValueError):
    """The remedy is to set `parameter`, which the command line has an option for."""

    def __init__(self, message: str, parameter: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter


def needed_setting(error: BaseException | None) -> str:
    """The parameter that an error, or its cause, asks for. Empty if there is none."""
    if error is None:
        return ""
    return error.parameter if isinstance(error, NeedsSetting) else needed_setting(error.__cause__)


def warn(message: str, category: type[Warning]) -> None:
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which could not be imported ({error}). Install it with: "
            f'pip install "sklearn-sentemb[{extra}]" (in a clone: pip install ".[{extra}]")'
        ) from error


def diverged(learning_rate: float) -> ValueError:
    return ValueError(f"Training diverged. Lower learning_rate, now {learning_rate:g}.")


def check_converged(learning_rate: float, *matrices: Array) -> None:
    for matrix in matrices:
        if not -LARGEST_WEIGHT < matrix.min(initial=0) <= matrix.max(initial=0) < LARGEST_WEIGHT:
            raise diverged(learning_rate)


def most_unpacked(stored_bytes: int) -> int:
    """How far a compressed file of this size may expand."""
    return max(MOST_EXPANSION * stored_bytes, _ALWAYS_ALLOWED)


def check_inflation(path: str, n_bytes: int) -> None:
    if n_bytes >= most_unpacked(os.path.getsize(path)):
        raise ValueError(f"it inflates over {MOST_EXPANSION} times. If it should, unpack it.")


def usable_memory() -> float:
    """The machine's bytes, or fewer if a container or `ulimit` says so."""
    if sys.platform == "win32":  # It refuses an allocation that it cannot honour.
        return math.inf
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min((limit for limit in limits if limit > 0), default=math.inf)


def check_memory(n_floats: float, what: str, **settings: Any) -> None:
    """Refuse to allocate so many float32 for `what`, naming the `settings` that ask for them."""
    n_bytes = 4.0 * n_floats
    if n_bytes <= _ALWAYS_ALLOWED:
        return
    is_unusual = any(
        np.max(value, initial=0) > LARGEST_USUAL_SETTING for value in settings.values()
    )
    if is_unusual and n_bytes > MOST_UNUSUAL_BYTES:
        limit = f"a setting above {LARGEST_USUAL_SETTING:,} may take {_gib(MOST_UNUSUAL_BYTES)}"
    elif n_bytes > (usable := usable_memory()):
        limit = f"this process may have {_gib(usable)}"
    else:
        return
    named = ", ".join(f"{name}={value}" for name, value in settings.items())
    cause = f"With {named}, {what}" if settings else what[0].upper() + what[1:]
    raise ValueError(f"{cause} would need {_gib(n_bytes)} of memory, but {limit} at most.")


def in_words(seconds: float) -> str:
    """A rough duration."""
    if seconds < 90:
        return "a minute"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.0f} hours"


def _gib(n_bytes: float) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB"
