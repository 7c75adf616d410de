"""Removing rows from an index, and tuning it on labelled queries."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import (
    HashingEmbedder,
    MeanEmbedder,
    NearestTexts,
    NgramVectorizer,
    PairSimilarity,
)
from sklearn_sentemb._features.hashes import string_hashes
from tests.samples import topic_texts

TEXTS = np.array([*topic_texts(40)[0], "It was received.", "it was received", "it was recieved"])
EMBEDDERS = [None, HashingEmbedder(), FrozenEstimator(NgramVectorizer().fit(TEXTS))]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_after_removing_it_is_the_index_of_the_other_texts(embedder, is_stored):
    def stored(index):
        return pickle.loads(pickle.dumps(index)) if is_stored else index

    index = stored(NearestTexts(embedder).fit(TEXTS[:30])).remove([3, 7, 3])
    index = stored(stored(index.partial_fit(TEXTS[30:])).remove({0, 7, 40}))
    kept = np.delete(np.arange(43), [0, 3, 7, 40])
    other, numbers = NearestTexts(embedder).fit(TEXTS[kept]), np.append(kept, -1)
    mask = np.arange(43) % 3 > 0
    for found, expected in (
        (index.search(TEXTS), other.search(TEXTS)),
        (index.search(TEXTS, where=mask), other.search(TEXTS, where=mask[kept])),
        (index.match(TEXTS), other.match(TEXTS)),
    ):
        assert_allclose(found[0], expected[0], atol=1e-5)
        assert_array_equal(found[1], numbers[expected[1]])
    assert index.n_texts_ == 43
    for threshold in [None, 0.9] if embedder else [None]:
        assert_array_equal(index.duplicates(threshold)[kept], other.duplicates(threshold))
        assert (np.delete(index.duplicates(threshold), kept) == -1).all()
        expected = numbers[other.duplicates_of(TEXTS, threshold)]
        assert_array_equal(index.duplicates_of(TEXTS, threshold), expected)
    if embedder:
        assert_array_equal(index.kneighbors()[1][kept], kept[other.kneighbors()[1]])
        assert (index.kneighbors()[1][40] == -1).all()
        vectors, expected = (sparse.csr_array(one.vectors_).toarray() for one in (index, other))
        assert_allclose(vectors[kept], expected)
        assert not vectors[40].any()


@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_an_index_without_any_row_finds_nothing_and_takes_new_ones(embedder):
    index = pickle.loads(pickle.dumps(NearestTexts(embedder).fit(TEXTS).remove(range(43))))
    threshold = embedder and "auto"
    for rows in (
        index.search(TEXTS)[1],
        index.match(TEXTS, one_to_one=True)[1],
        index.duplicates(threshold),
        index.duplicates_of(TEXTS, threshold),
    ):
        assert len(rows) == 43
        assert (rows == -1).all()
    with pytest.raises(ValueError, match="there are 0 texts"):
        index.kneighbors(["cat"])
    assert index.remove([]).partial_fit(["cat"]).search(["cat"], 1)[1] == 43


def test_a_stored_index_keeps_no_hash_of_a_removed_text():
    index, key = NearestTexts().fit(["cat", "zorblat"]), string_hashes(["zorblat"]).tobytes()
    assert key in pickle.dumps(index)
    assert key not in pickle.dumps(index.remove([1]))


@pytest.mark.parametrize("rows", [[43], [-1], [0.5], [True, False], ["cat"]])
def test_what_is_no_row_number_removes_nothing(rows):
    index = NearestTexts().fit(TEXTS)
    with pytest.raises(ValueError, match="row numbers from 0 to 42"):
        index.remove(rows)
    assert index.duplicates().min() == 0


def test_the_score_is_the_mean_reciprocal_rank():
    texts, queries = ["card", "lost card", "refund"], ["card", "card", "refund", "mortgage", "card"]
    assert NearestTexts().fit(texts).score(queries, [0, 1, [0, 2], 1, None]) == 2.5 / 4
    assert NearestTexts().fit(texts).score(queries, pd.Series([0, 1, 2, 1, None])) == 2.5 / 4
    index = NearestTexts().fit(texts[:2], ["pay", "lost"]).partial_fit(texts[2:], ["pay"])
    assert index.score(queries, ["pay", "lost", "pay", "pay", "new"]) == 2.5 / 5
    assert index.remove([0]).score(["card"], ["lost"]) == 1
    assert b"lost" not in pickle.dumps(index)
    with pytest.raises(ValueError, match="5 queries, but y has 1"):
        index.score(queries, ["pay"])
    with pytest.raises(ValueError, match="No query has a label"):
        index.score(["card"], [None])


def test_a_grid_search_tunes_an_index():
    texts, labels = ["cat", "tax", "kitten", "loan"], ["pets", "money"] * 2
    vectors = dict(zip(texts, [[1, 0], [0, 1], [3, 1], [1, 3]], strict=True))
    search = GridSearchCV(NearestTexts(MeanEmbedder(vectors)), {"keyword_weight": [1, 0.5]}, cv=2)
    assert search.fit(texts, labels).cv_results_["mean_test_score"].tolist() == [0, 1]


def test_score_warns_of_labels_that_the_index_lacks():
    index = NearestTexts().fit(["a lost card", "a late refund"], ["card", "refund"])
    with pytest.warns(UserWarning, match="StratifiedKFold"):
        assert index.score(["my card", "my loan"], ["card", "loan"]) == 0.5


def test_an_empty_text_is_like_no_other():
    constant = FunctionTransformer(lambda texts: np.ones((len(texts), 2)))  # As a transformer's.
    assert NearestTexts(constant).fit(["", "cat"]).kneighbors([" "], 1)[0].tolist() == [[1]]
    pairs = [("", ""), ("cat", " "), ("cat", "cat")]
    assert PairSimilarity(constant).fit(pairs).similarity(pairs).round(5).tolist() == [0, 0, 1]
