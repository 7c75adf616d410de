import io
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def shops(files):
    Path("a.csv").write_text("id,brand,name\n7,Sony,PSLX350H\n8,,\n9,Sony,PS-LX350H deck\n1,,zzz\n")
    Path("b.csv").write_text("ID;Name;Brand\n0;=speaker;Bose\n1;PS-LX350H;Sony\n2;PS-LX250H;Sony\n")


def matched(sentemb, options):
    return pd.read_csv(io.StringIO(sentemb(f"match a.csv b.csv {options}").out))


@pytest.mark.parametrize(
    "options",
    [
        "--text brand --text name",
        "--text brand --join name",
        "--text name --other-text Brand --other-text Name",
    ],
)
def test_each_row_stands_beside_its_partner(sentemb, options):
    found = matched(sentemb, options)
    names = "row match_row score id brand name match_ID match_Name match_Brand"
    assert found.columns.tolist() == names.split()
    assert found.id.tolist() == [7, 8, 9, 1]
    assert found.match_row.fillna(-1).tolist() == [2, -1, 2, -1]
    assert found.match_Name.isna().tolist() == found.score.isna().tolist() == [0, 1, 0, 1]


def test_one_to_one_and_a_least_score(sentemb):
    assert sorted(matched(sentemb, "--text name --one-to-one").match_row.dropna()) == [2, 3]
    assert matched(sentemb, "--text name --one-to-one --min-score 0.5").match_row.count() == 1
    assert matched(sentemb, "--text name --method hashing --keyword-weight 0.9").match_row[0] == 2


def test_its_own_output_can_be_matched_again(sentemb):
    sentemb("match a.csv b.csv --text name -o first.parquet")
    printed = sentemb("match first.parquet b.csv --text name")
    names = printed.out.splitlines()[0].split(",")
    assert len(set(names)) == len(names) == 15
    assert "2 of 4 rows have a partner in b.csv" in printed.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.csv b.csv --text name -o b.csv", "uses that file"),
        ("a.csv b.csv --text name --other-text title", "b.csv"),
        ("a.csv b.csv --text name --keyword-weight 0.2", "needs a --method"),
        ("a.csv b.csv --text name --min-score nan", "--min-score must be"),
        ("a.csv empty.csv --text name", "No row of empty.csv has any text"),
    ],
)
def test_refusals(sentemb, line, message):
    Path("empty.csv").write_text("id,name\n1,\n")
    assert message in sentemb(f"match {line}", status=1).err


def test_each_file_has_its_own_encoding(sentemb):
    Path("a.csv").write_text("name\n小米科技\n", encoding="gb18030")
    Path("b.csv").write_text("name\n华为\n小米科技\n", encoding="utf-8")
    assert matched(sentemb, "--text name --encoding gb18030").match_row.tolist() == [2]
    Path("b.csv").write_text("name\n华为\n小米科技\n", encoding="big5hkscs", errors="replace")
    options = "--text name --encoding gb18030 --other-encoding big5hkscs"
    assert matched(sentemb, options).score.tolist() == [1]
