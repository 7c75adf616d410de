"""The compiler settings of every kernel. They override private members of Numba."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.sigutils import normalize_signature
from numba.core.types import unliteral

from .._utils.cache import warn_unusable
from .._utils.files import locked

if numba.config.DISABLE_JIT:
    raise ImportError("sklearn_sentemb's kernels must be compiled. Unset NUMBA_DISABLE_JIT.")

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and so counts no references in its loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _set_linkage(module: Any, linkage: str) -> Any:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage
    return module


class _SourceLibrary(codegen.JITCodeLibrary):
    """It is neither optimised nor made into machine code. The kernel that links it is."""

    def _optimize_final_module(self) -> None:
        _set_linkage(self._final_module, "available_externally")  # LLVM emits no code for these.

    def _get_module_for_linking(self) -> Any:
        return _set_linkage(super()._get_module_for_linking().clone(), "linkonce_odr")


class HelperCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SourceLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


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


@cache
def _announce_compiling() -> None:
    """Logged, so that it shows by default but fails no program that makes warnings errors."""
    logging.getLogger("sklearn_sentemb").warning(
        "sklearn_sentemb is compiling code for this CPU, and keeps it for later runs."
    )


def warm_mark(folder: str | Path) -> Path:
    """This file says that a folder has all the kernels."""
    return Path(folder, f"warm_{_STAMP}")


class _Locator:
    """A cache holds in an image, where files lose their exact times and may be read-only."""

    def get_source_stamp(self) -> str:
        return _STAMP

    def ensure_cache_path(self: Any) -> None:
        if not warm_mark(self.get_cache_path()).exists():
            super().ensure_cache_path()  # type: ignore[misc]


class _Locators(caching.CompileResultCacheImpl):
    _locator_classes = [
        type(kind.__name__, (_Locator, kind), {})
        for kind in caching.CompileResultCacheImpl._locator_classes
    ]


class _DiskCache(caching.FunctionCache):
    """Numba's cache, but a full disk or a damaged file costs only a compilation."""

    _impl_class = _Locators

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba's public method first sets its whole compiler up, which loading does not need.
            found = self._load_overload(sig, target_context)
        except Exception:  # Unpickling raises anything.
            with suppress(OSError):
                self.flush()
            found = None
        # Processes that save at the same time may file code under each other's signatures.
        if found and found.signature.args == normalize_signature(sig)[0]:
            return found
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:
            _warn_once(self.cache_path, getattr(error, "strerror", None) or str(error))


class _NoCache(caching.NullCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        _warn_once("NUMBA_CACHE_DIR", "it names no writable folder for compiled code")


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """Numba would compile a helper once more for each constant that it is called with."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return compiled


def kernel(function: F) -> F:
    """Compile a function on its first call, and keep the result on disk."""
    function.__qualname__ += f"_{_STAMP}"  # Numba names the cache file after this.
    compiled = _compile(function)
    try:
        compiled._cache = _DiskCache(function)
    except RuntimeError:  # No folder is writable: each process compiles for itself.
        compiled._cache = _NoCache()
    compiled.compile = partial(_compile_in_turn, compiled, compiled.compile)
    return cast(F, compiled)


def unchecked(compiled: Any, *first: Any) -> Callable[..., Any]:
    """A kernel with its first arguments. The others must keep the types of the first call.

    To check the types costs more than a short text.
    """
    entry_point = None

    def call(*rest: Any) -> Any:
        nonlocal entry_point
        entry_point = entry_point or compiled.compile(tuple(map(numba.typeof, first + rest)))
        return entry_point(*first, *rest)

    return call


def cache_folder(compiled: Any) -> Path | None:
    return Path(compiled._cache.cache_path) if isinstance(compiled._cache, _DiskCache) else None


def is_on_disk(compiled: Any) -> bool:
    return Path(compiled._cache._cache_file._index_path).exists()


def _compile_in_turn(compiled: Any, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
    """If another process is compiling this kernel, wait for it and load its result."""
    if (folder := cache_folder(compiled)) is None or warm_mark(folder).exists():
        return compile_or_load(signature)
    with global_compiler_lock, locked(folder / f"{compiled.__qualname__}.lock"):
        return compile_or_load(signature)


def helper(function: F, forceinline: bool = False) -> F:
    """Compile a function, or a kernel's source, only as a part of the kernels that call it."""
    options = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
    source = getattr(function, "py_func", function)
    return cast(F, _compile(source, forceinline=forceinline, **options))


def inline(function: F) -> F:
    """A helper whose code always takes the place of the call."""
    return helper(function, forceinline=True)
