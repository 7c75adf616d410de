"""A column of text as a few scores, for boosted trees or any other model."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone, is_classifier, is_regressor

from .._base.classifier import probabilities_by
from .._base.estimator import Estimator, parameters
from .._base.targets import is_tag_matrix, label_list, read_weights, target_rows
from .._base.task import as_number, infer_task
from .._dan.classifier import DANClassifier
from .._dan.regressor import DANRegressor
from .._features.frames import Layout, is_frame
from .._similarity.copies import number_copies
from .._similarity.folds import split_keeping_copies
from .._text.containers import as_rows, read_texts, read_training_texts, take
from .._utils.arrays import Array, Seed
from .._utils.errors import NeedsSetting
from .._utils.params import NONE, generator, integer, offering, seeded_copy


def _has_amounts(values: list[Any]) -> bool:
    """Whole numbers that could be either are amounts, unless they number classes from 0 or 1."""
    try:
        return infer_task(values, has_pairs=False) == "regression"
    except NeedsSetting:
        if None in (numbers := set(map(as_number, values))):
            return False
        return all(numbers != set(range(first, first + len(numbers))) for first in (0, 1))


@parameters
class TextTargetEncoder(TransformerMixin, Estimator):
    """Turn a column of text into a text model's predictions, as features for another model.

    As in scikit-learn's ``TargetEncoder``, ``fit_transform`` gives each row the scores of a model
    that has not seen it, so that the next model does not overrate them. It therefore differs from
    ``fit(X, y).transform(X)``. Copies of a text stay in one fold. Several columns, such as a
    subject and a body, go to the estimator together, as a frame.

    Parameters
    ----------
    estimator : regressor, or classifier with ``predict_proba``, default=None
        A model of texts. None is a ``DANClassifier`` for labels or tags, and a ``DANRegressor`` for
        amounts. More than ten distinct whole numbers are amounts, unless they count up from 0 or 1.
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

    _rules = {"estimator": NONE | offering("an estimator", "predict"), "cv": integer(2)}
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
    ) -> tuple[Any, list[Any], dict[str, Array]]:
        """Return the texts, their targets, and what else `fit` takes for each row."""
        texts, values = X if is_frame(X) else list(read_training_texts(X)), target_rows(y)
        estimator = self.estimator
        if estimator is None:
            estimator = DANRegressor() if _has_amounts(values) else DANClassifier()
        extra = (
            {}
            if sample_weight is None
            else {"sample_weight": read_weights(sample_weight, len(texts))}
        )
        self.estimator_ = seeded_copy(estimator, "estimator", rng).fit(texts, values, **extra)
        self._has_tags_ = is_tag_matrix(values) and is_classifier(estimator)
        if is_tag_matrix(values):
            names = list(getattr(y, "columns", range(len(values[0]))))
        else:
            names = (
                ["prediction"] if is_regressor(estimator) else label_list(self.estimator_.classes_)
            )
            names = names[1:] if len(names) == 2 else names
        self._suffixes_ = list(map(str, names))
        return texts, values, extra

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Array:
        """Fit, and return each row's scores from a model of the other folds.

        Rows that share a value in ``groups``, such as an author, stay in one fold.
        """
        with self._fitting(X):
            texts, values, extra = self._fit(
                X, y, sample_weight, rng := generator(self.random_state)
            )
            if groups is not None and len(groups := np.asarray(as_rows(groups))) != len(texts):
                raise ValueError(f"There are {len(texts)} rows in X, but {len(groups)} in groups.")
            has_classes = is_classifier(self.estimator_) and not self._has_tags_
            targets = np.array(list(map(repr, values)) if has_classes else values)
            joined = list(Layout.of(X).read(X)) if is_frame(X) else texts
            copies, seed = number_copies(joined), int(rng.integers(2**31))
            scores = np.empty((len(texts), len(self._suffixes_)), np.float32)
            for train, test in split_keeping_copies(
                self.cv, targets, has_classes, copies, groups, seed
            ):
                weights = {name: column[train] for name, column in extra.items()}
                model = clone(self.estimator_).fit(
                    take(texts, train), take(values, train), **weights
                )
                scores[test] = self._scores(model, take(texts, test))
        return scores

    def _scores(self, model: Any, texts: Any) -> Array:
        if is_regressor(model):
            return np.reshape(model.predict(texts), (len(texts), len(self._suffixes_)))
        found = probabilities_by(model, texts, self.estimator_.classes_, self._has_tags_)
        return found[:, -len(self._suffixes_) :]

    def transform(self, X: Any) -> Array:
        """Return a float32 array with the scores of each text."""
        self._check_fitted()
        return self._scores(self.estimator_, X if is_frame(X) else list(read_texts(X))).astype(
            np.float32
        )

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
