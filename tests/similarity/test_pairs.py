import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn import config_context
from sklearn.decomposition import TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_sentemb import (
    DANClassifier,
    MeanEmbedder,
    PairFeatures,
    PairSimilarity,
    SIFSentenceEmbedder,
    Word2VecVectorizer,
)
from sklearn_sentemb.exceptions import MissingTextWarning
from tests.samples import table, topic_pairs, topic_texts

PAIRS, SAME = topic_pairs()
COMPASS = MeanEmbedder({"north": [0, 1], "east": [2, 0], "south": [0, -3]}, normalize=False)
BEARINGS = [("north", "north"), ("north", "east"), ("north", "south"), ("north", "")]


def output(model, pairs):
    return model.predict(pairs) if isinstance(model, PairSimilarity) else model.transform(pairs)


@pytest.fixture(params=[PairSimilarity, PairFeatures])
def kind(request):
    return request.param


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "mixin_order",
        "no_attributes_set_in_init",
        "set_params",
        "valid_tag_types",
    ],
)
def test_scikit_learns_checks(kind, check):
    getattr(estimator_checks, f"check_{check}")(kind.__name__, kind(MeanEmbedder()))


@pytest.mark.parametrize(
    ("metric", "expected"), [("cosine", [1, 0, -1, 0]), ("angular", [1, 0.5, 0, 0.5])]
)
def test_metrics(metric, expected):
    assert_allclose(
        PairSimilarity(COMPASS, metric=metric).fit(BEARINGS).predict(BEARINGS), expected
    )


def test_predict_is_on_the_scale_of_y():
    model = PairSimilarity(COMPASS).fit(BEARINGS, pd.Series([5, 3, 1, 3], index=[9, 8, 7, 6]))
    assert_allclose(model.predict(BEARINGS), [5, 3, 1, 3])
    assert_allclose(model.similarity(BEARINGS), [1, 0, -1, 0])


def test_score_is_spearman_in_a_grid_search():
    model = PairSimilarity(SIFSentenceEmbedder(Word2VecVectorizer(12, subsample=0), random_state=0))
    search = GridSearchCV(model, {"embedder__n_removed_components": [9, 1]}, cv=2).fit(PAIRS, SAME)
    assert search.best_params_ == {"embedder__n_removed_components": 1}
    expected = spearmanr(search.best_estimator_.similarity(PAIRS), SAME).statistic
    assert search.score(PAIRS, SAME) == expected > 0.7


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        iter,
        pd.DataFrame,
        lambda pairs: [list(pair) for pair in pairs],
        lambda pairs: [(a.split(), b.split()) for a, b in pairs],
    ],
)
def test_containers_and_pickling(kind, container):
    expected = output(kind(SIFSentenceEmbedder(table())).fit(PAIRS, SAME), PAIRS)
    model = kind(SIFSentenceEmbedder(table())).fit(container(PAIRS), SAME)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), container(PAIRS)), expected)


@pytest.mark.parametrize(
    "embedder",
    [TfidfVectorizer(), make_pipeline(TfidfVectorizer(), TruncatedSVD(4, random_state=0))],
    ids=["sparse", "pipeline"],
)
def test_any_text_transformer(embedder):
    assert PairSimilarity(embedder).fit(PAIRS, SAME).score(PAIRS, SAME) > 0.4
    features = PairFeatures(embedder, features=["product"])
    assert (
        make_pipeline(features, LogisticRegression(C=100)).fit(PAIRS, SAME).score(PAIRS, SAME) > 0.8
    )


def test_features_and_their_names():
    model = PairFeatures(COMPASS, features=["product", "v", "abs_difference"])
    with config_context(transform_output="pandas"):
        frame = model.fit_transform(iter([("north", "south")]))
    assert frame.to_numpy().tolist() == [[0, -3, 0, -3, 0, 4]]
    assert list(frame.columns[::2]) == ["product0", "v0", "abs_difference0"]


def test_missing_texts_warn_once():
    with pytest.warns(MissingTextWarning, match="1 of 4") as caught:
        PairFeatures(COMPASS).fit_transform([("north", None), ("east", "east")])
    assert len(caught) == 1


def test_supervised_embedder_must_be_frozen(kind):
    with pytest.raises(ValueError, match="FrozenEstimator"):
        kind(DANClassifier()).fit(PAIRS, SAME)
    trained = DANClassifier(epochs=2).fit(*topic_texts())
    before = trained.transform(["cat"])
    kind(FrozenEstimator(trained)).fit(PAIRS, SAME)
    assert_array_equal(trained.transform(["cat"]), before)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["ab", "cd"], None, "row 0 is a single str"),
        ([("a", "b"), ("a", "b", "c")], None, "row 1 has 3"),
        ([("a", 1)], None, "holds int"),
        ([], None, "no pairs"),
        (BEARINGS, [1, 2], "4 pairs, but y has 2"),
    ],
)
def test_refused_input_leaves_it_unfitted(kind, X, y, message):
    model = kind(COMPASS).fit(BEARINGS)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        output(model, BEARINGS)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (PairSimilarity(COMPASS), list("abcd"), "PairClassifier"),
        (PairSimilarity(COMPASS), [1, 2, 3, np.nan], "NaN"),
        (PairSimilarity(COMPASS, metric="dot"), None, "'metric'"),
        (PairSimilarity(MeanEmbedder), None, "'embedder'"),
        (PairFeatures(COMPASS, features=["u", "u"]), None, "'features'"),
    ],
)
def test_errors_name_their_cause(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(BEARINGS, y)


def test_a_weight_counts_as_so_many_pairs():
    model = PairSimilarity(MeanEmbedder(table())).fit(PAIRS)
    weights = np.arange(len(PAIRS)) % 4
    expected = spearmanr(np.repeat(model.similarity(PAIRS), weights), np.repeat(SAME, weights))
    assert model.score(PAIRS, SAME, sample_weight=weights) == pytest.approx(expected.statistic)
    with pytest.raises(ValueError, match="sample_weight"):
        model.score(PAIRS, SAME, sample_weight=-weights)
