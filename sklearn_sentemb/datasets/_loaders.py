"""Read each data set from its original files."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._utils.files import PathLike
from .._utils.params import options
from ._files import fetch

_TREE_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*"}
_POLARITY = {"0": "negative", "1": "negative", "3": "positive", "4": "positive"}
_SICK_FILES = {"train": "train", "dev": "trial", "test": "test_annotated"}


def _lines(content: bytes, encoding: str = "utf-8") -> list[str]:
    return [line.decode(encoding) for line in content.splitlines()]  # Not at U+0085.


def as_bunch(rows: Iterable[tuple[Any, Any]], description: str | None, return_X_y: bool) -> Any:
    data, target = map(list, zip(*rows, strict=True))
    bunch = Bunch(data=data, target=np.array(target), DESCR=description)
    if isinstance(target[0], str):
        names, bunch.target = np.unique(target, return_inverse=True)
        bunch.target_names = names.tolist()
    return (bunch.data, bunch.target) if return_X_y else bunch


def fetch_stsb(
    subset: str = "train",
    *,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """The STS Benchmark (Cer et al., 2017): pairs of sentences, scored from 0 to 5.

    The scores are under CC BY-SA 4.0; each source of the texts has its own terms.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
        They have 5,749, 1,500 and 1,379 pairs.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` and ``DESCR``.
    """
    options("train", "dev", "test").check(subset, "subset")
    content = fetch("stsb", f"stsb-en-{subset}.csv", data_home, download_if_missing)
    records = csv.reader(io.StringIO(content.decode(), newline=""))
    rows = (((first, second), float(score)) for first, second, score in records)
    return as_bunch(rows, fetch_stsb.__doc__, return_X_y)


def fetch_sick(
    subset: str = "train",
    *,
    target: str = "relatedness",
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """SICK (Marelli et al., 2014; CC BY-NC-SA 3.0): pairs of sentences.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
        They have 4,500, 500 and 4,927 pairs. "dev" is the trial set.
    target : {"relatedness", "entailment"}, default="relatedness"
        A score from 1 to 5, or one of three classes.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` and ``DESCR``. Classes are numbers into ``target_names``.
    """
    options(*_SICK_FILES).check(subset, "subset")
    options("relatedness", "entailment").check(target, "target")
    content = fetch("sick", f"SICK_{_SICK_FILES[subset]}.txt", data_home, download_if_missing)
    rows = []
    for line in _lines(content)[1:]:
        _, first, second, score, label = map(str.strip, line.split("\t"))
        rows.append(((first, second), float(score) if target == "relatedness" else label.lower()))
    return as_bunch(rows, fetch_sick.__doc__, return_X_y)


def fetch_trec(
    subset: str = "train",
    *,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """TREC (Li and Roth, 2002): questions, in 6 classes by the kind of answer they ask for.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        They have 5,452 and 500 questions.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` (numbers into ``target_names``) and ``DESCR``.
    """
    options("train", "test").check(subset, "subset")
    content = fetch("trec", f"TREC.{subset}", data_home, download_if_missing)
    records = (line.split(" ", 1) for line in _lines(content, "cp1252"))
    rows = ((text.strip(), label.partition(":")[0]) for label, text in records)
    return as_bunch(rows, fetch_trec.__doc__, return_X_y)


def _leaves(tree: str) -> str:
    text = " ".join(re.findall(r"\(\d ([^()]+)\)", tree))
    for escape, character in _TREE_ESCAPES.items():
        text = text.replace(escape, character)
    return text


def fetch_sst2(
    subset: str = "train",
    *,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """The Stanford Sentiment Treebank (Socher et al., 2013): whole sentences, none neutral.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
        They have 6,920, 872 and 1,821 sentences.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` (numbers into ``target_names``) and ``DESCR``.
    """
    options("train", "dev", "test").check(subset, "subset")
    trees = _lines(fetch("sst", f"{subset}.txt", data_home, download_if_missing))
    rows = ((_leaves(tree), _POLARITY[tree[1]]) for tree in trees if tree[1] in _POLARITY)
    return as_bunch(rows, fetch_sst2.__doc__, return_X_y)


def fetch_mr(
    *, data_home: PathLike | None = None, download_if_missing: bool = True, return_X_y: bool = False
) -> Any:
    """Movie reviews (Pang and Lee, 2005): 10,662 positive or negative snippets, with no split.

    Parameters
    ----------
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` (numbers into ``target_names``) and ``DESCR``.
    """
    rows = []
    for label in ("negative", "positive"):
        content = fetch("mr", f"rt-polarity.{label[:3]}", data_home, download_if_missing)
        rows += [(line.strip(), label) for line in _lines(content, "cp1252")]
    return as_bunch(rows, fetch_mr.__doc__, return_X_y)


def fetch_snli(
    subset: str = "dev",
    *,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Any:
    """SNLI (Bowman et al., 2015; CC BY-SA 4.0): premises and hypotheses, in three classes.

    Of each set's 10,000 pairs, those on which the annotators had no majority are left out.

    Parameters
    ----------
    subset : {"dev", "test"}, default="dev"
        They have 9,842 and 9,824 pairs.
    data_home : path, default=None
        Where downloads are kept. None is scikit-learn's folder, ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, a missing or damaged file is an error.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    Bunch
        ``data``, ``target`` (numbers into ``target_names``) and ``DESCR``.
    """
    options("dev", "test").check(subset, "subset")
    content = fetch("snli", f"snli_1.0_{subset}.jsonl.gz", data_home, download_if_missing)
    rows = (
        ((record["sentence1"].strip(), record["sentence2"].strip()), record["gold_label"])
        for record in map(json.loads, gzip.decompress(content).splitlines())
        if record["gold_label"] != "-"
    )
    return as_bunch(rows, fetch_snli.__doc__, return_X_y)
