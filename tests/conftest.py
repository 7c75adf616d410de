import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sklearn_sentemb import *  # noqa: F403  The docstrings' examples are found among loaded names.
from sklearn_sentemb._utils import threads

# The suite limits OpenMP and BLAS to one thread, but tests of `n_jobs` must still get several.
threads._LIMITS = ()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class WithoutTorch:
    """An import hook, so that `make quick` behaves alike whether PyTorch is installed or not."""

    @staticmethod
    def find_spec(name, *_):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'", name=name)


if os.environ.get("SENTEMB_QUICK"):
    sys.meta_path.insert(0, WithoutTorch)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SENTEMB_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The real data sets are absent: set SENTEMB_DATA to their folder.")
    return folder


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold a time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
