import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor
from sklearn.utils import estimator_checks

from sklearn_sentemb import DANRegressor
from tests.samples import TOPICS, table, tensor, topic_texts


def scored(n, seed=0):
    texts, labels = topic_texts(n, seed)
    return texts, np.array([list(TOPICS).index(label) for label in labels], float)


TEXTS, Y = scored(150)
NEW_TEXTS, NEW_Y = scored(60, seed=1)


def dan(**params):
    return DANRegressor(random_state=0, **params)


@pytest.mark.parametrize(
    "settings", [{}, {"vectors": table()}, {"linear_path": False, "early_stopping": True}]
)
def test_learns(settings):
    model = dan(**settings).fit(TEXTS, Y)
    assert is_regressor(model)
    assert model.predict(NEW_TEXTS).shape == (60,)
    assert model.score(NEW_TEXTS, NEW_Y) > 0.8
    stored = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=stored)
    assert not [name for name in trusted if "._" in name]
    assert_array_equal(skops.io.loads(stored, trusted).predict(TEXTS), model.predict(TEXTS))


@pytest.mark.parametrize(
    "check",
    ["mixin_order", "valid_tag_types", "parameters_default_constructible", "estimators_unfitted"],
)
def test_scikit_learns_checks(check):
    getattr(estimator_checks, f"check_{check}")("DANRegressor", DANRegressor())


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e10), (50, -7)])
def test_the_scale_of_y_does_not_matter(scale, shift):
    predicted = dan().fit(TEXTS, Y * scale + shift).predict(NEW_TEXTS)
    assert_allclose((predicted - shift) / scale, dan().fit(TEXTS, Y).predict(NEW_TEXTS), atol=1e-3)


def test_several_targets_each_at_its_own_scale():
    def targets(y):
        return pd.DataFrame({"price": 1e6 * y, "risk": 1e-3 * (y == 1), "fixed": 0.1})

    model = dan().fit(TEXTS, targets(Y))
    predicted, expected = model.predict(NEW_TEXTS), targets(NEW_Y).to_numpy()
    assert (np.abs(predicted - expected).mean(axis=0) <= [2e5, 2e-4, 0]).all()
    assert list(model.explain(TEXTS[:1]).to_frame()) == ["price", "risk", "fixed"]


@pytest.mark.parametrize("wrap", [list, iter, tensor, pd.Series, pd.DataFrame, np.int8])
def test_containers(wrap):
    assert_array_equal(dan().fit(TEXTS, wrap(Y)).predict(TEXTS), dan().fit(TEXTS, Y).predict(TEXTS))


def test_weights_equal_removal_and_repetition():
    weights = np.arange(len(TEXTS)) % 3
    repeated = dan().fit(np.repeat(TEXTS, weights), np.repeat(Y, weights))
    assert_allclose(dan().fit(TEXTS, Y, weights).predict(TEXTS), repeated.predict(TEXTS), atol=1e-4)


def test_partial_fit_from_a_single_row():
    model = dan().partial_fit(TEXTS[:1], 1000 * Y[:1])
    for start in range(0, 150, 10):
        model.partial_fit(TEXTS[start : start + 10], 1000 * Y[start : start + 10])
    assert model.score(NEW_TEXTS, 1000 * NEW_Y) > 0.7
    with pytest.raises(ValueError, match="keep 1 columns"):
        model.partial_fit(TEXTS, np.column_stack([Y, Y]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([1], "2 rows in X, but 1"),
        ([1, np.nan], "row 1 is missing"),
        ([None, 1], "row 0 is missing"),
        ([[1, 2], [3, np.inf]], "row 1 .* infinite"),
        (["good", "bad"], "must be numbers"),
        ([[1, 2], [3, 4, 5]], "as many in each row"),
    ],
)
def test_refused_targets(y, message):
    with pytest.raises(ValueError, match=message):
        dan().fit(["one", "two"], y)


@pytest.mark.parametrize("spell", ["${:,}.00".format, lambda n: f"{n:,} €".replace(",", ".")])
def test_targets_are_read_as_a_frames_numbers_are(spell):
    texts, labels = topic_texts()
    amounts = [4250 if label == "money" else 900 for label in labels]
    found, expected = (
        DANRegressor(random_state=0).fit(texts, y).predict(texts)
        for y in (list(map(spell, amounts)), amounts)
    )
    assert found.tolist() == expected.tolist()
