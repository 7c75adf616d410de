"""The compiler settings of every kernel."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.sigutils import normalize_signature

from .._utils.cache import warn_unusable

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and so counts no references in its loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _build_stamp() -> str:
    """Digest what Numba's cache overlooks: helpers in other files, and bounds checking."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:8]


_STAMP = _build_stamp()


@cache
def _warn_once(folder: str, error: str) -> None:
    warn_unusable(folder, OSError(error))


class _DiskCache(caching.FunctionCache):
    """Numba's cache, but a full disk or a damaged file costs only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:  # Unpickling raises anything.
            with suppress(OSError):
                self.flush()
            return None
        # Processes that save at the same time may file code under each other's signatures.
        return found if found and found.signature.args == normalize_signature(sig)[0] else None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:
            _warn_once(self.cache_path, getattr(error, "strerror", None) or str(error))


class _NoCache(caching.NullCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        _warn_once("NUMBA_CACHE_DIR", "it names no writable folder for compiled code")


def kernel(function: F) -> F:
    """Compile a function on its first call, and keep the result on disk."""
    function.__qualname__ += f"_{_STAMP}"  # Numba names the cache file after this.
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache = _DiskCache(function)
    except RuntimeError:  # No folder is writable: each process compiles for itself.
        compiled._cache = _NoCache()
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
