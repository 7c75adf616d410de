"""Each section of the benchmarks runs on tiny data, and prints the tables of its page."""

import gzip
import itertools
import lzma
import re
from contextlib import chdir, redirect_stdout
from functools import partial
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import gensim.models
import numpy as np
import pandas as pd
import pytest

from benchmarks import (
    data,
    deploying,
    gallery,
    interfaces,
    labelling,
    measure,
    peers,
    similarity,
    speed,
)
from benchmarks.__main__ import SECTIONS, main
from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._cli.main import main as command
from sklearn_sentemb._text import language
from tests.samples import TOPICS, stories, tiny_bert, topic_pairs, topic_texts

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
# The rows and columns that are left out where a peer is not installed.
PEERS = {
    "fasttext": {"fastText", "batch", "first batch", "one text"},
    "bm25s": {"bm25s"},
    "fastembed": {"fastembed, int8"},
    "node": {"JavaScript"},
}


def sets():
    """Each file's name and columns. All keep to the three topics, so that a model can be right."""
    names = dict.fromkeys(filter(None, itertools.chain(*data.LABELLED.values())))
    for seed, name in enumerate(names):
        texts, labels = topic_texts(120 if name == "banking77_train" else 60, seed)
        yield name, {"text": texts, "label": labels}
    for seed, part in enumerate(["train", "trial", "test"]):
        texts, labels = topic_texts(60, seed)
        yield f"goemotions_{part}", {"text": texts, "labels": labels}
        yield f"emobank_valence_{part}", {"text": texts, "score": np.arange(60) % 3}
        pairs, is_alike = topic_pairs(60, seed)
        columns = dict(zip(["sentence1", "sentence2"], zip(*pairs, strict=True), strict=True))
        yield f"stsb_{part}", columns | {"score": is_alike}
        yield f"stsb_zh_mt_{part}", columns | {"score": is_alike}
        columns = {name: [f"Yesterday {one}" for one in side] for name, side in columns.items()}
        yield f"sick_{part}", columns | {"label": np.where(is_alike, "neutral", "contradiction")}
    rows = np.arange(60)
    numbers = dict.fromkeys(["price", "alcohol", "year"], rows % 7)
    yield "wine_reviews", {"title": texts, "description": texts, "points": rows % 3} | numbers
    products = {"name": texts[:30] * 2, "description": texts[30:] * 2, "group": rows % 30}
    yield "abt_buy", products | {"shop": np.repeat(["abt", "buy"], 30)}
    for name in ("scifact", "scifact_train", "cisi"):
        yield f"{name}_docs", {"id": rows, "text": texts}
        yield f"{name}_queries", {"id": range(3), "text": map(" ".join, TOPICS.values())}
        yield f"{name}_qrels", {"query": rows % 3, "doc": rows}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for kind in ("sets", "corpus", "words"):
        (folder / kind).mkdir()
    for name, columns in sets():
        pd.DataFrame(columns).to_csv(folder / f"sets/{name}.tsv.gz", sep="\t", index=False)
    corpus = lzma.compress("\n".join(stories()).encode())
    for name in ("enwiki_part1", "zhwiki", "novels_en"):
        (folder / f"corpus/{name}.txt.xz").write_bytes(corpus)
    questions = gzip.compress(b": pets\ncat kitten dog puppy\n")
    (folder / "words/questions-words.txt.gz").write_bytes(questions)
    # model2vec's own `distill` needs an older `transformers`.
    StaticEmbedder(tiny_bert(), epochs=0).fit(topic_texts()[0]).save_pretrained(folder / "static")
    return folder


def in_this_process(code, line="", folder="."):
    """Forty processes would take minutes."""
    with chdir(folder), redirect_stdout(StringIO()):
        assert line in ("", "--help") or command(line.split()) == 0
    return 1.0


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.setattr(data, "FOLDER", folder)
    monkeypatch.setattr(measure, "N_RUNS", 1)
    monkeypatch.setattr(speed, "N_LARGE", 300)
    monkeypatch.setattr(speed, "N_MATCHED", 100)
    sizes = {"N_FEW": 40, "N_SOME": 60, "N_LARGE": 90, "N_LARGE_IF_SLOW": 9, "N_ALONE": 3}
    for name, count in sizes.items():
        monkeypatch.setattr(interfaces, name, count)
    monkeypatch.setattr(interfaces, "CORPORA", interfaces.CORPORA[:1])
    monkeypatch.setattr(interfaces, "in_new_process", in_this_process)
    monkeypatch.setattr(interfaces, "prepare_install", lambda: None)
    monkeypatch.setattr(labelling, "LARGE_PILES", {"25,000": 50, "100,000": 200})
    monkeypatch.setattr(labelling, "N_ROUNDS", 2)
    monkeypatch.setattr(labelling, "N_MONTHS", 1)
    monkeypatch.setattr(gallery, "N_ROWS", 45)
    monkeypatch.setattr(gallery, "LEAST_SECONDS", 0)
    monkeypatch.setattr(gallery, "RESULTS", folder / "results.csv")
    monkeypatch.setattr(peers, "model2vec_folder", lambda: folder / "static")
    # Its default of two million rows takes seconds to fill.
    monkeypatch.setattr(gensim.models, "FastText", partial(gensim.models.FastText, bucket=100))
    monkeypatch.setattr("sklearn_sentemb._pretrained.classifier._FEW_LABEL_STEPS", 5)
    monkeypatch.setattr(language, "ENGLISH", tiny_bert())
    monkeypatch.setattr(language, "MULTILINGUAL", tiny_bert())

    def run(*sections):
        main(sections)
        return capsys.readouterr().out

    return run


