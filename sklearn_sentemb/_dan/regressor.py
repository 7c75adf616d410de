"""The deep averaging network for numbers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin

from .._base.estimator import parameters
from .._base.heat_map import Explanation
from .._base.summary import Summary
from .._base.targets import read_numbers
from .._text.containers import take
from .._utils.arrays import Array, Undo
from .._utils.errors import NothingToLearn
from .base import DAN
from .branch import NUMBERS, Targets
from .explain import Explained
from .fitting import BranchEstimator


class BranchRegressor(RegressorMixin, BranchEstimator):
    """How the DAN and the hybrid learn numbers."""

    _stored = {"target_names": "_names_"}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from texts and their numbers.

        Parameters
        ----------
        X : iterable of str or of lists of tokens, or a pandas or polars frame
        y : array-like of shape (n_texts,) or (n_texts, n_outputs)
        sample_weight : array-like of shape (n_texts,), default=None
            A weight of 2 trains as two copies of a row do. Only the choice of frequent texts, and
            of the kinds and bins of a frame's columns, can differ.
        """
        with self._fitting(X) as undo:
            self._fit_rows(X, y, sample_weight, is_partial=False, undo=undo)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train further. The batch counts by its share of all the rows so far.

        New words are admitted, and the first rows set the scale of each target. A batch without
        any word or weight changes nothing.
        """
        with suppress(NothingToLearn), self._fitting(X, resume=True) as undo:
            self._fit_rows(X, y, sample_weight, is_partial=True, undo=undo)
        return self

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, is_partial: bool, undo: Undo) -> None:
        texts, weights = self._read_training_rows(X, sample_weight)
        rows = np.flatnonzero(weights)
        numbers, weights = read_numbers(y, len(texts))[rows], weights[rows]
        if not hasattr(self, "_model_"):
            self.n_outputs_ = numbers.shape[1]
            self._names_ = list(getattr(y, "columns", range(self.n_outputs_)))
            centres = numbers[0] + np.average(numbers - numbers[0], 0, weights)
            scales = np.zeros(self.n_outputs_)
        elif numbers.shape[1] == self.n_outputs_:
            centres, scales = self._model_.centres, self._model_.scales
        else:
            raise ValueError(f"y must keep {self.n_outputs_} columns between calls of partial_fit.")
        # A target's scale is 0, and its prediction constant, until it has varied.
        scales = np.where(scales, scales, _spreads(numbers - centres, weights))
        standardised = (numbers - centres) / np.where(scales, scales, 1)
        targets = Targets(NUMBERS, sparse.csr_array(standardised, dtype=np.float32), weights)
        y = numbers[:, 0] if self.n_outputs_ == 1 else numbers
        texts = take(texts, rows)
        trainer = self._learn(texts, y, targets, weights, is_partial, undo)
        self._summarise(texts, targets.matrix, trainer, np.asarray)
        self._model_.centres, self._model_.scales = centres, scales

    def predict(self, X: Any) -> Array:
        """Return a number for each text, or a row of them if there are several targets."""
        self._check_fitted()
        numbers = self._predict(X, self._model_.as_numbers)
        return numbers[:, 0] if self.n_outputs_ == 1 else numbers

    def training_summary(self) -> Summary | None:
        if summary := super().training_summary():
            variances = summary.variances * self._model_.scales**2
            return replace(
                summary, means=self._model_.as_numbers(summary.means), variances=variances
            )
        return None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@parameters
class DANRegressor(BranchRegressor, DAN):
    """Predict one number from a text, or several, with a deep averaging network and a linear path.

    The features are n-grams of words and of characters. The deep path (Iyyer et al., 2015) pools
    their vectors and passes them through ReLU layers. The linear path is a ridge regression. They
    are trained apart on standardised targets, so the scale of ``y`` does not matter, and are added
    with the factors that do best on held-out rows.

    Parameters
    ----------
    vectors : path, WordVectors, KeyedVectors, mapping, estimator or None, default=None
        Pretrained vectors, which the deep path starts from and a second linear path reads. An
        estimator that yields ``word_vectors_``, such as ``StaticEmbedder``, is cloned and fitted
        on the same texts, unless it is frozen. None learns everything from the rows.
    vector_size : int, default=32
        The size of the deep path's vectors. Used only without ``vectors``.
    hidden_layer_sizes : sequence of int, default=(100,)
        The units of each ReLU layer. ``transform`` gives the last one.
    word_dropout : float, default=0.5
        The probability of dropping each feature in a training step of the deep path. A text never
        loses all its features.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest run of words that is a feature.
    char_ngram_range : (int, int) or None, default=(2, 5)
        The shortest and longest run of a word's characters that is a feature, counting a space at
        either end. They see through typos and inflection. A deep path with ``vectors`` has none.
    linear_path : bool, default=True
        Add the linear paths. False uses only the deep network.
    freeze_vectors : bool, default=False
        Leave the vectors of ``vectors`` as they are.
    min_count : int or "auto", default="auto"
        Rarer words and n-grams are not learnt. "auto" is 1, plus 1 for each million tokens up to
        5, or more if the model would pass about 85 MB.
    epochs : int or "auto", default="auto"
        The deep path's passes over the rows. "auto" is 3, and up to 50 on few rows; without
        ``linear_path`` about 40,000 steps, in 5 to 50 epochs; 1 in ``partial_fit``.
    learning_rate : float, default=0.1
        The deep path's AdaGrad rate.
    early_stopping : bool, default=False
        Keep the deep path's epoch with the best validation loss, and stop after three worse ones.
    validation_fraction : float, default=0.1
        The share of the rows that ``early_stopping`` sets aside.
    tokenizer : "whitespace", "jieba", "wordpiece", Tokenizer, callable or None, default=None
        What cuts a text. None takes the settings that ``vectors`` were trained with, else a default
        ``Tokenizer``. With "wordpiece", ``to_onnx`` can export the model.
    normalize : bool, default=False
        Scale each row of ``transform`` to length 1.
    memory : path or joblib.Memory, default=None
        Keep the table that an estimator in ``vectors`` trains here, for other fits on the same
        texts.
    n_jobs : int, default=None
        Threads, also for training beside the calibration. The model does not depend on it.
    random_state : int, generator or None, default=None
        Seeds the first weights, the order of the texts, the dropout and the held-out rows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_outputs_ : int
    column_kinds_ : dict
        For a frame of several columns, each one's kind: "text", "category", "number", "date" or
        "id". Ids are left out.
    feature_names_in_ : ndarray
        The columns' names, if they have any.
    loss_curve_, validation_loss_curve_ : list of float
        The deep path's mean loss in each epoch.
    epochs_, min_count_ : int
    tokenizer_ : callable

    Examples
    --------
    >>> model = DANRegressor(random_state=0).fit(["a good film", "a bad film"], [5, 1])
    >>> good, bad = model.predict(["good", "bad"])
    >>> bool(good > 3 > bad)
    True
    """

    def _explanation(self, explained: Explained) -> Explanation:
        weights = (explained.weights * self._model_.scales).T
        return Explanation(explained.tokens, weights, self._names_, 0, explained.columns)


def _spreads(deviations: Array, weights: Array) -> Array:
    """Each column's root mean square. Dividing by the largest first keeps the squares in range."""
    largest = np.abs(deviations).max(axis=0)
    shares = deviations / np.where(largest, largest, 1)
    spreads: Array = largest * np.sqrt(np.average(shares**2, 0, weights))
    return spreads
