"""What every release stored still opens, with the outputs that it had then."""

import io
import lzma
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sklearn_sentemb import MeanEmbedder, Tokenizer, WordVectors
from sklearn_sentemb._cli.model_file import TRUSTED
from sklearn_sentemb._networks.base import NeuralEmbedder
from tests.registry import EMBEDDERS
from tests.samples import topic_texts
from tests.stored.fixtures import outputs

FOLDERS = sorted(Path(__file__).parent.glob("format_*"))
MODELS = [path for folder in FOLDERS for path in sorted(folder.glob("*.xz"))]


def test_every_estimator_has_a_fixture():
    assert {case.name for case in EMBEDDERS} <= {path.name.split("-")[0] for path in MODELS}


def path_id(path):
    return f"{path.parent.name}/{path.stem}"


def opened(path):
    """A skops file opens with just the types that it lists."""
    content = lzma.decompress(path.read_bytes())
    if ".pickle" in path.name:
        return pickle.loads(content)
    types = skops.io.get_untrusted_types(data=content)
    assert set(types) <= TRUSTED
    return skops.io.loads(content, types)


def through_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("path", MODELS, ids=path_id)
def test_models_open_and_survive_a_second_save(path):
    if isinstance(model := opened(path), NeuralEmbedder):
        pytest.importorskip("torch")
    again = skops.io.loads(skops.io.dumps(through_joblib(model)), list(TRUSTED))
    with np.load(path.with_name("expected.npz")) as expected:
        found = outputs(model, expected["probes"])
        # Another CPU rounds differently.
        assert_allclose(found, expected[path.name.split(".")[0]], rtol=1e-4, atol=1e-5)
        assert_array_equal(outputs(again, expected["probes"]), found)
    last = model[-1] if isinstance(model, Pipeline) else model
    private = {name for name in last.__getstate__() if name.startswith("_")}
    assert private == {"_declared", "_format_version"}


@pytest.mark.parametrize(
    "path", [path for path in MODELS if path.name.startswith(("Word2Vec", "DANC"))], ids=path_id
)
def test_models_go_on_with_partial_fit(path):
    texts, labels = topic_texts(seed=2)
    texts = [f"{text} {label}ish" for text, label in zip(texts, labels, strict=True)]
    model, before = opened(path), opened(path).transform(texts)
    again = through_joblib(model).partial_fit(texts, labels)
    assert_array_equal(model.partial_fit(texts, labels).transform(texts), again.transform(texts))
    assert not np.allclose(model.transform(texts), before)
    assert not np.allclose(*model.transform(["cat petsish", "cat skyish"]))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_native_vectors(folder, tmp_path):
    WordVectors.load(folder / "table.sentemb").save(tmp_path / "table.sentemb")
    with np.load(folder / "expected.npz") as expected:
        for table in (WordVectors.load(place / "table.sentemb") for place in (folder, tmp_path)):
            assert_array_equal(table.counts, expected["counts"])
            rows = MeanEmbedder(table, normalize=False).fit_transform(expected["probes"])
            assert_allclose(rows, expected["table"], rtol=1e-5, atol=1e-7)


def test_old_tokenizers_and_tables_keep_their_rules(tmp_path):
    model = opened(FOLDERS[0] / "MeanEmbedder-0.pickle.xz")
    WordVectors.load(FOLDERS[0] / "table.sentemb", limit=5).save(tmp_path / "head")
    tables = model.word_vectors_, WordVectors.load(tmp_path / "head")
    tokenizers = [MeanEmbedder(table).fit(["a"]).tokenizer_ for table in tables]
    tokenizers += [through_joblib(model).tokenizer_, clone(model.tokenizer_)]
    assert [tokenizer("10²") for tokenizer in tokenizers] == [["102"]] * 4
    assert Tokenizer()("10²") == ["10", "²"]


@pytest.mark.parametrize(
    ("weight", "scores", "rows"),
    [
        (0.5, [[2.2636, 1.9658], [2.001, 1.8247]], [[40, 55], [33, 36]]),
        (1, [[2.0881, 1.4536], [2.4548, 2.2862]], [[40, 13], [33, 36]]),
    ],
)
def test_an_index_of_format_3_keeps_its_scores(weight, scores, rows):
    index = opened(Path(__file__).parent / "format_3/NearestTexts-0.pickle.xz")
    queries = ["the cat's tax-loan in May", "猫狗 rain"]
    found = index.set_params(keyword_weight=weight).search(queries, 2)
    assert_allclose(found[0], scores, atol=1e-4)
    assert_array_equal(found[1], rows)
