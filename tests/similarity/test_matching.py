import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import HashingEmbedder, MeanEmbedder, NearestTexts, NgramVectorizer
from sklearn_sentemb._neighbors import ngrams
from sklearn_sentemb._similarity.matching import _assigned

THEIRS = ["Bose speaker", "Sony PS-LX350H turntable", "Sony PS-LX250H turntable", "", "华为手机"]
EMBEDDERS = [None, HashingEmbedder(), NgramVectorizer()]


@pytest.mark.parametrize("one_to_one", [False, True])
@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_partners_are_found_by_their_spelling(embedder, one_to_one):
    index = NearestTexts(embedder).fit(THEIRS)
    ours = ["sony pslx250h", "Bose speaker", " ", "turntabel LX350H", "华为的手机"]
    scores, rows = index.match(ours, one_to_one=one_to_one)
    assert rows.tolist() == [2, 0, -1, 1, 4]
    assert scores[1] == pytest.approx(1)
    assert scores[2] == -np.inf
    assert_allclose([index.match([text])[0][0] for text in ours], scores, rtol=1e-5)
    assert index.match(ours, one_to_one=one_to_one, min_score=0.99)[1].tolist() == [
        -1,
        0,
        -1,
        -1,
        -1,
    ]
    assert index.match([], one_to_one=one_to_one)[1].shape == (0,)


def test_what_shares_nothing_has_no_partner():
    assert NearestTexts().fit(THEIRS).match(["zzz", "?"])[1].tolist() == [-1, -1]
    assert NearestTexts().fit(["", "?"]).match(["zzz", "?"])[1].tolist() == [-1, -1]


def test_a_blank_text_matches_nothing_even_if_it_has_a_vector():
    index = NearestTexts(FunctionTransformer(lambda texts: np.ones((len(texts), 2)))).fit(["", "a"])
    assert index.match(["b", ""])[1].tolist() == [1, -1]
    assert index.search(["b", ""], 2)[1].tolist() == [[1, -1], [-1, -1]]


def test_an_embedder_adds_partners_by_meaning():
    index = NearestTexts(MeanEmbedder({"cat": [1, 0], "kitten": [4, 3], "tax": [0, 1]}))
    assert_allclose(index.fit(["tax", "cat"]).match(["kitten"]), [[0.4], [1]], rtol=1e-5)
    assert_allclose(index.set_params(keyword_weight=0).match(["kitten"]), [[0.8], [1]], rtol=1e-5)


def test_one_to_one_gives_the_best_sum_of_squared_scores():
    rng = np.random.default_rng(0)
    scores = rng.random((30, 20)) * (rng.random((30, 20)) < 0.2)
    places = _assigned(scores, np.where(scores > 0, np.arange(20), -1))
    assert len(set(chosen := places[places >= 0])) == len(chosen)
    best = scores[linear_sum_assignment(scores**2, maximize=True)]
    assert (scores[places >= 0, chosen] ** 2).sum() == pytest.approx((best**2).sum(), abs=1e-3)


@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_many_copies_all_get_a_partner_of_their_own(embedder):
    index = NearestTexts(embedder).fit(["usb cable"] * 300 + ["usb hub"] * 50)
    rows = index.match(["usb cable"] * 300 + ["usb hub"] * 60, one_to_one=True)[1]
    assert sorted(rows[:300]) == list(range(300))
    assert sorted(rows[300:]) == [-1] * 10 + list(range(300, 350))


def test_the_rarest_ngrams_are_enough_to_find_the_partner(monkeypatch):
    monkeypatch.setattr(ngrams, "_MOST_VISITS", 50)
    texts = [f"black usb cable {number}" for number in range(1000, 1500)]
    assert NearestTexts().fit(texts).match(texts)[1].tolist() == list(range(500))


def test_two_shops(data):
    rows = pd.read_csv(data / "duplicates/abt_buy.tsv.gz", sep="\t", quoting=3, na_filter=False)
    texts, is_abt = rows["name"] + " " + rows.description, rows.shop == "abt"
    index, groups = NearestTexts().fit(texts[~is_abt]), np.append(rows.group[~is_abt], None)
    for one_to_one, least in ((False, 0.88), (True, 0.97)):
        found = index.match(texts[is_abt], one_to_one=one_to_one)[1]
        assert np.mean(groups[found] == rows.group[is_abt]) > least


@pytest.mark.parametrize("one_to_one", [False, True])
@pytest.mark.parametrize("embedder", EMBEDDERS)
def test_only_an_equal_text_scores_1(embedder, one_to_one):
    texts = ["USB-C to HDMI adapter", "HDMI to USB-C adapter", "Version 1.2.3"]
    index = NearestTexts(embedder).fit(texts)
    assert index.match(texts[1:], one_to_one=one_to_one, min_score=1)[1].tolist() == [1, 2]
    assert index.match(["adapter HDMI to USB-C"], min_score=1)[1].tolist() == [-1]


def test_capitals_cost_nothing():
    index = NearestTexts().fit(["The Body Shop", "Bank of America", "Toys for us"])
    scores, rows = index.match(["THE BODY SHOP", "BANK OF AMERICA", "TOYS FOR US"])
    assert rows.tolist() == [0, 1, 2]
    assert scores.min() > 0.999
