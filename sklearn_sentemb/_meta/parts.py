"""What an estimator needs to fit and to cross-fit the user's estimators that are its parts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from .._text.containers import as_rows
from .._utils.arrays import Array
from .._utils.params import NONE, instance, offering

CLASSIFIER = NONE | offering("a classifier with predict_proba", "predict_proba")
DAN_PARAMETERS = instance("a dict of the default DAN's parameters", dict)


def part_has(parameter: str, method: str) -> Callable[[Any], bool]:
    """Whether the classifier in a parameter has a method. None or a dict stands for a DAN."""

    def check(model: Any) -> bool:
        part = getattr(model, f"{parameter}_", getattr(model, parameter))
        return part is None or isinstance(part, dict) or hasattr(part, method)

    return check


def fit_weighted(model: Any, X: Any, y: Any, weights: Array | None) -> Any:
    """A pipeline's weights go to its last step, unless metadata routing says where they go."""
    name, step = "", model
    while isinstance(step, Pipeline) and not get_config()["enable_metadata_routing"]:
        last, step = step.steps[-1]
        name += f"{last}__"
    return model.fit(X, y, **({} if weights is None else {f"{name}sample_weight": weights}))


def main_texts(X: Any) -> list[str]:
    """The text by which each row is a copy of another. Of several columns, that is the longest."""
    rows = as_rows(X)
    if not isinstance(rows[0], tuple):
        return list(map(str, rows))
    columns = list(zip(*rows, strict=True))
    sizes = [sum(len(cell) for cell in column if isinstance(cell, str)) for column in columns]
    return list(map(str, columns[np.argmax(sizes)] if any(sizes) else rows))
