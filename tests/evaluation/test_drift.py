import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import (
    CalibratedSVM,
    CascadeClassifier,
    DANClassifier,
    DANRegressor,
    FewShotClassifier,
    FrameVectorizer,
    HybridClassifier,
    MeanEmbedder,
    NgramVectorizer,
)
from sklearn_sentemb.evaluation import drift_report
from tests.samples import table, topic_texts


def month(n_rows, seed, n_new=0):
    """Texts of two topics in random shares, and then some of a third."""
    texts, labels = map(np.array, topic_texts(6 * n_rows, seed))
    known = np.random.default_rng(seed).permutation(np.flatnonzero(labels != "sky"))
    rows = np.append(known[: n_rows - n_new], np.flatnonzero(labels == "sky")[:n_new])
    return texts[rows].tolist(), labels[rows]


def orders(n_rows, seed):
    rng, (texts, labels) = np.random.default_rng(seed), month(n_rows, seed)
    start = pd.Timestamp("2026-01-01") + pd.Timedelta(days=30 * seed)
    columns = {
        "body": texts,
        "price": rng.lognormal(3, 1, n_rows),
        "channel": rng.choice(["chat", "mail", "phone"], n_rows),
        "day": start + pd.to_timedelta(rng.integers(30, size=n_rows), "D"),
    }
    return pd.DataFrame(columns), labels


@pytest.fixture(scope="module")
def dan():
    return DANClassifier(random_state=0).fit(*month(600, 0))


@pytest.mark.parametrize(
    "model",
    [
        DANClassifier(random_state=0),
        HybridClassifier(MeanEmbedder(table()), random_state=0),
        FewShotClassifier(teacher=DANClassifier(), random_state=0),
        CascadeClassifier(slow=DANClassifier(), random_state=0),
        make_pipeline(NgramVectorizer(), CalibratedSVM(random_state=0)),
        make_pipeline(FunctionTransformer(list), DANClassifier(random_state=0)),
    ],
    ids=["DAN", "hybrid", "few-shot", "cascade", "TF-IDF", "pipeline"],
)
def test_a_new_topic_is_reported_with_its_rows(model):
    model = pickle.loads(pickle.dumps(model.fit(*month(600, 0))))
    assert not drift_report(model, month(400, 1)[0]).has_drifted
    report = drift_report(model, month(400, 1, n_new=80)[0])
    assert report.has_drifted
    assert report.expected_share < 0.1 < 0.18 < report.unfamiliar_share
    assert np.isin(np.arange(320, 400), np.concatenate(list(report.clusters.rows))).mean() > 0.9
    assert "rain" in str(report)


def test_false_alarms_are_rare_however_the_rows_repeat_or_are_sorted(dan):
    months = [month(200, seed)[0] for seed in range(1, 21)]
    reports = [drift_report(dan, texts) for texts in months]
    assert sum(report.has_drifted for report in reports) <= 2
    again = drift_report(dan, sorted(months[0] * 7))
    assert again.n_rows == reports[0].n_rows
    pd.testing.assert_frame_equal(again.predictions, reports[0].predictions)


def test_a_change_in_the_classes_is_named(dan):
    texts, labels = month(400, 1)
    report = drift_report(dan, np.array(texts)[(labels == "pets") | (np.arange(400) < 100)])
    assert report.has_drifted
    assert report.predictions.loc["pets"].tolist() == pytest.approx([0.5, 0.8, 0], abs=0.06)


@pytest.mark.parametrize(
    "model",
    [
        DANClassifier(random_state=0),
        make_pipeline(FrameVectorizer(), CalibratedSVM(random_state=0)),
    ],
    ids=["DAN", "TF-IDF"],
)
def test_each_broken_column_is_named_and_later_dates_are_no_drift(model):
    model.fit(*orders(600, 0))
    X = orders(300, 1)[0]
    assert not drift_report(model, X).has_drifted
    broken = {
        "price": (X.price * 100, "very high"),
        "channel": (X.channel.replace("phone", "app"), "new or rare values, such as app"),
        "body": (X.body.mask(X.index < 60), "new or rare values, such as empty"),
    }
    for name, (cells, value) in broken.items():
        columns = drift_report(model, X.assign(**{name: cells})).columns
        assert columns.value[columns.p_value < 0.01].to_dict() == {name: value}
    with pytest.raises(ValueError, match=r"lacks its columns \['price'\]"):
        drift_report(model, X.drop(columns="price"))


def test_numbers_are_compared_in_their_own_unit():
    texts, labels = month(600, 0)
    model = DANRegressor(random_state=0).fit(texts, np.where(labels == "pets", 1000, 2000))
    texts, labels = month(400, 1)
    assert not drift_report(model, texts).has_drifted
    found = drift_report(model, np.array(texts)[labels == "pets"]).predictions
    assert found.loc[0].tolist() == pytest.approx([1500, 1000, 0], abs=60)
    assert drift_report(model, month(400, 1, n_new=80)[0]).unfamiliar_share > 0.18


def test_what_partial_fit_has_taught_is_no_longer_new(dan):
    texts, labels = month(200, 2, n_new=200)
    model = pickle.loads(pickle.dumps(dan)).partial_fit(texts, labels)
    report = drift_report(model, month(400, 1, n_new=100)[0])
    assert report.predictions.expected["sky"] == pytest.approx(0.25, abs=0.01)
    assert min(*report.predictions.p_value, *report.words.p_value) > 0.05


def test_any_model_takes_a_reference():
    model = make_pipeline(NgramVectorizer(), LogisticRegression()).fit(*month(600, 0))
    with pytest.raises(ValueError, match="keeps no summary"):
        drift_report(model, month(400, 1)[0])
    reference = month(400, 2)[0]
    pairs = ((month(400, seed)[0], month(400, seed + 100)[0]) for seed in range(1, 21))
    assert sum(drift_report(model, one, reference=other).has_drifted for one, other in pairs) <= 2
    report = drift_report(model, month(400, 1, n_new=80)[0], reference=reference)
    assert report.has_drifted
    assert "rain" in report.words.index


def test_a_text_cannot_steer_the_terminal(dan):
    texts = [f"\x1b[2J\nrain {number} 下雨" for number in range(50)]
    printed = str(drift_report(dan, texts))
    assert "[2J rain" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(("text", "value"), [("", "empty"), ("ERROR 500", "ERROR 500")])
def test_a_flood_of_one_text_is_drift_unless_training_had_it_too(dan, text, value):
    (texts, labels), flooded = month(600, 0), month(300, 1)[0] + [text] * 100
    report = drift_report(dan, flooded)
    assert report.has_drifted
    assert report.columns.loc["(whole row)", ["value", "found"]].tolist() == [value, 0.25]
    for model in (DANClassifier(), FewShotClassifier(teacher=DANClassifier())):
        model.set_params(random_state=0).fit(texts + [text] * 200, [*labels, *["pets"] * 200])
        assert not drift_report(model, flooded).has_drifted
