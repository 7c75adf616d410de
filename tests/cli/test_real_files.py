"""Files as other programs save them, and sheets that those programs can use again."""

import io
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sklearn_sentemb import DANClassifier
from sklearn_sentemb._cli.model_file import ModelFile
from tests.cli.test_jobs import COMPARE, LABELS, TEXTS, frame, write
from tests.cli.test_tables import FRAME, read, read_path
from tests.samples import TOPICS

pytestmark = pytest.mark.filterwarnings("ignore:The file was read")


def workbook(path, rows, merged=(), rewrite=lambda name, content: (name, content)):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(*rewrite(name, source.read(name)))
    return path


def replacing(*pairs):
    def rewrite(name, content):
        for old, new in pairs:
            name, content = name.replace(old, new), content.replace(old.encode(), new.encode())
        return name, content

    return rewrite


@pytest.mark.parametrize(
    "rewrite",
    [
        replacing(),
        replacing(('<fills count="2">', "<fills><fill/>"), ('theme="1"', 'rgb="#FF0000"')),
        replacing(("workbook.xml", "workbook2.xml")),
        replacing(
            ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml")
        ),
    ],
    ids=["plain", "styles", "renamed", "strict"],
)
def test_a_workbook_reads_as_it_looks(tmp_path, rewrite):
    rows = [["label", "text"], ["a", "late_x000D_\nno reply"], [None, "two"], ["#N/A", "three"]]
    sheet = read_path(workbook(tmp_path / "b", rows, ["A2:A3"], rewrite), ["text", "label"])
    assert sheet.texts("text") == ["late\r\nno reply", "two", "three"]
    assert sheet.texts("label") == ["a", "a", ""]


def test_cells_that_are_merged_for_the_layout_add_no_rows(tmp_path):
    rows = [["text", "label"], [], ["tall", "a"], [], ["next", "b"]]
    path = workbook(tmp_path / "b", rows, ["A1:A2", "B1:B2", "A3:A4", "B3:B4"])
    with pytest.warns(UserWarning, match="blank rows"):
        assert read_path(path, ["text"]).texts("text") == ["tall", "next"]


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("indent", [None, 2])
def test_every_json_layout_of_pandas(tmp_path, orient, indent):
    content = FRAME.to_json(orient=orient, indent=indent)
    assert read(tmp_path, content).texts("text") == list(FRAME.text)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (json.dumps({"data": [{"text": "hi"}, {"text": "ho"}]}, indent=1), ["hi", "ho"]),
        ('{"text": ["hi", "ho"], "id": [1, 2]}', ["hi", "ho"]),
        ('{"text": "hi", "replies": [{"text": "ho"}]}', ["hi"]),
        ('{"text": "hi"}\n{"Text": "ho"}', ["hi", "ho"]),
        ('{"text": "hi", "Text": "no"}\n{"text": "ho"}', ["hi", "ho"]),
        ('id,text\n1,"the \\"new\\" app, again"', ['the "new" app, again']),
        ('id,text\n1,"C:\\"\n2,a\\b', ["C:\\", "a\\b"]),
        ("good film __label__pos\nbad film __label__neg", ["good film", "bad film"]),
        (
            ("text\n" + "a\n" * 7 + "これは日本語です").encode("iso2022_jp"),
            [*"a" * 7, "これは日本語です"],
        ),
    ],
)
def test_texts_in_other_layouts(tmp_path, content, texts):
    assert read(tmp_path, content, ["text"]).texts("text") == texts


def test_json_in_no_layout_names_the_layouts(tmp_path):
    with pytest.raises(ValueError, match=r"row 2 is no JSON object.*an object for each row"):
        read(tmp_path, '[{"text": "hi"}, 3]')


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("__label__a,__label__b good film", '["a", "b"]'),
        ("__label__1,000 good film", "1,000"),
        ("__label__a,b good film", "a,b"),
        ("__label__a, good film", "a"),
    ],
)
def test_no_fasttext_label_leaks_into_the_text(tmp_path, line, label):
    sheet = read(tmp_path, line, ["text", "label"])
    assert (sheet.texts("label"), sheet.texts("text")) == ([label], ["good film"])


