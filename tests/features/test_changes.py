"""A column that breaks after training is read rightly, or named in a warning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import DANRegressor
from sklearn_sentemb.exceptions import ColumnWarning, UnknownTokensWarning
from tests.samples import topic_texts

Y = np.random.default_rng(0).uniform(0, 1, 400)
TEXTS = topic_texts(400)[0]


def fitted(cells, name="x"):
    X = pd.DataFrame({"body": TEXTS, name: cells})
    return DANRegressor(random_state=0).fit(X, Y), X


def by_quarter(*values):
    return [values[int(4 * one)] for one in Y]


def test_codes_that_have_lost_their_leading_zeros():
    model, X = fitted(by_quarter("02134", "10001", "00501", "94110"))
    assert_array_equal(model.predict(X.assign(x=X.x.astype(int))), model.predict(X))


@pytest.mark.parametrize(
    ("cells", "later"),
    [
        (Y > 0.5, np.where(Y > 0.5, "yes", "no")),
        (by_quarter("Rome", "Oslo", "Lima", "北京"), by_quarter(0, 1, 2, 3)),
        (by_quarter("NA", "NA", "EU", "AS"), by_quarter(None, None, "EU", "AS")),
        (50 + 900 * Y, 0),
        (50 + 900 * Y, np.where(Y < 0.3, -1, 50 + 900 * Y)),
    ],
)
def test_other_values_than_in_training(cells, later):
    model, X = fitted(cells)
    with pytest.warns(ColumnWarning, match="'x'"):
        model.predict(X.assign(x=later))


def test_categories_from_later_batches_are_known():
    X, model = pd.DataFrame({"body": TEXTS, "x": ["a"] * 200 + ["b"] * 200}), DANRegressor()
    model.partial_fit(X[:200], Y[:200]).partial_fit(X[200:], Y[200:]).predict(X)
    with pytest.warns(ColumnWarning, match="such as 'c'"):
        model.predict(X.assign(x="c"))


def test_texts_in_another_language():
    model, X = fitted(Y)
    with pytest.warns(UnknownTokensWarning):
        model.predict(X.assign(body="это другой язык"))


def test_metric_units_are_converted():
    metres = (1150 * Y).round(-1).astype(int)
    model, X = fitted([f"{n / 1000}km" if n >= 1000 else f"{n}m" for n in metres])
    assert_allclose(model.predict(X), fitted(metres)[0].predict(X.assign(x=metres)), atol=0.02)


def test_mixed_currencies_are_named():
    with pytest.warns(ColumnWarning, match=r"'x' mixes \$ and ¥"):
        fitted([f"{'$¥'[row % 2]}{900 * one:.0f}" for row, one in enumerate(Y)])


def test_a_rank_is_no_id():
    assert (
        fitted(Y.argsort().argsort() + 1, "sales_rank")[0].column_kinds_["sales_rank"] == "number"
    )
