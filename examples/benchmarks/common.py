"""Data and protocols that the benchmarks share."""

import lzma
import os
import re
import statistics
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

DATA = Path(os.environ.get("SENTEMB_DATA", Path(__file__).parents[3] / "shared" / "data"))
GLOVE = DATA / "vectors/glove.6B.50d.top100k.txt.xz"
GOOGLE_NEWS = DATA / "vectors/googlenews.300d.sample44k.bin.xz"
ENGLISH = ["mr", "subj", "trec", "sst2", "banking77", "bbc_news"]
EIGHT = [*ENGLISH, "zh_waimai_10k", "zh_thucnews_titles"]
HELD_BACK = ["cr", "mpqa", "sms_spam"]

warnings.simplefilter("ignore", ConvergenceWarning)


def table(name):
    (path,) = DATA.glob(f"*/{name}.tsv.*")
    return pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)


def lines(name):
    with lzma.open(DATA / f"corpus/{name}.txt.xz", "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


def classification(name, validation=False):
    """Return training texts and labels, then test ones. `validation` never reads test rows."""

    def split(rows):
        return train_test_split(rows, test_size=0.25, random_state=0, stratify=rows.label)

    if name in ("trec", "sst2", "banking77", "zh_thucnews_titles"):
        train = table(f"{name}_dev" if name.startswith("zh") else f"{name}_train")
        test = table(f"{name}_test")
    else:
        train, test = split(table(name))
    if validation:
        train, test = split(train)
    return list(train.text), train.label.to_numpy(str), list(test.text), test.label.to_numpy(str)


def pairs(name, target="score"):
    rows = table(name)
    return list(zip(rows.iloc[:, 0], rows.iloc[:, 1], strict=True)), rows[target].to_numpy()


def probe(*embedder):
    """The classifier that every frozen embedding is judged by."""
    return make_pipeline(*embedder, StandardScaler(), LogisticRegression(max_iter=300))


def accuracy(model, name, validation=False):
    texts, labels, test_texts, test_labels = classification(name, validation)
    return 100 * model.fit(texts, labels).score(test_texts, test_labels)


def peer_tokens(text):
    """Lower-cased words, punctuation marks and single Chinese characters."""
    return re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S", text.lower())


def tfidf_svm():
    vectorizer = TfidfVectorizer(
        tokenizer=peer_tokens, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )
    return make_pipeline(vectorizer, LinearSVC())


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def trained(fit, *args, **kwargs):
    """Fit a network on one thread. Return the CPU seconds, which other work barely changes."""
    import torch

    torch.set_num_threads(1)
    start = time.process_time()
    result = fit(*args, **kwargs)
    return time.process_time() - start, result


def race_times(contestants, repeats=3):
    """Run functions in turn, repeatedly; return each one's times and last result."""
    times, results = {name: [] for name in contestants}, {}
    for _ in range(repeats):
        for name, function in contestants.items():
            results.pop(name, None)
            seconds, results[name] = timed(function)
            times[name].append(seconds)
    return times, results


def race(contestants, repeats=3):
    """The same, with each one's median time."""
    times, results = race_times(contestants, repeats)
    return {name: statistics.median(values) for name, values in times.items()}, results


def speed_up(theirs, ours):
    """The median of the runs' ratios, and their range."""
    ratios = [one / other for one, other in zip(theirs, ours, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def model2vec_folder():
    """The result of model2vec's own `distill`, with 256 dimensions. It is made once."""
    folder = Path.home() / ".cache/sklearn_sentemb_benchmarks/model2vec"
    if not folder.exists():
        from model2vec.distill import distill

        distill("sentence-transformers/all-MiniLM-L6-v2", pca_dims=256).save_pretrained(folder)
    return folder


def show(rows, digits=1, mean=False):
    """Print {row: {column: value}} as a table."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    if mean:
        frame["mean"] = frame.mean(axis=1)
    print(frame.round(digits).to_string(), end="\n\n", flush=True)


def novels():
    """Chapters as lists of sentences: those to train on, those to tune on, those to test on."""
    chapters = [text.split("\n") for text in "\n".join(lines("novels_en")).strip().split("\n\n")]
    return [c for i, c in enumerate(chapters) if i % 20 > 1], chapters[1::20], chapters[::20]


def as_rows(chapters):
    return [row for chapter in chapters for row in [*chapter, ""]]


def untrained(model, *data, **fit_params):
    """A copy with the same vocabulary and first weights, which takes no training step."""
    with mock.patch.object(type(model), "_train"):
        return clone(model).fit(*data, **fit_params)


def calibration_error(model, texts, labels):
    """The gap between confidence and accuracy, averaged over 15 bins by their sizes."""
    probabilities = model.predict_proba(texts)
    confidence = probabilities.max(axis=1)
    gaps = confidence - (model.classes_[probabilities.argmax(axis=1)] == labels)
    bins = np.minimum(15 * confidence, 14).astype(int)
    return np.abs(np.bincount(bins, gaps)).sum() / len(texts)


def tagged(name):
    """As `classification`, with a frame of 0 and 1 for the labels."""
    train, test = table(f"{name}_train"), table(f"{name}_test")
    y, test_y = (rows.labels.astype(str).str.get_dummies(",") for rows in (train, test))
    return list(train.text), y, list(test.text), test_y
