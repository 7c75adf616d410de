import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from sklearn_sentemb import (
    MeanEmbedder,
    NgramVectorizer,
    PairClassifier,
    PairFeatures,
    PairRegressor,
    PairSimilarity,
    Tokenizer,
)
from sklearn_sentemb._kernels.pairs import align
from sklearn_sentemb._kernels.simd import aligned_zeros, pad
from sklearn_sentemb._methods import default_names
from sklearn_sentemb._similarity.differences import PairTerms
from sklearn_sentemb._utils.arrays import unit_rows
from sklearn_sentemb.evaluation import compare
from tests.samples import table, topic_pairs, topic_texts

PAIRS, SAME = topic_pairs()


def test_on_lcqmc_equal_texts_are_duplicates_and_order_does_not_count(data):
    rows = pd.read_csv(data / "pairs/zh_lcqmc_dev.tsv.gz", sep="\t", quoting=3)
    pairs, y = rows.iloc[:, :2].to_numpy(), rows.label
    model = PairClassifier(NgramVectorizer()).fit(pairs[:3000], y[:3000])
    assert model.score(pairs[3000:], y[3000:]) > 0.65
    assert model.predict(pairs[:, [0, 0]]).all()
    assert_allclose(model.predict_proba(pairs), model.predict_proba(pairs[:, ::-1]))


def test_without_symmetry_it_tells_which_text_holds_the_other():
    parts = [(text, text.split()[0]) for text in topic_texts()[0]]
    pairs = [*parts, *(pair[::-1] for pair in parts), *((text, text) for text, _ in parts)]
    y = np.repeat(["first", "second", "both"], len(parts))
    search = GridSearchCV(PairClassifier(MeanEmbedder(table())), {"symmetric": [True, False]})
    symmetric, ordered = search.fit(pairs, y).cv_results_["mean_test_score"]
    assert symmetric < 0.7 < 0.95 < ordered


def test_weights():
    def odds(sample_weight=None, **params):
        model = PairClassifier(MeanEmbedder(table()), **params).fit(PAIRS, SAME, sample_weight)
        return model.predict_proba(PAIRS)[:, 1]

    assert_allclose(odds(class_weight={1: 5}), odds(1 + 4 * np.array(SAME)))
    assert odds(class_weight={1: 5}).mean() > odds().mean() + 0.05


@pytest.mark.parametrize("kind", [PairClassifier, PairRegressor])
def test_the_scale_of_weights_does_not_matter_and_weight_zero_is_no_row(kind):
    def outputs(*arguments):
        model = kind(NgramVectorizer()).fit(*arguments)
        return getattr(model, "predict_proba", model.predict)([*PAIRS, ("a cat", "a cat")])

    weights = 1 + np.arange(len(PAIRS)) % 3
    for scale in (1e-6, 1000):
        assert_allclose(outputs(PAIRS, SAME, scale * weights), outputs(PAIRS, SAME, weights), 1e-4)
    more = [("a zebra", "a zebra"), *PAIRS], [999, *SAME], [0, *weights]
    assert_array_equal(outputs(*more), outputs(PAIRS, SAME, weights))


@pytest.mark.parametrize(
    "model",
    [
        PairClassifier(MeanEmbedder(table()), symmetric=False),
        PairRegressor(MeanEmbedder(table()), symmetric=False),
        PairFeatures(MeanEmbedder(table())),
    ],
)
def test_columns_are_matched_by_name(model):
    frame = pd.DataFrame(PAIRS, columns=["question", "answer"])
    model.fit(frame, SAME)
    run = next(
        getattr(model, n) for n in ("transform", "predict_proba", "predict") if hasattr(model, n)
    )
    swapped = frame[["answer", "question"]]
    for X in (
        swapped,
        swapped.assign(other=1),
        swapped.rename(columns={"question": "query"}),
        frame.set_axis(["a", "b"], axis=1),
    ):
        assert_array_equal(run(X), run(PAIRS))


def test_texts_without_words_and_near_copies_are_no_sure_match():
    classifier = PairClassifier(NgramVectorizer()).fit(PAIRS, SAME)
    regressor = PairRegressor(NgramVectorizer()).fit(PAIRS, SAME)
    pairs = [("", ""), (" ", " "), ("?", "!")]
    assert classifier.predict_proba(pairs)[:, 1].max() < 0.5
    assert regressor.predict(pairs).max() < 0.5
    assert not regressor._differences(["-$50 cat", "$50 cat"]).are_copies.any()


