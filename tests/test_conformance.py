"""What every text estimator promises. scikit-learn's own checks run almost nothing on text."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sklearn_sentemb as sentemb
from sklearn_sentemb._text.containers import read_texts
from sklearn_sentemb.exceptions import MissingTextWarning, UnknownTokensWarning
from tests.registry import CASES, NO_EFFECT_ON_RESULTS, SHARED_CHANGES
from tests.samples import HAS_TORCH, topic_texts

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


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(case):
    return case.new().fit(TEXTS, LABELS)


def assert_same_rows(case, actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=case.tolerance)


@pytest.mark.skipif(not HAS_TORCH, reason="Some estimators need PyTorch.")
def test_every_estimator_has_joined():
    classes = {getattr(sentemb, name) for name in sentemb.__all__}
    classes = {
        kind for kind in classes if isinstance(kind, type) and issubclass(kind, BaseEstimator)
    }
    others = {sentemb.Tokenizer, sentemb.PairFeatures, sentemb.PairSimilarity, sentemb.NearestTexts}
    others |= {sentemb.PairRegressor}
    others |= {sentemb.PairClassifier, sentemb.NgramVectorizer, sentemb.HashingEmbedder}
    others |= {sentemb.CalibratedSVM, sentemb.CascadeClassifier, sentemb.FewShotClassifier}
    others |= {sentemb.FrameVectorizer}  # It reads frames.
    others |= {sentemb.TextTargetEncoder}  # Its `fit_transform` differs by design.
    others |= {sentemb.DANRegressor}  # It needs numbers, and shares the rest with DANClassifier.
    assert classes - others == {type(case.estimator) for case in CASES}


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "do_not_raise_errors_in_init_or_set_params",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "transformers_unfitted",
        "get_feature_names_out_error",
    ],
)
@pytest.mark.parametrize(
    "kind",
    [
        *(type(case.estimator) for case in CASES),
        sentemb.DANRegressor,
        sentemb.HashingEmbedder,
        sentemb.NgramVectorizer,
    ],
)
def test_scikit_learns_checks(kind, check):
    getattr(estimator_checks, f"check_{check}")(kind.__name__, kind())


def test_one_float32_row_for_each_text(fitted):
    rows = fitted.transform(PROBES)
    assert rows.dtype == np.float32
    assert rows.shape == (len(PROBES), len(fitted.get_feature_names_out()))
    assert len(np.unique(rows, axis=0)) == len(PROBES)
    assert fitted.transform([]).shape == (0, rows.shape[1])


def test_fit_returns_self_and_keeps_parameters(case):
    estimator = case.new()
    before = joblib.hash(estimator.get_params())
    assert estimator.fit(TEXTS, LABELS) is estimator
    assert joblib.hash(estimator.get_params()) == before


def test_transform_changes_nothing(fitted):
    before = joblib.hash(fitted)
    fitted.transform(PROBES)[:] = 0
    assert joblib.hash(fitted) == before


def test_same_seed_same_model_even_after_another_fit(case, fitted):
    refitted = case.new().fit(*topic_texts(30, seed=5)).fit(TEXTS, LABELS)
    assert_array_equal(refitted.transform(PROBES), fitted.transform(PROBES))


def test_seeded_fit_leaves_global_generators_alone(case):
    numpy_state = np.random.get_state
    torch_state = pytest.importorskip("torch").get_rng_state if HAS_TORCH else list

    def state():
        return joblib.hash((random.getstate(), numpy_state(), np.asarray(torch_state())))

    before = state()
    case.new().fit(TEXTS, LABELS).transform(PROBES)
    assert state() == before


@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(case, kind):
    first, second = (case.new(random_state=kind(3)).fit_transform(TEXTS, LABELS) for _ in range(2))
    assert_array_equal(first, second)


def test_row_is_independent_of_batch_and_order(case, fitted):
    rows = fitted.transform(PROBES)
    assert_same_rows(case, fitted.transform(PROBES[::-1]), rows[::-1])
    assert_same_rows(case, np.vstack([fitted.transform([text]) for text in PROBES]), rows)
    assert_same_rows(case, fitted.transform(["cat " * 40, *PROBES])[1:], rows)


def test_row_is_independent_of_threads(case, fitted):
    threaded = pickle.loads(pickle.dumps(fitted)).set_params(n_jobs=2)
    assert_same_rows(
        case, threaded.transform(PROBES * 500), np.tile(fitted.transform(PROBES), (500, 1))
    )


def test_transforms_from_several_threads_at_once(case, fitted):
    batches = [topic_texts(40, seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fitted.transform, batches))
    assert_same_rows(case, results, [fitted.transform(batch) for batch in batches])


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


@pytest.mark.parametrize("value", [object(), -2.5, float("nan")], ids=["object", "-2.5", "nan"])
def test_each_bad_parameter_is_named(case, value):
    for name in case.estimator.get_params(deep=False):
        with pytest.raises(ValueError, match=f"'{name}' parameter of {case.name} must be"):
            case.new(**{name: value}).fit(TEXTS, LABELS)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_failed_fit_leaves_nothing_that_transforms(case, monkeypatch, failure):
    estimator = case.new().fit(TEXTS, LABELS)

    def fail_midway(self, name, value):
        object.__setattr__(self, name, value)
        if sum(key.endswith("_") for key in vars(self)) == 2:
            raise failure

    with monkeypatch.context() as patch:
        patch.setattr(type(estimator), "__setattr__", fail_midway)
        with pytest.raises(failure):
            estimator.fit(TEXTS, LABELS)
    with pytest.raises(NotFittedError):
        estimator.transform(PROBES)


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


def test_html_repr(case, fitted):
    assert case.name in fitted._repr_html_()
    assert case.name in clone(fitted)._repr_html_()


def test_is_silent_unless_verbose(case, capfd):
    case.new().fit_transform(TEXTS, LABELS)
    assert capfd.readouterr() == ("", "")
    case.new(verbose=True, **case.needs.get("random_state", {})).fit_transform(TEXTS, LABELS)
    assert "100%" in capfd.readouterr().err


@pytest.fixture(params=[c for c in CASES if is_classifier(c.estimator)], ids=lambda case: case.name)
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
