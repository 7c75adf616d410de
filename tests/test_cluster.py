import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import HashingEmbedder, NgramVectorizer, TextClusterer, Word2VecVectorizer
from sklearn_sentemb._cluster import clusterer
from sklearn_sentemb._cluster.keywords import find_keywords
from tests.samples import TOPICS, topic_texts

TEXTS, LABELS = topic_texts(300)


def offline(**settings):
    return TextClusterer(NgramVectorizer(), random_state=0, **settings)


@pytest.mark.parametrize(
    "embedder", [NgramVectorizer(), HashingEmbedder(), Word2VecVectorizer(epochs=30)]
)
def test_it_finds_the_topics_and_their_number_and_describes_them(embedder):
    model = TextClusterer(embedder, random_state=0).fit(TEXTS)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(LABELS, model.labels_) > 0.95
    assert_array_equal(model.predict(TEXTS), model.labels_)
    for number, (words, rows) in enumerate(zip(model.keywords_, model.exemplars_, strict=True)):
        assert model.labels_[rows].tolist() == [number] * 5
        assert set(" ".join(words[:3]).split()) <= set(TOPICS[LABELS[rows[0]]])


def test_it_also_chooses_a_large_count():
    rng, topics = np.random.default_rng(0), np.arange(800) % 40
    texts = [" ".join(f"w{topic}x{word}" for word in rng.choice(12, 6)) for topic in topics]
    model = TextClusterer(NgramVectorizer(char_ngram_range=None), random_state=0).fit(texts)
    assert adjusted_rand_score(topics, model.labels_) > 0.9


@pytest.mark.parametrize("count", [1, 2, 7, 12])
def test_a_given_count_is_kept(count):
    model = offline(n_clusters=count).fit(TEXTS[:12])
    assert len(set(model.labels_)) == len(model.keywords_) == len(model.exemplars_) == count


def test_copies_and_empty_texts_shape_no_cluster_and_are_never_typical():
    texts = ["", " "] * 50 + [TEXTS[0].upper(), TEXTS[0]] * 100 + TEXTS
    model = offline().fit(texts)
    assert adjusted_rand_score(LABELS, model.labels_[300:]) > 0.95
    assert set(model.labels_[100:301]) == {0}
    typical = [texts[row].lower().strip() for rows in model.exemplars_ for row in rows]
    assert len(set(typical) - {""}) == 15


def test_texts_beyond_the_sample_join_its_clusters_although_they_are_sorted(monkeypatch):
    monkeypatch.setattr(clusterer, "_MOST_TEXTS", 90)
    labels, texts = zip(*sorted(zip(LABELS, TEXTS, strict=True)), strict=True)
    assert adjusted_rand_score(labels, offline().fit_predict(texts)) > 0.9


def test_a_stored_model_spells_out_no_text_and_no_word_of_a_single_one():
    stored = pickle.dumps(offline().fit([*TEXTS, f"{TEXTS[0]} zanzibar"]))
    assert not any(text.encode() in stored for text in [*TEXTS, "zanzibar"])


def test_chinese_keywords_are_words():
    rng = np.random.default_rng(0)
    fillers = [chr(0x5000 + number) for number in range(300)]
    topics = [["信用卡", "退款"], ["快递员", "天气预报"]]
    texts = [
        "".join(f"{word}{rng.choice(fillers)}{''.join(rng.choice(fillers, 15))}" for word in words)
        + "的"
        for words in topics * 30
    ]
    found = find_keywords(texts, np.arange(60) % 2)
    assert [set(words[:2]) for words in found] == list(map(set, topics))


@pytest.mark.parametrize(
    ("model", "texts", "message"),
    [
        (offline(), TEXTS[:4], "at least 5 different texts.*only 4"),
        (offline(), ["A cat", "a cat.", ""] * 50, "there are only 1"),
        (offline(), [" "] * 50, "there are only 0"),
        (offline(n_clusters=20), TEXTS[:19], "at least 20"),
        (
            TextClusterer(FrozenEstimator(FunctionTransformer(lambda X: np.ones((len(X), 3))))),
            TEXTS,
            "gives all texts one vector",
        ),
    ],
)
def test_refusals(model, texts, message):
    with pytest.raises(ValueError, match=message):
        model.fit(texts)
