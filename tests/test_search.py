"""A search costs what its distinct trainings cost, and holds one copy of its table."""

import itertools
import os
import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    StratifiedKFold,
)
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import MeanEmbedder, SIFSentenceEmbedder, Word2VecVectorizer, WordVectors
from sklearn_sentemb._utils.threads import thread_count
from tests.samples import run_python, topic_texts

TEXTS, LABELS = topic_texts(90)
GRID = {
    "sifsentenceembedder__a": [1e-3, 1e-1],
    "sifsentenceembedder__n_removed_components": [0, 1],
    "sifsentenceembedder__vectors__window": [2, 4],
    "logisticregression__C": [1, 100],
}


@pytest.fixture
def trainings(monkeypatch):
    """The window and the texts of each training of word2vec in this process."""
    log, fit = [], Word2VecVectorizer._fit

    def logged(model, texts, y):
        log.append((model.window, texts))
        fit(model, texts, y)

    monkeypatch.setattr(Word2VecVectorizer, "_fit", logged)
    return log


def pipeline(memory):
    vectors = Word2VecVectorizer(8, epochs=20, subsample=0, random_state=0)
    return make_pipeline(SIFSentenceEmbedder(vectors, memory=memory), LogisticRegression())


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_memory_trains_once_for_each_fold_and_setting(tmp_path, n_jobs, trainings):
    with joblib.parallel_config(backend="threading"):
        cached = GridSearchCV(pipeline(tmp_path), GRID, cv=3, n_jobs=n_jobs).fit(TEXTS, LABELS)
    window = cached.best_params_["sifsentenceembedder__vectors__window"]
    folds = [[TEXTS[i] for i in train] for train, _ in StratifiedKFold(3).split(TEXTS, LABELS)]
    assert sorted(trainings) == sorted([*itertools.product([2, 4], folds), (window, TEXTS)])

    plain = GridSearchCV(pipeline(None), GRID, cv=3).fit(TEXTS, LABELS)
    assert_array_equal(cached.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"])


def test_workers_on_one_fold_train_it_once(tmp_path, trainings):
    memory = joblib.Memory(tmp_path, verbose=0)
    fits = (joblib.delayed(pipeline(memory).fit)(TEXTS * 50, LABELS * 50) for _ in range(4))
    joblib.Parallel(4, backend="threading")(fits)
    assert len(trainings) == 1


def test_a_second_cache_folder_serves_other_processes(tmp_path):
    for folder in ("first", "second"):
        pipeline(tmp_path / folder).fit(TEXTS, LABELS)
    (tmp_path / "model").write_bytes(pickle.dumps((pipeline(tmp_path / "second"), TEXTS, LABELS)))
    code = """
import pickle, sys, sklearn_sentemb
sklearn_sentemb.Word2VecVectorizer._fit = None
model, *data = pickle.load(open(sys.argv[1], "rb"))
print(model.fit(*data).score(*data))
"""
    assert float(run_python(code, tmp_path / "model")) > 0.8


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
@pytest.mark.parametrize("kind", [HalvingGridSearchCV, RandomizedSearchCV])
def test_other_searches(tmp_path, kind):
    search = kind(pipeline(tmp_path), GRID, error_score="raise", random_state=0)
    assert search.fit(TEXTS, LABELS).best_score_ > 0.8


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_nested_threads_stay_within_the_cores(backend):
    cores = joblib.cpu_count()
    with joblib.parallel_config(backend=backend):
        counts = joblib.Parallel(max(cores, 2))(joblib.delayed(thread_count)(-1) for _ in range(4))
    assert counts == [1] * 4
    assert thread_count(-1) == thread_count(10**6) == cores


@pytest.mark.parametrize("limit", [None, 900])
@pytest.mark.parametrize("change", [os.remove, WordVectors(["a"], np.ones((1, 10**5))).save])
def test_workers_get_the_table_though_its_file_has_changed(tmp_path, change, limit):
    vectors = np.random.default_rng(0).random((1000, 30), np.float32)
    WordVectors(map(str, range(1000)), vectors).save(tmp_path / "v")
    model = MeanEmbedder(WordVectors.load(tmp_path / "v", limit), normalize=False).fit(["1"])
    change(tmp_path / "v")
    (rows,) = joblib.Parallel(2)([joblib.delayed(model.transform)(["7"])])
    assert_array_equal(rows, vectors[[7]])


def test_workers_share_one_parse_and_leave_nothing_behind(tmp_path):
    vectors = np.random.default_rng(0).random((8000, 300))
    WordVectors(map(str, range(8000)), vectors).save(tmp_path / "v.bin")
    (tmp_path / "scratch").mkdir()
    code = """
import sys, joblib
from sklearn_sentemb import MeanEmbedder
from sklearn_sentemb._vectors.word_vectors import table_of
def source(path):
    model = MeanEmbedder(path, normalize=False).fit(["1"])
    return table_of(model.word_vectors_).rows.file.path, float(model.transform(["7"])[0, 0])
found = {*joblib.Parallel(3)(joblib.delayed(source)(sys.argv[1]) for _ in range(9))}
(copy, value), = found | {source(sys.argv[1])}
print(copy.parent, value)
"""
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    folder, value = run_python(code, tmp_path / "v.bin", env=env).split()
    assert (folder, float(value)) == (env["TMPDIR"], pytest.approx(vectors[7, 0]))
    assert not list((tmp_path / "scratch").iterdir())
