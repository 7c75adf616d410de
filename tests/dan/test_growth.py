"""Size and memory follow the vocabulary, and a partial fit follows its batch."""

import copy
import lzma
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_sentemb import DANClassifier
from sklearn_sentemb._dan import branch as targets
from sklearn_sentemb._dan import update as training
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts(150)


def peak_bytes(function, *args):
    function(*args)  # Compiles, and makes room.
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def wordy(n_texts, **params):
    texts = [f"w{i} v{i}" for i in range(n_texts)]
    return DANClassifier(epochs=1, random_state=0, **params).fit(texts, np.arange(n_texts) % 2)


def test_size_does_not_follow_the_tokens():
    def size(n_texts):
        return len(pickle.dumps(DANClassifier(epochs=1).fit(*topic_texts(n_texts))))

    assert size(8000) < 1.1 * size(2000)


def test_the_default_min_count_bounds_the_size(monkeypatch):
    monkeypatch.setattr(training, "_MOST_BYTES", 200_000)
    monkeypatch.setattr(training, "_FEWEST_FEATURES", 10)
    bounded, whole = wordy(2000), wordy(2000, min_count=1)
    assert bounded.min_count_ > 1
    assert len(pickle.dumps(bounded)) < 240_000 < len(pickle.dumps(whole)) / 5


def test_predict_holds_no_matrix_of_all_scores():
    texts = [f"w{i}" for i in range(200)]
    model = DANClassifier(epochs=1).fit(texts, np.arange(200))
    few, many = (peak_bytes(model.predict, texts * times) for times in (15, 150))
    assert many < 1.2 * few
    assert peak_bytes(model.predict_proba, texts * 150) < 1.3 * 30_000 * 200 * 8


def test_partial_fit_copies_nothing_of_the_vocabularys_size():
    sizes = 1500, 20_000  # Both fill the summary, which keeps a fixed number of words.
    small, large = (peak_bytes(wordy(n).partial_fit, ["w1 new"], [0]) for n in sizes)
    assert large < small + 50_000


def test_rows_in_several_blocks_give_the_same_model(monkeypatch):
    def probabilities():
        model = DANClassifier(table(), epochs=2, random_state=0).fit(TEXTS, LABELS)
        return model.predict_proba(topic_texts(30, seed=1)[0])

    expected = probabilities()
    monkeypatch.setattr(targets, "_MOST_VALUES", 4000)
    assert_allclose(probabilities(), expected, atol=0.02)


def test_partial_fit_that_diverges_changes_nothing():
    model = DANClassifier(random_state=0).fit(TEXTS, LABELS)
    before = pickle.dumps(model.__getstate__()["_declared"])
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate=1e9).partial_fit(["cat hamster"], ["pets"])
    assert pickle.dumps(model.__getstate__()["_declared"]) == before


@pytest.mark.parametrize("vectors", [None, table()])
def test_a_copy_goes_on_alike_and_alone(vectors):
    model = DANClassifier(vectors, random_state=0).fit(TEXTS, LABELS)
    before, twin = model.predict_proba(TEXTS), copy.copy(model)
    twin.partial_fit(["cat hamster"], ["pets"])
    assert_array_equal(model.predict_proba(TEXTS), before)
    model.partial_fit(["cat hamster"], ["pets"])
    assert_array_equal(model.predict_proba(TEXTS), twin.predict_proba(TEXTS))


@pytest.mark.parametrize("number", [0, 1])
def test_models_of_format_1_go_on_learning(number):
    file = Path(__file__).parents[1] / f"stored/format_1/DANClassifier-{number}.pickle.xz"
    model = pickle.loads(lzma.decompress(file.read_bytes())).set_params(epochs=30)
    texts = [*TEXTS, *["the hamster"] * 8, "a hamster", *["the drizzle"] * 9]
    model.partial_fit(texts, [*LABELS, *["pets"] * 9, *["sky"] * 9])
    model = pickle.loads(pickle.dumps(model))
    assert model.score(*topic_texts(60, seed=1)) > 0.95
    assert model.predict(["the hamster", "the drizzle"]).tolist() == ["pets", "sky"]
    assert model.explain(["the hamster"]).to_frame()["pets"].idxmax() == (0, "hamster")
    assert ("hamster" in model.word_vectors_) == (model.vectors is None)


@pytest.mark.parametrize("name", ["deep", "linear", "table"])
def test_damaged_arrays_are_refused(name):
    state = DANClassifier(table(), epochs=1).fit(TEXTS, LABELS).__getstate__()
    arrays = state["_declared"]["model"]["ensemble"]["branches"][name]["arrays"]
    arrays["weights"] = arrays["weights"][:-1]
    with pytest.raises(ValueError, match="damaged"):
        DANClassifier().__setstate__(state)
