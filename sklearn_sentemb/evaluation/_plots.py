"""Plots, with Matplotlib. Each draws on `ax`, or in a new figure, and returns the axes."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from .._text.containers import as_rows
from .._utils.extras import require
from .._utils.files import PathLike, replacing
from .._utils.params import options
from ._methods import BASELINE

_FIGURE = {"figsize": (7, 4.5), "layout": "constrained"}
_CHINESE_FONTS = ["Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei"]
_MOST_LEGEND_ROWS = 20


def _axes(ax: Any) -> Any:
    axes = ax or require("matplotlib.pyplot", "cli").subplots(**_FIGURE)[1]
    axes.spines[["top", "right"]].set_visible(False)
    return axes


@contextmanager
def saved_axes(path: PathLike) -> Iterator[Any]:
    """Axes that are written to a file, atomically, and need no screen."""
    figure = require("matplotlib.figure", "cli").Figure(**_FIGURE)
    yield figure.subplots()
    with replacing(path) as draft, open(draft, "wb") as file:
        figure.savefig(file, format=draft.suffix[1:] or "png", dpi=130)


def _legend(axes: Any, handles: list[Any], names: Any) -> None:
    """Users' names, taken literally, and in a Chinese font if one is installed."""
    fonts = require("matplotlib.font_manager", "cli")
    installed = {font.name for font in fonts.fontManager.ttflist}
    legend = axes.legend(
        handles,
        [str(name)[:40].replace("$", r"\$") for name in names],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=ceil(len(handles) / _MOST_LEGEND_ROWS),
        prop={"family": ["sans-serif", *filter(installed.__contains__, _CHINESE_FONTS)], "size": 9},
    )
    legend.set_in_layout(len(handles) <= 2 * _MOST_LEGEND_ROWS)


def plot_comparison(table: Any, ax: Any = None) -> Any:
    """Draw the table of :func:`compare` as score against speed, and return the axes."""
    axes, rows = _axes(ax), table.dropna(subset="score")
    handles = [
        axes.errorbar(
            row.texts_per_second,
            row.score,
            row.spread,
            fmt=marker,
            color="black" if row.Index == BASELINE else None,
            capsize=3,
        )[0]
        for row, marker in zip(rows.itertuples(), cycle("osD^vPX"))
    ]
    if BASELINE in rows.index:
        axes.axhline(rows.score[BASELINE], color="black", linestyle=":", linewidth=0.8)
    metric = table.attrs.get("metric", "score")
    axes.set(xscale="log", xlabel="texts a second", ylabel=f"{metric}, ± its spread over folds")
    _legend(axes, handles, rows.index)
    return axes


def plot_texts(
    embedder: Any, X: Any, labels: Any = None, *, method: str = "tsne", ax: Any = None
) -> Any:
    """Draw a 2-D map of texts by a fitted embedder, and return the axes.

    ``labels`` colour the points. ``method`` is "tsne", which keeps neighbours together, or "pca",
    which is quicker and keeps large distances. Both see the vectors at length 1.
    """
    options("tsne", "pca").check(method, "method")
    rows = embedder.transform(X)
    rows = normalize(rows if sparse.issparse(rows) else np.asarray(rows))
    if min(rows.shape) < 3:
        raise ValueError(f"A map needs 3 or more texts and columns, not shape {rows.shape}.")
    names = np.array([""] * rows.shape[0] if labels is None else list(map(str, as_rows(labels))))
    if len(names) != rows.shape[0]:
        raise ValueError(f"There are {rows.shape[0]} texts, but {len(names)} labels.")
    size = min(50, min(rows.shape) - 1) if method == "tsne" else 2
    points = PCA(size, random_state=0).fit_transform(rows)
    if method == "tsne":
        points = TSNE(perplexity=min(30, len(points) / 3), random_state=0).fit_transform(points)
    axes, classes = _axes(ax), np.unique(names)
    handles = [
        axes.scatter(*points[names == name].T, s=12, alpha=0.8, marker="o^sDv"[i // 10 % 5])
        for i, name in enumerate(classes)
    ]
    axes.set(xticks=[], yticks=[])
    if labels is not None:
        _legend(axes, handles, classes)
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
