import io
import os
import pickle
import shlex
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier

from sklearn_sentemb import (
    HashingEmbedder,
    MeanEmbedder,
    SentenceBERTEmbedder,
    Word2VecVectorizer,
    WordVectors,
)
from sklearn_sentemb._cli.model_file import load_model
from sklearn_sentemb.evaluation import _compare
from tests.samples import TOPICS, table, tiny_bert, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts()


def test_compare_save_and_predict(sentemb):
    result = sentemb(
        "compare data.csv --text review --label topic --offline --folds 2 --plot a.png --save model"
    )
    assert "accuracy" in result.out
    assert len(result.out.split("\n\n")[0].splitlines()) == 1 + 7
    assert "100%" in result.err
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    Path("new.tsv").write_text("id\tReview\n1\tcat dog\n2\ttax loan\n")
    lines = sentemb("predict model new.tsv").out.splitlines()[1:]
    assert [line.rpartition(",")[0] for line in lines] == [
        '"1","cat dog","pets"',
        '"2","tax loan","money"',
    ]


@pytest.mark.parametrize("labels", [[0.5, 4.5], ["no", "yes"]])
def test_pairs(sentemb, labels):
    pairs, same = topic_pairs()
    frame = pd.DataFrame(pairs, columns=["a", "b"]).assign(y=np.take(labels, same))
    frame.to_csv("pairs.csv", index=False)
    sentemb("compare pairs.csv --text a --text b --label y --method mean --folds 2 --save model")
    sentemb("predict model pairs.csv -o out.parquet")
    found = pd.read_parquet("out.parquet").prediction
    assert np.mean((found == "yes" if "yes" in labels else found > 2.5) == np.array(same)) > 0.85


def test_embed_equals_the_python_api_in_every_format(sentemb):
    expected = HashingEmbedder().fit_transform(TEXTS)
    assert sentemb("embed data.csv --text review -o a.npy --save model --quiet") == ("", "")
    assert_array_equal(np.load("a.npy"), expected)
    for name, read in (("a.parquet", pd.read_parquet), ("a.csv", pd.read_csv)):
        sentemb(f"embed data.csv --model model -o {name}")
        assert list(read(name).review) == TEXTS
        assert_allclose(read(name).iloc[:, 1:], expected, rtol=1e-6)


def test_embed_with_vectors(sentemb):
    sentemb("embed data.csv --text review --method mean --vectors table.vec -o a.npy")
    assert_array_equal(np.load("a.npy"), MeanEmbedder(table()).fit_transform(TEXTS))


def test_train_and_neighbors(sentemb):
    texts = topic_texts(600)[0]
    Path("corpus.txt").write_text("\n".join(texts), encoding="utf-8")
    sentemb("train corpus.txt -o words.bin --vector-size 16 --subsample 0 --epochs 9")
    model = Word2VecVectorizer(16, subsample=0, epochs=9, n_jobs=2, random_state=0).fit(texts)
    assert_array_equal(WordVectors.load("words.bin").vectors, model.word_vectors_.vectors)
    lines = sentemb("neighbors words.bin Cat -n 3").out.splitlines()
    assert [line.split("\t")[0] in TOPICS["pets"] for line in lines] == [True] * 3


def test_subwords_and_phrases(sentemb):
    texts = [f"{text} new york" if i % 50 == 0 else text for i, text in enumerate(TEXTS * 10)]
    Path("corpus.txt").write_text("\n".join(texts), encoding="utf-8")
    sentemb("train corpus.txt -o words.sentemb --subwords --phrases --subsample 0 --vector-size 16")
    assert "new_york" in WordVectors.load("words.sentemb")
    assert sentemb("neighbors words.sentemb kittens -n 1").out.split()[0] in TOPICS["pets"]


@pytest.mark.filterwarnings("ignore:.*tokens are unknown")
def test_texts_and_labels_cannot_become_formulas(sentemb):
    texts = ["=1+1 cat", "+cat", " @tax", "-tax", "-5"] * 4
    pd.DataFrame({"=t": texts, "y": ["=A1", "-1"] * 10}).to_csv("risky.csv", index=False)
    sentemb("compare risky.csv --text =t --label y --method dan --folds 2 --save model")
    found = pd.read_csv(io.StringIO(sentemb("predict model risky.csv").out), dtype=str)
    assert list(found["'=t"][:5]) == ["'=1+1 cat", "'+cat", "' @tax", "'-tax", "-5"]
    assert set(found.prediction) <= {"'=A1", "-1"}


@pytest.mark.parametrize("dumps", [pickle.dumps, skops.io.dumps])
def test_code_in_a_model_needs_trust(sentemb, dumps):
    Path("model").write_bytes(dumps(MeanEmbedder(table(), tokenizer=shlex.split).fit(TEXTS)))
    command = "embed data.csv --text review --model model -o a.npy"
    assert "--trust-pickle" in sentemb(command, status=1).err
    sentemb(f"{command} --trust-pickle")
    assert np.load("a.npy").shape == (60, 11)


