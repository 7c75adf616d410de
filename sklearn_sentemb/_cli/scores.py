"""Probabilities and explanations, also from a model that has none of its own, such as an SVM."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import clone

from .._utils.arrays import Array
from ..evaluation._data import read_data
from ..evaluation._folds import make_folds
from .model_file import ModelFile

# Unlike a tokenizer's tokens, these can be cut out of the text as it is written.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|(?:[^\W\u3040-\u30ff\u4e00-\u9fff]|\b['’]\b)+")
_WORDS_NAMED, _WORDS_TRIED = 5, 200
_TEXTS_AT_ONCE = 50


def _from_margins(margins: Array, line: Any, has_tags: bool) -> Array:
    """An intercept cannot change which class wins. Tags need one: their margins favour recall."""
    slope, intercept = line
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros_like(margins), margins])
    if has_tags:
        return np.asarray(expit(slope * margins + intercept))
    return np.asarray(softmax(slope * margins, axis=1))


def fit_margin_line(model: Any, X: Any, y: Any, task: str, seed: int) -> list[float] | None:
    """The line from a model's margins to log-odds, learnt by a copy of it on held-out rows."""
    if task == "regression" or hasattr(model, "predict_proba"):
        return None
    data, has_tags = read_data(X, y, task), task == "multilabel"
    try:
        train, test = make_folds(5, data, None, seed)[0]
        copy = clone(model).fit(data.rows(train), data.y[train])
    except ValueError:  # With too few rows to hold some out, the model only predicts.
        return None
    margins = copy.decision_function(data.rows(test))
    truth = data.y[test] if has_tags else data.y[test, None] == copy.classes_

    def loss(line: Array) -> float:
        found = _from_margins(margins, line, has_tags)
        likelihoods = np.where(truth, found, 1 - found) if has_tags else found[truth]
        # The penalty keeps a few rows, all of them right, from promising certainty.
        return float(-np.log(likelihoods + 1e-12).sum() + 0.05 * line @ line)

    return list(minimize(loss, [1, 0], bounds=[(0.01, None), (None, None)]).x)


def probabilities(model: ModelFile, X: list[Any]) -> Array:
    if hasattr(model.estimator, "predict_proba"):
        return np.asarray(model.estimator.predict_proba(X))
    if model.margin_line is None:
        raise ValueError("The model gives no probabilities.")
    return _from_margins(model.estimator.decision_function(X), model.margin_line, bool(model.tags))


def _scores(model: Any, texts: list[str]) -> Array:
    methods = "decision_function", "predict_proba", "predict"
    score = next(getattr(model, name) for name in methods if hasattr(model, name))
    scores = np.asarray(score(texts))
    if scores.ndim == 1 and hasattr(model, "classes_"):
        return np.column_stack([-scores, scores])
    return scores.reshape(len(texts), -1)


def _without(text: str, word: str) -> str:
    return _WORD.sub(lambda match: "" if match[0].lower() == word else match[0], text)


def _by_removal(model: Any, texts: list[str]) -> Iterator[tuple[list[str], Array]]:
    """Each text's words, and how far each score falls without each of them."""
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        word_lists, variants = [], []
        for text in texts[start : start + _TEXTS_AT_ONCE]:
            words = list(dict.fromkeys(word.lower() for word in _WORD.findall(text)))[:_WORDS_TRIED]
            word_lists.append(words)
            variants += [text, *(_without(text, word) for word in words)]
        ends = np.cumsum([len(words) + 1 for words in word_lists])
        by_text = np.split(_scores(model, variants), ends[:-1])
        for words, scores in zip(word_lists, by_text, strict=True):
            yield words, (scores[0] - scores[1:]).T


def _strongest(words: list[str], weights: Array, chosen: Array | None) -> str:
    by_word = weights[0] if chosen is None else weights[chosen].sum(axis=0)
    totals: dict[str, float] = defaultdict(float)
    for word, weight in zip(words, by_word, strict=True):
        totals[word] += weight
    if chosen is None:
        ranked = sorted(filter(totals.get, totals), key=lambda word: -abs(totals[word]))
        return ", ".join(f"{word} ({totals[word]:+.2g})" for word in ranked[:_WORDS_NAMED])
    ranked = sorted((word for word in totals if totals[word] > 0), key=lambda word: -totals[word])
    return ", ".join(ranked[:_WORDS_NAMED])


def strongest_words(model: Any, texts: list[str], chosen: Array | None) -> list[str]:
    """The words that spoke most for each text's chosen outputs, or that moved its number most."""
    found = model.explain(texts) if hasattr(model, "explain") else _by_removal(model, texts)
    return [
        _strongest(words, weights, None if chosen is None else chosen[row])
        for row, (words, weights) in enumerate(found)
    ]
