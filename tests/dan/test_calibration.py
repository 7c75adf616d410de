import numpy as np
import pytest

from sklearn_sentemb._base.held_out import calibrate
from sklearn_sentemb._dan.branch import NUMBERS

RNG = np.random.default_rng(0)
TARGETS, NOISE = RNG.normal(size=(2, 2000, 1))
USUAL, TABLE_MAY_NOT_GAIN = np.array([0.5, 0.5]), np.array([-1, 1])


def factors(linear, table):
    scores, weights = np.stack([linear, table]), np.ones(2000)
    found = calibrate(NUMBERS.measure, scores, TARGETS, weights, USUAL, TABLE_MAY_NOT_GAIN)[0]
    return dict(zip(["linear", "table"], found, strict=True))


def test_a_useless_table_loses_its_weight():
    found = factors(TARGETS, NOISE)
    assert found["linear"] == pytest.approx(1, abs=0.05)
    assert found["table"] < 0.1


def test_a_table_that_knows_the_held_out_texts_gains_none():
    found = factors(TARGETS + NOISE, TARGETS)
    assert found["table"] == pytest.approx(found["linear"], rel=1e-3)