def test_a_folder_of_parquet_parts_is_read_in_order(tmp_path):
    for part in range(12):
        (folder := tmp_path / f"t.parquet/year={2020 + part // 11}").mkdir(
            parents=True, exist_ok=True
        )
        pd.DataFrame({"text": [str(part) if part else None]}).to_parquet(
            folder / f"part.{part}.parquet"
        )
    (tmp_path / "t.parquet/_SUCCESS").touch()
    sheet = read_path(tmp_path / "t.parquet", ["text", "year"])
    assert sheet.texts("text") == ["", *map(str, range(1, 12))]
    assert sheet.texts("year") == ["2020"] * 11 + ["2021"]
    (tmp_path / "t.parquet/notes.csv").write_text("text\nhi")
    with pytest.raises(ValueError, match=r"notes\.csv is no Parquet file"):
        read_path(tmp_path / "t.parquet", ["text"])


def test_the_names_of_parquet_folders_stay_texts(tmp_path):
    (folder := tmp_path / "zip=007/town=St%20Ives/tag=__HIVE_DEFAULT_PARTITION__").mkdir(
        parents=True
    )
    pd.DataFrame({"text": ["hi"]}).to_parquet(folder / "0.parquet")
    sheet = read_path(tmp_path, ["text", "zip", "town", "tag"])
    assert list(map(sheet.texts, ["zip", "town", "tag"])) == [["007"], ["St Ives"], [""]]


def test_kept_parquet_columns_lose_nothing(sentemb):
    given = pd.DataFrame(
        {"text": ["cat", "tax"], "month": pd.period_range("2020-01", "2020-02", freq="M")}
    )
    given["rank"] = pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True)
    columns = pa.table(given).append_column("time", pa.array([1, 2], pa.time64("ns")))
    columns = columns.append_column("far", pa.array([0, 3 * 10**14], pa.timestamp("ms")))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 1, 2)))
    pq.write_table(columns := columns.append_column("tensor", tensors), "rows.parquet")
    sentemb("dedupe rows.parquet --text text --drop -o out.parquet")
    assert pq.read_table("out.parquet").equals(pq.read_table("rows.parquet"))
    first, second = frame(sentemb("dedupe rows.parquet --text text")).itertuples()
    assert (first.month, first.time) == ("2020-01", "00:00:00.000000001")
    assert second.far.startswith("11476-")


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_every_text_comes_back_as_it_was(sentemb, suffix):
    texts = ["=1+1", "很好吃 café", "a\r\nb\x07", "not_x000D_escaped", "007"]
    pd.DataFrame({"text": texts, "amount": [1.5, None, 3, 4, 5]}).to_parquet("rows.parquet")
    sentemb(f"dedupe rows.parquet --text text -o out.{suffix}")
    sheet = read_path(f"out.{suffix}", ["text", "amount"])
    assert (sheet.texts("text"), sheet.texts("amount")) == (texts, ["1.5", "", "3", "4", "5"])


@pytest.mark.parametrize("form", ["[1, 0, 0]", "[1. 0. 0.]", "columns"])
def test_tags_as_places_or_as_columns(sentemb, form):
    tags = pd.get_dummies(LABELS, dtype=int)
    if form == "columns":
        tags.replace({"sky": {1: "x", 0: ""}}).assign(text=TEXTS).to_csv("job.csv", index=False)
        sentemb(COMPARE.replace("--label y", "--label money --label pets --label sky"))
    else:
        rows = tags.to_numpy().tolist() if "," in form else tags.to_numpy(float)
        write("job.csv", text=TEXTS, y=list(map(str, rows)))
        sentemb(COMPARE)
    write("new.csv", text=["cat dog paw"])
    (found,) = frame(sentemb("predict model new.csv")).prediction
    assert found == ("pets" if form == "columns" else 1)


@pytest.mark.parametrize("metric", ["f1", "precision", "recall", "average_precision"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("spam", "ham")])
def test_metrics_of_one_class(sentemb, metric, yes, no):
    write("job.csv", text=TEXTS, y=[yes if label == "pets" else no for label in LABELS])
    result = sentemb(f"{COMPARE} --scoring {metric}")
    assert f"The positive class is '{yes}'" in result.err
    assert float(result.out.splitlines()[1].split()[1]) > 0.9
    assert f"class is '{no}'" in sentemb(f"{COMPARE} --scoring {metric} --positive {no}").err


