"""`compare` for each kind of target, and what keeps it honest."""

import tempfile

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklearn_sentemb import DANRegressor, MeanEmbedder, Word2VecVectorizer
from sklearn_sentemb._methods import named_embedder
from sklearn_sentemb._pretrained.transformer import Transformer
from sklearn_sentemb.evaluation import _compare, compare
from sklearn_sentemb.evaluation._data import read_data
from sklearn_sentemb.evaluation._folds import make_folds
from sklearn_sentemb.exceptions import CopiedTextsWarning
from tests.samples import TOPICS, table, tiny_bert, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts(120)
RATINGS = np.array([list(TOPICS).index(label) for label in LABELS])
MIXED = [f"{text} {other}" for text, other in zip(TEXTS, sorted(TEXTS), strict=True)]
TAGS = [
    [topic for topic, words in TOPICS.items() if set(words) & set(text.split())] for text in MIXED
]
MATRIX = pd.DataFrame([{topic: int(topic in tags) for topic in sorted(TOPICS)} for tags in TAGS])
METHODS = {"dan": "dan", "mine": MeanEmbedder(table(30))}


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (RATINGS + 0.5, {}),
        (torch.tensor(RATINGS + 0.5), {}),
        (RATINGS, {"scoring": "r2"}),
        (RATINGS, {"task": "regression"}),
        (np.column_stack([RATINGS + 0.5, -RATINGS]), {}),
    ],
)
def test_regression(y, options):
    result, best = compare(TEXTS, y, METHODS, cv=3, return_best=True, **options)
    assert (result.attrs["task"], result.attrs["metric"]) == ("regression", "r2")
    assert result.score.min() > 0.6
    assert is_regressor(best)


def test_whole_numbers_are_classes_unless_the_scoring_says_otherwise():
    assert compare(TEXTS, RATINGS, []).attrs["task"] == "classification"
    for scoring in ("neg_root_mean_squared_error", make_scorer(mean_absolute_error)):
        assert compare(TEXTS, RATINGS, [], scoring=scoring).attrs["task"] == "regression"


def test_what_names_stand_for():
    assert isinstance(named_embedder("dan", "regression"), DANRegressor)
    assert named_embedder("word2vec", vectors=table()).get_params().get("vectors") is None


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (MATRIX, "auto"),
        (sparse.csr_array(MATRIX.to_numpy()), "auto"),
        (TAGS, "auto"),
        ([", ".join(tags) for tags in TAGS], "auto"),
        ([", ".join(tags) for tags in TAGS], "multilabel"),
    ],
)
def test_tags(y, task):
    result, best = compare(MIXED, y, METHODS, task=task, cv=3, return_best=True)
    assert (result.attrs["task"], result.attrs["metric"]) == ("multilabel", "f1_micro")
    assert result.attrs["tags"] == ([0, 1, 2] if sparse.issparse(y) else sorted(TOPICS))
    assert result.score.min() > 0.8
    assert np.mean(best.predict(MIXED) == MATRIX.to_numpy()) > 0.95


def test_all_tags_share_one_set_of_features(monkeypatch):
    sizes, fit = [], TfidfVectorizer.fit_transform

    def counting_fit(self, X, y=None):
        sizes.append(len(X))
        return fit(self, X)

    monkeypatch.setattr(TfidfVectorizer, "fit_transform", counting_fit)
    mine = make_pipeline(TfidfVectorizer(), LinearSVC())
    assert compare(MIXED, MATRIX, {"mine": mine}, cv=2).score.min() > 0.8
    assert sizes == [60, 60]


def test_copies_stay_in_one_fold():
    """Each label is one of chance, which only a leak could reveal."""
    texts = [form.format(i) for i in range(60) for form in ("w{}", "W{}", " w{} ", "w{}")]
    y = np.repeat(np.random.default_rng(0).integers(2, size=60), 4)
    assert compare(texts, y, []).score["tfidf"] < 0.7
    with pytest.warns(CopiedTextsWarning, match="of 240 test rows are duplicates"):
        assert compare(texts, y, [], cv=KFold(5, shuffle=True, random_state=0)).score["tfidf"] > 0.9


def test_too_few_distinct_texts_are_split_with_a_warning():
    with pytest.warns(CopiedTextsWarning, match="20 of 20"):
        assert compare(["good", "bad"] * 10, [1, 0] * 10, []).score["tfidf"] == 1


def test_folds_part_neither_groups_nor_copies_nor_reversed_pairs():
    texts, groups = np.array([f"w{i // 2 if i < 20 else i}" for i in range(60)]), np.arange(60) // 3
    for train, test in make_folds(3, read_data(texts, [0, 1] * 30), groups, 0):
        assert not set(texts[train]) & set(texts[test])
        assert not set(groups[train]) & set(groups[test])
    pairs, same = topic_pairs()
    both_ways = read_data([*pairs, *(pair[::-1] for pair in pairs)], same * 2)
    for train, test in make_folds(3, both_ways, None, 0):
        assert not set(train % 120) & set(test % 120)


