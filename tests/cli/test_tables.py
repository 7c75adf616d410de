"""Each way to save a table gives the clean file's columns, or an error that names the cause."""

import gzip
import io
import os
import tarfile

import openpyxl
import pandas as pd
import pytest

from sklearn_sentemb._cli.sheets import parquet, reader, text_formats
from sklearn_sentemb._cli.sheets.reader import DataFile, Wanted, read_sheets
from sklearn_sentemb._cli.targets import read_targets
from sklearn_sentemb._utils import errors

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
    return read_path(path, columns, **options)


def read_path(path, columns, **options):
    (table,) = read_sheets(
        DataFile(str(path), **options), Wanted(list(columns[:1]), list(columns[1:]))
    )
    return table


def scores(table):
    return read_targets([table], "score", "regression")[0]


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    table = read(tmp_path, FORMS[form])
    assert (table.texts("text"), scores(table)) == (TEXTS, SCORES)


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["x"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="First", startrow=2, startcol=1)
        FRAME[:2].to_excel(book, sheet_name="Second")
    with pytest.raises(ValueError, match="--sheet"):
        read_path(path, ["text"])
    table = read_path(path, ["text", "score"], sheet="first")
    assert (table.texts("text"), scores(table)) == (TEXTS, SCORES)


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
    assert read_path(f"/dev/fd/{reading}", ["text"]).texts("text") == TEXTS
    os.close(reading)


@pytest.mark.parametrize(
    ("texts", "n_warnings"),
    [(['"Open', "middle", 'shut"'], 1), (['"Hi" he said', '5" nail', "x"], 0)],
)
def test_quotes_in_a_tsv_swallow_no_rows(tmp_path, recwarn, texts, n_warnings):
    content = "text\tscore\n" + "".join(f"{text}\t1\n" for text in texts)
    assert read(tmp_path, content).texts("text") == texts
    assert ["line 2 is read as part" in str(one.message) for one in recwarn] == [True] * n_warnings


@pytest.mark.parametrize(
    ("content", "texts", "warning"),
    [
        ('n,text\n1,a\n2,"b\n3,15"\n4,c\n', ["a", "b\n3,15", "c"], "line 3 joins several lines"),
        ('n,text\n1,"a\n2,\\"b\\"\n3,15"\n', ['a\n2,"b"\n3,15'], "line 2 joins several lines"),
        ('n,text\n0,"a, b"\n1,"c\n2,15"\n', ["a, b", "c\n2,15"], "line 3 joins several lines"),
        ('n\ttext\n0\t"a ""b"""\n1\t"c\nd\te"\n', ['a "b"', "c\nd\te"], "line 3 joins several"),
        ('n,text\n1,"a\nb"\n2,c\n', ["a\nb", "c"], None),
        ('text\n"a\nb"\n"Hi" he said\n', ['"a', 'b"', '"Hi" he said'], "line 2 is read as part"),
        ('n\ttext\n1\t"a\nb"\n2\ta 15" screen\n', ["a\nb", 'a 15" screen'], None),
        ('text,n\nC:\\new,1\n"a \\"b\\" \\\\",2\n:\\,3\n', ["C:\\new", 'a "b" \\', ":\\"], None),
    ],
)
def test_quotes_change_no_row_without_a_warning(tmp_path, recwarn, content, texts, warning):
    assert read(tmp_path, content, ["text"]).texts("text") == texts
    assert [warning in str(one.message) for one in recwarn] == [True] * bool(warning)


def test_a_quoted_text_in_a_tsv_may_hold_tabs_and_lines(tmp_path):
    frame = pd.DataFrame({"text": ["Dear all,\n\tthe end\nBye", "x"], "score": 1})
    assert read(tmp_path, frame.to_csv(sep="\t", index=False)).texts("text") == list(frame.text)


@pytest.mark.parametrize("header", ['"text"', '"text"\t"score"'])
def test_a_broken_quote_is_named_where_the_header_is_quoted(tmp_path, header):
    with pytest.raises(ValueError, match="row 3 has an unbalanced quote"):
        read(tmp_path, f'{header}\n{header.replace("e", "a")}\n"broken\nlast\n', ["text"])


