"""How well `compare` finds labels that were replaced at random, and what its baseline scores."""

import numpy as np
from common import EIGHT, classification, show

from sklearn_sentemb.evaluation import compare

texts, labels, *_ = classification("banking77")
rng = np.random.default_rng(0)
planted = rng.choice(len(labels), len(labels) // 20, replace=False)
for row in planted:
    labels[row] = rng.choice(np.setdiff1d(labels, labels[row]))
scores, errors = compare(texts, labels, ["dan"], return_errors=True)
share = 100 * np.isin(errors.suspects.index[:300], planted).mean()
print(f"{scores.index[0]} wins, and {share:.1f}% of its first 300 suspects are planted.")

accuracy = {}
for name in EIGHT:
    texts, labels, *test = classification(name)
    accuracy[name] = 100 * compare(texts, labels, [], test=test, scoring="accuracy").score["tfidf"]
show({"baseline": accuracy}, 2, mean=True)
