"""What a model keeps of its training rows, so that a later batch can be compared with them.

It has only counts and means, in which the copies of a row count once.
"""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from .._features.frames import Layout
from .._features.histograms import Histogram, with_rows
from .._features.word_shares import Presence, WordShares
from .._stored.state import Field
from .._utils.arrays import Array, State
from .estimator import Estimator
from .held_out import HeldOut

PERCENTILES = np.linspace(0, 1, 101)
# With all rows, a model finds new texts more familiar than it found those of a fold without that
# fold. The gain, in standard deviations, is about this factor times the fold's share.
_GAIN_OF_ALL_ROWS = 0.4
_REFIT_ROWS = 1500  # Two fits differ in their errors about as much as two samples of this size.


def largest_share(sizes: Array) -> float:
    """`repeated_share`, from the number of each distinct row's copies."""
    return float(sizes.max() / sizes.sum())


@dataclass(frozen=True)
class Summary:
    n_rows: float
    means: Array  # Of each output on new rows: a class's or a tag's share, or a number.
    variances: Array  # Those of the means, as estimates.
    n_held_out: float = 0  # As how many rows the percentiles below count.
    familiarity: Array | None = None  # The percentiles of the held-out rows' `score_samples`.
    columns: dict[str, Histogram] = field(default_factory=dict)
    repeated_share: float = 0  # Of all rows, with their copies, that the commonest one has.
    words: WordShares | None = None
    layout: Layout | None = None  # How the model reads a frame. The model stores it, not this.

    @classmethod
    def of(cls, outputs: Any, weights: Array, repeated_share: float = 0) -> Self:
        """From a dense or sparse matrix with a column for each output."""
        outputs, n_rows = sparse.csr_array(outputs, dtype=float), float(weights.sum())
        means = weights @ outputs / n_rows
        variances = np.maximum(weights @ outputs.power(2) / n_rows - means**2, 0)
        return cls(n_rows, means, variances / n_rows, repeated_share=repeated_share)

    def with_held_out(self, held: HeldOut, predicted: Array, familiarity: Array) -> Self:
        """Turn the means of the targets into those of the predictions.

        A model favours some classes. Held-out rows show by how much, and all rows give the
        classes' shares far more exactly than those few could.
        """
        errors = self.of(predicted - held.truth, held.weights)
        unchecked = max(1 - errors.n_rows / self.n_rows, 0)
        # As if every output had one more error, since a rare class may have had none by chance.
        variances = self.variances + unchecked * (errors.variances + errors.n_rows**-2)
        variances += errors.variances * errors.n_rows / _REFIT_ROWS
        summary = replace(self, means=self.means + errors.means, variances=variances)
        gain = _GAIN_OF_ALL_ROWS * errors.n_rows / len(held.folds) / self.n_rows
        summary = summary.with_familiarity(familiarity, held.weights, gain)
        return replace(summary, n_held_out=1 / (1 / errors.n_rows + (gain / 2) ** 2))

    def with_familiarity(self, scores: Array | None, weights: Array, gain: float = 0) -> Self:
        if scores is None:
            return self
        levels = ndtr(ndtri(PERCENTILES) + gain)
        percentiles = np.quantile(scores, levels, weights=weights, method="inverted_cdf")
        return replace(
            self, n_held_out=float(weights.sum()), familiarity=percentiles.astype(np.float32)
        )

    def with_inputs(self, rows: Any) -> Self:
        """Count in the columns and the words of some distinct rows, which `n_rows` includes."""
        words = WordShares.of(Presence.of(rows))
        if self.words:
            words = self.words.mixed(words, len(rows) / self.n_rows)
        return replace(self, columns=with_rows(self.columns, rows), words=words)

    def with_fewer_words(self, count: int) -> Self:
        return replace(self, words=self.words and self.words.commonest(count))

    def plus(self, batch: Self) -> Self:
        """Count a later batch's outputs in."""
        share = batch.n_rows / (n_rows := self.n_rows + batch.n_rows)
        means = (1 - share) * self.means + share * batch.means
        variances = (1 - share) ** 2 * self.variances + share**2 * batch.variances
        return replace(self, n_rows=n_rows, means=means, variances=variances)

    def with_new_classes(self, places: Array) -> Self:
        means, variances = (np.insert(one, places, 0) for one in (self.means, self.variances))
        return replace(self, means=means, variances=variances)

    def to_state(self) -> State:
        columns = {name: list(one) for name, one in self.columns.items()}
        words = self.words and list(self.words)
        return vars(self) | {"columns": columns, "words": words, "layout": None}

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns = {name: Histogram(*one) for name, one in state["columns"].items()}
        words = state["words"] and WordShares(*state["words"])
        return replace(cls(**state), columns=columns, words=words)


class Summarised(Estimator):
    """Its `fit` sets `_summary_`. A model that an earlier release stored has none."""

    _stored: ClassVar[Any] = {"summary": Field("_summary_", Summary.to_state, Summary.from_state)}
    _summary_: Summary

    def training_summary(self) -> Summary | None:
        """Return what it keeps of its training rows, for ``drift_report``. Its type is private."""
        self._check_fitted()
        return getattr(self, "_summary_", None)


def own_summary(model: Any) -> Summary | None:
    """That of any estimator, if it keeps one."""
    return model.training_summary() if isinstance(model, Summarised) else None
