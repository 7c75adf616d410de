"""Import PyTorch, ONNX Runtime or a library on top of them. Both read their settings only then."""

import os
from typing import Any

from .errors import require

# By default, an OpenMP thread spins for milliseconds while it waits for the others. On a busy
# machine, that takes the core away from the very thread that it is waiting for.
_SHORT_SPINS = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "2000"}


def require_runtime(module: str, extra: str) -> Any:
    """`require`, with short spins and without telemetry, unless the user has chosen otherwise."""
    if _SHORT_SPINS.keys().isdisjoint(os.environ):
        os.environ.update(_SHORT_SPINS)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return require(module, extra)
