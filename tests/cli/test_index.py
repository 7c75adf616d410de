import io
import json
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from sklearn_sentemb import HashingEmbedder


@pytest.fixture(autouse=True)
def faq(files):
    rows = {"question": ["Paying by card", "My card is lost", "A late refund"], "id": [7, 8, 9]}
    pd.DataFrame(rows).to_csv("faq.csv", index=False)
    more = {"ID": [10, 11, 12], "Question": ["Refunds abroad", "my card is LOST!", ""]}
    pd.DataFrame(more).to_csv("more.csv", index=False)


def table_of(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_the_default_is_bm25(sentemb):
    printed = sentemb("search faq.csv --text question --query 'lost cards' --query mortgage")
    assert table_of(printed).columns.tolist() == ["query", "rank", "score", "row", "question"]
    assert table_of(printed).row.tolist() == [2, 1]
    assert "1 of 2 queries" in printed.err


def test_a_query_is_embedded_once(sentemb):
    with mock.patch.object(
        HashingEmbedder, "transform", autospec=True, side_effect=HashingEmbedder.transform
    ) as spy:
        sentemb("search faq.csv --text question --method hashing --query cards")
    assert [call.args[1] for call in spy.mock_calls].count(["cards"]) == 1


@pytest.mark.parametrize("method", ["", "--method hashing"])
def test_an_index_is_saved_reused_and_added_to(sentemb, method):
    new = f"search faq.csv --text question --keep id {method}"
    assert not sentemb(f"{new} --save faq.index").out
    asking = "--query refund -n 2"
    assert sentemb(f"search --index faq.index {asking}").out == sentemb(f"{new} {asking}").out
    sentemb("search more.csv --index faq.index --save faq.index")
    found = table_of(sentemb(f"search --index faq.index {asking}"))
    assert dict(zip(found.row, found.id, strict=True)) == {3: 9, 4: 10}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("search --query a", "Name a data file"),
        ("search faq.csv --text question -n 0", "-n must be an integer from 1"),
        ("search faq.csv --text question --keyword-weight 2", "--keyword-weight must be"),
        ("predict model faq.csv --threshold nan", "--threshold must be a number from 0 to 1"),
        ("search --index faq.csv --query a", "is no index"),
        ("search --index faq.csv --method sif", "already fitted"),
        ("search faq.csv --text question --keyword-weight 0.3", "needs a --method"),
        ("search faq.csv --text question --hub-model x", "need --method"),
        ("dedupe faq.csv --text question --approximate", "needs a --method"),
        ("dedupe more.csv --text question --against faq.csv -o faq.csv", "faq.csv"),
    ],
)
def test_refusals(sentemb, line, message):
    assert message in sentemb(line, status=1).err


@pytest.mark.parametrize("options", ["", "--threshold 0.9"])
def test_rows_are_checked_against_another_file(sentemb, options):
    line = f"dedupe more.csv --text question --against faq.csv {options}"
    assert table_of(sentemb(line)).duplicate_of.fillna(0).tolist() == [0, 2, 0]
    assert table_of(printed := sentemb(f"{line} --drop")).ID.tolist() == [10, 12]
    assert "1 of 3 rows duplicate one of faq.csv" in printed.err


def test_rows_of_a_csv_take_the_types_of_the_index(sentemb):
    pd.read_csv("faq.csv").assign(code=1).to_parquet("faq.parquet")
    Path("more.csv").write_text("question,id,code\nrefund now,,a\nrefund soon,12,2\n")
    sentemb("search faq.parquet --text question --keep-all --save faq.index")
    sentemb("search more.csv --index faq.index --save faq.index")
    sentemb("search --index faq.index --query refund -o out.jsonl")
    found = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert {row["row"]: (row["id"], row["code"]) for row in found} == {
        3: (9, "1"),
        4: (None, "a"),
        5: (12, "2"),
    }


def test_every_query_of_a_file_has_its_row(sentemb):
    Path("asked.csv").write_text("question\nmortgage\ncard\nrefund\n")
    found = table_of(sentemb("search faq.csv --text question --keep id --queries asked.csv"))
    assert found.query_row.tolist() == [1, 2, 2, 3]
    assert found.iloc[0].dropna().tolist() == [1, "mortgage"]
    assert found.id[3] == 9


def test_a_query_keeps_its_columns_also_under_the_least_score(sentemb):
    Path("asked.csv").write_text("id,Question\n1,a card for my long trip abroad\n2,late refund\n")
    line = "search faq.csv --text question --keep id --queries asked.csv -n 1"
    found = table_of(printed := sentemb(f"{line} --min-score 0.1"))
    assert found.columns.tolist()[-3:] == ["question", "id", "query_id"]
    assert found.query_id.tolist() == [1, 2]
    assert found.id.fillna(0).tolist() == [0, 9]
    assert "1 of 2 queries score too little" in printed.err
