import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_sentemb import Doc2VecTransformer, Word2VecVectorizer
from sklearn_sentemb._utils.arrays import unit_rows
from tests.samples import TOPICS, same_topic_share, topic_texts

TEXTS, LABELS = topic_texts(200)
ARCHITECTURES = ["dbow", "dm", "dm-concat", "dm+dbow"]


def long_texts(seed):
    texts, _ = topic_texts(600, seed)
    return [" ".join(texts[i::60]) for i in range(60)]


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_learns_planted_topics(architecture, loss):
    model = Doc2VecTransformer(12, architecture=architecture, loss=loss, window=1, subsample=0)
    model.set_params(random_state=0).fit([*long_texts(seed=0), ""])
    assert same_topic_share(model.transform(long_texts(seed=1)), LABELS[:60]) > 0.9
    assert model.document_vectors_.shape == (61, 24 if architecture == "dm+dbow" else 12)
    assert not model.document_vectors_[-1].any()


@pytest.mark.parametrize("train_words", [False, True])
def test_word_vectors_have_meaning(train_words):
    model = Doc2VecTransformer(12, train_words=train_words, subsample=0, random_state=0).fit(TEXTS)
    rows = np.array([model.word_vectors_[word] for words in TOPICS.values() for word in words])
    assert same_topic_share(rows, np.repeat(range(3), 8)) == 1


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_documents_find_their_own_trained_vector(architecture):
    rng = np.random.default_rng(0)
    texts = [" ".join(map(str, rng.choice(rng.choice(500, 15), 60))) for _ in range(80)]
    model = Doc2VecTransformer(24, architecture=architecture, window=2, random_state=0)
    cosines = unit_rows(model.fit_transform(texts)) @ unit_rows(model.document_vectors_).T
    assert np.mean(cosines.argmax(axis=1) == np.arange(80)) >= 0.95


def test_two_threads_repeat_their_result_on_long_texts():
    texts = [" ".join(TEXTS * 20), *TEXTS]
    model = Doc2VecTransformer(8, epochs=2, subsample=0, n_jobs=2, random_state=0)
    assert_array_equal(
        model.fit_transform(texts), model.fit(texts).set_params(n_jobs=1).transform(texts)
    )


def test_divergence_names_the_learning_rate():
    with pytest.raises(ValueError, match="learning_rate"):
        Doc2VecTransformer(learning_rate=1e3, subsample=0).fit(TEXTS)


@pytest.mark.parametrize("subsample", [1e-3, 1e-12])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_text_with_a_known_token_has_a_vector(architecture, subsample):
    model = Doc2VecTransformer(8, architecture=architecture, epochs=5, subsample=subsample)
    model.set_params(random_state=0).fit(["good film", "bad film"] * 10)
    texts = ["good film", "", "bad film", "film", "good", "bad"]
    rows = model.transform(texts)
    assert rows.any(axis=1).tolist() == list(map(bool, texts))
    assert_array_equal(rows, np.vstack([model.transform([text]) for text in texts]))


def test_only_plain_defaults_on_a_small_corpus_are_wide(monkeypatch):
    texts = topic_texts(1000)[0]

    def width(model):
        return model.set_params(epochs=1).fit(texts).transform(texts[:1]).shape[1]

    for kind in (Word2VecVectorizer, Doc2VecTransformer):
        assert [width(kind()), width(kind(loss="hierarchical"))] == [512, 200]
        explicit = kind(
            200, window=5, subsample=1e-3, learning_rate=0.025, epochs=1, random_state=0
        )
        monkeypatch.setattr("sklearn_sentemb._word2vec.settings.SMALL_CORPUS", 100)
        found = kind(epochs=1, random_state=0).fit_transform(texts)
        assert_array_equal(found, explicit.fit_transform(texts))
        monkeypatch.undo()
    assert Word2VecVectorizer(epochs=1).partial_fit(texts).transform(["a"]).shape == (1, 200)


def test_a_wide_model_whitens_but_keeps_zeros_and_ignores_the_batch():
    texts = topic_texts(1000)[0]
    wide = Doc2VecTransformer(epochs=5, random_state=0)
    rows = wide.fit_transform([*texts, ""])
    plain = Doc2VecTransformer(512, subsample=1e-2, epochs=5, random_state=0).fit_transform(texts)
    assert np.linalg.norm(rows.mean(axis=0)) / 3 < np.linalg.norm(plain.mean(axis=0)) / 8
    assert not rows[-1].any()
    assert_array_equal(wide.transform(texts[3:4]), rows[3:4])
