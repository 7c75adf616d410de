import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sklearn_sentemb import Doc2VecTransformer, Word2VecVectorizer
from sklearn_sentemb._word2vec import replicas, schedule
from tests.samples import TOPICS, same_topic_share, topic_texts

TEXTS, LABELS = topic_texts(300)
LOSSES = ["negative", "hierarchical", "softmax"]


def word_purity(model, topics=TOPICS):
    labelled = [(model.word_vectors_[word], topic) for topic in topics for word in topics[topic]]
    rows, labels = zip(*labelled, strict=True)
    return same_topic_share(np.array(rows), list(labels))


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr("sklearn_sentemb._utils.threads._share_of_cores", lambda: 8)


@pytest.mark.parametrize("n_jobs", [None, 2, 8])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_learns_planted_topics(architecture, loss, n_jobs, many_cores):
    model = Word2VecVectorizer(12, architecture=architecture, loss=loss, subsample=0, epochs=15)
    model.set_params(n_jobs=n_jobs, random_state=0).fit(TEXTS)
    assert word_purity(model) == 1
    assert len(model.loss_curve_) == 15
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    assert model.output_vectors_.shape == (len(model.word_vectors_) - (loss == "hierarchical"), 12)


@pytest.mark.parametrize("most_bytes", [2**30, 0], ids=["copied", "borrowed"])
@pytest.mark.parametrize("n_jobs", [2, 3, 40])
@pytest.mark.parametrize(
    "model",
    [
        *(Word2VecVectorizer(8, loss=loss) for loss in LOSSES),
        Word2VecVectorizer(8, architecture="cbow", char_ngram_range=(2, 3)),
        Doc2VecTransformer(8, architecture="dm+dbow", infer_epochs=1),
    ],
    ids=[*LOSSES, "subwords", "doc2vec"],
)
def test_workers_give_one_model_on_any_cores(model, n_jobs, most_bytes, monkeypatch):
    monkeypatch.setattr(replicas, "MOST_BYTES", most_bytes)
    monkeypatch.setattr("sklearn_sentemb._word2vec.trainer.BUSIEST_ROWS", 16)
    rng = np.random.default_rng(0)
    texts = [" ".join(map(str, row % 200)) for row in rng.zipf(1.2, (1000, 30))]
    model, found = clone(model).set_params(epochs=2, n_jobs=n_jobs, random_state=0), []
    for n_cores in (1, 8):
        monkeypatch.setattr("sklearn_sentemb._utils.threads._share_of_cores", lambda n=n_cores: n)
        found.append(model.fit_transform(texts))
    assert_array_equal(*found)


@pytest.mark.parametrize("loss", LOSSES)
def test_learns_when_rows_are_borrowed(loss, monkeypatch, many_cores):
    """Borrowed rows are not damped. Real ones are rare; here they are not, so workers are few."""
    monkeypatch.setattr(replicas, "MOST_BYTES", 0)
    monkeypatch.setattr("sklearn_sentemb._word2vec.trainer.BUSIEST_ROWS", 8)
    model = Word2VecVectorizer(12, loss=loss, subsample=0, epochs=15, n_jobs=2, random_state=0)
    assert word_purity(model.fit(TEXTS)) == 1


def test_each_epoch_reads_every_token_once_at_a_falling_rate():
    offsets = np.array([0, 3, 3, 50_003, 50_010])
    rounds = list(schedule.training_rounds(offsets, 2, 0.1, 4000, 2000, np.random.default_rng(0)))
    for epoch in range(2):
        spans = [
            np.arange(*span) for e, p in rounds if e == epoch for span in zip(*p[:2], strict=True)
        ]
        assert_array_equal(np.sort(np.concatenate(spans)), np.arange(50_010))
    rates = np.concatenate([pieces.rates for _, pieces in rounds])
    assert rates[0] == np.float32(0.1)
    assert (np.diff(rates) <= 0).all()
    assert 0 < rates[-1] < 0.003


def test_words_counts_and_mean():
    model = Word2VecVectorizer(min_count=2, normalize=False).fit(
        ["good movie", "Good film, good movie"]
    )
    table = model.word_vectors_
    assert (table.words, table.counts.tolist()) == (("good", "movie"), [3, 2])
    assert np.allclose(model.transform(["good movie film"]), (table["good"] + table["movie"]) / 2)


def test_auto_follows_the_corpus_size():
    small = Word2VecVectorizer(1).fit(["a b"])
    large = Word2VecVectorizer(1, subsample=1e-7).fit(["a b " * 1_100_000])
    assert (small.min_count_, small.epochs_, large.min_count_, large.epochs_) == (1, 100, 5, 5)


@pytest.mark.parametrize(
    ("settings", "texts", "message"),
    [
        ({"min_count": 5}, ["a b a"], "min_count=5"),
        ({}, ["", " "], "no text has any token"),
        ({"loss": "softmax"}, [" ".join(map(str, range(10_001)))], 'loss="negative"'),
        ({"learning_rate": 1e3, "subsample": 0}, TEXTS, "learning_rate"),
    ],
)
def test_errors_name_their_cause(settings, texts, message):
    with pytest.raises(ValueError, match=message):
        Word2VecVectorizer(**settings).fit(texts)


@pytest.mark.parametrize("loss", LOSSES)
def test_partial_fit_admits_new_words_and_keeps_the_old(loss):
    model = Word2VecVectorizer(12, loss=loss, subsample=0, epochs=15, random_state=0)
    old = model.partial_fit(
        [t for t, label in zip(TEXTS, LABELS, strict=True) if label != "sky"]
    ).word_vectors_
    exported = old.vectors.copy()
    model.partial_fit(TEXTS[2::3])
    assert model.word_vectors_.words[: len(old)] == old.words
    assert word_purity(model) == 1
    assert model.word_vectors_.counts.sum() == len(" ".join(TEXTS).split())
    assert len(model.loss_curve_) == 30
    assert_array_equal(model.word_vectors_["cat"], old["cat"])
    assert_array_equal(old.vectors, exported)


@pytest.mark.parametrize(
    "change", [{"learning_rate": 1e3}, {"vector_size": 3}, {"loss": "softmax"}]
)
def test_failed_partial_fit_changes_nothing(change):
    model = Word2VecVectorizer(8, subsample=0, epochs=2)
    rows = model.fit_transform(TEXTS)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(**change).partial_fit([*TEXTS, "new words"])
    assert_array_equal(model.transform(TEXTS), rows)


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
@pytest.mark.parametrize(
    "settings", [{"window": 40}, {"window": 10, "learning_rate": 0.15}], ids=str
)
def test_wide_windows_and_high_rates_converge(loss, settings):
    """A whole window's steps, taken at once, would overshoot."""
    rng = np.random.default_rng(0)
    texts = [" ".join(map(str, rng.zipf(1.3, 80) % 500 + 500 * (i % 5))) for i in range(200)]
    model = Word2VecVectorizer(50, loss=loss, epochs=10, random_state=0, **settings).fit(texts)
    assert abs(model.word_vectors_.vectors).max() < 5
