"""Word2VecVectorizer's defaults on the classification sets, and power means against the mean."""

import numpy as np
from common import EIGHT, ENGLISH, GLOVE, GOOGLE_NEWS, HELD_BACK, accuracy, probe, show
from joblib import Parallel, delayed

from sklearn_sentemb import MeanEmbedder, PowerMeanEmbedder, Word2VecVectorizer


def scores(embedders, names):
    """Each set's mean accuracy over the embedders."""
    jobs = [delayed(accuracy)(probe(embedder), name) for name in names for embedder in embedders]
    return dict(
        zip(names, np.reshape(Parallel(-1)(jobs), (len(names), -1)).mean(axis=1), strict=True)
    )


seeds = [Word2VecVectorizer(random_state=seed) for seed in range(3)]
show({"word2vec, three seeds": scores(seeds, EIGHT)}, mean=True)
show({"word2vec, three seeds": scores(seeds, HELD_BACK)}, mean=True)
show(
    {
        f"{kind.__name__}, {path.name}": scores([kind(path)], ENGLISH)
        for path in (GLOVE, GOOGLE_NEWS)
        for kind in (MeanEmbedder, PowerMeanEmbedder)
    },
    mean=True,
)
