"""Banking77 without 17 of its intents: how well `score_samples` tells their texts from the rest."""

import numpy as np
from common import classification, show
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score

from sklearn_sentemb import DANClassifier, StaticEmbedder

texts, labels, test_texts, test_labels = classification("banking77")
held_back = np.random.default_rng(0).permutation(np.unique(labels))[:17]
is_kept, is_known = ~np.isin(labels, held_back), ~np.isin(test_labels, held_back)
texts, labels = [text for text, kept in zip(texts, is_kept, strict=True) if kept], labels[is_kept]
table = FrozenEstimator(StaticEmbedder(random_state=0).fit(texts))

rows = {}
for name, vectors in {"no download": None, "with a table": table}.items():
    models = [DANClassifier(vectors, random_state=seed).fit(texts, labels) for seed in range(3)]
    scores = np.array([model.score_samples(test_texts) for model in models])
    rows[name] = {
        "AUROC": 100 * np.mean([roc_auc_score(is_known, one) for one in scores]),
        "known ones under 0.05": 100 * np.mean(scores[:, is_known] < 0.05),
        "unknown ones under 0.05": 100 * np.mean(scores[:, ~is_known] < 0.05),
    }
show(rows)
