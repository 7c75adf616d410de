import json
import os
import pickle
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    Normalize,
    Pooling,
    Transformer,
)
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_sentemb
from sklearn_sentemb import PairSimilarity, SentenceBERTEmbedder
from sklearn_sentemb._pretrained import transformer
from sklearn_sentemb._torch.fine_tuning import triplets_from_labels
from sklearn_sentemb._transformer import network
from sklearn_sentemb._transformer.runner import OnnxRunner
from sklearn_sentemb._transformer.vector_cache import cached
from sklearn_sentemb._utils.cache import cache_folder
from sklearn_sentemb.exceptions import (
    CacheWarning,
    TruncatedTextWarning,
    UnknownTokensWarning,
    UnusedRowsWarning,
)
from tests.samples import run_python, tiny_bert, topic_pairs, topic_texts

SMALL = "google/bert_uncased_L-2_H-128_A-2"
TEXTS, LABELS = topic_texts(60)
PAIRS, SAME = topic_pairs(150)
ENGLISH = ["A man plays the guitar.", "Hi", "", "A much longer text, which pads the others.", "Hi"]
TUNING = {"epochs": 6, "learning_rate": 1e-2, "random_state": 0}


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the model."""
    texts, embed = [], transformer.Transformer._embed
    monkeypatch.setattr(
        transformer.Transformer,
        "_embed",
        lambda *args, **rest: texts.extend(args[1]) or embed(*args, **rest),
    )
    return texts


@pytest.mark.parametrize("backend", ["torch", "onnx", "onnx-int8"])
def test_default_model_equals_sentence_transformers(backend):
    model = SentenceBERTEmbedder(backend=backend)
    rows, expected = model.fit_transform(ENGLISH), SentenceTransformer(model.model_).encode(ENGLISH)
    if backend == "onnx-int8":
        assert (rows * expected).sum(axis=1).min() > 0.98
        mates = ["A man is playing a flute.", "Stocks fell sharply in Tokyo today."]
        assert_array_equal(model.transform(mates)[:1], model.transform(mates[:1]))
    else:
        assert_allclose(rows, expected, atol=1e-5)
    assert len(model.revision_) == 40
    assert len(pickle.dumps(model)) < 2000


@pytest.mark.parametrize("pooling", [None, "mean", "max", "cls"])
def test_plain_bert_poolings(pooling):
    rows = SentenceBERTEmbedder(SMALL, pooling=pooling).fit_transform(ENGLISH)
    states = SentenceTransformer(SMALL).encode(ENGLISH, output_value="token_embeddings")
    pool = {"max": lambda h: h.amax(0), "cls": lambda h: h[0]}.get(pooling, lambda h: h.mean(0))
    assert_allclose(rows, [pool(h) for h in states], atol=1e-4)


@pytest.mark.parametrize("backend", ["torch", "onnx"])
def test_checkpoints_own_prompt_pooling_and_layers(tmp_path, backend):
    modules = [
        Transformer(tiny_bert()),
        Pooling(16, "max", include_prompt=False),
        Dense(16, 5),
        Normalize(),
    ]
    theirs = SentenceTransformer(
        modules=modules, prompts={"p": "good film "}, default_prompt_name="p"
    )
    theirs.save(str(tmp_path), create_model_card=False)
    ours = SentenceBERTEmbedder(tmp_path, backend=backend)
    assert_allclose(ours.fit_transform(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    assert_allclose(
        np.linalg.norm(ours.set_params(pooling="cls").fit_transform(TEXTS), axis=1), 1, rtol=1e-5
    )


def test_search_loads_once_and_encodes_each_text_once(tmp_path, monkeypatch, encoded):
    folder, loads, load = shutil.copytree(tiny_bert(), tmp_path / "model"), [], network._read
    monkeypatch.setattr(network, "_read", lambda *args: loads.append(args) or load(*args))
    grid = {"logisticregression__C": [0.1, 1, 10]}

    def scores(memory):
        pipeline = make_pipeline(SentenceBERTEmbedder(folder, memory=memory), LogisticRegression())
        return (
            GridSearchCV(pipeline, grid).fit(TEXTS * 2, LABELS * 2).cv_results_["mean_test_score"]
        )

    with_cache = scores(tmp_path / "cache")
    assert sorted(encoded) == sorted(TEXTS)
    assert_array_equal(with_cache, scores(None))
    assert len(loads) == 1


def test_cache_is_keyed_by_weights_and_settings(tmp_path):
    variants = [
        {},
        {"pooling": "max"},
        {"max_length": 30},
        {"objective": "triplet", **TUNING},
        {"normalize": True},
    ]
    for settings in variants:
        model = SentenceBERTEmbedder(tiny_bert(), **settings).fit(TEXTS, LABELS)
        expected = model.transform(TEXTS)
        assert_allclose(model.set_params(memory=tmp_path).transform(TEXTS), expected, atol=1e-5)
    assert len(list(cache_folder(tmp_path).iterdir())) == 4


def lengths(texts):
    return np.array([(len(text),) for text in texts], [("length", int)])


def test_concurrent_writers_share_one_cache(tmp_path):
    texts, seen = ["x" * n for n in range(1500)], []

    def work(_=None):
        found = cached(
            tmp_path / "c",
            texts,
            lengths([]).dtype,
            lambda some: seen.extend(some) or lengths(some),
        )
        return found["length"]

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(work, range(4))), [range(1500)] * 4)
    seen.clear()
    assert (work().tolist(), seen) == (list(range(1500)), [])


def test_cache_of_another_release_is_not_used(tmp_path, monkeypatch, encoded):
    model = SentenceBERTEmbedder(tiny_bert(), memory=tmp_path).fit(TEXTS)
    for version in ("1.0", "1.0", "2.0"):
        monkeypatch.setattr(sklearn_sentemb, "__version__", version)
        model.transform(["cat"])
    assert encoded == ["cat", "cat"]


@pytest.mark.parametrize("fault", ["read-only", "damaged", "no folder"])
def test_unusable_cache_costs_one_warning(tmp_path, monkeypatch, encoded, fault):
    model = SentenceBERTEmbedder(tiny_bert(), memory=tmp_path).fit(TEXTS)
    expected = np.vstack(
        [
            model.transform(TEXTS[:30]),
            clone(model).set_params(memory=None).fit_transform(TEXTS[30:]),
        ]
    )
    if fault == "read-only":  # Permissions would not stop root.
        connect = sqlite3.connect
        monkeypatch.setattr(
            sqlite3,
            "connect",
            lambda path, *a, **k: connect(f"{path.as_uri()}?mode=ro", *a, uri=True, **k),
        )
    elif fault == "damaged":
        for path in tmp_path.rglob("*.sqlite"):
            path.write_bytes(b"no database" * 99)
    else:
        model.set_params(memory=next(tmp_path.rglob("*.sqlite")))
    encoded.clear()
    with pytest.warns(CacheWarning) as caught:
        assert_allclose(model.transform(TEXTS), expected, atol=1e-5)
    assert len(caught) == 1
    assert sorted(encoded) == sorted(TEXTS[30:] if fault == "read-only" else TEXTS)


def test_stored_model_never_makes_its_cache_again(tmp_path, encoded):
    model = SentenceBERTEmbedder(tiny_bert(), memory=tmp_path / "old")
    rows = model.fit_transform(["cat"])
    opened = pickle.loads(pickle.dumps(model))
    opened.transform(["cat"])
    assert encoded == ["cat"]
    shutil.rmtree(tmp_path / "old")
    assert_array_equal(opened.transform(["cat"]), rows)
    assert not list(tmp_path.iterdir())
    opened.set_params(memory=tmp_path / "new").transform(["cat"])
    assert list(tmp_path.iterdir()) == [tmp_path / "new"]


def test_cache_survives_a_killed_writer(tmp_path):
    code = """
