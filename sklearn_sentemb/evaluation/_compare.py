"""Cross-validate several embedders on the same folds."""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from tqdm.auto import tqdm

from .._utils.extras import require
from .._utils.files import PathLike
from .._utils.params import generator
from .._utils.typing import Seed
from .._utils.warn import warn
from .._vectors.sharing import load_shared
from ..exceptions import MethodFailedWarning
from ._data import Data, read_data
from ._methods import BASELINE, as_model, baseline, default_names, named_embedder
from ._plots import plot_comparison, saved_axes

_COLUMNS = ["score", "spread", "fit_seconds", "texts_per_second", "error"]
_TIMED_ROWS, _WARM_UP_ROWS = 2000, 30


def _by_name(embedders: Any) -> dict[str, Any]:
    if isinstance(embedders, Mapping):
        return dict(embedders)
    named: dict[str, Any] = {}
    for embedder in embedders if isinstance(embedders, list | tuple) else [embedders]:
        name = embedder if isinstance(embedder, str) else " ".join(repr(embedder).split())
        is_taken = name in named and not isinstance(embedder, str)
        named[f"{name} #{len(named) + 1}" if is_taken else name] = embedder
    return named


def _folds(cv: Any, data: Data, groups: Any, seed: int) -> list[Any]:
    if isinstance(cv, Integral):
        if groups is None:
            kind = selection.KFold if data.is_scored else selection.StratifiedKFold
        else:
            kind = selection.GroupKFold if data.is_scored else selection.StratifiedGroupKFold
        cv = kind(cv, shuffle=True, random_state=seed)
    return list(selection.check_cv(cv).split(data.y, data.y, groups))


