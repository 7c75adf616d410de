import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_sentemb import (
    DANClassifier,
    SentenceBERTClassifier,
    SentenceBERTEmbedder,
    StaticEmbedder,
    to_onnx,
)
from sklearn_sentemb._pretrained import export
from tests.samples import run_python, tiny_bert, topic_texts

onnx = pytest.importorskip("onnx")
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
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "tokenizer.json"]
    onnx.checker.check_model(graph := onnx.load(tmp_path / "model.onnx"))
    assert b"site-packages" not in graph.SerializeToString()
    if y is not None:
        assert json.loads(graph.metadata_props[0].value) == model.classes_.tolist()


def test_nothing_is_written_if_the_results_differ(tmp_path, monkeypatch):
    wrong = export._MEAN_OF_PIECES.replace("zero, attention_mask", "zero, step")
    monkeypatch.setattr(export, "_MEAN_OF_PIECES", wrong)  # It counts the padding.
    with pytest.raises(ValueError, match="other results"):
        to_onnx(StaticEmbedder(tiny_bert()).fit(TEXTS), tmp_path / "folder")
    assert not list(tmp_path.iterdir())


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match=r"DANClassifier cannot.*tokenizer\.json"):
        to_onnx(DANClassifier().fit(TEXTS, LABELS), tmp_path)
    with pytest.raises(ValueError, match="not fitted"):
        to_onnx(StaticEmbedder(), tmp_path)
    with pytest.raises(ValueError, match="float32"):
        to_onnx(SentenceBERTEmbedder(tiny_bert(), backend="onnx-int8").fit(TEXTS), tmp_path)
    (tmp_path / "mine").touch()
    with pytest.raises(FileExistsError):
        to_onnx(StaticEmbedder(tiny_bert()).fit(TEXTS), tmp_path)
