"""A column of text as a few scores, for boosted trees or any other model."""

from dataclasses import KW_ONLY
from datetime import timedelta
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone, is_classifier, is_regressor

from .._base.classifier import probabilities_by
from .._base.estimator import Estimator, parameters
from .._base.folds import cross_fit, draw_folds
from .._base.targets import has_times, is_tag_matrix, label_list, read_weights, target_rows
from .._base.task import as_number, infer_task, read_spelled_numbers
from .._dan.classifier import DANClassifier
from .._dan.fitting import BranchEstimator
from .._dan.regressor import DANRegressor
from .._features.frames import Layout, is_frame
from .._neighbors.copies import number_copies
from .._text.containers import as_rows, number_distinct, read_texts, read_training_texts, take
from .._utils.arrays import Array, Seed
from .._utils.errors import NeedsSetting
from .._utils.params import NONE, generator, integer, offering, seeded_copy
from .parts import DAN_PARAMETERS, fit_weighted, main_texts

_MOST_DATES = 10


def _has_amounts(values: list[Any]) -> bool:
    """Whole numbers that could be either are amounts, unless they number classes from 0 or 1."""
    try:
        return infer_task(values, has_pairs=False) == "regression"
    except NeedsSetting:
        if is_tag_matrix(values):
            return True
        if None in (numbers := set(map(as_number, read_spelled_numbers(values)))):
            return False
        return all(numbers != set(range(first, first + len(numbers))) for first in (0, 1))


