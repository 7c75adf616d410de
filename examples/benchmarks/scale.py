"""Time and memory from 10M to 100M tokens, and of a search over a table of 1,000,000 x 300."""

import multiprocessing
import os
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from common import lines, show, timed
from joblib.externals.loky import get_reusable_executor
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import SIFSentenceEmbedder, TextFiles, Word2VecVectorizer, WordVectors

N_WORDS, SIZE = 10**6, 300


def with_peak(measure, function, *args):
    """Return the function's seconds, and the highest that `measure` read meanwhile."""
    readings, done = [], threading.Event()

    def watch():
        while not done.wait(0.1):
            readings.append(measure())

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    seconds, _ = timed(function, *args)
    done.set()
    watcher.join()
    return seconds, max(readings)


def anonymous_memory():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def for_each(processes, method):
    results = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            results.append(method(process))
    return results


def summed_pss():
    """Workers stand still meanwhile: pages that they map between two readings would count twice."""
    parent = psutil.Process()
    workers = parent.children(recursive=True)
    for_each(workers, psutil.Process.suspend)
    readings = for_each([parent, *workers], psutil.Process.memory_full_info)
    for_each(workers, psutil.Process.resume)
    return sum(reading.pss for reading in readings)


def train(corpus, copies):
    word2vec = Word2VecVectorizer(100, epochs=1, min_count=5 * copies)  # The same vocabulary.
    model = SIFSentenceEmbedder(word2vec, n_jobs=2)
    SIFSentenceEmbedder(n_jobs=2).fit(["a b c"] * 20)  # Compiles.
    seconds, peak = with_peak(anonymous_memory, model.fit, TextFiles([corpus] * copies))
    return {"seconds": seconds, "peak MiB, not file-backed": peak / 2**20}


def search(path, in_memory, n_jobs):
    """The texts reach all parts of the table, and the system maps the pages around each."""
    table = WordVectors.load(path) if in_memory else str(path)
    n_words = 1000 if "small" in path.name else N_WORDS
    texts = [" ".join(f"w{i}" for i in range(start, n_words, 900)) for start in range(0, 900, 15)]
    pipeline = make_pipeline(SIFSentenceEmbedder(table), DummyClassifier())
    grid = {"sifsentenceembedder__a": np.geomspace(1e-4, 1e-2, 8)}
    model = GridSearchCV(pipeline, grid, n_jobs=n_jobs, error_score="raise")
    _, peak = with_peak(summed_pss, model.fit, texts, [0, 1] * 30)
    model.fit(["w1 w2 w3", "w4 w5 w6"] * 10, [0, 1] * 10)
    seconds, _ = timed(model.fit, ["w1 w2 w3", "w4 w5 w6"] * 10, [0, 1] * 10)
    get_reusable_executor().shutdown()
    return {
        "tables": peak / (4 * N_WORDS * SIZE),
        "ms a fit": 1000 * seconds * min(n_jobs, os.cpu_count()) / 40,
    }


def in_a_fresh_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def write_tables(folder):
    vectors = np.random.default_rng(0).random((N_WORDS, SIZE), np.float32)
    table = WordVectors(map("w{}".format, range(N_WORDS)), vectors)
    table.save(folder / "large.sentemb")
    table.save(folder / "large.bin")
    WordVectors(table.words[:1000], vectors[:1000]).save(folder / "small.sentemb")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (corpus := folder / "corpus.txt").write_text("\n".join(lines("enwiki_part1")), "utf-8")
        show({f"{n} copies": in_a_fresh_process(train, corpus, n) for n in (1, 10)})

        in_a_fresh_process(write_tables, folder)
        rows = {}
        for n_jobs in (2, 4):
            usual = in_a_fresh_process(search, folder / "small.sentemb", False, n_jobs)
            for name in ("large.sentemb", "large.bin"):
                for in_memory in (False, True):
                    row = in_a_fresh_process(search, folder / name, in_memory, n_jobs)
                    row["tables"] -= usual["tables"]  # What the processes need anyway.
                    rows[f"{name}, {'WordVectors' if in_memory else 'path'}, n_jobs={n_jobs}"] = row
        show(rows, 2)
