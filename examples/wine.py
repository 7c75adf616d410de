"""
A data frame of wine reviews
=============================

How do I learn from a title, a description, categories and numbers together? This predicts the
points of 5,141 reviews from the repository zaratsian/Datasets. They state no licence, so they are
not included: the example reads ``tables/wine_reviews.tsv.gz`` in the folder ``SENTEMB_DATA``.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from sklearn_sentemb import DANRegressor, TextTargetEncoder

path = Path(os.environ["SENTEMB_DATA"], "tables/wine_reviews.tsv.gz")
wines = pd.read_csv(path, sep="\t", quoting=3)
X, test_X, y, test_y = train_test_split(wines.drop(columns="points"), wines.points, random_state=0)

whole = DANRegressor(random_state=0).fit(X, y)
print(whole.column_kinds_)
titles = DANRegressor(random_state=0).fit(X.title, y)
columns = make_column_transformer(
    (TextTargetEncoder(random_state=0), ["title", "description"]),
    (TargetEncoder(target_type="continuous"), ["varietal", "location"]),
    remainder="passthrough",
)
trees = make_pipeline(columns, HistGradientBoostingRegressor(random_state=0)).fit(X, y)
r2 = {
    "the titles alone": titles.score(test_X.title, test_y),
    "boosted trees on encoded texts": trees.score(test_X, test_y),
    "the whole frame": whole.score(test_X, test_y),
}
print(pd.Series(r2).round(3))

points = whole.explain(test_X[:200]).to_frame()[0].groupby(["column", "text"]).sum()
points.groupby("column").std().sort_values().plot.barh(xlabel="typical effect, in points")
plt.tight_layout()
plt.show()
