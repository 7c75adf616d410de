"""Cross-validate several embedders on the same folds."""

import os
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from tqdm.auto import tqdm

from .._export.folder import checked_definition
from .._methods import (
    BASELINE,
    MAJORITY,
    METHODS,
    default_names,
    is_portable,
    made_portable,
    named_embedder,
    settings_taken,
    within_size,
)
from .._text.containers import as_rows
from .._utils.arrays import Seed
from .._utils.errors import TooLarge, require, warn
from .._utils.files import PathLike
from .._utils.params import NONE, POSITIVE, generator
from .._utils.threads import one_blas_thread
from .._vectors.sources import load_shared
from ..exceptions import MethodFailedWarning, UnusedRowsWarning
from ._data import Data, has_features, is_skewed, read_data, target_values
from ._errors import analyse_errors
from ._folds import Fold, copy_numbers, make_folds, read_groups, warn_of_copies
from ._metrics import BALANCED, choose_metric
from ._models import as_model, baseline
from ._plots import plot_comparison, save_plot
from ._trials import Comparison, SharedWork, Trial, is_clear_lead, set_memory

_COLUMNS = ["score", "spread", "fit_seconds", "texts_per_second", "error"]


def _by_name(embedders: Any) -> dict[str, Any]:
    if isinstance(embedders, Mapping):
        return dict(embedders)
    named: dict[str, Any] = {}
    for embedder in embedders if isinstance(embedders, list | tuple) else [embedders]:
        name = embedder if isinstance(embedder, str) else " ".join(repr(embedder).split())
        is_taken = name in named and not isinstance(embedder, str)
        named[f"{name} #{len(named) + 1}" if is_taken else name] = embedder
    return named


def _stacked(frame: Any, test: Any) -> Any:
    """One pandas frame of the rows of both."""
    pandas = require("pandas", "cli")
    if missing := [name for name in frame.columns if name not in getattr(test, "columns", ())]:
        raise ValueError(f"The test rows lack the columns {missing}.")
    frames = (one.to_pandas() if hasattr(one, "to_pandas") else one for one in (frame, test))
    return pandas.concat([one[list(frame.columns)] for one in frames], ignore_index=True)


