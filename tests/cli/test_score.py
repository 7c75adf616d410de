"""Scoring a saved model, with labels and without."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_jobs import write
from tests.samples import tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(600)
NEW, TRUTH = topic_texts(300, seed=1)
IS_KNOWN, IS_NEW = np.not_equal(LABELS, "sky"), np.equal(TRUTH, "sky")
SAVE = "compare job.csv --text text --label y --folds 2 --quiet --save model --method"


@pytest.fixture
def model(sentemb):
    pd.DataFrame({"text": TEXTS, "y": LABELS})[IS_KNOWN].to_csv("job.csv", index=False)
    sentemb(
        f"label job.csv --text text --label y -o out.csv --save model --hub-model {tiny_bert()}"
    )


@pytest.mark.usefixtures("model")
def test_with_labels_it_gives_the_metrics_and_the_errors_by_class(sentemb):
    labels = [f" {label.upper()}" for label in TRUTH[:150]] + [""] * 150
    write("month.csv", Y=labels, text=NEW)
    result = sentemb("score model month.csv --errors wrong.csv")
    lines = [line.split() for line in result.out.splitlines()]
    assert "On the 150 rows" in result.out
    assert "accuracy: 66.7% (95% interval: 58.8% to 73.7%)" in result.out
    assert ["SKY", "0.000", "0.000", "50"] in lines
    assert "lacks these labels" in result.err
    assert list(pd.read_csv("wrong.csv").row - 1) == list(np.flatnonzero(IS_NEW[:150]))


@pytest.mark.usefixtures("model")
def test_macro_f1_is_the_mean_over_the_classes_that_the_rows_have(sentemb):
    write("month.csv", text=["cat dog paw"] * 9 + ["bank loan tax"], y=["pets"] * 10)
    assert f"macro-F1: {2 * 0.9 / 1.9:.1%}" in sentemb("score model month.csv").out


@pytest.mark.usefixtures("model")
def test_without_labels_it_reports_drift(sentemb):
    write("same.csv", text=np.array(NEW)[~IS_NEW])
    assert "no change beyond chance" in sentemb("score model same.csv").out
    write("month.csv", id=range(300), text=NEW, y=[""] * 300)
    printed = sentemb("score model month.csv --unfamiliar odd.csv").out
    assert "have changed beyond chance" in printed
    assert "rain" in printed
    assert IS_NEW[pd.read_csv("odd.csv").id].mean() > 0.8


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"body": NEW}, "", "no column 'text'"),
        ({"text": NEW[:5] * 20}, "", "at least 20 distinct rows, but there are 5"),
        ({"id": range(90), "text": NEW[:10] + [""] * 80}, "", "90 rows are the same: empty"),
        ({"text": NEW}, "--errors wrong.csv", "--errors needs labels"),
        ({"text": NEW}, "--errors a.csv --unfamiliar a.csv", "for something else"),
        ({"text": NEW}, "--label team", "no column 'team'"),
    ],
)
def test_refusals(sentemb, columns, options, message):
    write("month.csv", **columns)
    assert message in sentemb(f"score model month.csv {options}", status=1).err


def test_tags_that_the_model_lacks_count_as_missed(sentemb):
    write("job.csv", text=TEXTS, y=[f"{label}, any" for label in LABELS])
    sentemb(f"{SAVE} dan --task multilabel")
    write("month.csv", text=NEW, y=[f"{label.title()}; any; new" for label in TRUTH])
    printed = sentemb("score model month.csv").out
    assert "micro-F1: 80.0%" in printed
    assert ["new", "0.000", "0.000", "300"] in [line.split() for line in printed.splitlines()]
    write("month.csv", text=NEW, y=[f"{label}, any" for label in TRUTH[:30]] + [""] * 270)
    assert "On the 30 rows" in sentemb("score model month.csv").out


def test_a_model_without_a_summary_is_scored_and_compared_with_a_reference(sentemb):
    amounts = {"pets": 1.5, "money": 10.5, "sky": 20.5}
    write("job.csv", text=TEXTS, y=list(map(amounts.get, LABELS)))
    sentemb(f"{SAVE} tfidf")
    write("month.csv", text=NEW, y=list(map(amounts.get, TRUTH)))
    assert "R²: 0.9" in sentemb("score model month.csv").out
    write("sky.csv", text=np.array(NEW)[IS_NEW])
    assert "that is --reference" in sentemb("score model sky.csv", status=1).err
    assert "Predictions that have changed" in sentemb("score model sky.csv --reference job.csv").out
