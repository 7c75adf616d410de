"""
One search over five methods
============================

How do I let ``GridSearchCV`` choose among word2vec, SIF, the power mean, doc2vec and the DAN?
"""

from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from sklearn_sentemb import (
    DANClassifier,
    Doc2VecTransformer,
    PowerMeanEmbedder,
    SIFSentenceEmbedder,
    Word2VecVectorizer,
)
from sklearn_sentemb.datasets import load_docstrings

train, test = train_test_split(load_docstrings(as_frame=True).frame, random_state=0)
words = Word2VecVectorizer(64, epochs=30, random_state=0)  # Small, to keep this quick.

with TemporaryDirectory() as cache:
    embedders = [
        words,
        SIFSentenceEmbedder(words, memory=cache),  # The two poolings share each fold's vectors.
        PowerMeanEmbedder(words, memory=cache),
        Doc2VecTransformer(64, random_state=0),
    ]
    grid = [
        {"embed": embedders},
        # The DAN reads texts and predicts by itself.
        {"embed": ["passthrough"], "classify": [DANClassifier(random_state=0)]},
    ]
    pipeline = Pipeline([("embed", words), ("classify", LogisticRegression(max_iter=300))])
    search = GridSearchCV(pipeline, grid, cv=3).fit(train.text, train.subpackage)

names = ["word2vec", "SIF", "power mean", "doc2vec", "DAN"]
scores = pd.Series(search.cv_results_["mean_test_score"], names)
print(scores.round(3))
print(f"{scores.idxmax()} on held-out texts: {search.score(test.text, test.subpackage):.3f}")

scores.sort_values().plot.barh(xlabel="accuracy")
plt.tight_layout()
plt.show()