def _seconds(y: Any, values: list[Any]) -> list[float] | None:
    """Durations as amounts, and dates too if there are too many to be classes."""
    values = label_list(np.asarray(y)) if has_times(y) else values
    if all(isinstance(value, timedelta | np.timedelta64) for value in values):
        return list(np.array(values, "m8[us]") / np.timedelta64(1, "s"))
    if has_times(y) and len(set(values)) > _MOST_DATES:
        return list((np.array(values) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return None


@parameters
class TextTargetEncoder(TransformerMixin, Estimator):
    """Turn a column of text into a text model's predictions, as features for another model.

    As in scikit-learn's ``TargetEncoder``, ``fit_transform`` gives each row the scores of a model
    that has not seen it, so that the next model does not overrate them. It therefore differs from
    ``fit(X, y).transform(X)``. Rare copies of a text stay in one fold, and a frequent text is
    spread over the folds like a category. Several columns, such as a subject and a body, go to the
    estimator together, as a frame.

    Parameters
    ----------
    estimator : regressor, or classifier with ``predict_proba``, default=None
        A model of texts. None is a ``DANClassifier`` for labels or tags, and a ``DANRegressor`` for
        amounts. More than ten distinct whole numbers are amounts, unless they count up from 0 or 1.
        Durations, and more than ten distinct dates, are amounts in seconds. A dict sets
        parameters of that DAN.
    cv : int, default=5
        The number of folds in ``fit_transform``.
    random_state : int, generator or None, default=None
        Seeds the folds, and the estimator unless it has a seed of its own.

    Attributes
    ----------
    estimator_ : estimator
        Fitted on all rows. ``transform`` gives its predicted numbers or its probabilities: one for
        each tag or class, or of two classes only the second's.

    Examples
    --------
    >>> texts = [f"{word} wine {n}" for n in range(20) for word in ("superb", "sour")]
    >>> TextTargetEncoder(random_state=0).fit_transform(texts, [92.5, 81.0] * 20).shape
    (40, 1)
    """

    _rules = {
        "estimator": NONE | offering("an estimator", "predict") | DAN_PARAMETERS,
        "cv": integer(2),
    }
    _default_parts = {"estimator": dict}
    _stored = {"has_tags": "_has_tags_", "suffixes": "_suffixes_"}

    estimator: Any = None
    _: KW_ONLY
    cv: int = 5
    random_state: Seed = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the estimator on all rows. Only ``fit_transform`` needs ``groups``."""
        with self._fitting(X):
            self._fit(X, y, sample_weight, generator(self.random_state))
        return self

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, rng: np.random.Generator
    ) -> tuple[Any, list[Any], Array | None]:
        """Return the texts, their targets and their weights."""
        texts, values = X if is_frame(X) else list(read_training_texts(X)), target_rows(y)
        if isinstance(estimator := self._part("estimator"), dict):
            seconds = _seconds(y, values)
            kind = DANRegressor if seconds or _has_amounts(values) else DANClassifier
            estimator, values = kind().set_params(**estimator), seconds or values
        weights = None if sample_weight is None else read_weights(sample_weight, len(texts))
        estimator = seeded_copy(estimator, "estimator", rng)
        self.estimator_ = fit_weighted(estimator, texts, values, weights)
        self._has_tags_ = is_tag_matrix(values) and is_classifier(estimator)
        if is_tag_matrix(values):
            names = list(getattr(y, "columns", range(len(values[0]))))
        elif is_regressor(estimator):
            names = ["prediction"]
        elif len(names := label_list(self.estimator_.classes_)) == 2:
            names = names[1:]
        self._suffixes_ = list(map(str, names))
        return texts, values, weights

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Array:
        """Fit, and return each row's scores from a model of the other folds.

        Rows that share a value in ``groups``, such as an author, stay in one fold.
        """
        with self._fitting(X):
            rng = generator(self.random_state)
            texts, values, weights = self._fit(X, y, sample_weight, rng)
            if groups is not None and len(groups := np.asarray(as_rows(groups))) != len(texts):
                raise ValueError(f"There are {len(texts)} rows in X, but {len(groups)} in groups.")
            has_classes = is_classifier(self.estimator_) and not self._has_tags_
            targets = number_distinct(map(repr, values))[1]
            main = main_texts(texts)
            folds = draw_folds(
                targets * has_classes, number_copies(main), rng, self.cv, texts=main, groups=groups
            )

            if is_frame(X) and isinstance(self.estimator_, BranchEstimator):
                # A fold's rows alone may not show how a column is written.
                texts = Layout.of(X, weights).read(X, weights)

            def fit_and_score(train: Array, test: Array) -> Array:
                train = train if weights is None else train[weights[train] > 0]
                if is_classifier(self.estimator_) and not np.ptp(targets[train]):
                    return self._scores_of_one_label(values[train[0]], len(test))
                some = take(texts, train), take(values, train)
                of_train = None if weights is None else weights[train]
                model = fit_weighted(clone(self.estimator_), *some, of_train)
                return self._scores(model, take(texts, test))

            scores = np.empty((len(texts), len(self._suffixes_)), np.float32)
            scores[np.concatenate(folds)] = np.vstack(cross_fit(fit_and_score, folds, len(texts)))
        return scores

    def _scores_of_one_label(self, value: Any, n_rows: int) -> Array:
        """No classifier can be fitted where all of a fold's training rows agree."""
        if not self._has_tags_:
            value = [one == value for one in label_list(self.estimator_.classes_)]
        return np.tile(value[-len(self._suffixes_) :], (n_rows, 1))

    def _scores(self, model: Any, texts: Any) -> Array:
        if is_regressor(model):
            return np.reshape(model.predict(texts), (len(texts), len(self._suffixes_)))
        found = probabilities_by(model, texts, self.estimator_.classes_, self._has_tags_)
        return found[:, -len(self._suffixes_) :]

    def transform(self, X: Any) -> Array:
        """Return a float32 array with the scores of each text."""
        self._check_fitted()
        texts = X if is_frame(X) else list(read_texts(X))
        return self._scores(self.estimator_, texts).astype(np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the input's column, and by their class, tag or target."""
        self._check_fitted()
        width = getattr(self.estimator_, "n_features_in_", 1)
        prefix = self._output_prefix(input_features, width) or "text_"
        return np.array([prefix + suffix for suffix in self._suffixes_], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
