"""Texts that change while they are read, and texts that are very long."""

import gzip
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sklearn_sentemb as sentemb
from sklearn_sentemb import MeanEmbedder, TextFiles, Tokenizer, WordVectors
from sklearn_sentemb._text import containers, files
from sklearn_sentemb._text import tokenizer as long_texts
from sklearn_sentemb._text.containers import Stream
from sklearn_sentemb._text.counting import WordCounter
from sklearn_sentemb._utils import errors as limits
from tests.samples import WORDS, table, topic_texts

TEXTS, LABELS = topic_texts()


class Changing(TextFiles):
    """Its file is rewritten once a number of lines have been read."""

    def __iter__(self):
        for line in super().__iter__():
            self.countdown -= 1
            if not self.countdown:
                self.files[0].write_text("\n".join(self.then), encoding="utf-8")
            yield line


@pytest.mark.parametrize("then", [TEXTS * 200, TEXTS[:5], [*TEXTS[1:], "cat"]], ids=len)
@pytest.mark.parametrize("countdown", [1, 60, 61, 120])
@pytest.mark.parametrize(
    "model",
    [MeanEmbedder(table()), sentemb.DANClassifier(epochs=1), sentemb.Doc2VecTransformer(8)],
    ids=lambda model: type(model).__name__,
)
def test_a_file_that_changes_says_so(tmp_path, model, countdown, then):
    (tmp_path / "t.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    texts = Changing(tmp_path / "t.txt")
    texts.countdown, texts.then = countdown, then
    model.fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match=r"t\.txt changed while"):
        getattr(model, "predict", model.transform)(texts)
    assert len(model.transform(texts)) == len(then)


@pytest.mark.parametrize("length", [0, 2, 4])
def test_a_stream_never_gives_more_than_it_first_did(length):
    source, read = [""] * 3, []
    list(stream := Stream(source))
    source[:] = [""] * length
    with pytest.raises(ValueError, match="changed"):
        read.extend(stream)
    assert len(read) <= 3


def test_a_string_that_lies_about_its_length():
    class Liar(str):
        def __len__(self):
            return 10**5

    model = MeanEmbedder(table()).fit(TEXTS)
    assert_array_equal(model.transform([Liar("cat")] * 200), model.transform(["cat"] * 200))
    assert_array_equal(model.transform([[Liar("cat")]]), model.transform([["cat"]]))


def test_every_kind_of_line_break(tmp_path):
    (tmp_path / "t").write_bytes("one\r\n\n猫 two\rthree\n\n".encode())
    assert list(TextFiles(tmp_path)) == ["one", "", "猫 two", "three", ""]


def test_limits_on_lines_and_expansion(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 2**18)
    monkeypatch.setattr(limits, "_ALWAYS_ALLOWED", 2**20)
    (tmp_path / "t").write_bytes(b"a\n" + b"a" * 2**18 + b"\n" * 2**21)
    assert len(list(TextFiles(tmp_path))) == 2**21 + 1
    (tmp_path / "t").write_bytes(b"a" * 2**19)
    with pytest.raises(ValueError, match="line of more than 262,144"):
        list(TextFiles(tmp_path))
    (tmp_path / "t").write_bytes(gzip.compress(b"cat\n" * 2**20))
    with pytest.raises(ValueError, match="expands to more than"):
        list(TextFiles(tmp_path))


def long_text(joint):
    pool = [*WORDS, "New York", "don't", "北京", "e.g.", "Zzzq", "cafe\u0301"]
    return joint.join(np.random.default_rng(0).choice(pool, 12_000))


@pytest.fixture
def shorten(monkeypatch):
    def make_stretches_short():
        for module in (containers, long_texts):
            monkeypatch.setattr(module, "BATCH_CHARACTERS", 1500)
        monkeypatch.setattr(long_texts, "_SEARCHED", 100)

    return make_stretches_short


@pytest.mark.parametrize("joint", [" ", "，"])
@pytest.mark.parametrize("tokenizer", [None, Tokenizer(stop_words=["e.g.", "the cat"]), str.split])
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_stretches_give_the_tokens_of_the_whole(shorten, joint, tokenizer):
    words = [*WORDS, "new_york", "北京", "do", "n't", "café"]
    vectors = WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    texts = ["cat", long_text(joint), "", long_text(joint)[7:], "dog"]
    model = sentemb.TfidfEmbedder(vectors, unknown="hash", tokenizer=tokenizer)

    def results():
        counted = WordCounter(texts, model.fit(texts).tokenizer_, None).select(1)
        return model.transform(texts), *counted.corpus

    whole = results()
    shorten()
    for found, expected in zip(results(), whole, strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("params", [{}, {"ngram_range": (2, 4)}, {"vectors": table()}], ids=str)
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
def test_the_dan_finds_the_ngrams_across_stretches(shorten, params):
    texts = ["cat", long_text(" "), "", long_text("，"), "dog tax"]
    model = sentemb.DANRegressor(epochs=1, random_state=0, **params)

    def results():
        return np.column_stack([model.fit(texts, range(5)).predict(texts), model.transform(texts)])

    whole = results()
    shorten()
    np.testing.assert_allclose(results(), whole, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("params", [{}, {"phrases": True}, {"vectors": table()}], ids=str)
def test_word2vec_counts_every_token_of_a_long_text(shorten, params):
    model = sentemb.Word2VecVectorizer(8, epochs=1, **params)
    whole = model.fit([long_text(" ")]).word_vectors_
    shorten()
    found = model.fit([long_text(" ")]).word_vectors_
    assert found.counts[found.words.index("cat")] == whole.counts[whole.words.index("cat")]


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.UnknownTokensWarning")
@pytest.mark.parametrize("unit", ["the kitten and puppy ", "猫狗雨", "a"])
def test_a_long_line_takes_a_small_multiple_of_its_size(tmp_path, unit):
    size = 10_000_000
    (tmp_path / "t").write_text(unit * (size // len(unit.encode())), encoding="utf-8")
    model = MeanEmbedder(table()).fit(TEXTS)
    expected = model.transform([unit * 9])
    tracemalloc.start()
    rows = model.transform(TextFiles(tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7 * size
    np.testing.assert_allclose(rows, expected, atol=1e-4)


def test_a_long_text_of_unknown_words_with_subwords():
    model = sentemb.Word2VecVectorizer(300, epochs=1, char_ngram_range=(5, 5)).fit(TEXTS)
    expected = model.transform(["kittens cat clouds"])
    tracemalloc.start()
    rows = model.transform(["kittens cat clouds " * 100_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 300  # A quarter of a vector for each.
    np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_a_reading_that_is_given_up_does_not_mind_a_change(tmp_path):
    (path := tmp_path / "texts").write_text("a\nb\n")
    reading = iter(TextFiles(path))
    assert next(reading) == "a"
    path.write_text("longer\n")
    reading.close()
