"""Frequent texts get their own rate, and empty ones count as unknown."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_sentemb import DANClassifier, DANRegressor
from tests.samples import table

VISITS = [f"{word} visit number {n}" for n in range(100) for word in ("lovely", "awful")]
LABELS = [1, 0] * 100 + [1, 1, 1, 0] * 100


def rate(model, X):
    return model.predict_proba(X)[:, -1]


@pytest.mark.parametrize("text", ["no comment", "", "无"])
@pytest.mark.parametrize(
    "settings", [{}, {"linear_path": False}, {"vectors": table(), "min_count": 2}]
)
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_a_frequent_text_gets_its_own_rate(text, settings):
    model = DANClassifier(random_state=0, **settings).fit(VISITS + [text] * 400, LABELS)
    for one in (model, pickle.loads(pickle.dumps(model)), model.shrink(10)):
        assert rate(one, [text]) == pytest.approx(0.75, abs=0.01)
        found = rate(one, ["lovely visit", text.upper(), f" {text} "])
        assert_allclose(found[1:], 0.75, atol=0.01)
        assert found[0] > 0.85


def test_so_do_tags_numbers_and_weighted_rows():
    texts, y = VISITS + ["no comment"] * 400, np.array(LABELS)
    tags = DANClassifier().fit(texts, np.column_stack([y, 1 - y]))
    assert_allclose(tags.predict_proba(["no comment"]), [[0.75, 0.25]], atol=0.01)
    assert DANRegressor().fit(texts, 8 * y).predict(["no comment"]) == pytest.approx(6, abs=0.01)
    weighted = DANClassifier().fit(texts[:202], [*y[:200], 1, 0], [1] * 200 + [300, 100])
    assert rate(weighted, ["no comment"]) == pytest.approx(0.75, abs=0.01)


def test_a_frame_has_a_rate_for_each_frequent_row():
    X = pd.DataFrame({"body": VISITS + ["no comment"] * 400, "shop": ["a"] * 400 + ["b"] * 200})
    y = LABELS[:400] + [1, 0, 0, 0] * 50
    assert_allclose(rate(DANClassifier().fit(X, y), X.iloc[[200, -1]]), [0.75, 0.25], atol=0.01)


def test_later_batches_add_to_a_rate():
    model = DANClassifier(random_state=0).fit(VISITS + ["no comment"] * 400, LABELS)
    model.partial_fit(["no comment"] * 100, [2] * 100)
    assert_allclose(model.predict_proba(["no comment"]), [[0.2, 0.6, 0.2]], atol=0.01)


def test_the_weights_scale_makes_no_text_frequent():
    model = DANRegressor().fit(VISITS, np.arange(200), np.full(200, 1000))
    assert not len(model._model_.ensemble.rates.keys)


def reviews(n_rows, seed):
    """Only praise is ever spelled out, so a short review is a bad one."""
    rng = np.random.default_rng(seed)
    n_praises, price = rng.integers(6, size=n_rows), rng.normal(size=n_rows)
    praise = np.array(["rich", "deep", "long", "fine", "bold", "ripe", "silky", "fresh"])
    texts = [
        " ".join([f"wine of cask {rng.integers(99)}", *rng.permutation(praise)[:n]])
        for n in n_praises
    ]
    return pd.DataFrame({"review": texts, "price": price}), 80 + 2 * n_praises + 2 * price


def test_an_empty_text_gets_the_mean_of_all():
    X, y = reviews(500, seed=0)
    found = DANRegressor().fit(X.review, y).predict(["", " ", "wine"])
    assert_allclose(found[:2], y.mean(), atol=0.01)
    model = DANClassifier().fit(X.review, y > 82)
    assert rate(model, [""]) == pytest.approx((y > 82).mean(), abs=0.01)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
@pytest.mark.parametrize("n_batches", [0, 5])
def test_a_frame_without_its_text_goes_by_its_other_columns(n_batches):
    (X, y), (new_X, new_y), model = reviews(500, 0), reviews(500, 1), DANRegressor(random_state=0)
    for rows in np.array_split(np.arange(500), n_batches) if n_batches else ():
        model.partial_fit(X.iloc[rows], y[rows])
    model = model if n_batches else model.fit(X, y)
    blank = new_X.assign(review=None)
    assert model.predict(blank).mean() == pytest.approx(new_y.mean(), abs=0.7)
    assert model.score(blank, new_y) > 0.15


def test_empty_training_texts_say_what_an_empty_text_means():
    X, y = reviews(600, seed=0)
    X.loc[:199, "review"], y[:200] = "", y[:200] - 10
    found = DANRegressor(random_state=0).fit(X, y).predict(X)[:200]
    assert found.mean() == pytest.approx(y[:200].mean(), abs=1)
