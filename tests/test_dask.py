"""Against a real cluster of worker processes."""

import gc
import os
import signal
import time

import dask.bag
import dask.dataframe
import dask_ml.model_selection
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_sentemb as sentemb
from sklearn_sentemb import MeanEmbedder, SIFSentenceEmbedder, WordVectors, embed_dask
from sklearn_sentemb.exceptions import MissingTextWarning
from tests.samples import WORDS, run_python, table, topic_texts

TEXTS, LABELS = topic_texts(120)


def large_table(seed=0):
    words = [*WORDS, *map("w{}".format, range(5000))]
    return WordVectors(words, np.random.default_rng(seed).normal(size=(len(words), 64)))


def count_arrivals():
    """Make a worker count the tables that it unpickles."""
    restore = WordVectors.__dict__["__setstate__"]

    def counting(self, state):
        WordVectors.arrivals += 1
        restore(self, state)

    if not hasattr(WordVectors, "arrivals"):
        WordVectors.__setstate__ = counting
    WordVectors.arrivals = 0


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Beside a slow worker, the scheduler may move tasks and drop idle copies of a model, and so
    # send it again. The tests count only what our graphs make it send.
    steady = {"work-stealing": False, "active-memory-manager.start": False}
    with (
        dask.config.set({f"distributed.scheduler.{name}": off for name, off in steady.items()}),
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as workers,
    ):
        yield workers


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        client.run(count_arrivals)
        yield client


def arrivals(client):
    return list(client.run(lambda: WordVectors.arrivals).values())


def dying_once(marker):
    """A tokenizer that kills the first worker to meet a certain text."""

    def tokenize(text):
        if text == TEXTS[70] and os.getpid() != parent and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return text.split()

    parent = os.getpid()
    return tokenize


def search(embedder, **grid):
    pipeline = make_pipeline(embedder, LogisticRegression())
    grid["logisticregression__C"] = [0.01, 0.1, 1]
    return GridSearchCV(pipeline, grid, error_score="raise").fit(TEXTS, LABELS)


