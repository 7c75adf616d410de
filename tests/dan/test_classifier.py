from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.multiclass import OneVsRestClassifier

from sklearn_sentemb import DANClassifier, WordVectors
from sklearn_sentemb.exceptions import SmallSampleWarning
from tests.samples import TOPICS, WORDS, table, tensor, topic_texts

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
    assert_allclose(rare, [0.1, 0.5, 0.9], atol=0.07)


def test_class_weight_may_name_a_class_that_a_fold_lacks():
    weights = {"a": 1, "b": 2}
    texts, labels = ["one", "two", "one two"], ["a", "b", "a"]
    expected = dan(class_weight=weights).fit(texts, labels).predict_proba(texts)
    model = dan(class_weight=weights | {"c": 5}).fit(texts, labels)
    assert_array_equal(model.predict_proba(texts), expected)


def test_a_class_of_no_weight_is_never_predicted():
    model = dan(class_weight={"pets": 0}).fit(TEXTS, LABELS)
    assert set(model.predict(HELD_OUT[0])) == set(TOPICS) - {"pets"}


@pytest.mark.parametrize("wrap", [tensor, lambda y: list(tensor(y))])
def test_tensors_are_labels_like_any_others(wrap):
    numbers = np.unique(LABELS, return_inverse=True)[1].tolist()
    model = dan().fit(TEXTS, wrap(numbers))
    assert model.classes_.tolist() == [0, 1, 2]
    assert_array_equal(model.predict_proba(TEXTS), dan().fit(TEXTS, numbers).predict_proba(TEXTS))


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("linear_path", [True, False])
def test_only_character_ngrams_see_through_typos(linear_path):
    texts, labels = ["wonderful", "terrible"], ["good", "bad"]
    typos = ["wonderfull", "terible"]
    assert dan(linear_path=linear_path).fit(texts, labels).predict(typos).tolist() == labels
    blind = dan(linear_path=linear_path, char_ngram_range=None).fit(texts, labels)
    assert_array_equal(*blind.predict_proba(typos))


@pytest.mark.parametrize("linear_path", [True, False])
@pytest.mark.parametrize("noise", [0, 0.4])
def test_confidence_matches_accuracy(noise, linear_path):
    texts, labels = topic_texts(2000)
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(2000) < noise, rng.permutation(labels), labels)
    model = dan(linear_path=linear_path).fit(texts[:1000], labels[:1000])
    confidence = model.predict_proba(texts[1000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(texts[1000:], labels[1000:]), abs=0.055)


def test_a_useless_table_does_no_harm():
    noise = WordVectors(WORDS, np.random.default_rng(0).normal(100, 1, (len(WORDS), 2)))
    assert dan(vectors=noise).fit(TEXTS, LABELS).score(*HELD_OUT) > 0.95


def test_word_vectors_are_what_a_word_adds_to_the_pool():
    model = dan(hidden_layer_sizes=(), char_ngram_range=(3, 3)).fit(TEXTS, LABELS)
    model.partial_fit(["hamster", "a hamster"], ["pets", "pets"])
    for word in ("cat", "hamster"):  # A word has a row, and one trigram for each letter.
        expected = model.transform([word])[0] * np.sqrt(1 + len(word))
        assert_allclose(model.word_vectors_[word], expected, atol=1e-5)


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
    with pytest.raises(ValueError, match="not of the type"):
        model.partial_fit(["new words"], [7])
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


def test_one_weight_for_all_rows():
    models = (
        DANClassifier(random_state=0).fit(TEXTS, LABELS, weight) for weight in (2, [2] * len(TEXTS))
    )
    assert_array_equal(*(model.decision_function(TEXTS) for model in models))


@pytest.mark.parametrize(
    "names", [[1, 2], [False, True], [date(2020, 1, 1), date(2021, 1, 1)], ["a", "a\0"], [1, "a"]]
)
def test_score_takes_a_column_of_objects(names):
    texts, y = ["a great film", "a dull film"] * 10, np.array(names * 10, object)
    model = DANClassifier(random_state=0).fit(texts, y)
    assert (model.score(texts, y), model.score(texts, y[::-1])) == (1, 0)


def test_score_refuses_labels_of_another_type_than_the_classes():
    texts = ["a great film", "a dull film"] * 10
    model = DANClassifier(random_state=0).fit(texts, [1, 2] * 10)
    assert model.score(texts, [1.0, 1.0] * 10, sample_weight=[3, 1] * 10) == 0.75
    assert model.score(texts, [3, 2] * 10) == 0.5
    for strays in (["1", "2"], [1, "2"], [b"1", b"2"]):
        with pytest.raises(ValueError, match="but the classes are of another type, such as 1"):
            model.score(texts, strays * 10)
    with pytest.raises(ValueError, match="no rows to score"):
        model.score([], [])


DATE_COLUMNS = [list, pl.Series, pd.to_datetime, partial(np.array, dtype="datetime64[ns]")]


@pytest.mark.parametrize("column", DATE_COLUMNS)
@pytest.mark.parametrize("fitted", DATE_COLUMNS)
def test_score_compares_times_of_any_type_and_unit(fitted, column):
    texts, days = ["a great film", "a dull film"] * 10, [date(2020, 1, 1), date(2021, 1, 1)] * 10
    model = DANClassifier(random_state=0).fit(texts, fitted(days))
    assert model.score(texts, column(days)) == 1
    assert model.score(texts, column(days[::-1])) == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_score_matches_tags_by_name(frame):
    texts, y = ["a great film", "a dull film"] * 10, frame({"up": [1, 0] * 10, "down": [0, 1] * 10})
    model = DANClassifier(random_state=0).fit(texts, y)
    assert model.score(texts, y[["down", "up"]]) == 1
    assert model.score(texts, pd.DataFrame(y.to_numpy())) == 1
    assert DANClassifier(random_state=0).fit(texts, y.to_numpy()).score(texts, y) == 1
    with pytest.raises(ValueError, match=r"each of the tags .* but names \['Down', 'Up'\]"):
        model.score(texts, frame({"Down": y["down"], "Up": y["up"]}))
    for misshapen in (["up", "down"] * 10, np.ones((20, 3))):
        with pytest.raises(ValueError, match="a matrix with one column for each of the tags"):
            model.score(texts, misshapen)
