"""The DAN's defaults beside the strongest TF-IDF. Scores are means of three seeds.

python dan.py PART [--sets NAME ...] [--memory FOLDER], where the parts that use a distilled table
keep the teacher's work in the folder.
"""

import argparse
import pickle
import re
import resource
import tempfile
from functools import partial

import numpy as np
from common import (
    EIGHT,
    ENGLISH,
    GLOVE,
    GOOGLE_NEWS,
    accuracy,
    calibration_error,
    classification,
    lines,
    peer_tokens,
    race_times,
    show,
    speed_up,
    table,
    timed,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from sklearn_sentemb import DANClassifier, DANRegressor, StaticEmbedder

SEEDS = range(3)


def tfidf(head=None):
    """Words, bigrams and character n-grams, by default in a linear SVM."""
    vectorizer = partial(TfidfVectorizer, sublinear_tf=True)
    words = vectorizer(tokenizer=peer_tokens, token_pattern=None, ngram_range=(1, 2))
    characters = vectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2)
    return make_pipeline(make_union(words, characters), head or LinearSVC(random_state=0))


def distilled(texts):
    return FrozenEstimator(StaticEmbedder(memory=args.memory, random_state=0).fit(texts))


def dans(vectors=None, kind=DANClassifier, **settings):
    return [kind(vectors, random_state=seed, **settings) for seed in SEEDS]


def mean_score(models, texts, y, *test):
    return 100 * np.mean([model.fit(texts, y).score(*test) for model in models])


def labels():
    scores, errors = {"DAN": {}, "TF-IDF": {}}, {}
    for name in args.sets or EIGHT:
        data, models = classification(name), dans()
        scores["DAN"][name] = mean_score(models, *data)
        scores["TF-IDF"][name] = mean_score([tfidf()], *data)
        errors[name] = np.mean([calibration_error(model, *data[2:]) for model in models])
    show(scores, 2, mean=True)
    show({"calibration error": errors}, 3, mean=True)


def tables():
    scores = {"distilled": {}, "GloVe": {}, "GoogleNews": {}}
    for name in args.sets or ENGLISH:
        data = classification(name)
        scores["distilled"][name] = mean_score(dans(distilled(data[0])), *data)
        for row, path in (("GloVe", GLOVE), ("GoogleNews", GOOGLE_NEWS)):
            scores[row][name] = accuracy(DANClassifier(path, random_state=0), name)
    show(scores, 2, mean=True)


def with_typos(texts, rng):
    """Drop, swap or double a letter in 30% of the words of four letters or more."""

    def misspell(match):
        word = match[0]
        if rng.random() >= 0.3:
            return word
        i = rng.integers(len(word) - 1)
        a, b = word[i : i + 2]
        return word[:i] + rng.choice([b, b + a, a + a + b]) + word[i + 2 :]

    return [re.sub("[A-Za-z]{4,}", misspell, text) for text in texts]


def typos():
    texts, y, test_texts, test_y = classification("banking77")
    misspelt = [with_typos(test_texts, np.random.default_rng(seed)) for seed in SEEDS]
    for name, models in (("DAN", dans()), ("TF-IDF", [tfidf()] * len(SEEDS))):
        runs = zip(models, misspelt, strict=True)
        print(name, np.mean([mean_score([m], texts, y, test, test_y) for m, test in runs]).round(2))


def few():
    """Eight examples a class, in three draws. The table is distilled on those texts alone."""
    scores = {}
    for name in args.sets or ENGLISH:
        all_texts, all_y, *test = classification(name)
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            rows = [rng.permutation(np.flatnonzero(all_y == c))[:8] for c in np.unique(all_y)]
            texts, y = [all_texts[row] for row in np.concatenate(rows)], all_y[np.concatenate(rows)]
            vectors = distilled(texts)
            models = {
                "TF-IDF": tfidf(),
                "DAN": DANClassifier(random_state=seed),
                "table": make_pipeline(vectors, LogisticRegression(C=10, max_iter=300)),
                "DAN with table": DANClassifier(vectors, random_state=seed),
            }
            for method, model in models.items():
                row = scores.setdefault(method, {})
                row[name] = row.get(name, 0) + mean_score([model], texts, y, *test) / len(SEEDS)
    show(scores, mean=True)


