"""What every public estimator promises. scikit-learn's own checks run almost nothing on text."""

import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from sklearn.utils.validation import has_fit_parameter

import sklearn_sentemb as sentemb
from sklearn_sentemb._text.containers import take
from tests.registry import CASES
from tests.samples import HAS_TORCH

# A `Tokenizer` has parameters, but nothing to fit.
FITTED = [case for case in CASES if case.method]
SEEDED = [case for case in FITTED if "random_state" in case.estimator.get_params()]
WEIGHTED = [case for case in FITTED if has_fit_parameter(case.estimator, "sample_weight")]
CHECKS_OF_PARAMETERS = [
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
]


def for_each(cases):
    return pytest.mark.parametrize("one", cases, ids=lambda case: case.name + case.variant)


@pytest.fixture(scope="module", params=FITTED, ids=lambda case: case.name + case.variant)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(case):
    return case.fitted()


def assert_same_rows(case, actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=case.tolerance)


@pytest.mark.skipif(not HAS_TORCH, reason="Some estimators need PyTorch.")
def test_every_estimator_has_joined():
    classes = {kind for name in sentemb.__all__ if isinstance(kind := getattr(sentemb, name), type)}
    estimators = {kind for kind in classes if issubclass(kind, BaseEstimator)}
    assert estimators == {type(case.estimator) for case in CASES}


@for_each(CASES)
def test_scikit_learns_checks_of_parameters(one):
    estimator = one.new() if one.name.startswith("Pair") else type(one.estimator)()
    checks = list(CHECKS_OF_PARAMETERS)
    if hasattr(estimator, "transform"):
        checks += ["transformers_unfitted"]
    if hasattr(estimator, "get_feature_names_out"):
        checks += ["get_feature_names_out_error"]
    for check in checks:
        getattr(estimator_checks, f"check_{check}")(one.name, estimator)


@estimator_checks.parametrize_with_checks([sentemb.CalibratedSVM()])
def test_all_of_scikit_learns_checks_where_x_is_numbers(estimator, check):
    check(estimator)


def test_one_finite_row_for_each_input(case, fitted):
    rows = case.output(fitted)
    assert len(rows) == len(case.probes())
    assert np.isfinite(rows).all()
    assert np.ptp(rows, axis=0).any()


def test_a_second_fit_gives_the_same_model_and_changes_nothing_else(case, fitted):
    torch_state = pytest.importorskip("torch").get_rng_state if HAS_TORCH else list

    def state():
        generators = random.getstate(), np.random.get_state(), np.asarray(torch_state())  # noqa: NPY002
        return joblib.hash((generators, estimator.get_params()))

    estimator = case.new()
    before = state()
    assert estimator.fit(*case.data(30, 5)).fit(*case.data(60, 0)) is estimator
    assert_array_equal(case.output(estimator), case.output(fitted))
    assert state() == before


@for_each(SEEDED)
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(one, kind):
    assert_array_equal(*(one.output(one.fitted(random_state=kind(3))) for _ in range(2)))


def test_predicting_changes_nothing(case, fitted):
    before = joblib.hash(fitted)
    case.output(fitted)[:] = 0
    assert joblib.hash(fitted) == before


def test_a_row_is_independent_of_its_batch(case, fitted):
    X, rows = case.probes(), case.output(fitted)
    order = np.array([3, 3, *range(len(X))[::-1], 3])
    assert_same_rows(case, case.output(fitted, take(X, order)), rows[order])
    alone = [case.output(fitted, take(X, np.array([row]))) for row in range(len(X))]
    assert_same_rows(case, np.vstack(alone), rows)


def test_predicting_from_several_threads_at_once(case, fitted):
    batches = [case.data(40, seed)[0] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda X: case.output(fitted, X), batches))
    assert_same_rows(case, results, [case.output(fitted, batch) for batch in batches])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork.")
def test_predicting_in_a_forked_child(case, fitted):
    expected, context = case.output(fitted), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: assert_same_rows(case, case.output(fitted), expected))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_a_pickle_gives_the_same_output(case, fitted):
    assert_array_equal(case.output(pickle.loads(pickle.dumps(fitted))), case.output(fitted))


