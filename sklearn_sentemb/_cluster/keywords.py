"""The words and phrases that tell each group of texts from the others."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from .._neighbors.terms import FUNCTION_WORDS
from .._text.characters import normalise
from .._text.tokenizer import Tokenizer
from .._text.tokens import HAN_RUN
from .._utils.arrays import Array
from .groups import memberships

_N_KEYWORDS = 8
_PHRASE_BONUS = 1.3  # "exchange rate" says more than either word.
_PRIOR_SHARE = 0.005  # Of the texts. So a term of a few texts counts for little.
_WORD = re.compile(r"[^\W\d_][^\W_]+")

_LONGEST_CHINESE_WORD = 4
_CHINESE_PARTICLES = re.compile(
    "^[的了吗呢啊吧是也很都就太还又]|[的了吗呢啊吧是也很都就太还又不我]$"
)
_LEAST_COHESION = 10  # How many times as often as by chance a word's parts stand together.
_MOST_WITH_ONE_NEIGHBOUR = 0.75  # Of its occurrences. Above that, it is a piece of a longer word.


def _runs_of_ideographs(text: str, longest: int) -> Iterator[str]:
    for run in HAN_RUN.findall(text):
        for length in range(1, longest + 1):
            yield from (run[start : start + length] for start in range(len(run) - length + 1))


def chinese_words(texts: list[str]) -> set[str]:
    """Runs of characters that stick together, and that stand among varied neighbours.

    It needs no dictionary, and so also finds names and jargon.
    """
    counts = Counter(
        run for one in texts for run in _runs_of_ideographs(one, _LONGEST_CHINESE_WORD + 1)
    )
    n_characters = sum(count for run, count in counts.items() if len(run) == 1)
    repeated = {run: count for run, count in counts.items() if count > 1 and len(run) > 1}
    pieces = {
        piece
        for run, count in repeated.items()
        for piece in (run[1:], run[:-1])
        if count > _MOST_WITH_ONE_NEIGHBOUR * counts[piece]
    }

    def cohesion(run: str) -> float:
        by_chance = max(counts[run[:end]] * counts[run[end:]] for end in range(1, len(run)))
        return counts[run] * n_characters / by_chance

    return {
        run
        for run in repeated.keys() - pieces
        if len(run) <= _LONGEST_CHINESE_WORD
        and cohesion(run) >= _LEAST_COHESION
        and not _CHINESE_PARTICLES.search(run)
    }


def _terms(text: str, chinese: set[str]) -> list[str]:
    tokens = Tokenizer()(text)
    words = [one if _WORD.fullmatch(one) and one not in FUNCTION_WORDS else "" for one in tokens]
    phrases = (" ".join(pair) for pair in pairwise(words) if all(pair))
    in_chinese = chinese.intersection(_runs_of_ideographs(text, _LONGEST_CHINESE_WORD))
    return [*filter(None, words), *phrases, *in_chinese]


def _overlap(first: str, second: str) -> bool:
    return first in second or second in first


def find_keywords(texts: list[str], groups: Array) -> list[list[str]]:
    """For each group, the most telling first. Each is in at least two of its texts."""
    texts = list(map(normalise, texts))
    chinese = chinese_words(texts)
    terms = [_terms(text, chinese) or [""] for text in texts]
    vectorizer = CountVectorizer(analyzer=list, binary=True)
    present, members = vectorizer.fit_transform(terms), memberships(groups)
    names, totals = vectorizer.get_feature_names_out(), np.ravel(present.sum(axis=0))
    bonuses = np.array([_PHRASE_BONUS if " " in name else float(bool(name)) for name in names])
    keywords: list[list[str]] = []
    for row, size in zip(members @ present, members.sum(axis=1), strict=True):
        found, counts = row.indices[row.data > 1], row.data[row.data > 1]
        inside, outside = counts / size, (totals[found] - counts) / max(len(texts) - size, 1)
        scores = bonuses[found] * inside * np.log(inside / (outside + _PRIOR_SHARE))
        chosen: list[str] = []
        for name in names[found[np.lexsort((found, -scores))[: np.count_nonzero(scores > 0)]]]:
            if not any(_overlap(name, other) for other in chosen):
                chosen.append(name)
            if len(chosen) == _N_KEYWORDS:
                break
        keywords.append(chosen)
    return keywords
