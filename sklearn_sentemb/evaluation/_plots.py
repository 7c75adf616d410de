"""Plots, with Matplotlib. Each draws on `ax`, or in a new figure, and returns the axes."""

from collections.abc import Callable
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from .._methods import BASELINE
from .._text.containers import as_rows, joined, read_texts, take
from .._text.tokens import HAN_RUN
from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.files import PathLike, replacing
from .._utils.params import options

_FIGURE = {"figsize": (7, 4.5), "layout": "constrained"}
_CHINESE_FONTS = ["Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei"]
_MOST_LEGEND_ROWS = 20
_MOST_POINTS = 2000  # t-SNE takes some seconds for these.
MAP_SIZE = 12, 9


def _axes(ax: Any, **figure: Any) -> Any:
    axes = ax or require("matplotlib.pyplot", "cli").subplots(**_FIGURE | figure)[1]
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _font(size: float) -> dict[str, Any]:
    """With a Chinese font to fall back on, if one is installed."""
    installed = require("matplotlib.font_manager", "cli").get_font_names()
    return {"family": ["sans-serif", *filter(installed.__contains__, _CHINESE_FONTS)], "size": size}


def _literal(name: Any) -> str:
    return str(name)[:40].replace("$", r"\$")  # Matplotlib would take it for a formula.


def _legend(axes: Any, handles: list[Any], names: Any) -> None:
    axes.legend(
        handles,
        list(map(_literal, names)),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        markerscale=1.3,
        ncols=ceil(len(handles) / _MOST_LEGEND_ROWS),
        prop=_font(9),
    )


def save_plot(draw: Callable[..., Any], path: PathLike, **figure_settings: Any) -> None:
    """Write a plot to a file, atomically, and with no need of a screen."""
    figure = require("matplotlib.figure", "cli").Figure(**_FIGURE | figure_settings)
    draw(ax=figure.subplots())
    with replacing(path) as draft, open(draft, "wb") as file:
        figure.savefig(file, format=draft.suffix[1:] or "png", dpi=130)


def plot_comparison(table: Any, ax: Any = None) -> Any:
    """Draw the result of :func:`compare` as score against speed, and return the axes."""
    axes, rows = _axes(ax), table.dropna(subset="score")
    handles = [
        axes.errorbar(
            row.texts_per_second,
            row.score,
            getattr(row, "spread", None),
            fmt=marker,
            color="black" if row.Index == BASELINE else None,
            capsize=3,
        )[0]
        for row, marker in zip(rows.itertuples(), cycle("osD^vPX"))
    ]
    if BASELINE in rows.index:
        axes.axhline(rows.score[BASELINE], color="black", linestyle=":", linewidth=0.8)
    metric = table.attrs.get("metric", "score") + (", ± its spread" if "spread" in rows else "")
    axes.set(xscale="log", xlabel="texts a second", ylabel=metric)
    _legend(axes, handles, rows.index)
    return axes


def _points(embedder: Any, X: Any, method: str) -> Array:
    rows = embedder.transform(X)
    rows = normalize(rows if sparse.issparse(rows) else np.asarray(rows))
    if min(rows.shape) < 3:
        raise ValueError(f"A map needs 3 or more texts and columns, not shape {rows.shape}.")
    size = min(50, min(rows.shape) - 1) if method == "tsne" else 2
    points = np.asarray(PCA(size, random_state=0).fit_transform(rows))
    if method == "tsne":
        points = TSNE(perplexity=min(30, len(points) / 3), random_state=0).fit_transform(points)
    return np.asarray(points)


def plot_texts(
    embedder: Any, X: Any, labels: Any = None, *, method: str = "tsne", ax: Any = None
) -> Any:
    """Draw a 2-D map of texts, and return the axes.

    Parameters
    ----------
    embedder : fitted transformer of texts
        Its vectors are scaled to length 1.
    X : iterable of str
        The texts.
    labels : array-like, default=None
        They give the points their colours and shapes, which a legend names.
    method : {"tsne", "pca"}, default="tsne"
        "tsne" keeps neighbours together; "pca" is quicker and keeps large distances.
    ax : matplotlib Axes, default=None
        None makes a new figure, a larger one for many classes.
    """
    options("tsne", "pca").check(method, "method")
    points = _points(embedder, X, method)
    names = np.array([""] * len(points) if labels is None else list(map(str, as_rows(labels))))
    if len(names) != len(points):
        raise ValueError(f"There are {len(points)} texts, but {len(names)} labels.")
    classes = np.unique(names)
    n_columns = ceil(len(classes) / _MOST_LEGEND_ROWS)
    axes = _axes(ax, figsize=(4 + 3 * n_columns, 4.5))
    handles = [  # Ten colours, times eight shapes.
        axes.scatter(*points[names == name].T, s=12, alpha=0.8, marker="o^sDv<>P"[i // 10 % 8])
        for i, name in enumerate(classes)
    ]
    axes.set(xticks=[], yticks=[])
    if labels is not None:
        _legend(axes, handles, classes)
    return axes


def plot_clusters(clusterer: Any, X: Any, ax: Any = None) -> Any:
    """Draw a map of the texts that a ``TextClusterer`` was fitted on, and return the axes.

    Each cluster has its number and its first keywords at its most typical text. Chinese keywords
    need an installed Chinese font. Of over 2,000 texts, a sample is drawn.
    """
    texts, typical = list(read_texts(X)), [rows[0] for rows in clusterer.exemplars_]
    if len(texts) != len(clusterer.labels_):
        raise ValueError(f"There are {len(texts)} texts, but {len(clusterer.labels_)} were fitted.")
    filled = np.flatnonzero([bool(joined(text).strip()) for text in texts])
    rows = np.union1d(np.random.default_rng(0).permutation(filled)[:_MOST_POINTS], typical)
    points, axes = (
        _points(clusterer.embedder_, take(texts, rows), "tsne"),
        _axes(ax, figsize=MAP_SIZE),
    )
    axes.scatter(*points.T, s=10, alpha=0.7, c=[f"C{one}" for one in clusterer.labels_[rows]])
    font, box = _font(7), {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
    for number, point in enumerate(points[rows.searchsorted(typical)]):
        words = clusterer.keywords_[number]
        shown = [word for word in words if len(font["family"]) > 1 or not HAN_RUN.search(word)]
        name = _literal(f"{number} {', '.join(shown[:2])}")
        axes.annotate(name, point, ha="center", bbox=box, **font)
    axes.set(xticks=[], yticks=[])
    return axes


def plot_loss_curve(estimator: Any, ax: Any = None) -> Any:
    """Draw a fitted estimator's training and validation loss by epoch, and return the axes."""
    if not hasattr(estimator, "loss_curve_"):
        raise ValueError(f"{type(estimator).__name__} has no loss_curve_: it has not been trained.")
    axes = _axes(ax)
    for name, prefix in (("training", ""), ("validation", "validation_")):
        if losses := getattr(estimator, f"{prefix}loss_curve_", []):
            axes.plot(range(1, len(losses) + 1), losses, marker=".", label=name)
    axes.set(xlabel="epoch", ylabel="loss")
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False)
    return axes
