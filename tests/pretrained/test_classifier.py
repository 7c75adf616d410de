"""The conformance suite has the rest."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer

from sklearn_sentemb import SentenceBERTClassifier, SentenceBERTEmbedder
from sklearn_sentemb._base.classifier import read_classes
from sklearn_sentemb._pretrained import classifier
from sklearn_sentemb._torch import runtime, training, transformer
from sklearn_sentemb._torch.classification import LabelsOrTags
from tests.samples import tiny_bert, topic_texts

TEXTS, LABELS = topic_texts(600)
NEW, TRUTH = topic_texts(300, seed=1)


def new(**settings):
    usual = {"learning_rate": 3e-3, "epochs": 3, "backend": "torch", "random_state": 0}
    return SentenceBERTClassifier(tiny_bert(), **usual | settings)


def test_probabilities_follow_the_noise_in_the_labels():
    rng = np.random.default_rng(0)
    texts, labels = topic_texts(3000)
    noisy = np.where(rng.random(3000) < 0.45, rng.choice(labels, 3000), labels)
    model = new(epochs=1).fit(texts, noisy)
    assert model.score(NEW, TRUTH) > 0.9
    assert model.predict_proba(NEW).max(axis=1).mean() == pytest.approx(0.7, abs=0.08)


def test_tags():
    tags, truth = (pd.get_dummies(y, dtype=int).assign(never=0) for y in (LABELS, TRUTH))
    model = new().fit(TEXTS, tags)
    assert list(model.classes_) == list(tags)
    assert model.score(NEW, truth) > 0.9
    assert model.decision_function(NEW).shape == (300, 4)
    with pytest.raises(ValueError, match="class_weight is not for tags"):
        new(class_weight="balanced").fit(TEXTS, tags)


@pytest.mark.parametrize("n_rows", [40, 200])
def test_weights_decide_between_labels_that_disagree(n_rows):
    texts, y = ["cat dog", "cat dog", "tax", "tax"] * (n_rows // 4), [0, 1, 1, 0] * (n_rows // 4)
    model = new(epochs=8).fit(texts, y, [9, 1, 9, 1] * (n_rows // 4))
    assert model.predict(["cat dog", "tax"]).tolist() == [0, 1]


def test_the_end_of_a_long_text_counts():
    model = new(max_length=12).fit(TEXTS, LABELS)
    assert model.predict(["cat " * 10 + "tax loan bank " * 50]).tolist() == ["money"]


@pytest.mark.parametrize("n_rows", [40, 200])
def test_training_reads_the_end_of_a_long_text(n_rows):
    texts = ["rain sun " * 10 + end for end in ("good good", "bad bad")]
    model = new(max_length=12, epochs=10).fit(texts * (n_rows // 2), [0, 1] * (n_rows // 2))
    assert (np.diag(model.predict_proba(texts)) > 0.55).all()


@pytest.mark.parametrize("prompt", [None, "good "])
def test_training_sees_the_vectors_that_prediction_gives(prompt):
    texts = [" ".join(TEXTS[:count]) for count in (0, 1, 500, 2, 7, 1)]
    model = SentenceBERTEmbedder(tiny_bert(), backend="torch", max_length=12, prompt=prompt)
    runner = (plain := model.fit(texts).plain_model()).torch_runner()
    sentences = transformer.TuningTexts(runner, texts, plain.settings)
    found = runtime.encode_all(transformer.Encoder(runner.private_copy()), sentences, np.arange(6))
    assert_allclose(found, model.transform(texts), atol=1e-5)


def test_a_tuned_model_reads_windows_of_equal_size():
    model = new(max_length=7, epochs=1).fit(TEXTS[:60], LABELS[:60])
    *parts, whole = model.transform(["cat dog tax", "rain sun fur", "cat dog tax rain sun fur"])
    assert_allclose(whole, np.mean(parts, axis=0), atol=1e-5)


def test_copies_are_held_out_together_and_a_frequent_text_is_not():
    texts = np.append(np.arange(300).repeat(2), [300] * 400)
    classes, _ = read_classes(texts % 2, 1000, None, None)
    names = list(map(str, range(301)))
    held, others = classifier._hold_out(classes, texts, names, np.random.default_rng(0))
    assert 80 < len(held) < 120
    assert set(texts[held]) & set(texts[others]) == {300}


@pytest.mark.filterwarnings("error::sklearn_sentemb.exceptions.UnusedRowsWarning")
def test_many_rows_take_one_epoch_over_all_of_them(monkeypatch, caplog):
    monkeypatch.setattr(classifier, "_MOST_TOKENS", 3000)
    monkeypatch.setattr(training, "_SILENT_SECONDS", 0)
    seen, forward = [], LabelsOrTags.forward
    monkeypatch.setattr(
        LabelsOrTags, "forward", lambda *args: seen.extend(args[1]) or forward(*args)
    )
    model = new(epochs="auto", batch_size=8).fit([*TEXTS, "good film"], [*LABELS, "rare"])
    assert len(seen) == len(set(seen)) == pytest.approx(540, abs=3)  # A tenth is held out.
    assert (model.epochs_, model.coef_[list(model.classes_).index("rare")].any()) == (1, True)
    assert ("sklearn_sentemb", logging.WARNING) in {record[:2] for record in caplog.record_tuples}
    assert "expects to train for about a minute" in caplog.text


def test_tuning_leaves_the_shared_model_alone_and_saves_its_own(tmp_path):
    frozen = SentenceBERTEmbedder(tiny_bert(), backend="torch").fit(NEW)
    before, model = frozen.transform(NEW), new().fit(TEXTS, LABELS)
    assert_array_equal(frozen.transform(NEW), before)
    model.save_pretrained(tmp_path / "tuned")
    theirs = SentenceTransformer(str(tmp_path / "tuned")).encode(NEW)
    assert_allclose(model.transform(NEW), theirs, atol=1e-5)
    assert not np.allclose(theirs, before, atol=1e-2)


def test_training_in_bfloat16_learns_and_predicts_in_float32(monkeypatch):
    exact = new().fit(TEXTS, LABELS)
    found = exact.predict_proba(NEW)
    monkeypatch.setattr(transformer, "has_fast_bfloat16", lambda device: True)
    assert_array_equal(exact.predict_proba(NEW), found)
    assert new().fit(TEXTS, LABELS).score(NEW, TRUTH) > 0.9
