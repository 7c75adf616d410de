import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.multiclass import OneVsRestClassifier

from sklearn_sentemb import DANClassifier, WordVectors
from sklearn_sentemb.exceptions import SmallSampleWarning
from tests.samples import TOPICS, WORDS, table, topic_texts

TEXTS, LABELS = topic_texts(150)
HELD_OUT = topic_texts(90, seed=1)


def dan(**params):
    return DANClassifier(vector_size=16, epochs=8, random_state=0).set_params(**params)


@pytest.mark.parametrize("layers", [(), (20,), (20, 20, 20)])
@pytest.mark.parametrize(
    "settings", [{}, {"vectors": table(30)}, {"vectors": table(30), "freeze_vectors": True}]
)
def test_learns_from_rows_sorted_by_label(layers, settings):
    order = np.argsort(LABELS)
    model = dan(hidden_layer_sizes=layers, learning_rate=0.2, **settings).fit(
        np.array(TEXTS)[order], np.array(LABELS)[order]
    )
    assert model.score(*HELD_OUT) > 0.95
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert model.transform(TEXTS).shape[1] == (layers[-1] if layers else 30 if settings else 16)


def test_only_ngrams_see_word_order():
    texts, labels = ["dog bites man", "man bites dog"], ["dull", "news"]
    assert dan(epochs=50).fit(texts, labels).predict(texts).tolist() == labels
    assert_allclose(*dan(ngram_range=(1, 1)).fit_transform(texts, labels), atol=1e-6)


def test_without_layers_it_pools_the_word_vectors():
    model = dan(vectors=table(), hidden_layer_sizes=(), ngram_range=(1, 1)).fit(TEXTS, LABELS)
    tuned = model.word_vectors_
    assert_allclose(
        model.transform(["cat tax"])[0], (tuned["cat"] + tuned["tax"]) / 2**0.5, atol=1e-5
    )
    assert not np.allclose(tuned["cat"], table()["cat"])
    frozen = dan(vectors=table(), freeze_vectors=True).fit(TEXTS, LABELS)
    assert_array_equal(frozen.word_vectors_.vectors, table().vectors)


def test_pretrained_vectors_reach_words_that_training_lacks():
    topic = {word: i for i, words in enumerate(TOPICS.values()) for word in words}
    vectors = WordVectors([*WORDS, "hamster"], np.eye(4)[[*(topic.get(w, 3) for w in WORDS), 0]])
    assert dan(vectors=vectors).fit(TEXTS, LABELS).predict(["hamster"]) == "pets"


def test_weights_equal_removal_and_repetition():
    weights = np.arange(len(TEXTS)) % 4
    weighted = dan().fit(TEXTS, LABELS, sample_weight=weights)
    repeated = dan().fit(np.repeat(TEXTS, weights), np.repeat(LABELS, weights))
    assert_array_equal(weighted.predict_proba(HELD_OUT[0]), repeated.predict_proba(HELD_OUT[0]))


def test_class_weight_shifts_the_odds():
    texts, labels = ["same"] * 100, ["common"] * 90 + ["rare"] * 10
    rare = [
        dan(class_weight=weight, epochs=30).fit(texts, labels).predict_proba(["same"])[0, 1]
        for weight in (None, "balanced", {"rare": 81})
    ]
    assert_allclose(rare, [0.14, 0.5, 0.86], atol=0.07)  # Smoothing pulls 0.1 and 0.9 inward.


def test_early_stopping_keeps_the_best_epoch():
    noisy = np.random.default_rng(0).permutation(LABELS)
    model = dan(early_stopping=True, validation_fraction=0.3, epochs=50).fit(TEXTS, noisy)
    best = int(np.argmin(model.validation_loss_curve_)) + 1
    assert len(model.loss_curve_) == best + 3
    shorter = dan(early_stopping=True, validation_fraction=0.3, epochs=best).fit(TEXTS, noisy)
    assert_array_equal(model.predict_proba(TEXTS), shorter.predict_proba(TEXTS))


def test_early_stopping_without_rows_to_spare_warns():
    with pytest.warns(SmallSampleWarning, match="validation_fraction"):
        dan(early_stopping=True).fit(["a", "b"], [0, 1])


def test_partial_fit_learns_from_a_stream():
    model = dan(epochs="auto").partial_fit(["the"], ["pets"], classes=list(TOPICS))
    for start in range(0, 600, 30):
        model.partial_fit(*topic_texts(30, seed=10 + start))
    assert model.score(*HELD_OUT) > 0.95
    assert len(model.loss_curve_) == 21
    before = model.predict_proba(TEXTS)
    with pytest.raises(ValueError, match="'other'"):
        model.partial_fit(["new words"], ["other"])
    assert_array_equal(model.predict_proba(TEXTS), before)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(dan(), cv=3),
        VotingClassifier([("a", dan()), ("b", dan(random_state=1))], voting="soft"),
        OneVsRestClassifier(dan()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_inside_meta_estimators(model):
    assert model.fit(TEXTS, LABELS).score(*HELD_OUT) > 0.95
    assert_allclose(model.predict_proba(TEXTS).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "fit_params", "message"),
    [
        ({"learning_rate": 1e6}, {}, "learning_rate"),
        ({"learning_rate": 1e38}, {}, "learning_rate"),
        ({"freeze_vectors": True}, {}, "needs vectors="),
        ({"min_count": 10_000}, {}, "min_count=10000"),
        ({"ngram_range": (2, 1)}, {}, "ngram_range"),
        ({"class_weight": {"typo": 2}}, {}, "typo"),
        ({}, {"sample_weight": np.zeros(150)}, "zero for every row"),
        ({}, {"sample_weight": [1, 2]}, "150 finite numbers"),
    ],
)
def test_errors_name_their_cause(settings, fit_params, message):
    with pytest.raises(ValueError, match=message):
        dan(**settings).fit(TEXTS, LABELS, **fit_params)