def test_a_dask_token_follows_the_fitted_state(case, fitted):
    tokenize = pytest.importorskip("dask.base").tokenize
    other = case.new().fit(*case.data(30, 5))
    assert tokenize(fitted) == tokenize(fitted) != tokenize(case.new())
    has_learnt = not np.array_equal(case.output(other), case.output(fitted))
    assert not has_learnt or tokenize(other) != tokenize(fitted)


def test_fitting_on_repeated_rows(case):
    X, y = case.data(30, 0)
    rows = np.append(np.arange(60) % 30, [0] * 20)
    assert np.isfinite(case.output(case.new().fit(take(X, rows), take(y, rows)))).all()


@for_each(WEIGHTED)
def test_a_weight_of_zero_is_no_row(one):
    X, y = one.data(80, 0)
    kept = np.arange(20, 80)
    weighted = one.new().fit(X, y, sample_weight=[0] * 20 + [1] * 60)
    plain = one.new().fit(take(X, kept), take(y, kept))
    assert_same_rows(one, one.output(weighted), one.output(plain))


@for_each(WEIGHTED)
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_weights_of_any_scale_give_as_good_a_model(one, scale):
    """Whole weights count as copies of a row, so the models need not be equal."""
    (X, y), weights = one.data(150, 0), np.random.default_rng(0).uniform(0.5, 1.5, 150)
    new_X, new_y = one.data(150, 1)

    def quality(model):
        if hasattr(model, "score"):
            return model.score(new_X, new_y)
        return np.corrcoef(one.output(model, new_X)[:, 0], new_y)[0, 1]

    usual, scaled = (one.new().fit(X, y, sample_weight=weights * factor) for factor in (1, scale))
    assert quality(scaled) > quality(usual) - 0.1


@for_each([case for case in FITTED if hasattr(case.probes(), "columns")])
def test_columns_are_matched_by_name(one):
    model, X = one.fitted(), one.probes()
    assert_array_equal(one.output(model, X[X.columns[::-1]]), one.output(model))


def test_asking_all_transformers_for_frames_changes_no_value(case, fitted):
    with config_context(transform_output="pandas"):
        model = case.fitted()
        if case.name in ("NgramVectorizer", "FrameVectorizer"):  # As scikit-learn's sparse ones.
            model.set_output(transform="default")
        found = case.output(model)
    assert_array_equal(found, case.output(fitted))


@for_each([case for case in CASES if case.default_parts])
def test_a_default_part_takes_nested_parameters(one):
    tuned = clone(one.new(**one.default_parts)).fit(*one.data(60, 0))
    assert not np.array_equal(one.output(tuned), one.output(one.fitted()))


@for_each([case for case in CASES if "vectors" in case.estimator.get_params(deep=False)][1:])
def test_word2vec_is_the_default_part_for_vectors(one):
    """The first is word2vec itself, whose `vectors` are only a table to start from."""
    assert one.new(vectors=None, vectors__window=2).vectors.window == 2


@pytest.mark.parametrize("value", [object(), -2.5, float("nan")], ids=["object", "-2.5", "nan"])
def test_each_bad_parameter_is_named(case, value):
    for name in case.estimator.get_params(deep=False):
        with pytest.raises(ValueError, match=f"'{name}' parameter of {case.name} must be"):
            case.fitted(**{name: value})


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_leaves_nothing_that_predicts(case, fitted, monkeypatch, failure):
    estimator = pickle.loads(pickle.dumps(fitted))
    n_learnt = min(sum(name.endswith("_") for name in vars(estimator)), 2)

    def fail_midway(self, name, value):
        object.__setattr__(self, name, value)
        if self is estimator and sum(key.endswith("_") for key in vars(self)) == n_learnt:
            raise failure

    with monkeypatch.context() as patch:
        patch.setattr(type(estimator), "__setattr__", fail_midway)
        with pytest.raises(failure):
            estimator.fit(*case.data(60, 0))
    with pytest.raises(NotFittedError):
        case.output(estimator)


def test_html_repr(case, fitted):
    assert case.name in fitted._repr_html_()
    assert case.name in clone(fitted)._repr_html_()
