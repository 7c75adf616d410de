"""What every release stored still opens, with the outputs that it had then."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import MeanEmbedder, WordVectors
from sklearn_sentemb._cli.models import _TRUSTED
from sklearn_sentemb._utils.stored import FORMAT_VERSION
from tests.registry import CASES
from tests.stored.fixtures import outputs

FOLDERS = [Path(__file__).parent / f"format_{n}" for n in range(1, FORMAT_VERSION + 1)]
MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.xz"))]


def test_every_estimator_has_a_fixture():
    assert {case.name for case in CASES} <= {path.name.split("-")[0] for path in MODELS}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models(path):
    name, way, _ = path.name.split(".")
    content = lzma.decompress(path.read_bytes())
    model = pickle.loads(content) if way == "pickle" else skops.io.loads(content, list(_TRUSTED))
    with np.load(path.with_name("expected.npz")) as expected:
        # Another CPU rounds differently.
        assert_allclose(outputs(model, expected["probes"]), expected[name], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_native_vectors(folder):
    table = WordVectors.load(folder / "table.sentemb")
    with np.load(folder / "expected.npz") as expected:
        assert_array_equal(table.counts, expected["counts"])
        rows = MeanEmbedder(table).fit_transform(expected["probes"])
        assert_allclose(rows, expected["table"], rtol=1e-5, atol=1e-7)
