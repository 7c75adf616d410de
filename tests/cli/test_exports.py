"""Exports of labelling tools, surveys and trackers give the labels that they mean."""

import json
from pathlib import Path

import pandas as pd
import pytest

from sklearn_sentemb._cli.targets import read_targets, task_of
from tests.cli.test_jobs import LABELS, TEXTS, frame
from tests.cli.test_real_files import workbook
from tests.cli.test_tables import read, read_path


def targets(sheet, name="y", task=None):
    return read_targets([sheet], name, task or task_of(sheet, [name], False, None))[0]


def column(tmp_path, cells, form="csv"):
    rows = pd.DataFrame({"text": "hi", "y": cells})
    content = rows.to_csv() if form == "csv" else rows.to_json(orient="records", lines=True)
    return read(tmp_path, content, ["text", "y"])


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a, b", {"choices": ["a, b", "c"]}, None], [{"a, b"}, {"a, b", "c"}, set()]),
        ([[{"taxonomy": [["a"], ["b"]]}], [{"taxonomy": [["a"]]}]], [{"a", "b"}, {"a"}]),
        (["a", "b", "a#b", "a#rare"], [{"a"}, {"b"}, {"a", "b"}, {"a", "rare"}]),
        (["C#", "Go", "C##Go", "Go#C#"], [{"C#"}, {"Go"}, {"C#", "Go"}, {"C#", "Go"}]),
        (["C", "C#", "F#", "bug", "bug#7"], ["C", "C#", "F#", "bug", "bug#7"]),
        ([["a"], [], ["b"]], ["a", None, "b"]),
        ([[0], [], [1]], ["0", None, "1"]),
        ([[{"rating": 4.5}], [{"rating": 2}]], [4.5, 2]),
    ],
)
def test_labels_in_a_cell(tmp_path, form, cells, expected):
    assert targets(column(tmp_path, cells, form)) == expected


def test_labels_that_cannot_be_one_class_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Row 3 has several labels"):
        targets(column(tmp_path, [["a"], ["a", "b"]]), task="classification")
    with pytest.raises(ValueError, match=r"the fields \['id', 'name'\].*after a dot"):
        targets(column(tmp_path, [[{"id": 1, "name": "bug"}]], "json"))


@pytest.mark.parametrize("text", ["Q1", "Why did you write?"])
def test_qualtrics_header_rows_are_no_data(tmp_path, text):
    ids = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'
    content = f"Q1,Q2\nWhy did you write?,Which team?\n{ids}\nlate,billing\n"
    with pytest.warns(UserWarning, match="header") as caught:
        assert read(tmp_path, content, [text]).texts(text) == ["late"]
    assert "Qualtrics' header goes on to row 3" in str(caught[-1].message)


def test_a_sheet_of_qualtrics_has_no_row_of_ids(tmp_path):
    rows = [["StartDate", "Q1"], ["Start Date", "Why did you write?"], ["2026", "late"]]
    with pytest.warns(UserWarning, match="to row 2"):
        assert read_path(workbook(tmp_path / "b", rows), ["Q1"]).texts("Q1") == ["late"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_columns_of_one_name_are_one_list_of_tags_also_after_a_command(sentemb, suffix):
    Path("jira.csv").write_text("Labels,Summary,Labels\na,one,b\nb,two,\n,three,\n")
    sentemb(f"dedupe jira.csv --text summary --drop -o out.{suffix}")
    for path in ("jira.csv", f"out.{suffix}"):
        sheet = read_path(path, ["Summary", "labels"])
        assert targets(sheet, "labels") == [{"a", "b"}, {"b"}, set()]
    if suffix == "csv":
        assert Path("out.csv").read_text().startswith('"Labels","Summary","Labels"\n"a","one","b"')


TASKS = [
    {"id": i, "data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [y]}}]}]}
    for i, (text, y) in enumerate(zip(TEXTS, LABELS, strict=True))
]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
@pytest.mark.parametrize("label", ["annotations.result.value", "Annotations.0.result.0.value"])
def test_a_dotted_name_reaches_a_nested_field_in_any_format(sentemb, suffix, label):
    Path("tasks.json").write_text(json.dumps(TASKS))
    sentemb(f"dedupe tasks.json --text data.text --drop -o out.{suffix}")
    sheet = read_path(f"out.{suffix}", ["data.text", label])
    assert (sheet.texts("data.text"), targets(sheet, label)) == (TEXTS, LABELS)


def test_a_model_and_an_index_remember_a_dotted_name(sentemb):
    Path("tasks.json").write_text(json.dumps(TASKS))
    columns = "--text data.text --label annotations.result.value.choices"
    sentemb(f"compare tasks.json {columns} --method tfidf --folds 2 --save model")
    found = frame(sentemb("predict model tasks.json --keep id"))
    assert list(found) == ["id", "data.text", "prediction", "confidence"]
    assert list(found.prediction) == LABELS
    sentemb("search tasks.json --text data.text --save index")
    assert "cat" in frame(sentemb("search tasks.json --index index --query cat"))["data.text"][0]


@pytest.mark.parametrize(
    ("document", "name"),
    [
        ({"a": {"b": [], "c": [{"text": "hi"}], "d": [{"other": 1}]}}, "text"),
        ({"a": [{"b": [{"text": "hi"}]}]}, "text"),
        ({"rows": [{"data": {"text": "hi"}}]}, "data.text"),
        ({"data": {"text": "hi"}}, "data.text"),
        ([{"a.b": "hi", "a": {"b": "no"}}], "a.b"),
        ([{"a": {"b.c": {"D": "hi"}}}], "a.b.c.d"),
    ],
)
def test_rows_and_fields_at_any_depth(tmp_path, document, name):
    assert read(tmp_path, json.dumps(document), [name]).texts(name) == ["hi"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('[{"data": {"text": "hi"}}]', "data.body", "no column 'data.body'"),
        ('[{"data": {"text": "hi"}}]', "data", "one of its fields: data.text"),
        ("Q1,Q2\nhi,ho", "Q1.1", "no column 'Q1.1'. In row 2, 'hi' has no field"),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "text", "train and test"),
        ('{"rows": [{"body": "a"}]}', "text", "no column 'text'.*'body'"),
    ],
)
def test_names_that_reach_nothing_or_too_much(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, [name])