import os, pathlib, sys, numpy as np
from sklearn_sentemb._transformer.vector_cache import cached
record, calls = np.dtype([("length", int)]), []
def embed(texts):
    return os._exit(9) if calls else calls.append(1) or np.array([(len(t),) for t in texts], record)
cached(pathlib.Path(sys.argv[1]), ["x" * n for n in range(1024)], record, embed)
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "c"]).returncode == 9
    texts, seen = ["x" * n for n in range(1024)], []
    found = cached(tmp_path / "c", texts, lengths([]).dtype, lambda t: seen.extend(t) or lengths(t))
    assert (len(seen), found["length"].tolist()) == (512, list(range(1024)))


@pytest.mark.parametrize("is_cached", [False, True])
def test_warnings(tmp_path, is_cached):
    model = SentenceBERTEmbedder(long_texts="cut", memory=tmp_path if is_cached else None).fit(
        ENGLISH
    )
    for _ in range(2):
        with pytest.warns(TruncatedTextWarning, match="2 of 3 texts .*max_length=256"):
            model.transform(["good " * 600 + "bad " * 600] * 2 + ["short \ud800"])
        with pytest.warns(UnknownTokensWarning, match="most tokens are unknown.*multilingual"):
            model.transform(["猫咪睡觉" * 9, "股票暴跌" * 9, "A long English text hides nothing."])


