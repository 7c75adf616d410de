"""A frame of several columns as features for a linear model."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import normalize
from sklearn.utils import get_tags

from .._base.embedder import numbered
from .._base.estimator import parameters
from .._base.summary import Summarised, Summary
from .._features.cells import is_empty
from .._features.frames import Frame, Layout, is_frame, join
from .._features.hashes import HashIndex
from .._stored.state import Field
from .._text.containers import Text
from .._utils.arrays import Array
from .._utils.params import NONE, offering, unfitted_copy
from .ngrams import NgramVectorizer

# If more of a column's texts are empty, a model learns what that means, and none is imputed.
_SELDOM = 0.05
_STAND_IN_SIZE = 1000


def _stand_in(block: sparse.csr_array) -> list[Array]:
    """The indices and values of a sparse row that is imputed for an empty text.

    It approximates the mean row, which would be dense, by systematic sampling of its entries.
    """
    mean = np.ravel(block.sum(axis=0)).astype(float) / block.shape[0]
    if np.count_nonzero(mean) > _STAND_IN_SIZE:
        step = abs(mean).sum() / _STAND_IN_SIZE
        mean = np.sign(mean) * step * np.diff(np.round(abs(mean).cumsum() / step), prepend=0)
    return [places := np.flatnonzero(mean).astype(np.int32), mean[places].astype(np.float32)]


def _filled(block: sparse.csr_array, texts: list[Text], stand_in: list[Array]) -> sparse.csr_array:
    """Impute empty texts. A row of zeros would mean a text that lacks all the usual words."""
    places, values = stand_in
    if not len(places) or not (is_blank := np.fromiter(map(is_empty, texts), bool)).any():
        return block
    row = sparse.csr_array(
        (values, places, np.array([0, len(places)], np.int32)), (1, block.shape[1])
    )
    rows = np.where(is_blank, len(texts), np.arange(len(texts)))
    return sparse.vstack([block, row], format="csr")[rows]


def _fit_transform(embedder: Any, texts: list[Text], y: Any) -> Any:
    if isinstance(embedder, FrozenEstimator):
        return embedder.transform(texts)
    return embedder.fit_transform(texts, y)


@parameters
class FrameVectorizer(TransformerMixin, Summarised):
    """Turn a frame of texts, categories, numbers and dates into features for a linear model.

    It tells the columns apart as the DAN does, and gives the cells the same features.
    ``compare`` uses it on frames.

    Parameters
    ----------
    embedder : transformer of texts, default=None
        None is ``NgramVectorizer()``. A clone is fitted on each text column, unless it is frozen.
        Its rows are scaled to length 1, unless it learns from ``y``, as ``TextTargetEncoder`` does.

    Attributes
    ----------
    embedders_ : list of transformer
        One for each text column, that of the longest texts first.
    column_kinds_ : dict
        For each column, "text", "category", "number", "date" or "id". Ids are left out.
    feature_names_in_ : ndarray

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"body": ["my card is lost", "a late refund"], "amount": [0, 12.5]})
    >>> FrameVectorizer().fit(frame).column_kinds_
    {'body': 'text', 'amount': 'number'}
    """

    _rules = {"embedder": NONE | offering("a transformer", "transform")}
    _default_parts = {"embedder": NgramVectorizer}
    _stored = {
        "layout": Field("_layout_", Layout.to_state, Layout.from_state),
        "cells": Field("_cells_", lambda index: index.hashes, HashIndex),
        "stand_ins": "_stand_ins_",
        "width": "_width_",
    }

    embedder: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a pandas or polars frame. ``y`` goes to the embedder."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_array:
        """Fit, and return what the embedder's ``fit_transform`` gives, beside the other columns."""
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any) -> sparse.csr_array:
        """`fit` cannot call `fit_transform`, which scikit-learn wraps to give frames."""
        with self._fitting(X), config_context(transform_output="default"):
            if not is_frame(X):
                raise ValueError("Expected a pandas or polars frame of several columns.")
            self._layout_ = Layout.of(X)
            self.column_kinds_, frame = self._layout_.kinds, self._layout_.read(X)
            hashes = [batch.hashes for batch in frame.cell_batches()]
            self._cells_ = HashIndex(np.sort(np.concatenate(hashes)) if hashes else None)
            embedder = self._part("embedder")
            self.embedders_ = [unfitted_copy(embedder, "embedder") for _ in frame.texts]
            columns = zip(self.embedders_, frame.texts, strict=True)
            blocks = self._scaled([_fit_transform(*one, y) for one in columns])
            self._stand_ins_ = [
                _stand_in(block) if column.empty_share < _SELDOM else [np.zeros(0)] * 2
                for column, block in zip(self._layout_.text_columns, blocks, strict=True)
            ]
            rows = self._beside_cells(blocks, frame)
            self._width_ = rows.shape[1]
            distinct = frame[np.unique(frame.copies(), return_index=True)[1]]
            self._summary_ = Summary(len(distinct), np.empty(0), np.empty(0)).with_inputs(distinct)
        return rows

    def training_summary(self) -> Summary | None:
        summary = super().training_summary()
        return summary and replace(summary, layout=self._layout_)

    def transform(self, X: Any) -> sparse.csr_array:
        """Return a sparse float32 array with a row for each of the frame's."""
        self._check_fitted()
        if not len(frame := self._layout_.read(X)):
            return sparse.csr_array((0, self._width_), dtype=np.float32)
        with config_context(transform_output="default"):
            columns = zip(self.embedders_, frame.texts, strict=True)
            blocks = self._scaled([one.transform(texts) for one, texts in columns])
        return self._beside_cells(blocks, frame)

    def _scaled(self, vectors: list[Any]) -> list[sparse.csr_array]:
        blocks = [sparse.csr_array(one, dtype=np.float32) for one in vectors]
        if blocks and not get_tags(self.embedders_[0]).target_tags.required:
            blocks = list(map(normalize, blocks))
        return blocks

    def _beside_cells(self, blocks: list[sparse.csr_array], frame: Frame) -> sparse.csr_array:
        blocks = list(map(_filled, blocks, frame.texts, self._stand_ins_))
        if frame.cells:
            batch = join(frame.cell_batches())
            batch = batch.with_rows(self._cells_.find(batch.hashes))
            ones = np.ones(len(batch.rows), np.float32)
            blocks.append(batch.weigher(ones, self._cells_.size)(np.arange(len(frame))))
        return sparse.hstack(blocks, format="csr")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns by the class, in lower case, and their number."""
        self._check_fitted()
        return numbered(type(self).__name__.lower(), self._width_)
