import pickle
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from sklearn_sentemb import CalibratedSVM, HashingEmbedder, NgramVectorizer, TextFiles, Tokenizer
from tests.samples import topic_texts

TEXTS, LABELS = topic_texts()
PROBES = [*topic_texts(9, seed=1)[0], "Kittens, kittens and zebras!", ""]


def char_ngrams(text):
    words = [f" {word} " for word in Tokenizer()(text) if len(word) > 1]
    return [word[i : i + n] for word in words for n in (3, 4, 5) for i in range(len(word) - n + 1)]


@pytest.mark.parametrize("char_min_df", [1, 12])
def test_it_is_scikit_learns_tfidf_in_another_order(char_min_df):
    words = {"tokenizer": Tokenizer(), "token_pattern": None, "ngram_range": (1, 2)}
    theirs = make_union(
        TfidfVectorizer(sublinear_tf=True, **words),
        TfidfVectorizer(sublinear_tf=True, analyzer=char_ngrams, min_df=char_min_df),
    )
    expected = theirs.fit(TEXTS).transform(PROBES).toarray()
    found = NgramVectorizer(char_min_df=char_min_df).fit(TEXTS).transform(PROBES).toarray()
    assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)
    assert_allclose(found @ found.T, expected @ expected.T, atol=1e-5)


def test_max_features_keeps_the_commonest():
    model = NgramVectorizer(char_ngram_range=None, max_features=1).fit(["a b", "b c", "d b"])
    assert model.transform(["b", "a c d"]).toarray().tolist() == [[1], [0]]
    assert len(model.get_feature_names_out()) == 1


def test_texts_without_words_are_refused():
    with pytest.raises(ValueError, match="no words"):
        NgramVectorizer().fit(["", " "])


@pytest.mark.parametrize("kind", [NgramVectorizer, HashingEmbedder])
def test_a_row_depends_on_no_batch_container_or_storage(kind, tmp_path):
    def dense(rows):
        return rows if isinstance(rows, np.ndarray) else rows.toarray()

    (tmp_path / "texts").write_text("\n".join(TEXTS), "utf-8")
    model = pickle.loads(pickle.dumps(kind().fit(TextFiles(tmp_path))))
    expected = dense(kind().fit_transform(TEXTS))
    assert expected.dtype == np.float32
    assert_array_equal(np.vstack([dense(model.transform([text])) for text in TEXTS]), expected)
    assert_array_equal(dense(model.transform([text.split() for text in TEXTS])), expected)
    assert model.transform([]).shape == (0, expected.shape[1])


def test_a_classifier_of_one_files_hashed_vectors_works_on_another():
    classifier = LogisticRegression().fit(HashingEmbedder().fit_transform(TEXTS), LABELS)
    texts, labels = topic_texts(seed=3)
    assert classifier.score(HashingEmbedder().fit_transform(texts), labels) == 1


def test_hashed_vectors_see_through_inflection():
    rows = HashingEmbedder(normalize=True).fit_transform(["flights", "Flight", "refund"])
    assert rows[0] @ rows[1] > 0.5 > 0.2 > abs(rows[0] @ rows[2])


def test_without_words_it_has_the_characters_and_the_words_of_one_character():
    vectorizer = NgramVectorizer(ngram_range=None, char_ngram_range=(3, 3))
    rows = vectorizer.fit_transform(["cat 好", "cat", "好", ""]).toarray()
    assert (rows != 0).sum(axis=1).tolist() == [4, 3, 1, 0]
    assert np.linalg.norm(rows[:3], axis=1) == pytest.approx(1)


def test_the_svm_scores_no_row_and_one_row_as_it_does_many():
    rows = NgramVectorizer().fit(TEXTS).transform([*TEXTS, "", "qqq"])
    svm = CalibratedSVM(random_state=0).fit(rows[:-2], LABELS)
    expected = svm.predict_proba(rows.toarray())
    for some in (slice(0), slice(1), slice(-2, None), slice(None)):
        assert_allclose(svm.predict_proba(rows[some]), expected[some], atol=1e-6)


def test_heavy_rows_reach_the_solver_in_parts_and_give_the_weighted_svm():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(60, 80)), np.arange(60) % 2, np.where(np.arange(60) < 3, 9, 1)
    with mock.patch.object(LinearSVC, "fit", autospec=True, side_effect=LinearSVC.fit) as fit:
        found = CalibratedSVM(random_state=0).fit(X, y, weights).coef_[1]
    assert fit.call_args.args[3].max() < 2
    expected = LinearSVC(random_state=0).fit(X, y, weights).coef_[0]
    assert_allclose(found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=1e-3)
