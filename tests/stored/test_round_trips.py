"""Fitted models leave the process, and come back whole."""

import copy
import os
import pickle
import re
import shutil
from functools import partial

import cloudpickle
import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal

import sklearn_sentemb as sentemb
from sklearn_sentemb._cli.model_file import TRUSTED
from tests.registry import EMBEDDERS
from tests.samples import run_python, table, tiny_bert, topic_pairs, topic_texts

TEXTS, LABELS = topic_texts()
OPEN_ALL = """
import pathlib, pickle, sys, joblib, numpy, skops.io
from tests.samples import topic_pairs, topic_texts
openers = {
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": joblib.load,
    ".mapped": lambda path: joblib.load(path, mmap_mode="r"),
    ".skops": lambda path: skops.io.load(path, trusted=sys.argv[2:]),
}
for path in list(pathlib.Path(sys.argv[1]).iterdir()):
    model = openers[path.suffix](path)
    X = (topic_pairs if path.stem.startswith("Pair") else topic_texts)()[0]
    method = model.similarity if path.stem == "PairSimilarity" else model.transform
    numpy.save(f"{path}.npy", method(X))
"""
FORKED = """
import multiprocessing, numpy
from tests.registry import EMBEDDERS
from tests.samples import topic_texts
texts, labels = topic_texts()
for case in EMBEDDERS:
    model = case.new(n_jobs=2).fit(texts, labels)
    expected = model.transform(texts * 200)
    check = lambda: numpy.testing.assert_allclose(model.transform(texts * 200), expected, atol=1e-5)
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join()
    assert child.exitcode == 0, (case.name, child.exitcode)
    print(case.name)
"""


@pytest.fixture(scope="module")
def reopened(tmp_path_factory):
    """Each model's output, and the folder of its outputs in a process without its source files."""
    sources, folder = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("models")
    table().save(vectors := sources / "table.sentemb")
    files = {"vectors": vectors, "model": shutil.copytree(tiny_bert(), sources / "bert")}
    models, expected = {}, {}
    for case in EMBEDDERS:
        own = {name: str(path) for name, path in files.items() if name in case.new().get_params()}
        models[case.name] = case.new(**own).fit(TEXTS, LABELS)
        expected[case.name] = models[case.name].transform(TEXTS)
    pairs, same = topic_pairs()
    for kind, method in (
        (sentemb.PairFeatures, "transform"),
        (sentemb.PairSimilarity, "similarity"),
    ):
        models[kind.__name__] = kind(sentemb.MeanEmbedder(str(vectors))).fit(pairs, same)
        expected[kind.__name__] = getattr(models[kind.__name__], method)(pairs)
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, folder / f"{name}.joblib")
        joblib.dump(model, folder / f"{name}.mapped")
        skops.io.dump(model, folder / f"{name}.skops")
    shutil.rmtree(sources)
    run_python(OPEN_ALL, folder, *TRUSTED)
    return expected, folder


@pytest.mark.parametrize("way", ["pickle", "joblib", "mapped", "skops"])
def test_identical_in_a_fresh_process(reopened, way):
    expected, folder = reopened
    for name, rows in expected.items():
        assert_array_equal(np.load(folder / f"{name}.{way}.npy"), rows, name)


def test_pickles_name_only_public_classes(reopened):
    for path in reopened[1].glob("*.pickle"):
        assert b"sklearn_sentemb._" not in path.read_bytes(), path.name
        assert b"torch._" not in path.read_bytes(), path.name


@pytest.mark.parametrize("thing", [sentemb.MeanEmbedder(), sentemb.Tokenizer(), table()])
def test_a_newer_format_is_refused(thing):
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        thing.__setstate__(thing.__getstate__() | {"_format_version": 99})


@pytest.mark.parametrize("case", EMBEDDERS, ids=lambda case: case.name)
def test_private_state_is_declared(case):
    model = case.new().fit(TEXTS, LABELS)
    model.transform(TEXTS)  # It may fill caches.
    private = {name for name in model.__getstate__() if name.startswith("_")}
    assert private == {"_declared", "_format_version"}


def test_what_others_add_is_kept():
    model = sentemb.MeanEmbedder(table()).set_output(transform="pandas").fit(TEXTS)
    model._note_ = "mine"
    copy = pickle.loads(pickle.dumps(model))
    assert copy._note_ == "mine"
    assert copy.transform(TEXTS).equals(model.transform(TEXTS))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_transform_after_a_fork():
    assert run_python(FORKED).split() == [case.name for case in EMBEDDERS]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_fork_inherits_no_lock_that_another_thread_holds():
    code = """
import os, signal, threading, time
from sklearn_sentemb import StaticEmbedder
from sklearn_sentemb._text import word_pieces
from tests.samples import tiny_bert
model, is_held = StaticEmbedder(tiny_bert(), epochs=0).fit(["cat"]), threading.Event()
def hold():
    with word_pieces._writing:
        is_held.set()
        time.sleep(1)
threading.Thread(target=hold).start()
is_held.wait()
if not os.fork():
    signal.alarm(60)
    model.transform(["cát dóg", "tàx"])
    os._exit(0)
print(os.wait()[1])
"""
    assert run_python(code).strip() == "0"


def test_import_loads_no_extra():
    loaded = run_python(
        "import sys, sklearn; before = set(sys.modules); import sklearn_sentemb;"
        "sklearn_sentemb.evaluation.compare, sklearn_sentemb.datasets.__all__;"
        "from sklearn_sentemb import *;"
        "print(*set(sys.modules) - before)"
    ).split()
    extras = {"torch", "transformers", "onnxruntime", "jieba", "dask", "matplotlib", "skops"}
    assert "sklearn_sentemb._dask" in loaded
    assert not {*extras, "pandas", "gensim", "openpyxl"} & set(loaded)


def at_the_top_level(text):
    return text.split()


@pytest.mark.parametrize(
    "function",
    [str.split, lambda text: text.split(), re.compile(r"\S+").findall, partial(str.split, sep=" ")],
)
@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: sentemb.Tokenizer(segmenter=one)])
def test_skops_refuses_a_function_that_it_could_not_load(function, wrap):
    model = sentemb.PowerMeanEmbedder({"a": [1]}, tokenizer=wrap(function)).fit(["a"])
    for same in (copy.copy(model), copy.deepcopy(model), pickle.loads(cloudpickle.dumps(model))):
        assert_array_equal(same.transform(["a a"]), model.transform(["a a"]))
    with pytest.raises(ValueError, match="top level of a module"):
        skops.io.dumps(model.set_params(tokenizer=None))


def test_skops_stores_a_function_of_a_module():
    model = sentemb.MeanEmbedder({"a": [1]}, tokenizer=at_the_top_level).fit(["a"])
    content = skops.io.dumps(model)
    loaded = skops.io.loads(content, skops.io.get_untrusted_types(data=content))
    assert loaded.tokenizer_ is at_the_top_level


def test_a_dan_imports_no_other_estimator_and_pickles_name_its_parts_by_the_package():
    code = """
import pickle, sys
from sklearn_sentemb import DANClassifier
model = DANClassifier({"a": [1.0]}).fit(["a", "b"], [0, 1])
print(b"sklearn_sentemb._" in pickle.dumps(model), *sys.modules)
"""
    names_private_files, *loaded = run_python(code).split()
    assert names_private_files == "False"
    assert not {"sklearn_sentemb._pretrained", "sklearn_sentemb._similarity"} & set(loaded)
