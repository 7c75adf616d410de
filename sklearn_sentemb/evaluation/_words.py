"""Tests of a table of word vectors. Case is ignored: a word stands for its first spelling."""

import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr

from .._text.characters import normalise
from .._text.containers import as_rows
from .._text.files import TextFiles
from .._utils.arrays import unit_rows
from .._utils.errors import require
from .._utils.params import NONE, integer
from .._vectors.word_vectors import WordVectors

_SCORES_AT_ONCE = 2**24


def _table(vectors: Any) -> WordVectors:
    if isinstance(vectors, str | os.PathLike):
        return WordVectors.load(vectors)
    if not isinstance(table := getattr(vectors, "word_vectors_", vectors), WordVectors):
        raise ValueError("vectors must be a WordVectors, a path, or a fitted estimator with one.")
    return table


def _fold(word: Any) -> str:
    return normalise(str(word)).lower()


def _first_rows(words: tuple[str, ...]) -> dict[str, int]:
    return {_fold(word): row for row, word in reversed(list(enumerate(words)))}


def _records(source: Any) -> Iterator[tuple[str, list[Any]]]:
    """Each record's place, for errors, and its fields."""
    if not isinstance(source, str | os.PathLike | TextFiles):
        for number, row in enumerate(as_rows(source)):
            yield f"Row {number}", row.split() if isinstance(row, str) else list(row)
        return
    for number, line in enumerate(source if isinstance(source, TextFiles) else TextFiles(source)):
        if not line.startswith("#"):
            separator = next((mark for mark in "\t;," if mark in line), r"\s+")
            fields = (field.strip().strip('"') for field in re.split(separator, line.strip()))
            if filled := list(filter(None, fields)):
                yield f"Line {number + 1}", filled


def word_analogies(vectors: Any, questions: Any, *, limit: int | None = 30_000) -> Any:
    """Answer "a is to b as c is to what?" by the unit vector nearest to ``b - a + c``.

    Parameters
    ----------
    vectors : WordVectors, path, or fitted estimator with ``word_vectors_``
    questions : path, or rows of four words
        A file has four words a line, and a line ``: name`` starts a section.
    limit : int or None, default=30_000
        Only so many of the table's first words count. A question with any other is not answered.

    Returns
    -------
    DataFrame
        For each section and for "all": ``questions``, ``answered``, ``correct``, and the
        ``accuracy`` of those answered.
    """
    pandas, table = require("pandas", "cli"), _table(vectors)
    (NONE | integer(1)).check(limit, "limit")
    words, unit = table.words[:limit], unit_rows(table.vectors[:limit])
    rows, section, sections, asked = _first_rows(words), "questions", [], []
    for place, fields in _records(questions):
        if fields and str(fields[0]).startswith(":") and len(fields) != 4:
            section = " ".join(fields).lstrip(": ")
        elif len(fields) != 4:
            raise ValueError(f"{place} of the questions has {len(fields)} words, not 4.")
        else:
            sections.append(section)
            asked.append([rows.get(_fold(word), -1) for word in fields])
    if not asked:
        raise ValueError("There are no questions.")
    numbers, spelling = np.array(asked), np.array([rows[_fold(word)] for word in words])
    answered, correct = (numbers >= 0).all(axis=1), np.zeros(len(asked), bool)
    n_parts = answered.sum() * len(words) // _SCORES_AT_ONCE + 1
    for part in np.array_split(np.flatnonzero(answered), n_parts):
        a, b, c, answer = numbers[part].T
        scores = (unit[b] - unit[a] + unit[c]) @ unit.T
        for given in (a, b, c):
            scores[spelling == given[:, None]] = -np.inf
        correct[part] = spelling[scores.argmax(axis=1)] == answer
    counts = pandas.DataFrame({"questions": 1, "answered": answered, "correct": correct})
    result = counts.groupby(np.array(sections), sort=False).sum().rename_axis("section")
    result.loc["all"] = result.sum()
    return result.assign(accuracy=result.correct / result.answered)


def word_similarity(vectors: Any, pairs: Any) -> dict[str, float]:
    """Correlate the cosines of pairs of words with given scores.

    Parameters
    ----------
    vectors : WordVectors, path, or fitted estimator with ``word_vectors_``
    pairs : path, or rows of (word, word, score)
        A file may start with a header, and have comments after ``#``.

    Returns
    -------
    dict
        "spearman" and "pearson" over the pairs whose words the table has, and their share of all
        pairs as "coverage".
    """
    table, scored = _table(vectors), []
    rows = _first_rows(table.words)
    for number, (place, fields) in enumerate(_records(pairs)):
        try:
            first, second, text = fields
            if not np.isfinite(score := float(str(text).replace(",", "."))):
                raise ValueError
        except ValueError:
            if number == 0 and len(fields) == 3 and place.startswith("Line"):
                continue
            raise ValueError(f"{place} is not two words and a score: {fields}.") from None
        scored.append((rows.get(_fold(first), -1), rows.get(_fold(second), -1), score))
    known = [row for row in scored if min(row[:2]) >= 0]
    if len(known) < 2:
        raise ValueError(f"The table has the words of only {len(known)} of {len(scored)} pairs.")
    firsts, seconds, scores = map(list, zip(*known, strict=True))
    cosines = (unit_rows(table.vectors[firsts]) * unit_rows(table.vectors[seconds])).sum(axis=1)
    return {
        "spearman": float(spearmanr(cosines, scores).statistic),
        "pearson": float(pearsonr(cosines, scores).statistic),
        "coverage": len(known) / len(scored),
    }
