"""The hybrid, on a table that knows more words of each topic than the training texts have."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import (
    DANClassifier,
    DANRegressor,
    HybridClassifier,
    HybridRegressor,
    MeanEmbedder,
    NgramVectorizer,
    SentenceBERTEmbedder,
    WordVectors,
)
from sklearn_sentemb._hybrid import head
from sklearn_sentemb._pretrained.transformer import Transformer
from tests.samples import HAS_TORCH, tiny_bert, topic_texts

N_TOPICS, N_WORDS, WIDTH = 4, 3000, 40
RNG = np.random.default_rng(0)
WORDS = np.unique(["".join(RNG.choice(list("bcdfghjklmnpqrst"), 6)) for _ in range(13_000)])
WORDS = RNG.permutation(WORDS)[: N_TOPICS * N_WORDS].reshape(N_TOPICS, N_WORDS)
VECTORS = RNG.normal(size=(N_TOPICS, 1, WIDTH)) + 2 * RNG.normal(size=(*WORDS.shape, WIDTH))
KNOWING = MeanEmbedder(WordVectors(WORDS.ravel().tolist(), VECTORS.reshape(-1, WIDTH)))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")


def texts_of(topics, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS[topic], 4)) for topic in topics]


def noise(texts):
    return np.array([np.random.default_rng(list(text.encode())).normal(size=9) for text in texts])


def hybrid(kind=HybridClassifier, embedder=KNOWING, **params):
    return kind(embedder, random_state=0, **params)


Y, NEW_Y = np.arange(600) % 3, np.arange(900) % 3
X, NEW = texts_of(Y), texts_of(NEW_Y, seed=1)


@pytest.fixture(scope="module")
def model():
    return hybrid().fit(X, Y)


def test_it_knows_what_the_embedder_knows_and_how_sure_it_is(model):
    assert model.score(NEW, NEW_Y) > 0.97 > 0.85 > DANClassifier().fit(X, Y).score(NEW, NEW_Y)
    noisy = (Y + np.resize([1] * 3 + [2] * 3 + [0] * 14, len(Y))) % 3  # Right in 70% of the rows.
    confidence = hybrid().fit(X, noisy).predict_proba(NEW).max(axis=1).mean()
    assert confidence == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize("n_rows", [6, 30, 300])
def test_a_useless_embedder_costs_little(n_rows):
    (texts, labels), new = topic_texts(n_rows), topic_texts(600, seed=1)
    found = hybrid(embedder=FunctionTransformer(noise)).fit(texts, labels).score(*new)
    assert found > DANClassifier(random_state=0).fit(texts, labels).score(*new) - 0.05


@pytest.mark.parametrize("n_rows", [2, 3, 4, 7])
def test_the_fewest_rows(n_rows):
    for kind, y in ((HybridClassifier, Y), (HybridRegressor, Y / 2)):
        assert hybrid(kind).fit(X[:n_rows], y[:n_rows]).score(X[:n_rows], y[:n_rows]) > 0.5


def test_tags():
    tags, new_tags = (pd.DataFrame({"a": y == 0, "b": y < 2}).astype(int) for y in (Y, NEW_Y))
    model = hybrid().fit(X, tags)
    assert f1_score(new_tags, model.predict(NEW), average="micro") > 0.95
    assert model.classes_.tolist() == ["a", "b"]


def test_several_numbers_of_any_scale():
    y, new_y = (np.column_stack([1e6 * one + 5, (one == 1) / 1e3]) for one in (Y, NEW_Y))
    assert hybrid(HybridRegressor).fit(X, y).score(NEW, new_y) > 0.8


def test_a_frame_uses_its_texts_and_its_cells():
    def frame(texts, topics, seed):
        price = np.random.default_rng(seed).uniform(0, 3, len(texts))
        return pd.DataFrame({"text": texts, "price": price}), topics + price

    train, (new, truth) = frame(X, Y, 0), frame(NEW, NEW_Y, 1)
    model, dan = hybrid(HybridRegressor).fit(*train), DANRegressor(random_state=0).fit(*train)
    assert model.score(new, truth) > 0.85 > 0.75 > dan.score(new, truth)
    new.loc[0, "text"] = ""
    assert model.predict(new)[0] == pytest.approx(dan.predict(new)[0])


def test_a_frame_without_texts_needs_no_embedder():
    frame = pd.DataFrame({"kind": list("abc") * 20, "price": np.arange(60) / 7})
    model = HybridClassifier(random_state=0).fit(frame, Y[:60])
    assert model.score(frame, Y[:60]) == 1
    assert not hasattr(model, "embedder_")


def test_frequent_and_empty_texts_get_their_rates():
    texts, y = [*X, *[X[0]] * 99], [*Y, *[0] * 69, *[1] * 30]
    frequent, empty = hybrid().fit(texts, y).predict_proba([X[0], " "])
    assert_allclose(frequent, [0.7, 0.3, 0], atol=0.01)
    assert_allclose(empty, np.bincount(y) / len(y), atol=0.01)


def test_a_weight_of_two_is_two_copies():
    weighted = hybrid().fit(X, Y, sample_weight=[2] * 100 + [1] * 500)
    copied = hybrid().fit(X + X[:100], [*Y, *Y[:100]])
    assert_allclose(weighted.predict_proba(NEW), copied.predict_proba(NEW), atol=1e-3)


def test_threads_do_not_change_the_model(monkeypatch):
    monkeypatch.setattr(head, "_ROWS_AT_ONCE", 64)
    assert_array_equal(*(hybrid(n_jobs=n).fit(X, Y).predict_proba(NEW) for n in (1, 2)))


def test_texts_of_an_unknown_topic_are_unfamiliar(model):
    assert np.mean(model.score_samples(NEW) < 0.05) < 0.1
    assert np.mean(model.score_samples(texts_of([3] * 300)) < 0.05) > 0.6


@pytest.mark.parametrize("most_landmarks", [3000, 200])
def test_partial_fit_learns_a_new_class_and_keeps_the_old(monkeypatch, most_landmarks):
    monkeypatch.setattr(head, "MOST_LANDMARKS", most_landmarks)
    model = pickle.loads(pickle.dumps(hybrid().fit(X, Y + 1)))
    model.partial_fit(texts_of([3] * 30), [0] * 30)
    assert model.score(texts_of([3] * 300, seed=1), [0] * 300) > 0.8
    assert model.score(NEW, NEW_Y + 1) > 0.95
    assert len(model._head_.landmarks.codes) <= most_landmarks


def test_a_stream_sorted_by_class_from_a_first_single_row():
    model, order = hybrid(), np.argsort(Y, kind="stable")
    for rows in np.split(order, [1, *range(40, 600, 40)]):
        model.partial_fit([X[row] for row in rows], Y[rows], classes=[0, 1, 2])
    assert model.score(NEW, NEW_Y) > 0.95


def test_a_stream_of_single_rows_stores_no_vector_and_learns_a_new_class():
    model = hybrid().partial_fit(X[:1], Y[:1], classes=[0, 1, 2])
    assert model.embedder_.transform(X[:1]).tobytes() not in pickle.dumps(model)
    for text, label in zip([*X[1:90], *texts_of([3] * 30)], [*Y[1:90], *[3] * 30], strict=True):
        model.partial_fit([text], [label])
    assert model.score(NEW, NEW_Y) > 0.9
    assert model.score(texts_of([3] * 300, seed=1), [3] * 300) > 0.8


@pytest.mark.parametrize("model", [hybrid(), DANClassifier(random_state=0)], ids=["hybrid", "DAN"])
def test_variants_of_a_text_do_not_make_a_model_sure(model):
    texts = [f"{one} {two} {three}" for one, two, three in np.reshape(X, (-1, 3))]
    y = np.random.default_rng(0).integers(3, size=len(texts))  # There is nothing to learn.
    model.fit([text + end for end in ("", " !", " RT") for text in texts], [*y] * 3)
    assert model.predict_proba(NEW).max(axis=1).mean() < 0.5


@pytest.mark.parametrize("model", [hybrid(), DANClassifier(random_state=0)], ids=["hybrid", "DAN"])
def test_a_text_without_known_words_is_strange_even_among_varied_ones(model):
    rng = np.random.default_rng(0)
    texts = [f"{text} {' '.join(rng.choice(WORDS[3, :9], rng.integers(2, 30)))}" for text in X]
    assert model.fit(texts, rng.permutation(Y)).score_samples(["今天天气很好"]) < 0.01


def test_a_failed_partial_fit_changes_nothing(model, monkeypatch):
    copy = pickle.loads(pickle.dumps(model))
    with monkeypatch.context() as patch:
        patch.setattr(head.KernelHead, "solved", None)
        with pytest.raises(TypeError):
            copy.partial_fit(texts_of([3] * 30), [3] * 30)
    assert_array_equal(copy.predict_proba(NEW), model.predict_proba(NEW))


@pytest.mark.parametrize("n_rows", [3, 12, 600])
def test_no_single_texts_vector_is_kept(n_rows):
    texts = [*X[:n_rows], X[0].upper(), X[0].title()]  # One vector, three times.
    model = hybrid().fit(texts, [*Y[:n_rows], 0, 0])
    directions = model._head_._directions(model.embedder_.transform(texts))
    assert (directions @ model._head_.landmarks.units.T).max() < 0.97
    assert X[1].encode() not in pickle.dumps(model)


def test_a_frozen_embedder_is_used_as_it_is():
    fitted = KNOWING.__sklearn_clone__().fit(X)
    assert hybrid(embedder=FrozenEstimator(fitted)).fit(X, Y).embedder_.estimator is fitted


def test_sparse_vectors_are_refused():
    with pytest.raises(ValueError, match=r"dense row.*NgramVectorizer"):
        hybrid(embedder=NgramVectorizer()).fit(X, Y)


@pytest.mark.skipif(not HAS_TORCH, reason="The tiny transformer is made with PyTorch.")
def test_a_grid_search_encodes_each_text_once(tmp_path, monkeypatch):
    encoded, embed, (texts, labels) = [], Transformer._embed, topic_texts()
    monkeypatch.setattr(
        Transformer, "_embed", lambda *args, **rest: encoded.extend(args[1]) or embed(*args, **rest)
    )
    model = HybridClassifier(memory=tmp_path).set_params(embedder__model=tiny_bert())
    assert isinstance(model.embedder, SentenceBERTEmbedder)
    GridSearchCV(model, {"epochs": [2, 3]}, cv=2, error_score="raise").fit(texts, labels)
    assert sorted(encoded) == sorted(texts)