@pytest.mark.parametrize(
    ("objective", "data"),
    [
        ("classification", (PAIRS, SAME)),
        ("regression", (PAIRS, 5 * np.array(SAME))),
        (
            "triplet",
            (np.array(TEXTS)[triplets_from_labels(np.arange(60) % 3, np.random.default_rng(0))],),
        ),
        ("contrastive", ([pair for pair, same in zip(PAIRS, SAME, strict=True) if same],)),
        *[
            (name, (TEXTS, LABELS))
            for name in ("classification", "regression", "triplet", "contrastive")
        ],
    ],
)
def test_fine_tuning_learns_and_leaves_the_shared_model(objective, data):
    def spearman(model):
        return PairSimilarity(FrozenEstimator(model)).fit(PAIRS).score(*topic_pairs(120, seed=1))

    frozen = SentenceBERTEmbedder(tiny_bert()).fit(TEXTS)
    before = frozen.transform(TEXTS)
    tuned = SentenceBERTEmbedder(tiny_bert(), objective=objective, **TUNING | {"epochs": 15})
    tuned.fit(*data)
    assert spearman(tuned) > spearman(frozen) + 0.15
    assert_array_equal(clone(frozen).fit_transform(TEXTS), before)


def test_fine_tuned_real_model_is_saved_whole(tmp_path):
    pairs = [("a cat", "a kitten"), ("a cat", "a loan")] * 8
    embedder = SentenceBERTEmbedder(
        SMALL, objective="regression", pooling="max", learning_rate=1e-3
    )
    model = PairSimilarity(embedder).fit(pairs, [5, 0] * 8).embedder_
    rows = model.transform(ENGLISH)
    assert not np.allclose(
        rows, SentenceBERTEmbedder(SMALL, pooling="max").fit_transform(ENGLISH), atol=0.01
    )
    model.save_pretrained(tmp_path / "tuned")
    assert_allclose(SentenceTransformer(str(tmp_path / "tuned")).encode(ENGLISH), rows, atol=1e-4)
    assert_allclose(
        SentenceBERTEmbedder(tmp_path / "tuned", backend="onnx").fit_transform(ENGLISH),
        rows,
        atol=1e-4,
    )
    with pytest.raises(FileExistsError):
        model.save_pretrained(tmp_path / "tuned")


def test_few_labels_tune_with_the_defaults():
    def margin(**settings):
        model = SentenceBERTEmbedder(SMALL, normalize=True, random_state=0, **settings)
        rows = model.fit(TEXTS[:9], LABELS[:9]).transform(TEXTS[9:])
        same, cosines = np.equal.outer(LABELS[9:], LABELS[9:]), rows @ rows.T
        return cosines[same].mean() - cosines[~same].mean(), model

    tuned, model = margin(objective="contrastive")
    assert tuned > margin()[0] + 0.03
    assert model.epochs_ == 15


