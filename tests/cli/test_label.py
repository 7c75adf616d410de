"""The labelling loop, from a spreadsheet."""

import pandas as pd
import pytest

from tests.cli.test_jobs import COMPARE, frame, write
from tests.meta.test_few_shot import FEW, LABELS, PHRASES, TEXTS
from tests.samples import tiny_bert


def test_two_rounds_from_names_to_a_model(sentemb):
    write("pile.csv", id=range(300), text=TEXTS)
    classes = " ".join(f"'{name}={phrase}'" for name, phrase in PHRASES.items())
    options = f"--text text --hub-model {tiny_bert()} --cache cache --classes {classes}"
    sentemb(f"label pile.csv {options} -o first.xlsx")
    first = pd.read_excel("first.xlsx", dtype={"label": object})
    assert list(first) == ["id", "text", "label", "suggestion", "confidence", "rank"]
    assert sorted(first["rank"]) == list(range(1, 301))
    assert (first.suggestion == LABELS).mean() > 0.85

    asked = first["rank"] <= 12
    first.loc[asked, "label"] = pd.Series(LABELS)[asked].str.upper()
    first.to_excel("first.xlsx", index=False)
    sentemb(f"label first.xlsx {options} --label label -o second.csv --save model")
    second = pd.read_csv("second.csv")
    assert list(second) == list(first)
    assert list(second.label[asked]) == list(second.suggestion[asked]) == list(first.label[asked])
    assert second["rank"].isna().equals(asked)
    found = frame(sentemb("predict model pile.csv --explain"))
    assert (found.prediction.str.lower() == LABELS).mean() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give --label"),
        ("--classes 0 1", "tells the teacher nothing"),
        ("--classes spam", "2 classes"),
    ],
)
def test_refusals(sentemb, options, message):
    assert message in sentemb(f"label data.csv --text review {options}", status=1).err


@pytest.mark.filterwarnings("default::sklearn_sentemb.exceptions.SentembWarning")
def test_compare_takes_a_partly_labelled_column(sentemb):
    write("job.csv", text=TEXTS, y=FEW)
    result = sentemb(f"compare job.csv --text text --label y --folds 2 --hub-model {tiny_bert()}")
    assert "few-shot" in result.out
    assert "failed" not in result.out
    assert "288 rows have no label" in result.err


def test_predict_abstains_on_unfamiliar_texts(sentemb):
    known = [label != "sky" for label in LABELS]
    pd.DataFrame({"text": TEXTS, "y": LABELS})[known].to_csv("job.csv")
    sentemb(COMPARE)
    write("new.csv", text=[TEXTS[0], "rain cloud wind"])
    found = frame(sentemb("predict model new.csv --familiarity 0.02"))
    assert list(found.prediction) == ["pets", ""]
    assert found.familiarity[1] < 0.02
    assert found.best_guess[1] in ("pets", "money")


def test_a_partly_filled_label_column_is_used_and_empty_texts_get_nothing(sentemb):
    write("pile.csv", id=range(302), text=[*TEXTS, "", " "], Label=[*FEW, None, None])
    result = sentemb(f"label pile.csv --text text --hub-model {tiny_bert()} -o out.csv")
    assert "The labels in 'Label' are taken as given" in result.err
    found = pd.read_csv("out.csv")
    assert found.suggestion[found.Label.notna()].equals(found.Label.dropna())
    assert found[["suggestion", "confidence", "rank"]].tail(2).isna().all(axis=None)
    assert sorted(found["rank"].dropna()) == list(range(1, 289))


@pytest.mark.parametrize(("labels", "classes"), [(LABELS, "pets"), (FEW, "spam")])
def test_a_label_column_that_is_not_used_is_named(sentemb, labels, classes):
    write("pile.csv", text=TEXTS, label=labels)
    result = sentemb(f"label pile.csv --text text --classes {classes}", status=1)
    assert "The column 'label' is not used" in result.err
