"""Each way to save a table gives the clean file's columns, or an error that names the cause."""

import gzip
import os

import pandas as pd
import pytest

from sklearn_sentemb._cli.tables import Table

pytestmark = pytest.mark.filterwarnings("ignore:The (file was read|header is row)|.*blank rows")

TEXTS = ["café, s’il vous plaît", "NA", "null", 'a 5" nail; bent', "007", "two\nlines"]
SCORES = [1.5, 0.0, 4.25, 3.0, 2.0, 5.0]
FRAME = pd.DataFrame({"id": range(6), "text": TEXTS, "score": SCORES})
CSV = FRAME.to_csv(index=False)
FORMS = {
    "csv": CSV.encode(),
    "gzip": gzip.compress(CSV.encode()),
    "tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "semicolons": FRAME.to_csv(index=False, sep=";", decimal=",").encode(),
    "crlf": FRAME.to_csv(index=False, lineterminator="\r\n").encode(),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "json array": FRAME.to_json(orient="records").encode(),
    "parquet": FRAME.to_parquet(),
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "title": f"Survey of text, 2026\n\n{CSV}".encode(),
    "blank rows": CSV.replace("\n1,", "\n\n,,\n1,").encode() + b"\n,,\n",
    "names": CSV.replace("text,score", " Text ,SCORE").encode(),
}


def read(tmp_path, content, columns=("text", "score"), **options):
    path = tmp_path / "table"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Table(str(path), list(columns), **options)


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    table = read(tmp_path, FORMS[form])
    assert (table.texts("text"), table.targets("score", for_pairs=True)) == (TEXTS, SCORES)


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["x"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="First", startrow=2, startcol=1)
        FRAME[:2].to_excel(book, sheet_name="Second")
    with pytest.raises(ValueError, match="--sheet"):
        Table(str(path), ["text"])
    table = Table(str(path), ["text", "score"], sheet="first")
    assert (table.texts("text"), table.targets("score", for_pairs=True)) == (TEXTS, SCORES)


@pytest.mark.parametrize("n_plain", [0, 30_000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "café"),
        ("utf-16-le", "plain"),
        ("cp1252", "très bien, s’il vous plaît"),
        ("gb18030", "送餐太慢了"),
        ("cp1251", "очень хорошо"),
        ("cp949", "배송이 빨라요"),
        ("euc_jis_2004", "とても良い映画です"),
        ("cp1250", "Świetna książka"),
    ],
)
@pytest.mark.filterwarnings("always")
def test_encodings_wherever_the_first_accent_lies(tmp_path, recwarn, encoding, text, n_plain):
    content = "text\tscore\n" + "a fine film\t1\n" * n_plain + f"{text}\t1\n"
    assert read(tmp_path, content.encode(encoding)).texts("text")[-1] == text
    guesses = [str(one.message).split(";")[0].split()[-1] for one in recwarn]
    assert guesses == ([] if "utf" in encoding else [encoding])


def test_a_wrong_encoding_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"not utf-8 text.*--encoding"):
        read(tmp_path, FORMS["cp1252"], encoding="utf-8")


def test_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, FORMS["tsv"])
    os.close(writing)
    assert Table(f"/dev/fd/{reading}", ["text"]).texts("text") == TEXTS
    os.close(reading)


@pytest.mark.parametrize("texts", [['"Open', "middle", 'shut"'], ['"Hi" he said', '5" nail', "x"]])
def test_quotes_in_a_tsv_swallow_no_rows(tmp_path, texts):
    content = "text\tscore\n" + "".join(f"{text}\t1\n" for text in texts)
    assert read(tmp_path, content).texts("text") == texts


def test_one_column_keeps_its_commas(tmp_path):
    assert read(tmp_path, "text\nyes, please\nno\n", ["text"]).texts("text") == [
        "yes, please",
        "no",
    ]


def test_empty_texts_are_kept_and_counted(tmp_path):
    with pytest.warns(UserWarning, match="1 rows have no text"):
        assert read(tmp_path, "text,score\n,1\na,2\n").texts("text") == ["", "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,score\n", "no rows"),
        ("body,score\na,1\n", "no column 'text'.*'body', 'score'"),
        ("text,text,score\na,b,1\n", "2 of its columns"),
        ("text,score\na, b,1\n", "row 2 has 3 fields"),
        ('text,score\n"a,1\nb,2\n', "row 2 has an unbalanced quote"),
        ("text,score\na,1\ntext,score\nb,2\n", "row 3 repeats the header"),
        ("text,score\na,1\nb,\n", "1 rows have no 'score', first row 3"),
        ("text,score\na,1\nb,2\nc,high\n", "Row 4 has 'high'"),
        ("text;score\na;1,234\nb;2.5\n", "may or may not be a decimal mark"),
        ('{"text": "a", "score": 1}\n{"text": \n', "line 2 is not valid JSON"),
        ('{"text": ["a"], "score": 1}\n', "row 1 has a list"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content).targets("score", for_pairs=True)
