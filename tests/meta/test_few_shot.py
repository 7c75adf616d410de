import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import (
    CalibratedSVM,
    DANClassifier,
    FewShotClassifier,
    FewShotKFold,
    HashingEmbedder,
    HybridClassifier,
    NgramVectorizer,
    SentenceBERTClassifier,
    SentenceBERTEmbedder,
)
from sklearn_sentemb._meta import few_shot
from sklearn_sentemb._meta.labelling import order_to_label
from sklearn_sentemb._neighbors import graph as neighbours
from sklearn_sentemb.evaluation import compare
from sklearn_sentemb.exceptions import UnusedRowsWarning
from tests.samples import TOPICS, run_python, table, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(300)
NEW, TRUTH = topic_texts(150, seed=1)
FEW = [*LABELS[:12], *[None] * 288]
PHRASES = {topic: " ".join(words) for topic, words in TOPICS.items()}


def tiny(descriptions=None, **settings):
    teacher = SentenceBERTClassifier(tiny_bert(), learning_rate=3e-3, backend="torch")
    return FewShotClassifier(descriptions, teacher=teacher, random_state=0, **settings)


def with_hybrid(descriptions=None, **settings):
    teacher = HybridClassifier(SentenceBERTEmbedder(tiny_bert(), layers="all"))
    return FewShotClassifier(descriptions, teacher=teacher, random_state=0, **settings)


def plain(**settings):
    return FewShotClassifier(teacher=DANClassifier(), random_state=0, **settings)


@pytest.mark.parametrize(
    ("descriptions", "y"),
    [
        (None, FEW),
        (PHRASES, None),
        (PHRASES, FEW),
        ({"sky": PHRASES["sky"]}, [None if label == "sky" else label for label in FEW]),
    ],
    ids=["labels", "names", "both", "a class with only a name"],
)
@pytest.mark.parametrize("make", [tiny, with_hybrid])
def test_it_learns_from_labels_names_or_both(make, descriptions, y):
    model = make(descriptions).fit(TEXTS, y)
    assert model.score(NEW, TRUTH) > 0.9
    assert np.mean(model.transduction_ == LABELS) > 0.85


def test_the_stored_model_needs_no_pytorch_and_explains_itself(tmp_path):
    model = tiny(memory=tmp_path / "cache").fit(TEXTS, FEW)
    assert any((tmp_path / "cache").rglob("*.sqlite"))
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = """
import pickle, sys
model = pickle.load(open(sys.argv[1], "rb"))
tokens, weights = model.explain(["the kitten"])[0]
print(*model.predict(["kitten paw"]), tokens[weights[1].argmax()], "torch" in sys.modules)
"""
    assert run_python(code, tmp_path / "model").split() == ["pets", "kitten", "False"]
    assert_array_equal(tiny().fit(TEXTS, FEW).predict_proba(NEW), model.predict_proba(NEW))


def test_a_frozen_teacher_reads_a_bounded_sample_and_teaches_any_student(monkeypatch):
    teacher, read = DANClassifier(random_state=0).fit(NEW, TRUTH), []
    predict = teacher.predict_proba
    monkeypatch.setattr(teacher, "predict_proba", lambda X: read.extend(X) or predict(X))
    monkeypatch.setattr(few_shot, "_MOST_TEXTS", 100)
    student = make_pipeline(HashingEmbedder(), KNeighborsClassifier())
    model = FewShotClassifier(teacher=FrozenEstimator(teacher), student=student).fit(TEXTS * 2)
    assert len(read) == len(set(read)) == 100
    assert np.mean(model.transduction_ == LABELS * 2) > 0.9
    assert sorted(model.label_next_ % 300) == list(range(300))
    assert not hasattr(model, "explain")
    for texts in (TEXTS, TEXTS[::-1]):
        model.set_params(random_state=0).fit(texts)
    assert set(read[100:200]) == set(read[200:])


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, " "])
def test_given_labels_stay_however_the_others_are_marked(missing):
    y = pd.Series(["sky", *LABELS[1:12], *[missing] * 288], range(300, 0, -1), object)
    model = plain().fit(TEXTS, y)
    assert list(model.transduction_[:12]) == list(y[:12])
    assert_array_equal(model.confidences_[:12], 1)
    assert sorted(model.label_next_) == list(range(12, 300))


@pytest.mark.parametrize("wrap", [list, lambda y: np.array(y, float)])
def test_folds_score_only_labelled_rows(wrap):
    y = wrap([None if label is None else len(label) for label in FEW])
    for train, test in FewShotKFold(4).split(TEXTS, y):
        assert (len(test), test.max() < 12, len(train)) == (3, True, 297)
    scores = cross_val_score(
        plain(), TEXTS, y, cv=FewShotKFold(4), scoring="f1_macro", error_score="raise"
    )
    assert scores.mean() > 0.6
    search = GridSearchCV(plain(), {"teacher__vector_size": [4, 8]}, cv=FewShotKFold(2))
    assert search.fit(TEXTS, y).score(TEXTS, y) == 1


@pytest.mark.parametrize(
    ("descriptions", "y", "message"),
    [
        (None, None, "Label a few texts.*or name the classes"),
        (None, [None] * 300, "at least 2 classes"),
        (["pets"], None, "at least 2 classes"),
        (["0", "1"], None, "'0' tells the teacher nothing"),
        (["class_a", "class_b"], None, "tells the teacher nothing"),
        (None, [0, 1] + [-1] * 298, "use None or NaN"),
        (None, FEW[1:], "300 rows in X, but 299"),
    ],
)
def test_refusals(descriptions, y, message):
    with pytest.raises(ValueError, match=message):
        plain(descriptions=descriptions).fit(TEXTS, y)


