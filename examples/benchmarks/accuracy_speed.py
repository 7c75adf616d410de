"""Every method's accuracy and speed on Banking77, for the gallery's picture.

Each learns from 3,000 labelled texts and predicts the 3,080 test texts, with two threads.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from common import as_rows, classification, novels, race, show, timed
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split

from sklearn_sentemb.evaluation._data import read_data
from sklearn_sentemb.evaluation._methods import METHODS, named_embedder
from sklearn_sentemb.evaluation._models import as_model, baseline
from sklearn_sentemb.exceptions import SentembWarning

RESULTS = Path(__file__).parents[1] / "accuracy_and_speed.csv"


def model_for(name, data, n_jobs):
    if name == "tfidf":
        return baseline(data)
    settings = {"n_jobs": n_jobs, "random_state": 0}
    if name == "sbert-int8":
        name, settings["backend"] = "sbert", "onnx-int8"
    embedder = named_embedder(name, data.texts, **settings)
    if name in ("skip-thought", "quick-thoughts", "use"):  # These learn from running text.
        embedder.set_params(context="rows", epochs=1)
        embedder = FrozenEstimator(embedder.fit(as_rows(novels()[0][::80])))
    elif name in ("self-attentive", "infersent"):
        embedder.set_params(epochs=4)
    return as_model(embedder, data)


def measure(name, data, test_texts, test_labels, args):
    model = model_for(name, data, args.jobs).fit(data.X, data.y)
    model.predict(test_texts[:50])  # Kernels compile, and models load.
    first, predicted = timed(model.predict, test_texts)
    seconds = first if first > 2 else race({name: lambda: model.predict(test_texts)}, 5)[0][name]
    accuracy = 100 * (predicted == test_labels).mean()
    return {"accuracy": round(accuracy, 1), "texts_per_second": round(len(test_texts) / seconds)}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("methods", nargs="*", default=["tfidf", *METHODS, "sbert-int8"])
parser.add_argument("--jobs", type=int, default=2)
parser.add_argument("--write", action="store_true", help=f"update {RESULTS.name}")
args = parser.parse_args()
warnings.simplefilter("ignore", SentembWarning)
texts, labels, *test = classification("banking77")
texts, _, labels, _ = train_test_split(
    texts, labels, train_size=3000, random_state=0, stratify=labels
)
rows = pd.read_csv(RESULTS, index_col="method").to_dict("index") if RESULTS.exists() else {}
for method in args.methods:
    rows[method] = measure(method, read_data(texts, labels), *test, args)
    show({method: rows[method]})
    if args.write:
        pd.DataFrame.from_dict(rows, orient="index").to_csv(RESULTS, index_label="method")
