"""The kernels under other compiler settings, and their cache."""

import os
import shutil
from pathlib import Path

import pytest

import sklearn_sentemb
from tests.samples import run_python

RUN_TESTS = (
    "import pytest, sys; sys.exit(pytest.main(['-qx', '-p', 'no:cacheprovider', *sys.argv[1:]]))"
)
KERNEL_TESTS = [
    "tests/kernels/test_training.py",
    "tests/kernels/test_dan.py",
    "tests/pooling/test_formulas.py",
    "tests/vectors/test_scaled_rows.py",
]
MORE_INDEXING = [
    "tests/text/test_tokenizer.py",
    "tests/dan/test_scorer.py",
    "tests/pooling/test_spelling.py::test_the_cosines_are_nearly_those_of_tfidf",
    "tests/similarity/test_matching.py::test_what_shares_nothing_has_no_partner",
    "tests/similarity/test_search.py::test_without_an_embedder_it_is_bm25",
    "tests/similarity/test_aligned.py::test_the_kernels_agree_with_numpy",
    "tests/text/test_word_pieces.py",
    "tests/vectors/test_fuzz.py",
    "tests/word2vec/test_extremes.py",
    "tests/word2vec/test_word2vec.py::test_workers_give_one_model_on_any_cores",
]


def test_with_bounds_checks():
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    assert "passed" in run_python(RUN_TESTS, *KERNEL_TESTS, *MORE_INDEXING, env=env)


def test_bounds_checks_reach_the_vector_instructions():
    code = """
import numpy as np, pytest
from sklearn_sentemb._kernels.merge import merge
with pytest.raises(IndexError):
    merge(np.ones((2, 9), np.float32), np.array([1]), 0, 1)
print("caught")
"""
    assert "caught" in run_python(code, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})


def test_on_a_generic_cpu():
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert "passed" in run_python(RUN_TESTS, *KERNEL_TESTS, env=env)


COUNT_CACHE_HITS = """
import sys; sys.path.insert(0, sys.argv[1])
from sklearn_sentemb import Tokenizer
from sklearn_sentemb._kernels.tokens import split
assert Tokenizer(lowercase=False)("a b") == ["a", "b"]
print(split.stats.cache_hits.total())
"""


@pytest.fixture
def install(tmp_path):
    """A copy whose own folder takes no cache, even from root."""
    package = tmp_path / "sklearn_sentemb"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sklearn_sentemb.__file__).parent, package, ignore=ignored)
    (package / "_kernels" / "__pycache__").touch()
    return package


def cache_hits(install, home):
    env = os.environ | {"XDG_CACHE_HOME": str(home), "HOME": str(home), "NUMBA_CACHE_DIR": ""}
    return int(run_python(COUNT_CACHE_HITS, install.parent, env=env))


def test_read_only_install_caches_until_a_helper_changes(install, tmp_path):
    assert [cache_hits(install, tmp_path / "home") for _ in range(2)] == [0, 1]
    with open(install / "_kernels" / "simd.py", "a") as helper:
        helper.write("# Edited.\n")
    assert cache_hits(install, tmp_path / "home") == 0


def test_only_the_first_use_says_that_it_compiles(tmp_path):
    code = "import sys; sys.stderr = sys.stdout; import sklearn_sentemb as s; s.Tokenizer()('a b')"
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [run_python(code, env=env).count("is compiling") for _ in range(2)] == [1, 0]


def test_runs_with_nowhere_to_cache(install):
    assert cache_hits(install, install / "py.typed") == 0
