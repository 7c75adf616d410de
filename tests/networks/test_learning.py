"""Each network learns a planted structure."""

import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import (
    InferSentEmbedder,
    PairFeatures,
    PairSimilarity,
    QuickThoughtsEmbedder,
    SelfAttentiveClassifier,
    SkipThoughtEmbedder,
    UniversalSentenceEmbedder,
    WordVectors,
)
from sklearn_sentemb._torch import training
from sklearn_sentemb._torch.context_objectives import NEXT
from sklearn_sentemb.exceptions import UnusedRowsWarning
from tests.samples import WORDS, stories, table, topic_pairs, topic_texts

SMALL = {
    "vector_size": 16,
    "hidden_size": 16,
    "batch_size": 30,
    "learning_rate": 0.01,
    "random_state": 0,
}
TEXTS, LABELS = topic_texts(90)
PAIRS, SAME = topic_pairs(450)
# Each word is always followed by a sentence about the next, with which it shares no word.
CHAIN = [f"the {word}" for word in WORDS[5:17]]


def assert_ignores_padding(model):
    assert_allclose(
        model.transform(["cat", ""]), model.transform(["cat", "", "tax " * 30])[:2], atol=1e-5
    )


def separation(model):
    """Spearman's correlation of cosines with sharing a topic, on new texts. At best it is 0.87."""
    pairs, same = topic_pairs(120, seed=1)
    u, v = (model.set_params(normalize=True).transform(side) for side in zip(*pairs, strict=True))
    return np.corrcoef(np.argsort(np.argsort((u * v).sum(axis=1))), same)[0, 1]


@pytest.mark.parametrize(
    "encoder", ["bilstm-max", "bilstm-mean", "bigru-last", "lstm", "gru", "attention", "convnet"]
)
def test_infersent_learns_a_relation(encoder):
    model = InferSentEmbedder(encoder=encoder, epochs=8, **SMALL).fit(PAIRS, SAME)
    assert model.score(*topic_pairs(120, seed=1)) > 0.9
    assert_ignores_padding(model)


def test_pair_learner_input():
    model = InferSentEmbedder(epochs=1, **SMALL)
    assert PairFeatures(model).fit(PAIRS, SAME).embedder_.predict(PAIRS[:3]).shape == (3,)
    with pytest.raises(ValueError, match="PairFeatures"):
        model.fit_transform(PAIRS, SAME)
    with pytest.raises(ValueError, match=r"tuples.*strings"):
        model.fit(list(map(list, PAIRS)), SAME)
    with pytest.raises(ValueError, match=r"continuous.*FrozenEstimator"):
        PairSimilarity(model).fit(PAIRS, np.linspace(0, 5, len(PAIRS)))


def test_attention_finds_the_word_that_decides():
    rng = np.random.default_rng(0)
    keys = rng.choice(["good", "bad"], 300)
    texts = [" ".join(rng.permutation([*rng.choice(WORDS, 7), key])) for key in keys]
    model = SelfAttentiveClassifier(n_hops=1, attention_penalty=0, dropout=0.2, epochs=10, **SMALL)
    assert model.fit(texts[:240], keys[:240]).score(texts[240:], keys[240:]) == 1
    found = zip(model.attention(texts[240:]), keys[240:], strict=True)
    assert np.mean([weights[0, tokens.index(key)] for (tokens, weights), key in found]) > 2 / 8
    assert_ignores_padding(model)


def test_penalty_parts_the_hops():
    def overlap(penalty):
        model = SelfAttentiveClassifier(n_hops=2, attention_penalty=penalty, epochs=10, **SMALL)
        found = model.fit(TEXTS, LABELS).attention(TEXTS)
        assert_allclose([weights.sum(axis=1) for _, weights in found], 1, rtol=1e-5)
        return np.mean([np.minimum(*weights).sum() for _, weights in found])

    assert overlap(1) < overlap(0) / 2


