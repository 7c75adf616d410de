from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from sklearn_sentemb._cli.model_file import load_model
from sklearn_sentemb._cli.sheets import reader
from tests.samples import tickets

FEATURES = "--feature subject --feature channel --feature amount --feature sent --feature ticket"
COMPARE = f"compare train.csv --text body --label late {FEATURES} --folds 2 --quiet"


@pytest.fixture(autouse=True)
def frames(files):
    for name, seed in (("train", 0), ("new", 1)):
        frame, late = tickets(seed=seed)
        frame.assign(late=late).to_csv(f"{name}.csv", index=False)


@pytest.mark.filterwarnings("default::sklearn_sentemb.exceptions.ColumnWarning")
@pytest.mark.parametrize("method", ["dan", "tfidf"])
def test_a_saved_model_remembers_its_features(sentemb, method):
    printed = sentemb(f"{COMPARE} --method {method} --save model.skops --suspects doubt.csv")
    assert "channel (category), amount (number), sent (date), ticket (id)" in printed.err
    assert load_model("model.skops", False).feature_columns[:2] == ["subject", "channel"]
    sentemb("predict model.skops new.csv --explain -o out.csv")
    out = pd.read_csv("out.csv")
    assert (out.prediction == out.late).mean() > 0.85
    assert out.words.notna().mean() > 0.5

    new = pd.read_csv("new.csv", parse_dates=["sent"]).rename(columns=str.upper)
    new.to_csv("german.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False)
    new.to_excel("new.xlsx", index=False)
    new.to_parquet("new.parquet")
    for file in ("german.csv", "new.xlsx", "new.parquet"):
        printed = sentemb(f"predict model.skops {file} --keep late --keep AMOUNT -o same.csv")
        assert ("'amount', 800 of 800 cells" in printed.err) == (file == "german.csv")
        assert pd.read_csv("same.csv").confidence.tolist() == out.confidence.tolist()
    new.drop(columns="CHANNEL").to_csv("less.csv")
    assert "channel" in sentemb("predict model.skops less.csv", status=1).err


def test_a_test_file_has_the_features_too(sentemb):
    scores = sentemb(f"{COMPARE} --method dan --test new.csv").out.splitlines()
    assert float(scores[1].split()[1]) > 0.85


def test_the_label_is_no_feature_and_pairs_have_none(sentemb):
    assert "'LATE' cannot be" in sentemb(f"{COMPARE} --feature LATE", status=1).err
    assert "one --text" in sentemb(f"{COMPARE} --text vip", status=1).err


def test_a_saved_model_keeps_to_its_size(sentemb):
    sentemb(f"{COMPARE} --method dan --save model.skops --max-megabytes 0.1")
    assert Path("model.skops").stat().st_size <= 100_000
    sentemb("predict model.skops new.csv -o out.csv")
    assert pd.read_csv("out.csv").eval("prediction == late").mean() > 0.8
    embed = "embed new.csv --text body --method sif -o rows.npy --max-megabytes 0.03"
    assert "needs --save" in sentemb(embed, status=1).err
    assert "over --max-megabytes" in sentemb(f"{embed} --save large.skops", status=1).err
    assert not Path("large.skops").exists()


@pytest.mark.parametrize("method", ["dan", "tfidf"])
def test_python_calls_a_saved_model_with_the_files_own_columns(sentemb, method):
    columns = "--text BODY --join Subject --feature Amount --feature channel --label late"
    sentemb(f"compare train.csv {columns} --method {method} --folds 2 --save model")
    sentemb("predict model new.csv --explain --jobs 1 -o out.csv")
    new, out = pd.read_csv("new.csv"), pd.read_csv("out.csv")
    found = load_model("model", False).estimator.predict_proba(new).max(axis=1)
    assert found == pytest.approx(out.confidence, abs=1e-6)

    new.rename(columns={"body": "message"}).to_csv("renamed.csv", index=False)
    sentemb("predict model renamed.csv --text message -o same.csv")
    assert pd.read_csv("same.csv").confidence.equals(out.confidence)


def test_the_printed_score_is_that_of_the_saved_model(sentemb, monkeypatch):
    monkeypatch.setattr("sklearn_sentemb.evaluation._compare.baseline", lambda data: Ridge())
    line = f"{COMPARE} --method dan --test new.csv --scoring neg_log_loss --save model"
    printed = sentemb(f"{line} --max-megabytes 0.1")
    new, model = pd.read_csv("new.csv"), load_model("model", False).estimator
    score = f"{-log_loss(new.late, model.predict_proba(new)):.4f}"
    assert printed.out.splitlines()[1].split()[1] == score
    assert f"Saved dan (neg_log_loss {score})" in printed.err
    assert score not in sentemb(line).out
    refusal = sentemb(f"{line} --max-megabytes 0.021", status=1).err
    assert "--max-megabytes 0.021 is too little" in refusal


@pytest.mark.filterwarnings("default::sklearn_sentemb.exceptions.ColumnWarning")
def test_each_column_that_does_not_fit_is_named_once(sentemb, monkeypatch):
    rows = pd.read_csv("train.csv").eval("q1 = amount").eval("q2 = amount * 2")
    rows.to_csv("train.csv")
    columns = "--text body --feature q1 --feature q2 --label late"
    sentemb(f"compare train.csv {columns} --method tfidf --folds 2 --save model")
    rows.assign(q1=rows.q1.map("about {}".format), q2=rows.q2.map("over {}".format)).to_csv(
        "new.csv"
    )
    monkeypatch.setattr(reader, "_BATCH_ROWS", 400)
    warned = sentemb("predict model new.csv --explain").err.splitlines()
    assert [line.split("'")[1] for line in warned] == ["q1", "q2"]
