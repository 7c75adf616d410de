"""The points of wine reviews, from their title, description and other columns. R² x 100."""

import numpy as np
import pandas as pd
from common import show, table
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from skrub import TableVectorizer, tabular_pipeline

from sklearn_sentemb import TextTargetEncoder

wines = table("wine_reviews")
for name in ("price", "alcohol", "year"):
    wines[name] = pd.to_numeric(wines[name], errors="coerce")
X, test_X, y, test_y = train_test_split(wines.drop(columns="points"), wines.points, random_state=0)


def encoded(seed):
    columns = TableVectorizer(high_cardinality=TextTargetEncoder(random_state=seed))
    return make_pipeline(columns, HistGradientBoostingRegressor(random_state=seed))


methods = {"skrub's tabular_pipeline": lambda seed: tabular_pipeline("regressor"), "ours": encoded}
show(
    {
        name: {
            "R²": 100 * np.mean([new(seed).fit(X, y).score(test_X, test_y) for seed in range(3)])
        }
        for name, new in methods.items()
    }
)
