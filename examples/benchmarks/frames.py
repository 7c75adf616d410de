"""Frames of text and other columns: wine reviews, tables that are built here, and a large one."""

import argparse
import resource
from itertools import product

import numpy as np
import pandas as pd
from common import classification, show, table, timed
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from skrub import TableVectorizer, tabular_pipeline

from sklearn_sentemb import DANClassifier, DANRegressor, TextTargetEncoder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["wine", "built", "large"])
parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
arguments = parser.parse_args()


def wine():
    """R² x 100 of the points."""
    wines = table("wine_reviews")
    for name in ("price", "alcohol", "year"):
        wines[name] = pd.to_numeric(wines[name], errors="coerce")
    split = train_test_split(wines.drop(columns="points"), wines.points, random_state=0)

    def score(model, columns=slice(None)):
        X, test_X, y, test_y = split
        return 100 * model.fit(X[columns], y).score(test_X[columns], test_y)

    def encoded(seed):
        encoder = TextTargetEncoder(random_state=seed), ["title", "description"]
        columns = make_column_transformer(encoder, remainder=TableVectorizer())
        return make_pipeline(columns, HistGradientBoostingRegressor(random_state=seed))

    def in_skrub(seed):
        columns = TableVectorizer(high_cardinality=TextTargetEncoder(random_state=seed))
        return make_pipeline(columns, HistGradientBoostingRegressor(random_state=seed))

    scores = [
        {
            "the DAN on the frame": score(DANRegressor(random_state=seed)),
            "on the description": score(DANRegressor(random_state=seed), "description"),
            "TextTargetEncoder": score(encoded(seed)),
            "as high_cardinality": score(in_skrub(seed)),
            "tabular_pipeline": score(tabular_pipeline("regressor")),
        }
        for seed in arguments.seeds
    ]
    print(pd.DataFrame(scores).mean().round(2))


def tickets(n_rows, seed, is_linear):
    """The label follows a review's sentiment, two categories and two numbers, with noise."""
    texts, labels, *_ = classification("mr")
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(texts))[:n_rows]
    channel, shop = rng.integers(4, size=n_rows), rng.integers(60, size=n_rows)
    age, amount = rng.normal(size=(2, n_rows))
    score = 3 * (labels[rows] == labels[0]) - 1.5 + rng.logistic(size=n_rows) / 2
    score += channel - 1.5 + rng.normal(size=60)[shop] - amount
    score += age if is_linear else 2 * (abs(age) > 0.7) - 1
    columns = {"channel": np.array(["mail", "chat", "phone", "web"])[channel]}
    columns |= {"shop": [f"shop {one}" for one in shop], "age": 40 + 10 * age, "amount": amount}
    return pd.DataFrame({"body": [texts[row] for row in rows], **columns}), score > 0


def built():
    """Beside TF-IDF, one-hot and standardised columns in a tuned logistic regression."""
    columns = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), "body"),
        (OneHotEncoder(handle_unknown="ignore"), ["channel", "shop"]),
        (StandardScaler(), ["age", "amount"]),
    )
    linear = LogisticRegressionCV(Cs=[1, 10, 100], cv=3, max_iter=500, scoring="accuracy")
    models = {"DAN": DANClassifier(random_state=0), "linear": make_pipeline(columns, linear)}
    rows = {}
    for n_rows, is_linear in product((300, 1500, 4900), (True, False)):
        scores = []
        for X, y in (tickets(n_rows + 3000, seed, is_linear) for seed in arguments.seeds):
            fitted = {name: one.fit(X[:n_rows], y[:n_rows]) for name, one in models.items()}
            scores.append({k: 100 * one.score(X[n_rows:], y[n_rows:]) for k, one in fitted.items()})
        rows[f"{n_rows} rows, linear: {is_linear}"] = pd.DataFrame(scores).mean()
    show(rows)


def large(n_rows=10**6):
    """Two text columns, nine of categories, eight of numbers and one of ids."""
    texts, labels, *_ = classification("mr")
    titles, rng = classification("trec")[0], np.random.default_rng(0)
    rows, columns = rng.integers(len(texts), size=n_rows), {"id": np.arange(n_rows)}
    columns["body"] = [f"{texts[row]} {number}" for number, row in enumerate(rows)]
    columns["title"] = rng.choice(np.array(titles, object), n_rows)
    for number in range(9):
        names = np.array([f"c{one}" for one in range(3 ** (number + 1))], object)
        columns[f"category {number}"] = rng.choice(names, n_rows)
    frame = pd.DataFrame(columns | {f"number {one}": rng.normal(size=n_rows) for one in range(8)})
    del columns
    y = (labels[rows] == labels[0]) + frame["number 0"] > 0.5
    seconds, model = timed(DANClassifier(random_state=0).fit, frame, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{seconds:.0f} s, {peak:.2f} GB, accuracy {model.score(frame[:9999], y[:9999]):.3f}")


globals()[arguments.job]()
