import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import FrameVectorizer, HashingEmbedder
from sklearn_sentemb.exceptions import ColumnWarning


def reviews():
    """Each word of praise adds a point, so that a text with no words would score lowest."""
    rng = np.random.default_rng(0)
    points = rng.integers(1, 9, 200)
    words = [["good"] * n + [f"w{one}" for one in rng.integers(900, size=6)] for n in points]
    return pd.DataFrame({"body": list(map(" ".join, words)), "shop": "a"}), points


@pytest.mark.parametrize("embedder", [None, HashingEmbedder(64)])
def test_an_empty_text_counts_as_unknown(embedder):
    X, y = reviews()
    model = make_pipeline(FrameVectorizer(embedder), Ridge()).fit(X, y)
    with pytest.warns(ColumnWarning, match="'body', 1 of 2"):
        found = model.predict(X[:2].assign(body=[None, X.body[1]]))
    assert found[0] == pytest.approx(y.mean(), abs=0.2)
    assert found[1] == model.predict(X[1:2])[0]


def test_texts_that_are_often_empty_keep_their_zeros():
    X = reviews()[0]
    X.loc[:50, "body"] = None
    assert FrameVectorizer().fit_transform(X)[[0]].nnz == 1
