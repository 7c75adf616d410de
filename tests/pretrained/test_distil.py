"""Distilling a transformer into a table."""

import json
import pickle
import shutil
import warnings

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import MeanEmbedder, SentenceBERTEmbedder, StaticEmbedder
from sklearn_sentemb._pretrained import distil, static
from sklearn_sentemb._pretrained.transformer import Transformer
from sklearn_sentemb._text.language import ENGLISH
from sklearn_sentemb._utils.arrays import unit_rows
from sklearn_sentemb.exceptions import CacheWarning, UnknownTokensWarning
from tests.samples import run_python, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(300)
UNSEEN = topic_texts(60, seed=1)[0]


def agreement(model):
    """The correlation of the table's cosines with the teacher's, on unseen texts."""
    teacher = SentenceBERTEmbedder(model.model).fit_transform(UNSEEN)
    teacher, ours = unit_rows(teacher - teacher.mean(axis=0)), model.transform(UNSEEN)
    pairs = np.triu_indices(len(UNSEEN), 1)
    return np.corrcoef((teacher @ teacher.T)[pairs], (ours @ ours.T)[pairs])[0, 1]


@pytest.fixture
def read(monkeypatch):
    """The texts that a transformer has read."""
    texts, embed = [], Transformer._embed
    monkeypatch.setattr(
        Transformer, "_embed", lambda *args, **rest: texts.extend(args[1]) or embed(*args, **rest)
    )
    return texts


def test_the_table_learns_the_teachers_similarities():
    untrained, trained = (StaticEmbedder(tiny_bert(), epochs=n).fit(TEXTS) for n in (0, "auto"))
    assert agreement(trained) > max(agreement(untrained) + 0.02, 0.85)
    assert_allclose(np.linalg.norm(trained.transform(UNSEEN), axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("kind", ["XLMRoberta", "Roberta"], ids=["Unigram", "BPE"])
def test_other_kinds_of_tokenizer(kind, tmp_path):
    tokenizer = getattr(transformers, f"{kind}Tokenizer")().train_new_from_iterator([TEXTS], 300)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(tokenizer), num_hidden_layers=1, **sizes
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        getattr(transformers, f"{kind}Model")(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with warnings.catch_warnings(action="ignore", category=UnknownTokensWarning):  # Few pieces.
        assert agreement(StaticEmbedder(tmp_path, random_state=0).fit(TEXTS)) > 0.7


def test_ridge_reaches_the_exact_solution():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.4, (30, 8)).astype(np.float32)
    targets, start = rng.normal(size=(30, 3)), rng.normal(size=(8, 3))
    exact = np.linalg.solve(counts.T @ counts + np.eye(8), counts.T @ targets + start)
    assert_allclose(distil.ridge(sparse.csr_array(counts), targets, start), exact, atol=1e-4)


def test_gradient_equals_autograd():
    sums, targets, teacher = np.random.default_rng(0).normal(size=(3, 6, 4))
    units = torch.nn.functional.normalize(leaf := torch.tensor(sums, requires_grad=True))

    def log_ranking(rows):
        return ((rows @ rows.T) / distil._TEMPERATURE - 1e4 * torch.eye(6)).log_softmax(1)

    cross_entropy = -(
        log_ranking(torch.tensor(teacher := unit_rows(teacher))).exp() * log_ranking(units)
    )
    loss = distil._RANKING_WEIGHT * cross_entropy.sum() - (units * torch.tensor(targets)).sum()
    loss.backward()
    assert_allclose(distil.gradient(sums, targets, teacher), leaf.grad, atol=1e-4)


@pytest.mark.parametrize("is_nested", [False, True])
def test_with_memory_the_teacher_reads_each_text_once_in_a_search(tmp_path, read, is_nested):
    embedder, size = StaticEmbedder(tiny_bert(), memory=tmp_path), "staticembedder__vector_size"
    if is_nested:
        embedder = MeanEmbedder(StaticEmbedder(tiny_bert()), memory=tmp_path)
        size = "meanembedder__vectors__vector_size"
    pipeline = make_pipeline(embedder, LogisticRegression())
    GridSearchCV(pipeline, {size: [8, 16]}, cv=3, error_score="raise").fit(TEXTS, LABELS)
    assert sorted(read) == sorted(set(TEXTS))


def test_token_rows_are_computed_once_unless_damaged(tmp_path, monkeypatch):
    calls, embed = [], Transformer.embed_tokens
    monkeypatch.setattr(
        Transformer, "embed_tokens", lambda *args, **rest: calls.append(1) or embed(*args, **rest)
    )
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path))
    model = StaticEmbedder(tiny_bert(), epochs=0)
    expected = model.fit_transform(TEXTS)
    assert_array_equal(model.fit_transform(TEXTS), expected)
    assert len(calls) == 1
    (path,) = tmp_path.rglob("*.sentemb")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert_array_equal(model.fit_transform(TEXTS), expected)
    assert len(calls) == 2
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(path))  # No folder.
    with pytest.warns(CacheWarning):
        assert_array_equal(model.fit_transform(TEXTS), expected)
    assert len(calls) == 3


