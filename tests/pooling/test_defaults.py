"""The defaults give right results without a scaler, on few texts, and in any case."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_sentemb as sentemb
from sklearn_sentemb import MeanEmbedder, PairSimilarity, SIFSentenceEmbedder
from sklearn_sentemb.exceptions import RefittedWarning
from tests.samples import table, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts()


@pytest.fixture(scope="module")
def news(data):
    return sentemb.WordVectors.load(data / "vectors/googlenews.300d.sample44k.bin.xz")


def read(data, name):
    return pd.read_csv(data / f"{name}.tsv.gz", sep="\t", quoting=3, keep_default_na=False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "kind", [MeanEmbedder, sentemb.TfidfEmbedder, SIFSentenceEmbedder, sentemb.PowerMeanEmbedder]
)
def test_rows_suit_a_default_classifier(data, news, kind):
    rows = read(data, "classification/banking77_train").sample(4000, random_state=0)
    X, y = kind(news).fit_transform(rows.text), rows.label
    plain, scaled = (
        make_pipeline(*steps, LogisticRegression())
        .fit(X[:3000], y[:3000])
        .score(X[3000:], y[3000:])
        for steps in ([], [StandardScaler()])
    )
    assert plain > scaled - 0.02 > 0.6


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [sentemb.Word2VecVectorizer, MeanEmbedder, sentemb.TfidfEmbedder])
def test_a_default_classifier_converges_on_means(data, kind):
    rows = read(data, "classification/trec_train")[:2000]
    make_pipeline(kind(random_state=0), LogisticRegression()).fit(rows.text, rows.label)


@pytest.mark.parametrize("kind", [MeanEmbedder, sentemb.TfidfEmbedder])
def test_many_texts_centre_the_rows(kind):
    words = {"a": [9, 1], "b": [9, -1]}
    model = pickle.loads(pickle.dumps(kind(words).fit(["a", "b", "zzz"] * 500)))
    rows = model.transform(["a", "b", "zzz"])
    assert_allclose(rows, [[0, 4], [0, -4], [0, 0]], atol=0.4)
    assert_allclose([model.transform([text])[0] for text in ("a", "b", "zzz")], rows, atol=1e-6)
    assert_allclose(model.set_params(normalize=False).transform(["a"]), [words["a"]])
    assert kind(words).fit_transform(["a"] * 500)[0] @ words["a"] > 36


def test_sif_ranks_pairs_well(data, news):
    train, dev = read(data, "sts/stsb_train"), read(data, "sts/stsb_dev")
    model = PairSimilarity(SIFSentenceEmbedder(news)).fit(train.iloc[:, :2])
    assert model.score(dev.iloc[:, :2], dev.score) > 0.74


def test_sif_on_two_texts_keeps_their_meaning(news):
    texts = ["The cat sat on the mat.", "A kitten sits on a rug."]
    assert cosine_similarity(SIFSentenceEmbedder(news).fit_transform(texts))[0, 1] > 0.6
    assert np.linalg.norm(SIFSentenceEmbedder(news).fit_transform(texts[:1])) == pytest.approx(4)


def test_title_case_is_read_as_lower_case_but_a_name_is_not():
    model = MeanEmbedder(
        {"Bill": [1, 0], "bill": [0, 1], "pay": [0, 1], "my": [0, 1]}, normalize=False
    ).fit(["my"])
    assert_allclose(model.transform(["Pay My Bill", "pay my Bill"])[:, 0], [0, 1 / 3])


def test_a_few_unknown_tokens_give_no_warning_and_many_give_one_message():
    model = SIFSentenceEmbedder(table()).fit(TEXTS)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.transform(["qqq zzz xxx"])
        assert not caught
        for count in range(40, 60):
            model.transform(["qqq " * count])
    assert len({str(one.message) for one in caught}) == 1


@pytest.mark.parametrize(
    "fit",
    [
        lambda part: MeanEmbedder(part).fit(TEXTS),
        lambda part: sentemb.DANClassifier(part).fit(TEXTS, LABELS),
        lambda part: sentemb.NearestTexts(part).fit(TEXTS),
        lambda part: PairSimilarity(part).fit(*topic_pairs()),
    ],
)
def test_a_fitted_part_that_is_fitted_anew_gives_a_warning(fit):
    fitted = sentemb.Word2VecVectorizer(4, epochs=1).fit(TEXTS)
    with pytest.warns(RefittedWarning, match="FrozenEstimator"):
        fit(fitted)
    fit(FrozenEstimator(fitted))


@pytest.mark.parametrize("kind", [MeanEmbedder, sentemb.DANClassifier])
def test_settings_of_word2vec_can_be_given_without_it(kind):
    assert kind().set_params(vectors__window=3).vectors.window == 3


def test_the_centre_of_many_sorted_texts_is_that_of_all():
    texts = ["up"] * 30_000 + ["right"] * 10_000
    model = MeanEmbedder({"up": [0, 1], "right": [1, 0]}).fit(texts)
    assert model._centre_ == pytest.approx([0.25, 0.75], abs=0.02)
