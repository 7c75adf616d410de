import bz2
import gzip
import lzma
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_array_equal

from sklearn_sentemb import WordVectors
from sklearn_sentemb._vectors.formats import word2vec
from sklearn_sentemb.exceptions import VectorFileWarning

PLAIN = {"a": [1, 2], "b": [3, 4]}


def binary(rows, end=b"\n"):
    records = [word + b" " + struct.pack("<2f", *values) + end for word, values in rows]
    return b"%d 2\n" % len(rows) + b"".join(records)


BINARY = binary([(b"a", (1, 2)), (b"b", (3, 4))])


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / f"file{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = WordVectors.load(path, **options)
        return {word: table[word].tolist() for word in table}

    return load


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(
    "content",
    [
        b"a 1 2\nb 3 4",
        b"2 2\na 1 2\nb 3 4\n",
        b"\xef\xbb\xbf2 2\r\na 1 2 \r\nb 3 4 \r\n",
        b"\xef\xbb\xbfa 1 2\rb 3 4\r",
        b"a\t1\t2\nb\t3 4\n",
        b"\n\na  1.0   +2.\n\n \n  b 0.3E1 400e-2\n\n",
        "2 2\r\na 1 2\r\nb 3 4".encode("utf-16"),
        "a 1 2\nb 3 4".encode("utf-32"),
        BINARY,
        binary([(b"a", (1, 2)), (b"b", (3, 4))], end=b""),
    ],
)
def test_format_is_detected(load, content, compress):
    assert load(compress(content)) == PLAIN


@pytest.mark.parametrize(
    "word",
    [
        ". . .",
        "at a@b.c",
        "年\u3000",
        "\u3000",
        "a\xa0b",
        "a\x85",
        "\u2028",
        "nan",
        "1",
        '"',
        "\0",
        " ",
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_words_are_kept_exactly(load, word, first):
    rows = [f"{word} 5 6", "年 1 2"][:: 1 if first else -1]
    assert load("\n".join(["2 2", *rows])) == {word: [5, 6], "年": [1, 2]}
    assert load("\n".join([*rows, "b 3 4"])) == {word: [5, 6], "年": [1, 2], "b": [3, 4]}


def test_a_tab_sets_apart_a_word_that_ends_in_a_number(load):
    assert load("route 66\t1 2\nb\t3 4") == {"route 66": [1, 2], "b": [3, 4]}


@pytest.mark.parametrize("as_binary", [False, True])
def test_word_cut_inside_a_character(load, as_binary):
    stump, whole = "中文".encode()[:-1], "中".encode()
    content = (
        binary([(stump, (1, 2)), (whole, (3, 4))])
        if as_binary
        else stump + b" 1 2\n" + whole + b" 3 4"
    )
    with pytest.warns(VectorFileWarning, match="1 words are not valid"):
        assert load(content) == {"中\\xe6\\x96": [1, 2], "中": [3, 4]}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["café", "a"]),
        ("gb18030", ["中文", "学"]),
        ("gb18030", ["我", "们"]),
        ("utf-16-le", ["中", "a"]),
        ("utf-16-be", ["a", "b"]),
    ],
)
@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_other_encodings_must_be_named(load, encoding, words, header):
    content = f"{header}{words[0]} 1 2\n{words[1]} 3 4\n".encode(encoding)
    with pytest.raises(ValueError, match="encoding="):
        load(content)
    assert list(load(content, encoding=encoding)) == words


@pytest.mark.parametrize("promised", [1, 3, 10**9])
@pytest.mark.parametrize("body", [b"a 1 2\nb 3 4", BINARY[4:]])
def test_wrong_row_count(load, promised, body):
    with pytest.warns(VectorFileWarning, match=f"{promised} rows, but the file has 2"):
        assert load(b"%d 2\n" % promised + body) == PLAIN


