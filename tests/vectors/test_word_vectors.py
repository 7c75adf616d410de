import errno
import os
import subprocess
import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import Word2VecVectorizer, WordVectors
from sklearn_sentemb._vectors.word_vectors import table_of
from tests.samples import table, topic_texts


def test_is_immutable():
    source = np.ones((1, 2), np.float32)
    vectors = WordVectors(["a"], source, [3])
    source[:] = 0
    assert vectors["a"].tolist() == [1, 1]
    for array in (vectors.vectors, vectors["a"], vectors.counts):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        vectors.words = ("b",)


def test_look_up_is_exact():
    vectors = WordVectors(["Cat", ""], [[1], [2]])
    assert ["Cat" in vectors, "" in vectors, "cat" in vectors, 0 in vectors] == [
        True,
        True,
        False,
        False,
    ]
    with pytest.raises(KeyError, match="'cat' is not in"):
        vectors["cat"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("ab", [[1], [2]]), "list of strings"),
        (([1], [[1]]), "list of strings"),
        ((["a", "a"], [[1], [2]]), "'a' occurs 2 times"),
        ((["a"], [[1], [2]]), "one row for each word"),
        (([], []), "at least one value"),
        ((["a", "b"], [[1], [1e99]]), "'b' is not finite"),
        ((["a"], [[1]], [0.5]), "whole numbers"),
        ((["a"], [[1]], [1, 2]), "counts has shape"),
    ],
)
def test_bad_arguments(args, message):
    with pytest.raises(ValueError, match=message):
        WordVectors(*args)


def test_queries_equal_gensims():
    ours, theirs = table(), table().to_gensim()
    for actual, expected in [
        (ours.most_similar("cat", 5), theirs.most_similar("cat", topn=5)),
        (ours.most_similar(ours["cat"] * 2, 5), theirs.most_similar(ours["cat"], topn=5)),
        (ours.analogy("cat", "kitten", "dog"), theirs.most_similar(["kitten", "dog"], ["cat"])),
    ]:
        assert list(dict(actual)) == list(dict(expected))
        assert_allclose(list(dict(actual).values()), list(dict(expected).values()), atol=1e-5)


def test_only_real_counts_come_from_gensim(tmp_path):
    model = Word2Vec([text.split() for text in topic_texts()[0]], vector_size=4, workers=1)
    ours = WordVectors.from_gensim(model)
    assert ours.counts[3] == model.wv.get_vecattr(ours.words[3], "count")
    assert_array_equal(WordVectors.from_gensim(ours.to_gensim()).counts, ours.counts)
    ours.save(path := tmp_path / "vectors.txt")
    assert WordVectors.from_gensim(KeyedVectors.load_word2vec_format(path)).counts is None


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.bin", "v.txt.gz", "v.bin.bz2", "v.vec.xz"])
def test_gensim_reads_what_is_saved(tmp_path, name):
    table().save(tmp_path / name)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    assert tuple(theirs.index_to_key) == table().words
    assert_array_equal(theirs.vectors, table().vectors)


def test_native_format_keeps_everything_and_is_mapped(tmp_path):
    trained = Word2VecVectorizer(4, tokenizer="whitespace").fit(["a-b c c"]).word_vectors_
    trained.save(path := tmp_path / "v.sentemb")
    loaded = WordVectors.load(path)
    assert (loaded.words, loaded.counts.tolist()) == (("c", "a-b"), [2, 1])
    assert table_of(loaded).tokenizer.segmenter == "whitespace"
    assert not loaded.vectors.flags.owndata
    assert WordVectors.load(path, limit=1).counts.tolist() == [2]
    table().save(path)
    assert_array_equal(loaded.vectors, trained.vectors)


@pytest.mark.parametrize("word", ["two words", "", "a\nb", "a\tb", "\ud800"])
@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_word_that_the_format_cannot_hold(tmp_path, word, name):
    with pytest.raises(ValueError, match="cannot hold"):
        WordVectors(["fine", word], [[1], [2]]).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.sentemb"])
def test_full_disk_leaves_the_old_file(tmp_path, monkeypatch, name):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    table().save(path := tmp_path / name)
    old = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        table(seed=1).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]


def test_kill_leaves_the_old_file(tmp_path):
    table().save(path := tmp_path / "v.txt")
    code = """
import os, sys
from sklearn_sentemb import WordVectors
from sklearn_sentemb._vectors.formats import word2vec
word2vec._encoded = lambda word: os._exit(9) if word == "9000" else word.encode()
WordVectors(map(str, range(9999)), [[1]] * 9999).save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert WordVectors.load(path).words == table().words
