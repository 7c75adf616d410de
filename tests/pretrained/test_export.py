import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from sklearn_sentemb import (
    DANClassifier,
    DANRegressor,
    FewShotClassifier,
    HybridClassifier,
    HybridRegressor,
    MeanEmbedder,
    SentenceBERTClassifier,
    SentenceBERTEmbedder,
    StaticEmbedder,
    to_onnx,
)
from sklearn_sentemb._export import embedders
from tests.samples import run_python, table, tickets, tiny_bert, topic_texts

onnx, onnxruntime, tokenizers = map(pytest.importorskip, ["onnx", "onnxruntime", "tokenizers"])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
TEXTS, LABELS = topic_texts()
PROBES = [*TEXTS[:3], "", "zorblat cat", " ".join(TEXTS), "cat " * 62, "dog " * 63]
RUN_ALONE = """
import json, sys
import onnxruntime, tokenizers
tokenizer = tokenizers.Tokenizer.from_file(f"{sys.argv[1]}/tokenizer.json")
session = onnxruntime.InferenceSession(f"{sys.argv[1]}/model.onnx")
found = tokenizer.encode_batch(json.loads(sys.argv[2]))
inputs = {"input_ids": [e.ids for e in found], "attention_mask": [e.attention_mask for e in found]}
print(json.dumps(session.run(None, inputs)[0].tolist()))
"""


@pytest.mark.parametrize(
    ("kind", "params", "y"),
    [
        (StaticEmbedder, {}, None),
        (StaticEmbedder, {"dtype": "int8", "normalize": False}, None),
        (StaticEmbedder, {"dtype": "float16"}, None),
        (SentenceBERTEmbedder, {}, None),
        (SentenceBERTEmbedder, {"layers": [0, 1], "pooling": "max"}, None),
        (SentenceBERTEmbedder, {"prompt": "good ", "normalize": True, "long_texts": "cut"}, None),
        (SentenceBERTClassifier, {"epochs": 1}, LABELS),
        (SentenceBERTClassifier, {"epochs": 1}, np.eye(3, dtype=int)[np.arange(60) % 3]),
    ],
)
def test_the_folder_gives_the_estimators_results_without_this_library(kind, params, y, tmp_path):
    model = kind(tiny_bert(), **params).fit(TEXTS, y)
    to_onnx(model, tmp_path)
    found = json.loads(run_python(RUN_ALONE, tmp_path, json.dumps(PROBES)))
    assert_allclose(found, getattr(model, "predict_proba", model.transform)(PROBES), atol=1e-5)
    names = {path.name for path in tmp_path.iterdir()} - {"threshold.json"}
    assert names == {"model.onnx", "tokenizer.json", *["classes.json"] * (y is not None)}
    onnx.checker.check_model(graph := onnx.load(tmp_path / "model.onnx"))
    assert b"site-packages" not in graph.SerializeToString()
    if y is not None:
        assert json.loads(graph.metadata_props[0].value) == model.classes_.tolist()


ODD = [
    "",
    " \t\n",
    "\u200b",
    "İstanbul ǅ ΟΔΟΣ ﬁne ½ ＡＢＣ",
    "a" * 100,
    "don't won’t `x`",
    "Thanks",
]
ODD += [
    "e\u0301 👩\u200d👧 𠀀\U0010ffff\x00 x",
    "我的卡丢了。hello世界",
    "[UNK] [CLS] ##ing ▁x",
    *PROBES,
]
ODD.append("cat " * 20_000)
ROWS = [*TEXTS, *["thanks"] * 9, "我的卡丢了", "我的卡坏了", "下雨了"]
CLASSES = np.resize(LABELS, len(ROWS))
TAGS = np.column_stack([CLASSES == "sky", CLASSES != "pets", CLASSES == "nothing"]).astype(int)
NUMBERS = np.column_stack([list(map(len, ROWS)), CLASSES == "sky"]) / 10
PIECES = {"tokenizer": "wordpiece", "random_state": 0}


def opened(model, folder, **settings):
    """A function that runs the exported model on a padded batch."""
    to_onnx(model, folder, **settings)
    onnx.checker.check_model(graph := onnx.load(folder / "model.onnx"))
    assert [one.domain for one in graph.opset_import] == [""]
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    session = onnxruntime.InferenceSession(folder / "model.onnx")

    def run(texts):
        found = tokenizer.encode_batch(texts)
        ids, mask = [one.ids for one in found], [one.attention_mask for one in found]
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    return run


def float_hybrid(kind):
    return kind(SentenceBERTEmbedder(tiny_bert(), layers="all"), **PIECES)


def few_shot():
    model = FewShotClassifier(teacher=float_hybrid(HybridClassifier), random_state=0)
    return model.fit(TEXTS, LABELS[:30] + [None] * 30)


