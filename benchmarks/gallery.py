"""Every method's accuracy and speed on Banking77, which the gallery draws."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_sentemb._methods import METHODS, named_embedder
from sklearn_sentemb.evaluation._data import read_data
from sklearn_sentemb.evaluation._models import as_model, baseline

from . import data
from .measure import memory, show

RESULTS = Path(__file__).parents[1] / "examples/accuracy_and_speed.csv"
# One reads pairs. The other is "few-shot" again, where every row has a label.
LEFT_OUT = "aligned", "few-shot-hybrid"
NAMES = ["tfidf", *(name for name in METHODS if name not in LEFT_OUT), "sbert-int8"]
N_ROWS = 3000
LEAST_SECONDS = 1  # Of predicting, for each method.


def running_text():
    """An eightieth of the novels' chapters, with an empty row after each."""
    chapters = "\n".join(data.lines("novels_en")).strip().split("\n\n")
    chapters = [chapter for number, chapter in enumerate(chapters) if number % 20 > 1]
    return [row for chapter in chapters[::80] for row in [*chapter.split("\n"), ""]]


def model_for(name, training, fitted):
    if name == "tfidf":
        return baseline(training)
    settings = {"n_jobs": 1, "random_state": 0}
    if name in ("static", "static-dan", "few-shot"):  # These use the transformer only in `fit`.
        settings["memory"] = memory()
    if name == "sbert-int8":
        name, settings["backend"] = "sbert", "onnx-int8"
    method = named_embedder(name, **settings)
    if name in ("skip-thought", "quick-thoughts", "use"):
        method = FrozenEstimator(method.set_params(context="rows").fit(running_text()))
    if name == "cascade":  # Tuning the same model again would take minutes.
        method.set_params(slow=FrozenEstimator(fitted["tuned-sbert"]))
    return as_model(method, training)


def figures(model, texts, labels):
    model.predict(texts[:50])  # Kernels compile, and models load.
    times = []
    while not times or sum(times) < LEAST_SECONDS:
        start = time.process_time()
        predicted = model.predict(texts)
        times.append(time.process_time() - start)
    return {
        "score": f"{100 * np.mean(predicted == labels):.1f}",
        "texts_per_second": f"{float(f'{len(texts) / np.median(times):.2g}'):.0f}",
    }


def accuracy_against_speed():
    texts, labels, *test = data.labelled("Banking77")
    texts, _, labels, _ = train_test_split(
        texts, labels, train_size=N_ROWS, random_state=0, stratify=labels
    )
    training, fitted, rows = read_data(texts, labels), {}, {}
    with threadpool_limits(1):
        for name in NAMES:
            fitted[name] = model_for(name, training, fitted).fit(training.X, training.y)
            rows[name] = figures(fitted[name], *test)
    pd.DataFrame.from_dict(rows, orient="index").to_csv(RESULTS, index_label="method")
    show("method", rows)


SECTIONS = [accuracy_against_speed]
