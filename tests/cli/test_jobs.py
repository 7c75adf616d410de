"""From a data file to predictions, neighbours and duplicates."""

import io
import tracemalloc
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import DANClassifier, DANRegressor, MeanEmbedder, SentenceBERTClassifier
from sklearn_sentemb._cli.model_file import ModelFile
from sklearn_sentemb._cli.sheets import reader
from tests.samples import TOPICS, table, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts()
COMPARE = "compare job.csv --text text --label y --method tfidf --folds 3 --save model"


def frame(result):
    return pd.read_csv(io.StringIO(result.out), keep_default_na=False)


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


@pytest.fixture(params=["tfidf", "dan"])
def classifier(sentemb, request):
    """Only the second has explanations of its own."""
    write("job.csv", text=TEXTS, y=LABELS)
    if request.param == "tfidf":
        sentemb(COMPARE)
    else:
        ModelFile(DANClassifier(random_state=0).fit(TEXTS, LABELS), ["text"]).save("model")
    write("new.csv", id=["007", "8"], text=["the cat and kitten", "of the"], prediction=["a", "b"])


def test_probabilities_abstaining_and_words(sentemb, classifier):
    found = frame(sentemb("predict model new.csv --probabilities --threshold 0.8 --explain"))
    columns = [f"probability_{topic}" for topic in sorted(TOPICS)]
    results = ["prediction", "confidence", "best_guess", *columns, "words"]
    assert list(found) == ["id", "text", "input_prediction", *results]
    assert_allclose(found[columns].sum(axis=1), 1, rtol=1e-5)
    assert list(found.prediction) == ["pets", ""]
    assert set(found.words[0].split(", ")[:2]) == {"cat", "kitten"}


def test_keeping_columns(sentemb, classifier):
    header, first, _ = sentemb("predict model new.csv --keep ID").out.splitlines()
    assert header == '"id","text","prediction","confidence"'
    assert first.startswith('"007","the cat and kitten","pets",0.9')
    found = frame(sentemb("predict model new.csv"))
    assert list(found) == ["id", "text", "input_prediction", "prediction", "confidence"]


def test_kept_columns_keep_their_parquet_types_and_stay_text_in_csv(sentemb, classifier):
    given = pd.DataFrame(
        {
            "id": pd.array([None, 2**60 + 1], "Int64"),
            "day": pd.to_datetime(["2020-01-02", "2020-03-04"]),
            "text": ["cat", "tax"],
            "=note": ["=1+1", None],
        }
    )
    given.to_parquet("new.parquet")
    sentemb("predict model new.parquet -o out.parquet")
    found = pd.read_parquet("out.parquet", dtype_backend="pyarrow").iloc[:, :-2]
    assert found.drop(columns="text").equals(
        pd.read_parquet("new.parquet", dtype_backend="pyarrow").drop(columns="text")
    )
    assert list(frame(sentemb("predict model new.parquet"))["'=note"]) == ["'=1+1", ""]


def test_tags(sentemb):
    texts = [f"{text} {other}" for text, other in pairwise(TEXTS)] + TEXTS
    tags = [f"{label}, {other}" for label, other in pairwise(LABELS)] + LABELS
    write("job.csv", text=texts, y=tags)
    assert "The task is classification" in sentemb(f"{COMPARE} --task classification").err
    assert "The task is multilabel" in sentemb(COMPARE).err
    write("new.csv", text=["cat dog paw tax loan bank", "rain cloud wind"])
    found = frame(sentemb("predict model new.csv --probabilities"))
    assert list(found.prediction) == ["money, pets", "sky"]
    assert list(found.probability_sky > 0.5) == [False, True]
    assert set(frame(sentemb("predict model new.csv --threshold 0")).prediction) == {
        "money, pets, sky"
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [("--text other --method dan", "--join or --feature"), ("--method aligned", "--text twice")],
)
def test_a_method_for_another_number_of_texts_is_refused_before_any_fit(sentemb, options, message):
    write("job.csv", text=TEXTS, other=TEXTS[::-1], y=LABELS)
    result = sentemb(f"{COMPARE} {options}", status=1)
    assert message in result.err
    assert not result.out