def _with_test_rows(
    X: Any, y: Any, test: Any, task: str, scoring: Any, pairs: bool | str
) -> tuple[Data, Fold]:
    """Both sets as one, so that they have the same task and tags, and the fold that parts them."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise ValueError("test must be a pair (X_test, y_test).")
    rows, values = as_rows(X), target_values(y)
    test_rows, test_values = as_rows(test[0]), target_values(test[1])
    for name, given, targets in (("X", rows, values), ("test", test_rows, test_values)):
        if not given or len(given) != len(targets):
            raise ValueError(f"There are {len(given)} rows in {name}, but {len(targets)} targets.")
    both = _stacked(X, test[0]) if has_features(X, pairs) else rows + test_rows
    data = read_data(both, values + test_values, task, scoring, pairs=False)
    if data.tags and len(getattr(y, "columns", ())) > 1:
        data = data._replace(tags=list(y.columns))
    n_train = len(rows) - len(data.unlabelled)
    if data.positions is not None and np.count_nonzero(data.positions < len(rows)) != n_train:
        raise ValueError("Every test row needs a label.")
    return data, (np.arange(n_train), np.arange(n_train, len(data.y)))


def _trials(
    embedders: Any, data: Data, settings: dict[str, Any], extra: Any, portable: bool
) -> dict[str, Trial]:
    if embedders is None:
        embedders = default_names(
            data.width, bool(data.unlabelled) and data.frame is None, portable
        )
    wanted = _by_name(embedders)
    trials = {BASELINE: Trial(BASELINE, baseline(data))}
    if data.is_skewed:
        trials[MAJORITY] = Trial(MAJORITY, DummyClassifier())
    for name in trials:
        if wanted.pop(name, name) != name:
            wanted[f"your {name}"] = embedders[name]
    unused = set(extra)
    for name, embedder in wanted.items():
        if isinstance(embedder, str):
            made = named_embedder(embedder, data.task, **settings | extra)
            trials[name] = Trial(name, made_portable(made) if portable else made, METHODS[embedder])
            unused -= settings_taken(made)
        else:
            trials[name] = Trial(name, embedder)
    if unused:
        raise ValueError(f"None of the methods takes the setting {min(unused)!r}.")
    return trials


def _check_portable(trials: dict[str, Trial], data: Data, vectors: Any) -> None:
    if data.frame is not None or data.width > 1:
        raise ValueError("A portable model reads one text, and no pairs or further columns.")
    if vectors is not None:
        raise ValueError('A portable model takes no word vectors. "static-dan" distils its own.')
    if not any(is_portable(trial.embedder) for trial in trials.values()):
        names = [name for name in METHODS if is_portable(named_embedder(name))]
        raise ValueError(f"None of these methods is portable. Those that are: {', '.join(names)}.")


def _run(trials: list[Trial], comparison: Comparison, cache: str, verbose: bool) -> None:
    shared, folds = SharedWork(comparison.data, cache), comparison.folds
    with tqdm(total=len(trials) * len(folds), unit="fit", disable=not verbose) as bar:
        for fold in folds:
            shared.start_fold(fold[0])
            for trial in trials:
                bar.set_description(trial.name)
                if not trial.error:
                    trial.run(comparison, fold, shared)
                bar.update()
    if all(trial.error for trial in trials if trial.name != MAJORITY):
        raise ValueError(f"Every method failed. {trials[0].name}: {trials[0].error}")
    for trial in trials:
        if trial.error:
            warn(f"{trial.name} failed: {trial.error}", MethodFailedWarning)


def _tabulate(trials: dict[str, Trial], comparison: Comparison) -> Any:
    pandas, (data, folds, metric, *_) = require("pandas", "cli"), comparison
    rows = [trial.summary() for trial in trials.values()]
    scores = pandas.DataFrame(rows, pandas.Index(trials, name="method"), _COLUMNS)
    scores = scores.sort_values("score", ascending=False, kind="stable")
    if data.is_skewed:  # It is there to compare with, and never the winner.
        scores = scores.loc[[*scores.index.drop(MAJORITY), MAJORITY]]
    winner, *others = (trials[name] for name in scores.index if not trials[name].error)
    scores.attrs = {
        "task": data.task,
        "metric": metric.name,
        "within_noise": [one.name for one in others if not is_clear_lead(winner, one, folds)],
    }
    if metric.positive is not None:
        scores.attrs["positive"] = metric.positive
    if data.tags:
        scores.attrs["tags"] = data.tags
    scores.attrs["verdict"] = _verdict(scores)
    return scores


def _refit(trial: Trial, data: Data, rows: Any, cache: str) -> Any:
    model = clone(as_model(trial.embedder, data))
    if trial.method:
        set_memory(model, getattr(trial.embedder, "memory", None) or cache)
    with trial.warning_once():
        model.fit(*data.to_fit(model, rows))
    if trial.method:
        set_memory(model, None)
    return model


def _best_within(
    ranked: list[Trial], data: Data, rows: Any, cache: str, megabytes: float | None
) -> tuple[str, Any]:
    """The first method that can be stored in so many megabytes, and its model of these rows."""
    reasons = []
    for trial in ranked:
        try:
            return trial.name, within_size(_refit(trial, data, rows, cache), megabytes)
        except TooLarge as error:
            reasons.append(f"{trial.name}: {error}")
    raise TooLarge(f"No method fits into that size. {' '.join(reasons)}")


def _verdict(scores: Any) -> str:
    """The task, and whether the winner is a clear one, in words."""
    task = f"The task is {scores.attrs['task']}, scored by {scores.attrs['metric']}."
    if "positive" in scores.attrs:
        task += f" The positive class is {scores.attrs['positive']!r}."
    if close := scores.attrs["within_noise"]:
        rivals = ", ".join(map(str, close))
        return f"{task} The lead of {scores.index[0]} over {rivals} is within the noise."
    return f"{task} {scores.index[0]} leads clearly." if scores.score.count() > 1 else task


def compare(
    X: Any,
    y: Any,
    embedders: Any = None,
    *,
    task: str = "auto",
    pairs: bool | str = "auto",
    vectors: Any = None,
    method_params: Mapping[str, Any] | None = None,
    cv: Any = 5,
    groups: Any = None,
    test: Any = None,
    scoring: Any = None,
    positive: Any = None,
    plot: bool | PathLike = False,
    return_best: bool = False,
    max_megabytes: float | None = None,
    portable: bool = False,
    return_errors: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    verbose: bool = False,
) -> Any:
    """Cross-validate embedders on your data, beside TF-IDF.

    An embedder's vectors go to logistic regression, or for numbers to ridge regression, unless it
    predicts by itself. Pairs with numbers in ``y`` are scored by ``PairSimilarity``, pairs of two
    classes go to ``PairClassifier``, and other pairs through ``PairFeatures``. The baseline,
    "tfidf", is words, bigrams and character n-grams in a linear model, or the cosine of words.

    Classes are skewed if a quarter of them have under a third of the commonest one's rows. They
    are then scored by macro-averaged F1, the named methods weigh them equally, and a last row,
    "majority", shows what always guessing the commonest class would score.

    Parameters
    ----------
    X : texts, pairs of texts, or a frame of several columns
        The rows to learn from. A DAN reads a frame itself, as does an estimator of your own that
        predicts. Other methods go into a ``FrameVectorizer``.
    y : class labels, numbers, an indicator matrix, or tags
        A row's tags are a list, or a text such as "billing, refund". A text whose class is missing
        is not scored.
    embedders : list, or dict of names, default=None
        Estimators, or names from "hashing", "word2vec", "mean", "tfidf-mean", "sif",
        "power-mean", "doc2vec", "dan", "self-attentive", "infersent", "skip-thought",
        "quick-thoughts", "use", "sbert", "static", "static-dan", "hybrid", "tuned-sbert",
        "cascade", "few-shot", "few-shot-hybrid" and "aligned". None is the four poolings, "doc2vec"
        and "dan". With the ``onnx`` extra it adds "sbert", "static", "static-dan" and "hybrid",
        which download their model. If some labels are missing, it then adds "few-shot-hybrid",
        and with the ``sbert`` extra "few-shot", whose teacher is tuned. For pairs, it leaves out
        the DANs and the hybrid, and adds "aligned": a ``PairRegressor`` or ``PairClassifier``, on
        "static" or else on "sif".
    task : {"auto", "classification", "multilabel", "regression"}, default="auto"
        "auto" takes fractions as amounts, a few whole numbers as classes, and lists as tags. It
        refuses values that can be read in two ways, unless ``scoring`` settles it.
    pairs : bool or "auto", default="auto"
        Whether a frame of two columns holds pairs, or features. "auto" takes two columns of text
        as pairs, so pass False for a subject and a body.
    vectors : WordVectors, path, dict or estimator, default=None
        Word vectors for the named methods, which otherwise learn their own from the training
        rows, as "word2vec" always does.
    method_params : dict, default=None
        Settings for each named method that takes them, such as ``{"backend": "onnx"}``.
    cv : int or splitter, default=5
        A number of folds is shuffled, is stratified for classes, and keeps copies of a text or
        of a pair in one fold. A frequent text is a category, and is spread over the folds. Where
        other copies fall on both sides, a warning counts them.
    groups : array-like, default=None
        Rows of one group stay in one fold.
    test : (X_test, y_test), default=None
        Train on all of ``X`` and score on these rows, instead of on folds.
    scoring : str or callable, default=None
        A scikit-learn metric. None is accuracy for classes, macro-averaged F1 for skewed ones,
        micro-averaged F1 for tags, R² for numbers, and Spearman's correlation for similarity.
    positive : label, default=None
        The class that a metric such as "f1" is about. None is the one named 1, true, yes or
        positive, or else the rarer of the two.
    plot : bool or path, default=False
        Draw score against speed, in a new figure or to a file.
    return_best : bool, default=False
        Also return the best model, fitted on all of ``X``.
    max_megabytes : float, default=None
        Return the best model that can be stored in this size, shrinking it if it is a DAN. The
        result's ``attrs["best"]`` names its method. Each fold's DAN is shrunk too, before it is
        scored.
    portable : bool, default=False
        Let the named methods read word pieces, and return the best model that ``to_onnx`` can
        export: a DAN, a hybrid, a few-shot model or a tuned transformer. The default methods are
        then only such ones.
    return_errors : bool, default=False
        Also return, last, an :class:`ErrorAnalysis` of the best method's held-out predictions.
    n_jobs : int, default=None
        The named methods' threads.
    random_state : int, generator or None, default=0
        Seeds the folds and the named methods.
    verbose : bool, default=False
        Show a progress bar, then the task and whether the winner is clear.

    Returns
    -------
    DataFrame, or a tuple that starts with it
        A row for each method, the best first: the folds' mean ``score`` and its standard
        deviation ``spread`` (for one test set, its standard error); ``fit_seconds`` and the
        predictions' ``texts_per_second``, both on the first fold. A method that fails gives a
        warning, and has its reason in ``error``. The frame's ``attrs`` hold the "task", the
        "metric" and any "positive" class, the methods that trail the winner by less than the noise
        in "within_noise", all that in words as the "verdict", and for tags the "tags" that name the
        columns of the predictions.
    """
    require("pandas", "cli")
    (NONE | POSITIVE).check(max_megabytes, "max_megabytes")
    if plot:
        require("matplotlib", "cli")
    seed = int(generator(random_state).integers(2**31))
    if test is None:
        data = read_data(X, y, task, scoring, pairs)
        groups = read_groups(groups, data)
        folds, training_rows = make_folds(cv, data, groups, seed), np.arange(len(data.y))
    elif groups is not None:
        raise ValueError("Groups shape the folds, and a test set replaces them. Give only one.")
    else:
        data, fold = _with_test_rows(X, y, test, task, scoring, pairs)
        folds, training_rows = [fold], fold[0]
    if data.unlabelled:
        warn(
            f"{len(data.unlabelled):,} rows have no label. They are not scored, and only "
            "the few-shot methods learn from them.",
            UnusedRowsWarning,
        )
    if isinstance(vectors, str | os.PathLike):
        load_shared(vectors)  # A bad file is no one method's failure.
    if data.task == "classification":
        data = data._replace(is_skewed=is_skewed(data.y[training_rows]))
    metric = choose_metric(scoring, positive, data, folds)
    if data.is_skewed and metric.name in BALANCED:
        data = data._replace(class_weight="balanced")
    settings = {"vectors": vectors, "n_jobs": n_jobs, "random_state": seed}
    # With min_df, a winner that is stored spells out no word that only one row has.
    settings |= {"class_weight": data.class_weight, "min_df": 2}
    trials = _trials(embedders, data, settings, dict(method_params or {}), portable)
    if portable:
        _check_portable(trials, data, vectors)
    warn_of_copies(data, folds, test is None and groups is None and isinstance(cv, Integral))

    units = copy_numbers(data) if groups is None else groups
    comparison = Comparison(data, folds, metric, return_errors, units, max_megabytes)
    with tempfile.TemporaryDirectory() as cache, one_blas_thread():
        _run(list(trials.values()), comparison, cache, verbose)
        scores = _tabulate(trials, comparison)
        if verbose:
            print(scores.attrs["verdict"], file=sys.stderr)
        if plot is True:
            plot_comparison(scores)
        elif plot:
            save_plot(partial(plot_comparison, scores), plot)
        more = []
        if return_best:
            ranked = [trials[one] for one in scores.index[scores.error == ""] if one != MAJORITY]
            if portable and not (ranked := [one for one in ranked if is_portable(one.embedder)]):
                raise ValueError(
                    f"Every portable method failed. {' '.join(filter(None, scores.error))}"
                )
            name, best = _best_within(ranked, data, training_rows, cache, max_megabytes)
            if portable:
                checked_definition(best)  # A user's own DAN may read words.
            scores.attrs["best"] = name
            more.append(best)
    if return_errors:
        positions = np.arange(len(data.y)) if data.positions is None else data.positions
        first = 0 if test is None else len(training_rows) + len(data.unlabelled)
        winner = trials[scores.attrs.get("best", scores.index[0])]
        more.append(analyse_errors(winner.predictions, data, positions - first))
    return (scores, *more) if more else scores