def test_lines_that_stray_quotes_may_have_joined_are_named(tmp_path, recwarn):
    joined = 'text\nfirst\n"open\nsecond\na screen of 15"\n'
    assert len(read(tmp_path, joined + '"yes, please"\n', ["text"]).numbers) == 3
    assert not recwarn
    with pytest.warns(UserWarning, match="in line 3 joins several lines"):
        read(tmp_path, joined, ["text"])


def test_one_bad_line_does_not_garble_a_good_one(tmp_path):
    with pytest.raises(ValueError, match="line 3 is not utf-8"):
        read(tmp_path, "text,score\nit’s £5,1\n".encode() + b"caf\xe9,2\n")


def test_one_column_keeps_its_commas(tmp_path):
    assert read(tmp_path, "text\nyes, please\nno\n", ["text"]).texts("text") == [
        "yes, please",
        "no",
    ]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (",type,text\n0,text,hello\n1,image,a cat", ["hello", "a cat"]),
        (",text\n0,text\n1,hello", ["text", "hello"]),
        ("id\ttext\n1\tcall, text, or email\n2\thello", ["call, text, or email", "hello"]),
        ("id\ttext\n1\tcall, text, or email\n2\ta, b, c", ["call, text, or email", "a, b, c"]),
        ("text\ncall, text, or email\nhello", ["call, text, or email", "hello"]),
        ("Text\nid,text\n1,hello", ["hello"]),
        ("Text,,\n,,\nid,text,n\n1,hello,2", ["hello"]),
    ],
)
def test_the_header_is_the_first_row_with_the_columns_but_no_title(tmp_path, content, texts):
    assert read(tmp_path, content, ["text"]).texts("text") == texts


@pytest.mark.parametrize(
    ("content", "column", "texts"),
    [
        ('up,"yes, please"\ndown,no\n', "2", ["yes, please", "no"]),
        ("yes, please\tup\nno, thanks\tdown\n", "1", ["yes, please", "no, thanks"]),
        ("yes, please\nno, thanks\n", "1", ["yes, please", "no, thanks"]),
        ("yes;1,5\nno;2\n", "1", ["yes", "no"]),
        ("1,2\n3,4\n", "2", ["2", "4"]),
    ],
)
def test_files_without_a_header(tmp_path, content, column, texts):
    assert read(tmp_path, content, [column], has_header=False).texts(column) == texts


def test_a_workbook_without_a_header(tmp_path):
    FRAME.to_excel(tmp_path / "book.xlsx", header=False, index=False)
    assert read_path(tmp_path / "book.xlsx", ["2"], has_header=False).texts("2") == TEXTS


def test_fasttext(tmp_path):
    content = "__label__pos great film\n__label__a __label__b dull, slow\n\n__label__2 , so so\n"
    table = read(tmp_path, content, ["text", "label"])
    assert table.wanted["label"] == [["pos"], ["a", "b"], ["2"]]
    assert table.texts("text") == ["great film", "dull, slow", "so so"]


@pytest.mark.parametrize(
    "cell", ["a b, c", "a b;c", "c|a b", "['a b', 'c']", "['a b' 'c']", ["a b", "c"]]
)
def test_tags(tmp_path, cell):
    content = pd.DataFrame({"id": [1, 2], "tags": [cell, None]}).to_json(orient="records")
    assert read_targets([read(tmp_path, content, ["id", "tags"])], "tags", "multilabel")[0] == [
        {"a b", "c"},
        set(),
    ]


@pytest.mark.parametrize("other", ["CAFÉ", "café.", "cafe\u0301", "ｃafé"])
@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_labels_that_only_look_alike(tmp_path, other, task):
    table = read(tmp_path, f"id,y\n1,café\n2,{other}\n", ["y"])
    with pytest.warns(UserWarning, match="look alike count as one"):
        assert len(set(read_targets([table], "y", task)[0])) == 1


def test_half_an_emoji(tmp_path):
    with pytest.warns(UserWarning, match="Halves of characters"):
        table = read(tmp_path, r'{"text": "bad \ud83d, good \ud83d\ude00"}', ["text"])
    assert table.texts("text") == ["bad \ufffd, good 😀"]


@pytest.mark.parametrize("form", FORMS)
def test_batches_hold_the_same_rows(tmp_path, monkeypatch, form):
    monkeypatch.setattr(reader, "_BATCH_ROWS", 4)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 4)
    (tmp_path / "table").write_bytes(FORMS[form])
    batches = read_sheets(DataFile(str(tmp_path / "table")), Wanted(["text"], []), in_batches=True)
    assert [batch.texts("text") for batch in batches] == [TEXTS[:4], TEXTS[4:]]


