"""Run kernels, which release the GIL, on plain Python threads.

Numba's own pool is avoided: it conflicts with forking and with joblib's workers.
"""

import functools
import importlib
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, islice
from typing import Any, TypeVar

import joblib
import numba
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


_usable_cores = functools.cache(joblib.cpu_count)  # It heeds affinity and a container's quota.
# joblib and Dask also tell their worker processes their share by the first.
_LIMITS = "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"


def allowed_by(*variables: str) -> int:
    """The usable cores, or fewer if one of these environment variables says so."""
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in variables)
    limits = (int(value) for value in values if value.isdecimal())
    return int(min([_usable_cores(), *filter(None, limits)]))


def _share_of_cores() -> int:
    """A worker thread's share is one."""
    is_worker = threading.current_thread() is not threading.main_thread()
    if is_worker and joblib.parallel.get_active_backend()[0].nesting_level:
        return 1
    return int(min(numba.config.NUMBA_NUM_THREADS, allowed_by(*_LIMITS)))


def thread_count(n_jobs: int | None) -> int:
    """Never more than our share of the cores."""
    if n_jobs is None:
        return 1
    cores = _share_of_cores()
    return int(min(n_jobs, cores) if n_jobs > 0 else max(cores + 1 + n_jobs, 1))


def thread_map(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    n_jobs: int | None,
    is_over: threading.Event | None = None,
    one_at_a_time: bool = False,
) -> Iterator[Result]:
    """Map in order. Jobs are drawn in the calling thread, only a few ahead of the results.

    Long jobs should watch `is_over`, since a failure or Ctrl-C sets it and then waits for them.
    With `one_at_a_time`, a single thread runs the jobs while the calling one draws the next.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    n_threads = thread_count(n_jobs) if len(first) > 1 else 1
    if n_threads == 1:
        yield from map(function, chain(first, jobs))
        return
    pool = ThreadPoolExecutor(1 if one_at_a_time else n_threads)
    pending: deque[Future[Result]] = deque()
    try:
        for job in chain(first, jobs):
            pending.append(pool.submit(function, job))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if is_over:
            is_over.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def thread_team(n_threads: int) -> Iterator[Callable[[list[Callable[[], Any]]], list[Any]]]:
    """Yield a function that runs some calls on so many threads, the calling one included."""

    def in_turn(calls: list[Callable[[], Any]]) -> list[Any]:
        return [call() for call in calls]

    with ThreadPoolExecutor(max(n_threads - 1, 1)) as pool:

        def run(calls: list[Callable[[], Any]]) -> list[Any]:
            each = -(-len(calls) // n_threads)
            first, *rest = (calls[start : start + each] for start in range(0, len(calls), each))
            others = [pool.submit(in_turn, some) for some in rest]
            return [*in_turn(first), *(result for one in others for result in one.result())]

        yield run


class ForkSafeLock:
    """A reentrant lock that is free in a forked child, where its holder no longer runs."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


@functools.cache
def _blas() -> ThreadpoolController:
    """The BLAS of NumPy and of SciPy. One on OpenMP would share its setting with PyTorch."""
    importlib.import_module("scipy.linalg")
    return ThreadpoolController().select(threading_layer="pthreads")


_blas_is_limited = threading.Lock()  # The setting is the process's, so one block at a time owns it.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products, as in a solver's steps.

    BLAS's threads overlook a container's quota, and spin while they wait for each other. On a busy
    machine that makes such work over ten times slower.
    """
    with ExitStack() as stack:
        if _blas_is_limited.acquire(blocking=False):
            stack.callback(_blas_is_limited.release)
            stack.enter_context(_blas().limit(limits=1))
        yield


class cached_property(functools.cached_property[Result]):
    """Python 3.11's own holds a lock while it computes, which a forked child could wait on."""

    def __init__(self, function: Callable[[Any], Result]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
