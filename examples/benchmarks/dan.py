"""DANClassifier's defaults on the eight sets, beside tuned fastText and TF-IDF with an SVM."""

import tempfile

import fasttext
import numpy as np
from common import (
    EIGHT,
    ENGLISH,
    GLOVE,
    GOOGLE_NEWS,
    accuracy,
    classification,
    peer_tokens,
    show,
    tfidf_svm,
    timed,
)

from sklearn_sentemb import DANClassifier


def fasttext_result(name):
    """Only training and prediction are timed: fastText gets its tokens ready-made."""
    texts, labels, test_texts, test_labels = classification(name)
    classes, test_lines = np.unique(labels), [" ".join(peer_tokens(text)) for text in test_texts]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for i in np.random.default_rng(0).permutation(len(texts)):
            print(f"__label__{classes.searchsorted(labels[i])}", *peer_tokens(texts[i]), file=file)
        file.flush()
        settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "thread": 2, "verbose": 0}
        seconds, found = timed(
            lambda: fasttext.train_supervised(file.name, **settings).predict(test_lines)[0]
        )
    predicted = classes[[int(best[0].removeprefix("__label__")) for best in found]]
    return seconds, 100 * np.mean(predicted == test_labels)


def result(model, name):
    texts, labels, *test = classification(name)
    return timed(lambda: 100 * model.fit(texts, labels).score(*test))


DANClassifier().fit(["a", "b"], [0, 1]).predict(["a"])  # Compiles.
seconds, scores = {}, {}
for name in EIGHT:
    runs = {
        "DAN, three seeds": [
            result(DANClassifier(n_jobs=2, random_state=s), name) for s in range(3)
        ],
        "fastText, tuned": [fasttext_result(name)],
        "TF-IDF, linear SVM": [result(tfidf_svm(), name)],
    }
    for method, results in runs.items():
        seconds.setdefault(method, {})[name], scores.setdefault(method, {})[name] = np.mean(
            results, 0
        )
show(scores, 2, mean=True)
show(seconds, 2, mean=True)
show(
    {
        str(path and path.name): {
            name: accuracy(DANClassifier(path, random_state=0), name) for name in ENGLISH
        }
        for path in (None, GLOVE, GOOGLE_NEWS)
    },
    mean=True,
)