def tags():
    train, test = table("goemotions_train"), table("goemotions_test")
    y, test_y = (rows.labels.astype(str).str.get_dummies(",") for rows in (train, test))
    f1 = partial(f1_score, test_y, average="micro")
    models = [model.fit(train.text, y) for model in dans()]
    print(f"DAN {100 * np.mean([f1(model.predict(test.text)) for model in models]):.2f}")
    print(f"{len(pickle.dumps(models[0])) / 1e6:.0f} MB")
    svms = tfidf(OneVsRestClassifier(LinearSVC(random_state=0))).fit(train.text, y)
    print(f"TF-IDF, threshold -0.25: {100 * f1(svms.decision_function(test.text) > -0.25):.2f}")


def numbers():
    train, test = table("emobank_valence_train"), table("emobank_valence_test")
    methods = {
        "TF-IDF": [tfidf(Ridge())],
        "DAN": dans(kind=DANRegressor),
        "DAN with table": dans(distilled(list(train.text)), DANRegressor),
    }
    for name, models in methods.items():
        print(name, mean_score(models, train.text, train.score, test.text, test.score).round(2))


def fasttext():
    """Only training and prediction are timed: fastText gets its tokens ready-made."""
    from fasttext import train_supervised

    results = {"accuracy": {}, "seconds": {}}
    for name in args.sets or EIGHT:
        texts, y, test_texts, test_y = classification(name)
        classes, test_lines = np.unique(y), [" ".join(peer_tokens(text)) for text in test_texts]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for i in np.random.default_rng(0).permutation(len(texts)):
                print(f"__label__{classes.searchsorted(y[i])}", *peer_tokens(texts[i]), file=file)
            file.flush()
            settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": 2, "verbose": 0}
            training, model = timed(train_supervised, file.name, **settings)
        predicting, (found, _) = timed(model.predict, test_lines)
        predicted = classes[[int(best[0].removeprefix("__label__")) for best in found]]
        results["accuracy"][name] = 100 * np.mean(predicted == test_y)
        results["seconds"][name] = training + predicting
    show(results, 2, mean=True)


def speed():
    """One thread; medians of three runs."""
    rows = {}
    for name in args.sets or EIGHT:
        texts, y, test_texts, _ = classification(name)
        models = {"DAN": DANClassifier(random_state=0), "TF-IDF": tfidf()}
        fitting, _ = race_times({key: partial(m.fit, texts, y) for key, m in models.items()})
        using, _ = race_times({key: partial(m.predict, test_texts) for key, m in models.items()})
        rows[name] = {
            "fit, seconds": np.median(fitting["DAN"]),
            "its speed-up": speed_up(fitting["TF-IDF"], fitting["DAN"]),
            "predict, texts a second": len(test_texts) / np.median(using["DAN"]),
            "speed-up": speed_up(using["TF-IDF"], using["DAN"]),
        }
    show(rows, 2)


def size():
    """400,000 sentences of Wikipedia, whose label changes every 500 rows. Linux only."""
    texts = list(filter(None, lines("enwiki_part1")))[:400_000]
    seconds, model = timed(DANClassifier(random_state=0).fit, texts, np.arange(400_000) // 500 % 4)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{seconds:.0f} s, peak {peak / 1e6:.0f} MB, stored {len(pickle.dumps(model)) / 1e6:.0f} MB"
    )


parts = {f.__name__: f for f in (labels, tables, typos, few, tags, numbers, fasttext, speed, size)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=parts)
parser.add_argument("--sets", nargs="+")
parser.add_argument("--memory")
args = parser.parse_args()
DANClassifier(min_count=2).fit(["aa", "aa bb"], [0, 1]).predict(["aa"] * 100)  # Compiles.
parts[args.part]()
