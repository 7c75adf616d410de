"""Columns that a command only passes on keep their names, types and values."""

import json
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sklearn_sentemb._cli.sheets import reader, writer
from tests.cli.test_jobs import frame, write
from tests.cli.test_real_files import workbook
from tests.cli.test_tables import read_path

RECORDS = [
    {"id": 1, "Text ": "a", "ok": False, "tags": [], "x": 1, "mixed": 1, "meta": {}},
    {"id": 2**60, "Text ": "b", "ok": None, "tags": ["t"], "x": 0.5, "mixed": True, "meta": {}},
    {"id": None, "Text ": "c", "ok": True, "tags": None, "x": 2.0, "mixed": "007", "meta": None},
]


@pytest.fixture(params=[1, 100], ids=["in batches", "at once"])
def copy(sentemb, monkeypatch, request):
    """Through a command that streams its rows."""
    monkeypatch.setattr(reader, "_BATCH_ROWS", request.param)
    sentemb("compare data.csv --text review --label topic --method tfidf --folds 2 --save model")
    return lambda source, target: sentemb(f"predict model {source} --text text -o {target}")


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
def test_json_keeps_its_types(sentemb, copy):
    Path("in.jsonl").write_text(lines := "".join(f"{json.dumps(row)}\n" for row in RECORDS))
    sentemb("dedupe in.jsonl --text text --drop -o out.jsonl")
    assert Path("out.jsonl").read_text() == lines
    copy("in.jsonl", "out.csv")
    ids = [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()]
    assert ids == ['"id"', "1", str(2**60), '""']
    copy("in.jsonl", "out.parquet")
    table = pq.read_table("out.parquet").drop_columns(["prediction", "confidence"])
    as_texts = [("1", "{}"), ("True", "{}"), ("007", None)]  # No type of Parquet holds these.
    assert table.to_pylist() == [
        row | {"mixed": mixed, "meta": meta}
        for row, (mixed, meta) in zip(RECORDS, as_texts, strict=True)
    ]
    assert table.schema.field("ok").type == pa.bool_()


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
def test_a_sheet_keeps_its_types(copy):
    night, noon = datetime(2026, 1, 2), datetime(2026, 1, 2, 12)
    rows = [
        ("text", "n", "ok", "when", "mixed", "at", "lasts"),
        ("a", 1, True, night, 1e20, time(9, 30), timedelta(hours=30)),
        (7, None, False, noon, "007", None, None),
    ]
    workbook("in.xlsx", rows)
    copy("in.xlsx", "out.xlsx")
    assert [row[:-2] for row in openpyxl.load_workbook("out.xlsx").active.values] == rows
    copy("in.xlsx", "out.parquet")
    found = pq.read_table("out.parquet")
    assert [str(found[name].type) for name in ("n", "ok")] == ["int64", "bool"]
    assert found["when"].to_pylist() == [night, noon]


def test_what_a_sheet_cannot_hold_becomes_text(sentemb):
    texts = ["  ", "_x0041\x01", "\n"]
    days = [date(1850, 1, 1), date(1, 1, 1), date(1900, 1, 1)]
    pq.write_table(pa.table({"text": list("abc"), "note": texts, "day": days}), "in.parquet")
    sentemb("dedupe in.parquet --text text -o out.xlsx")
    sheet = read_path("out.xlsx", ["text", "note", "day"])
    assert (sheet.texts("note"), sheet.texts("day")) == (texts, list(map(str, days)))
    write("long.csv", text=["😀" * 20_000])
    assert "no sheet holds" in sentemb("dedupe long.csv --text text -o a.xlsx", status=1).err


def test_cells_that_are_guarded_in_csv_are_counted(sentemb):
    write("in.csv", text=["@bank refund", "=1+1", "plain"])
    assert "2 cells got a leading apostrophe" in sentemb("dedupe in.csv --text text").err


def test_late_times_of_spark(sentemb):
    table = pa.table({"text": ["a"], "until": [datetime(9999, 12, 31)]})
    pq.write_table(table, "in.parquet", flavor="spark", store_schema=False)
    assert frame(sentemb("dedupe in.parquet --text text")).until[0].startswith("9999-12-31")


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="Parquet has no views yet.")
def test_views_of_strings(sentemb):
    view = pa.string_view()
    columns = {"text": pa.array(["a card"] * 2, view), "k": pa.array([["x"]] * 2, pa.list_(view))}
    pq.write_table(pa.table(columns), "in.parquet")
    sentemb("dedupe in.parquet --text text --drop -o out.parquet")
    assert pq.read_table("out.parquet").equals(pq.read_table("in.parquet")[:1])
    assert len(frame(sentemb("search in.parquet --text text --keep k --query card"))) == 2


def test_parts_whose_types_differ(tmp_path):
    parts = {
        "label": [float("nan"), "a", pd.Categorical(["b"])],
        "n": [1, 2.5, pd.Categorical([3])],
    }
    for number in range(3):
        cells = {name: some[number] for name, some in parts.items()}
        pd.DataFrame({"text": ["hi"], **cells}).to_parquet(tmp_path / f"{number}.parquet")
    sheet = read_path(tmp_path, ["text", "label", "n"])
    assert (sheet.texts("label"), sheet.wanted["n"].to_pylist()) == (["", "a", "b"], [1, 2.5, 3])


@pytest.mark.parametrize("named", ["", "table", "table/year=2026"])
def test_a_delta_table_is_refused(tmp_path, named):
    for folder in ("_delta_log", "year=2026"):
        (tmp_path / "table" / folder).mkdir(parents=True)
    pd.DataFrame({"text": ["deleted"]}).to_parquet(tmp_path / "table/year=2026/0.parquet")
    with pytest.raises(ValueError, match="Delta table"):
        read_path(tmp_path / named, ["text"])


def test_hidden_and_damaged_sheets_do_not_stop_the_one_that_is_meant(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("_backup")):
        sheet.append(["text"])
        sheet.append([sheet.title])
    book["_backup"].sheet_state = "veryHidden"
    book.create_sheet("far")["A1"] = book["far"]["XFD1048576"] = 1
    book.create_sheet("long").cell(1, 1, 1e18).number_format = "[h]:mm"
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(UserWarning, match="Only 'Sheet' was read"):
        assert read_path(path, ["text"]).texts("text") == ["Sheet"]
    assert read_path(path, ["text"], sheet="_backup").texts("text") == ["_backup"]
    with pytest.raises(ValueError, match="the sheet 'long' is damaged"):
        read_path(path, ["text"], sheet="long")


def test_a_file_that_is_locked_is_refused_before_the_work(sentemb, monkeypatch):
    def refuse(*_):
        raise PermissionError

    Path("out.xlsx").touch()
    monkeypatch.setattr(writer, "open", refuse, raising=False)
    assert "has it open" in sentemb("label none.csv --text a -o out.xlsx", status=1).err