MODELS = {
    "labels": lambda: DANClassifier(**PIECES).fit(ROWS, CLASSES),
    "two labels": lambda: DANClassifier(**PIECES).fit(ROWS, CLASSES == "sky"),
    "tags": lambda: DANClassifier(**PIECES, linear_path=False).fit(ROWS, TAGS),
    "a number": lambda: DANRegressor(**PIECES, hidden_layer_sizes=()).fit(ROWS, NUMBERS[:, 0]),
    "numbers": lambda: DANRegressor(**PIECES, ngram_range=(2, 3)).fit(ROWS, NUMBERS),
    "shrunk": lambda: DANClassifier(**PIECES).fit(ROWS, CLASSES).shrink(0.03),
    "a later class": lambda: MODELS["labels"]().partial_fit(["new thing"] * 2, ["new"] * 2),
    "on a table": lambda: DANClassifier(StaticEmbedder(tiny_bert()), **PIECES).fit(ROWS, CLASSES),
    "a table alone": lambda: DANClassifier(
        StaticEmbedder(tiny_bert()), linear_path=False, **PIECES
    ).fit(ROWS, CLASSES),
    "few-shot": few_shot,
    "shrunk few-shot": lambda: few_shot().shrink(1),
    "hybrid": lambda: float_hybrid(HybridClassifier).fit(ROWS, CLASSES),
    "hybrid for tags": lambda: float_hybrid(HybridClassifier).fit(ROWS, TAGS),
    "hybrid for numbers": lambda: float_hybrid(HybridRegressor).fit(ROWS, NUMBERS),
    "hybrid on a table": lambda: HybridClassifier(StaticEmbedder(tiny_bert()), **PIECES).fit(
        ROWS, CLASSES
    ),
    "hybrid of two texts": lambda: float_hybrid(HybridClassifier).fit(ROWS[:2], CLASSES[:2]),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_on_pieces_gives_its_results_alone_and_in_a_batch(name, tmp_path):
    model = MODELS[name]()
    run = opened(pickle.loads(pickle.dumps(model)), tmp_path)
    expected = getattr(model, "predict_proba", model.predict)(ODD).reshape(len(ODD), -1)
    for found in (run(ODD), np.vstack([run([text]) for text in ODD])):
        assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    if hasattr(model, "classes_"):
        assert json.loads((tmp_path / "classes.json").read_text()) == model.classes_.tolist()
    assert (tmp_path / "threshold.json").exists() == ("tags" in name)


def test_any_text_gives_the_same_probabilities(tmp_path):
    run = opened(model := MODELS["labels"](), tmp_path)

    @given(st.lists(st.text() | st.sampled_from(["cat", " ", "RAIN", "卡", "'"])).map("".join))
    def check(text):
        assert_allclose(run([text]), model.predict_proba([text]), atol=1e-4)

    check()


@pytest.mark.parametrize("name", ["labels", "few-shot", "hybrid"])
def test_int8_is_smaller_and_nearly_equal(name, tmp_path):
    to_onnx(model := MODELS[name](), tmp_path / "whole")
    found = opened(model, tmp_path / "small", dtype="int8")(TEXTS)
    assert_allclose(found, model.predict_proba(TEXTS), atol=0.05)
    whole, small = ((tmp_path / one / "model.onnx").stat().st_size for one in ("whole", "small"))
    assert small < whole


def test_a_default_hybrid_reads_pieces_unless_they_lack_its_characters(tmp_path):
    model = HybridClassifier(random_state=0).set_params(embedder__model=tiny_bert())
    found = opened(model.fit(TEXTS, LABELS), tmp_path / "plain")(TEXTS)
    assert_allclose(found, model.predict_proba(TEXTS), atol=0.05)
    assert (
        model.fit(["😀 cat", "😡 cat", "😀 dog", "😡 dog"] * 4, [1, 0] * 8).score(["😡"], [0]) == 1
    )
    with pytest.raises(ValueError, match='tokenizer="wordpiece"'):
        to_onnx(model, tmp_path / "emoji")


def test_the_folder_spells_out_no_training_text(tmp_path):
    to_onnx(DANClassifier(**PIECES).fit([*TEXTS, "zorblatix"], [*LABELS, "sky"]), tmp_path)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any("zorbl".encode(one) in stored for one in ("utf-8", "utf-32-le"))


def test_nothing_is_written_if_the_results_differ(tmp_path, monkeypatch):
    monkeypatch.setattr(embedders, "unit_rows", lambda node, rows: node("Neg", rows))
    with pytest.raises(ValueError, match="other results"):
        to_onnx(StaticEmbedder(tiny_bert()).fit(TEXTS), tmp_path / "folder")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: DANClassifier().fit(TEXTS, LABELS), 'Fit it with tokenizer="wordpiece"'),
        (lambda: DANClassifier(**PIECES).fit(*tickets(60)), "data frame.*on the texts alone"),
        (lambda: DANClassifier(table(), **PIECES).fit(TEXTS, LABELS), "without vectors="),
        (lambda: HybridClassifier(MeanEmbedder(), **PIECES).fit(TEXTS, LABELS), "default embedder"),
        (lambda: MeanEmbedder(table()).fit(TEXTS), "MeanEmbedder cannot.*These can"),
        (StaticEmbedder, "not fitted"),
        (FewShotClassifier, "not fitted"),
    ],
)
def test_a_refusal_says_what_to_fit_instead(make, advice, tmp_path):
    with pytest.raises(ValueError, match=advice):
        to_onnx(make(), tmp_path / "folder")
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_stays_itself(tmp_path, monkeypatch):
    (folder := tmp_path / "private").mkdir(mode=0o700)
    monkeypatch.chdir(folder)
    search = GridSearchCV(DANClassifier(**PIECES), {"epochs": [1]}, cv=2).fit(TEXTS, LABELS)
    to_onnx(search, ".")
    assert sorted(os.listdir()) == ["classes.json", "model.onnx", "tokenizer.json"]
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_folder_with_other_files_stays_as_it_is(tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(FileExistsError):
        to_onnx(MODELS["labels"](), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
