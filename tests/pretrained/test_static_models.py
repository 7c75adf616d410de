"""Ready-made static models, on folders that model2vec and sentence-transformers write."""

import pickle
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from model2vec import StaticModel
from numpy.testing import assert_allclose, assert_array_equal
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, StaticEmbedding
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import MeanEmbedder, StaticEmbedder, Tokenizer, Word2VecVectorizer, WordVectors
from sklearn_sentemb._utils.hub import download
from sklearn_sentemb._vectors.word_vectors import table_of
from tests.registry import EMBEDDERS
from tests.samples import table, tiny_bert, topic_texts

TEXTS, LABELS = topic_texts()
PROBES = [*TEXTS[:5], "", "The CAT zzz [CLS] 猫狗!", "cat dog zzz " * 4 + "tax " * 9]


def pieces():
    return tokenizers.Tokenizer.from_file(f"{tiny_bert()}/tokenizer.json")


def random_rows(n_rows=None):
    return np.random.default_rng(0).normal(size=(n_rows or pieces().get_vocab_size(), 16))


def model2vec_folder(folder, dtype="float32", mapped=False, **settings):
    rows = (30 * random_rows(7 if mapped else None)).clip(-127, 127).astype(dtype)
    if mapped:
        numbers = np.arange(pieces().get_vocab_size())
        settings |= {"token_mapping": numbers % 7, "weights": 1 / (1 + numbers)}
    StaticModel(rows, pieces(), **settings).save_pretrained(folder)
    return folder


def sentence_transformers_folder(folder, *modules, **truncation):
    tokenizer = pieces()
    if truncation:
        tokenizer.enable_truncation(**truncation)
    first = StaticEmbedding(tokenizer, random_rows().astype(np.float32))
    SentenceTransformer(modules=[first, *modules]).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def folder(tmp_path):
    return model2vec_folder(tmp_path / "model")


@pytest.mark.parametrize("settings", [{}, {"normalize": True}, {"max_length": None}])
@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8"])
def test_equals_model2vec(tmp_path, dtype, mapped, settings):
    model2vec_folder(tmp_path, dtype, mapped, **settings)
    model, texts = StaticEmbedder(tmp_path).fit(TEXTS), [*PROBES, "a " * 511 + "cat"]
    expected = StaticModel.from_pretrained(tmp_path).encode(texts)
    precision = 1e-3 if dtype == "float16" else 1e-5  # model2vec rounds its result.
    assert_allclose(model.transform(texts), expected, atol=precision * abs(expected).max())
    assert table_of(model.word_vectors_).rows.values.dtype == dtype.replace("64", "32")


@pytest.mark.parametrize("modules", [[], [Normalize()]])
def test_equals_sentence_transformers(tmp_path, modules):
    sentence_transformers_folder(tmp_path, *modules)
    expected = SentenceTransformer(str(tmp_path)).encode(PROBES)
    model = pickle.loads(pickle.dumps(StaticEmbedder(tmp_path).fit(TEXTS)))
    assert_allclose(model.transform(PROBES), expected, atol=1e-6)


@pytest.mark.parametrize("write", [model2vec_folder, sentence_transformers_folder])
def test_a_models_own_limit_cuts_no_text(tmp_path, write):
    model = StaticEmbedder(write(tmp_path, max_length=3)).fit(["cat"])
    assert_allclose(*model.transform(["a a a cat", "cat a a a"]), rtol=1e-5)


@pytest.mark.parametrize("dtype", [None, "float16", "int8"])
def test_both_libraries_open_what_we_save(tmp_path, dtype):
    model = StaticEmbedder(tiny_bert(), dtype=dtype, vector_size=8).fit(TEXTS)
    model.save_pretrained(saved := tmp_path / "saved")
    texts = [*PROBES, "a " * 3000 + "cat " * 3000]
    for encode in (
        StaticModel.from_pretrained(saved).encode,
        SentenceTransformer(str(saved)).encode,
        StaticEmbedder(saved).fit(TEXTS).transform,
    ):
        assert_allclose(encode(texts), model.transform(texts), atol=1e-4)
    with pytest.raises(FileExistsError, match="not an empty folder"):
        model.save_pretrained(saved)


def test_vector_size_keeps_the_main_directions(folder):
    rows = random_rows()[:, :4] @ random_rows(4)
    safetensors.numpy.save_file({"embeddings": rows}, folder / "model.safetensors")
    whole, small = (StaticEmbedder(folder, vector_size=n).fit_transform(TEXTS) for n in (None, 4))
    assert_allclose(small @ small.T, whole @ whole.T, atol=1e-4)
    with pytest.raises(ValueError, match="vector_size=17 is more than the model's 16"):
        StaticEmbedder(folder, vector_size=17).fit(TEXTS)


