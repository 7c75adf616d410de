"""
Similarity of pairs
===================

How do I score and tune the similarity of pairs? The pairs here are halves of docstrings. For pairs
that people scored, take ``sklearn_sentemb.datasets.fetch_stsb(return_X_y=True)``.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split

from sklearn_sentemb import PairSimilarity, SIFSentenceEmbedder, Word2VecVectorizer
from sklearn_sentemb.datasets import load_docstrings


def scored_pairs(texts):
    """Two halves of one text score 1, and halves of two texts 0."""
    halves = [[" ".join(half) for half in np.array_split(text.split(), 2)] for text in texts]
    firsts, seconds = zip(*halves, strict=True)
    scores = np.arange(len(firsts)) % 2
    return [(firsts[i], seconds[i - 1 + score]) for i, score in enumerate(scores)], scores


train, test = train_test_split(load_docstrings().data, random_state=0)
words = Word2VecVectorizer(100, epochs=40, random_state=0).fit(train).word_vectors_
model = PairSimilarity(SIFSentenceEmbedder(words, unknown="hash"))
search = GridSearchCV(model, {"embedder__n_removed_components": [0, 1, 5]})
spearman = search.fit(*scored_pairs(train)).score(*scored_pairs(test))
print(search.best_params_, f"Spearman on held-out pairs: {spearman:.3f}")
print(search.predict([("Solve a linear system.", "Find the solution of linear equations.")]))

pairs, scores = scored_pairs(test)
cosines = search.best_estimator_.similarity(pairs)
plt.hist([cosines[scores == 0], cosines[scores == 1]], 20, label=["of two texts", "of one text"])
plt.xlabel("cosine of two halves")
plt.legend()
plt.show()