def test_heat_map_escapes_the_text(tmp_path):
    model = SelfAttentiveClassifier(tokenizer="whitespace", epochs=1, **SMALL).fit(TEXTS, LABELS)
    found = model.attention(["Cat 猫 <script>", ""])
    assert [tokens for tokens, _ in found] == [["Cat", "猫", "<script>"], []]
    found.save(tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text("utf-8")
    assert found._repr_html_() in page
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize("encoder", ["uni", "bi", "combine"])
def test_skip_thought_writes_the_next_sentence(encoder, monkeypatch):
    trained, train = [], training.train
    monkeypatch.setattr(training, "train", lambda *args: trained.extend(args[0]) or train(*args))
    model = SkipThoughtEmbedder(encoder=encoder, context="rows", epochs=20, **SMALL).fit(
        [*CHAIN, ""] * 15
    )
    with model._inference(CHAIN, reads_whole=False) as (network, sentences):
        thoughts = network["encoder"].parts[0](sentences.take(np.arange(11)))
        score = trained[0].log_likelihood
        log_p = [score(thoughts, sentences, np.full(11, row), NEXT) for row in range(12)]
    assert_array_equal(np.argmax(log_p, axis=0), range(1, 12))
    if encoder == "combine":
        assert_allclose(
            np.linalg.norm(model.transform(CHAIN).reshape(-1, 16), axis=1), 1, rtol=1e-5
        )
    assert_ignores_padding(model)


def test_skip_thought_knows_words_that_training_lacks():
    vectors = WordVectors([*WORDS, "feline"], np.vstack([table(40).vectors, table(40)["cat"]]))
    model = SkipThoughtEmbedder(vectors, context="rows", epochs=1, **SMALL).fit(stories())
    assert_allclose(*model.transform(["the cat", "the feline"]), atol=1e-4)


@pytest.mark.parametrize(
    ("encoder", "as_rows"), [("gru", True), ("gru", False), ("bow", True), ("two-channel", True)]
)
def test_quick_thoughts_picks_the_neighbours(encoder, as_rows):
    context = "rows" if as_rows else "auto"
    model = QuickThoughtsEmbedder(encoder=encoder, context=context, epochs=25, **SMALL)
    end = "" if as_rows else "。"
    model.fit([*CHAIN, ""] * 15 if as_rows else [end.join(CHAIN) + end] * 15)
    f, g = np.hsplit(model.transform([text + end for text in CHAIN]), 2)
    assert_array_equal(abs((f @ g.T - 99 * np.eye(12)).argmax(axis=1) - np.arange(12)), 1)
    assert_ignores_padding(model)


@pytest.mark.parametrize("encoder", ["dan", "transformer"])
@pytest.mark.parametrize(
    ("task", "data"),
    [
        ("neighbours", {"X": stories()}),
        ("labels", {"X": TEXTS, "y": LABELS}),
        ("nli", {"X": [], "tasks": {"nli": (PAIRS, SAME)}}),
        (
            "responses",
            {
                "X": [],
                "tasks": {"responses": [p for p, same in zip(PAIRS, SAME, strict=True) if same]},
            },
        ),
    ],
)
def test_universal_encoder_learns_from_each_task(encoder, task, data):
    context = "rows" if task == "neighbours" else "auto"
    model = UniversalSentenceEmbedder(table(), encoder=encoder, context=context, epochs=8, **SMALL)
    model.fit(**data)
    assert model.tasks_ == [task]
    idle = UniversalSentenceEmbedder(**model.get_params()).set_params(learning_rate=1e-9, epochs=1)
    assert separation(model) > separation(idle.fit(**data)) + 0.1
    assert_ignores_padding(model)


@pytest.mark.parametrize(
    "kind", [SkipThoughtEmbedder, QuickThoughtsEmbedder, UniversalSentenceEmbedder]
)
def test_without_vectors_word2vec_gives_the_start(kind):
    idle = kind(context="rows", epochs=1, **SMALL | {"learning_rate": 1e-9})
    assert separation(idle.fit(stories())) > 0.8


@pytest.mark.parametrize(
    ("kind", "copies", "units"),
    [
        (SkipThoughtEmbedder, 1, 128),
        (QuickThoughtsEmbedder, 2, 64),
        (UniversalSentenceEmbedder, 1, 64),
    ],
)
def test_hidden_size_sets_the_width(kind, copies, units):
    for size, width in [("auto", 11 + units), (2, 2), (10, 10), (40, 40)]:
        model = kind(table(11), hidden_size=size, context="rows", epochs=1).fit(TEXTS)
        assert model.transform(TEXTS).shape[1] == copies * width


def test_quick_thoughts_learns_which_words_matter():
    rng = np.random.default_rng(0)
    names, noise = [f"name{i}" for i in range(100)], [f"noise{i}" for i in range(20)]
    vectors = WordVectors(names + noise, rng.normal(size=(120, 40)))
    rows = [
        row
        for name in names
        for row in [*(" ".join([name, *rng.choice(noise, 3)]) for _ in range(3)), ""]
    ]

    def noise_share(rate):
        settings = SMALL | {"hidden_size": "auto", "learning_rate": rate, "epochs": 8}
        model = QuickThoughtsEmbedder(vectors, encoder="bow", context="rows", **settings).fit(rows)
        both, *parts = model.transform(["name0 noise0", "name0", "noise0"])[:, :40]
        name_weight, noise_weight = np.linalg.lstsq(np.transpose(parts), both)[0]
        return noise_weight / name_weight

    assert noise_share(0.01) < noise_share(1e-9) / 1.5


def test_universal_encoder_joins_its_tasks():
    model = UniversalSentenceEmbedder(context="rows", epochs=1, early_stopping=True, **SMALL)
    model.fit(TEXTS, LABELS, tasks={"nli": (PAIRS, SAME), "responses": PAIRS})
    assert model.tasks_ == ["neighbours", "labels", "nli", "responses"]
    with pytest.warns(UnusedRowsWarning, match="90 rows"):
        model.set_params(context="auto").fit(TEXTS, tasks={"responses": PAIRS})
    with pytest.raises(ValueError, match="tasks must be"):
        model.fit(TEXTS, tasks={"NLI": (PAIRS, SAME)})


def test_early_stopping_ends_after_three_worse_epochs():
    noisy = np.random.default_rng(0).permutation(LABELS)
    model = InferSentEmbedder(early_stopping=True, validation_fraction=0.3, epochs=50, **SMALL)
    model.fit(TEXTS, noisy)
    assert len(model.loss_curve_) == np.argmin(model.validation_loss_curve_) + 4 < 50


def test_errors_say_what_to_do(monkeypatch):
    model = InferSentEmbedder(epochs=2, **SMALL)
    with pytest.raises(ValueError, match="learning_rate"):
        model.set_params(learning_rate=1e9).fit(TEXTS, LABELS)
    for device in ("cuda:99", "abacus"):
        with pytest.raises(ValueError, match='Use device="auto"'):
            model.set_params(device=device).fit(TEXTS, LABELS)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install .*\[neural\]"):
        model.fit(TEXTS, LABELS)


def test_thread_count_is_set_and_restored():
    def tokenizer(text):
        seen.add(torch.get_num_threads())
        return text.split()

    seen, original = set(), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        model = InferSentEmbedder(epochs=1, n_jobs=1, tokenizer=tokenizer, **SMALL)
        model.fit_transform(TEXTS, LABELS)
        assert (seen, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(original)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
def test_trained_on_a_gpu_runs_on_a_cpu():
    model = InferSentEmbedder(epochs=1, device="cuda", **SMALL)
    rows = model.fit_transform(TEXTS, LABELS)
    assert_allclose(model.set_params(device="cpu").transform(TEXTS), rows, atol=1e-3)
