"""Run kernels, which release the GIL, on plain Python threads.

Numba's own pool is avoided: it conflicts with forking and with joblib's workers.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Never more than this process's share of the cores, which joblib sets for its workers."""
    cores: int = numba.config.NUMBA_NUM_THREADS
    if n_jobs is None:
        return 1
    return int(min(n_jobs, cores) if n_jobs > 0 else max(cores + 1 + n_jobs, 1))


def thread_map(
    function: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None
) -> Iterator[Result]:
    """Map in order. Tasks are drawn in the calling thread, only a few ahead of the results."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    n_threads = thread_count(n_jobs) if len(first) > 1 else 1
    if n_threads == 1:
        yield from map(function, chain(first, tasks))
        return
    pool = ThreadPoolExecutor(n_threads)
    pending: deque[Future[Result]] = deque()
    try:
        for task in chain(first, tasks):
            pending.append(pool.submit(function, task))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def thread_team(n_threads: int) -> Iterator[Callable[[list[Callable[[], Any]]], list[Any]]]:
    """Yield a function that runs some calls at once, the first in the calling thread."""
    with ThreadPoolExecutor(max(n_threads - 1, 1)) as pool:

        def run(calls: list[Callable[[], Any]]) -> list[Any]:
            others = [pool.submit(call) for call in calls[1:]]
            return [calls[0](), *(other.result() for other in others)]

        yield run
