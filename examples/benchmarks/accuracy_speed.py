"""Every method's accuracy and speed on Banking77, for the gallery's picture.

Each learns from 3,000 labelled texts with its defaults, and predicts the 3,080 test texts. Speed
counts the CPU time of one thread. Skip-Thought, Quick-Thoughts and USE need running text, and get
an eightieth of the novels.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import as_rows, classification, novels, show, trained
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_sentemb._methods import METHODS, named_embedder
from sklearn_sentemb.evaluation._data import read_data
from sklearn_sentemb.evaluation._models import as_model, baseline
from sklearn_sentemb.exceptions import SentembWarning

RESULTS = Path(__file__).parents[1] / "accuracy_and_speed.csv"
TUNED = []
CACHING = "static", "static-dan", "few-shot"  # These use the transformer only in `fit`.


def model_for(name, data, memory):
    if name == "tfidf":
        return baseline(data)
    settings = {"n_jobs": 1, "random_state": 0, "memory": memory if name in CACHING else None}
    if name == "sbert-int8":
        name, settings["backend"] = "sbert", "onnx-int8"
    embedder = named_embedder(name, **settings)
    if name in ("skip-thought", "quick-thoughts", "use"):  # These learn from running text.
        embedder.set_params(context="rows")
        embedder = FrozenEstimator(embedder.fit(as_rows(novels()[0][::80])))
    return as_model(embedder, data)


def measure(name, data, test_texts, test_labels, memory):
    model = model_for(name, data, memory)
    if name == "cascade" and TUNED:  # The same model again would take minutes.
        model.set_params(slow=FrozenEstimator(TUNED[0]))
    model.fit(data.X, data.y)
    if name == "tuned-sbert":
        TUNED.append(model)
    model.predict(test_texts[:50])  # Kernels compile, and models load.
    times = []
    while sum(times) < 1:
        seconds, predicted = trained(model.predict, test_texts)
        times.append(seconds)
    score, speed = 100 * np.mean(predicted == test_labels), len(test_texts) / np.median(times)
    return {"score": round(score, 1), "texts_per_second": int(float(f"{speed:.2g}"))}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("methods", nargs="*", default=["tfidf", *[*METHODS][:-1], "sbert-int8"])
parser.add_argument("--memory", help="a folder for the teacher's vectors")
parser.add_argument("--write", action="store_true", help=f"update {RESULTS.name}")
args = parser.parse_args()
threadpool_limits(1)
warnings.simplefilter("ignore", SentembWarning)
texts, labels, *test = classification("banking77")
texts, _, labels, _ = train_test_split(
    texts, labels, train_size=3000, random_state=0, stratify=labels
)
rows = pd.read_csv(RESULTS, index_col="method").to_dict("index") if RESULTS.exists() else {}
for method in args.methods:
    rows[method] = measure(method, read_data(texts, labels), *test, args.memory)
    show({method: rows[method]})
    if args.write:
        pd.DataFrame.from_dict(rows, orient="index").to_csv(RESULTS, index_label="method")
