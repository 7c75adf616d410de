"""Our own graph gives sentence-transformers' vectors, or leaves the checkpoint to PyTorch."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from sklearn_sentemb import (
    CascadeClassifier,
    SentenceBERTClassifier,
    SentenceBERTEmbedder,
    to_onnx,
)
from sklearn_sentemb._transformer import network, windows
from sklearn_sentemb._transformer.runner import OnnxRunner
from sklearn_sentemb._utils.hub import download
from tests.samples import WITHOUT_PYTORCH, run_python, tiny_bert, topic_texts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
TEXTS, LABELS = topic_texts(12)
ODD = [
    "A man plays the guitar.",
    "",
    " ",
    "  two  spaces \t\n and more ",
    "我的卡丢了。ＡＢＣ①",
    "Crème BRÛLÉE e\u0301 \u200b\u200d😀 \x00\x1c",
    "<pad> <mask> [MASK] [PAD] </s>x<s> <unk>",
    "x" * 150,
    " ".join(f"word{number} the" for number in range(200)),
]
FAMILIES = [
    "google-bert/bert-base-cased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-mpnet-base-v2",
]


def runs_on_onnx(model):
    return isinstance(model.plain_model().runner(), OnnxRunner)


def change_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def small_model(name, folder):
    """A published model's own files, but for its weights, which are few and random."""
    shutil.copytree(download(name, None, "*.json"), folder, ignore=lambda _, names: {
        one for one in names if one.endswith((".safetensors", ".bin"))
    })  # fmt: skip
    config = transformers.AutoConfig.from_pretrained(folder, initializer_range=0.3)
    config.hidden_size, config.num_attention_heads, config.num_hidden_layers = 16, 4, 2
    config.intermediate_size = config.hidden_dim = 32
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = transformers.AutoModelForMaskedLM.from_config(config)
        for weights in model.parameters():  # Biases start at zero, which would hide them.
            weights.data += 0.1 * torch.randn_like(weights)
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_with_its_published_tokenizer(name, tmp_path):
    folder = small_model(name, tmp_path / "model")
    model = SentenceBERTEmbedder(folder, long_texts="cut").fit(ODD)
    assert runs_on_onnx(model)
    assert_allclose(model.transform(ODD), SentenceTransformer(str(folder)).encode(ODD), atol=1e-5)
    to_onnx(model, tmp_path / "portable")  # It checks the portable graph on a padded batch.


@pytest.mark.parametrize("text", ["good film", "我的卡丢了"])
def test_the_default_models_on_odd_texts(text):
    model = SentenceBERTEmbedder(long_texts="cut").fit([text])
    assert runs_on_onnx(model)
    assert_allclose(model.transform(ODD), SentenceTransformer(model.model_).encode(ODD), atol=1e-5)


def test_in_int8_a_row_is_the_same_in_any_batch():
    model, texts = SentenceBERTEmbedder(backend="onnx-int8", layers="all").fit(TEXTS), ODD + TEXTS
    assert_array_equal(model.transform(texts), np.vstack([model.transform([one]) for one in texts]))


def saved(folder, *head, **settings):
    model = SentenceTransformer(modules=[modules.Transformer(tiny_bert()), *head], **settings)
    model.save(str(folder), create_model_card=False)
    return model


@pytest.mark.parametrize("pools_prompt", [True, False])
def test_all_poolings_and_further_modules(tmp_path, pools_prompt):
    theirs = saved(
        tmp_path,
        modules.Pooling(16, modules.Pooling.POOLING_MODES, include_prompt=pools_prompt),
        modules.Dense(96, 9),
        modules.Normalize(),
        modules.Dense(9, 7, bias=False, activation_function=None),
        prompts={"own": "good film "},
        default_prompt_name="own",
        truncate_dim=5,
    )
    model = SentenceBERTEmbedder(tmp_path).fit(TEXTS)
    assert runs_on_onnx(model)
    assert_allclose(model.transform(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    to_onnx(model, tmp_path / "portable")


@pytest.mark.parametrize("backend", ["onnx", "torch"])
def test_layers_stand_side_by_side(backend):
    name = "google/bert_uncased_L-2_H-128_A-2"
    inputs = transformers.AutoTokenizer.from_pretrained(name)("a good film", return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(name)(**inputs, output_hidden_states=True)
    means = [layer[0].mean(dim=0).detach() for layer in states.hidden_states]
    for layers, numbers in (("all", [1, 2]), ((-1, 0), [2, 0]), (range(1, 2), [1])):
        model = SentenceBERTEmbedder(name, layers=layers, backend=backend)
        rows = model.fit_transform(["a good film"])
        assert_allclose(rows[0], np.concatenate([means[one] for one in numbers]), atol=1e-5)
        assert model.layers_ == numbers
    with pytest.raises(ValueError, match="beyond the model's 2 layers"):
        model.set_params(layers=[3]).fit(TEXTS)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("config.json", {"hidden_act": "relu"}),
        ("config.json", {"is_decoder": True}),
        ("tokenizer_config.json", {"truncation_side": "left"}),
        ("tokenizer_config.json", {"split_special_tokens": True}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"padding": "longest"}}}),
        ("2_Dense/config.json", {"use_residual": True}),
        ("2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.ReLU"}),
    ],
)
def test_an_unknown_setting_goes_to_pytorch(tmp_path, file, changes):
    saved(tmp_path, modules.Pooling(16), modules.Dense(16, 16))
    change_json(tmp_path / file, **changes)
    texts = [*TEXTS, "[MASK] cat", " ".join(TEXTS)]
    model = SentenceBERTEmbedder(tmp_path, long_texts="cut").fit(texts)
    assert not runs_on_onnx(model)
    expected = SentenceTransformer(str(tmp_path)).encode(texts)
    assert_allclose(model.transform(texts), expected, atol=1e-5)
    with pytest.raises(ValueError, match="only on PyTorch, since"):
        to_onnx(model, tmp_path / "portable")


