"""Kernels are compiled once, for their declared types, and can be compiled in advance."""

import os

import pytest

from tests.samples import run_python

CHECK_SIGNATURES = """
from sklearn_sentemb._kernels.signatures import SIGNATURES
from tests.kernels.workload import compiled_signatures
for kernel, found in compiled_signatures().items():
    if set(found) != set(SIGNATURES.get(kernel, ())) or not found:
        print(kernel, found)
"""
# With two kernels, which is quicker than with all.
WARM_TWO = """
from sklearn_sentemb._cli.main import main
from sklearn_sentemb._kernels import signatures, tokens
signatures.SIGNATURES = dict.fromkeys([tokens.split, tokens.fold])
assert main(["warm"]) == 0
"""
COUNT_HITS = """
import tempfile
tempfile.TemporaryFile = None  # Numba tries one to see if a folder is writable.
import sklearn_sentemb
from sklearn_sentemb._kernels import tokens
sklearn_sentemb.Tokenizer()("a b")
print(tokens.split.stats.cache_hits.total() + tokens.fold.stats.cache_hits.total())
"""
FIRST_FIT = """
from sklearn_sentemb import DANClassifier
from sklearn_sentemb._kernels import dan, warming
warming.thread_count = lambda n_jobs: 2
warming.threading.Thread.start = warming.threading.Thread.run  # So that it is ahead for certain.
warming.ThreadPoolExecutor.map = lambda self, function, tasks: map(function, tasks)
model = DANClassifier().fit(["good", "bad"], [1, 0])
print(model.predict(["good"]), dan.train.stats.cache_hits.total())
"""


def test_every_kernel_is_called_with_its_declared_types_and_no_others():
    assert run_python(CHECK_SIGNATURES) == ""


@pytest.mark.parametrize("cpu", [{}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}])
def test_a_warm_cache_is_used_without_being_written_to(tmp_path, cpu):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | cpu
    run_python(WARM_TWO, env=env)
    files = sorted(tmp_path.rglob("*"))
    assert run_python(COUNT_HITS, env=env).split() == ["2"]
    assert sorted(tmp_path.rglob("*")) == files


def test_a_first_fit_takes_its_largest_kernel_from_another_process(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(FIRST_FIT, env=env).split() == ["[1]", "1"]
