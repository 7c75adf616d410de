"""Metrics of every kind, and the analysis of a winner's errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklearn_sentemb import CalibratedSVM, DANClassifier, HashingEmbedder
from sklearn_sentemb._base.task import split_tags
from sklearn_sentemb.evaluation import compare
from tests.samples import topic_texts

TEXTS, LABELS = topic_texts(90)
OF_PROBABILITIES = [
    name for name in get_scorer_names() if "log_loss" in name or "brier" in name or "auc_ov" in name
]


@pytest.mark.parametrize("metric", OF_PROBABILITIES)
@pytest.mark.parametrize("y", [LABELS, np.where(np.equal(LABELS, "sky"), "sky", "other")])
def test_the_baseline_has_a_score_under_every_metric_of_probabilities(metric, y):
    score = compare(TEXTS, y, ["tfidf"], cv=3, scoring=metric).score["tfidf"]
    assert score > (-0.2 if metric.startswith("neg_") else 0.8)


def test_a_rare_class_or_a_metric_for_two_is_named_before_the_work():
    with pytest.raises(ValueError, match="'d', which has 2 rows"):
        compare([*TEXTS, "x", "y"], [*LABELS, "d", "d"], ["dan"], scoring="neg_log_loss")
    with pytest.raises(ValueError, match='scoring="f1_macro"'):
        compare(TEXTS, LABELS, ["dan"], scoring="f1")


def test_two_tags_have_an_area_under_the_curve():
    y = pd.get_dummies(LABELS, dtype=int).to_numpy()[:, :2]
    assert cross_val_score(DANClassifier(random_state=0), TEXTS, y, scoring="roc_auc").min() > 0.9


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("['Food, Drink']", ["Food, Drink"]),
        ('["Food, Drink", "a;b"]', ["Food, Drink", "a;b"]),
        ('"Food, Drink", art', ["Food, Drink", "art"]),
        ("""["kids' toys", 'a "b"']""", ["kids' toys", 'a "b"']),
        ("kids' toys, women's", ["kids' toys", "women's"]),
        ("物流，包装；价格、味道", ["物流", "包装", "价格", "味道"]),
        ("[]", []),
    ],
)
def test_tags_in_a_cell(cell, tags):
    assert split_tags(cell) == tags


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_svm_has_scikit_learns_labels_and_honest_probabilities(n_classes):
    X, y = make_classification(4000, n_informative=6, n_classes=n_classes, random_state=0)
    model = CalibratedSVM(random_state=0).fit(sparse.csr_array(X[:2000]), y[:2000])
    predicted = model.predict(X[2000:])
    assert np.mean(predicted == LinearSVC().fit(X[:2000], y[:2000]).predict(X[2000:])) > 0.99
    confidence = model.predict_proba(X[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(np.mean(predicted == y[2000:]), abs=0.04)


def test_the_svm_takes_a_tag_that_no_row_has():
    y = np.column_stack([[1, 0] * 20, [0] * 40, [1] * 40])
    assert_array_equal(CalibratedSVM().fit(X := y + np.eye(40)[:, :3] / 9, y).predict(X), y)


@pytest.mark.parametrize("head", [None, LinearSVC(), GaussianNB()])
def test_planted_labels_come_first(head):
    y = np.array(LABELS)
    y[[4, 50]] = "pets"
    methods = {"own": make_pipeline(HashingEmbedder(), head)} if head else ["dan"]
    _, errors = compare(TEXTS, y, methods, return_errors=True)
    assert set(errors.suspects.index[:2]) == {4, 50}
    assert errors.suspects.text[4] == TEXTS[4]
    assert errors.confusions.to_numpy().tolist()[:2] in (
        [["pets", "money", 1], ["pets", "sky", 1]],
        [["pets", "sky", 1], ["pets", "money", 1]],
    )
    assert_allclose(errors.classes.loc["pets"], [1, 30 / 32, 32])


def test_errors_of_tags_and_of_numbers_and_on_a_test_set():
    tags = pd.get_dummies(LABELS, dtype=int)
    tags.loc[7] = [0, 0, 1]
    errors = compare(TEXTS, tags, ["tfidf"], return_errors=True)[1]
    assert list(errors.suspects.iloc[0][["label", "prediction"]]) == ["sky", "money"]
    assert list(errors.classes.index) == ["money", "pets", "sky"]
    amounts = np.arange(90) % 3 + 0.5
    amounts[65] = 9
    train, test = (TEXTS[:60], amounts[:60]), (TEXTS[60:], amounts[60:])
    errors = compare(*train, ["tfidf"], test=test, return_errors=True)[1]
    assert (errors.suspects.index[0], errors.classes.empty) == (5, True)


def test_only_outliers_are_suspects_among_numbers():
    amounts = np.arange(90) % 3 + np.random.default_rng(0).normal(0, 0.2, 90)
    amounts[[5, 65]] += 4
    suspects = compare(TEXTS, amounts, ["tfidf"], return_errors=True)[1].suspects
    assert set(suspects.index[:2]) == {5, 65}
    assert len(suspects) < 9
