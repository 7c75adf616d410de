"""A batch refines a model by its share of all the rows."""

import pickle
import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import DANClassifier
from sklearn_sentemb._utils import errors as limits
from tests.samples import tickets, topic_texts

TEXTS, LABELS = topic_texts()


@pytest.fixture(scope="module")
def sst2(data):
    rows = pd.read_csv(data / "classification/sst2_train.tsv.gz", sep="\t", quoting=3)
    return rows.sample(6000, random_state=0)


@pytest.fixture(scope="module")
def stored(sst2):
    return pickle.dumps(DANClassifier(random_state=0).fit(sst2.text[:3800], sst2.label[:3800]))


def accuracy(model, sst2):
    return model.score(sst2.text[4500:], sst2.label[4500:])


def test_a_batch_of_one_class_does_no_harm(sst2, stored):
    model, later = pickle.loads(stored), sst2[3800:4500]
    before, batch = accuracy(model, sst2), later[later.label == later.label.iloc[0]][:50]
    assert accuracy(model.partial_fit(batch.text, batch.label), sst2) > before - 0.015


def test_weights_keep_their_meaning_across_batches(sst2, stored):
    texts, wrong = sst2.text[:1500], np.random.default_rng(0).permutation(sst2.label[:1500])
    light, full = (
        accuracy(pickle.loads(stored).partial_fit(texts, wrong, None, np.full(1500, weight)), sst2)
        for weight in (1e-6, 1)
    )
    assert light == pytest.approx(accuracy(pickle.loads(stored), sst2), abs=0.002)
    assert full < light - 0.02


def test_class_weights_count_row_by_row():
    def odds(class_weight):
        model = DANClassifier(class_weight=class_weight, random_state=0)
        for text, label in zip(TEXTS, LABELS, strict=True):
            model.partial_fit([text], [label])
        return model.predict_proba(["the of and"])[0, list(model.classes_).index("pets")]

    assert odds({"pets": 50}) > odds(None) + 0.05


def test_texts_with_equal_tokens_are_copies():
    exact, disguised = (
        DANClassifier(random_state=0).fit(TEXTS + copies, LABELS * 2).predict_proba(TEXTS)
        for copies in (TEXTS, [f"{text.upper()} " for text in TEXTS])
    )
    assert_array_equal(exact, disguised)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_six_rows_give_no_certainty(sst2):
    rows = pd.concat(
        [group[:n] for n, (_, group) in zip((5, 1), sst2.groupby("label"), strict=True)]
    )
    model = DANClassifier(random_state=0).fit(rows.text, rows.label)
    assert np.mean(model.predict_proba(sst2.text).max(axis=1) > 0.9) < 0.01


@pytest.mark.parametrize(("text", "class_weight"), [("", None), ("cat", {"sky": 0})])
def test_a_batch_that_teaches_nothing_changes_nothing(text, class_weight):
    model = DANClassifier(random_state=0).fit(TEXTS, LABELS).set_params(class_weight=class_weight)
    before = joblib.hash(model)
    assert joblib.hash(model.partial_fit([text], ["sky"])) == before


def test_a_new_label_becomes_a_class():
    model = DANClassifier(random_state=0).fit(TEXTS, LABELS)
    model.partial_fit(["pasta soup", "soup bread", "bread pasta rice"] * 3, ["nosh"] * 9)
    assert model.classes_.tolist() == ["money", "nosh", "pets", "sky"]
    assert model.predict(["pasta bread soup"]).tolist() == ["nosh"]
    assert model.score(TEXTS, LABELS) > 0.95


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_a_tag_that_no_row_has_is_never_set():
    model = DANClassifier(random_state=0).partial_fit(["cat dog"], [[1, 0, 0]])
    assert not model.predict([*TEXTS, ""])[:, 1:].any()


def test_dates_stay_dates():
    days = np.array(["2020-01-01", "2021-01-01", "2022-01-01"] * 20, "datetime64[ns]")
    for y in (days, pd.Series(days)):
        predicted = DANClassifier(random_state=0).fit(TEXTS, y).partial_fit(TEXTS, y).predict(TEXTS)
        assert predicted.dtype == days.dtype
        assert_array_equal(predicted, days)


def test_ctrl_c_at_any_line_leaves_the_old_model_or_the_new():
    content = pickle.dumps(DANClassifier(vector_size=4, random_state=0).fit(TEXTS, LABELS))
    batch = ["cat hamster", "hamster soup"], ["pets", "nosh"]
    probes = [*TEXTS[:3], "hamster soup"]
    old = pickle.loads(content).predict_proba(probes)
    new = pickle.loads(content).partial_fit(*batch).predict_proba(probes)
    watched = "training.py", "branch.py", "estimator.py", "hashing.py"

    def is_interrupted(model, n_lines):
        def trace(frame, event, _):
            nonlocal n_lines
            if event == "line" and (n_lines := n_lines - 1) == 0:
                raise KeyboardInterrupt
            return trace if frame.f_code.co_filename.endswith(watched) else None

        sys.settrace(trace)
        try:
            model.partial_fit(*batch)
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(None)
        return False

    n_lines = 1
    while is_interrupted(model := pickle.loads(content), n_lines):
        found = model.predict_proba(probes)
        assert_allclose(found, old if found.shape == old.shape else new)
        assert len(model.classes_) == found.shape[1]
        n_lines += 2
    assert n_lines > 200


def test_a_fit_with_many_classes_stays_within_the_memory_that_it_asks_for(monkeypatch):
    rng, asked = np.random.default_rng(0), []
    texts = [" ".join(f"w{word}" for word in rng.integers(3000, size=6)) for _ in range(1200)]
    check = limits.check_memory

    def recording_check(n_floats, *args, **kwargs):
        asked.append(4 * n_floats)
        check(n_floats, *args, **kwargs)

    DANClassifier().fit(TEXTS, LABELS)  # Compiling takes memory too.
    monkeypatch.setattr("sklearn_sentemb._dan.update.check_memory", recording_check)
    tracemalloc.start()
    DANClassifier(random_state=0).fit(texts, np.arange(1200) % 400)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(asked) / 2 < peak < max(asked)


def test_a_column_without_cells_gets_its_kind_when_they_come():
    texts, labels = topic_texts(300)
    X, model = pd.DataFrame({"note": texts, "size": 1.5}), DANClassifier(random_state=0)
    model.partial_fit(X[:30].assign(note=np.nan), labels[:30]).partial_fit(X[30:], labels[30:])
    assert model.column_kinds_["note"] == "text"
    assert model.score(X[:30], labels[:30]) > 0.9


def test_a_frames_rows_of_weight_zero_are_no_rows():
    X, y = tickets(200)
    spoilt = pd.concat([X[:50].assign(amount=1e12), X])
    weighted = DANClassifier(random_state=0).fit(spoilt, [*y[:50], *y], [0] * 50 + [1] * 200)
    plain = DANClassifier(random_state=0).fit(X, y)
    np.testing.assert_array_equal(weighted.predict_proba(X), plain.predict_proba(X))
