"""Sentence-BERT agrees with the libraries underneath, on other models than the usual ones."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from sklearn_sentemb import SentenceBERTEmbedder, StaticEmbedder
from sklearn_sentemb._pretrained import transformer
from sklearn_sentemb._torch import checkpoints
from sklearn_sentemb._transformer import network
from sklearn_sentemb._utils.cache import RecentCache
from tests.samples import tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(12)
SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
IDS = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)


def random_model(folder, kind, **settings):
    """A folder with an architecture's random weights, and the tiny BERT's tokenizer."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert())
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **IDS, **settings)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_do_lower_case_survives_storing(tmp_path, monkeypatch):
    cased = Path(shutil.copytree(tiny_bert(), tmp_path / "cased"))
    change_json(cased / "tokenizer_config.json", do_lower_case=False)
    SentenceTransformer(str(cased)).save(str(folder := tmp_path / "model"), create_model_card=False)
    texts = ["GOOD FILM cat dog", "good film cat dog"]
    assert abs(SentenceBERTEmbedder(folder).fit_transform(texts).std(axis=0)).max() > 0.01
    change_json(folder / "sentence_bert_config.json", do_lower_case=True)
    model = SentenceBERTEmbedder(folder).fit(texts)
    assert_array_equal(*(rows := model.transform(texts)))
    model.save_pretrained(tmp_path / "saved")
    assert_allclose(SentenceTransformer(str(tmp_path / "saved")).encode(texts), rows, atol=1e-6)
    for module, name in (
        (checkpoints, "_models"),
        (network, "_networks"),
        (transformer, "_runners"),
    ):
        monkeypatch.setattr(module, name, RecentCache(1))  # As in a new process.
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(texts), rows)


def test_another_architecture_goes_to_pytorch(tmp_path, caplog):
    tokens = {"cls_token_id": 2, "sep_token_id": 3, "max_position_embeddings": 400}
    random_model(
        tmp_path, "modernbert", **SIZES, **tokens, intermediate_size=16, initializer_range=1.0
    )
    texts = [" ".join(" ".join(TEXTS * 9).split()[:n]) for n in (5, 100, 300)]
    rows = SentenceBERTEmbedder(tmp_path, backend="onnx").fit_transform(texts)
    assert_allclose(rows, SentenceTransformer(str(tmp_path)).encode(texts), atol=1e-4)
    assert "on PyTorch, in float32, since its architecture is 'modernbert'" in caplog.text


def test_a_model_too_large_for_onnx_goes_to_pytorch(monkeypatch, caplog):
    monkeypatch.setattr(network, "_MOST_BYTES", 1000)
    assert SentenceBERTEmbedder(tiny_bert(seed=14), backend="onnx").fit_transform(TEXTS).any()
    assert "2 GiB" in caplog.text


