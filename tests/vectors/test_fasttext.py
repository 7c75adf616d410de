"""fastText's files and gensim's objects."""

import gzip
import struct
import tracemalloc

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import MeanEmbedder, WordVectors
from sklearn_sentemb._text.lookups.subwords import CharNgrams
from sklearn_sentemb.exceptions import VectorFileWarning

SENTENCES = [["the", "kitten", "sat", "猫"], ["the", "Café", "sat", "the"]] * 20
PROBES = ["the", "kitten", "kittens", "猫咪", "Cafés", "😀", "a"]
WORDS = [b"</s>", b"cat", "猫".encode()]


def model_file(words=WORDS, *, is_old=False, version=12, model=2, buckets=50, width=4, **lies):
    """A file's bytes and its input rows. `lies` replace what the header says."""
    rows = np.random.default_rng(0).random((len(words) + buckets, width), np.float32)
    said = {"dim": width, "bucket": buckets, "maxn": 4, "size": len(words), "nwords": len(words)}
    said |= {"pruned": -1, "quantised": 0, "rows": len(rows), **lies}
    start = struct.pack("<2i", 793712314, version)
    settings = said["dim"], 5, 1, 1, 5, 1, 2, model, said["bucket"], 2, said["maxn"], 100, 1e-4
    data = struct.pack("<12id3iq", *settings, said["size"], said["nwords"], 0, 99)
    data = data if is_old else start + data + struct.pack("<q", said["pruned"])
    data += b"".join(word + struct.pack("<xqb", 9 - i % 9, 0) for i, word in enumerate(words))
    flag = b"" if is_old else bytes([said["quantised"]])
    data += flag + struct.pack("<2q", said["rows"], width) + rows.tobytes()
    return data + flag + struct.pack("<2q", len(words), width) + rows[: len(words)].tobytes(), rows


def load(tmp_path, data, pack=bytes, **settings):
    (tmp_path / "model").write_bytes(pack(data))
    return WordVectors.load(tmp_path / "model", **settings)


@pytest.fixture(scope="module")
def gensim_model():
    return FastText(SENTENCES, vector_size=6, min_count=1, bucket=300, min_n=1, workers=1)


def assert_same(table, vectors, words=PROBES):
    assert_allclose([table[word] for word in words], [vectors[word] for word in words], atol=1e-6)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("is_old", [False, True])
def test_known_and_unknown_words(tmp_path, is_old, pack):
    words = [*WORDS, b"\xffbad"]
    data, rows = model_file(words, is_old=is_old)
    with pytest.warns(VectorFileWarning, match="not valid"):
        table = load(tmp_path, data, pack)

    def mean(word, *own):
        return rows[[*own, *(4 + CharNgrams(2, 4, 50).of_bytes([word]).ids)]].mean(axis=0)

    expected = [mean(word, row) for row, word in enumerate(words)]
    assert_allclose(table.vectors, expected if is_old else [rows[0], *expected[1:]], rtol=1e-5)
    assert_allclose(table["cats"], mean(b"cats"), rtol=1e-5)
    assert ("cats" in table, table.counts.tolist()) == (False, [9, 8, 7, 6])
    head = load(tmp_path, data, pack, limit=2)
    assert head.words == ("</s>", "cat")
    assert_same(head, table, ["cat", "cats"])


