"""The public data sets, and how each is split.

The folder that SENTEMB_DATA names has a subfolder for each kind of data. A set is a compressed TSV
file with a header and no quoting, such as ``classification/mr.tsv.gz``. A corpus has one sentence
a line and an empty line between documents, such as ``corpus/enwiki_part1.txt.xz``.
"""

import lzma
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.utils import resample

FOLDER = Path(os.environ.get("SENTEMB_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Each set's training and test file. One without a test file holds out a stratified quarter.
EIGHT_SETS = {
    "MR": ("mr", None),
    "SUBJ": ("subj", None),
    "TREC": ("trec_train", "trec_test"),
    "SST-2": ("sst2_train", "sst2_test"),
    "Banking77": ("banking77_train", "banking77_test"),
    "BBC": ("bbc_news", None),
    "Waimai": ("zh_waimai_10k", None),
    "THUCNews": ("zh_thucnews_titles_dev", "zh_thucnews_titles_test"),
}
LABELLED = EIGHT_SETS | {"TweetEval": ("tweeteval_sentiment", None)}


def frame(name):
    paths = list(FOLDER.glob(f"*/{name}.tsv.*"))
    if len(paths) != 1:
        raise FileNotFoundError(f"Expected one {name}.tsv.gz in the subfolders of {FOLDER}.")
    return pd.read_csv(paths[0], sep="\t", quoting=3, keep_default_na=False)


def lines(name):
    with lzma.open(FOLDER / f"corpus/{name}.txt.xz", "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


def sentences(name, count=None):
    return list(filter(None, lines(name)))[:count]


def labelled(name):
    """The training texts and their labels, then the test texts and theirs."""
    train_file, test_file = LABELLED[name]
    train = frame(train_file)
    if test_file:
        test = frame(test_file)
    else:
        train, test = train_test_split(train, test_size=0.25, random_state=0, stratify=train.label)
    return list(train.text), train.label.to_numpy(str), list(test.text), test.label.to_numpy(str)


def goemotions():
    """As `labelled`, with a column of 0 and 1 for each label."""
    train, test = frame("goemotions_train"), frame("goemotions_test")
    y, test_y = (rows.labels.str.get_dummies(",") for rows in (train, test))
    return list(train.text), y, list(test.text), test_y


def emobank():
    train, test = frame("emobank_valence_train"), frame("emobank_valence_test")
    return list(train.text), train.score, list(test.text), test.score


def wines(columns=slice(None)):
    """As `labelled`: the reviews' columns, and the points to predict."""
    reviews = frame("wine_reviews")
    for name in ("price", "alcohol", "year"):
        reviews[name] = pd.to_numeric(reviews[name], errors="coerce")
    X = reviews.drop(columns="points")[columns]
    X, test_X, y, test_y = train_test_split(X, reviews.points, random_state=0)
    return X, y, test_X, test_y


def pairs(name, target="score"):
    rows = frame(name)
    return list(zip(rows.sentence1, rows.sentence2, strict=True)), rows[target].to_numpy()


def flat(text_pairs):
    return [text for pair in text_pairs for text in pair]


def collection(name, queries=""):
    """The documents, the queries, and a matrix that says which are relevant to which."""
    documents, asked = frame(f"{name}_docs"), frame(f"{name}{queries}_queries")
    judged = frame(f"{name}{queries}_qrels")
    is_relevant = [documents.id.isin(judged.doc[judged["query"] == one]) for one in asked.id]
    return list(documents.text), list(asked.text), np.array(is_relevant)


def sample(texts, y, count, seed=0):
    """At most so many rows, in random order."""
    return resample(texts, y, replace=False, n_samples=min(count, len(y)), random_state=seed)


def with_typos(texts, seed):
    """Drop, swap or double a letter in 30% of the words of four letters or more."""
    rng = np.random.default_rng(seed)

    def misspell(match):
        word = match[0]
        if rng.random() >= 0.3:
            return word
        i = rng.integers(len(word) - 1)
        a, b = word[i : i + 2]
        return word[:i] + rng.choice([b, b + a, a + a + b]) + word[i + 2 :]

    return [re.sub("[A-Za-z]{4,}", misspell, text) for text in texts]