@pytest.mark.parametrize(
    "case",
    [case for case in EMBEDDERS if "vectors" in case.new().get_params()],
    ids=lambda c: c.name,
)
def test_the_table_serves_every_estimator(case, tmp_path):
    static = StaticEmbedder(tiny_bert(), random_state=0).fit(TEXTS)
    static.save_pretrained(tmp_path / "folder")
    static.word_vectors_.save(tmp_path / "native")
    sources = clone(static), FrozenEstimator(static), tmp_path / "folder", tmp_path / "native"
    first, *others = (case.new(vectors=one).fit_transform(TEXTS, LABELS) for one in sources)
    assert len(np.unique(first, axis=0)) > 50
    assert_allclose(others, [first] * 3, atol=0.05 * abs(first).max())


def test_word2vec_trains_the_pieces_further(folder):
    table = StaticEmbedder(folder).fit(TEXTS).word_vectors_
    model = Word2VecVectorizer(vectors=folder, epochs=2, normalize=False, random_state=0)
    model.fit([*TEXTS, "☃ cat"])
    model = pickle.loads(pickle.dumps(model)).partial_fit(["☃ dog cat"] * 9)
    assert model.word_vectors_.words == table.words
    assert not np.allclose(model.word_vectors_["cat"], table["cat"])
    assert_allclose(
        model.transform(TEXTS),
        MeanEmbedder(model.word_vectors_, normalize=False).fit_transform(TEXTS),
    )
    for setting in ({"phrases": True}, {"char_ngram_range": (3, 4)}):
        with pytest.raises(ValueError, match="vectors= has word pieces"):
            Word2VecVectorizer(vectors=folder, **setting).fit(TEXTS)


def test_stop_words_are_dropped_before_the_pieces_are_cut(folder):
    model = MeanEmbedder(folder, tokenizer=Tokenizer(stop_words=["the"])).fit(TEXTS)
    assert_array_equal(*model.transform(["The cat", "cat"]))


@pytest.fixture
def hub(folder, monkeypatch):
    """A hub that has "me/static" and "me/words"."""

    def snapshot_download(name, revision, allow_patterns, **settings):
        target = folder.with_name("cache") / name / (revision or "main")
        target.mkdir(parents=True, exist_ok=True)
        for pattern in allow_patterns:
            for file in {"me/static": folder, "me/words": words}[name].glob(pattern):
                shutil.copy(file, target)
        return target

    (words := folder.with_name("words")).mkdir()
    table().save(words / "table[1].txt")
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    yield
    download.cache_clear()


def test_hub_addresses(folder, hub):
    expected = StaticEmbedder(folder).fit_transform(TEXTS)
    assert_array_equal(StaticEmbedder("me/static").fit_transform(TEXTS), expected)
    assert_array_equal(
        MeanEmbedder("hf://me/static@v1", normalize=False).fit_transform(TEXTS), expected
    )
    assert_array_equal(WordVectors.load("hf://me/words/table[1].txt").vectors, table().vectors)
    for address, message in [
        ("hf://me", "owner/name"),
        ("hf://me/words", "Name its file"),
        ("hf://me/words/none.txt", "has no file 'none.txt'"),
    ]:
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            WordVectors.load(address)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_missing_and_damaged_files_are_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        StaticEmbedder(folder).fit(TEXTS)
    (folder / name).unlink()
    with pytest.raises(ValueError, match=f"lacks {name}"):
        StaticEmbedder(folder).fit(TEXTS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: {"embeddings": rows[:-1]}, "Both files must come from one model"),
        (lambda rows: {"embeddings": rows, "weights": np.ones(3)}, "3 weights"),
        (lambda rows: {"embeddings": rows, "mapping": np.arange(len(rows)) + 1}, "mapping"),
        (lambda rows: {"embeddings": rows * np.nan}, "not finite"),
        (lambda rows: {"vectors": rows}, "no dense table"),
    ],
)
def test_tables_that_do_not_fit(folder, change, message):
    safetensors.numpy.save_file(change(random_rows()), folder / "model.safetensors")
    with pytest.raises(ValueError, match=message):
        WordVectors.load(folder)


def test_other_folders_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Dense module"):
        StaticEmbedder(sentence_transformers_folder(tmp_path / "dense", Dense(16, 4))).fit(TEXTS)
    with pytest.raises(ValueError, match=r"StaticEmbedder\(model\) distils"):
        MeanEmbedder(tiny_bert()).fit(TEXTS)


def test_nothing_is_unpickled(tmp_path, folder):
    for source in (folder, Path(shutil.copytree(tiny_bert(), tmp_path / "bert"))):
        (source / "model.safetensors").rename(source / "pytorch_model.bin")
        with pytest.raises(ValueError, match="pickled weights are never opened"):
            StaticEmbedder(source).fit(TEXTS)


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
@pytest.mark.parametrize("settings", [{}, {"max_length": 4}], ids=str)
def test_one_text_equals_its_row_in_a_batch(tmp_path, settings):
    model = StaticEmbedder(model2vec_folder(tmp_path, **settings)).fit(TEXTS)
    texts = [*TEXTS, "the", "the \ud83d \U0001f9a4 cat", "cat " * 100, "cat " * 1000]
    rows = model.transform(texts)
    assert_array_equal([model.transform([text])[0] for text in texts], rows)