def test_storing_and_refusals():
    model = PairClassifier(MeanEmbedder(table())).fit(PAIRS, SAME)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(PAIRS), model.predict(PAIRS))
    assert model.predict([]).shape == (0,)
    with pytest.raises(ValueError, match="at least 2 classes"):
        model.fit(PAIRS, [1] * len(PAIRS))
    with pytest.raises(ValueError, match="Expected 2 texts in each row"):
        model.fit(["cat", "dog"], [0, 1])


def synonym_pairs(n, seed):
    """The score is the share of words that have a synonym in the other text. None is the same."""
    rng = np.random.default_rng(seed)
    pairs, scores = [], rng.integers(0, 7, n)
    for score in scores:
        words = rng.permutation(60)
        second = rng.permutation([*words[:score], *words[6 : 12 - score]])
        pairs.append((" ".join(f"a{w}" for w in words[:6]), " ".join(f"b{w}" for w in second)))
    return pairs, scores


def synonyms():
    vectors = np.random.default_rng(0).normal(size=(60, 16))
    return MeanEmbedder({f"{s}{w}": vectors[w] for w in range(60) for s in "ab"})


def test_aligning_words_beats_the_cosine():
    train, test = synonym_pairs(300, 0), synonym_pairs(300, 1)
    model = PairRegressor(synonyms()).fit(*train)
    assert model.score(*test) > 0.98 > 0.92 > PairSimilarity(synonyms()).fit(*train).score(*test)
    swapped = [pair[::-1] for pair in test[0]]
    assert_allclose(model.predict(swapped), model.predict(test[0]), atol=1e-6)
    assert_allclose(model.predict(test[0][7:8]), model.predict(test[0])[7:8], atol=1e-6)


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_text_is_most_like_itself_whichever_way_the_scores_run(symmetric):
    pairs, scores = synonym_pairs(100, 0)
    copies = [("a1 a2", "A1, a2!"), ("从未见过", "从未见过")]
    for y, alike in ((scores, 6), (10 - scores, 4)):
        model = PairRegressor(synonyms(), symmetric=symmetric).fit(pairs, y)
        assert model.predict(copies).tolist() == [alike] * 2


def test_it_learns_which_words_matter_in_any_language():
    texts = topic_texts(600)[0]
    pairs = [(text, f"{text} {['nicht', 'schon'][row % 2]}") for row, text in enumerate(texts)]
    y = np.arange(600) % 2
    assert (
        PairClassifier(MeanEmbedder(table())).fit(pairs[:400], y[:400]).score(pairs[400:], y[400:])
        == 1
    )


@pytest.mark.parametrize("embedder", [MeanEmbedder(table()), NgramVectorizer()])
def test_empty_unknown_and_very_long_texts_get_a_score(embedder):
    model, long = PairRegressor(embedder).fit(PAIRS, SAME), " ".join(topic_texts(30_000)[0])
    assert np.isfinite(model.predict([("", ""), ("", "cat"), ("zzz", "?"), (long, "cat")])).all()
    assert np.isfinite(model.predict([(long, f"dog {long}"), ("", "")])).all()
    assert model.predict([("", "")]).shape == (1,)


def test_the_kernels_agree_with_numpy():
    rng = np.random.default_rng(0)
    units, offsets = pad(unit_rows(rng.normal(size=(30, 11)))), np.array([0, 9, 22, 22, 25])
    ids, (cosines, moves) = rng.integers(30, size=25).astype(np.int32), np.empty((2, 25), "f")
    align(ids, offsets, units, (np.full(30, -1), aligned_zeros(1, 8)), cosines, moves)
    products = units[ids[:9]] @ units[ids[9:22]].T
    assert_allclose(cosines, [*products.max(1).clip(0), *products.max(0).clip(0), 0, 0, 0], 1e-5)
    places = (np.arange(9) + 0.5) / 9, (np.arange(13) + 0.5) / 13
    once = (products > products.max(1, keepdims=True) - 1e-6).sum(1) == 1
    assert_allclose(moves[:9][once], abs(places[1][products.argmax(1)] - places[0])[once], 1e-5)

    terms = PairTerms.of(["a b b, c", "c d", "", "d"], Tokenizer()).words
    assert terms.totals(np.ones(5)).T.tolist() == [[3, 2, 1], [0, 1, 0]]


def test_compare_has_it_for_pairs():
    assert "aligned" in default_names(2)
    assert "aligned" not in default_names(1)
    scores = compare(*synonym_pairs(200, 0), ["mean", "aligned"], vectors=synonyms().vectors, cv=2)
    assert scores.index[0] == "aligned"
