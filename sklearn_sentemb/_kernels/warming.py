"""Compile kernels before they are called, in several processes, into the cache on disk."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .._utils.threads import thread_count
from .jit import cache_folder, is_on_disk, warm_mark

_MOST_PROCESSES = 8


def _name(kernel: Any) -> str:
    return f"{kernel.py_func.__module__}.{kernel.py_func.__name__}"


def _compile_elsewhere(names: Sequence[str], n_processes: int) -> None:
    """Numba compiles one function at a time, however many threads ask."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def run(first: int) -> None:
        command = [sys.executable, "-P", "-m", __name__, *names[first::n_processes]]
        done = subprocess.run(command, env=environment, input="", capture_output=True, text=True)
        if done.returncode:
            raise OSError(f"Compiling failed: {done.stderr[-500:]}")

    with ThreadPoolExecutor(n_processes) as pool:
        list(pool.map(run, range(n_processes)))


@cache
def compile_ahead(*kernels: Any) -> None:
    """Let spare cores compile kernels that will be called later, if the cache lacks them."""
    missing = [
        _name(kernel) for kernel in kernels if cache_folder(kernel) and not is_on_disk(kernel)
    ]
    n_processes = min(thread_count(-1) - 1, len(missing), _MOST_PROCESSES) if missing else 0

    def compile_quietly() -> None:
        with suppress(OSError):  # Each kernel is then compiled when it is called.
            _compile_elsewhere(missing, n_processes)

    if n_processes and not getattr(sys, "frozen", False):
        threading.Thread(target=compile_quietly, daemon=True).start()


def warm(n_jobs: int | None = -1) -> Path:
    """Compile all of the library's code for this CPU, so that no later process has to.

    Call it when you build an image, or before a job of continuous integration saves its cache.

    Parameters
    ----------
    n_jobs : int, default=-1
        Processes; -1 uses every core, up to eight.

    Returns
    -------
    Path
        The folder of the cache, which may be read-only from now on.
    """
    from .signatures import SIGNATURES

    if (folder := cache_folder(next(iter(SIGNATURES)))) is None:
        raise OSError("No folder for compiled code is writable. Set NUMBA_CACHE_DIR to one.")
    _compile_elsewhere(list(map(_name, SIGNATURES)), min(thread_count(n_jobs), _MOST_PROCESSES))
    if not all(map(is_on_disk, SIGNATURES)):
        raise OSError(f"The compiled code could not be written to {folder}.")
    if not warm_mark(folder).exists():
        warm_mark(folder).touch()
    return folder


if __name__ == "__main__":
    from .signatures import SIGNATURES

    by_name = {_name(kernel): kernel for kernel in SIGNATURES}
    for kernel in map(by_name.__getitem__, sys.argv[1:]):
        for signature in SIGNATURES[kernel]:
            kernel.compile(signature)
