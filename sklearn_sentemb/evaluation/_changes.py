"""The statistical tests of a drift report. Each allows for the noise in both sets of rows."""

from typing import Any

import numpy as np
from scipy import stats

from .._base.summary import PERCENTILES, Summary, largest_share
from .._features.histograms import Histogram, column_bins
from .._features.word_shares import MOST_TEXTS, Presence
from .._text.containers import joined, take
from .._utils.arrays import Array
from .._utils.errors import require

# Held-out rows were scored by a slightly weaker model. With more rows, that alone would show.
_MOST_ROWS = 5000
_FEWEST_WITH_A_WORD = 4  # Texts, in both sets together. Fewer can show nothing.
_LEAST_SURPRISE = 5  # The negative logarithm of a word's p-value, from which it counts.
_SIMULATIONS = 2000
_ACROSS_A_RANGE = np.linspace(0.025, 0.975, 20)
_USUAL_REPEATS = 0.05  # One row may fill this share of a batch, even if training had no copies.
_WORDS_LISTED = 20


def _table(names: Any, expected: Any, found: Any, p_values: Array, **more: Any) -> Any:
    """The p-values get Šidák's correction for their number. The surest changes come first."""
    corrected = -np.expm1(len(p_values) * np.log1p(-np.clip(p_values, 0, 1 - 1e-16)))
    figures = {**more, "expected": expected, "found": found, "p_value": corrected}
    return require("pandas", "cli").DataFrame(figures, names).iloc[p_values.argsort(kind="stable")]


def _tails(counts: Array, n_rows: int, shares: Array, n_known: Any) -> tuple[Array, Array]:
    """The chances of so few and of so many, if the shares were measured on `n_known` other rows."""
    n_known = np.minimum(n_known, _MOST_ROWS)
    law = stats.betabinom(n_rows, n_known * shares + 0.5, n_known * (1 - shares) + 0.5)
    return law.cdf(counts), np.maximum(1 - law.cdf(counts - 1), law.pmf(counts))


def familiarity_p_value(scores: Array, percentiles: Array, n_known: float) -> float:
    """By the mean logarithm of the ranks, which also notices many mildly unfamiliar texts."""

    def surprises(scores: Array) -> Array:
        n_up_to = np.searchsorted(percentiles, scores.astype(np.float32), "right")
        return np.asarray(-np.log((n_up_to + 1) / len(PERCENTILES)))

    usual = surprises(percentiles)
    error = max(usual.std(), 0.1) * np.sqrt(1 / len(scores) + 1 / min(n_known, _MOST_ROWS))
    return float(stats.norm.sf((surprises(scores).mean() - usual.mean()) / error))


def changed_shares(names: Array, chosen: Array, known: Summary) -> Any:
    """For a matrix that marks each row's class or tags."""
    expected, counts = known.means.clip(0, 1), chosen.sum(axis=0)
    n_known = (expected * (1 - expected) + 1e-12) / (known.variances + 1e-12 / known.n_rows)
    p_values = 2 * np.minimum(*_tails(counts, len(chosen), expected, n_known))
    return _table(names, expected, counts / len(chosen), p_values)


def changed_means(numbers: Array, known: Summary) -> Any:
    found, variances = numbers.mean(axis=0), numbers.var(axis=0)
    errors = np.sqrt(variances / len(numbers) + np.maximum(known.variances, variances / _MOST_ROWS))
    rounding = 1e-6 * abs(known.means) + 1e-300  # For a target that never varies.
    p_values = 2 * stats.norm.sf(abs(found - known.means) / (errors + rounding))
    return _table(range(len(found)), known.means, found, p_values)


def _column(counts: dict[str, float], known: Histogram) -> tuple[str, float, float, float]:
    """The bin that has grown most surely, its two shares, and the p-value of any bin's change."""
    found, expected = known.in_bins(counts), known.counts / known.counts.sum()
    n_rows = round(found.sum())
    fewer, more = _tails(found, n_rows, expected, known.counts.sum())
    grown = np.lexsort((expected - found / n_rows, more.round(9), found == 0))[0]
    names = np.array(list(counts))[known.places(list(counts)) == grown].tolist()
    name = max(names, key=counts.__getitem__)
    name = name if grown < len(known.keys) else f"new or rare values, such as {name}"
    return name, expected[grown], found[grown] / n_rows, 2 * len(found) * min(*fewer, *more)


def text_of_row(rows: Any, place: Any) -> str:
    return joined(next(iter(take(rows, np.array([place]))))).strip() or "empty"


def _most_repeated(rows: Any, copies: Array, known: Summary) -> tuple[str, float, float, float]:
    """The other tests count a row once, and so would miss a flood of one error message."""
    counts, place = np.rint(copies / np.median(copies)).clip(1), copies.argmax()
    usual = max(known.repeated_share, _USUAL_REPEATS)
    p_value = _tails(counts[place], int(counts.sum()), np.array(usual), known.n_rows)[1]
    return text_of_row(rows, place), known.repeated_share, largest_share(copies), float(p_value)


def changed_columns(rows: Any, copies: Array, known: Summary) -> Any:
    """The rows are distinct, and each stands for so many copies."""
    bins = {name: one for name, one in column_bins(rows).items() if name in known.columns}
    changes = [_column(one.counts(), known.columns[name]) for name, one in bins.items()]
    values, *figures = zip(*changes, _most_repeated(rows, copies, known), strict=True)
    expected, found, p_values = map(np.array, figures)
    return _table([*bins, "(whole row)"], expected, found, p_values, value=values)


def _excess(p_values: Array) -> Array:
    return np.asarray(np.maximum(-np.log(p_values + 1e-300) - _LEAST_SURPRISE, 0).sum(axis=0))


def grown_words(rows: Any, known: Summary) -> tuple[Any, float]:
    """The words that have grown most surely, and the p-value of their growth all together.

    Words come in company, so chance is simulated with the correlations that they have in the texts.
    """
    if known.words is None:
        return _table([], [], [], np.empty(0)), np.nan
    presence, n_known = Presence.of(rows), min(known.n_rows, MOST_TEXTS)
    shares, n_rows = known.words.find(presence.keys), presence.matrix.shape[0]
    totals = presence.counts + np.rint(shares * n_known)
    words = np.flatnonzero(totals >= _FEWEST_WITH_A_WORD)
    counts, law = (
        presence.counts[words],
        stats.hypergeom(n_rows + round(n_known), totals[words], n_rows),
    )
    above, equal = law.sf(counts), law.pmf(counts)
    # A count stands for a range of p-values. Taking its upper end would hide much of the growth.
    excess = _excess(above[:, None] + equal[:, None] * _ACROSS_A_RANGE).mean()

    noise = np.random.default_rng(0).standard_normal((n_rows, _SIMULATIONS), np.float32)
    sums = presence.matrix[:, words].T @ (noise - noise.mean(axis=0))
    by_chance = _excess(stats.norm.sf(sums / (sums.std(axis=1, keepdims=True) + 1e-9)))
    p_value = (np.count_nonzero(by_chance >= excess) + 1) / (_SIMULATIONS + 1)
    table = _table(np.array(presence.words)[words], shares[words], counts / n_rows, above + equal)
    return table.head(_WORDS_LISTED), float(p_value)
