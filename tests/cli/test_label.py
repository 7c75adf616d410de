"""The labelling loop, from a spreadsheet."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_jobs import COMPARE, frame, write
from tests.meta.test_few_shot import FEW, LABELS, PHRASES, TEXTS
from tests.samples import WITHOUT_PYTORCH, run_python, tiny_bert, topic_texts

TINY = f"--text text --hub-model {tiny_bert()} --cache cache --quiet"


@pytest.mark.parametrize("teacher", ["hybrid", "tuned"])
def test_two_rounds_from_names_to_a_model(sentemb, teacher):
    write("pile.csv", id=range(300), text=TEXTS)
    classes = " ".join(f"'{name}={phrase}'" for name, phrase in PHRASES.items())
    options = f"--text text --hub-model {tiny_bert()} --cache cache --classes {classes}"
    options += f" --teacher {teacher}"
    sentemb(f"label pile.csv {options} -o first.xlsx")
    first = pd.read_excel("first.xlsx", dtype={"label": object})
    assert list(first) == [
        "id",
        "text",
        "label",
        "suggestion",
        "confidence",
        "rank",
        "random_sample",
    ]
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
        ("--save model", "--save needs labels"),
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
    assert {"few-shot", "few-shot-hybrid"} <= set(result.out.split())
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


@pytest.mark.parametrize("cell", ["pets, sky", "Pets; SKY", "pets、sky"])
def test_a_cell_of_several_labels_is_refused(sentemb, cell):
    write("pile.csv", text=TEXTS, label=[*FEW[:-2], "rain, snow", cell])
    assert f"several labels in 'label': {cell}" in sentemb(f"label pile.csv {TINY}", status=1).err


def test_a_named_class_may_list_other_classes(sentemb):
    write("pile.csv", text=TEXTS, label=[*FEW[:-1], "pets, sky"])
    found = frame(sentemb(f"label pile.csv {TINY} --classes pets sky money 'pets, sky'"))
    assert found.suggestion.iloc[-1] == "pets, sky"


def label_by_rank(path, count, truth=LABELS):
    sheet = pd.read_csv(path, dtype={"label": object})
    sheet["label"] = sheet.label.mask(sheet["rank"] <= count, pd.Series(truth))
    sheet.to_csv(path, index=False)
    return sheet


def test_rounds_from_nothing_remember_their_random_rows_and_report_on_them(sentemb):
    write("pile.csv", id=range(300), text=TEXTS)
    assert "most typical rows come first" in sentemb(f"label pile.csv {TINY} -o 1.csv").err
    first = label_by_rank("1.csv", 30)
    is_random = first.random_sample == "yes"
    assert first.suggestion.isna().all()
    assert first.label.nunique() == 3
    assert sorted(first["rank"][is_random]) == list(range(5, 301, 5))

    assert "known once 10 rows" in sentemb(f"label 1.csv {TINY} -o 2.csv --seed 1").err
    second = label_by_rank("2.csv", 40)
    assert second.random_sample.equals(first.random_sample)
    second.sort_values("text").to_csv("2.csv", index=False)
    found = sentemb(f"label 2.csv {TINY} -o 3.csv").err
    assert re.search(r"On 14 random rows .* 100.0% \(95% interval: 78.5% to 100.0%\)", found)
    third = pd.read_csv("3.csv").sort_values("id", ignore_index=True)
    assert list(third.label.dropna().items()) == list(second.label.dropna().items())


def test_rows_that_are_added_later_join_the_random_sample_at_its_rate(sentemb):
    write("pile.csv", text=TEXTS[:200])
    sentemb(f"label pile.csv {TINY} -o 1.csv")
    first = pd.read_csv("1.csv")
    pd.concat([first, pd.DataFrame({"text": TEXTS[200:]})]).to_csv("1.csv", index=False)
    is_random = frame(sentemb(f"label 1.csv {TINY}")).random_sample == "yes"
    assert list(is_random[:200]) == list(first.random_sample == "yes")
    assert is_random[200:].sum() == 20


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnusedRowsWarning")
@pytest.mark.parametrize("n_chosen", [60, 0])
def test_no_model_learns_the_random_rows_that_it_is_scored_on(sentemb, n_chosen):
    """Their labels are wrong, in a way that only learning them by heart would get right."""
    labels = np.array(LABELS, object)
    labels[:21], labels[21 + n_chosen :] = np.random.default_rng(0).permutation(labels[:21]), None
    write("job.csv", text=TEXTS, label=labels, random_sample=["yes"] * 21 + ["no"] * 279)
    compared = sentemb("compare job.csv --text text --label label --method dan --folds 3").err
    for found in (compared, sentemb(f"label job.csv {TINY}").err):
        assert "21 random rows" in found
        assert float(re.search(r"([\d.]+)% \(95%", found)[1]) < 65


def test_naming_a_cluster_labels_its_typical_rows_and_overwrites_nothing(sentemb):
    write("pile.csv", text=[*TEXTS, ""], id=range(301))
    printed = sentemb("cluster pile.csv --text text --method tfidf -o groups.xlsx --plot map.png")
    assert [line.split()[:2] for line in printed.out.splitlines()[1:]] == [
        [n, "100"] for n in "012"
    ]
    with open("map.png", "rb") as picture:
        assert picture.read(4) == b"\x89PNG"
    sheet = pd.read_excel("groups.xlsx", dtype={"cluster_name": object})
    assert list(sheet) == ["text", "id", "cluster", "keywords", "typical", "cluster_name"]
    assert sheet.cluster.isna().tolist() == [False] * 300 + [True]
    sheet.loc[:1, "cluster_name"] = LABELS[:2]
    typical = sheet.index[sheet.typical.notna() & sheet.cluster.isin(sheet.cluster[:2])]
    sheet["label"] = pd.Series({typical[0]: "sky"}, dtype=object)
    sheet.to_excel("groups.xlsx", index=False)
    sentemb(f"label groups.xlsx {TINY} -o next.csv")
    found = pd.read_csv("next.csv")
    expected = {row: LABELS[row] for row in typical} | {typical[0]: "sky"}
    assert len(typical) == 10
    assert found.label.dropna().to_dict() == expected
    assert found.cluster_name.isna().all()


def test_a_cluster_with_two_names_is_refused(sentemb):
    texts, _ = topic_texts(3)
    write("pile.csv", text=texts, cluster=[0] * 3, typical=[1, 2, 3], cluster_name=["a", "A", "b"])
    assert "named 'a', and in row 4 'b'" in sentemb(f"label pile.csv {TINY}", status=1).err


def test_a_users_own_columns_are_not_taken_for_an_earlier_rounds(sentemb):
    write("pile.csv", text=TEXTS[:2], suggestion=["a", "b"], confidence=[1, 2], rank=["gold", ""])
    found = frame(sentemb(f"label pile.csv {TINY}"))
    assert list(found.input_suggestion) == ["a", "b"]


def test_typed_labels_are_neither_overwritten_nor_overlooked(sentemb):
    write("pile.csv", text=TEXTS)
    sentemb(f"label pile.csv {TINY} -o 1.csv")
    sentemb(f"label pile.csv {TINY} -o 1.csv")
    sheet = label_by_rank("1.csv", 30)
    for command in (f"label pile.csv {TINY}", "cluster pile.csv --text text --method tfidf"):
        assert "for 30 texts" in sentemb(f"{command} -o 1.csv", status=1).err
    assert pd.read_csv("1.csv").label.count() == 30
    sheet.rename(columns={"label": "team"}).to_csv("2.csv", index=False)
    assert "Name its labels with --label" in sentemb(f"label 2.csv {TINY}", status=1).err


def test_corrected_labels_are_not_overwritten(sentemb):
    write("pile.csv", text=TEXTS, label=FEW)
    write("1.csv", text=TEXTS, label=[label and label.upper() for label in FEW])
    sentemb(f"label pile.csv {TINY} -o 1.csv")
    write("1.csv", text=TEXTS, label=["corrected", *FEW[1:]])
    assert "for 1 texts" in sentemb(f"label pile.csv {TINY} -o 1.csv", status=1).err
    assert pd.read_csv("1.csv").label[0] == "corrected"


def test_a_round_needs_no_pytorch(tmp_path):
    write(tmp_path / "pile.csv", text=TEXTS, label=FEW)
    code = f"""{WITHOUT_PYTORCH}
import os
from sklearn_sentemb._cli.main import main
os.chdir(sys.argv[1])
sys.exit(main(sys.argv[2:]))
"""
    line = f"label pile.csv {TINY} -o out.csv --save model"
    assert "A model has suggested labels" in run_python(code, tmp_path, *line.split())
