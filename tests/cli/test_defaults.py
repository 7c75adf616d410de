"""With no option, the command gives no wrong result, loses no row or column, and leaks no text."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge

from tests.cli.test_jobs import COMPARE, LABELS, TEXTS, frame, write
from tests.samples import topic_pairs, topic_texts


def test_dedupe_drops_only_rows_that_say_the_same_and_keeps_every_column(sentemb):
    texts = ["From Ann to Bob", "From Bob to Ann", "from ann to bob.", "", ""]
    write("rows.csv", id=[1, 2, 3, 4, 5], amount=9, text=texts)
    found = frame(sentemb("dedupe rows.csv --text text --drop"))
    assert (list(found), list(found.id)) == (["id", "amount", "text"], [1, 2, 4, 5])
    assert list(frame(sentemb("dedupe rows.csv --text text --drop --keep id"))) == ["id", "text"]
    assert list(frame(sentemb("dedupe rows.csv --text text --drop --threshold 0.9")).id) == [
        1,
        4,
        5,
    ]


@pytest.mark.parametrize("options", ["", "--vectors table.vec"])
def test_embed_puts_two_files_into_one_space(sentemb, options):
    write("other.csv", review=[TEXTS[0], "a tax on the rain"])
    for name in ("data", "other"):
        assert not sentemb(f"embed {name}.csv --text review {options} -o {name}.npy").err
    assert_array_equal(np.load("data.npy")[0], np.load("other.npy")[0])


def test_embed_says_when_its_space_is_the_files_own(sentemb):
    command = "embed data.csv --text review --method sif --quiet -o rows.npy"
    assert "compare with no other" in sentemb(command).err
    assert not sentemb(f"{command} --save model").err


@pytest.mark.parametrize("method", ["tfidf", "dan", "sif", "doc2vec", "word2vec"])
def test_a_saved_classifier_spells_out_no_word_of_a_single_row(sentemb, monkeypatch, method):
    if method != "tfidf":  # Ridge fails on texts, so the method wins.
        monkeypatch.setattr("sklearn_sentemb.evaluation._compare.baseline", lambda data: Ridge())
    write("job.csv", text=[f"{TEXTS[0]} zxqwerty zxqwerty 5551234", *TEXTS[1:]], y=LABELS)
    sentemb(f"compare job.csv --text text --label y --method {method} --folds 2 --save model")
    with zipfile.ZipFile("model") as archive:
        content = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    assert b"sklearn_sentemb" in content
    assert not [word for word in (b"zxqwerty", b"5551234", b"the cat") if word in content]


def test_skewed_labels_get_a_fair_metric_and_a_model_that_finds_the_rare_class(sentemb):
    """The word "alarm" makes the rare class far more likely, but still unlikely."""
    rng = np.random.default_rng(0)
    texts = topic_texts(1500)[0]
    has_cue = rng.random(1500) < 0.1
    y = np.where(rng.random(1500) < np.where(has_cue, 0.3, 0.01), "rare", "usual")
    write("job.csv", text=np.where(has_cue, "alarm ", "") + np.array(texts, object), y=y)
    lines = sentemb(f"{COMPARE} --method dan").out.split("\n\n")[0].splitlines()
    assert (lines[0].split()[0], lines[-1].split()[0]) == ("f1_macro", "majority")
    assert 0.48 < float(lines[-1].split()[1]) < 0.5 < float(lines[1].split()[1])
    write("new.csv", text=[f"alarm {text}" for text in topic_texts(90, seed=9)[0]])
    assert (frame(sentemb("predict model new.csv")).prediction == "rare").mean() > 0.3


def test_many_whole_numbers_are_refused_before_the_work(sentemb):
    write("job.csv", text=TEXTS, y=30 + np.arange(60) % 25)
    result = sentemb(COMPARE, status=1)
    assert "classes or amounts" in result.err
    assert "that is --task" in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_labels_that_look_alike_are_merged_across_files(sentemb):
    write("job.csv", text=TEXTS, y=[y if i % 4 else y.upper() for i, y in enumerate(LABELS)])
    write("test.csv", text=topic_texts(30, seed=4)[0], y=[y.title() for y in LABELS[:30]])
    result = sentemb(f"{COMPARE} --test test.csv")
    assert "count as one: 'Pets' as 'pets'" in result.err
    assert result.out.splitlines()[1].split()[1] == "1.0000"
    assert set(frame(sentemb("predict model job.csv")).prediction) == set(LABELS)


def test_pairs_with_two_values_are_classified(sentemb):
    pairs, same = topic_pairs()
    write("job.csv", text=[a for a, _ in pairs], other=[b for _, b in pairs], y=same)
    assert "The task is classification" in sentemb(f"{COMPARE} --text other").err
    assert set(frame(sentemb("predict model job.csv --threshold 0.5")).prediction) == {0, 1}


@pytest.mark.parametrize("place", [1, 301])
def test_one_line_in_another_encoding_is_named_and_garbles_no_other(sentemb, place):
    lines = [b"text\n", *["Grüße für Jürgen\n".encode()] * 300]
    lines.insert(place, "schön\n".encode("cp1252"))
    Path("rows.csv").write_bytes(b"".join(lines))
    assert f"line {place + 1} is not utf-8" in sentemb("dedupe rows.csv --text text", status=1).err


CELLS = ["+49 30 1234567", "-5,5", "+", "-", "@anna thanks", "=1+1", "-SUM(A1)", "007"]


def test_only_cells_that_could_run_are_guarded_in_csv(sentemb):
    write("rows.csv", text=CELLS)
    assert sentemb("dedupe rows.csv --text text --drop").out.replace('"', "").splitlines()[1:] == [
        *CELLS[:4],
        *(f"'{cell}" for cell in CELLS[4:7]),
        "007",
    ]


def test_a_sheet_holds_every_text_exactly_and_as_text(sentemb):
    pd.DataFrame({"text": CELLS, "=id": 2**60 + 1, "n": 3}).to_parquet("rows.parquet")
    sentemb("dedupe rows.parquet --text text -o out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    assert [(row[0].value, row[0].data_type) for row in rows] == [(one, "s") for one in CELLS]
    assert header[1].data_type == "s"
    assert [cell.value for cell in rows[1][1:]] == [str(2**60 + 1), 3, 1, 1]


def test_a_text_that_no_sheet_holds_is_refused(sentemb):
    write("rows.csv", text=["cat", "a" * 40_000])
    assert "Row 3 of the output" in sentemb("dedupe rows.csv --text text -o a.xlsx", status=1).err
    assert not Path("a.xlsx").exists()


def test_search_sees_through_inflection_and_writes_no_row_that_shares_nothing(sentemb):
    write("rows.csv", text=["@anna thanks", "Flight from Paris"])
    assert list(frame(sentemb("search rows.csv --text text --query flights")).row) == [2]
    assert frame(sentemb("search rows.csv --text text --query zzz")).empty
