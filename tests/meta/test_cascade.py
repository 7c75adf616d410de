import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklearn_sentemb import (
    CascadeClassifier,
    DANClassifier,
    HashingEmbedder,
    HybridClassifier,
    SentenceBERTClassifier,
)
from sklearn_sentemb.datasets import load_docstrings
from tests.samples import run_python, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(600)
NEW, TRUTH = topic_texts(600, seed=1)


def of_hashes(classifier):
    return make_pipeline(HashingEmbedder(), classifier)


def weak():
    """It sees too little of a text to be right about all."""
    return make_pipeline(HashingEmbedder(3), LogisticRegression())


@pytest.fixture(scope="module")
def model():
    return CascadeClassifier(weak(), DANClassifier(), random_state=0).fit(TEXTS, LABELS)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_the_share_holds_on_new_texts_and_can_change_after_fit(model, share):
    sent = pickle.loads(pickle.dumps(model)).set_params(share=share).needs_slow(NEW)
    assert sent.mean() == pytest.approx(share, abs=0.06 * (0 < share < 1))
    confidences = model.fast_.predict_proba(NEW).max(axis=1)
    assert confidences[sent].max(initial=0) < confidences[~sent].min(initial=1)


def test_the_slow_model_reads_only_the_unsure_texts_and_mends_them(model, monkeypatch):
    read, predict = [], model.slow_.predict_proba
    monkeypatch.setattr(model.slow_, "predict_proba", lambda X: read.extend(X) or predict(X))
    found, sent = model.predict_proba(NEW), model.needs_slow(NEW)
    assert read == list(np.array(NEW)[sent])
    assert_allclose(found[~sent], model.fast_.predict_proba(NEW)[~sent], atol=1e-6)
    assert model.score(NEW, TRUTH) > model.fast_.score(NEW, TRUTH) + 0.1


def test_a_result_depends_on_neither_the_batch_nor_the_container(model):
    found = model.predict_proba(NEW[:30])
    assert_allclose(np.vstack([model.predict_proba([text]) for text in NEW[:30]]), found, atol=1e-6)
    for wrap in (iter, lambda X: pd.DataFrame({"text": X}, index=range(30, 0, -1))):
        assert_array_equal(model.predict_proba(wrap(NEW[:30])), found)
    assert model.predict([]).shape == (0,)


def test_frozen_parts_are_used_as_they_are():
    fast, slow = weak().fit(TEXTS, LABELS), DANClassifier(random_state=0).fit(TEXTS, LABELS)
    model = CascadeClassifier(FrozenEstimator(fast), FrozenEstimator(slow)).fit(NEW[:5], TRUTH[:5])
    assert model.fast_.estimator is fast
    assert model.slow_.estimator is slow
    other = FrozenEstimator(DANClassifier().fit(TEXTS, np.arange(600) % 3))
    with pytest.raises(ValueError, match="but slow has"):
        model.set_params(slow=other).fit(NEW, TRUTH)
    with pytest.raises(NotFittedError):
        model.predict(NEW)


def test_tags_with_a_classifier_that_gives_a_matrix_for_each():
    tags, truth = (pd.get_dummies(y, dtype=int) for y in (LABELS, TRUTH))
    slow = of_hashes(KNeighborsClassifier())
    model = CascadeClassifier(slow=slow, random_state=0).fit(TEXTS, tags)
    assert list(model.classes_) == list(tags)
    assert 0.15 < model.needs_slow(NEW).mean() < 0.45
    assert model.score(NEW, truth) > 0.95