@pytest.mark.parametrize("file", ["config_sentence_transformers.json", "1_Pooling/config.json"])
def test_a_setting_of_a_later_release_is_not_overlooked(tmp_path, file):
    saved(tmp_path, modules.Pooling(16))
    change_json(tmp_path / file, a_later_setting=1)
    assert str(network.snapshot(tmp_path)) == "it sets a_later_setting to 1"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_weights_of_half_precision(tmp_path, dtype):
    folder = shutil.copytree(tiny_bert(), tmp_path / "model")
    transformers.AutoModel.from_pretrained(folder).to(dtype).save_pretrained(folder)
    expected = SentenceTransformer(str(folder)).float().encode(TEXTS)
    model = SentenceBERTEmbedder(folder).fit(TEXTS)
    assert runs_on_onnx(model)
    assert_allclose(model.transform(TEXTS), expected, atol=1e-5)


def test_a_folders_other_files_are_not_stored(tmp_path):
    folder = Path(shutil.copytree(tiny_bert(), tmp_path / "model"))
    (folder / "train.json").write_text('["a private text"]')
    assert b"private text" not in pickle.dumps(SentenceBERTEmbedder(folder).fit(TEXTS))


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_file_is_named(tmp_path, file):
    path = Path(shutil.copytree(tiny_bert(), tmp_path / "model"), file)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{file} is damaged"):
        SentenceBERTEmbedder(path.parent).fit(TEXTS)


def test_a_very_long_text_is_tokenised_in_stretches(monkeypatch):
    model = SentenceBERTEmbedder(tiny_bert(), prompt="good ").fit(TEXTS)
    texts, lengths, tokenize = ["cat", " ".join(TEXTS * 2000), "dog"], [], OnnxRunner.tokenize
    with monkeypatch.context() as patch:
        patch.setattr(windows, "is_long", lambda text: False)
        expected = model.transform(texts)
    monkeypatch.setattr(
        OnnxRunner, "tokenize", lambda *args: lengths.extend(map(len, args[1])) or tokenize(*args)
    )
    assert_array_equal(model.transform(texts), expected)
    assert max(lengths) < 0.9 * len(texts[1])


def test_all_but_tuning_works_silently_without_pytorch(tmp_path):
    slow = SentenceBERTClassifier(tiny_bert(), epochs=1)
    cascade = CascadeClassifier(slow=slow, share=1, random_state=0).fit(TEXTS, LABELS)
    (tmp_path / "cascade").write_bytes(pickle.dumps(cascade))
    other = Path(shutil.copytree(tiny_bert(), tmp_path / "other"))
    change_json(other / "config.json", hidden_act="relu")
    code = f"""{WITHOUT_PYTORCH}
texts, labels, tiny, folder = {TEXTS!r}, {LABELS!r}, *sys.argv[1:]
cascade = pickle.load(open(folder + "/cascade", "rb"))
to_onnx(cascade.slow_, folder + "/portable")
StaticEmbedder(tiny).fit(texts)
NearestTexts(SentenceBERTEmbedder()).fit(texts).search(texts)
HybridClassifier().fit(texts, labels).predict(texts)
print(cascade.predict_proba(texts).tolist())
tuned = SentenceBERTClassifier(tiny), SentenceBERTEmbedder(tiny, objective="triplet")
for model in (SentenceBERTEmbedder(folder + "/other"), *tuned):
    try:
        model.fit(texts, labels)
    except ImportError as error:
        print(error)
"""
    lines = run_python(code, tiny_bert(), tmp_path).splitlines()
    found, unsupported, *tunings = (line for line in lines if "is compiling" not in line)
    assert_allclose(json.loads(found), cascade.predict_proba(TEXTS), atol=1e-6)
    assert "since it sets hidden_act to 'relu'" in unsupported
    assert "[sbert]" in unsupported
    assert ["[sbert]" in line for line in tunings] == [True, True]


def test_a_model_that_was_stored_in_int8_keeps_one_scale_for_each_text():
    model = SentenceBERTEmbedder(tiny_bert(), backend="onnx-int8").fit(TEXTS)
    state = pickle.loads(pickle.dumps(model.__getstate__())) | {"_format_version": 3}
    del state["layers"], state["_declared"]["settings"]["layers"]
    (old := SentenceBERTEmbedder.__new__(SentenceBERTEmbedder)).__setstate__(state)
    assert b"DynamicQuantizeMatMul" in old.plain_model().runner().graph().to_bytes()
    rows = old.transform(TEXTS)
    assert_array_equal(rows, np.vstack([old.transform([text]) for text in TEXTS]))
    assert_allclose(rows, model.transform(TEXTS), atol=0.01)
    assert old.layers is None
