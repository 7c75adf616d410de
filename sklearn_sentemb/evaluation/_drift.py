"""Whether a batch of rows differs from those that a model was trained on, by more than chance."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._base.summary import Summary, largest_share, own_summary
from .._base.targets import class_numbers, label_list
from .._cluster.clusterer import FEWEST_TEXTS, TextClusterer
from .._dan.fitting import BranchEstimator
from .._features.frames import Layout, is_frame
from .._linear.ngrams import NgramVectorizer
from .._neighbors.copies import first_of_copies, number_copies
from .._text.containers import indexable, joined, read_texts, take
from .._utils.arrays import Array
from .._utils.errors import NeedsSetting, require
from .._utils.params import offering
from ..exceptions import SentembWarning
from . import _changes as changes
from ._printing import as_lines

UNFAMILIAR = 0.05  # Below this, in `score_samples`.
_LEVEL = 0.05
_FOR_TOPICS = 0.8  # Of that chance of a false alarm. Predictions and columns share the rest.
_FEWEST_ROWS = 20
_CLUSTER_COLUMNS = "size", "keywords", "example", "rows"


class DriftReport(NamedTuple):
    """How a batch of rows differs from a model's training rows. ``print`` shows it in words.

    Copies of a row count once. In each frame, the surest changes come first, and a ``p_value``
    under 0.05 marks one beyond chance, given how many were tested.

    Attributes
    ----------
    has_drifted : bool
        Whether ``p_value`` is under 0.05. So an unchanged batch has it in about 1 of 20 cases.
    p_value : float
        That of all the evidence together.
    n_rows : int
        The number of distinct rows.
    unfamiliar_share, expected_share : float
        The share of the rows whose ``score_samples`` is under 0.05, and what held-out rows lead one
        to expect. NaN if the model cannot tell.
    predictions : DataFrame
        Each class's or tag's ``expected`` and ``found`` share. For numbers, their means.
    words : DataFrame
        The same for the words that have become more frequent, in the first 300 characters.
    columns : DataFrame
        The same for each column's ``value`` that has grown most surely. Texts go by their length,
        numbers by their rank, and dates only by being filled. A last test, "(whole row)", is of the
        row that is repeated most.
    clusters : DataFrame
        The groups among the unfamiliar texts: their ``size``, ``keywords``, a typical ``example``,
        and the positions of their ``rows``. Every batch has some, with or without drift.
    """

    has_drifted: bool
    p_value: float
    n_rows: int
    unfamiliar_share: float
    expected_share: float
    predictions: Any
    words: Any
    columns: Any
    clusters: Any

    def __str__(self) -> str:
        verdict = "have changed" if self.has_drifted else "show no change"
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        parts = [f"The {self.n_rows:,} distinct rows {verdict} beyond chance ({p_value})."]
        if not np.isnan(self.unfamiliar_share):
            found, expected = f"{self.unfamiliar_share:.1%}", f"{self.expected_share:.1%}"
            parts[0] += f"\n{found} are unfamiliar, where {expected} are expected."
        if not self.has_drifted:
            return parts[0]
        tables = {
            "Predictions that have changed": self.predictions,
            "Words that have become more frequent": self.words,
            "Columns that have changed": self.columns,
        }
        shown = {
            title: table[table.p_value < _LEVEL].drop(columns="p_value")
            for title, table in tables.items()
        }
        shown["Groups among the unfamiliar texts"] = self.clusters.drop(columns="rows")
        parts += [f"{title}:\n{as_lines(table)}" for title, table in shown.items() if len(table)]
        return "\n\n".join(parts)


class Batch(NamedTuple):
    """What a model makes of some distinct rows."""

    positions: Array
    counts: Array  # Of each one's copies.
    rows: Any  # Texts, or a `Frame`.
    outputs: Array  # A column for each class, tag or number.
    familiarity: Array | None

    def summary(self) -> Summary:
        ones = np.ones(len(self.outputs))
        found = Summary.of(self.outputs, ones, largest_share(self.counts))
        return found.with_familiarity(self.familiarity, ones).with_inputs(self.rows)


def _judging_part(model: Any) -> Any:
    """The model itself, or the one inside it that answers for it."""
    for name in ("best_estimator_", "fast_"):
        if hasattr(model, name):
            return _judging_part(getattr(model, name))
    return _judging_part(model.estimator) if isinstance(model, FrozenEstimator) else model


def _summary_of(model: Any) -> Summary | None:
    """In a pipeline, the first step may know the columns, and the last the predictions."""
    if not isinstance(model, Pipeline):
        return own_summary(model)
    first, last = own_summary(model[0]), own_summary(model[-1])
    if not (first and last):
        return last
    return replace(last, columns=first.columns, words=first.words, layout=first.layout)


def _too_few(rows: Any, positions: Array, counts: Array) -> ValueError:
    message = (
        f"To tell drift from chance takes at least {_FEWEST_ROWS} distinct rows, but there are "
        f"{len(positions)}."
    )
    if counts.max(initial=0) > 1:
        text = changes.text_of_row(rows, positions[counts.argmax()])
        message += f" {counts.max():,} of the {counts.sum():,} rows are the same: {text:.60}"
    return ValueError(message)


def _read(model: Any, X: Any, layout: Layout | None) -> Batch:
    with warnings.catch_warnings(action="ignore", category=SentembWarning):  # The report says more.
        X = indexable(X)
        rows: Any = layout.read(X) if layout else _texts(X)
        copies = rows.copies() if layout else number_copies(rows)
        _, positions, counts = np.unique(copies, return_index=True, return_counts=True)
        if len(positions) < _FEWEST_ROWS:
            raise _too_few(rows, positions, counts)
        outputs = np.asarray(model.predict(X := take(X, positions)))
        familiarity = model.score_samples(X) if hasattr(model, "score_samples") else None
    if is_classifier(model) and outputs.ndim == 1:
        numbers = class_numbers(label_list(outputs), model.classes_)
        outputs = numbers[:, None] == np.arange(len(model.classes_))
    return Batch(positions, counts, take(rows, positions), outputs.reshape(len(X), -1), familiarity)


def _texts(X: Any) -> list[Any]:
    """A pair counts as one text."""
    if len(X) and isinstance(X, list) and isinstance(X[0], tuple):
        return [" ".join(map(str, row)) for row in X]
    return list(read_texts(X))


def _clusters(batch: Batch, embedder: Any) -> Any:
    unfamiliar = np.flatnonzero([] if batch.familiarity is None else batch.familiarity < UNFAMILIAR)
    texts = list(map(joined, take(batch.rows, unfamiliar)))
    positions, groups = batch.positions[unfamiliar], []
    if len(first_of_copies(texts)) >= FEWEST_TEXTS:
        found = TextClusterer(embedder, random_state=0).fit(texts)
        for number, words in enumerate(found.keywords_):
            rows, example = positions[found.labels_ == number], texts[found.exemplars_[number][0]]
            groups.append((len(rows), ", ".join(words), example, rows))
    elif texts:
        groups.append((len(texts), "", texts[0], positions))
    return require("pandas", "cli").DataFrame(groups, columns=_CLUSTER_COLUMNS)


def _report(model: Any, batch: Batch, known: Summary, embedder: Any) -> DriftReport:
    if is_classifier(model):
        predictions = changes.changed_shares(model.classes_, batch.outputs, known)
    else:
        predictions = changes.changed_means(batch.outputs, known)
    words, of_words = changes.grown_words(batch.rows, known)
    of_topics, found, expected = [of_words] if known.words else [], np.nan, np.nan
    if (scores := batch.familiarity) is not None and (usual := known.familiarity) is not None:
        of_topics.append(changes.familiarity_p_value(scores, usual, known.n_held_out))
        found, expected = (float(np.mean(one < UNFAMILIAR)) for one in (scores, usual))
    columns = changes.changed_columns(batch.rows, batch.counts, known)
    # A new topic shows a little in both, so Fisher's method adds them up.
    together = stats.combine_pvalues(np.maximum(of_topics or [1], 1e-300)).pvalue
    others = np.append(predictions.p_value, columns.p_value) * 2 / (1 - _FOR_TOPICS)
    p_value = float(min(1, together / _FOR_TOPICS, *others))
    tables = predictions, words, columns, _clusters(batch, embedder)
    return DriftReport(p_value < _LEVEL, p_value, len(batch.rows), found, expected, *tables)


def drift_report(model: Any, X: Any, *, reference: Any = None, embedder: Any = None) -> DriftReport:
    """Compare a batch of rows with a model's training rows, without any labels.

    It tests whether more texts are unfamiliar, and whether the predictions, the words or any
    column have changed. It also groups the unfamiliar texts, to show any new topics.

    Parameters
    ----------
    model : fitted classifier or regressor
        A DAN, a hybrid, a ``FewShotClassifier``, a ``CascadeClassifier`` or a pipeline that ends in
        ``CalibratedSVM``. These keep a summary of their training rows. Others need ``reference``.
    X : texts, or a frame
        At least 20 distinct rows. New topics show once they fill about a tenth of 1,000 rows.
    reference : texts or a frame, default=None
        Rows to compare with instead, which the model was not trained on, such as last month's.
    embedder : transformer of texts, default=None
        What groups the unfamiliar texts. None is ``NgramVectorizer()``, which needs no download.

    Returns
    -------
    DriftReport
    """
    require("pandas", "cli")
    offering("a classifier or a regressor", "predict").check(model, "model")
    if hasattr(model, "read_rows"):  # A `SavedModel`, which knows the user's columns.
        X, reference = (one if one is None else model.read_rows(one) for one in (X, reference))
        model = model.estimator
    check_is_fitted(model)
    known = _summary_of(model := _judging_part(model))
    if isinstance(model, Pipeline) and len(model) > 1 and isinstance(model[-1], BranchEstimator):
        X, reference = (one if one is None else model[:-1].transform(one) for one in (X, reference))
        known = _summary_of(model := model[-1])
    layout = known.layout if known else None
    if layout is None and is_frame(X):
        layout = Layout.of(X if reference is None else reference)
    if reference is not None:
        known = _read(model, reference, layout).summary()
    if known is None:
        raise NeedsSetting(
            f"This {type(model).__name__} keeps no summary of its training rows. Pass rows to "
            "compare with as reference=, such as held-out ones or last month's.",
            "reference",
        )
    embedder = NgramVectorizer() if embedder is None else embedder
    return _report(model, _read(model, X, layout), known, embedder)