def test_weights_reach_both_and_a_search_reaches_the_default_parts():
    y = ["a", "b"] * 20
    model = CascadeClassifier(slow=DANClassifier(), share=1).fit(["x"] * 40, y, [1, 9] * 20)
    assert model.predict_proba(["x"])[0, 1] > 0.7
    grid = {"fast__vector_size": [4, 8], "share": [0, 1]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(TEXTS[:60], LABELS[:60])
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"fast": LinearSVC()}, LABELS, "'fast' parameter.*predict_proba"),
        ({"share": 1.5}, LABELS, "'share' parameter"),
        ({}, ["a"] * 600, "at least 2 classes"),
        ({}, np.linspace(0, 1, 600), "continuous"),
        ({}, LABELS[1:], "600 rows in X, but 599"),
    ],
)
def test_refusals(settings, y, message):
    with pytest.raises(ValueError, match=message):
        CascadeClassifier(**settings).fit(TEXTS, y)


def test_the_transformer_is_not_loaded_until_a_text_needs_it(tmp_path):
    slow = SentenceBERTClassifier(tiny_bert(), backend="torch")
    model = CascadeClassifier(slow=slow, random_state=0).fit(TEXTS[:60], LABELS[:60])
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = """
import pickle, sys
model = pickle.load(open(sys.argv[1], "rb"))
for text in ("cat dog kitten puppy paw fur " * 2, "the"):
    print(*model.needs_slow([text]), len(model.predict([text])), "torch" in sys.modules)
"""
    assert run_python(code, tmp_path / "model").split("\n")[:2] == ["False 1 False", "True 1 True"]


def test_the_share_holds_where_every_row_comes_twice():
    X, y = load_docstrings(return_X_y=True)
    model = CascadeClassifier(slow=DANClassifier(), random_state=0)
    model.fit(list(X[:400]) * 2, list(y[:400]) * 2)
    assert model.needs_slow(X[400:]).mean() == pytest.approx(0.3, abs=0.08)


def test_a_pipeline_gets_its_weights():
    model = CascadeClassifier(of_hashes(LogisticRegression()), DANClassifier(), share=0)
    model.fit([f"same {row // 2}" for row in range(60)], [0, 1] * 30, [1, 9] * 30)
    assert model.predict_proba(["same"])[0, 1] == pytest.approx(0.9, abs=0.02)


def noisy(labels, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(labels)) < 0.3, rng.permutation(labels), labels)


@pytest.mark.parametrize("is_tags", [False, True])
def test_the_blend_trusts_the_classifier_that_is_right_on_held_out_rows(is_tags):
    y = pd.get_dummies(noisy(LABELS), dtype=int) if is_tags else noisy(LABELS)
    by_heart = make_pipeline(HashingEmbedder(2), KNeighborsClassifier(1))
    model = CascadeClassifier(slow=by_heart, share=1, random_state=0).fit(TEXTS, y)
    assert model.factors_[1] < 0.2 * model.factors_[0]
    assert model.score(NEW, pd.get_dummies(TRUTH, dtype=int) if is_tags else TRUTH) > 0.85


def test_a_hybrids_dan_is_not_counted_twice():
    slow = HybridClassifier(HashingEmbedder(32))
    model = CascadeClassifier(slow=slow, random_state=0).fit(TEXTS, noisy(LABELS))
    sent = model.needs_slow(NEW)
    assert_allclose(model.predict_proba(NEW)[sent], model.slow_.predict_proba(NEW)[sent], atol=1e-5)


def test_a_tuned_transformer_is_fitted_once_and_lends_its_held_out_rows(monkeypatch):
    fits, fit = [], SentenceBERTClassifier.fit
    monkeypatch.setattr(SentenceBERTClassifier, "fit", lambda *args: fits.append(1) or fit(*args))
    slow = SentenceBERTClassifier(tiny_bert(), epochs=1)
    model = CascadeClassifier(slow=slow, random_state=0).fit(TEXTS, LABELS)
    assert len(fits) == 1
    assert (model.factors_ != 0.7).all()
    frozen = CascadeClassifier(slow=FrozenEstimator(model.slow_), random_state=0)
    assert_allclose(frozen.fit(TEXTS, LABELS).factors_, model.factors_)
    assert (frozen.fit(TEXTS[1:], LABELS[1:]).factors_ == 0.7).all()
    assert pickle.loads(pickle.dumps(model.slow_)).held_out() is None
