"""The command's model files in Python, and as ONNX."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV

from sklearn_sentemb import DANClassifier, SavedModel, load
from sklearn_sentemb.evaluation import drift_report
from tests.samples import tickets, topic_texts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
SAVE = "--folds 2 --save model.skops"


@pytest.fixture
def frame(files):
    X, y = tickets(90)
    X = X.assign(title=topic_texts(90)[0], team=np.where(y == y[0], "a", "b"), id=range(90))
    X.loc[::7, ["title", "price"]] = None
    X.to_csv("tickets.csv", index=False)
    return pd.read_csv("tickets.csv")


@pytest.mark.parametrize(
    "options",
    [
        "--method dan",
        "--method dan --join TITLE",
        "--method dan --join title --feature price --feature channel",
        "--method tfidf --feature price",
        "--method tfidf --text title",
    ],
)
def test_it_takes_the_users_columns_as_the_command_does(options, frame, sentemb):
    sentemb(f"compare tickets.csv --text body --label team {options} {SAVE}")
    sentemb("predict model.skops tickets.csv --probabilities -o out.csv")
    expected, model = pd.read_csv("out.csv").filter(like="probability_"), load(Path("model.skops"))
    records = frame.to_dict("records")
    shouting = frame.iloc[:, ::-1].rename(columns=str.upper)
    for X in (frame, records, frame.to_dict("list"), shouting):
        assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    filled = {name: records[0][name] for name in model.columns if pd.notna(records[0][name])}
    assert_allclose(model.predict_proba([filled]), expected[:1], atol=1e-6)
    mixed = [records[0], {name.upper(): cell for name, cell in records[1].items()}]
    assert_allclose(model.predict_proba(mixed), expected[:2], atol=1e-6)
    with pytest.raises(ValueError, match="one record in a list"):
        model.predict(records[0])
    assert model.score(frame, frame.team) > 0.5
    with pytest.raises(ValueError, match="no column 'body'"):
        model.predict(frame.rename(columns={"body": "bdy"}).to_dict("records"))


def test_it_works_as_an_estimator(frame, sentemb):
    sentemb(f"compare tickets.csv --text body --label team --method dan --portable {SAVE}")
    expected = (model := load("model.skops")).predict_proba(frame)
    assert is_classifier(model)
    assert model.predict(list(frame.body)).tolist() == model.predict(frame).tolist()
    assert not drift_report(model, frame[:40], reference=frame[40:]).has_drifted
    assert GridSearchCV(model, {"epochs": [1, 3]}, cv=2).fit(frame, frame.team).best_score_ > 0.4
    assert model.shrink(0.1).predict(frame[:2]).shape == (2,)
    joblib.dump(model, "again.joblib")
    skops.io.dump(model, "again.skops")
    for again in (
        pickle.loads(pickle.dumps(model)),
        load("again.skops"),
        load("again.joblib", trust_pickle=True),
    ):
        assert type(again) is SavedModel
        assert_allclose(again.predict_proba(frame), expected)
    assert model.partial_fit(frame[:3], ["c"] * 3) is model
    assert model.classes_.tolist() == ["a", "b", "c"]


def test_tags_have_their_names(frame, sentemb):
    frame.assign(tags=frame.team + ", " + frame.channel).to_csv("tags.csv", index=False)
    tags = "--label tags --task multilabel"
    sentemb(f"compare tags.csv --text body {tags} --method dan --portable {SAVE}")
    names = sorted({*frame.team, *frame.channel})
    model = load("model.skops")
    assert model.classes_.tolist() == names
    model.threshold_ = 0
    assert model.predict(frame).all()
    pytest.importorskip("onnx")
    sentemb("export model.skops portable --dtype int8")
    assert json.loads(Path("portable/classes.json").read_text()) == names


def test_only_what_the_command_trusts_is_opened(files):
    joblib.dump(model := DANClassifier().fit(*topic_texts()), "model.joblib")
    skops.io.dump(model, "plain.skops")
    skops.io.dump(model.set_params(tokenizer=topic_texts), "code.skops")
    assert type(load("plain.skops")) is DANClassifier
    for name in ("model.joblib", "code.skops"):
        with pytest.raises(ValueError, match="trust_pickle=True"):
            load(name)
        assert type(load(name, trust_pickle=True)) is DANClassifier


def test_portable_tries_and_saves_only_what_can_be_exported(sentemb):
    compare = f"compare data.csv --text review --label topic {SAVE}"
    printed = sentemb(f"{compare} --offline --portable").out
    assert {line.split()[0] for line in printed.splitlines()[1:3]} == {"dan", "tfidf"}
    assert load("model.skops").tokenizer == "wordpiece"
    assert "Those that are: dan" in sentemb(f"{compare} --method sif --portable", status=1).err
    assert "no word vectors" in sentemb(f"{compare} --vectors table.vec --portable", status=1).err
    pytest.importorskip("onnx")
    sentemb(f"{compare} --method tfidf")
    assert "--portable" in sentemb("export model.skops portable", status=1).err
    assert not Path("portable").exists()
