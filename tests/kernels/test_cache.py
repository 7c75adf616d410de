"""Numba's cache on disk may cost a compilation, and nothing else."""

import os
import sys

import pytest

from tests.samples import run_python

CODE = """
import resource, sys, warnings
import numpy as np
from sklearn_sentemb._kernels.plan import measure_depths

depths = np.empty(2, np.int32)
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    measure_depths(np.array([-1, 0]), depths, depths)
print(*depths, len(measure_depths.stats.cache_hits), *(one.category.__name__ for one in caught))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It limits the size of files.")
def test_a_full_disk_and_a_damaged_cache(tmp_path):
    def run(disk):
        return run_python(CODE, disk, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).strip()

    assert run("full") == "0 1 0 CacheWarning"
    assert run("roomy") == "0 1 0"
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:60])
    assert run("roomy") == "0 1 0"
    assert run("roomy") == "0 1 1"
