import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score

from sklearn_sentemb import DANClassifier
from tests.samples import TOPICS, table, tensor


def tagged(n, seed=0):
    """Each text has some words of each of its topics, which may be none."""
    rng = np.random.default_rng(seed)
    tags = (rng.random((n, len(TOPICS))) < 0.4).astype(int)
    topics = list(TOPICS.values())
    words = [[w for t in np.flatnonzero(row) for w in rng.choice(topics[t], 3)] for row in tags]
    return [" ".join(["the", *text]) for text in words], tags


TEXTS, TAGS = tagged(200)
NEW_TEXTS, NEW_TAGS = tagged(100, seed=1)


def dan(**params):
    return DANClassifier(random_state=0, **params)


@pytest.mark.parametrize(
    "settings", [{}, {"vectors": table()}, {"early_stopping": True}, {"linear_path": False}]
)
def test_learns_any_number_of_tags(settings):
    model = dan(**settings).fit(TEXTS, TAGS)
    assert f1_score(NEW_TAGS, model.predict(NEW_TEXTS), average="micro") > 0.95
    assert_array_equal(model.predict(TEXTS), model.predict_proba(TEXTS) >= model.threshold_)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict([]).shape == (0, 3)


@pytest.mark.parametrize(
    "wrap",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.dok_array,
        pd.DataFrame,
        pl.DataFrame,
        tensor,
        np.ndarray.tolist,
        lambda y: y.astype(bool),
        lambda y: y.astype(np.float16),
        lambda y: pd.DataFrame(y).astype("boolean"),
        lambda y: pd.Series(list(y)),
    ],
)
def test_containers(wrap):
    expected = dan().fit(TEXTS[:30], TAGS[:30]).predict_proba(NEW_TEXTS)
    assert_array_equal(dan().fit(TEXTS[:30], wrap(TAGS[:30])).predict_proba(NEW_TEXTS), expected)


def test_a_frame_names_the_tags():
    frame = pd.DataFrame(TAGS, columns=list(TOPICS))
    model = dan().fit(TEXTS, frame)
    assert model.classes_.tolist() == list(TOPICS)
    with pytest.raises(ValueError, match="one column for each"):
        model.partial_fit(TEXTS, frame.iloc[:, 1:])
    in_order = dan().fit(TEXTS, frame).partial_fit(TEXTS, frame).predict_proba(NEW_TEXTS)
    assert (
        model.partial_fit(TEXTS, frame.iloc[:, ::-1]).predict_proba(NEW_TEXTS) == in_order
    ).all()


def test_tags_that_are_never_or_always_set():
    tags = np.column_stack([TAGS, np.zeros(200), np.ones(200)])
    assert (dan().fit(TEXTS, tags).predict(NEW_TEXTS)[:, 3:] == [0, 1]).all()


def test_the_threshold_suits_f1_where_no_tag_is_likely():
    texts, tags = tagged(1500)
    tags *= np.random.default_rng(2).random(tags.shape) < 0.4
    model = dan().fit(texts[:1000], tags[:1000])
    chosen = f1_score(tags[1000:], model.predict(texts[1000:]), average="micro")
    model.threshold_ = np.full(3, 0.5)
    assert chosen > f1_score(tags[1000:], model.predict(texts[1000:]), average="micro") + 0.15


def test_partial_fit():
    model = dan()
    for start in range(0, 200, 10):
        model.partial_fit(TEXTS[start : start + 10], TAGS[start : start + 10])
    assert f1_score(NEW_TAGS, model.predict(NEW_TEXTS), average="micro") > 0.9
    with pytest.raises(ValueError, match="stay a matrix of tags"):
        model.partial_fit(TEXTS, TAGS[:, 0])
    with pytest.raises(ValueError, match="one column for each"):
        model.partial_fit(TEXTS, TAGS[:, :2])


@pytest.mark.parametrize("scoring", ["f1_micro", "roc_auc"])
def test_in_cross_validation(scoring):
    assert cross_val_score(dan(), TEXTS, TAGS, cv=2, scoring=scoring).min() > 0.9


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[0, 1], [2, 0]], "Row 1 has 2"),
        ([[0.5, 1], [1, 0]], "Row 0 has 0.5"),
        ([[0, 1], [np.nan, 0]], "Row 1 has nan"),
        ([["a", "b"], ["c"]], "MultiLabelBinarizer"),
        ([["a"], ["b", "c"]], "MultiLabelBinarizer"),
        ([{"a", "b"}, {"c"}], "MultiLabelBinarizer"),
        ([[0, 0], [0, 0]], "all zeros"),
        (sparse.eye_array(3), "2 rows in X, but 3"),
    ],
)
def test_refused_tags(y, message):
    with pytest.raises(ValueError, match=message):
        dan().fit(["one", "two"], y)


def test_class_weight_is_refused():
    with pytest.raises(ValueError, match="class_weight is not for tags"):
        dan(class_weight="balanced").fit(TEXTS, TAGS)
