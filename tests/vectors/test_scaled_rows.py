"""Rows of float16 and int8, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import MeanEmbedder, PowerMeanEmbedder, WordVectors
from sklearn_sentemb._kernels.means import scale_rows
from sklearn_sentemb._text.tokens import Corpus
from sklearn_sentemb._vectors.rows import ScaledRows
from tests.samples import WORDS, table, topic_texts

TEXTS = [*topic_texts(9)[0], "", "cat tax " * 500, "cat dog zzz"]


def test_every_finite_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)].reshape(-1, 8)
    each_alone = Corpus(np.arange(len(values), dtype=np.int32), np.arange(len(values) + 1))
    assert_array_equal(ScaledRows(values, np.ones(len(values))).means(each_alone), values)


@pytest.mark.parametrize("size", [3, 8, 72])
@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_pooling_equals_that_of_the_same_numbers_in_float32(dtype, size):
    compact = table(size).astype(dtype)
    for model in (MeanEmbedder(), MeanEmbedder(unknown="hash"), PowerMeanEmbedder(powers=[3, 1])):
        found = model.set_params(vectors=compact).fit_transform(TEXTS)
        expected = model.set_params(vectors=compact.astype("float32")).fit_transform(TEXTS)
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "error", "share"), [(np.float16, 1e-3, 0.6), ("int8", 4e-3, 0.35)]
)
def test_short_rows_keep_their_precision_in_less_space(dtype, error, share, tmp_path):
    rows = table(512).vectors * np.logspace(-12, 12, len(WORDS))[:, None]
    rows[0] = 0
    WordVectors(WORDS, rows).save(tmp_path / "whole")
    WordVectors(WORDS, rows).astype(dtype).save(tmp_path / "compact")
    loaded = WordVectors.load(tmp_path / "compact")
    assert loaded.vectors.dtype == np.float32
    assert (abs(loaded.vectors - rows) <= error * abs(rows).max(axis=1, keepdims=True)).all()
    assert_array_equal(WordVectors.load(tmp_path / "compact", limit=7)["cat"], loaded["cat"])
    assert (tmp_path / "compact").stat().st_size < share * (tmp_path / "whole").stat().st_size


def test_other_types_are_refused():
    with pytest.raises(ValueError, match="dtype must be 'float32' or 'float16' or 'int8'"):
        table().astype("int4")


@pytest.mark.parametrize("width", [1, 4, 11])
def test_scale_rows(width):
    rows = (table(width).vectors[:4] * [[0], [1e-30], [1], [1e30]]).astype(np.float32)
    expected = rows[1:] / np.linalg.norm(rows[1:].astype(float), axis=1, keepdims=True)
    scale_rows(rows, 1.0)
    assert_allclose(rows, [np.zeros(width), *expected], rtol=1e-6)