def test_contrastive_says_which_pairs_it_cannot_use():
    with pytest.warns(UnusedRowsWarning, match=f"{SAME.count(0)} of 150"):
        SentenceBERTEmbedder(tiny_bert(), objective="contrastive", epochs=1).fit(PAIRS, SAME)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"objective": "triplet"}, (PAIRS, SAME), "takes triplets"),
        ({"objective": "regression"}, (PAIRS,), "y is None"),
        ({"objective": "regression", "y_range": (0, 0.5)}, (PAIRS, SAME), "beyond y_range"),
        ({"objective": "classification"}, (PAIRS, np.linspace(0, 1, 150)), "continuous"),
        ({"max_length": 65}, (TEXTS,), "64 positions"),
        ({"model": "/no/such/model"}, (TEXTS,), "is no folder"),
        ({"model": "sentence-transformers/no-such-model"}, (TEXTS,), "Check the name"),
        ({"model": Path(__file__).parent}, (TEXTS,), "holds no model"),
    ],
)
def test_errors_name_their_cause(settings, data, message):
    with pytest.raises(ValueError, match=message):
        SentenceBERTEmbedder(tiny_bert()).set_params(**settings).fit(*data)


def test_no_network(tmp_path):
    code = """
from sklearn_sentemb._utils.hub import download
try:
    download("some/model", None, "config.json")
except ConnectionError as error:
    print(error)
"""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        env = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        assert "cannot be reached" in run_python(code, env=env)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("modules.json", [{"idx": 0, "name": "0", "path": "", "type": "own.Model"}]),
        (
            "config.json",
            {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}},
        ),
    ],
)
def test_a_models_own_code_is_never_run(tmp_path, name, content):
    folder = shutil.copytree(tiny_bert(), tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / name).write_text(json.dumps(content))
    with pytest.raises(ValueError, match="never run"):
        SentenceBERTEmbedder(folder).fit(TEXTS)
    assert not (tmp_path / "ran").exists()


def test_prompt_goes_before_each_text_and_into_the_cache_key(tmp_path):
    plain = SentenceBERTEmbedder(tiny_bert(), memory=tmp_path / "cache").fit(TEXTS)
    assert not np.allclose(plain.transform(["film"]), plain.transform(["good film"]))
    prompted = SentenceBERTEmbedder(tiny_bert(), prompt="good ", memory=tmp_path / "cache").fit(
        TEXTS
    )
    assert_allclose(prompted.transform(["film"]), plain.transform(["good film"]), atol=1e-6)
    prompted.save_pretrained(tmp_path / "saved")
    saved = SentenceTransformer(str(tmp_path / "saved")).encode(["film"])
    assert_allclose(saved, plain.transform(["good film"]), atol=1e-6)


@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.parametrize("prompt", ["", "good "])
def test_chunks_are_weighted_by_their_length(backend, prompt):
    length = 5 + len(prompt.split())
    model = SentenceBERTEmbedder(tiny_bert(), backend=backend, prompt=prompt, max_length=length)
    windows = ["cat dog tax", "rain sun fur", "bank"]
    *parts, whole = model.set_params(long_texts="chunk").fit_transform(
        [*windows, " ".join(windows)]
    )
    assert_allclose(whole, np.average(parts, axis=0, weights=[3, 3, 1]), atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.TruncatedTextWarning")
def test_only_the_start_of_a_cut_text_is_tokenised(monkeypatch):
    model = SentenceBERTEmbedder(tiny_bert(), max_length=6, long_texts="cut").fit(TEXTS)
    lengths, tokenize = [], OnnxRunner.tokenize

    def measuring(self, texts, *args):
        lengths.append(len("".join(texts)))
        return tokenize(self, texts, *args)

    monkeypatch.setattr(OnnxRunner, "tokenize", measuring)
    rows = model.transform([" " * 500 + "good film " * 100_000, "good film good film"])
    assert_allclose(*rows, atol=1e-6)
    assert max(lengths) < 5000


def test_overwriting_a_models_folder_changes_no_fitted_model(tmp_path):
    folder = shutil.copytree(tiny_bert(seed=6), tmp_path / "model")
    model = SentenceBERTEmbedder(folder, backend="torch").fit(TEXTS)
    before = model.transform(TEXTS)
    shutil.copytree(tiny_bert(seed=7), folder, dirs_exist_ok=True)
    assert_array_equal(model.transform(TEXTS), before)
