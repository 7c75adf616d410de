"""SentEval's protocol (Conneau and Kiela, 2018): logistic regression on frozen vectors."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score

from .. import datasets
from .._base.embedder import PAIR_FEATURES
from .._similarity.pairs import PairFeatures, PairSimilarity
from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.files import PathLike
from .._utils.params import options
from .._utils.threads import one_blas_thread
from ._data import read_data

_SEED, _FOLDS = 1111, 10
_STRENGTHS = 2.0 ** np.arange(-2, 4)
_THREE = "train", "dev", "test"
_TASKS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "mr": (lambda subset, **settings: datasets.fetch_mr(**settings), ("train",)),
    "trec": (datasets.fetch_trec, ("train", "test")),
    "sst2": (datasets.fetch_sst2, _THREE),
    "sick-entailment": (partial(datasets.fetch_sick, target="entailment"), _THREE),
    "sick-relatedness": (datasets.fetch_sick, _THREE),
    "stsb": (datasets.fetch_stsb, _THREE),
}

_probe = partial(LogisticRegression, max_iter=1000, random_state=_SEED)

Split = tuple[Any, Array]  # Features, and y.


def _fit_scores(strength: float, train: Split) -> Any:
    """A softmax over whole scores. Each gold score is split between the two beside it."""
    features, scores = train
    below, rows = np.floor(scores), np.tile(np.arange(len(scores)), 2)
    weights = np.append(below + 1 - scores, scores - below)
    classes, kept = np.append(below, below + 1).astype(int), weights > 0
    return _probe(C=strength).fit(features[rows[kept]], classes[kept], sample_weight=weights[kept])


def _pearson(model: Any, split: Split) -> float:
    return float(np.corrcoef(model.predict_proba(split[0]) @ model.classes_, split[1])[0, 1])


def _on_dev(splits: dict[str, Split], is_scored: bool) -> float:
    if is_scored:
        models = [_fit_scores(strength, splits["train"]) for strength in _STRENGTHS]
        return _pearson(max(models, key=lambda m: _pearson(m, splits["dev"])), splits["test"])
    models = [_probe(C=strength).fit(*splits["train"]) for strength in _STRENGTHS]
    return float(max(models, key=lambda m: m.score(*splits["dev"])).score(*splits["test"]))


def _by_cross_validation(splits: dict[str, Split]) -> float:
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=_SEED)
    strengths = 2.0 ** np.arange(-1, 6) if "test" in splits else _STRENGTHS
    search = GridSearchCV(_probe(), {"C": strengths}, cv=folds, error_score="raise")
    if "test" in splits:
        return float(search.fit(*splits["train"]).score(*splits["test"]))
    return float(cross_val_score(search, *splits["train"], cv=folds, error_score="raise").mean())


def _run(frozen: Any, title: str, given: Any) -> tuple[str, float]:
    shapes = [{"train"}, {"test"}, {"train", "test"}, {*_THREE}]
    if not isinstance(given, Mapping) or set(given) not in shapes:
        raise ValueError(
            'A task is a dict of (X, y) with the keys "train"; "test"; "train" and "test"; '
            'or "train", "dev" and "test".'
        )
    # Whole numbers beside pairs are classes, as the data sets give them.
    is_scored = any(np.asarray(y).dtype.kind == "f" for _, y in given.values())
    task = "regression" if is_scored else "classification"
    data = {name: read_data(X, y, task) for name, (X, y) in given.items()}
    if any(one.unlabelled for one in data.values()):
        raise ValueError(f"A label of the task {title!r} is missing. Drop such rows first.")
    first = next(iter(data.values()))
    if is_scored and (first.width == 1 or ("train" in data and "dev" not in data)):
        raise ValueError('Scores need pairs, and "test" alone or "train", "dev" and "test".')
    if "train" not in data:
        if not is_scored:
            raise ValueError('A task with labels needs "train".')
        return "Spearman", PairSimilarity(frozen).fit(first.X[:1]).score(first.X, first.y)
    if first.width == 2:
        is_symmetric = is_scored or str(title).lower().startswith("sick")
        features = ["abs_difference", "product"] if is_symmetric else list(PAIR_FEATURES)
        frozen = PairFeatures(frozen, features=features).fit(first.X[:1])
    splits = {name: (frozen.transform(one.X), one.y) for name, one in data.items()}
    score = _on_dev(splits, is_scored) if "dev" in splits else _by_cross_validation(splits)
    return "Pearson" if is_scored else "accuracy", score


def senteval(embedder: Any, tasks: Any = None, *, data_home: PathLike | None = None) -> Any:
    """Score a fitted embedder by SentEval's protocol. The embedder is never trained.

    L2 logistic regression is fitted on the vectors. Its strength is chosen on "dev" if a task
    has one, else by 10-fold cross-validation, which is nested if there is no "test" either.
    Pairs give ``[|u - v|; u * v]``. Labelled ones also give ``[u; v]``, as SentEval's SNLI does,
    unless the task's name starts with "sick". Scores are fitted by a softmax over whole scores,
    or with "test" alone are ranked by the plain cosine.

    Parameters
    ----------
    embedder : fitted transformer of texts
    tasks : list of str, or dict, default=None
        Names from "mr", "trec", "sst2", "sick-entailment", "sick-relatedness" and "stsb", which
        are downloaded; None is all of them. Or your own, where floats in ``y`` are scores:
        ``{"name": {"train": (X, y), "dev": (X, y), "test": (X, y)}}``.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.

    Returns
    -------
    DataFrame
        Each task's ``metric`` and ``score``.
    """
    pandas = require("pandas", "cli")
    if not isinstance(tasks, Mapping):
        names = _TASKS if tasks is None else [tasks] if isinstance(tasks, str) else list(tasks)
        tasks = {}
        for name in names:
            options(*_TASKS).check(name, "A task's name")
            fetch, subsets = _TASKS[name]
            tasks[name] = {one: fetch(one, data_home=data_home, return_X_y=True) for one in subsets}
    with one_blas_thread():
        rows = [_run(FrozenEstimator(embedder), name, splits) for name, splits in tasks.items()]
    return pandas.DataFrame(rows, pandas.Index(tasks, name="task"), ["metric", "score"])
