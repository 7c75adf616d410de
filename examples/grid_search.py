"""
A grid search
=============

How do I tune an embedder with its classifier, without training word vectors again and again?
"""

from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from sklearn_sentemb import SIFSentenceEmbedder, Word2VecVectorizer
from sklearn_sentemb.datasets import load_docstrings

train, test = train_test_split(load_docstrings(as_frame=True).frame, random_state=0)
grid = {"embed__vectors__window": [5, 20], "embed__a": [1e-3, 1e-2], "classify__C": [1, 10]}

with TemporaryDirectory() as cache:
    # With memory=, word2vec trains once for each fold and window, whatever a and C are.
    words = Word2VecVectorizer(100, epochs=40)
    embedder = SIFSentenceEmbedder(words, normalize=True, memory=cache, random_state=0)
    pipeline = Pipeline([("embed", embedder), ("classify", LogisticRegression(max_iter=300))])
    search = GridSearchCV(pipeline, grid, cv=3).fit(train.text, train.subpackage)

accuracy = search.score(test.text, test.subpackage)
tfidf = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train.text, train.subpackage)
print(search.best_params_)
print(f"Held out: {accuracy:.3f}; TF-IDF: {tfidf.score(test.text, test.subpackage):.3f}")

scores = pd.DataFrame(search.cv_results_).pivot_table(
    "mean_test_score", "param_embed__vectors__window", ["param_embed__a", "param_classify__C"]
)
scores.plot(marker="o", xlabel="window", ylabel="accuracy").legend(title="a, C")
plt.show()
