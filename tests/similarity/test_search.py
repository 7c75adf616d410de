import hashlib
import multiprocessing
import pickle
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sentemb import HashingEmbedder, MeanEmbedder, NearestTexts, NgramVectorizer, Tokenizer
from sklearn_sentemb._neighbors import cosines, terms
from sklearn_sentemb._neighbors.keywords import KeywordIndex, WholeWordIndex
from sklearn_sentemb._neighbors.spelling import dictionary
from tests.samples import table, topic_texts

RNG = np.random.default_rng(0)
WORDS = np.array([f"w{n}".translate(str.maketrans("0123456789", "bcfghjkmnp")) for n in range(99)])
TEXTS = [" ".join(WORDS[RNG.zipf(1.5, RNG.integers(1, 30)) % 99]) for _ in range(300)]
QUERIES = [" ".join(WORDS[numbers]) for numbers in ([1, 7, 7], [50], [3, 20, 41, 98])]


def bm25(texts, queries):
    """Lucene's formula on dense counts, and then the scale from 0 to 1."""
    vectorizer = CountVectorizer().fit(texts)
    counts = vectorizer.transform(texts).toarray()
    having, lengths = (counts > 0).sum(axis=0), counts.sum(axis=1, keepdims=True)
    idf = np.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
    weights = idf * counts / (counts + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))
    asked = vectorizer.transform(queries)
    divisors = np.sqrt(asked @ idf * np.log(2 * len(texts) + 2))
    slope = 0.6 * max(lengths.mean() / 10, 1) ** 0.15
    return np.tanh(slope * (asked @ weights.T) / divisors[:, None])


@pytest.mark.parametrize("count", [1, 7, 400])
@pytest.mark.parametrize("mask", [None, RNG.random(300) < 0.3])
def test_without_an_embedder_it_is_bm25(count, mask):
    expected = bm25(TEXTS, QUERIES) * (1 if mask is None else mask)
    scores, rows = NearestTexts().fit(TEXTS).search(QUERIES, count, where=mask)
    assert scores.shape == rows.shape == (3, count)
    for found, places, truth in zip(scores, rows, expected, strict=True):
        best = np.argsort(-truth, kind="stable")[: min(count, np.count_nonzero(truth))]
        assert_allclose(truth[places[: len(best)]], truth[best], rtol=1e-5)
        assert len(set(places[: len(best)])) == len(best)
        assert_allclose(found[: len(best)], truth[best], rtol=1e-5)
        assert (places[len(best) :] == -1).all()
        assert np.isneginf(found[len(best) :]).all()


@pytest.mark.parametrize("weight", [0.2, 0.5])
def test_with_an_embedder_both_scores_are_averaged(weight):
    index = NearestTexts(HashingEmbedder(normalize=True)).fit(TEXTS)
    of_vectors = index.embedder_.transform(QUERIES) @ index.vectors_.T
    expected = weight * bm25(TEXTS, QUERIES) + (1 - weight) * of_vectors
    mask = pd.Series(np.arange(300) % 2 == 0)
    scores, rows = index.set_params(keyword_weight=weight).search(QUERIES, where=mask)
    assert_allclose(scores, -np.sort(-expected[:, ::2])[:, :5], atol=1e-4)
    assert_allclose(scores, np.take_along_axis(expected, rows, 1), atol=1e-4)
    assert (rows % 2 == 0).all()
    distances = index.kneighbors(QUERIES)[0]
    assert_allclose(index.set_params(keyword_weight=0).search(QUERIES)[0], 1 - distances, atol=1e-6)


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("RUNS", 0),
        ("cafe", 1),
        ("what is the bill?", 2),
        ("to be or not", 3),
        ("上海", 5),
        ("海上", 4),
        ("🎉", 6),
        ("zorblat", -1),
        ("?", -1),
        ("", -1),
    ],
)
def test_words_match_by_their_stems_and_chinese_by_neighbours(query, row):
    texts = ["What is the running?", "Café", "bills", "To be, or not to be", "海上日出", "上海日出"]
    assert NearestTexts().fit([*texts, "🎉", ""]).search([query], 1)[1].tolist() == [[row]]


@pytest.mark.parametrize("weight", [0, 0.5, 1])
@pytest.mark.parametrize("embedder", [HashingEmbedder(), NgramVectorizer()])
def test_a_search_gives_the_cosines_of_its_matches(embedder, weight):
    index = NearestTexts(embedder, keyword_weight=weight).fit(["a lost card", "a refund", "cards"])
    *found, cosines = index.search(queries := ["my card", ""], 4, return_cosines=True)
    assert np.array_equal(found, index.search(queries, 4))
    expected = cosine_similarity(index.embedder_.transform(queries), index.vectors_)
    expected = np.where(found[1] < 0, np.nan, np.take_along_axis(expected, found[1], axis=1))
    assert cosines == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_a_query_that_matches_nothing_has_no_row_with_an_embedder_either():
    index = NearestTexts(MeanEmbedder(table())).fit(topic_texts()[0])
    assert (index.search(["zorblat"])[1] == -1).all()
    assert (index.search(["cat"], where=np.zeros(60, bool))[1] == -1).all()
    assert index.search([])[1].shape == (0, 5)
    assert (NearestTexts().fit(["", "?"]).search(["cat"])[1] == -1).all()