def test_a_test_set_is_scored_and_never_learnt():
    texts, labels = topic_texts(90, seed=5)
    labels[:9] = ["unseen"] * 9
    result, best = compare(TEXTS, LABELS, [], test=(texts, labels), return_best=True)
    assert result.score["tfidf"] == best.score(texts, labels) == 0.9
    assert 0 < result.spread["tfidf"] < 0.1
    assert list(best.classes_) == sorted(TOPICS)


@pytest.mark.parametrize("options", [{}, {"test": topic_texts(60, seed=5)}])
def test_a_lead_within_the_noise_is_named(options, capsys):
    result = compare(
        TEXTS, LABELS, {"dan": "dan", "chance": DummyClassifier()}, verbose=True, **options
    )
    assert result.attrs["within_noise"] == [result.index[1]]
    assert f"over {result.index[1]} is within the noise" in capsys.readouterr().err


def test_word_vectors_are_trained_once_a_fold(monkeypatch):
    sizes, fit = [], Word2VecVectorizer.fit

    def counting_fit(self, X, y=None):
        sizes.append(len(X))
        return fit(self, X, y)

    monkeypatch.setattr(Word2VecVectorizer, "fit", counting_fit)
    compare(TEXTS, LABELS, ["word2vec", "mean", "tfidf-mean", "sif", "power-mean"], cv=3)
    assert sizes.count(80) == 3


def test_sharing_changes_no_score():
    seed = int(np.random.default_rng(0).integers(2**31))
    result = compare(
        TEXTS, RATINGS + 0.5, {"named": "mean", "own": MeanEmbedder(random_state=seed)}
    )
    assert result.score["named"] == result.score["own"]


@pytest.mark.parametrize("methods", [["sbert"], ["static", "static-dan"]])
def test_each_text_is_encoded_once(monkeypatch, methods):
    encoded, embed = [], Transformer._embed

    def counting_embed(self, texts, **rest):
        encoded.extend(texts)
        return embed(self, texts, **rest)

    monkeypatch.setattr(Transformer, "_embed", counting_embed)
    monkeypatch.setattr("sklearn_sentemb.evaluation._trials.Trial._warm_up", lambda *_: None)
    # A sample is timed without the cache. One text alone takes another way, which is not counted.
    monkeypatch.setattr("sklearn_sentemb.evaluation._trials._TIMED_ENCODINGS", 1)
    compare(TEXTS, LABELS, methods, cv=3, method_params={"model": tiny_bert()}, return_best=True)
    assert sorted(encoded) == sorted(TEXTS)


def test_the_winner_forgets_the_shared_cache(monkeypatch, tmp_path):
    folder = tiny_bert()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(_compare, "baseline", lambda data: DummyClassifier())
    _, best = compare(TEXTS, LABELS, ["sbert"], method_params={"model": folder}, return_best=True)
    best.predict(["a new cat"])
    assert not list(tmp_path.rglob("*.sqlite"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "ranking"}, "task must be"),
        ({"scoring": "r2"}, "y must be numbers"),
        ({"groups": [1, 2]}, "120 rows in X, but 2 in groups"),
        ({"groups": LABELS}, "3 groups, which is too few for 5 folds"),
        ({"test": (TEXTS, LABELS[1:])}, "120 rows in test, but 119"),
        ({"test": (TEXTS, LABELS), "groups": LABELS}, "Give only one"),
        ({"method_params": {"backend": "onnx"}}, "None of the methods takes .*backend"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        compare(TEXTS, LABELS, ["dan"], **options)


def test_two_folds_are_enough_to_show_a_clear_lead():
    texts, labels = topic_texts(600)
    vague = MeanEmbedder(table(size=3))
    result = compare(texts, labels, {"vague": vague}, cv=2)
    assert result.score["tfidf"] > result.score["vague"] + 0.1
    assert result.attrs["within_noise"] == []


def test_equally_good_methods_are_seldom_told_apart():
    """Both guess, each in its own way."""
    n_clear = 0
    for seed in range(20):
        guess = {"guess": DummyClassifier(strategy="uniform", random_state=seed)}
        y = np.random.default_rng(seed).permutation(LABELS)
        n_clear += not compare(TEXTS, y, guess, cv=2).attrs["within_noise"]
    assert n_clear <= 2


def test_a_frequent_text_is_spread_over_the_folds():
    texts, labels = [*TEXTS, *["no comment"] * 60], [*LABELS, *["none"] * 50, *["sky"] * 10]
    assert compare(texts, labels, [], cv=3).score["tfidf"] > 0.9


@pytest.mark.parametrize("X", [TEXTS, pd.DataFrame({"text": TEXTS, "n": np.arange(120) % 7})])
def test_a_global_setting_for_frames_changes_nothing(X):
    methods = {"dan": "dan", "mine": METHODS["mine"]}
    expected = compare(X, LABELS, methods, cv=2).score
    with config_context(transform_output="pandas"):
        assert compare(X, LABELS, methods, cv=2).score.equals(expected)
        assert compare(X, LABELS, [], cv=2, return_best=True)[1].score(X, LABELS) > 0.9


def test_numbers_that_are_spelled_out_are_read():
    plain, spelled = (RATINGS * 1000 + 0.5), [f"{one * 1000:,}.50" for one in RATINGS]
    assert compare(TEXTS, spelled, []).score.equals(compare(TEXTS, plain, []).score)