def test_t5_is_read_by_its_encoder(tmp_path):
    random_model(tmp_path, "t5", d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    model = SentenceBERTEmbedder(tmp_path).fit(TEXTS)
    theirs = SentenceTransformer(str(tmp_path))
    assert_allclose(model.transform(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    assert model.max_length_ == 512


def test_gpt2_needs_no_padding_token(tmp_path):
    tokenizer = transformers.GPT2Tokenizer({c: i for i, c in enumerate("Ġabcdgot")}, [])
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_positions=32, **SIZES, **IDS)
    network = transformers.GPT2Model(config).eval()
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path)
    states = network(**tokenizer("a cat", return_tensors="pt")).last_hidden_state.detach()
    rows = SentenceBERTEmbedder(tmp_path).fit_transform(["a cat", "a bad dog", ""])
    assert_allclose(rows[0], states[0].mean(dim=0), atol=1e-5)
    assert not rows[2].any()
    tuned = SentenceBERTEmbedder(tmp_path, objective="contrastive", epochs=1)
    assert tuned.fit_transform(["a cat", "a bad dog", "", "cat"], [0, 1, 1, 0]).shape == (4, 16)


def test_a_model_that_cannot_embed_a_text_is_refused(tmp_path):
    random_model(
        tmp_path,
        "lxmert",
        hidden_size=16,
        num_attention_heads=2,
        intermediate_size=16,
        l_layers=1,
        x_layers=1,
        r_layers=1,
    )
    with pytest.raises(ValueError, match="LxmertModel, which cannot embed a text"):
        SentenceBERTEmbedder(tmp_path).fit(TEXTS)


def saved(folder, *modules, **settings):
    SentenceTransformer(modules=list(modules), **settings).save(
        str(folder), create_model_card=False
    )
    return folder


@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.parametrize("prompt", ["good film ", ""])
def test_a_prompt_that_pooling_leaves_out(tmp_path, backend, prompt):
    prompts = {"prompts": {"own": "bad cat dog tax "}, "default_prompt_name": "own"}
    saved(tmp_path, Transformer(tiny_bert()), Pooling(16, include_prompt=False), **prompts)
    rows = SentenceBERTEmbedder(tmp_path, prompt=prompt, backend=backend).fit_transform(TEXTS)
    assert_allclose(
        rows, SentenceTransformer(str(tmp_path)).encode(TEXTS, prompt=prompt), atol=1e-5
    )


def test_a_checkpoint_that_always_pads(tmp_path):
    padding = {"processing_kwargs": {"text": {"padding": "max_length"}}, "max_seq_length": 32}
    saved(tmp_path, Transformer(tiny_bert(), **padding), Pooling(16))
    rows = SentenceBERTEmbedder(tmp_path, backend="onnx").fit_transform(TEXTS)
    assert_allclose(rows, SentenceTransformer(str(tmp_path)).encode(TEXTS), atol=1e-5)


def test_a_chat_template_counts_and_frames_each_window(tmp_path):
    random_model(tmp_path, "llama", **SIZES, intermediate_size=16, max_position_embeddings=16)
    template = "good film good {% for message in messages %}{{ message.content }}{% endfor %} bad !"
    (tmp_path / "chat_template.jinja").write_text(template)
    theirs = SentenceTransformer(str(tmp_path))
    model = SentenceBERTEmbedder(tmp_path, max_length=12).fit(TEXTS)
    assert_allclose(model.transform(["cat dog"]), theirs.encode(["cat dog"]), atol=1e-5)
    room = 12 - theirs.preprocess(["cat"])["input_ids"].shape[1] + 1
    windows = theirs.encode(["cat " * room, "tax " * 2])
    expected = (room * windows[0] + 2 * windows[1]) / (room + 2)
    assert_allclose(model.transform(["cat " * room + "tax " * 2])[0], expected, atol=1e-5)


def test_embeddings_without_a_padding_index(tmp_path):
    random_model(tmp_path, "rwkv", hidden_size=16, num_hidden_layers=2, context_length=32)
    rows = SentenceBERTEmbedder(tmp_path, backend="torch").fit_transform(TEXTS[:1])
    assert_allclose(rows, SentenceTransformer(str(tmp_path)).encode(TEXTS[:1]), atol=1e-5)


@pytest.mark.parametrize("backend", ["torch", "onnx"])
def test_a_pooling_that_would_change_the_width_is_refused(tmp_path, backend):
    saved(tmp_path, Transformer(tiny_bert()), Pooling(16, ("cls", "mean")), Dense(32, 4))
    with pytest.raises(ValueError, match="Leave pooling=None"):
        SentenceBERTEmbedder(tmp_path, pooling="mean", backend=backend).fit(TEXTS)


@pytest.mark.parametrize("kind", [SentenceBERTEmbedder, StaticEmbedder])
def test_saved_weights_are_as_readable_as_the_other_files(tmp_path, kind):
    kind(tiny_bert()).fit(TEXTS).save_pretrained(tmp_path / "saved")
    assert len({path.stat().st_mode for path in (tmp_path / "saved").glob("*.*")}) == 1


@pytest.mark.parametrize("lacking", ["pooler", "encoder.layer.0.output"])
def test_loading_reports_only_weights_that_matter(tmp_path, monkeypatch, lacking):
    path = random_model(tmp_path, "bert", **SIZES, intermediate_size=16) / "model.safetensors"
    weights = {name: one for name, one in load_file(path).items() if lacking not in name}
    save_file(weights | {"spare": torch.ones(1)}, path, {"format": "pt"})
    shown = []
    monkeypatch.setattr(transformers.modeling_utils.logger, "callHandlers", shown.append)
    SentenceBERTEmbedder(tmp_path, backend="torch").fit(TEXTS)
    assert bool(shown) == (lacking != "pooler")
