"""Every parser meets damaged input with a result or a ValueError."""

import gzip
import itertools
import json
import lzma
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_sentemb import MeanEmbedder, TextFiles, WordVectors
from sklearn_sentemb._vectors.formats.native import write_native
from sklearn_sentemb.evaluation import word_analogies, word_similarity
from tests.fuzzing import EDITS, edited
from tests.samples import WORDS, table
from tests.vectors.test_fasttext import model_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PROBES = [" ".join(WORDS), "Zzzq 猫狗 New York", ""]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "words"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def new_path(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("fuzz"), itertools.count()
    return lambda: folder / str(next(numbers))


def replace_a_value(tree, draws):
    holder = tree
    while True:
        key = draws.draw(st.sampled_from([*holder] if type(holder) is dict else range(len(holder))))
        if not (type(holder[key]) in (dict, list) and holder[key] and draws.draw(st.booleans())):
            holder[key] = draws.draw(JSON)
            return tree
        holder = holder[key]


def embed_or_refuse(path):
    with suppress(ValueError):
        table = WordVectors.load(path)
        rows = MeanEmbedder(table).fit_transform(PROBES)
        # A file without checksums may hold huge values, whose sum overflows.
        assert np.isfinite(rows).all() or not abs(table.vectors).max() < 1e30


VECTOR_FILES = {
    "fastText": model_file(buckets=5, width=2)[0],
    "old fastText": model_file(is_old=True, buckets=5, width=2)[0],
    "word2vec text": b"3 2\ncat 1.5 -2\ndog 0.25 1e-3\n\xe7\x8c\xab 3 4\n",
    "word2vec binary": b"2 1\ncat \0\0\x80?\ndog \0\0\0@\n",
    "format 1": (Path(__file__).parent / "stored/format_1/table.sentemb").read_bytes(),
}


@pytest.mark.parametrize("name", VECTOR_FILES)
@given(EDITS, st.sampled_from([bytes, gzip.compress, lzma.compress]))
def test_vector_files(new_path, name, edits, pack):
    (path := new_path()).write_bytes(pack(edited(VECTOR_FILES[name], edits)))
    embed_or_refuse(path)


@pytest.fixture(scope="module")
def static_model(new_path):
    (folder := new_path()).mkdir()
    numbers = {word: number for number, word in enumerate(["[UNK]", *WORDS[:6]])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(numbers, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    tensors = {"embeddings": np.ones((2, 8), np.int8), "mapping": np.arange(7) % 2}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text('{"normalize": true, "max_length": 9}')
    (folder / "modules.json").write_text('[{"type": "models.StaticEmbedding", "path": "."}]')
    assert len(WordVectors.load(folder)) == 7
    return folder


@given(st.data())
@settings(max_examples=300)
def test_static_models(new_path, static_model, draws):
    folder = shutil.copytree(static_model, new_path())
    path = folder / draws.draw(st.sampled_from(sorted(file.name for file in folder.iterdir())))
    if path.suffix == ".json" and draws.draw(st.booleans()):
        path.write_text(json.dumps(replace_a_value(json.loads(path.read_bytes()), draws)))
    else:
        path.write_bytes(edited(path.read_bytes(), draws.draw(EDITS)))
    embed_or_refuse(folder)


@pytest.fixture(scope="module")
def tables(new_path, static_model):
    (path := new_path()).write_bytes(VECTOR_FILES["fastText"])
    words = MeanEmbedder(random_state=0).fit(PROBES).word_vectors_.astype("float16")
    return words, WordVectors.load(path), WordVectors.load(static_model)


@given(st.data())
@settings(max_examples=300)
def test_native_files_with_sound_checksums_and_wrong_contents(new_path, tables, draws):
    state = draws.draw(st.sampled_from(tables)).__getstate__()
    name = draws.draw(st.sampled_from(sorted(state.keys() - {"vectors"})))
    if isinstance(array := state[name], np.ndarray):
        content = edited(array.tobytes(), draws.draw(EDITS))
        state[name] = np.frombuffer(content, array.dtype, len(content) // array.itemsize)
    else:
        state |= replace_a_value({name: array}, draws)
    with open(path := new_path(), "wb") as file:
        write_native(file, state)
    embed_or_refuse(path)


@given(
    st.text(), st.sampled_from(["utf-8", "utf-16"]), st.sampled_from([bytes, gzip.compress]), EDITS
)
def test_text_files(new_path, text, encoding, pack, edits):
    (path := new_path()).write_bytes(content := pack(f"a{text}\n".encode(encoding)))
    lines = f"a{text}\n".replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]
    assert list(TextFiles(path)) == lines
    path.write_bytes(edited(content, edits))
    with suppress(ValueError):
        assert not any("\n" in line for line in TextFiles(path))


@pytest.mark.parametrize(
    ("score", "content"),
    [
        (word_similarity, b"# pairs\ncat\tdog\t8.5\ncat\ttax\t1\nsun\train\t5\n"),
        (word_analogies, b": animals\ncat kitten dog puppy\n: other\nsun rain cash debt\n"),
    ],
)
@given(EDITS)
@settings(max_examples=60)
def test_word_benchmarks(new_path, score, content, edits):
    (path := new_path()).write_bytes(edited(content, edits))
    with suppress(ValueError):
        result = score(table(), path)
        shares = result.accuracy if score is word_analogies else [result["spearman"]]
        assert not (np.abs(shares) > 1 + 1e-9).any()
