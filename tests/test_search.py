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


class Logged(Word2VecVectorizer):
    """Notes each training's texts in a file, which works from any process."""

    def __init__(self, log=None, window=5):
        super().__init__(8, window=window, epochs=20, subsample=0, random_state=0)
        self.log = log

    def fit(self, X, y=None):
        with open(self.log, "a") as log:
            print(self.window, joblib.hash(X), file=log)
        return super().fit(X)


def pipeline(log, memory):
    return make_pipeline(SIFSentenceEmbedder(Logged(log), memory=memory), LogisticRegression())


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_memory_trains_once_for_each_fold_and_setting(tmp_path, n_jobs):
    cached = GridSearchCV(pipeline(tmp_path / "log", tmp_path / "cache"), GRID, cv=3, n_jobs=n_jobs)
    window = cached.fit(TEXTS, LABELS).best_params_["sifsentenceembedder__vectors__window"]
    folds = [[TEXTS[i] for i in train] for train, _ in StratifiedKFold(3).split(TEXTS, LABELS)]
    expected = [*itertools.product([2, 4], folds), (window, TEXTS)]
    trainings = (tmp_path / "log").read_text().splitlines()
    assert sorted(trainings) == sorted(f"{w} {joblib.hash(texts)}" for w, texts in expected)

    plain = GridSearchCV(pipeline(tmp_path / "other", None), GRID, cv=3).fit(TEXTS, LABELS)
    assert_array_equal(cached.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"])


def test_workers_on_one_fold_train_it_once(tmp_path):
    fit = joblib.delayed(pipeline(tmp_path / "log", joblib.Memory(tmp_path, verbose=0)).fit)
    joblib.Parallel(4)(fit(TEXTS * 50, LABELS * 50) for _ in range(4))
    assert len((tmp_path / "log").read_text().splitlines()) == 1


def test_a_second_cache_folder_serves_other_processes(tmp_path):
    for folder in ("first", "second"):
        pipeline(tmp_path / f"{folder}.log", tmp_path / folder).fit(TEXTS, LABELS)
    model = pipeline(tmp_path / "second.log", tmp_path / "second")
    (tmp_path / "model").write_bytes(pickle.dumps((model, TEXTS, LABELS)))
    code = "import pickle, sys; m, *data = pickle.load(open(sys.argv[1], 'rb')); m.fit(*data)"
    run_python(code, tmp_path / "model")
    assert len((tmp_path / "second.log").read_text().splitlines()) == 1


@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
@pytest.mark.parametrize("kind", [HalvingGridSearchCV, RandomizedSearchCV])
def test_other_searches(tmp_path, kind):
    search = kind(pipeline(tmp_path / "log", tmp_path), GRID, error_score="raise", random_state=0)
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
    model = MeanEmbedder(WordVectors.load(tmp_path / "v", limit)).fit(["1"])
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
def source(path):
    model = MeanEmbedder(path).fit(["1"])
    return model.word_vectors_._rows.file.path, float(model.transform(["7"])[0, 0])
found = {*joblib.Parallel(3)(joblib.delayed(source)(sys.argv[1]) for _ in range(9))}
(copy, value), = found | {source(sys.argv[1])}
print(copy.parent, value)
"""
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    folder, value = run_python(code, tmp_path / "v.bin", env=env).split()
    assert (folder, float(value)) == (env["TMPDIR"], pytest.approx(vectors[7, 0]))
    assert not list((tmp_path / "scratch").iterdir())