def tables(markdown):
    """Each table as a frame of strings, with its first column as the index."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        header, _, *rows = cells
        found.append(pd.DataFrame(rows, columns=header).set_index(header[0]))
    return found


def sections_of_the_page():
    parts = (part.split("\n", 1) for part in PAGE.split("\n## ")[1:])
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"): text for title, text in parts}


def test_the_page_has_the_same_sections():
    assert list(sections_of_the_page()) == list(SECTIONS)


# A figure of each section's first table, and the least that it is on the tiny data.
FLOORS = {
    "classification": ("DAN", "mean", 90),
    "the-hybrid": ("hybrid", "mean", 90),
    "hybrid-speed": ("the cascade's accuracy", "TREC", 90),
    "embeddings-as-features": ("power mean", "mean", 70),
    "typos-multi-label-and-regression": ("GoEmotions, micro-F1", "DAN", 90),
    "data-frames": ("`DANRegressor` on all columns", "R²", 50),
    "wrong-labels": ("Banking77", "% of the first 300 suspects that were replaced", 50),
    "out-of-distribution-texts": ("DAN", "AUROC", 80),
    "fine-tuning-and-the-cascade": ("cascade", "mean", 80),
    "clusters": ("without it, and with no download", "BBC", 70),
    "few-labels": ("tuned teacher", "mean", 70),
    "active-learning": ("`label_next_`", "mean", 70),
    "new-classes": ("new intents, after `partial_fit`", "DAN", 70),
    "drift": ("DAN", "with new intents", 1),
    "shrinking": ("Banking77, accuracy", "0.5 MB", 90),
    "word-pieces": ("exported in int8", "mean", 90),
    "exported-models": ("hybrid", "the folder's", 90),
    "deployment": ("ONNX Runtime in Python", "MB of memory", 10),
    "sentence-similarity": ("character TF-IDF", "STS-B", 50),
    "similarity-with-a-transformer": ("`PairRegressor` on it", "STS-B", 30),
    "search": ("CISI", "our BM25", 100),
    "questions-and-answers": ("`search`", "right answer first", 90),
    "matching": ("`match`", "best partner", 90),
    "duplicates": ("% joined", "spacing", 100),
    "doc2vec-speed": ("PV-DBOW", "our accuracy", 0),
    "large-inputs": ("`sentemb dedupe`, a million rows", "peak GB", 0.1),
}


@pytest.mark.parametrize("name", [name for name in SECTIONS if name != "accuracy-against-speed"])
def test_a_section_prints_the_tables_of_the_page(run, name):
    output = run(name)
    assert output.startswith(f"## {name}\n")
    absent = re.findall(r"Skipped: (\w+) is not installed", output)
    assert set(absent) <= {peer for peer in PEERS if not find_spec(peer)}
    if not (printed := tables(output)):
        pytest.skip(f"{absent[0]} is not installed.")
    left_out = [label for peer in absent for label in PEERS[peer]]
    page = deploying.PAGE.read_text(encoding="utf-8").split("\n## ")[0]
    section = page if name == "deployment" else sections_of_the_page()[name]
    for table, published in zip(printed, tables(section), strict=True):
        published = published.drop(index=left_out, columns=left_out, errors="ignore")
        pd.testing.assert_frame_equal(table != "", published != "")
        assert table.stack().str.fullmatch(r"|-?[\d.]+(%| \([\d.]+–[\d.]+\))?").all()
    if name in FLOORS:
        row, column, floor = FLOORS[name]
        assert float(printed[0].loc[row, column]) >= floor


def test_the_gallery_gets_the_figures_that_are_printed(run):
    (printed,) = tables(run("accuracy-against-speed"))
    written = pd.read_csv(gallery.RESULTS, index_col="method", dtype=str)
    pd.testing.assert_frame_equal(written, printed)
    published = pd.read_csv(ROOT / "examples/accuracy_and_speed.csv", index_col="method")
    pd.testing.assert_frame_equal(written.isna(), published.isna(), check_like=True)
    assert float(written.score["dan"]) > 90


def test_an_unknown_section_is_named_before_any_runs(capsys):
    with pytest.raises(SystemExit):
        main(["search", "serach"])
    output, errors = capsys.readouterr()
    assert not output
    assert "no section 'serach'. Sections: classification," in errors


def test_absent_data_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(data, "FOLDER", tmp_path / "absent")
    with pytest.raises(SystemExit):
        main([])
    assert "Set SENTEMB_DATA" in capsys.readouterr().err
    with pytest.raises(FileNotFoundError, match=r"mr\.tsv\.gz"):
        data.labelled("MR")


def test_a_speed_up_is_the_median_of_the_ratios_with_their_range():
    assert measure.speed_up([4, 9, 2], [1, 3, 2]) == "3.0 (1.0–4.0)"
    assert measure.speed_up([1], [4]) == "0.25 (0.25–0.25)"


def test_ndcg_counts_no_result_as_a_miss():
    is_relevant = np.arange(12)[None] == 11
    assert similarity.ndcg(np.array([[0, 11, *[-1] * 8]]), is_relevant) == pytest.approx(
        63.09, 1e-3
    )