def test_search_gives_the_local_result(client):
    grid = {"meanembedder__vectors": [large_table(0), large_table(1)]}
    with joblib.parallel_config(backend="dask", n_jobs=-1):
        remote = search(MeanEmbedder(grid["meanembedder__vectors"][0]), **grid)
    local = search(MeanEmbedder(), **grid)
    assert_array_equal(remote.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"])


def held(client):
    """What is on the cluster, once it has caught up with the client."""

    def tables():
        gc.collect()
        return sum(type(thing) is WordVectors and len(thing) > 5000 for thing in gc.get_objects())

    gc.collect()
    for _ in range(10):
        n_tasks = client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        if not (left := n_tasks or sum(client.run(tables).values())):
            break
        time.sleep(0.5)
    return left


def series():
    return dask.dataframe.from_pandas(pd.Series(TEXTS, index=range(1000, 1120)), npartitions=12)


@pytest.mark.parametrize("collect", [series, lambda: dask.bag.from_sequence(TEXTS, npartitions=12)])
def test_array_equals_the_local_result(client, collect):
    model = SIFSentenceEmbedder(table()).fit(TEXTS)
    rows = embed_dask(model, collect())
    assert arrivals(client) == [0, 0]
    assert_array_equal(rows.compute(), model.transform(TEXTS), strict=True)
    assert max(arrivals(client)) == 1


@pytest.mark.parametrize("collect", [series, lambda: dask.bag.from_sequence(TEXTS, npartitions=3)])
@pytest.mark.parametrize(
    "model",
    [
        sentemb.Word2VecVectorizer(8, epochs=1, random_state=0),
        SIFSentenceEmbedder(sentemb.Word2VecVectorizer(8, epochs=1), random_state=0),
        sentemb.TfidfEmbedder(table()),
        sentemb.PowerMeanEmbedder(table(), standardize=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fit_on_a_collection_equals_fit_on_a_list(client, model, collect):
    assert_array_equal(model.fit(collect()).transform(TEXTS), model.fit_transform(TEXTS))


def test_fit_holds_few_partitions_at_once():
    class Text(str):
        alive = most = 0

        def __del__(self):
            Text.alive -= 1

    def partition(_):
        Text.alive += 3000
        Text.most = max(Text.most, Text.alive)
        return [Text("cat dog") for _ in range(3000)]

    bag = dask.bag.from_sequence(range(20), npartitions=20).map_partitions(partition)
    with dask.config.set(scheduler="synchronous"):
        SIFSentenceEmbedder(sentemb.Word2VecVectorizer(8, epochs=1)).fit(bag)
    assert Text.most <= 5 * 3000


def test_odd_partitions(client):
    model = sentemb.TfidfEmbedder(table())
    with pytest.warns(MissingTextWarning) as caught:
        rows = model.fit_transform(dask.bag.from_sequence([None, ["cat"], []], npartitions=3))
    assert len(caught) == 1
    assert_array_equal(rows, model.fit_transform([[], ["cat"], []]))
    with pytest.raises(ValueError, match="same form"):
        model.fit(dask.bag.from_sequence([["cat"], "cat"], npartitions=2))
    with pytest.raises(ValueError, match="no texts"):
        model.fit(dask.bag.from_sequence(TEXTS).filter(lambda text: False))


def test_parquet_is_whole_after_a_worker_dies(client, tmp_path):
    model = MeanEmbedder(table(), tokenizer=dying_once(tmp_path / "died")).fit(TEXTS)
    embed_dask(model, series(), as_frame=True).to_parquet(tmp_path / "rows")
    assert (tmp_path / "died").exists()
    frame = pd.read_parquet(tmp_path / "rows").sort_index()
    assert list(frame.index) == list(range(1000, 1120))
    assert list(frame.columns) == list(model.get_feature_names_out())
    assert_array_equal(frame, model.transform(TEXTS))


@pytest.mark.parametrize("as_frame", [False, True])
def test_empty_partitions(as_frame):
    model, kept = MeanEmbedder(table()).fit(TEXTS), TEXTS[:2]
    bag = dask.bag.from_sequence(TEXTS, npartitions=5).filter(kept.__contains__)
    rows = embed_dask(model, bag, as_frame=as_frame).compute(scheduler="threads")
    assert_array_equal(rows, model.transform(kept))


def test_errors_come_before_any_work():
    with pytest.raises(NotFittedError):
        embed_dask(MeanEmbedder(), series())
    with pytest.raises(ValueError, match="Dask Series or Bag"):
        embed_dask(MeanEmbedder(table()).fit(TEXTS), TEXTS)
    with pytest.raises(ValueError, match="sparse"):
        embed_dask(TfidfVectorizer().fit(TEXTS), series())


@pytest.mark.parametrize("tokenizer", [None, lambda text: text.split()])
def test_fitted_models_with_equal_parameters_are_told_apart(tokenizer):
    texts = ["good film", "bad film", "good food", "bad food"]
    labels = ["pos", "neg", "pos", "neg"], ["film", "film", "food", "food"]
    models = [sentemb.DANClassifier(tokenizer=tokenizer).fit(texts, y) for y in labels]
    rows = dask.dataframe.from_pandas(pd.DataFrame({"text": texts}), npartitions=2)

    def predict(part, model):
        return pd.Series(model.predict(part.text), part.index)

    found = [rows.map_partitions(predict, model, meta=("label", object)) for model in models]
    assert [one.compute(scheduler="sync").tolist() for one in found] == list(labels)
    assert dask.compute(models[0], dask.delayed(1), scheduler="sync") == (models[0], 1)


@pytest.mark.parametrize("imports", ["dask", "dask, dask_ml.model_selection"])
def test_a_token_follows_the_private_state_too(imports):
    run_python(f"""
import {imports}
from sklearn_sentemb import NearestTexts
first, second = (NearestTexts().fit([text]) for text in ("a card", "a refund"))
token = dask.base.tokenize(first)
assert dask.base.tokenize(first) == token != dask.base.tokenize(second)
assert dask.base.tokenize(NearestTexts()) == dask.base.tokenize(NearestTexts())
""")


# It comes last, since the worker that it restarts could disturb the counts of other tests.
def test_dask_ml_survives_a_dying_worker_and_leaves_nothing(client, tmp_path):
    texts, labels = topic_texts(20_000)
    texts[15_000] = TEXTS[70]
    embedder = MeanEmbedder(large_table(), tokenizer=dying_once(tmp_path / "died"))
    settings = make_pipeline(embedder, LogisticRegression()), {"logisticregression__C": [1e-5, 1]}
    remote = dask_ml.model_selection.GridSearchCV(*settings, cv=3).fit(texts, labels)
    assert (tmp_path / "died").exists()
    local = GridSearchCV(*settings, cv=3).fit(texts, labels)
    for name in ("split0_test_score", "split1_test_score", "split2_test_score"):
        assert_array_equal(remote.cv_results_[name], local.cv_results_[name])
    assert_array_equal(remote.predict(TEXTS), local.predict(TEXTS))
    assert not held(client)
