import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sentemb import DANClassifier, MeanEmbedder, PairSimilarity
from sklearn_sentemb.evaluation import (
    compare,
    plot_comparison,
    plot_loss_curve,
    plot_texts,
    senteval,
)
from sklearn_sentemb.exceptions import MethodFailedWarning
from tests.samples import TOPICS, table, tiny_bert, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts()
PAIRS, SAME = topic_pairs()
BY_TOPIC = MeanEmbedder(
    {word: np.eye(3)[i] for i, words in enumerate(TOPICS.values()) for word in words}
)


def test_default_methods_beside_tfidf():
    result = compare(TEXTS, LABELS, cv=2, method_params={"model": tiny_bert()})
    names = {"tfidf", "mean", "tfidf-mean", "sif", "power-mean", "doc2vec", "dan", "sbert"}
    assert set(result.index) == names | {"static", "static-dan", "hybrid"}
    assert result.score.is_monotonic_decreasing
    assert (result.error == "").all()
    assert (result[["fit_seconds", "texts_per_second"]] > 0).all(axis=None)


def test_scores_equal_cross_validation():
    embedder, folds = MeanEmbedder(table(size=3)), KFold(3)
    model = make_pipeline(embedder, StandardScaler(), LogisticRegression(max_iter=300))
    scores = cross_val_score(model, TEXTS, LABELS, cv=folds, scoring="f1_macro")
    row = compare(TEXTS, LABELS, {"mine": embedder}, cv=folds, scoring="f1_macro").loc["mine"]
    assert (row.score, row.spread) == pytest.approx((scores.mean(), scores.std()))


def test_numbers_beside_pairs_are_scores():
    result = compare(PAIRS, np.divide(SAME, 2), {"mine": BY_TOPIC}, cv=KFold(3))
    expected = cross_val_score(PairSimilarity(BY_TOPIC), PAIRS, SAME, cv=KFold(3)).mean()
    assert result.attrs["metric"] == "Spearman"
    assert result.score["mine"] == pytest.approx(expected)


def test_labelled_pairs_and_the_winner():
    labels = ["same" if one else "other" for one in SAME]
    result, best = compare(PAIRS, labels, {"mine": BY_TOPIC}, cv=3, return_best=True)
    assert list(result.index) == ["mine", "tfidf"]
    pairs, same = topic_pairs(seed=1)
    assert np.mean((best.predict(pairs) == "same") == same) > 0.95


def test_any_transformer_classifier_or_frozen_model():
    frozen = FrozenEstimator(DANClassifier(random_state=0).fit(*topic_texts(seed=1)))
    result = compare(iter(TEXTS), pd.Series(LABELS), [CountVectorizer(), DANClassifier(), frozen])
    assert len(result) == 4
    assert result.score.min() > 0.8


def test_token_lists():
    result = compare([text.split() for text in TEXTS], LABELS, ["dan"], cv=3)
    assert result.score.to_dict() == compare(TEXTS, LABELS, ["dan"], cv=3).score.to_dict()


def test_a_failing_method_loses_nothing_else(tmp_path):
    embedders = {"broken": MeanEmbedder(unknown="?"), "sound": BY_TOPIC}
    with pytest.warns(MethodFailedWarning, match="broken failed: .*unknown"):
        result = compare(TEXTS, LABELS, embedders, plot=tmp_path / "plot.png")
    assert result.index[-1] == "broken"
    assert result.score["sound"] == 1
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((TEXTS, LABELS, ["glove"]), "method's name"),
        ((TEXTS, LABELS[1:]), "60 rows in X, but 59"),
        ((TEXTS, None), "label for each text"),
        (([("a", "b", "c")], [1]), "3 texts"),
        ((TEXTS, [f"id{i}" for i in range(60)]), "look like ids"),
        ((TEXTS, list(range(30)) * 2), 'task="regression"'),
        ((TEXTS, [0.5, np.nan] * 30), "row 1 is missing"),
    ],
)
def test_refusals(args, message):
    with pytest.raises(ValueError, match=message):
        compare(*args)


def test_senteval_protocols():
    pairs = {name: topic_pairs(seed=i) for i, name in enumerate(["train", "dev", "test"])}
    scored = {name: (X, 1 + 3.5 * np.array(y)) for name, (X, y) in pairs.items()}
    tasks = {
        "held out": {"train": (TEXTS, LABELS), "test": topic_texts(seed=1)},
        "wrong answers": {"train": (TEXTS, LABELS), "test": (TEXTS, np.roll(LABELS, 1))},
        "entailment": pairs,
        "relatedness": scored,
        "cosine": {"test": scored["test"]},
    }
    result = senteval(BY_TOPIC.fit(TEXTS), tasks)
    assert list(result.metric) == ["accuracy"] * 3 + ["Pearson", "Spearman"]
    assert list(result.score) == pytest.approx([1, 0, 1, 1, 1], abs=0.01)


def test_senteval_nests_folds_without_a_test_set():
    tasks = {"nested": {"train": (TEXTS, LABELS)}}
    assert senteval(BY_TOPIC.fit(TEXTS), tasks).score["nested"] == 1


def test_many_classes_all_look_different_in_a_legend_that_fits():
    rng = np.random.default_rng(0)
    words = {f"w{i}": rng.normal(size=5) for i in range(154)}
    labels = [f"class_number_{i // 2}" for i in range(154)]
    axes = plot_texts(MeanEmbedder(words).fit(["w1"]), list(words), labels, method="pca")
    legend = axes.get_legend()
    assert {text.get_text() for text in legend.texts} == set(labels)
    looks = {(str(one.get_facecolor()), str(one.get_paths())) for one in axes.collections}
    assert len(looks) == 77
    axes.figure.draw_without_rendering()
    assert axes.figure.bbox.count_contains(legend.get_window_extent().corners()) == 4
    pyplot.close(axes.figure)


def test_plots_show_the_data():
    axes = plot_comparison(result := compare(TEXTS, LABELS, {"$x^": BY_TOPIC}), Figure().subplots())
    assert [bar[0].get_xdata()[0] for bar in axes.containers] == list(result.texts_per_second)
    axes.figure.draw_without_rendering()  # A name is never read as a formula.

    model = DANClassifier(early_stopping=True, random_state=0).fit(TEXTS, LABELS)
    lines = plot_loss_curve(model, Figure().subplots()).lines
    assert [list(line.get_ydata()) for line in lines] == [
        model.loss_curve_,
        model.validation_loss_curve_,
    ]
    for method in ("pca", "tsne"):
        axes = plot_texts(model, TEXTS, LABELS, method=method, ax=Figure().subplots())
        assert [len(points.get_offsets()) for points in axes.collections] == [20, 20, 20]
        assert [text.get_text() for text in axes.get_legend().texts] == sorted(TOPICS)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_texts_are_drawn_under_a_global_setting_for_frames(method):
    with config_context(transform_output="pandas"):
        axes = plot_texts(BY_TOPIC.fit(TEXTS), TEXTS, LABELS, method=method, ax=Figure().subplots())
    assert [len(points.get_offsets()) for points in axes.collections] == [20, 20, 20]
