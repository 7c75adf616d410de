"""Where a model goes wrong on held-out rows, and which of their labels look wrong themselves."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from .._base.classifier import confidence_of, probabilities_by, probabilities_of
from .._text.containers import take
from .._utils.arrays import Array
from .._utils.errors import require
from ._data import Data

_OUTLIER = 4.5  # In median errors. Of normal errors, that is three standard deviations.


class ErrorAnalysis(NamedTuple):
    """Three pandas frames on a model's predictions for rows that it never saw.

    Attributes
    ----------
    classes : DataFrame
        Each class's or tag's ``precision``, ``recall`` and number of ``rows``. Empty for numbers.
    confusions : DataFrame
        Each ``label`` with the ``prediction`` that was made instead, and in how many ``rows``.
        The commonest come first. Empty for numbers.
    suspects : DataFrame
        The rows whose ``label`` differs from the ``prediction``, indexed by their position, the
        likeliest wrong labels first. ``label_probability`` is what the model gave the label. For
        numbers, it has the ``error`` instead, and only the rows whose error is an outlier.
    """

    classes: Any
    confusions: Any
    suspects: Any


class Predictions(NamedTuple):
    rows: Array
    predicted: Array
    # The higher, the better the label fits: its probability, or for numbers minus the error.
    agreement: Array


def _probabilities(model: Any, X: list[Any], chosen: Array, has_tags: bool) -> Array:
    """The best that a user's own model can give."""
    if hasattr(model, "predict_proba"):
        return probabilities_by(model, X, model.classes_, has_tags)
    if not hasattr(model, "decision_function"):
        return chosen.astype(float)
    margins = model.decision_function(X)
    return probabilities_of(np.c_[0 * margins, margins] if margins.ndim == 1 else margins, has_tags)


def _minus_errors(y: Array, predicted: Array) -> Array:
    return np.asarray(-abs(predicted - y).reshape(len(y), -1).sum(axis=1))


def predict_rows(model: Any, data: Data, rows: Array) -> Predictions:
    X, y, has_tags = data.rows(rows), data.y[rows], data.task == "multilabel"
    predicted = np.asarray(model.predict(X))
    if data.task == "regression":
        return Predictions(rows, predicted, _minus_errors(y, predicted))
    chosen, given = (one if has_tags else one[:, None] == model.classes_ for one in (predicted, y))
    found = _probabilities(model, X, chosen, has_tags)
    return Predictions(rows, predicted, confidence_of(found, given, has_tags))


def _readable(data: Data, y: Array) -> list[Any]:
    if data.tags is None:
        return list(y.tolist())
    names = np.array(list(map(str, data.tags)))
    return [", ".join(names[row > 0]) for row in y]


def errors_of(y: Array, predicted: Array, task: str, tags: list[Any] | None) -> ErrorAnalysis:
    """From the predictions alone. The suspects have no texts, and only for numbers an order."""
    rows, data = np.arange(len(y)), Data([""] * len(y), [], 1, y, task, tags)
    agreement = _minus_errors(y, predicted) if task == "regression" else np.zeros(len(y))
    return analyse_errors([Predictions(rows, predicted, agreement)], data, rows)


def analyse_errors(by_fold: list[Predictions], data: Data, positions: Array) -> ErrorAnalysis:
    """`positions` says where each of the data's rows stood among the user's."""
    pandas = require("pandas", "cli")
    rows, predicted, agreement = map(np.concatenate, zip(*by_fold, strict=True))
    y = data.y[rows]
    columns = {"label": _readable(data, y), "prediction": _readable(data, predicted)}
    frame = pandas.DataFrame({"text": take(data.X, rows), **columns}, positions[rows])
    if data.task == "regression":
        frame["error"] = -agreement
    else:
        frame["label_probability"] = agreement
    frame = frame.iloc[np.argsort(agreement, kind="stable")].rename_axis("row")
    suspects = frame[(frame.label != frame.prediction) & ~frame.index.duplicated()]
    if data.task == "regression":
        suspects = suspects[suspects.error > _OUTLIER * frame.error.median()]
        return ErrorAnalysis(pandas.DataFrame(), pandas.DataFrame(), suspects)
    names = data.tags or list(dict.fromkeys(sorted(data.y.tolist(), key=str)))
    if not data.tags:  # By number, since scikit-learn takes only some types of label.
        y, predicted = (pandas.Index(names).get_indexer(one.tolist()) for one in (y, predicted))
    precision, recall, _, counts = precision_recall_fscore_support(
        y, predicted, labels=range(len(names)), zero_division=0
    )
    scores = {"precision": precision, "recall": recall, "rows": counts.astype(int)}
    confusions = suspects.groupby(["label", "prediction"], sort=False).size().rename("rows")
    return ErrorAnalysis(
        pandas.DataFrame(scores, pandas.Index(names, name="label")),
        confusions.sort_values(ascending=False, kind="stable").reset_index(),
        suspects,
    )