@pytest.mark.parametrize(
    ("noise", "options", "task"),
    [
        (0.001, "", "regression"),
        (0, "--scoring r2", "regression"),
        (0, "--task regression --quiet", "regression"),
        (0, "", "regression"),
        (0, "--task classification", "classification"),
    ],
)
def test_numbers(sentemb, noise, options, task):
    write("job.csv", text=TEXTS, y=np.arange(60) % 3 * 2 + 0.5 + noise * np.arange(60))
    assert f"The task is {task}" in sentemb(f"{COMPARE} {options}").err
    found = frame(sentemb("predict model job.csv"))
    assert_allclose(found.prediction, np.arange(60) % 3 * 2 + 0.5, atol=1.2)
    if task == "regression":
        assert "no probabilities" in sentemb("predict model job.csv --probabilities", status=1).err


def test_many_fractional_labels_stay_classes_under_a_metric_for_classes(sentemb):
    write("job.csv", text=TEXTS, y=[f"2.{i % 12 + 1:02}" for i in range(60)])
    assert "The task is classification" in sentemb(f"{COMPARE} --scoring accuracy").err


def test_tags_and_several_numbers_from_a_model_saved_in_python(sentemb):
    write("new.csv", text=["cat dog paw"])
    y = pd.get_dummies(LABELS, dtype=int)
    ModelFile(DANClassifier(random_state=0).fit(TEXTS, y), ["text"]).save("model")
    assert list(frame(sentemb("predict model new.csv")).prediction) == ["pets"]
    ModelFile(DANRegressor(random_state=0).fit(TEXTS, y), ["text"]).save("model")
    found = frame(sentemb("predict model new.csv"))
    assert_allclose(found.filter(like="prediction_"), [[0, 1, 0]], atol=0.3)


def test_words_that_moved_a_number_have_signs(sentemb):
    model = DANRegressor(random_state=0).fit(TEXTS, np.arange(60) % 3)
    ModelFile(model, ["text"]).save("model")
    write("new.csv", text=["cat rain"])
    (words,) = frame(sentemb("predict model new.csv --explain")).words
    assert "cat (-" in words
    assert "rain (+" in words


def test_joined_columns_form_one_text(sentemb):
    write("job.csv", text=[f"t{i}" for i in range(60)], body=TEXTS, y=LABELS)
    sentemb(f"{COMPARE} --join body")
    write("new.csv", body=["", "tax loan"], text=["cat dog", ""])
    found = frame(sentemb("predict model new.csv"))
    assert found.to_numpy()[:, :3].tolist() == [["", "cat dog", "pets"], ["tax loan", "", "money"]]


def test_groups_and_a_test_file(sentemb):
    """An author's name gives the label away, unless the author is new."""
    authors = np.arange(120) // 4
    y = np.random.default_rng(0).integers(2, size=30)[authors]
    write(
        "job.csv",
        text=[f"{chr(0x4E00 + a)} {i % 4}" for i, a in enumerate(authors)],
        y=y,
        by=authors,
    )
    write("test.csv", text=[f"{chr(0x4E00 + a)} x" for a in authors], y=1 - y)
    plain, grouped, tested = (
        float(sentemb(f"{COMPARE} {options}").out.splitlines()[1].split()[1])
        for options in ("", "--group by", "--test test.csv")
    )
    assert tested < 0.1 < grouped < 0.7 < plain


@pytest.mark.parametrize("suffix", ["npy", "parquet", "csv"])
def test_batches_give_the_same_file(sentemb, monkeypatch, suffix):
    ModelFile(MeanEmbedder(table()).fit(TEXTS), ["review"]).save("model")
    sentemb(f"embed data.csv --model model -o whole.{suffix}")
    monkeypatch.setattr(reader, "_BATCH_ROWS", 7)
    sentemb(f"embed data.csv --model model -o parts.{suffix}")
    read = {"npy": np.load, "parquet": pd.read_parquet, "csv": pd.read_csv}[suffix]
    assert_array_equal(read(f"parts.{suffix}"), read(f"whole.{suffix}"))
    assert len(read(f"parts.{suffix}")) == 60


