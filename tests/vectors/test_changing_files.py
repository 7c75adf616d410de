"""A file that is damaged, or that changes while a model uses it, never gives a wrong row."""

import gzip
import lzma
import os
import pickle
import shutil
import zipfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sklearn_sentemb as sentemb
from sklearn_sentemb import MeanEmbedder, WordVectors
from sklearn_sentemb._vectors.formats import native, word2vec
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts()
FORMAT_1 = Path(__file__).parents[1] / "stored" / "format_1" / "table.sentemb"


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A native file that counts as large, and so is mapped."""
    monkeypatch.setattr(native, "SMALLEST_MAPPED", 0)
    table(16).save(tmp_path / "a.sentemb")
    return tmp_path / "a.sentemb"


def copy_another(path):
    table(16, seed=1).save(path.with_name("b"))
    shutil.copyfile(path.with_name("b"), path)


def empty(path):
    path.write_bytes(b"")


def test_a_small_file_is_read_whole(tmp_path):
    table().save(path := tmp_path / "small.sentemb")
    vectors = WordVectors.load(path)
    empty(path)
    assert_array_equal(vectors.vectors, table().vectors)


@pytest.mark.parametrize("overwrite", [copy_another, empty])
def test_an_overwritten_file_is_named(path, overwrite):
    os.utime(path, (0, 0))  # Or a quick copy could get the same date.
    vectors = WordVectors.load(path)
    models = [MeanEmbedder(vectors), sentemb.DANClassifier(vectors, epochs=1)]
    uses = [partial(model.fit(TEXTS, LABELS).transform, TEXTS) for model in models]
    uses += [
        lambda: vectors["cat"],
        lambda: vectors.vectors,
        lambda: vectors.most_similar("cat"),
        lambda: vectors.astype("int8"),
        lambda: vectors.save(path.with_name("copy")),
        lambda: pickle.dumps(vectors),
        vectors.to_gensim,
    ]
    for use in uses:
        use()
    overwrite(path)
    for use in uses:
        with pytest.raises(ValueError, match=r"a\.sentemb.* overwritten"):
            use()


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_scaled_rows_are_watched_too(path, dtype):
    table(16).astype(dtype).save(path)
    model = MeanEmbedder(path).fit(TEXTS)
    expected = MeanEmbedder(table(16).astype(dtype)).fit_transform(TEXTS)
    assert_array_equal(model.transform(TEXTS), expected)
    empty(path)
    with pytest.raises(ValueError, match="overwritten"):
        model.transform(TEXTS)


def test_what_was_taken_from_a_file_outlives_it(path):
    vectors = WordVectors.load(path)
    row, small = vectors["cat"], vectors.astype("int8")
    head = WordVectors.load(path, limit=9)
    tuned = sentemb.Word2VecVectorizer(vectors=vectors, epochs=1, min_count=99).fit(["new"])
    empty(path)
    assert_array_equal([row, head["cat"]], [table(16)["cat"]] * 2)
    assert_array_equal(small["cat"], table(16).astype("int8")["cat"])
    assert_array_equal(tuned.word_vectors_["cat"], row)


@pytest.mark.parametrize(
    "change",
    [
        os.remove,
        lambda path: path.chmod(0o400),
        lambda path: path.rename(path.with_name("moved")),
        lambda path: Path(shutil.copy(FORMAT_1, path.with_name("new"))).replace(path),
        table(seed=1).save,
    ],
)
@pytest.mark.parametrize("is_old", [False, True])
def test_other_changes_leave_the_rows(path, change, is_old):
    if is_old:
        shutil.copyfile(FORMAT_1, path)
    model = MeanEmbedder(path).fit(TEXTS)
    expected = model.transform(TEXTS)
    change(path)
    assert_array_equal(model.transform(TEXTS), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(TEXTS), expected)


def test_a_file_that_its_writer_keeps_open_can_be_used(path):
    with open(path, "ab"):
        assert_array_equal(WordVectors.load(path).vectors, table(16).vectors)


@pytest.mark.parametrize(
    "model",
    [
        sentemb.SIFSentenceEmbedder(table()),
        MeanEmbedder(table()),
        sentemb.Word2VecVectorizer(8, epochs=1),
        sentemb.Doc2VecTransformer(8, epochs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_that_joblib_has_mapped(model, tmp_path):
    joblib.dump(model.fit(TEXTS), path := tmp_path / "model.joblib")
    mapped = joblib.load(path, mmap_mode="r")
    assert_array_equal(mapped.transform(TEXTS), model.transform(TEXTS))
    joblib.dump("something short", path)
    with pytest.raises(ValueError, match=r"model\.joblib was overwritten"):
        mapped.transform(TEXTS)
    assert len(model.fit_transform(TEXTS)) == len(TEXTS)


def test_a_file_that_changes_while_it_is_parsed(tmp_path, monkeypatch):
    def parse(*args):
        path.write_text("a 1\n")
        return original(*args)

    table().save(path := tmp_path / "v.txt")
    original = word2vec.parse_rows
    monkeypatch.setattr(word2vec, "parse_rows", parse)
    with pytest.raises(ValueError, match=r"v\.txt changed while"):
        WordVectors.load(path)


def test_a_file_that_is_replaced_while_it_is_parsed(tmp_path, monkeypatch):
    table().save(path := tmp_path / "v.txt")
    parse = word2vec.parse_rows
    monkeypatch.setattr(word2vec, "parse_rows", lambda *args: table(2).save(path) or parse(*args))
    assert_array_equal(WordVectors.load(path).vectors, table().vectors)


def test_every_flipped_bit_is_noticed(tmp_path):
    WordVectors(["a", "B"], [[1, 2], [3, 4.25]], [2, 1]).astype("int8").save(tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for place in range(8, len(whole)):
        content = bytearray(whole)
        content[place] ^= 1 << place % 8
        (path := tmp_path / f"{place}.sentemb").write_bytes(content)
        with pytest.raises(ValueError, match=rf"{place}\.sentemb.*damaged"):
            WordVectors.load(path)


def test_a_large_file_is_checked_as_its_rows_are_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "SMALLEST_MAPPED", 0)
    values = np.arange(2000 * 64, dtype=np.float32).reshape(2000, 64)
    WordVectors(map("w{}".format, range(2000)), values).save(path := tmp_path / "v")
    content = bytearray(path.read_bytes())
    content[content.index(values[1500].tobytes())] ^= 1
    path.write_bytes(content)
    model = MeanEmbedder(path, unknown="skip", normalize=False).fit(["w1"])
    assert_array_equal(model.transform(["w1", "w1999"]), values[[1, 1999]])
    assert_array_equal(WordVectors.load(path, limit=1000).vectors, values[:1000])
    for use in (lambda: model.transform(["w1500"]), lambda: pickle.dumps(model)):
        with pytest.raises(ValueError, match="damaged"):
            use()


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, None])
def test_compressed_native_files(path, pack):
    packed = path.with_name("packed")
    if pack:
        packed.write_bytes(pack(path.read_bytes()))
    else:
        with zipfile.ZipFile(packed, "w") as archive:
            archive.write(path)
    assert_array_equal(WordVectors.load(packed).vectors, table(16).vectors)
    assert WordVectors.load(packed, limit=2).words == table().words[:2]


def test_a_file_that_is_only_touched_or_open_for_writing_still_serves(tmp_path):
    vectors = np.random.default_rng(0).random((3000, 100), np.float32)
    WordVectors(map(str, range(3000)), vectors).save(path := tmp_path / "v.sentemb")
    model = MeanEmbedder(path, normalize=False).fit(["1"])
    os.utime(path, (1, 1))
    with open(path, "r+b"):
        assert_array_equal(model.transform(["7"]), vectors[[7]])
