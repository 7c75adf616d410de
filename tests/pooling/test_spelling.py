import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sentemb import MeanEmbedder, PowerMeanEmbedder, SIFSentenceEmbedder, TfidfEmbedder
from sklearn_sentemb._kernels.sketch import WIDTH
from tests.samples import table, topic_texts

TEXTS = topic_texts()[0]
POOLINGS = [MeanEmbedder, TfidfEmbedder, SIFSentenceEmbedder, PowerMeanEmbedder]


@pytest.mark.parametrize("kind", POOLINGS)
def test_without_a_table_unseen_words_are_known_by_their_spelling(kind):
    model = pickle.loads(pickle.dumps(kind(random_state=0).fit(TEXTS)))
    rows = model.transform(
        texts := ["zorblatted", "zorblatting", "quuxify", "雨", "雨天", "", "cat"]
    )
    cosines = cosine_similarity(rows)
    assert min(cosines[0, 1], cosines[3, 4]) > 0.4 > 0.15 > cosines[0, 2]
    assert_allclose(np.linalg.norm(rows, axis=1), [2.5] * 5 + [0, 2.5], rtol=1e-5)
    assert np.square(rows[-1, -WIDTH:]).sum() == pytest.approx(0.75 * 2.5**2, rel=1e-4)
    assert len(model.get_feature_names_out()) == rows.shape[1]
    assert_allclose(np.vstack([model.transform([text]) for text in texts]), rows, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        MeanEmbedder(table()),
        MeanEmbedder(normalize=False),
        SIFSentenceEmbedder(a=1e-3, n_removed_components=1),
        SIFSentenceEmbedder(weighting="usif"),
        PowerMeanEmbedder(standardize=True),
        PowerMeanEmbedder(powers=[1]),
    ],
)
def test_explicit_settings_give_the_published_method(model):
    rows = model.set_params(random_state=0).fit_transform(TEXTS)
    assert_array_equal(rows, model.set_params(spelling=0).fit_transform(TEXTS))
    assert model.set_params(spelling=0.5).fit_transform(TEXTS).shape[1] == rows.shape[1] + WIDTH


def test_the_cosines_are_nearly_those_of_tfidf():
    peer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), binary=True)
    expected = cosine_similarity(peer.fit_transform(TEXTS).multiply(peer.idf_**0.25))
    rows = MeanEmbedder(table(), spelling=1, normalize=True).fit_transform(TEXTS)
    assert abs(rows @ rows.T - expected).mean() < 0.02


def test_a_very_long_text_keeps_its_own_row():
    model = MeanEmbedder(table(), spelling=1, normalize=True).fit(TEXTS)
    rows = model.transform(["rain", "cat " * 300_000, "tax"])
    assert_allclose(rows, model.transform(["rain", "cat", "tax"]), atol=1e-6)


def test_damaged_weights_are_refused():
    state = MeanEmbedder(table(), spelling=0.5).fit(TEXTS).__getstate__()
    state["_declared"]["spelling"]["weights"] = np.ones(3)
    with pytest.raises(ValueError, match="damaged"):
        MeanEmbedder().__setstate__(state)