def test_first_of_a_repeated_word_wins(load):
    with pytest.warns(VectorFileWarning, match="1 rows repeat an earlier word, such as 'a'"):
        assert load("a 1 2\na 5 6\nb 3 4") == PLAIN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2\na 1 2\nb 3", "line 3 has 1 values, not 2"),
        ("a 1 2\n\nb 3 4 5\nc 1 2", "line 3 has 3 values, not 2"),
        ("2 3\na 1 2\nb 3 4", "line 2 has 2 values, not 3"),
        ("a 1 2\nb nan 4", "line 2 has 'nan'"),
        ("a 1 2\nb 3 1e39", "line 2 has '1e39'"),
        ("a 1 2\nb 3 4e", "line 2 has '4e'"),
        ("a 0,5 1,5\nb 2,5 3,5", "decimal points"),
        ("a,1,2\nb,3,4", "starts with b'a,1,2'"),
        ("1 2\n3 4 5 6\n7 8 9 10", "line 2"),
        ("0.5 1.5 2.5\n0.25 1.5 2.5", "no words"),
        ("", "no vectors"),
        ("5 2\n", "no vectors"),
        (BINARY[:-4], "row 2 is cut short"),
        (binary([(b"a", (1, 2)), (b"b", (3, np.inf))]), "row 2 has a value that is not finite"),
        (gzip.compress(b"a 1 2\n" * 999)[:-9], "damaged or cut short"),
        (pickle.dumps(PLAIN), "pickle"),
        (pickle.dumps(PLAIN, 0), "pickle"),
        ("a 0:0.5 1:0.1\n", "in no format"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "cut short or damaged in its header"),
        ("version https://git-lfs.github.com/spec/v1\n", "git-lfs"),
        ('{"a": [1, 2]}', "in no format"),
        ("1 100000000\na 1 2", "65,536 dimensions"),
    ],
)
def test_errors_name_their_cause(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize("content", [b"9 2\na 1 2\nb 3 4\nbroken\n", BINARY + b"broken"])
def test_limit_reads_only_the_first_rows(load, content):
    assert load(content, limit=2) == PLAIN


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_rows_across_blocks(tmp_path, monkeypatch, name):
    monkeypatch.setattr(word2vec, "_BLOCK", 37)
    table = WordVectors(
        map("词{}".format, range(300)), np.random.default_rng(0).normal(size=(300, 5))
    )
    table.save(tmp_path / name)
    assert WordVectors.load(tmp_path / name).words == table.words
    assert_array_equal(WordVectors.load(tmp_path / name, limit=200).vectors, table.vectors[:200])


def test_zip(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "glove.zip", "w") as archive:
        archive.writestr("2d.txt", "a 1 2")
        archive.writestr("__MACOSX/._2d.txt", "junk")
    assert WordVectors.load(path)["a"].tolist() == [1, 2]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("3d.txt", "a 1 2 3")
    with pytest.raises(ValueError, match=r"\['2d.txt', '3d.txt'\].*member="):
        WordVectors.load(path)
    assert WordVectors.load(path, member="3d.txt")["a"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"a 1 2\n" * 30, b"x", "longer than"),
        (b"a 1 2\n" * 30, b" " * 1023 + b"\n", "expands to more than"),
        (b"a", b" 1", "dimensions|longer than"),
        (BINARY, b"\0", "cut short"),
    ],
)
def test_bombs_are_refused_in_little_memory(load, start, filler, message):
    content = gzip.compress(start) + gzip.compress(filler * (2**20 // len(filler))) * 2000
    assert load(BINARY) == load("a 1 2\nb 3 4")  # Compiling takes memory of its own.
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        load(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26


@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        ("glove.6B.50d.top100k.txt.xz", {"no_header": True}, {}),
        ("googlenews.300d.sample44k.bin.xz", {"binary": True}, {}),
        ("formats/EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", {}, {}),
        ("formats/crime-and-punishment.vec", {}, {}),
        ("formats/euclidean_vectors.bin", {"binary": True}, {}),
        ("formats/high_precision.kv.bin", {"binary": True}, {}),
        ("formats/high_precision.kv.txt", {}, {}),
        ("formats/lee_fasttext.vec", {}, {}),
        ("formats/pang_lee_polarity_fasttext.vec", {"encoding": "cp1252"}, {"encoding": "cp1252"}),
        ("formats/test_glove.txt", {"no_header": True}, {}),
        ("formats/word2vec_pre_kv_c", {}, {}),
    ],
)
def test_real_files_equal_gensims_reading(data, name, theirs, ours):
    expected = KeyedVectors.load_word2vec_format(str(data / "vectors" / name), **theirs)
    table = WordVectors.load(data / "vectors" / name, **ours)
    assert table.words == tuple(expected.index_to_key)
    assert_array_equal(table.vectors, expected.vectors)


@pytest.mark.parametrize("name", ["pang_lee_polarity_fasttext.vec"])
def test_real_files_that_need_a_word_from_the_user(data, name):
    with pytest.raises(ValueError, match="encoding="):
        WordVectors.load(data / "vectors/formats" / name)
