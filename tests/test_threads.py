"""Threads stay within the environment's limits."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sklearn_sentemb._utils import threads
from sklearn_sentemb._utils.threads import one_blas_thread, thread_count, thread_map
from tests.samples import run_python

COUNT = """
from sklearn_sentemb._utils import threads
threads._usable_cores = lambda: 6
print(threads.thread_count(4), threads.thread_count(-1))
"""


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, "4 6"),
        ({"OMP_NUM_THREADS": "1"}, "1 1"),
        ({"OMP_NUM_THREADS": "5,2"}, "4 5"),
        ({"OMP_NUM_THREADS": "5", "OMP_THREAD_LIMIT": " 2"}, "2 2"),
        ({"OMP_NUM_THREADS": "0", "OMP_THREAD_LIMIT": "many"}, "4 6"),
        ({"NUMBA_NUM_THREADS": "3"}, "3 3"),
    ],
)
def test_the_environment_limits_n_jobs(limits, expected):
    env = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    assert run_python(COUNT, env=env | {"NUMBA_NUM_THREADS": "8"} | limits).strip() == expected


@pytest.mark.skipif(threads._usable_cores() < 2, reason="There is one core.")
def test_this_suite_still_gets_several_threads():
    together = threading.Barrier(thread_count(2), timeout=60)
    assert sorted(thread_map(lambda _: together.wait(), range(2), 2)) == [0, 1]


def test_blas_gets_its_threads_back_after_blocks_that_overlap():
    def counts():
        return {one["num_threads"] for one in threads._blas().info()}

    if not counts():
        pytest.skip("This BLAS has no threads of its own.")
    first, second = one_blas_thread(), one_blas_thread()
    with threads._blas().limit(limits=2), ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        assert counts() == {1}
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == {2}