@pytest.mark.parametrize("size", range(1, 16))
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_block_may_end_anywhere(tmp_path, monkeypatch, size, end):
    monkeypatch.setattr(text_formats, "_BLOCK_CHARACTERS", size)
    lines = [b"text,score", b'"two', b'lines",1', "猫,2".encode(), b""]
    sheet = read(tmp_path, end.join(lines))
    assert (sheet.texts("text"), sheet.numbers) == ([f"two{end.decode()}lines", "猫"], [2, 4])
    with pytest.raises(ValueError, match="line 5 is not utf-8"):
        read(tmp_path, end.join(lines) + b"\xff,3", encoding="utf-8")


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="inflates over 200 times"):
        read(tmp_path, gzip.compress(b"text,score\n") + gzip.compress(b"a,1\n" * 2**20) * 20)
    monkeypatch.setattr(text_formats, "LONGEST_LINE", 20)
    with pytest.raises(ValueError, match="line 2 is longer than 20"):
        read(tmp_path, "text,score\n" + "a" * 99 + ",1\n")
    assert read(tmp_path, FORMS["json array"]).texts("text") == TEXTS


def test_small_files_that_stand_for_huge_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "most_unpacked", lambda n_bytes: 200 * n_bytes)
    long = pd.DataFrame({"text": ["a" * 2**22], "score": 1})
    with pytest.raises(ValueError, match="inflates"):
        read(tmp_path, long.to_parquet(compression="zstd"))
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["first"])
    book.active["XFD99999"] = "far"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="too large"):
        read_path(tmp_path / "book.xlsx", ["text"])


def test_a_tar_archive(tmp_path):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    with pytest.raises(ValueError, match="tar archive"):
        read(tmp_path, content.getvalue())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("__label__a film\n", "fastText's format"),
        ("text,score\n", "no rows"),
        ("body,score\na,1\n", "no column 'text'.*'body', 'score'"),
        ("text,text,score\na,b,1\n", "2 of its columns"),
        ("text,score\na, b,1\n", "row 2 has 3 fields"),
        ('text,score\n"a,1\nb,2\n', "row 2 has an unbalanced quote"),
        ("text,score\na,1\ntext,score\nb,2\n", "row 3 repeats the header"),
        ("text,score\na,1\nb,\n", "1 rows have no 'score', first row 3"),
        ("text,score\na,1.5\nb,2\nc,4\nd,8\nTotal,15.5\n", "Row 6 is the total"),
        ("text,score\na,1\nb,2\nc,high\n", "Row 4 has 'high'"),
        ("text;score\na;1,234\nb;2.5\n", "may or may not be a decimal mark"),
        ('{"text": "a", "score": 1}\n{"text": \n', "line 2 is not valid JSON"),
        ('# Export\n{"text": "a", "score": 1}\n', "JSON Lines below other lines"),
        ('{"text": ["a"], "score": 1}\n', "row 1 has a list"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        scores(table := read(tmp_path, content)), table.texts("text")


def test_a_separator_at_the_end_of_each_line_makes_no_column(tmp_path):
    for last, names in (("", ["id", "text"]), ("x", ["id", "text", "column_3"])):
        (tmp_path / "a.csv").write_text(f"id,text,\n1,cat,\n2,dog,{last}\n")
        (sheet,) = read_sheets(DataFile(str(tmp_path / "a.csv")), Wanted(["text"], [], True))
        assert list(dict(sheet.kept)) == names


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,250", "900", "12"], [1250, 900, 12]),
        (["1,250", "2,5"], [1.25, 2.5]),
        (["1,250", "3,400.50"], [1250, 3400.5]),
        (["$1,250", "$12", "($3)"], [1250, 12, -3]),
        (["1.250,50", "4.250", "−7"], [1250.5, 4250, -7]),
    ],
)
def test_a_column_of_targets_has_one_format(tmp_path, cells, numbers):
    content = "text;score\n" + "".join(f"a;{cell}\n" for cell in cells)
    assert scores(read(tmp_path, content)) == numbers


def test_commas_that_could_only_change_the_scale_mark_thousands(tmp_path):
    with pytest.warns(UserWarning, match="read as 1250"):
        assert scores(read(tmp_path, "text;score\na;1,250\nb;3,400\n")) == [1250, 3400]