def test_a_failed_write_keeps_the_old_output(sentemb, monkeypatch):
    def fill_the_disk(file, values):
        file.write(b"half")
        raise OSError("No space left on device")

    Path("a.npy").write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array_header_1_0", fill_the_disk)
    sentemb("embed data.csv --text review --vectors table.vec -o a.npy", status=1)
    assert Path("a.npy").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"a.npy", "data.csv", "table.vec"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare none.csv --text a --label b", "none.csv"),
        ("compare data.csv --text body --label topic", "no column 'body'"),
        ("compare data.csv --text review --label topic --plot a.gif", "must end in .png"),
        ("compare data.csv --text review --label topic --save no/model", "folder does not exist"),
        ("compare data.csv --text review --label topic --vectors data.csv", "data.csv"),
        ("embed data.csv -o a.npy", "--text"),
        ("embed data.csv --text review -o data.csv", "uses that file"),
        ("embed data.csv --text review -o a.npy --method doc2vec --vectors table.vec", "takes no"),
        ("embed data.csv --text review -o a.npy --prompt x", "hashing takes no --prompt"),
        ("embed data.csv --text review -o a.npy --keep topic", "vectors alone"),
        ("embed data.csv --text 3 --no-header -o a.npy", "no column '3'"),
        ("compare data.csv --text review --label topic --offline --backend onnx", "no --backend"),
        ("compare data.csv --text review --label topic --task regression", "Row 2 has 'pets'"),
        ("compare data.csv --text topic --label review", "look like ids"),
        ("search data.csv --text review --text topic", "--join"),
        ("search data.csv --text review --query cat --query-prompt x", "needs --method sbert"),
        ("dedupe data.csv --text review --threshold 90", "--threshold must be a cosine"),
        ("predict data.csv data.csv", "no skops file"),
        ("train data.csv -o a.vec --window 0", "window"),
        ("neighbors table.vec kiten", "Did you mean 'kitten'"),
    ],
)
def test_errors_are_one_line(sentemb, line, message):
    out, err = sentemb(line, status=1)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_a_requested_method_that_fails_is_an_error(sentemb):
    Path("v.txt").write_text("good 1\nbad 2")
    Path("model").write_text("old")
    command = "compare data.csv --text review --label topic --method sif --vectors v.txt --quiet"
    out, err = sentemb(f"{command} --save model", status=1)
    assert "failed" in out
    assert "error: sif failed" in err
    assert Path("model").read_text() == "old"


def test_offline_leaves_out_what_downloads(sentemb):
    methods = "--method static --method sbert --method static-dan"
    out, err = sentemb(f"compare data.csv --text review --label topic --offline {methods}")
    assert [line.split()[0] for line in out.split("\n\n")[0].splitlines()[1:]] == ["tfidf"]
    assert "--offline leaves out static, sbert, static-dan" in err


def test_the_hub_model_back_end_and_prompt(sentemb):
    settings = f"--hub-model {tiny_bert()} --backend onnx --prompt 'good '"
    sentemb(f"embed data.csv --text review --method sbert {settings} -o a.npy --save model")
    expected = SentenceBERTEmbedder(tiny_bert()).fit_transform([f"good {one}" for one in TEXTS])
    assert_allclose(np.load("a.npy"), expected, atol=1e-5)
    assert load_model("model", trust_pickle=False).estimator.backend == "onnx"


@pytest.mark.parametrize("method", ["static", "static-dan", "sbert"])
def test_a_pretrained_winner_is_saved_without_its_cache(sentemb, monkeypatch, method):
    monkeypatch.setattr(_compare, "baseline", lambda data: DummyClassifier())
    settings = f"--method {method} --hub-model {tiny_bert()} --offline --folds 2"
    sentemb(f"compare data.csv --text review --label topic {settings} --save model")
    params = load_model("model", trust_pickle=False).estimator.get_params()
    assert {value for name, value in params.items() if name.endswith("memory")} == {None}
    found = pd.read_csv(io.StringIO(sentemb("predict model data.csv --explain").out))
    assert np.mean(found.prediction == LABELS) > 0.5


def test_advice_works_for_its_command(sentemb):
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.write("table.vec")
        archive.write("data.csv")
    command = "embed data.csv --text review -o a.npy --method mean --vectors two.zip"
    assert "--vectors-member" in sentemb(command, status=1).err
    sentemb(f"{command} --vectors-member table.vec")
    assert_array_equal(np.load("a.npy"), MeanEmbedder(table()).fit_transform(TEXTS))
    assert "--member" in sentemb("neighbors two.zip cat", status=1).err
    for command in ("train two.zip -o a.vec", "embed two.zip --text review -o a.npy"):
        assert "Unpack the one" in sentemb(command, status=1).err


def test_train_learns_no_labels_and_no_tar_headers(sentemb):
    lines = [f"__label__{label} {text}\n" for text, label in zip(TEXTS, LABELS, strict=True)]
    Path("a.txt").write_text("".join(lines), encoding="utf-8")
    assert "__label__" in sentemb("train a.txt -o a.vec").err
    assert set(WordVectors.load("a.vec").words) <= set(table().words)
    for mode in ("w", "w:gz", "w:xz"):
        with tarfile.open("c.tar", mode) as archive:
            archive.add("a.txt")
        assert "tar archive" in sentemb("train c.tar -o a.vec", status=1).err


def test_every_row_is_printed_in_any_locale(files):
    Path("zh.csv").write_text("text\n电影很棒\nok\n", encoding="utf-8")
    command = [Path(sys.executable).with_name("sentemb"), "dedupe", "zh.csv", "--text", "text"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert out.decode().splitlines()[1:] == ['"电影很棒",0,1', '"ok",1,1']


def test_the_installed_command():
    command = Path(sys.executable).with_name("sentemb")
    done = subprocess.run([command, "compare"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_help_imports_no_command():
    code = (
        "import atexit, sys; from sklearn_sentemb._cli.main import main;"
        "atexit.register(lambda: print({'numba', 'sklearn'} & set(sys.modules))); main(['--help'])"
    )
    out = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "dedupe" in out
    assert out.endswith("set()\n")
