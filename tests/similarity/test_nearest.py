import pickle
from functools import partial

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import cosine_distances, cosine_similarity
from sklearn.neighbors import NearestNeighbors

from sklearn_sentemb import DANClassifier, MeanEmbedder, NearestTexts, TextFiles
from sklearn_sentemb._neighbors import cosines
from sklearn_sentemb.exceptions import RefittedWarning
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts(90)
QUERIES = topic_texts(20, seed=1)[0]
COMPASS = MeanEmbedder({"n": [0, 1], "ne": [1, 1], "e": [2, 0], "s": [0, -3]})
EMBEDDERS = pytest.mark.parametrize("embedder", [MeanEmbedder(table()), TfidfVectorizer()])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name, size in (("_QUERIES_AT_ONCE", 7), ("_ROWS_AT_ONCE", 11), ("_TILE", 13)):
        monkeypatch.setattr(cosines, name, size)


@EMBEDDERS
@pytest.mark.parametrize("count", [1, 5, 89])
@pytest.mark.parametrize("queries", [QUERIES, None])
def test_neighbours_equal_brute_force(embedder, count, queries):
    fitted = clone(embedder).fit(TEXTS)
    rows, asked = fitted.transform(TEXTS), fitted.transform(queries or TEXTS)
    brute = NearestNeighbors(metric="cosine", algorithm="brute").fit(rows)
    expected = brute.kneighbors(asked if queries else None, count)[0]
    distances, indices = NearestTexts(embedder, n_neighbors=count).fit(TEXTS).kneighbors(queries)
    assert_allclose(distances, expected, atol=1e-6)
    # Ties may come in another order, so check that each index lies at its distance.
    assert_allclose(
        np.take_along_axis(cosine_distances(asked, rows), indices, 1), expected, atol=1e-6
    )
    assert all(len(set(row)) == count for row in indices)


def test_a_text_is_not_its_own_neighbour_even_among_copies():
    indices = NearestTexts(COMPASS).fit(["n"] * 30).kneighbors(None, 2, return_distance=False)
    assert (indices != np.arange(30)[:, None]).all()


@EMBEDDERS
@pytest.mark.parametrize("threshold", [-1, 0.5, 0.8, 0.95])
def test_each_member_reaches_its_first_text_and_no_two_first_texts_do(embedder, threshold):
    is_near = cosine_similarity(clone(embedder).fit_transform(TEXTS)) >= threshold
    groups = NearestTexts(embedder).fit(TEXTS).duplicates(threshold)
    firsts = np.unique(groups, return_index=True)[1]
    assert (np.diff(firsts) > 0).all()
    assert is_near[np.arange(len(TEXTS)), firsts[groups]].all()
    assert_array_equal(is_near[np.ix_(firsts, firsts)], np.eye(len(firsts)))


def test_duplicates_form_no_chains():
    assert NearestTexts(COMPASS).fit(["n", "ne", "e", ""]).duplicates(0.7).tolist() == [0, 0, 1, 2]


@EMBEDDERS
def test_copies_reach_a_threshold_of_one(embedder):
    groups = NearestTexts(embedder).fit(TEXTS * 2).duplicates(1)
    assert_array_equal(groups[:90], groups[90:])


def test_queries_have_their_own_embedder():
    index = NearestTexts(COMPASS, query_embedder=MeanEmbedder({"down": [0, -1]}), n_neighbors=1)
    assert index.fit(["n", "s"]).kneighbors(["down"], return_distance=False).tolist() == [[1]]
    with pytest.raises(ValueError, match="same space"):
        index.set_params(query_embedder=MeanEmbedder({"n": [1]})).fit(["n"]).kneighbors(["n"])


def test_an_embedder_is_cloned_and_fitted_unless_frozen():
    fitted = TfidfVectorizer().fit(["cat dog"])
    assert NearestTexts(FrozenEstimator(fitted)).fit(TEXTS).vectors_.shape == (90, 2)
    with pytest.warns(RefittedWarning):
        assert NearestTexts(fitted).fit(TEXTS).vectors_.shape[1] > 2 == len(fitted.vocabulary_)
    index = NearestTexts(DANClassifier(random_state=0), n_neighbors=1).fit(TEXTS, LABELS)
    assert LABELS[index.kneighbors(["tax loan"])[1].item()] == "money"


def test_containers(tmp_path):
    (tmp_path / "texts").write_text("n\ns\n")
    index = NearestTexts(COMPASS, n_neighbors=1).fit(TextFiles(tmp_path))
    assert index.kneighbors(iter(["s"]))[1].tolist() == [[1]]
    assert index.kneighbors([])[1].shape == (0, 1)


@EMBEDDERS
def test_storing(embedder):
    index = NearestTexts(embedder).fit(TEXTS)
    content = skops.io.dumps(pickle.loads(pickle.dumps(index)))
    again = skops.io.loads(content, skops.io.get_untrusted_types(data=content))
    assert_array_equal(again.kneighbors(QUERIES), index.kneighbors(QUERIES))


def test_progress_only_if_verbose(capsys):
    for verbose in (False, True):
        index = NearestTexts(COMPASS, n_neighbors=1, verbose=verbose).fit(["n", "s"])
        for search in (index.kneighbors, partial(index.duplicates, 0.9)):
            search()
            assert ("100%" in capsys.readouterr().err) == verbose


def test_refusals():
    index = NearestTexts(COMPASS)
    with pytest.raises(NotFittedError):
        index.duplicates()
    with pytest.raises(ValueError, match="n_neighbors is 5, but there are 2"):
        index.fit(["n", "s"]).kneighbors(["n"])
    with pytest.raises(ValueError, match="single str"):
        index.kneighbors("n", 1)
    with pytest.raises(ValueError, match="or a cosine, from -1 to 1"):
        index.duplicates(90)
    with pytest.raises(ValueError, match="'embedder' parameter"):
        NearestTexts("sif").fit(["n"])
