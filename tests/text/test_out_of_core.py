import bz2
import gc
import gzip
import tempfile
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sklearn_sentemb as sentemb
from sklearn_sentemb import TextFiles, Word2VecVectorizer
from sklearn_sentemb._text import counting
from tests.samples import table, topic_texts

TEXTS = topic_texts(3000)[0]


def test_folders_compression_and_line_ends(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "a").write_bytes(gzip.compress("\ufeffone\r\n\r\n猫\u2028狗\x85x".encode()))
    (tmp_path / "b" / "c").write_bytes(bz2.compress("two\n".encode("utf-16")))
    (tmp_path / ".hidden").write_text("no")
    files = TextFiles(tmp_path)
    assert list(files) == list(files) == ["one", "", "猫\u2028狗\x85x", "two"]


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        TextFiles(tmp_path / "absent")
    with pytest.raises(ValueError, match="no files"):
        TextFiles(tmp_path)
    (tmp_path / "a").write_bytes("café".encode("cp1252"))
    with pytest.raises(ValueError, match="encoding="):
        list(TextFiles(tmp_path))
    assert list(TextFiles(tmp_path, "cp1252")) == ["café"]
    (tmp_path / "a").write_bytes(gzip.compress(b"text\n" * 99)[:-9])
    with pytest.raises(ValueError, match="cut short"):
        list(TextFiles(tmp_path))


@pytest.fixture
def spilled(monkeypatch, tmp_path):
    """The temporary files that are opened, once ids spill after a kilobyte."""
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(counting, "MEMORY_BYTES", 2**10)
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda: files.append(create(dir=tmp_path)) or files[-1]
    )
    return files


def vectors(texts, **settings):
    return Word2VecVectorizer(8, epochs=1, random_state=0, **settings).fit(texts).word_vectors_


def test_spilling_changes_nothing(request, tmp_path):
    expected = vectors(TEXTS).vectors
    files = request.getfixturevalue("spilled")
    assert_array_equal(vectors(TEXTS).vectors, expected)
    assert {file.closed for file in files} == {True}
    assert not list(tmp_path.iterdir())


def test_failure_leaves_no_spill(spilled, tmp_path):
    with pytest.raises(ValueError, match="must return"):
        vectors(
            [*TEXTS * 3, "stop"], tokenizer=lambda text: None if text == "stop" else text.split()
        )
    gc.collect()
    assert {file.closed for file in spilled} == {True}
    assert not list(tmp_path.iterdir())


def test_forgetting_rare_words_keeps_exact_counts_of_the_others(monkeypatch):
    texts = [f"{text} rare{i}" for i, text in enumerate(TEXTS * 3)]
    expected = vectors(texts, min_count=2)
    monkeypatch.setattr(counting, "MOST_WORDS", 100)
    monkeypatch.setattr("sklearn_sentemb._text.containers._BATCH_TEXTS", 2048)
    assert counting.WordCounter(texts, sentemb.Tokenizer(), None)._builder.size < 2500
    found = vectors(texts, min_count=2)
    assert dict(zip(found, found.counts, strict=True)) == dict(
        zip(expected, expected.counts, strict=True)
    )


def peak(function, *args):
    tracemalloc.start()
    result = function(*args)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size - (result.nbytes if isinstance(result, np.ndarray) else 0)


@pytest.mark.parametrize("name", ["Mean", "Tfidf", "SIFSentence", "PowerMean"])
def test_memory_does_not_grow_with_the_texts(tmp_path, name):
    (tmp_path / "texts").write_text("\n".join(TEXTS * 2), encoding="utf-8")
    model = getattr(sentemb, f"{name}Embedder")(table(64), normalize=True)
    model.fit_transform(TEXTS)  # Compiles.
    small, large = TextFiles([tmp_path] * 2), TextFiles([tmp_path] * 20)  # Beyond a few batches.
    assert peak(model.fit, large) < 1.2 * peak(model.fit, small) + 2**16
    assert peak(model.transform, large) < 1.2 * peak(model.transform, small)
