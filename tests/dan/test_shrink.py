import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from sklearn_sentemb import DANClassifier, DANRegressor, FewShotClassifier, WordVectors
from sklearn_sentemb.datasets import load_docstrings
from sklearn_sentemb.evaluation import compare
from tests.samples import WORDS, table, tickets, topic_texts

TEXTS, LABELS = topic_texts()


def megabytes(model):
    return len(pickle.dumps(model)) / 1e6


def test_a_tenth_of_the_size_keeps_the_accuracy_and_leaves_the_original():
    X, y = load_docstrings(return_X_y=True)
    model = DANClassifier(random_state=0).fit(X[:1200], y[:1200])
    before, size = pickle.dumps(model), megabytes(model) / 10
    small = model.shrink(size)
    assert 0.9 * size < megabytes(small) <= size
    assert small.score(X[1200:], y[1200:]) > model.score(X[1200:], y[1200:]) - 0.02
    assert abs(small.score_samples(X[1200:]).mean() - model.score_samples(X[1200:]).mean()) < 0.1
    assert_allclose(
        pickle.loads(pickle.dumps(small)).predict_proba(X), small.predict_proba(X), 1e-4
    )
    assert pickle.dumps(model) == before
    assert megabytes(small.shrink(size / 2)) <= size / 2


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (DANClassifier(), TEXTS, np.eye(3, dtype=int)[np.arange(60) % 3]),
        (DANClassifier(table()), TEXTS, LABELS),
        (DANClassifier(linear_path=False), TEXTS, LABELS),
        (DANClassifier(hidden_layer_sizes=()), *tickets(200)),
        (DANRegressor(), TEXTS, np.arange(60) % 3),
    ],
)
def test_with_room_for_all_features_it_only_rounds(model, X, y):
    small = model.set_params(random_state=0).fit(X, y).shrink(10)
    name = "predict_proba" if hasattr(model, "classes_") else "predict"
    assert_allclose(getattr(small, name)(X), getattr(model, name)(X), atol=0.05)
    assert megabytes(small) < megabytes(model)
    assert small.transform(X).shape == model.transform(X).shape
    assert small.explain(X[:1])[0].tokens == model.explain(X[:1])[0].tokens
    with pytest.raises(ValueError, match="only predicts"):
        small.partial_fit(X, y)
    assert_array_equal(small.fit(X, y).predict(X).shape, model.predict(X).shape)


def test_a_size_that_cannot_be_met_is_refused():
    words = [*WORDS, *map(str, range(20_000))]
    model = DANClassifier(WordVectors(words, np.ones((len(words), 64)))).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match=r"cannot shrink so far.*table.*already take [12]\."):
        model.shrink(1)
    assert megabytes(model.shrink(3)) < 3 < megabytes(model)
    with pytest.raises(ValueError, match="megabytes must be a positive"):
        model.shrink(0)


def test_a_few_shot_classifier_shrinks_its_student():
    model = FewShotClassifier(teacher=DANClassifier(), random_state=0)
    model.fit(TEXTS, [*LABELS[:30], *[None] * 30])
    assert megabytes(small := model.shrink(0.05)) <= 0.05 < megabytes(model)
    assert small.score(TEXTS, LABELS) > 0.9
    assert len(model.transduction_) == 60


def test_compare_returns_the_best_model_that_fits():
    X, y = (part[:400] for part in load_docstrings(return_X_y=True))
    scores, best = compare(X, y, ["dan"], cv=2, return_best=True, max_megabytes=0.1)
    assert (scores.attrs["best"], megabytes(best) <= 0.1) == ("dan", True)
    with pytest.raises(ValueError, match=r"No method fits.*only a DAN can shrink"):
        compare(X, y, [], cv=2, return_best=True, max_megabytes=0.1)


def noisy_levels(n_rows, seed=0):
    """One telling word among twelve random ones, which shrinking rightly forgets."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, size=n_rows)
    X = [
        " ".join([("cheap", "costly")[level], *map("w{}".format, rng.integers(3000, size=12))])
        for level in levels
    ]
    return X, levels


@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.parametrize("steps", [[20], [5, 20]])
def test_a_regressor_keeps_its_centre_and_its_scale(n_targets, steps):
    (X, levels), (new_X, new_levels) = noisy_levels(600), noisy_levels(600, seed=1)
    small = model = DANRegressor(hidden_layer_sizes=(), random_state=0)
    model.fit(X, np.column_stack([levels] * n_targets))
    for step in steps:
        small = small.shrink(megabytes(model) / step)
    found = small.predict(new_X).reshape(600, -1)[:, -1]
    assert r2_score(new_levels, found) > 0.85
    assert found.mean() == pytest.approx(new_levels.mean(), abs=0.03)
    assert found.std() == pytest.approx(new_levels.std(), rel=0.3)


def test_a_shrunk_classifier_stays_calibrated():
    X, y = load_docstrings(return_X_y=True)
    model = DANClassifier(random_state=0).fit(X[:1000], y[:1000])
    small = model.shrink(megabytes(model) / 25)
    confidence = small.predict_proba(X[1000:]).max(axis=1).mean()
    assert confidence == pytest.approx(small.score(X[1000:], y[1000:]), abs=0.06)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("share", [2, 0.05])
def test_a_shrunk_classifier_of_two_classes_still_knows_strangers(share):
    X, y = load_docstrings(return_X_y=True)
    model = DANClassifier(random_state=0).fit(X[:1200], y[:1200] % 2)
    small = model.shrink(megabytes(model) * share)
    assert small.score_samples(["这家店的饭菜很好吃", "配送太慢了，再也不点"]).max() < 0.05
    assert (small.score_samples(X[1200:]) < 0.05).mean() < 0.1


def test_the_wine_descriptions_in_a_fifth_of_a_megabyte(data):
    wine = pd.read_csv(data / "tables/wine_reviews.tsv.gz", sep="\t").dropna(subset="description")
    wine = wine.sample(frac=1, random_state=0)
    model = DANRegressor(random_state=0).fit(wine.description[:4000], wine.points[:4000])
    assert model.shrink(0.2).score(wine.description[4000:], wine.points[4000:]) >= 0.61
