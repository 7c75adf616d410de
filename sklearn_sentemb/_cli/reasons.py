"""The words that counted most for a prediction, also from a model that cannot explain itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._utils.arrays import Array

_UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff"
# Unlike a tokenizer's tokens, these can be cut out of the text as it is written.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|\b['’]\b)+")
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_WORDS_NAMED, _WORDS_TRIED = 5, 200
_TEXTS_AT_ONCE = 50
_SHARE_IN_A_RUN = 0.2  # Of the strongest character's weight, from which others join into words.


def _scores(model: Any, texts: Any) -> Array:
    methods = "decision_function", "predict_proba", "predict"
    score = next(getattr(model, name) for name in methods if hasattr(model, name))
    scores = np.asarray(score(texts))
    if scores.ndim == 1 and hasattr(model, "classes_"):
        return np.column_stack([-scores, scores])
    return scores.reshape(len(texts), -1)


def _without(text: str, word: str) -> str:
    return _WORD.sub(lambda match: "" if match[0].lower() == word else match[0], text)


def _variants(X: Any, text_columns: list[str], removals: list[tuple[int, str]]) -> Any:
    """For each (row, word), that row of a list or a frame with the word removed."""
    if isinstance(X, list):
        return [_without(X[row], word) for row, word in removals]
    rows, words = map(list, zip(*removals, strict=True))
    frame = X.iloc[rows]
    return frame.assign(**{name: list(map(_without, frame[name], words)) for name in text_columns})


def _by_removal(
    model: Any, X: Any, text_columns: list[str], texts: list[str]
) -> Iterator[tuple[list[str], Array]]:
    """Each text's words, and how far each score falls without them, split among any repeats."""
    word_lists = [[word.lower() for word in _WORD.findall(text)] for text in texts]
    tried = [list(dict.fromkeys(words))[:_WORDS_TRIED] for words in word_lists]
    removals = [(row, word) for row, words in enumerate(tried) for word in ("", *words)]
    ends = np.cumsum([len(words) + 1 for words in tried])
    by_text = np.split(_scores(model, _variants(X, text_columns, removals)), ends[:-1])
    for words, distinct, scores in zip(word_lists, tried, by_text, strict=True):
        places, counts = {word: i for i, word in enumerate(distinct, 1)}, Counter(words)
        falls = scores[0] - scores[[places.get(word, 0) for word in words]]
        yield words, falls.T / [counts[word] for word in words]


def _totals(text: str, words: list[str], weights: Array) -> dict[str, float]:
    """Each word's total weight. Adjacent Chinese characters of one sign count as one word."""
    is_character = np.array([bool(_CHARACTER.fullmatch(word)) for word in words], bool)
    least = _SHARE_IN_A_RUN * abs(weights[is_character]).max(initial=0)
    sides = np.sign(weights) * (is_character & (abs(weights) >= least))
    runs: list[list[Any]] = []
    for place, (word, weight) in enumerate(zip(words, weights, strict=True)):
        if runs and sides[place] == sides[place - 1] != 0 and runs[-1][0] + word in text:
            runs[-1] = [runs[-1][0] + word, runs[-1][1] + weight]
        else:
            runs.append([word, weight])
    totals: dict[str, float] = defaultdict(float)
    for word, weight in runs:
        totals[word] += weight
    return totals


def _strongest(text: str, words: list[str], weights: Array, chosen: Array | None) -> str:
    totals = _totals(text, words, weights[0] if chosen is None else weights[chosen].sum(axis=0))
    if chosen is None:
        ranked = sorted(filter(totals.get, totals), key=lambda word: -abs(totals[word]))
        return ", ".join(f"{word} ({totals[word]:+.2g})" for word in ranked[:_WORDS_NAMED])
    ranked = sorted((word for word in totals if totals[word] > 0), key=lambda word: -totals[word])
    return ", ".join(ranked[:_WORDS_NAMED])


def strongest_words(model: Any, X: Any, text_columns: list[str], chosen: Array | None) -> list[str]:
    """The words that add most to each text's chosen outputs, or change its number most."""
    texts = X if isinstance(X, list) else list(map(" ".join, X[text_columns].to_numpy()))
    reasons = []
    # A few texts at a time, since each has a weight for every word and every class.
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = slice(start, start + _TEXTS_AT_ONCE)
        if hasattr(model, "explain"):
            found = model.explain(X[some])
        else:
            found = _by_removal(model, X[some], text_columns, texts[some])
        for row, (words, weights) in enumerate(found, start):
            outputs = None if chosen is None else chosen[row]
            reasons.append(_strongest(texts[row], words, weights, outputs))
    return reasons