def test_a_late_bad_row_leaves_the_old_output(sentemb, classifier, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH_ROWS", 2)
    Path("new.csv").write_text("id,text\n" + "1,cat\n" * 9 + "1,cat,dog\n")
    Path("out.parquet").write_text("old")
    assert "row 11 has 3" in sentemb("predict model new.csv -o out.parquet", status=1).err
    assert Path("out.parquet").read_text() == "old"


def test_empty_texts_are_kept_and_counted_once(sentemb, classifier, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH_ROWS", 2)
    Path("new.csv").write_text("id,text\n" + "1,\n2,cat\n" * 3)
    result = sentemb("predict model new.csv")
    assert (len(frame(result)), result.err.count("\n")) == (6, 1)
    assert "3 rows have no text" in result.err


@pytest.mark.parametrize("command", ["search", "dedupe"])
def test_a_column_without_any_text_is_named(sentemb, command):
    Path("new.csv").write_text("id,body\n1,\n2, \n")
    assert "any text in 'body'" in sentemb(f"{command} new.csv --text body", status=1).err


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_memory_does_not_follow_the_rows(sentemb, monkeypatch, form):
    monkeypatch.setattr(reader, "_BATCH_ROWS", 500)
    ModelFile(MeanEmbedder(table()).fit(TEXTS), ["text"]).save("model")
    peaks = []
    for n_rows in (60, 6000, 30_000):  # The first run loads modules.
        rows = pd.DataFrame({"text": ["cat and dog"] * n_rows, "id": 1})
        options = {"orient": "records", "lines": True} if form == "json" else {}
        getattr(rows, f"to_{form}")("rows", **options)
        tracemalloc.start()
        sentemb("embed rows --model model -o a.npy")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_search(sentemb):
    write("faq.csv", id=[7, 8, 9], text=["reset my pin", "card is lost", "lost my card abroad"])
    found = frame(sentemb("search faq.csv --text text --query 'lost card' -n 2 --keep id"))
    assert list(found) == ["query", "rank", "score", "row", "id", "text"]
    assert (list(found.row), list(found.id), list(found["rank"])) == ([2, 3], [8, 9], [1, 2])
    write("asked.csv", question=["pin", "abroad"])
    found = frame(
        sentemb("search faq.csv --text text --queries asked.csv --query-text question -n 1")
    )
    assert list(found.row) == [1, 3]
    assert list(frame(sentemb("search faq.csv --text text -n 1")).row) == [3, 2]
    by_cosine = frame(sentemb("search faq.csv --text text --method tfidf --keyword-weight 0"))
    assert by_cosine.cosine.tolist() == pytest.approx(by_cosine.score.tolist(), abs=2e-4)
    assert "share nothing" in sentemb("search faq.csv --text text --query zebra").err


def test_search_with_a_saved_model(sentemb, classifier):
    found = frame(sentemb("search job.csv --model model --query 'tax loan' --keep y"))
    assert list(found.y) == ["money"] * 5


def test_dedupe(sentemb):
    write("rows.csv", id=[1, 2, 3], text=["cat dog", "tax", "Dog cat"])
    command = "dedupe rows.csv --text text --method mean --vectors table.vec"
    result = sentemb(command)
    assert frame(result).to_numpy().tolist() == [
        [1, "cat dog", 0, 2],
        [2, "tax", 1, 1],
        [3, "Dog cat", 0, 2],
    ]
    assert "1 of 3 rows duplicate" in result.err
    assert list(frame(sentemb(f"{command} --drop")).id) == [1, 2]


def test_the_tuned_methods_run_when_named_and_share_one_tuning(sentemb, monkeypatch):
    write("job.csv", text=TEXTS, y=LABELS)
    line = "compare job.csv --text text --label y --folds 2"
    sizes, fit = [], SentenceBERTClassifier.fit
    monkeypatch.setattr(
        SentenceBERTClassifier, "fit", lambda *args: sizes.append(len(args[1])) or fit(*args)
    )
    methods = f"--method tuned-sbert --method cascade --hub-model {tiny_bert()} --backend torch"
    result = sentemb(f"{line} {methods} --folds 3")
    assert {"tuned-sbert", "cascade"} <= set(result.out.split())
    assert sizes.count(40) == 3