@contextmanager
def _warning_once(name: str) -> Iterator[None]:
    """Pass on one warning of each kind, with the method's name, instead of one for each fold."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", ConvergenceWarning)  # The probe stops early by design.
        yield
    for category, first in {one.category: one for one in reversed(caught)}.items():
        warn(f"{name}: {first.message}", category)


def _warm_up(model: Any, data: Data) -> None:
    """Compile kernels and load models before the clock starts. The real fit reports faults."""
    rows = np.linspace(0, len(data.y) - 1, _WARM_UP_ROWS).astype(int)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        clone(model).fit(data.rows(rows), data.y[rows]).predict(data.rows(rows))


def _evaluate(
    model: Any, data: Data, folds: list[Any], scoring: Any, cache: str | None, bar: Any
) -> dict[str, float]:
    """The first fold is timed. The others may share word vectors and encodings in `cache`."""
    caches = {name: cache for name in model.get_params() if name.endswith("__memory")}
    scorer, result = check_scoring(model, scoring), {}
    scores: list[float] = []
    for train, test in folds:
        fitted = clone(model).set_params(**caches if cache and scores else {})
        start = time.perf_counter()
        fitted.fit(data.rows(train), data.y[train])
        if not scores:
            result["fit_seconds"] = time.perf_counter() - start
            rows, start = data.rows([*test, *train][:_TIMED_ROWS]), time.perf_counter()
            fitted.predict(rows)
            result["texts_per_second"] = len(rows) * data.width / (time.perf_counter() - start)
        scores.append(scorer(fitted, data.rows(test), data.y[test]))
        bar.update()
    return {"score": float(np.mean(scores)), "spread": float(np.std(scores)), **result}


def compare(
    X: Any,
    y: Any,
    embedders: Any = None,
    *,
    vectors: Any = None,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    plot: bool | PathLike = False,
    return_best: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Any:
    """Cross-validate embedders on your data, beside TF-IDF.

    Single texts are classified, by logistic regression on standardised vectors unless the method
    is a classifier. Pairs with numbers in ``y`` are scored by ``PairSimilarity``; pairs with
    other labels are classified through ``PairFeatures``. The baseline, "tfidf", is TF-IDF's
    cosine, or its words and bigrams in a linear SVM.

    Parameters
    ----------
    X : texts, or pairs of texts
    y : class labels, or similarity scores
    embedders : list, or dict of names, default=None
        Estimators, or names from "word2vec", "mean", "tfidf-mean", "sif", "power-mean",
        "doc2vec", "dan", "self-attentive", "infersent", "skip-thought", "quick-thoughts", "use"
        and "sbert". None is the four poolings, "doc2vec", "dan" for single texts, and "sbert" if
        it is installed. "sbert" downloads its model: a multilingual one if the texts need it.
    vectors : WordVectors, path, dict or estimator, default=None
        Word vectors for the named methods, which otherwise learn their own from the training
        rows. "sif" and "tfidf-mean" then hash unknown tokens.
    cv : int or splitter, default=5
        A number of folds is shuffled, and stratified for labels.
    groups : array-like, default=None
        Rows of one group stay in one fold.
    scoring : str or callable, default=None
        As in scikit-learn. None is accuracy, or Spearman's correlation for scores.
    plot : bool or path, default=False
        Draw score against speed, in a new figure or to a file.
    return_best : bool, default=False
        Also return the best model, fitted on all rows.
    n_jobs : int, default=None
        The named methods' threads.
    random_state : int, generator or None, default=0
        Seeds the folds and the named methods.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    DataFrame, or (DataFrame, estimator)
        A row for each method, the best first: the folds' mean ``score`` and its standard
        deviation ``spread``; ``fit_seconds`` and the predictions' ``texts_per_second``, both on
        the first fold. A method that fails gives a warning, and has its reason in ``error``.
    """
    pandas, data = require("pandas", "cli"), read_data(X, y)
    if plot:
        require("matplotlib", "cli")
    if isinstance(vectors, str | os.PathLike):
        load_shared(vectors)  # A bad file is no one method's failure.
    seed = int(generator(random_state).integers(2**31))
    folds, settings = _folds(cv, data, groups, seed), {"n_jobs": n_jobs, "random_state": seed}
    wanted = _by_name(default_names(data) if embedders is None else embedders)
    if wanted.pop(BASELINE, BASELINE) != BASELINE:
        wanted[f"your {BASELINE}"] = embedders[BASELINE]
    named = {
        name: named_embedder(one, data.texts, vectors=vectors, **settings)
        for name, one in wanted.items()
        if isinstance(one, str)
    }
    models = {BASELINE: baseline(data)}
    models |= {name: as_model(embedder, data) for name, embedder in (wanted | named).items()}

    rows: dict[str, dict[str, Any]] = {}
    bar = tqdm(total=len(models) * len(folds), unit="fold", disable=not verbose)
    with bar, tempfile.TemporaryDirectory() as cache:
        for name, model in models.items():
            bar.set_description(name)
            if name in named:
                _warm_up(model, data)
            try:
                with _warning_once(name):
                    shared = cache if name in named else None
                    rows[name] = _evaluate(model, data, folds, scoring, shared, bar) | {"error": ""}
            except Exception as error:
                rows[name] = {"error": " ".join(f"{type(error).__name__}: {error}".split())}
            bar.update(len(rows) * len(folds) - bar.n)

    if all(row["error"] for row in rows.values()):
        raise ValueError(f"Every method failed. {BASELINE}: {rows[BASELINE]['error']}")
    for name, row in rows.items():
        if row["error"]:
            warn(f"{name} failed: {row['error']}", MethodFailedWarning)
    table = pandas.DataFrame(rows.values(), pandas.Index(rows, name="method"), _COLUMNS)
    table = table.sort_values("score", ascending=False, kind="stable")
    usual = "Spearman" if data.is_scored else "accuracy"
    table.attrs["metric"] = scoring if isinstance(scoring, str) else "score" if scoring else usual
    if plot is True:
        plot_comparison(table)
    elif plot:
        with saved_axes(plot) as axes:
            plot_comparison(table, axes)
    if not return_best:
        return table
    with _warning_once(table.index[0]):
        return table, clone(models[table.index[0]]).fit(data.X, data.y)
