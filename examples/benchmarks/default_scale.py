"""Embedders straight into `LogisticRegression()`, beside the same after `StandardScaler`."""

import sys

from common import EIGHT, ENGLISH, GOOGLE_NEWS, classification, show
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sentemb import (
    Doc2VecTransformer,
    PowerMeanEmbedder,
    SIFSentenceEmbedder,
    Word2VecVectorizer,
)

PAPER = {"a": 1e-3, "n_removed_components": 1, "normalize": False}
EMBEDDERS = {
    "word2vec": (Word2VecVectorizer(random_state=0), EIGHT),
    "SIF": (SIFSentenceEmbedder(random_state=0), EIGHT),
    "power mean": (PowerMeanEmbedder(random_state=0), EIGHT),
    "doc2vec": (Doc2VecTransformer(random_state=0), EIGHT),
    "SIF, GoogleNews": (SIFSentenceEmbedder(GOOGLE_NEWS), ENGLISH),
    "the paper's SIF, GoogleNews": (SIFSentenceEmbedder(GOOGLE_NEWS, **PAPER), ENGLISH),
}

scores = {}
for method in sys.argv[1:] or EMBEDDERS:
    embedder, sets = EMBEDDERS[method]
    for name in sets:
        texts, labels, test_texts, test_labels = classification(name)
        rows, test_rows = embedder.fit_transform(texts), embedder.transform(test_texts)
        for steps, suffix in (([], ""), ([StandardScaler()], ", scaled")):
            model = make_pipeline(*steps, LogisticRegression()).fit(rows, labels)
            accuracy = 100 * model.score(test_rows, test_labels)
            scores.setdefault(method + suffix, {})[name] = accuracy
show(scores, mean=True)
