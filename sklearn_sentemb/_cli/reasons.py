"""Name the words that counted for a prediction."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._utils.typing import Array

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|(?:[^\W\u3040-\u30ff\u4e00-\u9fff]|\b['’]\b)+")
_WORDS_NAMED, _WORDS_TRIED = 5, 200
_VARIANTS_AT_ONCE = 2000

Weights = tuple[list[str], Array]  # Words, and their weights of shape (n_outputs, n_words).


def _scores(model: Any, texts: list[str]) -> Array:
    for method in ("decision_function", "predict_proba", "predict"):
        if hasattr(model, method):
            scores = np.asarray(getattr(model, method)(texts))
            break
    if scores.ndim == 1 and hasattr(model, "classes_"):
        return np.column_stack([-scores, scores])
    return scores.reshape(len(texts), -1)


def _without(text: str, word: str) -> str:
    return _WORD.sub(lambda match: "" if match[0].lower() == word else match[0], text)


def _by_removal(model: Any, texts: list[str]) -> Iterator[Weights]:
    """For a model that cannot explain itself: how far each score falls without each word."""
    word_lists: list[list[str]] = []
    variants: list[str] = []
    for number, text in enumerate(texts, 1):
        words = list(dict.fromkeys(word.lower() for word in _WORD.findall(text)))[:_WORDS_TRIED]
        word_lists.append(words)
        variants += [text, *(_without(text, word) for word in words)]
        if len(variants) >= _VARIANTS_AT_ONCE or number == len(texts):
            ends = np.cumsum([len(one) + 1 for one in word_lists])
            by_text = np.split(_scores(model, variants), ends[:-1])
            for words, scores in zip(word_lists, by_text, strict=True):
                yield words, (scores[0] - scores[1:]).T
            word_lists, variants = [], []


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


def reasons(model: Any, texts: list[str], chosen: Array | None) -> list[str]:
    """The words that spoke most for each text's chosen outputs, or that moved its number most."""
    found = model.explain(texts) if hasattr(model, "explain") else _by_removal(model, texts)
    return [
        _strongest(words, weights, None if chosen is None else chosen[row])
        for row, (words, weights) in enumerate(found)
    ]