@pytest.mark.parametrize(
    "embedder", [None, HashingEmbedder(), FrozenEstimator(NgramVectorizer().fit(TEXTS))]
)
def test_an_index_that_grew_and_was_stored_is_that_of_all_texts(embedder):
    whole, grown = NearestTexts(embedder).fit(TEXTS), NearestTexts(embedder)
    for number, batch in enumerate(np.split(np.array(TEXTS), [100, 100, *range(101, 300, 7)])):
        grown.partial_fit(batch)
        grown = pickle.loads(pickle.dumps(grown)) if number % 10 == 5 else grown
    assert_allclose(grown.search(QUERIES)[0], whole.search(QUERIES)[0], atol=1e-5)
    assert_array_equal(grown.duplicates(), whole.duplicates())
    assert len(grown._contents_.keywords.segments) < 7
    if embedder:
        assert_array_equal(grown.duplicates(0.9), whole.duplicates(0.9))


def test_a_failed_addition_changes_nothing_and_a_small_one_leaves_the_old_postings_alone():
    index = NearestTexts(HashingEmbedder()).fit(TEXTS)
    before, postings = pickle.dumps(index), index._contents_.keywords.segments[0]
    failing = mock.patch.object(KeywordIndex, "with_texts", side_effect=KeyboardInterrupt)
    with failing, pytest.raises(KeyboardInterrupt):
        index.partial_fit(["new"])
    assert pickle.dumps(index) == before
    assert index.partial_fit(["new"]).search(["new"], 1)[1] == 300
    assert index._contents_.keywords.segments[0] is postings


@pytest.mark.parametrize("is_stored", [False, True])
def test_new_texts_are_checked_against_the_fitted_ones(is_stored):
    fitted = ["it has shipped", "It was received.", "it was received", "my secretword cat", "zzz"]
    index = NearestTexts(MeanEmbedder(table())).fit(fitted)
    index = pickle.loads(stored := pickle.dumps(index)) if is_stored else index
    new = ["it was recieved", "it has not shipped", "zzz", "cat", "cat"]
    assert index.duplicates_of(new).tolist() == [1, -1, 4, -1, -1]
    assert index.duplicates_of(new[2:], 0.99).tolist() == [4, 3, 3]
    assert index.duplicates_of([]).shape == index.duplicates_of([], 0.9).shape == (0,)
    assert index.n_texts_ == len(index.duplicates()) == 5
    assert not is_stored or b"secretword" not in stored


@pytest.mark.parametrize("embedder", [HashingEmbedder(), NgramVectorizer()])
def test_a_search_during_an_addition_sees_all_of_it_or_none(embedder):
    """It searches after each line of the package that the addition runs, as a thread might."""
    index, seen = NearestTexts(embedder).fit(["w1 w2", "w3"]), set()

    def search(frame, event, _):
        if frame.f_globals["__name__"].startswith(
            ("sklearn_sentemb._similarity", "sklearn_sentemb._neighbors")
        ):
            found = index.search(["w3"])[1], index.kneighbors(None, 1)[1], index.duplicates()
            seen.add((*found[0][0], len(found[1]), len(found[2]), *index.duplicates_of(["W3"])))
            return search

    tracer = sys.gettrace()
    sys.settrace(search)
    try:
        index.partial_fit(["w3"])
    finally:
        sys.settrace(tracer)
    assert {(one[:2].count(2), *one[5:]) for one in seen} == {(0, 2, 2, 1), (1, 3, 3, 1)}


@pytest.mark.parametrize("embedder", [None, HashingEmbedder(), NgramVectorizer()])
def test_of_equal_texts_the_first_are_found(embedder):
    index = NearestTexts(embedder).fit(["lost card", "a refund"] * 40)
    assert index.search(["card"], 3)[1].tolist() == [[0, 2, 4]]
    assert not embedder or index.kneighbors(["refund"], 3)[1].tolist() == [[1, 3, 5]]


def test_sparse_vectors_are_stored_as_plain_arrays_and_checked():
    index = NearestTexts(NgramVectorizer()).fit(TEXTS)
    types = skops.io.get_untrusted_types(data=skops.io.dumps(index))
    assert not [name for name in types if name.startswith("scipy")]
    state = pickle.loads(pickle.dumps(index.__getstate__()))
    state["_declared"]["contents"]["vectors"]["arrays"][1][0] = 2**30
    with pytest.raises(ValueError, match="damaged"):
        NearestTexts().__setstate__(state)


