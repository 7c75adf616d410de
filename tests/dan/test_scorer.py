"""The quick way to a DAN's scores gives what its branches give."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import DANClassifier, DANRegressor, Tokenizer, Word2VecVectorizer
from sklearn_sentemb._dan import scorer
from sklearn_sentemb._text.tokenizer import cutter
from tests.samples import table, tickets, topic_texts

TEXTS, LABELS = topic_texts()
PROBES = [*topic_texts(20, seed=1)[0], "", "?", "cat cat cats", "Ｃat ca\u200dt", "dog" * 500]


def by_branches(model, X):
    slow = copy.copy(model)
    slow._model_.scorer = None
    return slow._decide(X, np.asarray)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"ngram_range": (2, 3), "char_ngram_range": (1, 10), "vector_size": 5},
        {"char_ngram_range": None, "hidden_layer_sizes": (), "tokenizer": str.split},
        {"min_count": 9, "hidden_layer_sizes": (7, 20), "tokenizer": Tokenizer(stop_words=["a"])},
    ],
)
@pytest.mark.parametrize("y", [LABELS, np.arange(60) % 11, np.eye(9, dtype=int)[np.arange(60) % 8]])
def test_it_agrees_with_the_branches(params, y):
    model = DANClassifier(random_state=0, **params).fit(TEXTS, y)
    assert model._model_.scorer is not None
    for _ in range(2):
        scores = model._decide(PROBES, np.asarray)
        assert_allclose(scores, by_branches(model, PROBES), atol=2e-5, rtol=1e-4)
        assert_array_equal(scores, np.vstack([model._decide([one], np.asarray) for one in PROBES]))
        model.partial_fit([f"{text} cats" for text in TEXTS], y)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
@pytest.mark.parametrize(
    "params",
    [
        {"tokenizer": "wordpiece"},
        {"vectors": table(), "freeze_vectors": True},
        {"vectors": table().astype("int8"), "linear_path": False},
        {"vectors": table(), "ngram_range": (2, 2), "linear_path": False},
        {"vectors": Word2VecVectorizer(8, char_ngram_range=(3, 4), epochs=1)},
    ],
)
@pytest.mark.parametrize("is_frame", [False, True])
def test_tables_and_frames_agree_with_the_branches(params, is_frame):
    X, y, probes = [*TEXTS, *["cat"] * 9], [*LABELS, *LABELS[:9]], [*PROBES, "cat"]
    if is_frame:
        X, y = tickets(90)
        X = X.assign(note=topic_texts(90)[0], day=pd.date_range("2026-01-01", periods=90))
        X, y = pd.concat([X, *[X[:1]] * 9]), np.r_[y, y[:9]]
        probes = X[:30].mask(np.random.default_rng(0).random((30, X.shape[1])) < 0.2)
        probes = pd.concat([probes, X[:1]])
    quick = DANClassifier(random_state=0, **params).fit(X, y).plain_model()
    assert quick.scorer is not None
    slow = copy.copy(quick)
    slow.scorer = None
    found, expected = (model.assess(probes, None) for model in (quick, slow))
    for pair in zip(found, expected, strict=True):
        assert_allclose(*pair, atol=2e-5, rtol=1e-4)
    assert found[2][-1] == ("ngram_range" not in params)
    alone = [quick.predict(probes[row : row + 1], np.asarray, None) for row in range(len(probes))]
    assert_array_equal(np.vstack(alone), found[0])


def test_a_full_cache_and_threads_change_nothing(monkeypatch):
    model = DANRegressor(random_state=0).fit(TEXTS, np.arange(60.0))
    expected = copy.copy(model).predict(PROBES)
    monkeypatch.setattr(scorer, "_CACHED_WORDS", 4)
    monkeypatch.setattr(scorer, "_CACHED_FEATURES", 16)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model.predict, [PROBES] * 20)), [expected] * 20)


def test_a_very_long_text_keeps_its_place():
    model, long = DANClassifier(random_state=0).fit(TEXTS, LABELS), "rain snow " * 60_000
    assert model.predict(["cat", long, "tax", long]).tolist() == ["pets", "sky", "money", "sky"]


@given(st.text(st.characters(max_codepoint=127)))
def test_one_text_is_cut_as_in_a_batch(text):
    assert cutter(Tokenizer())([text])().strings() == Tokenizer()(text)
