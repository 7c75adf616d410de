"""`memory=` gives what a fit without it gives, whatever has changed."""

import errno
import os
import pickle
import re
import shutil

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, MeanEmbedder, Tokenizer, Word2VecVectorizer
from sklearn_sentemb._utils import cache
from sklearn_sentemb._vectors import sources
from sklearn_sentemb.exceptions import CacheWarning
from tests.samples import run_python, table, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts()
SMALL = Word2VecVectorizer(8, epochs=1)


@pytest.fixture
def trains(tmp_path, monkeypatch):
    """Fits with `memory=`, compares with a fit without it, and tells whether that one trained."""
    calls, original = [], sources._learnt_vectors

    def check(vectors=SMALL, y=LABELS, **params):
        model = MeanEmbedder(vectors, random_state=0, **params)
        expected = clone(model).fit_transform(TEXTS, y)
        calls.clear()
        assert_array_equal(
            model.set_params(memory=tmp_path / "c").fit_transform(TEXTS, y), expected
        )
        return bool(calls)

    monkeypatch.setattr(
        sources, "_learnt_vectors", lambda fitted: calls.append(1) or original(fitted)
    )
    return check


@pytest.mark.parametrize(
    "nest",
    [
        lambda path: DANClassifier(path, epochs=1),
        lambda path: Word2VecVectorizer(vectors=str(path), epochs=1),
        lambda path: DANClassifier(Word2VecVectorizer(vectors=path, epochs=1), epochs=1),
    ],
)
def test_a_rewritten_file(trains, tmp_path, nest):
    for seed in (0, 1):
        table(seed=seed).save(path := tmp_path / "v.bin")
        assert trains(nest(path))
        assert not trains(nest(path))


def test_other_tables_and_labels(trains):
    for seed in (0, 1):
        assert trains(DANClassifier(table(seed=seed), epochs=1))
        frozen = FrozenEstimator(clone(SMALL).set_params(random_state=seed).fit(TEXTS))
        assert trains(DANClassifier(frozen, epochs=1))
    assert not trains(DANClassifier(table(), epochs=1))
    assert trains(DANClassifier(table(), epochs=1), y=sorted(LABELS))


def test_word2vec_is_not_trained_again_for_other_labels(trains):
    assert trains()
    assert not trains(y=sorted(LABELS))


def test_a_rewritten_model_or_corpus(trains, tmp_path):
    (corpus := tmp_path / "corpus").write_text("good film")
    static = sentemb.StaticEmbedder(tmp_path / "model", corpus=sentemb.TextFiles(corpus), epochs=0)
    for seed in (0, 1):
        shutil.copytree(tiny_bert(seed), tmp_path / "model", dirs_exist_ok=True)
        assert trains(static)
    assert not trains(static)
    corpus.write_text("cat cat cat")
    assert trains(static)


class Mine(Word2VecVectorizer):
    pass


@pytest.mark.parametrize(
    "settings",
    [
        {"tokenizer": str.split},
        {"tokenizer": Tokenizer(segmenter=str.split)},
        {"vectors": Mine(epochs=1)},
    ],
)
def test_the_work_of_a_users_own_code_is_done_again(trains, settings):
    for _ in range(2):
        with pytest.warns(CacheWarning, match="your own code"):
            assert trains(**settings)


def test_the_tokenizers_settings_count(trains):
    assert trains(tokenizer=Tokenizer(stop_words=["the"]))
    assert not trains(tokenizer=Tokenizer(stop_words=["the"]))
    assert trains(tokenizer=Tokenizer(stop_words=["cat"]))


def test_an_upgrade(trains, monkeypatch):
    assert trains()
    monkeypatch.setattr(sentemb, "__version__", "99")
    assert trains()


def test_an_upgrade_of_a_library_that_cuts_texts(trains, monkeypatch):
    assert trains()
    monkeypatch.setattr(cache, "_installed_version", {"jieba": "99"}.get)
    assert trains()


def test_keys_follow_the_sources_and_not_their_place(tmp_path):
    shutil.copytree(
        sentemb.__path__[0], tmp_path / "sklearn_sentemb", ignore=shutil.ignore_patterns("__pyc*")
    )
    print_key = (
        "import sys; sys.path.insert(0, sys.argv[1])\n"
        "from sklearn_sentemb._utils.cache import cache_key; print(cache_key('a'))"
    )
    assert run_python(print_key, tmp_path).strip() == cache.cache_key("a")
    with open(tmp_path / "sklearn_sentemb/_word2vec/word2vec.py", "a") as source:
        source.write("CHANGED = True\n")
    assert run_python(print_key, tmp_path).strip() != cache.cache_key("a")


def test_a_damaged_entry_is_replaced(trains, tmp_path):
    trains()
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    whole = entry.read_bytes()
    for content in (b"", whole[:-9], re.sub(rb"(?s)(.{999}).", rb"\1x", whole)):
        entry.write_bytes(content)
        assert trains()
        assert not trains()


def test_a_read_only_folder(trains, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError(errno.EACCES, "Permission denied")

    trains()
    monkeypatch.setattr(os, "mkdir", refuse)
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert not trains()
    with pytest.warns(CacheWarning, match="cannot be used"):
        assert trains(clone(SMALL).set_params(window=2))


def test_a_folder_that_cannot_be_made(trains, tmp_path):
    (tmp_path / "c").touch()
    with pytest.warns(CacheWarning):
        assert trains()


def test_a_model_needs_no_cache_once_fitted(tmp_path):
    memory = joblib.Memory(tmp_path / "c", verbose=0)
    stored = [pickle.dumps(MeanEmbedder(SMALL, memory=memory).fit(TEXTS)) for _ in range(2)]
    memory.clear(warn=False)
    assert not list(tmp_path.rglob("*.sentemb"))
    shutil.rmtree(tmp_path / "c")
    assert_array_equal(*(pickle.loads(one).transform(TEXTS) for one in stored))
    assert not list(tmp_path.iterdir())