@pytest.mark.parametrize("settings", [{"buckets": 0}, {"maxn": 0}, {"version": 11, "model": 3}])
def test_a_model_without_ngrams_is_a_plain_table(tmp_path, settings):
    data, rows = model_file(**settings)
    table = load(tmp_path, data)
    assert_array_equal(table.vectors, rows[:3])
    with pytest.raises(KeyError):
        table["cats"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("lie", "message"),
    [
        ({"quantised": 1}, "ftz"),
        ({"pruned": 5}, "ftz"),
        ({"version": 13}, "version 13"),
        ({"dim": 2**30}, "dimensions"),
        ({"dim": 5}, "5 dimensions"),
        ({"bucket": -1}, "header is wrong"),
        ({"bucket": 51}, "51 buckets"),
        ({"bucket": 2**30, "rows": 2**30 + 3}, "cut short or damaged"),
        ({"size": 2**30, "nwords": 2**30}, "cut short or damaged"),
        ({"size": 4}, "header is wrong"),
        ({"maxn": 2**30}, "64 characters"),
    ],
    ids=str,
)
def test_a_lying_header_claims_no_memory(tmp_path, lie, message, pack):
    data = model_file(**lie)[0]
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        load(tmp_path, data, pack)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_says_so(tmp_path, pack):
    data = model_file(buckets=2)[0]
    for length in range(4, len(data), 3):
        with pytest.raises(ValueError, match="cut short"):
            load(tmp_path, data[:length], pack)


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)])
def test_reading_needs_little_more_memory_than_the_rows(tmp_path, pack):
    load(tmp_path, model_file()[0])  # Loads the kernels.
    data, rows = model_file([b"w%d" % i for i in range(20_000)], buckets=80_000, width=150)
    (tmp_path / "large").write_bytes(pack(data))
    tracemalloc.start()
    WordVectors.load(tmp_path / "large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.35 * rows.nbytes


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.VectorFileWarning")
@pytest.mark.parametrize("name", ["crime-and-punishment", "lee_fasttext", "non_ascii_fasttext"])
def test_real_files(data, name):
    path = data / "vectors" / "formats" / f"{name}.bin"
    table, vectors = WordVectors.load(path), load_facebook_vectors(path)
    assert_same(table, vectors, [word for word in table if word != "</s>"] + PROBES)


def test_gensim_s_subwords_come_and_go(gensim_model, tmp_path):
    vectors = gensim_model.wv
    save_facebook_model(gensim_model, str(tmp_path / "model.bin"))
    assert_same(WordVectors.load(tmp_path / "model.bin"), vectors)
    assert_same(table := WordVectors.from_gensim(gensim_model), vectors)
    assert_allclose(
        MeanEmbedder(vectors, normalize=False).fit_transform(["kittens"])[0],
        vectors["kittens"],
        1e-5,
    )
    assert_same(back := table.to_gensim(), vectors)
    assert_allclose(back.vectors_vocab, vectors.vectors_vocab, atol=1e-5)
    back.save(str(tmp_path / "vectors.kv"))  # It drops the words' vectors, and computes them again.
    assert_same(again := KeyedVectors.load(str(tmp_path / "vectors.kv")), vectors)
    assert again.most_similar("kittens")[0][0] == table.most_similar("kittens")[0][0]


def test_a_format_without_subwords_warns(gensim_model, tmp_path):
    with pytest.warns(VectorFileWarning, match="subwords"):
        WordVectors.from_gensim(gensim_model).save(tmp_path / "table.vec")


def test_gensim_tables_that_were_added_to_or_never_filled():
    trained = Word2Vec(SENTENCES, vector_size=2, min_count=1, workers=1).wv
    trained.add_vectors(["z"], [[1, 2]])
    table = WordVectors.from_gensim(trained)
    assert_same(table, trained, trained.index_to_key)
    assert table.counts.tolist() == [60, 40, 20, 20, 20, 0]
    roomy = KeyedVectors(2, count=4)
    roomy.add_vector("a", [1, 2])
    roomy.add_vector("b", [3, 4])
    roomy.add_vectors(["c"], [[5, 6]])
    table = WordVectors.from_gensim(roomy)
    assert (table.words, table.vectors.tolist()) == (("a", "b", "c"), [[1, 2], [3, 4], [5, 6]])
    assert table.counts is None


def test_queries_equal_gensim_s():
    rng = np.random.default_rng(0)
    table = WordVectors([f"w{i}" for i in range(50)], rng.normal(size=(50, 5)))
    theirs, vector = table.to_gensim(), rng.normal(size=5).astype(np.float32)
    assert table.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)
    for positive, negative in [
        ("w1", []),
        (["w1", "w2"], ["w3", "w4"]),
        ([vector, "w1"], "w2"),
        ([], ["w1"]),
    ]:
        ours, expected = (
            table.most_similar(positive, negative=negative),
            theirs.most_similar(positive, negative),
        )
        assert dict(ours) == pytest.approx(dict(expected), abs=1e-5)


def test_queries_find_words_as_texts_do():
    table = WordVectors(["Paris", "US", "us", "New_York"], [[1, 0], [1, 1], [0, 1], [-1, 0]])
    assert table.similarity("paris", "new york") == -1
    assert (table.similarity("PARIS", "us"), table.similarity("Paris", "Us")) == (0, 0)
    assert [word for word, _ in table.most_similar(["paris"], negative="NEW YORK")] == ["US", "us"]
    assert "paris" not in table
    for query in (lambda: table["paris"], lambda: table.similarity("paris us", "us")):
        with pytest.raises(KeyError, match="paris"):
            query()
    with pytest.raises(ValueError, match="at least one"):
        table.most_similar([])
