"""Everything that `vectors=` takes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import MeanEmbedder, SIFSentenceEmbedder, Tokenizer, Word2VecVectorizer
from sklearn_sentemb._vectors import word_vectors
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts()


def test_every_kind_of_source(tmp_path):
    vectors = table()
    vectors.save(path := tmp_path / "vectors.txt")
    expected = SIFSentenceEmbedder(vectors).fit_transform(TEXTS)
    for source in (path, str(path), vectors.to_gensim(), {word: vectors[word] for word in vectors}):
        assert_array_equal(clone(SIFSentenceEmbedder(source)).fit_transform(TEXTS), expected)


def test_clone_shares_the_table():
    model = MeanEmbedder(table())
    assert clone(model).fit(TEXTS).word_vectors_ is model.vectors


def test_none_is_a_default_word2vec_that_takes_the_outer_settings():
    settings = {"random_state": 3, "tokenizer": Tokenizer(stop_words=["the"])}
    rows = MeanEmbedder(**settings).set_params(vectors__window=2).fit_transform(TEXTS)
    assert_array_equal(rows, Word2VecVectorizer(window=2, **settings).fit_transform(TEXTS))


def test_nested_settings_win_and_the_estimator_is_left_unfitted():
    inner = Word2VecVectorizer(random_state=1, tokenizer="whitespace")
    rows = MeanEmbedder(inner, random_state=2).fit_transform(["a-b c", "c d"])
    assert not hasattr(inner, "word_vectors_")
    assert_array_equal(rows, inner.fit_transform(["a-b c", "c d"]))


def test_frozen_estimator_is_not_trained_again():
    trained = Word2VecVectorizer().fit(TEXTS)
    model = clone(MeanEmbedder(FrozenEstimator(trained))).fit(["other words"])
    assert model.word_vectors_ is trained.word_vectors_


def test_a_table_brings_its_tokenizer():
    trained = Word2VecVectorizer(tokenizer="whitespace").fit(["a-b c"])
    assert_array_equal(
        MeanEmbedder(trained.word_vectors_).fit_transform(["a-b"]), trained.transform(["a-b"])
    )


def test_grid_over_tables_and_paths(tmp_path, monkeypatch):
    table().save(path := tmp_path / "vectors.bin")
    reads, read = [], word_vectors._read_file
    monkeypatch.setattr(word_vectors, "_read_file", lambda *args: reads.append(1) or read(*args))
    pipeline = make_pipeline(MeanEmbedder(), LogisticRegression())
    grid = {"meanembedder__vectors": [table(1), path, table(30)]}
    scores = GridSearchCV(pipeline, grid, cv=3).fit(TEXTS, LABELS).cv_results_["mean_test_score"]
    assert np.all(scores[1:] > scores[0])
    assert len(reads) == 1
    table(5).save(path)
    assert MeanEmbedder(path).fit_transform(TEXTS).shape[1] == 5


def test_bad_sources_fail_at_fit():
    with pytest.raises(FileNotFoundError, match="no-such-file"):
        MeanEmbedder("no-such-file").fit(TEXTS)
    with pytest.raises(ValueError, match="word_vectors_"):
        MeanEmbedder(FunctionTransformer()).fit(TEXTS)
    with pytest.raises(ValueError, match="one length"):
        MeanEmbedder({"a": [1], "b": [1, 2]}).fit(TEXTS)
