"""The pooling embedders against their formulas in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import pmean
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sklearn_sentemb import (
    MeanEmbedder,
    PowerMeanEmbedder,
    SIFSentenceEmbedder,
    TfidfEmbedder,
    WordVectors,
)
from sklearn_sentemb.exceptions import SmallSampleWarning
from tests.samples import WORDS, table, topic_texts

TEXTS, _ = topic_texts()
COUNTS = CountVectorizer(vocabulary=WORDS, analyzer=str.split).transform(TEXTS).toarray()
LENGTHS = COUNTS.sum(axis=1, keepdims=True)
INF = np.inf


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=2e-5 * np.abs(expected).max())


def unscaled_sif(*args, **params):
    return SIFSentenceEmbedder(*args, normalize=False, **params)


@pytest.fixture(params=[1, 7, 8, 37])
def vectors(request):
    return table(request.param)


def test_mean(vectors):
    rows = MeanEmbedder(vectors, normalize=False).fit_transform([f"{text} zzzq" for text in TEXTS])
    assert_close(rows, COUNTS @ vectors.vectors / LENGTHS)


def test_long_mean_loses_no_accuracy():
    row = MeanEmbedder({"a": [0.1] * 9}, normalize=False).fit_transform(["a " * 2_000_000])
    assert_allclose(row, 0.1, rtol=1e-5)


def test_tfidf(vectors):
    peer = TfidfVectorizer(vocabulary=WORDS, analyzer=str.split, norm="l1")
    model = TfidfEmbedder(vectors, normalize=False)
    assert_close(
        model.fit_transform([*TEXTS, ""]), peer.fit_transform([*TEXTS, ""]) @ vectors.vectors
    )
    assert_allclose(model.idf_, peer.idf_)


@pytest.mark.parametrize("n_components", [0, 1, 3])
@pytest.mark.parametrize("source", ["texts", "table", "given"])
def test_sif(n_components, source):
    counts = COUNTS.sum(axis=0) if source == "texts" else np.arange(len(WORDS))
    vectors = table(counts={"texts": None, "table": counts, "given": counts[::-1]}[source])
    given = dict(zip(WORDS, counts / counts.sum(), strict=True)) if source == "given" else None
    model = unscaled_sif(vectors, a=0.01, n_removed_components=n_components, word_frequencies=given)
    means = COUNTS * (0.01 / (0.01 + counts / counts.sum())) @ vectors.vectors / LENGTHS
    top = np.linalg.svd(means)[2][:n_components]
    assert_close(model.fit_transform(TEXTS), means - means @ top.T @ top)
    assert_allclose(abs(model.components_), abs(top), atol=1e-4)


def test_sif_with_a_huge_a_is_the_mean(vectors):
    model = unscaled_sif(vectors, a=1e9, n_removed_components=0)
    assert_close(
        model.fit_transform(TEXTS), MeanEmbedder(vectors, normalize=False).fit_transform(TEXTS)
    )


def test_usif():
    counts = 10_000 // np.arange(1, len(WORDS) + 1) ** 2
    vectors, p, n_words = table(counts=counts), counts / counts.sum(), len(WORDS)
    alpha = np.mean(p > 1 - (1 - 1 / n_words) ** LENGTHS.mean())
    a = 2 * (1 - alpha) / (alpha * n_words)
    means = (
        COUNTS
        * (a / (p + a / 2))
        @ vectors.vectors
        / np.sqrt(COUNTS @ vectors.vectors**2)
        / LENGTHS
    )
    _, values, directions = np.linalg.svd(means)
    shares, top = values[:5] ** 2 / sum(values[:5] ** 2), directions[:5]
    model = unscaled_sif(vectors, weighting="usif", n_removed_components=5)
    assert_close(model.fit_transform(TEXTS), means - means @ top.T * shares @ top)
    assert model.a_ == pytest.approx(a)


@pytest.mark.parametrize("texts", [TEXTS, ["cat"] * 20, [""] * 20])
def test_usif_is_finite_where_its_formula_is_not(texts):
    model = unscaled_sif(table(), weighting="usif", n_removed_components=0).fit(texts)
    assert np.isfinite(model.transform(TEXTS)).all()


def test_lower_case_frequencies_reach_cased_words():
    model = unscaled_sif(
        {"The": [1], "cat": [1]}, a=1, n_removed_components=0, word_frequencies={"the": 7}
    )
    assert model.fit_transform(["The", "cat"]).tolist() == [[0.5], [1]]


def test_sif_warns_of_a_small_sample():
    with pytest.warns(SmallSampleWarning, match="2 texts"):
        model = unscaled_sif(table(), n_removed_components=3).fit(["cat dog", "cat puppy"])
    assert model.components_.any(axis=1).tolist() == [True, True, False]


def test_sif_refuses_to_remove_everything():
    with pytest.raises(ValueError, match="n_removed_components=11"):
        unscaled_sif(table(), n_removed_components=11).fit(TEXTS)


@pytest.mark.parametrize("power", [-INF, -30, -2, -0.5, 0, 0.5, 1, 2, 3, 7.5, INF])
def test_power_mean_equals_scipy_on_positive_values(vectors, power):
    positive = WordVectors(WORDS, abs(vectors.vectors) + 0.1)
    reduce = {-INF: np.min, INF: np.max}.get(power, lambda x, axis: pmean(x, power, axis=axis))
    expected = [
        reduce(np.array([positive[w] for w in text.split()], float), axis=0) for text in TEXTS
    ]
    assert_close(PowerMeanEmbedder(positive, powers=[power]).fit_transform(TEXTS), expected)


@pytest.mark.parametrize(
    ("values", "power", "expected"),
    [
        ([-1, -2], 3, -(4.5 ** (1 / 3))),
        ([-2], 3, -2),
        ([3, 2], 101, 3 * 0.5 ** (1 / 101)),
        ([3e30, 2], 1e6, 3e30),
        ([-3, 4], 2, 12.5**0.5),
        ([-4, 1], 0.5, -0.25),
        ([-4, 1], 0, -2),
        ([-1, -3], -1, -1.5),
        ([0, 5], -1, 0),
        ([-1, -2], INF, -1),
        ([1, 2], -INF, 1),
    ],
)
def test_power_mean_convention(values, power, expected):
    vectors = {f"w{i}": [value] for i, value in enumerate(values)}
    rows = PowerMeanEmbedder(vectors, powers=[power]).fit_transform([" ".join(vectors), ""])
    assert_allclose(rows[:, 0], [expected, 0], rtol=1e-5)


def test_columns_run_by_source_then_power():
    model = PowerMeanEmbedder([{"a": [1], "b": [3]}, {"a": [5, 6]}], powers=[INF, 1])
    assert model.fit_transform(["a b"]).tolist() == [[3, 2, 5, 6, 5, 6]]


def test_standardize_leaves_empty_texts_zero():
    rows = PowerMeanEmbedder([table(), table(3)], standardize=True).fit_transform([*TEXTS, ""])
    assert_allclose(rows[:-1].mean(axis=0), 0, atol=1e-5)
    assert_allclose(rows[:-1].std(axis=0), 1, rtol=1e-4)
    assert not rows[-1].any()


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize(
    "kind", [MeanEmbedder, TfidfEmbedder, SIFSentenceEmbedder, PowerMeanEmbedder]
)
def test_hashed_vectors_are_stable_and_distinct(kind):
    model = kind(table(300), unknown="hash").fit([*TEXTS, "seen"])
    rows = model.transform(["zzzq", "seen", "other cat", "ZZZQ"])
    assert_array_equal(rows[0], rows[3])
    assert_array_equal(rows[1], model.transform(["seen"])[0])
    assert abs(np.corrcoef(rows[0], rows[1])[0, 1]) < 0.2


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_hashed_tokens_are_weighed_like_known_ones():
    hashed = MeanEmbedder(table(300), unknown="hash", normalize=False).fit_transform(
        ["seen", "zzzq"]
    )
    assert_allclose(hashed.std(axis=1), 1, atol=0.1)
    model = unscaled_sif(table(300), a=0.5, n_removed_components=0, unknown="hash")
    assert_close(model.fit(["seen cat"]).transform(["seen", "zzzq"]), hashed * [[0.5], [1]])


def test_fitted_frequencies_ignore_case():
    model = unscaled_sif({"the": [1], "The": [2], "THE": [4], "cat": [8]}, a=0.25)
    model.set_params(n_removed_components=0).fit(["The the the cat"])
    assert model.transform(["the", "The", "THE", "cat"]).ravel().tolist() == [0.25, 0.5, 1, 4]


@pytest.mark.parametrize("size", [1e-30, 1e-20, 1, 1e25])
@pytest.mark.parametrize("width", [5, 16, 109])
def test_rows_of_any_size_and_width_get_length_one(size, width):
    vectors = np.random.default_rng(0).normal(size=(2, width))
    model = MeanEmbedder({"cat": size * vectors[0], "dog": size * vectors[1]}, normalize=True)
    mean = vectors.mean(axis=0)
    assert_allclose(model.fit_transform(["cat dog"])[0], mean / np.linalg.norm(mean), atol=1e-6)