def test_the_stems_are_those_that_stored_indexes_hold():
    """If a new release of PyStemmer fails this, it must not be admitted without a migration."""
    stems = " ".join(terms.stems(sorted(dictionary().ordinary)))
    assert hashlib.sha256(stems.encode()).hexdigest()[:16] == "7e428de5d6b170ac"


def test_an_index_of_release_0_3_is_found_whichever_stemmer_made_it():
    texts = ["international", "emergency", "university", "added", "biologist"]
    for stems in (["intern", "emerg", "univers", "ad", "biologist"], terms.stems(texts)):
        with mock.patch.object(WholeWordIndex, "_stems", return_value=stems):
            keywords = WholeWordIndex(tokenizer=Tokenizer()).with_texts(texts).to_state()
        state = NearestTexts().fit(texts).__getstate__()
        parts = state["_declared"]["contents"] | {"duplicates": None, "keywords": keywords}
        del keywords["porter_words"], keywords["kind"]
        index = NearestTexts()
        index.__setstate__(state | {"n_texts_": 5, "_declared": parts, "_format_version": 3})
        assert index.search(texts, 1)[1].ravel().tolist() == [0, 1, 2, 3, 4]


def test_refusals():
    index = NearestTexts().fit(TEXTS)
    for call, message in (
        (lambda: index.search(["a"], where=[True]), "each of the 300 texts, but has 1 "),
        (lambda: index.search(["a"], where=range(300)), "True or False"),
        (lambda: index.search("a"), "single str"),
        (lambda: index.search(["a"], 10**9), "With n_neighbors=1000000000, the results"),
        (lambda: index.kneighbors(["a"]), "need an embedder"),
        (lambda: index.duplicates(0.9), "need an embedder"),
        (lambda: NearestTexts().partial_fit([]), "no texts"),
        (lambda: NearestTexts(algorithm="approximate").fit(TEXTS), "need an embedder"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    state = index.__getstate__()
    state["_declared"]["contents"]["keywords"]["segments"][0]["lengths"] = np.zeros(3)
    with pytest.raises(ValueError, match="damaged"):
        NearestTexts().__setstate__(state)


def test_the_approximate_search_finds_most_of_the_exact_one(monkeypatch):
    pytest.importorskip("faiss")
    monkeypatch.setattr(cosines, "FEWEST_ROWS", 1000)
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(200, 33))[rng.integers(200, size=6000)]
    vectors = centres + rng.normal(size=centres.shape) * 0.4
    vectors[5000:] = vectors[:1000] + rng.normal(size=(1000, 33)) * 0.01
    texts = [f"w{number}" for number in range(6000)]
    embedder = FrozenEstimator(MeanEmbedder(dict(zip(texts, vectors, strict=True))).fit(texts))
    exact = NearestTexts(embedder).fit(texts)
    index = NearestTexts(embedder, algorithm="approximate").fit(texts[:4000])
    assert index.kneighbors(texts[-1:], 1)[1] == 999
    index.partial_fit(texts[4000:])
    assert index._contents_.vectors._index is not None
    for one in (index, pickle.loads(pickle.dumps(index))):
        assert np.mean(one.kneighbors(texts[::9])[1] == exact.kneighbors(texts[::9])[1]) > 0.95
    assert np.mean(index.duplicates(0.99) == exact.duplicates(0.99)) > 0.99
    assert sorted(index.kneighbors(texts[:1], 6000)[1][0]) == list(range(6000))
    with pytest.raises(ValueError, match="dense vectors"):
        NearestTexts(NgramVectorizer(), algorithm="approximate").fit(texts)


@pytest.fixture
def scattered(monkeypatch):
    """An approximate index whose rows are all far apart, and then 300 empty texts."""
    pytest.importorskip("faiss")
    monkeypatch.setattr(cosines, "FEWEST_ROWS", 1000)
    texts = [f"w{number}" for number in range(2000)]
    vectors = np.random.default_rng(0).normal(size=(2000, 128))
    embedder = MeanEmbedder(dict(zip(texts, vectors, strict=True)))
    return NearestTexts(embedder, algorithm="approximate").fit(texts + [""] * 300)


def test_empty_texts_crowd_out_no_approximate_neighbours(scattered):
    assert scattered.kneighbors([f"w{number}" for number in range(200)])[1].max() < 2000
    assert scattered.kneighbors([""])[0].tolist() == [[1] * 5]


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_the_approximate_search_answers_in_a_forked_child(scattered):
    faiss, queries = pytest.importorskip("faiss"), ["w1", "w2"] * 100
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(2)
    child = multiprocessing.get_context("fork").Process(target=scattered.kneighbors, args=[queries])
    try:
        scattered.kneighbors(queries)
        child.start()
        child.join(60)
        assert child.exitcode == 0
    finally:
        child.kill()
        faiss.omp_set_num_threads(before)
