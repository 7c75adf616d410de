"""Turn what `fit` was given into the examples of a fine-tuning objective."""

from typing import Any

import numpy as np

from .._base.targets import class_numbers, classes_of, read_labels, read_scores
from .._utils.arrays import Array
from .._utils.errors import warn
from ..exceptions import UnusedRowsWarning
from .objectives import (
    Centroids,
    Classification,
    Contrastive,
    Head,
    Objective,
    Regression,
    Triplets,
)

_TAKES = {
    "classification": "pairs or single texts, with labels in y",
    "regression": "pairs with scores in y, or single texts with labels",
    "triplet": "triplets (anchor, positive, negative), or single texts with labels in y",
    "contrastive": "pairs, triplets, or single texts with labels in y",
}


def triplets_from_labels(targets: Array, rng: np.random.Generator) -> Array:
    """Each row, another of its class (itself, if it is alone), and one of another class."""
    order = rng.permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    counts = np.bincount(targets)
    sizes, starts = counts[targets[order]], (counts.cumsum() - counts)[targets[order]]
    positives = starts + (np.arange(len(order)) - starts + 1) % sizes
    negatives = (starts + sizes + rng.integers(len(order) - sizes)) % len(order)
    return np.column_stack([order, order[positives], order[negatives]])


def _unit_scores(y: Any, n_rows: int, y_range: Any) -> Array:
    scores = read_scores(y)
    if len(scores) != n_rows:
        raise ValueError(f"There are {n_rows} pairs, but y has {len(scores)} values.")
    low, high = (scores.min(), scores.max()) if y_range is None else y_range
    if low == high:
        raise ValueError(f"Every score is {low:g}, so their scale is unknown. Set y_range.")
    if scores.min() < low or scores.max() > high:
        raise ValueError(
            f"y runs from {scores.min():g} to {scores.max():g}, beyond y_range={y_range}."
        )
    return np.asarray((scores - low) / (high - low))


def make_objective(
    estimator: Any, encoder: Any, sentences: Any, columns: Array, y: Any, rng: np.random.Generator
) -> Objective:
    """`columns` numbers the distinct texts of each row."""
    name, (n_rows, width) = estimator.objective, columns.shape
    widths = {"triplet": (1, 3), "contrastive": (1, 2, 3)}.get(name, (1, 2))
    needs_y = width == 1 or name in ("classification", "regression")
    if width not in widths or (needs_y and y is None):
        given = f"{width} texts in a row" + (", and y is None" if y is None else "")
        raise ValueError(f"objective={name!r} takes {_TAKES[name]}. X has {given}.")
    scores = None
    if name == "classification" or width == 1:
        labels = read_labels(y, n_rows)
        targets = class_numbers(labels, classes := classes_of(labels))
        if name == "classification":
            features = list(estimator.pair_features) if width == 2 else []
            head = Head(encoder.model.get_embedding_dimension(), len(classes), features)
            return Classification(encoder, sentences, columns, head, targets)
        if name == "contrastive":
            return Centroids(encoder, sentences, columns, targets)
        columns = columns[triplets_from_labels(targets, rng), 0]
        if name == "regression":
            columns = np.vstack([columns[:, [0, 1]], columns[:, [0, 2]]])
            scores = np.repeat([1.0, 0.0], n_rows)
    elif width == 2 and y is not None:
        scores = _unit_scores(y, n_rows, estimator.y_range)
    if name == "triplet":
        return Triplets(encoder, sentences, columns)
    if name == "regression" and scores is not None:
        return Regression(encoder, sentences, columns, scores)
    if scores is not None:
        if not (alike := scores > 0.5).any():
            raise ValueError(
                'objective="contrastive" needs pairs scored above the middle of y_range.'
            )
        if not alike.all():
            warn(
                f'objective="contrastive" learns from alike pairs, so the {np.sum(~alike)} of '
                f'{n_rows} in the lower half of the scores are not used; "regression" uses all.',
                UnusedRowsWarning,
            )
        columns = columns[alike]
    return Contrastive(encoder, sentences, columns, np.arange(len(sentences.lengths)))