def test_a_metric_that_is_undefined_saves_nothing(sentemb):
    write("job.csv", text=TEXTS, y=[1, 1] + [0] * 58)
    assert "'1', which has 2 rows" in sentemb(f"{COMPARE} --scoring roc_auc", status=1).err
    write("job.csv", text=TEXTS[:7], y=np.arange(7) + 0.5)
    assert "r2 is undefined" in sentemb(f"{COMPARE} --folds 5", status=1).err
    assert not Path("model").exists()


def test_errors_are_shown_and_a_wrong_label_is_written_with_its_row(sentemb):
    write("job.csv", id=range(100, 160), text=TEXTS, y=[*LABELS[:6], "sky", *LABELS[7:]])
    out = sentemb(f"{COMPARE} --suspects wrong.csv").out
    assert "precision" in out
    assert out.splitlines()[-1].split() == ["sky", "pets", "1"]
    first = pd.read_csv("wrong.csv").iloc[0]
    assert (first.row, first.id, first.y, first.prediction) == (7, 106, "sky", "pets")


def test_the_best_few_labels_and_the_best_guess(sentemb):
    write("job.csv", text=TEXTS, y=LABELS)
    sentemb(COMPARE)
    write("new.csv", text=["cat dog paw loan"])
    (row,) = frame(sentemb("predict model new.csv --top 9 --threshold 1")).itertuples()
    assert (row.prediction, row.best_guess, row.top_1) == ("", "pets", "pets")
    assert [row.top_1, row.top_2, row.top_3] == list(TOPICS)
    assert row.confidence == row.top_1_probability > row.top_2_probability


@pytest.mark.parametrize("method", ["tfidf", "dan"])
def test_chinese_is_explained_by_runs_of_characters(sentemb, method):
    texts = [f"{start}菜{word}" for start in "这那我你他她" for word in ("好吃", "太咸")] * 3
    write("job.csv", text=texts, y=["up", "down"] * 18)
    sentemb(COMPARE)
    if method == "dan":
        ModelFile(DANClassifier(random_state=0).fit(texts, [1, 0] * 18), ["text"]).save("model")
    write("new.csv", text=["这个好吃，好", "太 咸"])
    joined, apart = frame(sentemb("predict model new.csv --explain")).words
    assert "好吃" in joined.split(", ")[0]
    assert set(apart.split(", ")) == {"太", "咸"}


@pytest.mark.parametrize("options", ["", "--threshold 0.99"])
def test_duplicates_follow_the_script_and_not_the_unicode_form(sentemb, options):
    write(
        "rows.csv",
        text=["राम", "मार", "किताब", "कातिब", "café", "cafe\u0301", "WiFi6", "ＷｉＦｉ６"],
    )
    groups = frame(sentemb(f"dedupe rows.csv --text text {options}")).group
    assert list(groups) == [0, 1, 2, 3, 4, 4, 5, 5]


def test_a_model_file_that_is_cut_short_is_called_damaged(sentemb):
    write("job.csv", text=TEXTS, y=LABELS)
    sentemb(COMPARE)
    Path("model").write_bytes(Path("model").read_bytes()[:-99])
    assert "damaged" in sentemb("predict model job.csv", status=1).err


def test_a_terminated_run_leaves_the_old_output_and_nothing_else(sentemb):
    write("job.csv", text=TEXTS, y=LABELS)
    sentemb(COMPARE)
    Path("out.csv").write_text("old")
    os.mkfifo("pipe")  # Nobody writes to it, so the command waits with its output open.
    code = "import sys; from sklearn_sentemb._cli.main import main; main(sys.argv[1:])"
    command = [sys.executable, "-c", code, "predict", "model", "pipe", "-o", "out.csv"]
    with subprocess.Popen(command) as process:
        while not any(Path().glob(".*part*")) and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.2)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert (Path("out.csv").read_text(), list(Path().glob(".*part*"))) == ("old", [])
