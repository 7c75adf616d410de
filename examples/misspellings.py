"""
Subwords and typos
==================

How does a word get a vector if training never saw it? From its character n-grams, as in fastText.
"""

import re

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_sentemb import Word2VecVectorizer
from sklearn_sentemb.datasets import load_docstrings

train, test = train_test_split(load_docstrings(as_frame=True).frame, random_state=0)
misspelt = [re.sub(r"\b(\w{5})\w", r"\1", text) for text in test.text]  # Sixth letters are lost.

scores = {}
for name, lengths in {"words": None, "subwords": (3, 6)}.items():
    embedder = Word2VecVectorizer(64, char_ngram_range=lengths, epochs=30, random_state=0)
    model = make_pipeline(embedder, StandardScaler(), LogisticRegression(C=0.1, max_iter=300))
    model.fit(train.text, train.subpackage)
    scores[name] = [model.score(texts, test.subpackage) for texts in (test.text, misspelt)]
accuracy = pd.DataFrame(scores, ["as written", "with typos"])
print(accuracy.round(3))
print("Nearest to 'interplation':", embedder.word_vectors_.most_similar("interplation", 3))

accuracy.plot.bar(rot=0, ylabel="accuracy")
plt.show()
