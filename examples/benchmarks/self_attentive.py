"""The self-attentive classifier with the GoogleNews sample, with and without its penalty."""

import numpy as np
from common import GOOGLE_NEWS, classification, show, trained
from sklearn.metrics.pairwise import cosine_similarity

from sklearn_sentemb import SelfAttentiveClassifier


def overlap(model, texts):
    """The mean cosine between two different hops of one text."""
    others = ~np.eye(model.n_hops, dtype=bool)
    return np.mean([cosine_similarity(hops)[others].mean() for _, hops in model.attention(texts)])


for name, settings in [("trec", {}), ("trec", {"attention_penalty": 0}), ("sst2", {})]:
    texts, labels, test_texts, test_labels = classification(name)
    model = SelfAttentiveClassifier(GOOGLE_NEWS, random_state=0, **settings)
    seconds, _ = trained(model.fit, texts, labels)
    accuracy = 100 * model.score(test_texts, test_labels)
    show(
        {
            f"{name} {settings}": {
                "accuracy": accuracy,
                "overlap": overlap(model, test_texts),
                "seconds": seconds,
            }
        },
        2,
    )