@pytest.mark.parametrize(("share", "bias"), [(0.5, 2.0), (0.1, 0.0)])
def test_shares_are_evened_only_where_the_texts_say_so(share, bias):
    rng = np.random.default_rng(0)
    truth = (np.arange(1000) < 1000 * share).astype(int)
    graph = neighbours.neighbour_graph(np.eye(8)[truth] * 5 + rng.normal(size=(1000, 8)))
    odds = 3 * truth - 1.5 + bias + rng.normal(0, 0.6, 1000)
    found = neighbours.rebalanced(softmax(np.c_[0 * odds, odds], axis=1), graph)
    assert np.mean(found.argmax(axis=1) == truth) > 0.97


def test_the_first_texts_to_label_are_unsure_and_unlike_each_other():
    clumps = np.repeat(np.arange(30), 10)
    vectors = np.eye(30)[clumps] + np.random.default_rng(0).normal(0, 0.01, (300, 30))
    doubts = np.where(clumps < 5, 0.9, 0.01)
    order = order_to_label(neighbours.centred(vectors), doubts)
    assert sorted(clumps[order[:5]]) == [0, 1, 2, 3, 4]
    assert sorted(order) == list(range(300))


def test_without_doubts_the_first_texts_are_typical_of_the_largest_groups():
    clumps = np.repeat(np.arange(23), [60, 40, 30, *[1] * 20])
    vectors = np.eye(23)[clumps] + np.random.default_rng(0).normal(0, 0.01, (150, 23))
    assert sorted(clumps[order_to_label(neighbours.centred(vectors), np.ones(150))[:3]]) == [
        0,
        1,
        2,
    ]


def test_no_copy_and_no_empty_text_is_to_be_labelled():
    texts = [*TEXTS, *(f"{text.upper()}." for text in TEXTS), "", " "]
    order = plain().fit(texts, FEW + [None] * 302).label_next_
    assert order.max() < 600
    assert sorted(order % 300) == list(range(12, 300))


def test_the_student_keeps_the_doubts_of_its_teacher(monkeypatch):
    teacher = DANClassifier(random_state=0).fit(NEW, TRUTH)
    predict = teacher.predict_proba
    monkeypatch.setattr(teacher, "predict_proba", lambda X: 0.55 * predict(X) + 0.15)
    model = FewShotClassifier(teacher=FrozenEstimator(teacher), random_state=0).fit(TEXTS)
    assert model.confidences_.mean() == pytest.approx(0.7, abs=0.02)
    for texts in (TEXTS, NEW):
        assert model.predict_proba(texts).max(axis=1).mean() == pytest.approx(0.7, abs=0.07)


def test_partial_fit_adds_a_class_without_a_teacher():
    rows = np.flatnonzero(np.not_equal(LABELS, "sky"))
    model = plain().fit(np.take(TEXTS, rows), np.take(FEW, rows))
    model = pickle.loads(pickle.dumps(model)).set_params(teacher=None)
    with pytest.warns(UnusedRowsWarning, match="1 texts have no label"):
        model.partial_fit([*np.delete(TEXTS, rows)[:10], "snow"], ["sky"] * 10 + [None])
    assert model.classes_.tolist() == ["money", "pets", "sky"]
    assert model.score(NEW, TRUTH) > 0.9


def test_a_first_partial_fit_is_a_fit():
    found, expected = plain().partial_fit(TEXTS, FEW), plain().fit(TEXTS, FEW)
    assert_array_equal(found.predict_proba(NEW), expected.predict_proba(NEW))


@pytest.mark.parametrize(
    "model",
    [
        DANClassifier(random_state=0),
        DANClassifier(table(), random_state=0),
        make_pipeline(NgramVectorizer(), CalibratedSVM(random_state=0)),
    ],
    ids=["DAN", "with a table", "TF-IDF"],
)
def test_texts_of_no_known_class_are_unfamiliar(model):
    known = [(text, label) for text, label in zip(TEXTS, LABELS, strict=True) if label != "sky"]
    scores = model.fit(*map(list, zip(*known, strict=True))).score_samples(NEW)
    is_known = np.not_equal(TRUTH, "sky")
    assert roc_auc_score(is_known, scores) > 0.97
    assert np.mean(scores[is_known] < 0.05) < 0.15 < 0.8 < np.mean(scores[~is_known] < 0.05)
    assert_allclose(pickle.loads(pickle.dumps(model)).score_samples(NEW[:1]), scores[:1], atol=1e-6)


def test_compare_scores_the_labelled_rows_and_gives_few_shot_the_others():
    y = [None] * 270 + ["sky", *LABELS[271:]]
    with pytest.warns(UnusedRowsWarning, match="270 rows have no label"):
        scores, best, errors = compare(
            TEXTS,
            y,
            {"few": plain()},
            cv=3,
            groups=range(300),
            return_best=True,
            return_errors=True,
        )
    assert (errors.classes.rows.sum(), errors.suspects.index[0]) == (30, 270)
    assert best.score(NEW, TRUTH) > 0.85
    assert scores.score["few"] > 0.7


def test_copies_of_a_text_get_its_label_and_its_confidence():
    model = plain().fit(TEXTS * 2, FEW + [None] * 300)
    assert_array_equal(*model.confidences_.reshape(2, -1))
    assert_array_equal(*model.transduction_.reshape(2, -1))


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("make", [plain, partial(tiny, PHRASES)])
def test_it_works_when_all_transformers_give_frames(output, make):
    with config_context(transform_output=output):
        assert make().fit(TEXTS[:60], FEW[:60]).score(NEW, TRUTH) > 0.6
