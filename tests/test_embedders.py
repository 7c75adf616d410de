"""What every embedder of single texts promises, beyond the conformance suite."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_sentemb as sentemb
from sklearn_sentemb._text.containers import read_texts
from sklearn_sentemb.exceptions import MissingTextWarning, UnknownTokensWarning
from tests.registry import EMBEDDERS, NO_EFFECT_ON_RESULTS, SHARED_CHANGES
from tests.samples import topic_texts

TEXTS, LABELS = topic_texts()
PROBES = [*topic_texts(8, seed=1)[0], "the cat and the zzzq"]
CONTAINERS = {
    "tuple": tuple,
    "array": np.array,
    "object array": lambda texts: np.array(texts, object),
    "column": lambda texts: np.array(texts)[:, None],
    "series": lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
    "categorical": lambda texts: pd.Series(texts, dtype="category"),
    "frame": lambda texts: pd.DataFrame({"text": texts}),
    "polars series": pl.Series,
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "iterator": iter,
    "one-item tuples": zip,
}
TOKEN_CONTAINERS = {
    "lists": lambda texts: [text.split() for text in texts],
    "map": lambda texts: map(str.split, texts),
    "series of lists": lambda texts: pd.Series(texts).str.split(),
    "polars series of lists": lambda texts: pl.Series(texts).str.split(" "),
    "polars frame of lists": lambda texts: pl.Series(texts).str.split(" ").to_frame(),
}


@pytest.fixture(scope="module", params=EMBEDDERS, ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(case):
    return case.new().fit(TEXTS, LABELS)


def assert_same_rows(case, actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=case.tolerance)


def test_one_float32_row_for_each_text(fitted):
    rows = fitted.transform(PROBES)
    assert rows.dtype == np.float32
    assert rows.shape == (len(PROBES), len(fitted.get_feature_names_out()))
    assert len(np.unique(rows, axis=0)) == len(PROBES)
    assert fitted.transform([]).shape == (0, rows.shape[1])


def test_row_is_independent_of_a_long_text_in_its_batch(case, fitted):
    rows = fitted.transform(PROBES)
    assert_same_rows(case, fitted.transform(["cat " * 40, *PROBES])[1:], rows)


def test_row_is_independent_of_threads(case, fitted):
    threaded = pickle.loads(pickle.dumps(fitted)).set_params(n_jobs=2)
    assert_same_rows(
        case, threaded.transform(PROBES * 500), np.tile(fitted.transform(PROBES), (500, 1))
    )


@pytest.mark.parametrize("container", CONTAINERS | TOKEN_CONTAINERS)
def test_every_container_gives_its_texts(container):
    assert read_texts((CONTAINERS | TOKEN_CONTAINERS)[container](TEXTS)) == (
        TEXTS if container in CONTAINERS else [text.split() for text in TEXTS]
    )


@pytest.mark.parametrize(
    "wrap", [iter, TOKEN_CONTAINERS["series of lists"]], ids=["iterator", "tokens"]
)
def test_containers(case, fitted, wrap):
    assert_array_equal(case.new().fit_transform(wrap(TEXTS), LABELS), fitted.transform(TEXTS))
    assert_array_equal(fitted.transform(wrap(PROBES)), fitted.transform(PROBES))


def test_text_files(case, fitted, tmp_path):
    (tmp_path / "texts").write_text("\n".join(TEXTS), encoding="utf-8")
    rows = case.new().fit_transform(sentemb.TextFiles(tmp_path), LABELS)
    assert_array_equal(rows, fitted.transform(TEXTS))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("good film", r"\[text\]"),
        ([("a", "b"), ("c", "d")], "PairSimilarity|PairFeatures"),
        (np.array([["a", "b"], ["c", "d"]]), "PairSimilarity|PairFeatures"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), "PairSimilarity|PairFeatures"),
        ([1, 2], "holds int"),
        (np.array([[0.5], [1.5]]), "holds float"),
        ([[1], [2]], "holds int"),
        ([b"cat", b"dog"], "Decode"),
        (["cat", ["dog"]], "same form"),
        ({"cat", "dog"}, "in order"),
        (None, "in order"),
    ],
)
def test_refused_input(X, message):
    with pytest.raises(ValueError, match=message):
        read_texts(X)


def test_a_bare_string_is_refused(case, fitted):
    for use in (fitted.transform, lambda X: case.new().fit(X, ["a"])):
        with pytest.raises(ValueError, match=r"\[text\]"):
            use("good film")


def test_no_texts_to_fit(case):
    with pytest.raises(ValueError, match="no texts"):
        case.new().fit([], [])


def test_missing_values_count_as_empty_with_one_warning(case, fitted):
    texts = [None, np.nan, pd.NA, *TEXTS[3:]]
    with pytest.warns(MissingTextWarning, match="3 of 60") as caught:
        rows = case.new().fit_transform(texts, LABELS)
    ours = [warning for warning in caught if warning.category is MissingTextWarning]
    assert [warning.filename for warning in ours] == [__file__]
    assert_array_equal(rows, case.new().fit_transform(["", "", "", *TEXTS[3:]], LABELS))


def test_texts_without_known_tokens(case, fitted):
    with pytest.warns(UnknownTokensWarning, match="tokens are unknown"):
        rows = fitted.transform(["", "  ", "🦩", "ኢትዮጵያ 🦩 " * 20])
    assert np.isfinite(rows).all()
    assert rows.any() != case.zero_when_empty


def test_case_and_punctuation_do_not_hide_words(case, fitted):
    assert_same_rows(case, fitted.transform(["Cat DOG tax!"]), fitted.transform(["cat dog tax !"]))
    assert_same_rows(case, fitted.transform(["猫狗雨"]), fitted.transform(["猫 狗 雨"]))


def test_long_texts_are_used_whole(fitted):
    rows = fitted.transform(["cat " * 5000 + ending * 5000 for ending in ("cat ", "tax ")])
    assert np.isfinite(rows).all()
    assert not np.allclose(*rows, atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
def test_defaults_fit_three_short_texts(case):
    estimator = type(case.estimator)()
    rows = estimator.fit_transform(["good film", "bad film", "我不喜欢"], ["a", "b", "b"])
    assert np.isfinite(rows).all()
    assert len(np.unique(rows, axis=0)) == 3


def test_normalize(case):
    rows = case.new(normalize=True).fit_transform(TEXTS, LABELS)
    assert_allclose(np.linalg.norm(rows, axis=1), 1, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
def test_each_parameter_changes_the_outcome(case):
    def outcome(data=(TEXTS, LABELS), **params):
        return joblib.hash(case.new(**params).fit(*data).transform(PROBES))

    changes, usual, idle = SHARED_CHANGES | case.changes, outcome(), []
    for name in case.estimator.get_params(deep=False).keys() - NO_EFFECT_ON_RESULTS:
        needs = case.needs.get(name, {})
        if name in case.refused:
            with pytest.raises(ValueError, match=name):
                outcome(**{name: changes[name]})
        elif outcome(**needs | {name: changes[name]}) == (outcome(**needs) if needs else usual):
            idle.append(name)
    assert not idle


def test_changed_parameters_wait_for_the_next_fit(case, fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    names = copy.get_params(deep=False).keys() - NO_EFFECT_ON_RESULTS - {"normalize"}
    copy.set_params(**{name: (SHARED_CHANGES | case.changes)[name] for name in names})
    assert_same_rows(case, copy.transform(PROBES), fitted.transform(PROBES))


def test_pandas_output_keeps_the_index(case, fitted):
    series = pd.Series(TEXTS, index=range(100, 160))
    with config_context(transform_output="pandas"):
        frame = case.new().fit_transform(series, LABELS)
    assert list(frame.index) == list(series.index)
    assert list(frame.columns) == list(fitted.get_feature_names_out())
    assert_array_equal(frame, fitted.transform(TEXTS))


def test_in_pipelines_and_column_transformers(case, fitted):
    assert_array_equal(make_pipeline(fitted).transform(PROBES), fitted.transform(PROBES))
    columns = make_column_transformer((case.new(), ["text"]))
    rows = columns.fit_transform(pd.DataFrame({"text": TEXTS}), LABELS)
    assert_array_equal(rows, fitted.transform(TEXTS))


def test_in_a_grid_search(case):
    pipeline = make_pipeline(case.new(), LogisticRegression(C=1e4, max_iter=1000))
    grid = {f"{case.name.lower()}__normalize": [False, True]}
    assert (
        GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(TEXTS, LABELS).best_score_
        > 0.45
    )


def test_is_silent_unless_verbose(case, capfd):
    case.new().fit_transform(TEXTS, LABELS)
    assert capfd.readouterr() == ("", "")
    case.new(verbose=True, **case.needs.get("random_state", {})).fit_transform(TEXTS, LABELS)
    assert "100%" in capfd.readouterr().err


@pytest.fixture(
    params=[c for c in EMBEDDERS if is_classifier(c.estimator)], ids=lambda case: case.name
)
def classifier(request):
    return request.param


@pytest.mark.parametrize(
    "names", [["a", "b", "c"], [-7, 0, 3], [2.0, 4.0, 5.0], [True, False, False], [1, "x", "y"]]
)
def test_labels_of_any_type(classifier, names):
    y = pd.Series([names[i % 3] for i in range(len(TEXTS))], index=range(60, 0, -1))
    model = classifier.new().fit(TEXTS, y)
    assert set(model.classes_.tolist()) == set(names)
    probabilities = model.predict_proba(PROBES)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(PROBES), model.classes_[probabilities.argmax(axis=1)])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        (LABELS[1:], "60 rows in X, but 59 labels"),
        (["a"] * 60, "at least 2 classes"),
        (np.linspace(0, 1, 60), "continuous"),
        ([None, *LABELS[1:]], "row 0 is missing"),
        (2 * np.eye(60), "several labels"),
    ],
)
def test_refused_labels(classifier, y, message):
    with pytest.raises(ValueError, match=message):
        classifier.new().fit(TEXTS, y)


def test_early_stopping_with_a_class_of_one(classifier):
    model = classifier.new(early_stopping=True).fit([*TEXTS, "fur coin"], [*LABELS, "odd"])
    assert "odd" in model.classes_
    assert np.isfinite(model.validation_loss_curve_).all()
    assert len(model.validation_loss_curve_) == len(model.loss_curve_)
