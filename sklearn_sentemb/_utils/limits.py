"""The limits that docs/limits.md states."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

MOST_EXPANSION = 200  # Real tables and texts compress 2 to 10 times.
LARGEST_USUAL_SETTING = 2**13  # Published models have at most 4,800 dimensions.
MOST_UNUSUAL_BYTES = 2**31
_ALWAYS_ALLOWED = 2**26
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def most_unpacked(stored_bytes: int) -> int:
    """How far a compressed file of this size may expand."""
    return max(MOST_EXPANSION * stored_bytes, _ALWAYS_ALLOWED)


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


def _gib(n_bytes: float) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB"
