"""A saved classifier's probabilities, also if it is an SVM, which has only margins."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import clone

from .._utils.typing import Array
from ..evaluation._data import read_data
from ..evaluation._folds import make_folds


def _from_margins(margins: Array, scale: float, shift: float, has_tags: bool) -> Array:
    """No shift changes which class wins. Tags need one, since their margins favour recall."""
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    return np.asarray(expit(scale * margins + shift) if has_tags else softmax(scale * margins, 1))


def calibrate(model: Any, X: list[Any], y: list[Any], task: str, seed: int) -> None:
    """Learn `margin_line_`, from margins to log-odds, by a copy of the model on held-out rows."""
    if task == "regression" or hasattr(model, "predict_proba"):
        return
    has_tags = task == "multilabel"
    with suppress(ValueError):  # With too few rows to hold some out, the model only predicts.
        data = read_data(X, y, task)
        train, test = make_folds(5, data, None, seed)[0]
        copy = clone(model).fit(data.rows(train), data.y[train])
        margins = copy.decision_function(data.rows(test))
        truth = data.y[test] if has_tags else data.y[test, None] == copy.classes_

        def loss(line: Array) -> float:
            found = _from_margins(margins, line[0], line[1], has_tags)
            likelihoods = np.where(truth, found, 1 - found) if has_tags else found[truth]
            # The penalty keeps a few rows, all of them right, from promising certainty.
            return float(-np.log(likelihoods + 1e-12).sum() + 0.05 * line @ line)

        model.margin_line_ = minimize(loss, [1, 0], bounds=[(0.01, None), (None, None)]).x.tolist()


def probabilities(model: Any, X: list[Any]) -> Array:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    if not hasattr(model, "margin_line_"):
        raise ValueError(
            "The model gives no probabilities. Those that sentemb compare --save now writes do, "
            "for labels and tags."
        )
    scale, shift = model.margin_line_
    return _from_margins(model.decision_function(X), scale, shift, hasattr(model, "tags_"))