def test_the_teacher_reads_a_bounded_sample_in_windows(monkeypatch, read):
    monkeypatch.setattr(distil, "MOST_CHARACTERS", 1500)
    model = StaticEmbedder(tiny_bert()).fit([*TEXTS, " ".join(TEXTS)])
    assert 1100 <= sum(map(len, read)) <= 1500
    assert model.n_windows_ == len(read)
    assert distil.sample_windows([" ".join(TEXTS), *TEXTS[::-1]]) == read


def test_windows_lose_nothing():
    text = " ".join(map(str, range(2000))) + "\n" + "".join(map(chr, range(0x4E00, 0x5400)))
    windows = distil.sample_windows([text])
    assert max(map(len, windows)) == 400
    assert sorted("".join("".join(windows).split())) == sorted("".join(text.split()))


def test_a_teacher_that_has_no_onnx_graph_runs_on_pytorch(tmp_path):
    config = shutil.copytree(tiny_bert(seed=2), tmp_path / "teacher") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"hidden_act": "silu"}))
    with pytest.raises(ValueError, match="only on PyTorch"):
        SentenceBERTEmbedder(config.parent).fit(TEXTS).plain_model().onnx_runner()
    assert agreement(StaticEmbedder(config.parent).fit(TEXTS)) > 0.8


def test_a_stored_model_needs_no_pytorch(tmp_path):
    model = StaticEmbedder(tiny_bert()).fit(TEXTS)
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = """
import pickle, sys
from sklearn_sentemb import StaticEmbedder
pickle.load(open(sys.argv[1], "rb")).save_pretrained(sys.argv[2])
print(StaticEmbedder(sys.argv[2]).fit_transform(["cat"])[0, 0])
print(*{"torch", "transformers", "sentence_transformers"} & set(sys.modules))
"""
    (value,) = run_python(code, tmp_path / "model", tmp_path / "folder").split()
    assert float(value) == pytest.approx(model.transform(["cat"])[0, 0])


@pytest.mark.parametrize(
    "text", ["这家餐厅的菜很好吃，但是送餐太慢了。", "Этот фильм очень понравился мне"]
)
def test_a_language_that_the_teacher_lacks(text):
    with pytest.warns(UnknownTokensWarning, match="does not seem to know.*multilingual"):
        StaticEmbedder(ENGLISH, epochs=0).fit([text])


def test_bad_input():
    with pytest.raises(ValueError, match="no text has a token"):
        StaticEmbedder(tiny_bert()).fit(["", " "])
    for corpus in ("texts.txt", iter(TEXTS)):
        with pytest.raises(ValueError, match="TextFiles"):
            StaticEmbedder(tiny_bert(), corpus=corpus).fit(TEXTS)
    with pytest.raises(ValueError, match="Check the name"):
        StaticEmbedder("sentence-transformers/no-such-model").fit(TEXTS)


def test_of_a_large_vocabulary_the_teacher_reads_few_tokens_and_the_rest_get_rows(monkeypatch):
    texts = [text for text in TEXTS if "cat" in text and "dog" not in text][:2]
    whole = StaticEmbedder(tiny_bert(), epochs=0).fit(texts)
    for module in (distil, static):
        monkeypatch.setattr(module, "MANY_TOKENS", 10)
    read, embed = [], Transformer.embed_tokens
    monkeypatch.setattr(
        Transformer,
        "embed_tokens",
        lambda *args, **rest: read.extend(args[1]) or embed(*args, **rest),
    )
    monkeypatch.setattr(distil, "_FEWEST_READ", 0)
    part = StaticEmbedder(tiny_bert(), epochs=0).fit(texts)
    words = [word for number, word in enumerate(part.word_vectors_.words) if number not in read]
    assert len(words) > 5
    assert part._table.rows.values.dtype == "int8"
    assert (part.transform(words) * whole.transform(words)).sum(axis=1).mean() > 0.7
