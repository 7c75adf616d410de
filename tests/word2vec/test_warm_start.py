"""Training that goes on from a table, or from earlier calls."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sentemb import Tokenizer, Word2VecVectorizer, WordVectors
from sklearn_sentemb._vectors.word_vectors import table_of
from sklearn_sentemb._word2vec import update
from sklearn_sentemb._word2vec.huffman import build_tree, checked_tree, grow_tree, leaf_depths
from sklearn_sentemb._word2vec.prediction import SumTree
from tests.samples import TOPICS, WORDS, topic_texts

TEXTS, LABELS = topic_texts(300)
LOSSES = ["negative", "hierarchical", "softmax"]
RENAMED = [text.replace("cat", "feline") for text in TEXTS]


def new_model(**settings):
    return Word2VecVectorizer(12, **{"subsample": 0, "epochs": 10, "random_state": 0} | settings)


@pytest.mark.parametrize("char_ngram_range", [None, (3, 6)])
@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", LOSSES)
def test_frozen_words_stay_and_new_ones_join_them(loss, architecture, n_jobs, char_ngram_range):
    model = new_model(loss=loss, architecture=architecture, n_jobs=n_jobs, freeze_known=True)
    old = model.set_params(char_ngram_range=char_ngram_range).fit(TEXTS).word_vectors_
    resumed = copy.copy(model).partial_fit(RENAMED).word_vectors_
    started = model.set_params(vectors=old, vector_size=200).fit(RENAMED).word_vectors_
    for table in (resumed, started):
        assert table.words == (*old.words, "feline")
        assert_array_equal(table.vectors[:-1], old.vectors)
        assert table.most_similar("feline")[0][0] in TOPICS["pets"]


@pytest.mark.parametrize("loss", LOSSES)
def test_a_table_s_words_are_trained_in_the_table_s_spelling(loss):
    words = ["Paris", "unused", "New_York", "e-mail"]
    table = WordVectors(words, np.eye(4), counts=[10, 20, 30, 40])
    model = new_model(vectors=table, loss=loss, min_count=2)
    model.fit(["paris is not new york", "PARIS is e-mail"])
    for counts in ([12, 20, 31, 41, 2], [13, 20, 31, 41, 3]):
        trained = model.word_vectors_
        assert (trained.words, trained.counts.tolist()) == ((*words, "is"), counts)
        assert (trained.vectors[:4] == table.vectors).all(axis=1).tolist() == [0, 1, 0, 0]
        model = pickle.loads(pickle.dumps(model)).partial_fit(["Paris is"])
    assert_array_equal(table.vectors, np.eye(4))


@pytest.mark.parametrize("char_ngram_range", [None, (3, 6)])
@pytest.mark.parametrize("scale", [0.01, 1, 30])
@pytest.mark.parametrize("n_batches", [1, 30])
def test_a_small_corpus_keeps_what_a_table_knows(n_batches, scale, char_ngram_range):
    rng = np.random.default_rng(0)
    table = WordVectors(WORDS, scale * rng.normal(size=(len(WORDS), 12)) / 12**0.5)
    model = new_model(vectors=table, char_ngram_range=char_ngram_range)
    for start in range(n_batches):
        model.partial_fit(RENAMED[start::n_batches])
    found = model.word_vectors_
    assert np.diag(cosine_similarity(table.vectors, found.vectors)).min() > 0.98
    assert np.linalg.norm(found["feline"]) < 2 * scale


@pytest.mark.parametrize("char_ngram_range", [None, (3, 6)])
def test_a_large_corpus_moves_a_table_freely(char_ngram_range, monkeypatch):
    monkeypatch.setattr(update, "SMALL_CORPUS", 1000)
    table = WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 12)) / 10)
    model = new_model(vectors=table, char_ngram_range=char_ngram_range)
    rows = model.fit_transform(RENAMED)
    assert_array_equal(rows, model.set_params(freeze_known=False).fit_transform(RENAMED))


def test_a_table_brings_its_tokenizer_and_subwords():
    first = new_model(tokenizer=Tokenizer(lowercase=False), char_ngram_range=(2, 3)).fit(["Ab cd"])
    model = new_model(vectors=first.word_vectors_).fit(["Ef cd"]).partial_fit(["Gh cd"])
    assert model.word_vectors_.words == ("Ab", "cd", "Ef", "Gh")
    assert model.word_vectors_["other"].any()


def test_texts_without_a_frequent_or_known_word_change_nothing():
    model = new_model(vectors={"a": [1, 2]}, min_count=5).fit(["b c"]).partial_fit(["d"])
    assert pickle.loads(pickle.dumps(model)).word_vectors_.vectors.tolist() == [[1, 2]]


@pytest.mark.parametrize("char_ngram_range", [None, (3, 6)])
def test_tables_and_copies_that_were_handed_out_never_change(char_ngram_range):
    model = new_model(char_ngram_range=char_ngram_range, epochs=1).fit(TEXTS)
    for _ in range(2):
        rows, table, twin = model.transform(TEXTS), model.word_vectors_, copy.copy(model)
        vectors, outputs = table_of(table).rows.values.copy(), model.output_vectors_
        assert not np.allclose(model.partial_fit(RENAMED).transform(TEXTS), rows)
        assert_array_equal(table_of(table).rows.values, vectors)
        assert_array_equal(twin.transform(TEXTS), rows)
        assert_array_equal(twin.output_vectors_, outputs)


def test_new_words_of_different_calls_start_apart():
    model = new_model().fit(["a b"]).partial_fit(["c"]).partial_fit(["d"])
    assert not np.allclose(model.word_vectors_["c"], model.word_vectors_["d"])


@pytest.mark.parametrize(
    "settings", [{}, {"loss": "hierarchical"}, {"char_ngram_range": (5, 5)}], ids=str
)
def test_a_small_batch_copies_no_matrix(settings):
    words = [f"w{i}" for i in range(20_000)]
    model = Word2VecVectorizer(200, epochs=1, window=1, min_count=1, **settings).fit([words])
    model.partial_fit([["w1", "first"]])
    tracemalloc.start()
    model.partial_fit([["w1", "w2", "second"]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.word_vectors_.vectors.nbytes / 4


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_a_small_batch_makes_no_array_of_the_vocabulary_s_size(loss):
    def peak(n_words):
        model = Word2VecVectorizer(8, loss=loss, epochs=1, window=1, min_count=1, random_state=0)
        model.fit([[f"w{i}" for i in range(n_words)]]).partial_fit([["w1", "first"]])
        tracemalloc.start()
        model.partial_fit([["w1", "w2", "second"]])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100_000) < peak(5000) + 100_000


def test_noise_words_are_drawn_by_their_odds():
    odds, words = np.array([1.0, 0, 2, 0, 0, 0, 0, 0, 0, 5]), np.array([2, 9])
    tree = SumTree(np.array([1.0, 0, 7]))
    tree.put(words, odds[words])
    drawn = tree.draw(20_000, np.random.default_rng(0))
    assert tree.total == 8
    assert_allclose(np.bincount(drawn) / 20_000, odds / 8, rtol=0.05)


def test_a_large_tree_stays_whole_and_shallow_in_a_stream():
    model = new_model(loss="hierarchical", epochs=1, min_count=1)
    model.fit([[f"w{i}" for i in range(2000) for _ in range(1 + 300 // (i + 1))]])
    for i in range(100):
        model.partial_fit([[f"w{i}", f"new{i}", f"other{i}", "often"]])
    counts, tree = model.word_vectors_.counts, model._weights_.tree
    depths = leaf_depths(checked_tree(tree, len(counts)))
    assert len(set(np.concatenate(tree))) == 2 * len(counts) - 1
    assert depths @ counts < 1.1 * (leaf_depths(build_tree(counts)) @ counts)


def test_a_stream_of_small_batches_learns_beside_a_large_vocabulary():
    model = new_model(epochs=1, min_count=1).fit([" ".join(map(str, range(3000)))])
    for start in range(0, 300, 10):
        model.set_params(epochs=20).partial_fit(TEXTS[start : start + 10])
    assert model.word_vectors_.most_similar("cat")[0][0] in TOPICS["pets"]


def test_new_words_do_not_make_the_tree_a_chain():
    model = new_model(loss="hierarchical", epochs=1)
    for i in range(300):
        model.partial_fit([f"the cat sat on the new{i}"])
    counts, depths = model.word_vectors_.counts, leaf_depths(model._weights_.tree)
    best = leaf_depths(build_tree(counts))
    assert depths.max() <= best.max() + 2
    assert depths @ counts < 1.25 * (best @ counts)


@pytest.mark.parametrize("n_first", [1, 5, 1000])
def test_a_grown_tree_is_nearly_as_shallow_as_a_new_one(n_first):
    counts = 100_000 // np.arange(1, 5001)
    tree = grow_tree(build_tree(counts[:n_first]), counts)
    assert_allclose(np.exp2(-leaf_depths(tree).astype(float)).sum(), 1)
    assert leaf_depths(tree) @ counts < 1.25 * (leaf_depths(build_tree(counts)) @ counts)


def test_by_default_a_small_batch_leaves_earlier_vectors_in_their_space():
    def cosines(**settings):
        model = new_model(normalize=True, **settings).fit(TEXTS * 5)
        before = model.transform(TEXTS)
        jumbled = np.random.default_rng(0).choice(WORDS, (100, 8)).tolist()
        return (before * model.partial_fit(jumbled).transform(TEXTS)).sum(axis=1).mean()

    assert cosines() > 0.99 > cosines(freeze_known=False)


def test_an_unknown_words_vector_stays_when_nothing_is_learnt():
    model = new_model(char_ngram_range=(3, 6)).fit(TEXTS)
    before = model.transform(["kittens", "kiten"])
    model.set_params(learning_rate=1e-9).partial_fit(TEXTS)
    assert_allclose(model.transform(["kittens", "kiten"]), before, atol=1e-4)


def test_a_batch_without_words_changes_nothing():
    model = new_model().fit(TEXTS)
    before = model.transform(TEXTS)
    assert_array_equal(model.partial_fit([""]).transform(TEXTS), before)
